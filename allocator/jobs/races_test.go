package jobs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

// EditLaunch stands for another goroutine, which calls after the queue has decided to accept and before it has.
func TestACallInTheMiddleOfAnAccept(t *testing.T) {
	for name, test := range map[string]struct {
		call func(*rig) error
		want []string
	}{
		"cancel": {func(r *rig) error { return r.Cancel("j") }, []string{"j cancelled"}},
		"hold":   {func(r *rig) error { return r.Hold("j") }, nil},
		"change": {func(r *rig) error { return r.Change("j", gang(3)) }, []string{"start j[0 1 2]"}},
		"replace": {func(r *rig) error {
			r.ok(r.Cancel("j"))
			return r.Submit(job("j", 1))
		}, []string{"j cancelled", "start j[0]"}},
		"rescind": {func(r *rig) error {
			return r.alloc.RemoveAgent(r.alloc.Offers(allocator.Selector{})[0].Agent)
		}, []string{"start j[0 1]"}},
	} {
		t.Run(name, func(t *testing.T) {
			var r *rig
			calls := 0
			r = newRig(t, jobs.Config{EditLaunch: func(jobs.Job, *allocator.Launch) {
				if calls++; calls == 1 {
					r.ok(test.call(r))
				}
			}}, 1, 1, 1)
			r.submit(job("j", 1, gang(2)))
			r.want(time.Minute, test.want...)
			assert.Len(t, r.alloc.Allocations(allocator.Selector{}), len(r.status("j").Tasks))
			assert.Empty(t, r.alloc.Waiting())
		})
	}
}

func TestARequestThatIsNoJobsIsWithdrawn(t *testing.T) {
	r := newRig(t, jobs.Config{}, 2)
	r.submit(job("j", 1))
	r.ok(r.alloc.Request(allocator.Request{ID: "stranger", Framework: "default", Shape: gpus(1)}))
	r.want(time.Minute, "start j[0]")
	r.endAll("j")
	r.wantEmpty()
}

func TestAJobFailsIfTheAllocatorRefusesItLater(t *testing.T) {
	r := newRig(t, jobs.Config{})
	r.submit(job("j", 1, func(j *jobs.Job) { j.NotBefore = time.Hour }))
	r.ok(r.alloc.AddFramework(allocator.Framework{ID: "default", Roles: []string{"default"}}))
	r.want(time.Hour, "j failed")
	assert.Contains(t, r.status("j").Reason, "does not have OnRequest set")
}

func TestAGangThatLosesItsRoomInItsGraceIsToldAgain(t *testing.T) {
	r := newRig(t, jobs.Config{Grace: time.Hour}, 1, 1, 1)
	r.submit(job("g", 1, gang(2)))
	r.want(0, "start g[0 1]")
	agent := r.status("g").Tasks[0].Agent
	r.ok(r.alloc.Drain(agent, time.Minute))
	r.want(time.Minute-1, "stop g[0 1]: agent drained")
	r.want(1, "stop g[0 1]: agent drained", "start g[0 1]")
	assert.Equal(t, []time.Duration{time.Hour, time.Minute}, []time.Duration{r.stops[0].Deadline, r.stops[1].Deadline})
}

func TestASnapshotBetweenAnEndAndItsRelease(t *testing.T) {
	var r *rig
	var snapshot []byte
	r = newRig(t, jobs.Config{EditLaunch: func(job jobs.Job, _ *allocator.Launch) {
		if job.ID == "second" {
			r.endAll("first")
			snapshot = r.snapshot()
		}
	}}, 2)
	r.submit(job("first", 1))
	r.want(0, "start first[0]")
	r.submit(job("second", 1))
	r.want(0, "first succeeded", "start second[0]")

	r.restore(snapshot, jobs.Config{})
	assert.Len(t, r.alloc.Allocations(allocator.Selector{}), 1)
	r.ok(r.Resume(jobs.Report{}))
	assert.Empty(t, r.alloc.Allocations(allocator.Selector{}))
	r.want(0, "first succeeded", "start second[0]")
}
