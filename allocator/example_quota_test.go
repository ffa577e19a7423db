package allocator_test

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

func ExampleHeadroom() {
	alloc := newCluster(allocator.Config{}, "cpus:18;cpus(eng/web):2")
	must(alloc.SetQuota(
		quota.Quota{Role: "eng", Guarantees: resources.MustParseQuantities("cpus:10"), Limits: resources.MustParseLimits("cpus:12")},
		quota.Quota{Role: "eng/ci", Guarantees: resources.MustParseQuantities("cpus:4")},
	))
	join(alloc, "eng/web")
	start(alloc, "eng/web", "a1", "web-1", "cpus:3;cpus(eng/web):1")

	for _, role := range alloc.Roles() {
		fmt.Printf("%s: consumed %q, owed %q, room %q\n", role.Role, role.Consumed, role.Owed, role.Room)
	}
	headroom := alloc.Headroom()
	fmt.Println("headroom: required", headroom.Required, "available", headroom.Available)

	must(alloc.Suppress("eng/web"))
	join(alloc, "batch")
	alloc.Allocate()
	// Output:
	// eng: consumed "cpus:5", owed "cpus:5", room "cpus:3"
	// eng/ci: consumed "", owed "cpus:4", room "cpus:7"
	// eng/web: consumed "cpus:5", owed "", room "cpus:3"
	// headroom: required cpus:5 available cpus:15
	// batch is offered cpus:10 on a1
}

func ExampleAllocator_SetQuota() {
	alloc := newCluster(allocator.Config{
		OnRescind: func(offer allocator.Offer, cause allocator.Cause) {
			fmt.Println("offer on", offer.Agent, "rescinded:", cause)
		},
	}, "cpus:4", "cpus:4")
	join(alloc, "batch")
	alloc.Allocate()
	must(alloc.SetQuota(quota.Quota{Role: "batch", Limits: resources.MustParseLimits("cpus:5")}))
	alloc.Allocate()
	// Output:
	// batch is offered cpus:4 on a1
	// batch is offered cpus:4 on a2
	// offer on a2 rescinded: quota changed
	// batch is offered cpus:1 on a2
}

func ExampleReclaim() {
	alloc := newCluster(allocator.Config{}, "cpus:4")
	join(alloc, "batch", "prod")
	start(alloc, "batch", "a1", "old", "cpus:2")
	must(alloc.Advance(time.Hour))
	start(alloc, "batch", "a1", "young", "cpus:2")
	must(alloc.SetQuota(quota.Quota{Role: "prod", Guarantees: resources.MustParseQuantities("cpus:2")}))

	plan, err := alloc.Reclaim(allocator.Reclaim{Role: "prod", Shape: resources.MustParseQuantities("cpus:2")})
	must(err)
	for _, victim := range plan.Victims {
		fmt.Println("ending", victim.ID)
		must(alloc.Release(victim.ID))
	}
	alloc.Allocate()
	// Output:
	// ending young
	// prod is offered cpus:2 on a1
}

func ExampleAllocator_Explain() {
	alloc := newCluster(allocator.Config{}, "cpus:4", "cpus:4", "cpus(db):8")
	join(alloc, "web")
	start(alloc, "web", "a1", "web-1", "cpus:4")
	must(alloc.SetQuota(quota.Quota{Role: "prod", Guarantees: resources.MustParseQuantities("cpus:4")}))

	why, err := alloc.Explain(allocator.Question{Framework: "web"})
	must(err)
	fmt.Println(why)
	// Output:
	// web gets no offer now:
	// - in web on a1: cpus:4 is allocated
	// - in web on a3: cpus:8 is reserved to db
	// - in web on a2: cpus:4 is held back for the guarantee of prod, which lacks cpus:4
	// largest free piece: cpus:4 on a2
}

func ExampleReason() {
	alloc := newCluster(allocator.Config{}, "cpus:4")
	must(alloc.AddFramework(allocator.Framework{ID: "web", Roles: []string{"web"}, OnRequest: true}))
	must(alloc.Request(allocator.Request{ID: "frontend", Framework: "web", Shape: resources.MustParseQuantities("cpu:1")}))

	why, err := alloc.Explain(allocator.Question{Framework: "web"})
	must(err)
	for _, reason := range why.Reasons {
		if reason.Obstacle == allocator.UnknownName {
			fmt.Println("write", reason.Suggestion, "for", reason.Name)
		}
	}
	// Output: write cpus for cpu
}
