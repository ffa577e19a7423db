package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
)

func (r *rig) window(id allocator.AgentID, start, length time.Duration) {
	r.t.Helper()
	r.ok(r.SetMaintenance(id, allocator.Window{Start: start, Duration: length}))
}

func TestOnlyATaskThatEndsInTimeGoesBeforeAWindow(t *testing.T) {
	for _, config := range []allocator.Config{{}, allocator.Advised(), allocator.Batch()} {
		r := queueOn(t, config, 1, "cpus:8", "f")
		r.window("a0", time.Hour, time.Hour)
		r.send("long", "cpus:4", job{TimeLimit: time.Hour + 1})
		r.starts("")
		waiting := r.Waiting()[0]
		assert.Equal(t, `"long" would run into a maintenance window that ends at 2h0m0s`, waiting.Reason.Text)
		assert.Equal(t, 2*time.Hour, waiting.Start)
		why, err := r.Explain(allocator.Question{Framework: "f"})
		require.NoError(t, err)
		assert.True(t, why.Has(allocator.Maintenance))

		r.send("short", "cpus:8", job{TimeLimit: time.Hour})
		r.starts("short/0")
		r.after(time.Hour)
		r.finish("short/0")
		r.send("endless", "cpus:4", job{})
		r.starts("")
		r.restored()
		r.after(time.Hour - 1)
		r.starts("")
		due, _ := r.NextDue()
		assert.Equal(t, 2*time.Hour, due)
		r.after(1)
		r.starts("endless/0 long/0")
	}
}

func TestATaskWithNoLimitGoesBeforeAWindowOnlyAsALastResort(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 3, "cpus:8", "f")
	r.window("a0", time.Hour, 0)
	r.window("a2", time.Hour, 0)
	r.runJob("first", "cpus:8", job{})
	r.hasTasksOf("first", "@a1")
	r.runJob("second", "cpus:8", job{})
}

func TestClearingAWindowStartsWhatItKeptWaiting(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:8", "f")
	r.window("a0", time.Hour, 0)
	r.send("long", "cpus:4", job{TimeLimit: 2 * time.Hour})
	r.starts("")
	assert.False(t, r.Waiting()[0].HasStart)
	r.ok(r.ClearMaintenance("a0"))
	r.starts("long/0")
}

func TestAGangIsHeldRoomForATimeAtWhichAllItsAgentsAreOpen(t *testing.T) {
	r := queueOn(t, allocator.Advised(), 2, "cpus:8", "f")
	r.runJob("old", "cpus:8", job{TimeLimit: 2 * time.Hour})
	r.window("a1", 3*time.Hour, time.Hour)
	r.send("gang", "cpus:8", job{Count: 2, Gang: true, TimeLimit: 2 * time.Hour})
	r.send("filler", "cpus:8", job{TimeLimit: 3 * time.Hour})
	r.starts("filler/0")
	assert.Equal(t, 4*time.Hour, r.Waiting()[0].Start)

	r.after(2 * time.Hour)
	r.finish("old/0")
	r.send("too-long", "cpus:8", job{TimeLimit: 3 * time.Hour})
	r.send("in-time", "cpus:8", job{TimeLimit: 2 * time.Hour})
	r.starts("in-time/0")
}

func TestAHoldLeavesAnAgentThatGetsAWindow(t *testing.T) {
	r := queueOn(t, allocator.Advised(), 2, "cpus:8", "f")
	r.runJob("soon", "cpus:6", job{TimeLimit: time.Hour})
	r.runJob("late", "cpus:6", job{TimeLimit: 2 * time.Hour})
	r.send("large", "cpus:8", job{TimeLimit: 5 * time.Hour})
	r.send("small", "cpus:2", job{Count: 2, TimeLimit: 90 * time.Minute})
	r.starts("small/0")
	r.is("cpus:8", r.status("a0").HeldRoom)
	r.window("a0", 3*time.Hour, 0)
	r.starts("small/1")
	assert.Equal(t, 2*time.Hour, r.Waiting()[0].Start)
}

func TestNobodyIsEvictedForAStartThatAWindowWouldBar(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "cpus:8", "f")
	r.runJob("lowest", "cpus:8", job{Priority: -1})
	r.runJob("low", "cpus:8", job{})
	r.window(r.task("lowest/0").Agent, 3*time.Hour, 0)
	r.after(time.Hour)
	r.send("high", "cpus:8", job{Priority: 1, TimeLimit: 4 * time.Hour})
	r.after(2 * time.Minute)
	r.hasRecalled("low/0", allocator.Outranked)
}

