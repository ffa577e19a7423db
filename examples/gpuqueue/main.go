// Gpuqueue is a GPU queue for three teams on package jobs, with no scheduling logic of its own.
//
// Each team is guaranteed one node of three, and borrows what the others leave idle. It plays a
// morning in virtual time, in the middle of which the queue is killed and starts again from a snapshot.
package main

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

var needs = resources.MustParseQuantities

// morning is the jobs, by the minute at which they come.
var morning = map[int]allocator.Request{
	0: {ID: "pretrain", Role: "vision", Revocable: true, TimeLimit: 8 * time.Hour,
		Rules: []domain.Rule{{Kind: domain.Together, Over: domain.Attribute("rack")}},
		Parts: []allocator.Part{
			{Name: "launcher", Shape: needs("cpus:4")},
			{Name: "worker", Shape: needs("gpus:8;cpus:32"), Count: 3, MinCount: 1},
		}},
	15: {ID: "notebook", Role: "search", Shape: needs("gpus:0.5;cpus:2"), TimeLimit: 30 * time.Minute},
	25: {ID: "finetune", Role: "speech", Shape: needs("gpus:4;cpus:16"), Count: 2, Gang: true},
}

// takes is how long each turns out to need.
var takes = map[jobs.ID]time.Duration{"pretrain": 2 * time.Hour, "notebook": time.Hour, "finetune": time.Hour}

// site stands for the machines, which run on when the queue is killed.
type site struct {
	queue   *jobs.Queue
	running []jobs.Task
	endsAt  map[jobs.ID]time.Duration
}

func (s *site) config() jobs.Config {
	done := func(status jobs.Status) { s.logf("%s has %v", status.Job.ID, status.State) }
	return jobs.Config{Start: s.start, Stop: s.stop, Done: done, Grace: 2 * time.Minute}
}

func (s *site) start(job jobs.Job, tasks []jobs.Task) {
	s.logf("%s starts %s", job.ID, describe(tasks))
	if !slices.ContainsFunc(s.running, func(t jobs.Task) bool { return t.Job == job.ID }) {
		s.endsAt[job.ID] = s.now() + takes[job.ID]
	}
	s.running = append(s.running, tasks...)
}

// stop leaves the tasks all of their grace period, to save their work.
func (s *site) stop(stop jobs.Stop) {
	s.logf("%s has %v to stop %s: %s", stop.Job.ID, stop.Deadline-s.now(), describe(stop.Tasks), stop.Reason)
	for _, stopped := range stop.Tasks {
		s.running = slices.DeleteFunc(s.running, func(t jobs.Task) bool { return t.ID == stopped.ID })
	}
}

func (s *site) endWhatIsDone() {
	isDone := func(t jobs.Task) bool { return s.endsAt[t.Job] <= s.now() }
	for at := slices.IndexFunc(s.running, isDone); at >= 0; at = slices.IndexFunc(s.running, isDone) {
		done := s.running[at]
		s.running = slices.Delete(s.running, at, at+1)
		check(s.queue.Ended(done.ID, nil))
	}
}

func (s *site) restart() {
	snapshot := must(s.queue.Snapshot())
	s.queue = must(jobs.Restore(snapshot, allocator.Batch(), s.config()))
	check(s.queue.Resume(jobs.Report{Running: s.running}))
	s.logf("the queue has restarted\n\n%v\n%v", must(s.queue.List()), must(s.queue.Shares()))
}

func main() {
	s := &site{endsAt: map[jobs.ID]time.Duration{}}
	s.queue = must(jobs.New(allocator.Batch(), s.config()))
	node := must(resources.Devices("gpus", "A100", 8)).Add(resources.MustParse("cpus:64"))
	for i, team := range []string{"vision", "speech", "search"} {
		id, rack := allocator.AgentID(fmt.Sprint("n", i+1)), must(domain.ParseAttributes("rack:r1"))
		check(s.queue.Allocator().AddAgent(allocator.Agent{ID: id, Resources: node, Attributes: rack}))
		check(s.queue.Allocator().SetQuota(quota.Quota{Role: team, Guarantees: needs("gpus:8")}))
	}
	for minute := range 180 {
		if request, comes := morning[minute]; comes {
			check(s.queue.Submit(jobs.Job{Request: request}))
		}
		if minute == 40 {
			s.restart()
		}
		s.endWhatIsDone()
		check(s.queue.RunFor(time.Minute))
	}
}

func (s *site) now() time.Duration { return s.queue.Allocator().Now() }

func (s *site) logf(format string, args ...any) {
	fmt.Printf("minute %3d  %s\n", s.now()/time.Minute, fmt.Sprintf(format, args...))
}

// describe returns text such as "[worker#0@n1 worker#1@n2]".
func describe(tasks []jobs.Task) (places []string) {
	for _, t := range tasks {
		places = append(places, fmt.Sprint(cmp.Or(t.Part, "task"), "#", t.Index, "@", t.Agent))
	}
	return places
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
