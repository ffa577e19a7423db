package jobs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/allocator/oversubscribe"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

// newOversubscribed has one agent, of which a firm job has all 8 cpus, and 6 are lent again.
func newOversubscribed(t *testing.T) *rig {
	r := newRig(t, jobs.Config{Grace: time.Minute})
	r.ok(r.alloc.AddAgent(allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:8")}))
	r.submit(job("firm", 0, func(j *jobs.Job) { j.Shape = resources.MustParseQuantities("cpus:8") }))
	r.want(0, "start firm[0]")
	r.lend("cpus:6")
	return r
}

func (r *rig) lend(amount string) {
	r.ok(r.alloc.SetRevocable("a1", resources.MustParse(amount).AsRevocable()))
}

func spareCPU(j *jobs.Job) { j.Shape, j.Revocable = resources.MustParseQuantities("cpus:1"), true }

func TestPressureStopsAGangOnce(t *testing.T) {
	r := newOversubscribed(t)
	r.submit(job("e", 0, spareCPU, gang(3), atLeast(1)))
	r.want(time.Minute, "start e[0 1 2]")
	loop, err := oversubscribe.New(r.alloc, oversubscribe.Config{
		OnCorrection:  func(c oversubscribe.Correction) { assert.True(t, r.Correct(c)) },
		NewController: func(allocator.AgentID) revocable.Controller { return revocable.LoadController{Load5: 8} },
	})
	r.ok(err)
	r.ok(loop.Observe(oversubscribe.Sample{Agent: "a1", Load5: 9}))
	r.want(time.Hour, "stop e[0 1 2]: high load")
	assert.Equal(t, 2*time.Minute, r.stops[0].Deadline)
	r.lend("cpus:6")
	r.want(0, "start e[0 1 2]")

	throttle := oversubscribe.Correction{Allocation: r.status("e").Tasks[0].Allocation, Action: revocable.Throttle}
	assert.False(t, r.Correct(throttle))
}

func TestALowerEstimateShedsAsLittleAsItCan(t *testing.T) {
	r := newOversubscribed(t)
	r.submit(job("dear", 0, spareCPU, priority(1)), job("elastic", 0, spareCPU, gang(3), atLeast(1)))
	r.want(time.Minute, "start dear[0]", "start elastic[0 1 2]")
	r.submit(job("young", 0, spareCPU, gang(2)))
	r.want(time.Minute, "start young[0 1]")

	r.lend("cpus:5")
	r.ok(r.Shed("a1"))
	r.lend("cpus:4")
	r.ok(r.Shed("a1")) // those that are leaving are enough
	r.want(time.Hour, "stop young[0 1]: lower estimate")
	assert.Equal(t, allocator.AgentShrank, r.stops[0].Cause)

	r.lend("cpus:2")
	r.ok(r.Shed("a1"))
	r.want(time.Hour, "shrink elastic[0 1]: lower estimate")
}
