package oversubscribe_test

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/oversubscribe"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// fullAgent returns an allocator whose one agent is all allocated to web-1.
func fullAgent(running ...allocator.Allocation) *allocator.Allocator {
	alloc, err := allocator.New(allocator.Config{})
	check(err)
	total := resources.MustParse("cpus:16")
	running = append(running, allocator.Allocation{ID: "web-1", Framework: "web", Role: "web", Resources: total})
	check(alloc.AddAgent(allocator.Agent{ID: "a1", Resources: total}, running...))
	return alloc
}

func ExampleLoop() {
	alloc := fullAgent(allocator.Allocation{
		ID: "batch-1", Framework: "batch", Role: "batch", Resources: resources.MustParse("cpus:8").AsRevocable(),
	})

	loop, err := oversubscribe.New(alloc, oversubscribe.Config{
		OnCorrection: func(c oversubscribe.Correction) { fmt.Println(c) },
	})
	check(err)
	check(loop.Observe(oversubscribe.Sample{
		Agent: "a1",
		Used:  map[allocator.AllocationID]revocable.Usage{"web-1": {CPUs: 7.5}, "batch-1": {CPUs: 8}},
	}))
	// Output: throttle batch-1 to 6.9 cpus: cpu pressure
}

func ExampleConfig() {
	alloc := fullAgent()
	loop, err := oversubscribe.New(alloc, oversubscribe.Config{
		NewEstimator: func(allocator.AgentID) revocable.Estimator {
			return revocable.Fixed{Amount: resources.MustParseQuantities("cpus:4")}
		},
		Silence: time.Minute,
	})
	check(err)
	check(loop.Observe(oversubscribe.Sample{Agent: "a1"}))
	fmt.Println("heard from:", alloc.Total())

	check(alloc.Advance(time.Minute))
	check(loop.Sweep())
	fmt.Println("silent:", alloc.Total())
	// Output:
	// heard from: cpus:20
	// silent: cpus:16
}

func ExampleRestore() {
	alloc := fullAgent()
	loop, err := oversubscribe.New(alloc, oversubscribe.Config{})
	check(err)
	for range 180 {
		check(alloc.Advance(time.Minute))
		check(loop.Observe(oversubscribe.Sample{Agent: "a1", Used: map[allocator.AllocationID]revocable.Usage{"web-1": {CPUs: 3}}}))
	}

	snapshot, err := loop.Snapshot()
	check(err)
	restored, err := oversubscribe.Restore(alloc, snapshot, oversubscribe.Config{})
	check(err)
	status, _ := restored.Status("a1")
	fmt.Println(status.Heard, status.Estimate.Get("cpus") > 10*resources.Unit)
	// Output: 3h0m0s true
}

// Lending idle guarantees needs no loop, as it rests on no measurement.
func Example_lendIdle() {
	var alloc *allocator.Allocator
	alloc, err := allocator.New(allocator.Config{
		LendIdle: true,
		OnRecall: func(a allocator.Allocation, cause allocator.Cause) {
			fmt.Printf("%s gives back %s: %s\n", a.ID, a.Borrowed, cause)
			check(alloc.Release(a.ID)) // once its task has stopped
		},
	})
	check(err)
	check(alloc.AddAgent(allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:4")}))
	check(alloc.SetQuota(quota.Quota{Role: "prod", Guarantees: resources.MustParseQuantities("cpus:4")}))
	check(alloc.AddFramework(allocator.Framework{ID: "batch", Roles: []string{"batch"}, Capabilities: allocator.Revocable}))
	alloc.Allocate()
	loan := alloc.Offers(allocator.Selector{})[0]
	check(alloc.Accept(loan.ID, allocator.NoFilter, allocator.Launch{ID: "batch-1", Resources: loan.Resources}))

	check(alloc.AddFramework(allocator.Framework{ID: "web", Roles: []string{"prod"}}))
	alloc.Allocate()
	alloc.Allocate()
	offer := alloc.Offers(allocator.Selector{})[0]
	fmt.Println(offer.Framework, "is offered", offer.Resources)
	// Output:
	// batch-1 gives back cpus:4: loan recalled
	// web is offered cpus:4
}
