package sim_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/resources"
)

// This is the example in section 4.1 of Ghodsi et al., "Dominant Resource Fairness", NSDI 2011.
func ExampleRun() {
	user := func(name, needs string) sim.Framework {
		tasks := sim.Tasks{Needs: resources.MustParseQuantities(needs), Count: 10}
		return sim.Framework{Name: name, Mode: sim.ByRequests, Tasks: []sim.Tasks{tasks}}
	}
	result, err := sim.Run(context.Background(), sim.Scenario{
		Agents:     []sim.Agents{{Name: "cluster", Resources: resources.MustParse("cpus:9;mem:18G")}},
		Frameworks: []sim.Framework{user("A", "cpus:1;mem:4G"), user("B", "cpus:3;mem:1G")},
	}, sim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range result.Frameworks {
		fmt.Println(f.Name, "runs", f.Running)
	}
	// Output:
	// A runs 3
	// B runs 2
}

func ExampleCompare() {
	scenario, err := sim.ReadScenario(strings.NewReader(`
version: 1
agents: [{name: a, count: 2, resources: "cpus:2"}]
frameworks:
  - name: app
    tasks: [{needs: "cpus:1", count: 2, every: 1m}, {needs: "cpus:2", start: 5m}]
compare:
  - {name: pack, settings: {agent_order: fullest}}
  - {name: spread, settings: {agent_order: emptiest}}
`), "example.yaml")
	if err != nil {
		log.Fatal(err)
	}
	results, err := sim.Compare(context.Background(), scenario, sim.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Printf("%s places %d of %d\n", r.Variant, r.Placed, r.Tasks)
	}
	// Output:
	// pack places 3 of 3
	// spread places 2 of 3
}

func ExampleSpan() {
	var span sim.Span
	err := span.UnmarshalText([]byte("5m..15m"))
	fmt.Println(span == sim.Uniform(5*time.Minute, 15*time.Minute), err)
	// Output: true <nil>
}
