package allocator_test

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

func ExampleProvider() {
	alloc := newCluster(allocator.Config{}, "cpus:4")
	must(alloc.AddProvider("a1", allocator.Provider{
		ID:        "san",
		Domain:    domain.Domain{Region: "eu", Zone: "eu-2"},
		Resources: resources.MustParse("disk:500"),
	}))
	join(alloc, "db")
	alloc.Allocate()

	offer := alloc.Offers(allocator.Selector{})[0]
	for item := range offer.Resources.All() {
		if item.Provider() != "" {
			fmt.Println(item.Name(), "is in", offer.DomainOf(item).Zone)
		}
	}
	// Output:
	// db is offered cpus:4;disk(provider: san):500 on a1
	// disk is in eu-2
}

func ExampleReconciliation() {
	alloc := newCluster(allocator.Config{}, "cpus:4;mem:4096")
	join(alloc, "web")
	start(alloc, "web", "a1", "web-1", "cpus:1")
	start(alloc, "web", "a1", "web-2", "cpus:1")

	changes, err := alloc.ReregisterAgent(
		allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:4;mem:2048")},
		allocator.Allocation{ID: "web-1", Framework: "web", Role: "web", Resources: resources.MustParse("cpus:1")},
	)
	must(err)
	fmt.Println("lost", changes.Lost, "ended", changes.Ended)
	// Output: lost mem:2048 ended [web-2]
}

func ExampleAllocator_Drain() {
	alloc := newCluster(allocator.Config{
		OnRecall: func(task allocator.Allocation, cause allocator.Cause) {
			fmt.Println("please stop", task.ID, "-", cause)
		},
		OnEnded: func(task allocator.Allocation, cause allocator.Cause) { fmt.Println("ended", task.ID, "-", cause) },
	}, "cpus:4")
	join(alloc, "web")
	start(alloc, "web", "a1", "web-1", "cpus:1")
	must(alloc.Drain("a1", 5*time.Minute))
	must(alloc.Advance(5 * time.Minute))
	// Output:
	// please stop web-1 - agent drained
	// ended web-1 - agent drained
}

func ExampleRecover() {
	alloc := newCluster(allocator.Config{}, "cpus:4")
	must(alloc.Recover(allocator.Recover{ExpectedAgents: 100}))
	join(alloc, "web")
	fmt.Println(alloc.Allocate(), "offers")
	must(alloc.Advance(10 * time.Minute))
	alloc.Allocate()
	// Output:
	// 0 offers
	// web is offered cpus:4 on a1
}

func ExampleInverseOffer() {
	alloc := newCluster(allocator.Config{
		OnInverseOffers: func(framework allocator.FrameworkID, asks []allocator.InverseOffer) {
			fmt.Println(framework, "should leave", asks[0].Agent, "by", asks[0].Window.Start)
		},
	}, "cpus:4")
	join(alloc, "web")
	start(alloc, "web", "a1", "web-1", "cpus:4")

	must(alloc.SetMaintenance("a1", allocator.Window{Start: alloc.Now() + 2*time.Hour, Duration: time.Hour}))
	alloc.Allocate()
	must(alloc.AnswerInverse("web", "a1", true, allocator.RefuseFor(time.Hour)))
	// Output: web should leave a1 by 2h0m0s
}

func ExampleRestore() {
	alloc := newCluster(allocator.Config{}, "cpus:4")
	join(alloc, "web")
	start(alloc, "web", "a1", "web-1", "cpus:1")

	snapshot, err := alloc.Snapshot()
	must(err)
	restored, err := allocator.Restore(snapshot, alloc.Config())
	must(err)
	restored.Allocate()
	// Output: web is offered cpus:3 on a1
}

// Would the guarantees still be covered without a2?
func ExampleAllocator_Clone() {
	alloc := newCluster(allocator.Config{}, "cpus:4", "cpus:4")
	must(alloc.SetQuota(quota.Quota{Role: "prod", Guarantees: resources.MustParseQuantities("cpus:6")}))

	whatIf, err := alloc.Clone(allocator.Config{})
	must(err)
	must(whatIf.RemoveAgent("a2"))
	headroom := whatIf.Headroom()
	fmt.Println("short by", headroom.Required.Sub(headroom.Available))
	// Output: short by cpus:2
}
