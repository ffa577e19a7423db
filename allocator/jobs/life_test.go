package jobs_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

var errCrash = errors.New("exit status 1")

func TestJobsRunInTurn(t *testing.T) {
	r := newRig(t, jobs.Config{}, 2, 2)
	r.submit(job("wide", 2, gang(2)))
	r.want(time.Minute, "start wide[0 1]")
	r.submit(job("next", 1))
	r.ok(r.Ended(r.task("wide", 0), nil))
	r.want(time.Minute, "start next[0]")
	r.endAll("wide")
	r.ok(r.Ended(r.task("next", 0), errCrash))
	r.want(0, "wide succeeded", "next failed")
	r.wantState("next", jobs.Failed, "next/3: exit status 1")
	status := r.status("next")
	assert.Equal(t, []time.Duration{time.Minute, time.Minute, 2 * time.Minute},
		[]time.Duration{status.Submitted, status.Started, status.Finished})
	r.wantEmpty()
}

func TestAFailedTaskEndsItsGang(t *testing.T) {
	r := newRig(t, jobs.Config{Grace: time.Minute}, 3)
	r.submit(job("g", 1, gang(3)))
	r.want(0, "start g[0 1 2]")
	r.ok(r.Ended(r.task("g", 1), errCrash))
	r.want(time.Minute-1, "stop g[0 2]: g/2: exit status 1")
	r.want(1, "g failed")
	r.wantEmpty()
}

func TestAnEvictedGangIsStoppedOnceAndKeepsItsRoomUntilTheDeadline(t *testing.T) {
	r := newRig(t, jobs.Config{Grace: 30 * time.Second}, 2, 2)
	r.submit(job("low", 1, gang(4)))
	r.want(time.Hour, "start low[0 1 2 3]")
	r.submit(job("high", 2, priority(1)))
	r.want(80*time.Second, "stop low[0 1 2 3]: outranked")
	assert.Equal(t, allocator.Outranked, r.stops[0].Cause)
	r.wantState("low", jobs.Stopping, "outranked")
	r.want(r.stops[0].Deadline - r.alloc.Now() - 1)
	r.want(1, "start high[0]")

	r.ok(r.Ended(r.stops[0].Tasks[0].ID, errCrash)) // too late to matter
	r.endAll("high")
	r.want(time.Second, "high succeeded", "start low[0 1 2 3]")
	assert.Equal(t, 2, r.status("low").Tasks[0].Try)
}

func TestTasksThatStopEarlyFreeTheirRoomEarly(t *testing.T) {
	r := newRig(t, jobs.Config{Grace: time.Hour}, 1)
	r.submit(job("a", 1), job("b", 1))
	r.want(0, "start a[0]")
	r.ok(r.Cancel("a"))
	r.endAll("a")
	r.want(0, "stop a[0]: cancelled", "a cancelled", "start b[0]")
	r.want(2 * time.Hour)
}

func TestAnEvictedJobKeepsItsAge(t *testing.T) {
	for name, evict := range map[string]func(*rig){
		"agent removed": func(r *rig) {
			r.ok(r.alloc.RemoveAgent("a1"))
			r.addAgent("a1", 1)
		},
		"lost":    func(r *rig) { r.ok(r.Ended(r.task("old", 0), jobs.ErrLost)) },
		"evicted": func(r *rig) { r.ok(r.Evict(r.task("old", 0), "a test")) },
		"drained": func(r *rig) {
			r.ok(r.alloc.Drain("a1", 0))
			r.ok(r.alloc.ActivateAgent("a1"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, jobs.Config{}, 1)
			r.submit(job("old", 1))
			r.want(time.Minute, "start old[0]")
			r.submit(job("young", 1))
			r.want(time.Minute)
			evict(r)
			r.told = nil
			r.want(0, "start old[0]")
		})
	}
}

func TestAJobFailsWhenItsTriesAreUsedUp(t *testing.T) {
	r := newRig(t, jobs.Config{}, 1)
	r.submit(job("j", 1, tries(2)))
	r.want(0, "start j[0]")
	r.ok(r.Ended(r.task("j", 0), jobs.ErrLost))
	r.want(0, "start j[0]")
	r.ok(r.Evict(r.task("j", 0), "a test"))
	r.want(0, "stop j[0]: a test", "j failed")
	r.wantState("j", jobs.Failed, "out of tries: a test")
	r.wantEmpty()
}

func TestAJobPastItsLimitDoesNotWaitAgain(t *testing.T) {
	r := newRig(t, jobs.Config{}, 2)
	r.submit(job("j", 1, gang(2), limit(time.Hour)))
	r.want(2*time.Hour, "start j[0 1]", "stop j[0 1]: out of time", "j timed out")
	r.wantEmpty()
}

func TestTasksOnARemovedAgentHaveNoGrace(t *testing.T) {
	r := newRigWith(t, allocator.Advised(), jobs.Config{Grace: time.Hour}, 1, 1, 1)
	r.submit(job("g", 1, gang(2)))
	r.want(time.Minute, "start g[0 1]")
	r.ok(r.alloc.RemoveAgent(r.status("g").Tasks[1].Agent))
	r.want(0, "stop g[0 1]: agent removed", "start g[0 1]")
	assert.Equal(t, time.Minute, r.stops[0].Deadline)
}

