package jobs_test

import (
	"testing"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

func replacedWithin(d time.Duration) func(*jobs.Job) {
	return func(j *jobs.Job) { j.ReplaceWithin = d }
}

func TestAGangOfPartsGrowsAgainInThePartThatShrank(t *testing.T) {
	r := newRig(t, jobs.Config{}, 3)
	r.submit(job("p", 0, func(j *jobs.Job) {
		j.Parts = []allocator.Part{{Name: "h", Shape: gpus(1)}, {Name: "w", Shape: gpus(2), Count: 2, MinCount: 1}}
	}))
	r.want(time.Minute, "start p[h0 w0]")
	r.addAgent("a2", 2)
	r.want(time.Minute, "start p[w1]")
	r.ok(r.alloc.RemoveAgent("a2"))
	r.addAgent("a3", 2)
	r.want(time.Minute, "shrink p[w1]: agent removed", "start p[w1]")
	r.ok(r.Ended(r.task("p", 0), jobs.ErrLost))
	r.want(time.Minute, "stop p[w0 w1]: lost", "start p[h0 w0 w1]")
	r.ok(r.Finish("p", nil))
	r.want(0, "stop p[h0 w0 w1]: finished", "p succeeded")
	r.wantEmpty()
}

func TestALostTaskIsReplacedOrElseItsGangWaitsAgain(t *testing.T) {
	r := newRig(t, jobs.Config{Grace: time.Minute}, 1, 1, 1)
	r.submit(job("g", 1, gang(2), replacedWithin(time.Hour)))
	r.want(time.Minute, "start g[0 1]")
	r.ok(r.Hold("g")) // which keeps no replacement back
	r.ok(r.Ended(r.task("g", 0), jobs.ErrLost))
	r.want(time.Minute, "start g[0]")
	r.ok(r.Release("g"))
	r.ok(r.alloc.Drain(r.status("g").Tasks[1].Agent, 0))
	r.want(2*time.Hour, "shrink g[1]: agent drained", "start g[1]")

	r.ok(r.alloc.RemoveAgent(r.status("g").Tasks[1].Agent))
	r.want(2*time.Hour, "shrink g[1]: agent removed", "stop g[0]: not replaced")
	r.addAgent("a4", 1)
	r.want(0, "start g[0 1]")
}

func TestAGangWhoseRestEndsBeforeAReplacementWaitsAgainWithItsAge(t *testing.T) {
	r := newRig(t, jobs.Config{}, 1, 1)
	r.submit(job("g", 1, gang(2), replacedWithin(time.Hour)), job("next", 1, after("g")))
	r.want(time.Minute, "start g[0 1]")
	r.submit(job("younger", 1, gang(2)))
	r.ok(r.alloc.RemoveAgent(r.status("g").Tasks[0].Agent))
	r.want(time.Minute, "shrink g[0]: agent removed")
	r.endAll("g")
	r.want(time.Minute)
	r.addAgent("a3", 1)
	r.want(time.Minute, "start g[0 1]")
	r.ok(r.Cancel("younger"))
	r.endAll("g")
	r.want(time.Minute, "younger cancelled", "g succeeded", "start next[0]")
}

func TestAGangThatEndsShortInItsLastTryFails(t *testing.T) {
	r := newRig(t, jobs.Config{}, 1, 1)
	r.submit(job("g", 1, gang(2), replacedWithin(10*time.Minute), tries(1)))
	r.want(time.Minute, "start g[0 1]")
	r.ok(r.alloc.RemoveAgent(r.status("g").Tasks[0].Agent))
	r.endAll("g")
	r.want(time.Minute, "shrink g[0]: agent removed", "g failed")
	r.wantState("g", jobs.Failed, "out of tries: agent removed")
	r.wantEmpty()
}

func TestAReplacementOutlivesARestart(t *testing.T) {
	for name, isLossSaved := range map[string]bool{"snapshot before the loss": false, "snapshot after it": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, jobs.Config{}, 1, 1, 1)
			r.submit(job("g", 1, gang(2), replacedWithin(time.Hour)))
			r.want(time.Minute, "start g[0 1]")
			snapshot := r.snapshot()
			r.ok(r.Ended(r.task("g", 0), jobs.ErrLost))
			if isLossSaved {
				snapshot = r.snapshot()
			}
			left := r.status("g").Tasks
			r.want(time.Minute, "start g[0]")
			running := r.status("g").Tasks

			r.restore(snapshot, jobs.Config{})
			r.ok(r.Resume(jobs.Report{Running: left}))
			r.want(2*time.Hour, "start g[0]")

			r.restore(snapshot, jobs.Config{})
			r.ok(r.Resume(jobs.Report{Running: running}))
			r.want(2 * time.Hour)
		})
	}
}
