package allocator_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// must stands for the error handling of a real host.
func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// newCluster returns an allocator that prints its offers, with one agent for each total: a1, a2 and so on.
func newCluster(config allocator.Config, totals ...string) *allocator.Allocator {
	config.AgentOrder = cmp.Or(config.AgentOrder, allocator.IDOrder)
	config.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) {
		for _, offer := range offers {
			fmt.Printf("%s is offered %v on %s\n", offer.Framework, offer.Resources, offer.Agent)
		}
	}
	alloc, err := allocator.New(config)
	must(err)
	for i, total := range totals {
		must(alloc.AddAgent(allocator.Agent{ID: allocator.AgentID(fmt.Sprint("a", i+1)), Resources: resources.MustParse(total)}))
	}
	return alloc
}

// join adds frameworks, each named after its one role.
func join(alloc *allocator.Allocator, roles ...string) {
	for _, role := range roles {
		must(alloc.AddFramework(allocator.Framework{ID: allocator.FrameworkID(role), Roles: []string{role}}))
	}
}

// start runs a framework's task on an agent, without an offer.
func start(alloc *allocator.Allocator, framework allocator.FrameworkID, agent allocator.AgentID, id allocator.AllocationID, needs string) {
	task := allocator.Task{Agent: agent, Launch: allocator.Launch{ID: id, Resources: resources.MustParse(needs)}}
	must(alloc.Claim(allocator.Claim{Framework: framework, Tasks: []allocator.Task{task}}))
}

