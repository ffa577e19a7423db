// Quickstart has two frameworks share a small cluster under a quota, and prints what happens and why.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	var offers []allocator.Offer
	config := allocator.Advised()
	config.OnOffers = func(_ allocator.FrameworkID, made []allocator.Offer) { offers = append(offers, made...) }
	alloc, err := allocator.New(config)
	if err != nil {
		return err
	}

	// cycle makes offers, and has each framework start a task on all that it is offered.
	cycle := func() error {
		offers = nil
		alloc.Allocate()
		for _, offer := range offers {
			task := allocator.AllocationID(fmt.Sprint(offer.Framework, "-", offer.ID))
			if err := alloc.Accept(offer.ID, allocator.NoFilter, allocator.Launch{ID: task, Resources: offer.Resources}); err != nil {
				return err
			}
			fmt.Fprintf(out, "  %s is offered %v on %s, and starts %s\n", offer.Framework, offer.Resources, offer.Agent, task)
		}
		return nil
	}

	fmt.Fprintln(out, "Two agents have 4 cpus and 4 GB each. The role prod is guaranteed 3 cpus and 3 GB.")
	machine := resources.MustParse("cpus:4;mem:4G")
	if err := errors.Join(
		alloc.AddAgent(allocator.Agent{ID: "a1", Resources: machine}),
		alloc.AddAgent(allocator.Agent{ID: "a2", Resources: machine}),
		alloc.SetQuota(quota.Quota{Role: "prod", Guarantees: resources.MustParseQuantities("cpus:3;mem:3G")}),
	); err != nil {
		return err
	}

	fmt.Fprintln(out, "\nThe framework batch joins in the role dev, and takes all it can.")
	if err := errors.Join(alloc.AddFramework(allocator.Framework{ID: "batch", Roles: []string{"dev"}}), cycle()); err != nil {
		return err
	}

	fmt.Fprintln(out, "\nWhy not the rest of a2?")
	why, err := alloc.Explain(allocator.Question{Framework: "batch", Agent: "a2"})
	if err != nil {
		return err
	}
	for _, reason := range why.Reasons {
		fmt.Fprintln(out, " ", reason.Text)
	}

	fmt.Fprintln(out, "\nThe framework web joins in the role prod, and finds its guarantee waiting.")
	if err := errors.Join(alloc.AddFramework(allocator.Framework{ID: "web", Roles: []string{"prod"}}), cycle()); err != nil {
		return err
	}

	fmt.Fprintln(out, "\nThe task batch-2 ends. With the guarantee met, what it frees goes to the lowest share.")
	if err := alloc.Release("batch-2"); err != nil {
		return err
	}
	for _, role := range alloc.Roles() {
		fmt.Fprintf(out, "  %s has %.1f%% of the cluster\n", role.Role, 100*role.Share)
	}
	return cycle()
}
