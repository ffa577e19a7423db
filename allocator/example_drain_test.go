package allocator_test

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

func ExampleWindow_drains() {
	alloc := newCluster(allocator.Config{
		OnRecall:  func(task allocator.Allocation, _ allocator.Cause) { fmt.Println(task.ID, "should stop") },
		OnDrained: func(agent allocator.AgentID) { fmt.Println(agent, "can go down") },
	}, "cpus:4")
	join(alloc, "web")
	start(alloc, "web", "a1", "web-1", "cpus:4")

	window := allocator.Window{Start: time.Hour, Duration: time.Hour, Drains: true, Grace: 10 * time.Minute}
	must(alloc.SetMaintenance("a1", window))
	must(alloc.Advance(time.Hour))
	must(alloc.Release("web-1"))
	must(alloc.Advance(time.Hour))
	alloc.Allocate()
	// Output:
	// web-1 should stop
	// a1 can go down
	// web is offered cpus:4 on a1
}

func ExampleAllocator_Scale() {
	alloc := newCluster(allocator.Config{
		OnRecall: func(task allocator.Allocation, _ allocator.Cause) { fmt.Println("stop one on", task.Agent) },
	}, "cpus:4", "cpus:4")
	join(alloc, "web")
	claim := allocator.Claim{Framework: "web"}
	for i, agent := range []allocator.AgentID{"a1", "a2", "a2"} {
		id := allocator.AllocationID(fmt.Sprint("front-", i))
		launch := allocator.Launch{ID: id, Resources: resources.MustParse("cpus:1"), Set: "front"}
		claim.Tasks = append(claim.Tasks, allocator.Task{Agent: agent, Launch: launch})
	}
	must(alloc.Claim(claim))

	must(alloc.Scale("web", "front", 2))
	status, err := alloc.Set("web", "front")
	must(err)
	fmt.Printf("%+v\n", status)
	// Output:
	// stop one on a2
	// {Size:2 Running:2 Ready:2 Requested:0}
}
