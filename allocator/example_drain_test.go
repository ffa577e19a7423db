package allocator_test

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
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
