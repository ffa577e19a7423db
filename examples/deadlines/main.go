// Deadlines adds a policy of its own to Batch(), earliest deadline first, and compares the two in the simulator.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/benchmarks/sim/report"
	"github.com/allot/allot/resources"
)

func main() {
	results, err := sim.Compare(context.Background(), aWeekOfBuilds(), sim.Options{})
	if err == nil {
		err = report.Text(os.Stdout, results...)
	}
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range results {
		fmt.Printf("%s: releases wait %v at worst\n", result.Variant, worstWaitOfReleases(result))
	}
}

// worstWaitOfReleases finds them as the largest size of job.
func worstWaitOfReleases(result *sim.Result) time.Duration {
	largest := result.Sizes[len(result.Sizes)-1]
	return (time.Duration(largest.Wait.Worst) * time.Second).Round(time.Minute)
}

// aWeekOfBuilds has large release builds compete with a daily flood of short nightly tests.
func aWeekOfBuilds() sim.Scenario {
	releases := sim.Tasks{
		Kind: "release", Needs: resources.MustParseQuantities("cpus:4"), Count: 42, Batch: 2, Gang: true,
		Every: sim.Exponential(8 * time.Hour), RunTime: sim.Fixed(90 * time.Minute), TimeLimit: 3 * time.Hour,
	}
	nightlies := sim.Tasks{
		Kind: "nightly", Needs: resources.MustParseQuantities("cpus:2"), Count: 5600, Batch: 800,
		Every: sim.Fixed(24 * time.Hour), RunTime: sim.Uniform(5*time.Minute, 15*time.Minute), TimeLimit: 15 * time.Minute,
	}
	return sim.Scenario{
		Name:       "Deadlines",
		Agents:     []sim.Agents{{Name: "a", Count: 4, Resources: resources.MustParse("cpus:8")}},
		Frameworks: []sim.Framework{{Name: "ci", Mode: sim.ByRequests, Tasks: []sim.Tasks{releases, nightlies}}},
		Variants: []sim.Variant{
			{Name: "batch", Settings: new(allocator.Batch())},
			{Name: "deadlines", Settings: new(withDeadlines())},
		},
	}
}
