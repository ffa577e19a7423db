// Gang is a gang scheduler on claims: a job starts on all of its agents at once, or not at all.
//
// Several schedulers plan from the same moment's view, as they might on two goroutines. The first
// claim wins. A loser is told what was short, holds nothing, and plans again.
package main

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// job needs all of its workers at once. Each has a framework of its own, named after it.
type job struct {
	name    string
	workers int
	worker  resources.Quantities
}

// plan puts the job's workers on the first agents with room. It returns nil unless all fit.
func (j job) plan(view allocator.View) []allocator.Task {
	if !view.Budget.Contains(j.worker.Times(j.workers)) {
		return nil
	}
	var tasks []allocator.Task
	for _, agent := range view.Agents {
		free := agent.Free
		for picked, fits := free.Pick(j.worker); fits; picked, fits = free.Pick(j.worker) {
			free = free.Sub(picked)
			// As a group, the workers are also ended together if one of their agents is lost.
			launch := allocator.Launch{ID: allocator.AllocationID(fmt.Sprint(j.name, "-", len(tasks))), Resources: picked, Group: j.name}
			if tasks = append(tasks, allocator.Task{Agent: agent.ID, Launch: launch}); len(tasks) == j.workers {
				return tasks
			}
		}
	}
	return nil
}

// schedule plans every job before it claims for any, and returns those that did not start.
func schedule(out io.Writer, alloc *allocator.Allocator, jobs []job) (waiting []job, err error) {
	plans := make([][]allocator.Task, len(jobs))
	for i, j := range jobs {
		view, err := alloc.View(allocator.FrameworkID(j.name), "")
		if err != nil {
			return nil, err
		}
		plans[i] = j.plan(view)
	}
	for i, j := range jobs {
		if plans[i] == nil {
			fmt.Fprintf(out, "  %s waits: its %d workers do not all fit\n", j.name, j.workers)
			waiting = append(waiting, j)
			continue
		}
		err := alloc.Claim(allocator.Claim{Framework: allocator.FrameworkID(j.name), Tasks: plans[i]})
		if conflict, lost := errors.AsType[*allocator.ConflictError](err); lost {
			fmt.Fprintf(out, "  %s loses: %s is short of %v\n", j.name, conflict.Agent, conflict.Short)
			waiting = append(waiting, j)
			continue
		}
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(out, "  %s starts on %v\n", j.name, agentsOf(plans[i]))
	}
	return waiting, nil
}

func agentsOf(tasks []allocator.Task) (agents []allocator.AgentID) {
	for _, task := range tasks {
		agents = append(agents, task.Agent)
	}
	return agents
}

func run(out io.Writer) error {
	alloc, err := allocator.New(allocator.Config{
		OnEnded: func(task allocator.Allocation, cause allocator.Cause) {
			fmt.Fprintf(out, "  %s on %s ends: %v\n", task.ID, task.Agent, cause)
		},
	})
	if err != nil {
		return err
	}
	for _, id := range []allocator.AgentID{"a1", "a2", "a3", "a4"} {
		if err := alloc.AddAgent(allocator.Agent{ID: id, Resources: resources.MustParse("cpus:32;gpus:8")}); err != nil {
			return err
		}
	}
	jobs := []job{
		{"vision", 2, resources.MustParseQuantities("cpus:16;gpus:8")},
		{"speech", 2, resources.MustParseQuantities("cpus:8;gpus:4")},
		{"text", 2, resources.MustParseQuantities("cpus:16;gpus:8")},
	}
	for _, j := range jobs {
		// A framework that only claims wants no offers.
		roles := []string{"research"}
		if err := alloc.AddFramework(allocator.Framework{ID: allocator.FrameworkID(j.name), Roles: roles, Suppressed: roles}); err != nil {
			return err
		}
	}

	for _, title := range []string{"Three jobs plan for the same four agents of 8 gpus.", "The losers plan again.", "And again."} {
		fmt.Fprintln(out, title)
		if jobs, err = schedule(out, alloc, jobs); err != nil {
			return err
		}
	}
	fmt.Fprintln(out, "Agent a1 is lost, and the whole of its gang with it.")
	if err := alloc.RemoveAgent("a1"); err != nil {
		return err
	}
	_, err = schedule(out, alloc, jobs)
	return err
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
