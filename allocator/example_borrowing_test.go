package allocator_test

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// This is the worked example of the manual's page on borrowing.

// gpuTeams is a host that launches all that it is offered, and ends and submits again all that is recalled.
type gpuTeams struct {
	alloc *allocator.Allocator
	tasks int
}

// submit requests n tasks of one GPU that may borrow.
func (h *gpuTeams) submit(team allocator.FrameworkID, n, priority int) {
	for range n {
		h.tasks++
		must(h.alloc.Request(allocator.Request{
			ID: allocator.RequestID(fmt.Sprint("task-", h.tasks)), Framework: team,
			Shape: resources.MustParseQuantities("gpus:1"), Priority: priority, Revocable: true,
		}))
	}
}

func (h *gpuTeams) launch(_ allocator.FrameworkID, offers []allocator.Offer) {
	for _, offer := range offers {
		var launches []allocator.Operation
		for _, placement := range offer.Placements {
			launches = append(launches, placement.Launch(allocator.AllocationID(placement.Request)))
		}
		must(h.alloc.Accept(offer.ID, allocator.NoFilter, launches...))
	}
}

func (h *gpuTeams) evict(task allocator.Allocation, cause allocator.Cause) {
	fmt.Printf("  %s loses a task: %s\n", task.Role, cause)
	must(h.alloc.Release(task.ID))
	h.submit(task.Framework, 1, task.Priority)
}

// pass lets some time go by, and prints how the teams then stand.
func (h *gpuTeams) pass(d time.Duration) {
	for end := h.alloc.Now() + d; h.alloc.Now() < end; must(h.alloc.Advance(time.Second)) {
		h.alloc.Allocate()
	}
	for _, role := range h.alloc.Roles() {
		if uses := role.Consumed.Get("gpus"); uses > 0 {
			fmt.Printf("  %s uses %v and borrows %v\n", role.Role, uses, role.Borrowed.Get("gpus"))
		}
	}
}

// Three teams are guaranteed 4 GPUs each, of 12. What one leaves idle the others share, until it asks for it.
func Example_borrowing() {
	host := &gpuTeams{}
	config := allocator.Batch()
	config.OnOffers, config.OnRecall = host.launch, host.evict
	alloc, err := allocator.New(config)
	must(err)
	host.alloc = alloc

	must(alloc.AddAgent(allocator.Agent{ID: "a1", Resources: resources.MustParse("gpus:12")}))
	for _, team := range []string{"vision", "speech", "search"} {
		must(alloc.AddFramework(allocator.Framework{
			ID: allocator.FrameworkID(team), Roles: []string{team},
			OnRequest: true, Capabilities: allocator.Revocable,
		}))
		setGuarantee(alloc, team, "gpus:4")
	}

	fmt.Println("vision asks for 12")
	host.submit("vision", 12, 0)
	host.pass(time.Hour)

	fmt.Println("speech asks for 12")
	host.submit("speech", 12, 0)
	host.pass(10 * time.Second)
	fmt.Println("a minute later")
	host.pass(time.Minute)

	fmt.Println("search asks for 2")
	host.submit("search", 2, 0)
	host.pass(time.Hour)

	fmt.Println("vision asks for 1 with a higher priority")
	host.submit("vision", 1, 10)
	host.pass(time.Hour)
	// Output:
	// vision asks for 12
	//   vision uses 12 and borrows 8
	// speech asks for 12
	//   vision loses a task: loan recalled
	//   vision loses a task: loan recalled
	//   vision loses a task: loan recalled
	//   vision loses a task: loan recalled
	//   speech uses 4 and borrows 0
	//   vision uses 8 and borrows 4
	// a minute later
	//   vision loses a task: reclaimed
	//   vision loses a task: reclaimed
	//   speech uses 6 and borrows 2
	//   vision uses 6 and borrows 2
	// search asks for 2
	//   speech loses a task: loan recalled
	//   vision loses a task: loan recalled
	//   search uses 2 and borrows 0
	//   speech uses 5 and borrows 1
	//   vision uses 5 and borrows 1
	// vision asks for 1 with a higher priority
	//   vision loses a task: outranked
	//   search uses 2 and borrows 0
	//   speech uses 5 and borrows 1
	//   vision uses 5 and borrows 1
}
