// Tutorial is the job queue that docs/tutorial.md builds.
package main

import (
	"fmt"
	"log"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

func main() {
	q, err := jobs.New(allocator.Batch(), jobs.Config{
		Start: func(job jobs.Job, tasks []jobs.Task) { fmt.Println("start", len(tasks), "of", job.ID) },
		Stop:  func(stop jobs.Stop) { fmt.Println("stop", len(stop.Tasks), "of", stop.Job.ID, "-", stop.Reason) },
		Done:  func(status jobs.Status) { fmt.Println(status.Job.ID, status.State) },
		Grace: 30 * time.Second,
	})
	check(err)

	// Two machines, and one machine's worth guaranteed to each team.
	gpus := func(count int) resources.Quantities { return resources.MustParseQuantities(fmt.Sprint("gpus:", count)) }
	for _, machine := range []allocator.AgentID{"m1", "m2"} {
		check(q.Allocator().AddAgent(allocator.Agent{ID: machine, Resources: resources.MustParse("gpus:8")}))
	}
	check(q.Allocator().SetQuota(quota.Quota{Role: "vision", Guarantees: gpus(8)}))
	check(q.Allocator().SetQuota(quota.Quota{Role: "speech", Guarantees: gpus(8)}))

	// Revocable lets vision borrow what speech leaves idle.
	sweep := allocator.Request{ID: "sweep", Role: "vision", Shape: gpus(4), Count: 4, Revocable: true}
	check(q.Submit(jobs.Job{Request: sweep}))
	check(q.RunFor(time.Hour))

	// Speech comes with a gang, and with a job that is to follow it.
	train := allocator.Request{ID: "train", Role: "speech", Shape: gpus(2), Count: 2, Gang: true}
	score := allocator.Request{ID: "score", Role: "speech", Shape: gpus(4)}
	check(q.Submit(jobs.Job{Request: train}))
	check(q.Submit(jobs.Job{Request: score, After: []jobs.ID{"train"}}))
	check(q.RunFor(time.Hour))

	listing, err := q.List()
	check(err)
	fmt.Print(listing)

	status, err := q.Status("train")
	check(err)
	for _, task := range status.Tasks {
		check(q.Ended(task.ID, nil))
	}
	check(q.RunFor(time.Minute))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
