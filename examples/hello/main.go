// Hello is the README's program: one agent, one framework, one task.
package main

import (
	"fmt"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

func main() {
	var alloc *allocator.Allocator
	alloc, err := allocator.New(allocator.Config{
		OnOffers: func(_ allocator.FrameworkID, offers []allocator.Offer) {
			fmt.Println(offers[0]) // offer 1 to web in eng/web on a1: cpus:4;mem:4096
			task := allocator.Launch{ID: "t1", Resources: resources.MustParse("cpus:1;mem:512")}
			check(alloc.Accept(offers[0].ID, allocator.DefaultRefusal, task))
		},
	})
	check(err)
	check(alloc.AddAgent(allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:4;mem:4G")}))
	check(alloc.AddFramework(allocator.Framework{ID: "web", Roles: []string{"eng/web"}}))
	alloc.Allocate() // one cycle; a live scheduler calls Run

	fmt.Println("free:", alloc.Agents()[0].Free) // free: cpus:3;mem:3584
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