func TestATaskThatJoinsAGangNeedsOnlyWhatIsLeftOfItsTime(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "cpus:8", "f")
	r.runJob("train", "cpus:8", job{Count: 2, Gang: true, TimeLimit: 10 * time.Hour, ReplaceWithin: time.Hour})
	r.after(9 * time.Hour)
	r.agent("spare", "cpus:8")
	r.window("spare", 10*time.Hour, 0)
	r.ok(r.RemoveAgent("a1"))
	r.starts("train/1")
}

func TestNobodyIsEvictedInTheLastMinutesOfAWindow(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:8", "f")
	r.runJob("low", "cpus:8", job{})
	r.window("a0", time.Minute, time.Hour)
	r.send("high", "cpus:8", job{Priority: 1})
	r.after(time.Hour)
	r.hasRecalledNone()
	r.after(2 * time.Minute)
	r.hasRecalled("low/0", allocator.Outranked)
}

func TestAHoldWithNoTimeEndsWhenItsAgentCloses(t *testing.T) {
	r := queueOn(t, allocator.Advised(), 1, "cpus:8", "f")
	r.runJob("old", "cpus:3", job{Count: 2})
	r.window("a0", time.Hour+time.Minute, 0)
	r.send("large", "cpus:8", job{TimeLimit: time.Hour})
	r.send("small", "cpus:2", job{TimeLimit: time.Minute})
	r.starts("")
	r.after(time.Minute + time.Second)
	r.starts("small/0")
}

func TestWaitingAndExplainBothPutAWindowBeforeAGuarantee(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f", "g")
	r.ok(r.Apply(allocator.SetQuota{Quotas: []quota.Quota{quotaFor("g", "gpus:8", "")}}))
	r.window("a0", 0, time.Hour)
	r.send("late", "gpus:1", job{})
	why, err := r.Explain(allocator.Question{Framework: "f", Request: "late"})
	r.ok(err)
	assert.True(t, why.Has(allocator.Maintenance), why)
	assert.Equal(t, allocator.Maintenance, r.Waiting()[0].Reason.Obstacle)
}

func TestARequestLooksElsewhereOnceAWindowBarsTheRoomOfItsSlowVictim(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "cpus:8", "f")
	r.runJob("lowest", "cpus:8", job{Priority: -1})
	r.runJob("low", "cpus:8", job{})
	r.window(r.task("lowest/0").Agent, 2*time.Hour+20*time.Minute, 0)
	r.after(time.Hour)
	r.send("high", "cpus:8", job{Priority: 1, TimeLimit: time.Hour})
	r.after(2 * time.Minute)
	r.hasRecalled("lowest/0", allocator.Outranked)
	r.restored()
	r.after(18 * time.Minute)
	assert.Zero(t, r.task("low/0").Recalled)
	r.after(time.Second)
	r.after(2 * time.Minute)
	assert.Equal(t, allocator.Outranked, r.task("low/0").Recalled)
}

func TestAHoldThatWaitsForQuotaKeepsOffAnAgentThatClosesFirst(t *testing.T) {
	r := queueOn(t, allocator.Advised(), 3, "cpus:8", "f")
	r.quota("f", "", "cpus:10")
	r.ok(r.DeactivateAgent("a0"))
	apart := []domain.Rule{{Kind: domain.AtMost, Count: 1}}
	r.runJob("first", "cpus:4", job{Count: 2, TimeLimit: 2 * time.Hour, Rules: apart})
	r.ok(r.ActivateAgent("a0"))
	r.window("a0", 2*time.Hour, 0)
	r.send("large", "cpus:8", job{TimeLimit: time.Hour})
	r.send("small", "cpus:2", job{TimeLimit: 90 * time.Minute})
	r.starts("small/0")
	assert.Len(t, r.heldAgents(), 1)
	r.is("", r.status("a0").HeldRoom)
	assert.Equal(t, 2*time.Hour, r.Waiting()[0].Start)
}

func TestNoLoanIsRecalledForATaskThatStartsJustBeforeAWindow(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 0, "", "f", "g")
	r.agent("a0", "gpus[T4#0]:1")
	r.quota("f", "gpus:1;gpus[T4]:1", "")
	r.runJob("loan", "gpus:1", job{Framework: "g", Revocable: true})
	r.agent("a1", "gpus[A100#0]:1")
	r.window("a1", time.Minute, 0)
	r.runJob("owner", "gpus:1", job{Revocable: true, TimeLimit: time.Minute})
	r.hasTasksOf("owner", "@a1")
	r.hasRecalledNone()
}