func Example() {
	alloc, err := allocator.New(allocator.Config{
		OnOffers: func(framework allocator.FrameworkID, offers []allocator.Offer) {
			fmt.Println(framework, "is offered", offers[0].Resources)
		},
	})
	must(err)
	must(alloc.AddAgent(allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:4;mem:4096")}))
	must(alloc.AddFramework(allocator.Framework{ID: "web", Roles: []string{"eng/web"}}))
	alloc.Allocate()
	// Output: web is offered cpus:4;mem:4096
}

func ExampleAdvised() {
	config := allocator.Advised()
	config.OnRescind = func(offer allocator.Offer, cause allocator.Cause) { fmt.Println("offer", offer.ID, cause) }
	alloc := newCluster(config, "cpus:4")
	join(alloc, "silent", "web")
	alloc.Allocate()
	must(alloc.Advance(config.OfferTimeout))
	alloc.Allocate()
	// Output:
	// silent is offered cpus:4 on a1
	// offer 1 timed out
	// web is offered cpus:4 on a1
}

func ExampleAllocator_Accept() {
	alloc := newCluster(allocator.Config{}, "cpus:4;mem:4096")
	join(alloc, "web")
	alloc.Allocate()

	offer := alloc.Offers(allocator.Selector{Framework: "web"})[0]
	task := allocator.Launch{ID: "web-1", Resources: resources.MustParse("cpus:1;mem:512")}
	must(alloc.Accept(offer.ID, allocator.NoFilter, task))
	alloc.Allocate()

	must(alloc.Release("web-1")) // when the task has ended
	alloc.Allocate()
	// Output:
	// web is offered cpus:4;mem:4096 on a1
	// web is offered cpus:3;mem:3584 on a1
	// web is offered cpus:1;mem:512 on a1
}

func ExampleRefusal() {
	alloc := newCluster(allocator.Config{}, "cpus:4")
	join(alloc, "web")
	alloc.Allocate()
	must(alloc.Decline(allocator.RefuseFor(time.Hour), 1))
	fmt.Println(alloc.Allocate(), "offers")
	must(alloc.Revive("web"))
	alloc.Allocate()
	// Output:
	// web is offered cpus:4 on a1
	// 0 offers
	// web is offered cpus:4 on a1
}

func ExampleAllocator_Run() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	alloc, err := allocator.New(allocator.Config{
		OnOffers: func(framework allocator.FrameworkID, offers []allocator.Offer) {
			fmt.Println(framework, "is offered", offers[0].Resources)
			stop()
		},
	})
	must(err)
	must(alloc.AddAgent(allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:4")}))
	join(alloc, "web")
	must(alloc.Run(ctx))
	// Output: web is offered cpus:4
}

// A simulation jumps straight to the next time at which something can happen.
func ExampleAllocator_NextDue() {
	alloc := newCluster(allocator.Config{}, "cpus:4")
	join(alloc, "web")
	alloc.Allocate()
	must(alloc.Decline(allocator.RefuseFor(time.Hour), 1))
	for due, found := alloc.NextDue(); found; due, found = alloc.NextDue() {
		must(alloc.Advance(due - alloc.Now()))
		alloc.Allocate()
	}
	fmt.Println(alloc.Now())
	// Output:
	// web is offered cpus:4 on a1
	// web is offered cpus:4 on a1
	// 1h0m0s
}

func ExampleEvent() {
	alloc := newCluster(allocator.Config{})
	for _, event := range []allocator.Event{
		allocator.AddAgent{Agent: allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:4")}},
		allocator.AddFramework{Framework: allocator.Framework{ID: "web", Roles: []string{"web"}}},
		allocator.Allocate{},
	} {
		must(alloc.Apply(event))
	}
	// Output: web is offered cpus:4 on a1
}

func ExampleRecord() {
	alloc := newCluster(allocator.Config{
		Observer: func(record allocator.Record) { fmt.Printf("%v %T %v\n", record.Time, record.Event, record.Err) },
	})
	must(alloc.Advance(time.Minute))
	err := alloc.RemoveAgent("a9")
	fmt.Println(errors.Is(err, allocator.ErrUnknownAgent))
	// Output:
	// 1m0s allocator.Advance <nil>
	// 1m0s allocator.RemoveAgent unknown agent "a9"
	// true
}

func ExampleFramework() {
	alloc := newCluster(allocator.Config{}, "cpus:8")
	must(alloc.AddAgent(allocator.Agent{
		ID:         "fast",
		Resources:  resources.MustParse("cpus:4;cpus{REV}:2"),
		Attributes: domain.MustParseAttributes("storage:ssd"),
	}))
	onSSD, err := domain.NewConstraints([]domain.Test{{On: domain.Attribute("storage"), Test: domain.Equals, Value: "ssd"}})
	must(err)
	must(alloc.AddFramework(allocator.Framework{
		ID:           "db",
		Roles:        []string{"data"},
		Capabilities: allocator.Revocable | allocator.SharedVolumes,
		Constraints:  map[string]domain.Constraints{"data": onSSD},
	}))
	alloc.Allocate()
	// Output: db is offered cpus:4;cpus{REV}:2 on fast
}

// One accept reserves disk, makes a volume of it and starts a task on that.
func ExampleOperation() {
	alloc := newCluster(allocator.Config{}, "disk:1000")
	join(alloc, "db")
	alloc.Allocate()

	disk, err := resources.MustParse("disk:100").ReservedTo(resources.Reservation{Role: "db", Dynamic: true})
	must(err)
	volume, err := disk.AsVolume(resources.Volume{ID: "v1", ContainerPath: "data"}, false)
	must(err)
	must(alloc.Accept(1, allocator.DefaultRefusal,
		allocator.Reserve{Resources: disk},
		allocator.CreateVolume{Volumes: volume},
		allocator.Launch{ID: "db-1", Resources: volume},
	))
	task, err := alloc.Allocation("db-1")
	must(err)
	fmt.Println(task.Resources)
	// Output:
	// db is offered disk:1000 on a1
	// disk(reservations: [(DYNAMIC,db)])[v1:data]:100
}

func ExampleAgentStatus() {
	alloc := newCluster(allocator.Config{}, "cpus:4")
	join(alloc, "web")
	start(alloc, "web", "a1", "web-1", "cpus:1")
	agent, err := alloc.Agent("a1")
	must(err)
	fmt.Println("total", agent.Resources, "allocated", agent.Allocated, "free", agent.Free)
	// Output: total cpus:4 allocated cpus:1 free cpus:3
}

func ExampleFrameworkStatus() {
	alloc := newCluster(allocator.Config{}, "cpus:4;mem:4096")
	join(alloc, "web")
	start(alloc, "web", "a1", "web-1", "cpus:1;mem:2048")
	for _, framework := range alloc.Frameworks() {
		fmt.Println(framework.ID, "has a share of", framework.Share)
	}
	// Output: web has a share of 0.5
}

func ExampleStats() {
	alloc := newCluster(allocator.Config{}, "cpus:4")
	join(alloc, "web")
	alloc.Allocate()
	must(alloc.Decline(allocator.DefaultRefusal, 1))
	stats := alloc.Stats()
	fmt.Println("offers", stats.Offers, "declines", stats.Declines, "filters", stats.Filters)
	// Output:
	// web is offered cpus:4 on a1
	// offers 1 declines 1 filters 1
}
