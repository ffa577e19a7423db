package allocator_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// A host that hands offers to another goroutine, and lets Run keep the time.
func Example_live() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	inbox := make(chan []allocator.Offer, 16)
	config := allocator.Advised()
	config.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) { inbox <- offers }
	alloc, err := allocator.New(config)
	if err != nil {
		log.Panic(err)
	}
	go func() { _ = alloc.Run(ctx) }() // it fails only if it is running already

	for _, event := range oneAgentAndFramework {
		if err := alloc.Apply(event); err != nil {
			log.Panic(err)
		}
	}
	fmt.Println((<-inbox)[0])
	// Output: offer 1 to web in eng on a1: cpus:4
}

var oneAgentAndFramework = []allocator.Event{
	allocator.AddAgent{Agent: allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:4")}},
	allocator.AddFramework{Framework: allocator.Framework{ID: "web", Roles: []string{"eng"}}},
}

// A host that keeps the time itself, here across a restart.
func Example_virtualTime() {
	alloc, err := allocator.New(allocator.Config{OfferTimeout: time.Minute})
	if err != nil {
		log.Panic(err)
	}
	for _, event := range oneAgentAndFramework {
		if err := alloc.Apply(event); err != nil {
			log.Panic(err)
		}
	}
	callbacks := allocator.Config{OnOffers: func(_ allocator.FrameworkID, offers []allocator.Offer) {
		fmt.Println(alloc.Now(), offers[0])
	}}

	data, err := alloc.Snapshot()
	if err != nil {
		log.Panic(err)
	}
	alloc, err = allocator.Restore(data, callbacks)
	if err != nil {
		log.Panic(err)
	}

	for due, ok := alloc.NextDue(); ok && due < 2*time.Minute; due, ok = alloc.NextDue() {
		if err := alloc.Advance(due - alloc.Now()); err != nil {
			log.Panic(err)
		}
		alloc.Allocate()
	}
	// Output:
	// 0s offer 1 to web in eng on a1: cpus:4
	// 1m0s offer 2 to web in eng on a1: cpus:4
}
