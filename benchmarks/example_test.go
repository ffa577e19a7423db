package benchmarks_test

import (
	"fmt"
	"log"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks"
)

func ExampleWorkload() {
	workload := benchmarks.Decline(50, 4)
	result, err := workload.Run(allocator.Config{AgentOrder: allocator.FullestFirst})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(workload.Name(), "made", result.Offers, "offers")
	// Output: decline/agents=50/frameworks=4 made 200 offers
}

func ExampleResult() {
	result, err := benchmarks.Steady(100, 10, 5).Run(allocator.Advised())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Cycles, "cycles launched", result.Allocator.Stats().Launches, "tasks")
	// Output: 20 cycles launched 100 tasks
}
