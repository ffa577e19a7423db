// Processes is the job queue of docs/tutorial.md with real processes, on the wall clock. It needs a Unix shell.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/resources"
)

var (
	q         *jobs.Queue
	processes sync.Map // of *os.Process, by the id of the task
)

func start(job jobs.Job, tasks []jobs.Task) {
	for _, task := range tasks {
		cmd := exec.Command(job.Command[0], job.Command[1:]...)
		cmd.Env = append(os.Environ(), fmt.Sprint("INDEX=", task.Index))
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if err := cmd.Start(); err != nil {
			check(q.Ended(task.ID, err))
			continue
		}
		processes.Store(task.ID, cmd.Process)
		go func() {
			check(q.Ended(task.ID, cmd.Wait()))
			processes.Delete(task.ID)
		}()
	}
}

// stop asks first, and kills at the deadline. Either fails only if the process has exited.
func stop(stop jobs.Stop) {
	for _, task := range stop.Tasks {
		if found, runs := processes.Load(task.ID); runs {
			process := found.(*os.Process)
			_ = process.Signal(syscall.SIGTERM)
			time.AfterFunc(stop.Deadline-q.Allocator().Now(), func() { _ = process.Kill() })
		}
	}
}

func main() {
	ctx, quit := context.WithCancel(context.Background())
	done := func(status jobs.Status) {
		if fmt.Println(status.Job.ID, status.State); status.Job.ID == "merge" {
			quit()
		}
	}
	var err error
	q, err = jobs.New(allocator.Batch(), jobs.Config{Start: start, Stop: stop, Done: done, Grace: 5 * time.Second})
	check(err)
	check(q.Allocator().AddAgent(allocator.Agent{ID: "here", Resources: resources.MustParse("cpus:2")}))

	cpu := resources.MustParseQuantities("cpus:1")
	check(q.Submit(jobs.Job{
		Request: allocator.Request{ID: "shards", Shape: cpu, Count: 3},
		Command: []string{"sh", "-c", "echo this is shard $INDEX"},
	}))
	check(q.Submit(jobs.Job{
		Request: allocator.Request{ID: "stuck", Shape: cpu, TimeLimit: time.Second / 2},
		Command: []string{"sleep", "60"},
	}))
	check(q.Submit(jobs.Job{
		Request: allocator.Request{ID: "merge", Shape: cpu},
		Command: []string{"echo", "merging"}, After: []jobs.ID{"shards"}, AfterEnd: []jobs.ID{"stuck"},
	}))
	check(q.Run(ctx))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
