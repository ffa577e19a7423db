// Hello is the README's program: a job queue for two teams, on one machine.
package main

import (
	"fmt"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/resources"
)

func main() {
	q, err := jobs.New(allocator.Batch(), jobs.Config{
		Start: func(job jobs.Job, tasks []jobs.Task) { fmt.Println("start", job.ID, "on", tasks[0].Agent) },
		Stop:  func(stop jobs.Stop) { fmt.Println("stop", stop.Job.ID) },
	})
	check(err)
	check(q.Allocator().AddAgent(allocator.Agent{ID: "m1", Resources: resources.MustParse("gpus:8")}))

	half := resources.MustParseQuantities("gpus:4")
	check(q.Submit(jobs.Job{Request: allocator.Request{ID: "detect", Role: "vision", Shape: half}}))
	check(q.Submit(jobs.Job{Request: allocator.Request{ID: "segment", Role: "vision", Shape: half}}))
	check(q.Submit(jobs.Job{Request: allocator.Request{ID: "transcribe", Role: "speech", Shape: half}}))
	check(q.RunFor(0)) // starts one job of each team; a live queue calls Run
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
