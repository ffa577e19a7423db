package revocable_test

import (
	"fmt"
	"log"
	"time"

	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

func ExampleNewPredictive() {
	estimator, err := revocable.NewPredictive(revocable.PredictiveConfig{Budget: 0.01})
	if err != nil {
		log.Fatal(err)
	}
	web := revocable.Allocation{
		ID:        "web",
		Resources: resources.MustParseQuantities("cpus:16;mem:32768"),
		Used:      revocable.Usage{CPUs: 3, Mem: 8192},
	}
	for now := time.Duration(0); now <= 24*time.Hour; now += 5 * time.Minute {
		lend := estimator.Estimate(revocable.Sample{Time: now, Allocations: []revocable.Allocation{web}})
		if now%(12*time.Hour) == 0 {
			fmt.Println(now, lend.Get("cpus"), lend.Get("mem"))
		}
	}
	// Output:
	// 0s 0 0
	// 12h0m0s 12.062 20352
	// 24h0m0s 12.25 20864
}

func ExampleForecaster_MarshalBinary() {
	estimator, _ := revocable.NewSlack(0.25)
	saved, err := estimator.MarshalBinary()
	if err != nil {
		log.Fatal(err)
	}
	var restored revocable.Forecaster
	fmt.Println(restored.UnmarshalBinary(saved[:20]))
	fmt.Println(restored.UnmarshalBinary(saved))
	// Output:
	// bad saved state: it is cut short after 20 bytes
	// <nil>
}

func ExampleMostCareful() {
	slack, _ := revocable.NewSlack(0.1)
	atMost := revocable.Fixed{Amount: resources.MustParseQuantities("cpus:4")}
	estimator := revocable.MostCareful{slack, atMost}

	for minute, used := range []float64{1, 7} {
		fmt.Println(estimator.Estimate(revocable.Sample{
			Time: time.Duration(minute) * time.Minute,
			Allocations: []revocable.Allocation{
				{ID: "web", Resources: resources.MustParseQuantities("cpus:10"), Used: revocable.Usage{CPUs: used}},
			},
		}).Get("cpus"))
	}
	// Output:
	// 4
	// 2
}

func ExamplePressureController() {
	var controller revocable.PressureController
	sample := func(now time.Duration, web, batch float64) revocable.Sample {
		return revocable.Sample{
			Time:  now,
			Total: resources.MustParseQuantities("cpus:20"),
			Allocations: []revocable.Allocation{
				{ID: "web", Resources: resources.MustParseQuantities("cpus:20"), Used: revocable.Usage{CPUs: web}},
				{ID: "batch", Resources: resources.MustParseQuantities("cpus:8"), Used: revocable.Usage{CPUs: batch}, Revocable: true},
			},
		}
	}
	fmt.Println(controller.Correct(sample(0, 11.25, 8)))
	fmt.Println(controller.Correct(sample(5*time.Minute, 4, 6.75)))
	fmt.Println(controller.Correct(sample(10*time.Minute, 4, 6.75)))
	// Output:
	// [throttle batch to 6.75 cpus: cpu pressure]
	// []
	// [unthrottle batch: pressure eased]
}

func ExampleLoadController() {
	controller := revocable.LoadController{Load5: 6, Load15: 4}
	fmt.Println(controller.Correct(revocable.Sample{
		Load5:       7,
		Allocations: []revocable.Allocation{{ID: "web"}, {ID: "batch", Revocable: true}},
	}))
	// Output: [evict batch: high load]
}