func TestAJobThatFinishesInItsGraceIsNotRunAgain(t *testing.T) {
	r := newRig(t, jobs.Config{Grace: time.Minute}, 1, 1)
	r.submit(job("j", 1))
	r.want(0, "start j[0]")
	r.ok(r.Evict(r.task("j", 0), "a test"))
	r.ok(r.Finish("j", nil))
	r.want(time.Hour, "stop j[0]: a test", "j succeeded")
}

func TestAnElasticGangShrinksAndGrows(t *testing.T) {
	r := newRig(t, jobs.Config{}, 2)
	r.submit(job("e", 1, gang(4), atLeast(2)))
	r.want(0, "start e[0 1]")
	r.addAgent("a2", 2)
	r.want(0, "start e[2 3]")
	r.ok(r.alloc.RemoveAgent("a1"))
	r.want(time.Hour, "shrink e[0 1]: agent removed")
	r.addAgent("a3", 1)
	r.want(0, "start e[0]")
	assert.Equal(t, 1, r.status("e").Starts)

	r.ok(r.alloc.RemoveAgent("a2"))
	r.want(time.Hour, "stop e[0 2 3]: agent removed")
	r.addAgent("a4", 1)
	r.want(0, "start e[0 1]")

	r.ok(r.Ended(r.task("e", 0), nil))
	r.want(time.Hour) // it does not grow into the room, as its work is ending
	r.endAll("e")
	r.want(0, "e succeeded")
	r.wantEmpty()
}

func TestAnArrayRunsSoManyAtOnce(t *testing.T) {
	r := newRig(t, jobs.Config{}, 8)
	r.submit(job("sweep", 1, array(4), tries(2), func(j *jobs.Job) { j.AtOnce = 2 }))
	r.want(time.Minute, "start sweep[0 1]")
	r.ok(r.Evict(r.task("sweep", 1), "a test"))
	r.want(time.Minute, "shrink sweep[1]: a test", "start sweep[1]")
	r.ok(r.Evict(r.task("sweep", 1), "a test"))
	r.want(time.Minute, "shrink sweep[1]: a test", "start sweep[2]")
	r.endAll("sweep")
	r.want(time.Minute, "start sweep[3]")
	r.endAll("sweep")
	r.want(0, "sweep failed")
	r.wantState("sweep", jobs.Failed, "1 of 4 tasks failed")
	r.wantEmpty()
}

func TestHoldReleaseAndCancel(t *testing.T) {
	r := newRig(t, jobs.Config{}, 1)
	r.submit(job("a", 1), job("b", 1), job("c", 1))
	r.ok(r.Hold("a"))
	r.ok(r.Cancel("b"))
	r.want(0, "b cancelled", "start c[0]")
	r.endAll("c")
	r.want(time.Hour, "c succeeded")
	r.wantState("a", jobs.Blocked, "held")
	r.ok(r.Release("a"))
	r.want(0, "start a[0]")
	require.ErrorIs(t, r.Cancel("b"), jobs.ErrFinished)
	require.ErrorIs(t, r.Hold("z"), jobs.ErrUnknownJob)
}

func TestChange(t *testing.T) {
	r := newRig(t, jobs.Config{}, 2)
	r.submit(job("j", 4, limit(time.Hour)))
	r.want(time.Minute)
	r.ok(r.Change("j", func(j *jobs.Job) { *j = job("j", 1, gang(2), in("other"), limit(time.Hour)) }))
	r.want(0, "start j[0 1]")
	assert.Equal(t, "other", r.status("j").Tasks[0].Role)

	require.ErrorIs(t, r.Change("j", gang(3)), jobs.ErrStarted)
	require.ErrorIs(t, r.Change("j", by("eve")), allocator.ErrInvalid)
	r.ok(r.Change("j", limit(2*time.Hour)))
	r.want(2*time.Hour - 1)
	r.want(time.Second, "stop j[0 1]: out of time", "j timed out")
	r.wantEmpty()
}

func TestAJobWaitsForItsTime(t *testing.T) {
	r := newRig(t, jobs.Config{}, 1)
	r.submit(job("j", 1, func(j *jobs.Job) { j.NotBefore = time.Hour }))
	r.ok(r.Change("j", func(j *jobs.Job) { j.NotBefore = 2 * time.Hour }))
	r.want(2*time.Hour - 1)
	r.wantState("j", jobs.Blocked, "not before 2h0m0s")
	r.want(1, "start j[0]")
}

func TestAnAdoptedJobIsNotStartedAgain(t *testing.T) {
	r := newRig(t, jobs.Config{}, 1)
	agent, err := r.alloc.Agent("a1")
	r.ok(err)
	found := allocator.Allocation{ID: "found", Framework: "default", Role: "default", Resources: agent.Resources}
	_, err = r.alloc.ReregisterAgent(agent.Agent, found)
	r.ok(err)
	require.ErrorIs(t, r.Adopt(job("j", 1, in("other")), "found"), allocator.ErrInvalid)
	r.ok(r.Adopt(job("j", 1), "found"))
	require.ErrorIs(t, r.Adopt(job("k", 1), "found"), allocator.ErrExists)
	r.want(time.Hour)
	r.ok(r.alloc.Drain("a1", 0))
	r.addAgent("a2", 1)
	r.want(0, "stop j[0]: agent drained", "start j[0]")
}
