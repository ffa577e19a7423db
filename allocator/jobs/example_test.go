package jobs_test

import (
	"fmt"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/resources"
)

// A job that starts after the last snapshot is not started again.
func ExampleRestore() {
	var running []jobs.Task
	config := jobs.Config{
		Start: func(job jobs.Job, tasks []jobs.Task) {
			fmt.Println("start", job.ID)
			running = append(running, tasks...)
		},
		Stop: func(stop jobs.Stop) { fmt.Println("stop", stop.Job.ID) },
	}
	q, err := jobs.New(allocator.Batch(), config)
	check(err)
	check(q.Allocator().AddAgent(allocator.Agent{ID: "m1", Resources: resources.MustParse("gpus:8")}))
	check(q.Submit(jobs.Job{Request: allocator.Request{ID: "train", Shape: resources.MustParseQuantities("gpus:4")}}))
	snapshot, err := q.Snapshot()
	check(err)
	check(q.RunFor(0))

	q, err = jobs.Restore(snapshot, allocator.Batch(), config)
	check(err)
	check(q.Resume(jobs.Report{Running: running}))

	check(q.RunFor(0))
	status, err := q.Status("train")
	check(err)
	fmt.Println(status.State, "on", status.Tasks[0].Agent)
	// Output:
	// start train
	// running on m1
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
