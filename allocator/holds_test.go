package allocator_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
)

// place has the framework f claim a task, which may have no limit.
func (r *rig) place(id allocator.AllocationID, agent allocator.AgentID, amount string, limit time.Duration) {
	r.t.Helper()
	task := taskOn(agent, id, amount)
	task.TimeLimit = limit
	r.ok(r.Claim(claimOf("f", task)))
}

func (r *rig) heldAgents() (ids []allocator.AgentID) {
	for _, ag := range r.Agents() {
		if !ag.HeldRoom.IsEmpty() {
			ids = append(ids, ag.ID)
		}
	}
	return ids
}

// holdingQueue has four cpus. Two run for an hour, and the others are held for the job "large", while "small" waits.
func holdingQueue(t *testing.T) *rig {
	t.Helper()
	r := queueOn(t, allocator.Config{}, 1, "cpus:4", "f", "g")
	r.place("running", "a0", "cpus:2", time.Hour)
	r.send("large", "cpus:4", job{})
	r.send("small", "cpus:1", job{})
	r.starts("")
	require.Len(t, r.heldAgents(), 1)
	return r
}

func TestAChangedRequestKeepsItsHold(t *testing.T) {
	r := holdingQueue(t)
	r.send("large", "cpus:4", job{Priority: 1, Count: 2})
	assert.Len(t, r.heldAgents(), 1)
}

func TestAJobThatIsRaisedAboveAHoldGetsItsRoom(t *testing.T) {
	r := holdingQueue(t)
	r.send("small", "cpus:1", job{Priority: 1})
	r.starts("small/0")
}

func TestAHoldEndsAtOnceWhenQuotaRulesItsRequestOut(t *testing.T) {
	for _, changed := range []quota.Quota{quotaFor("f", "", "cpus:3"), quotaFor("g", "cpus:1", "")} {
		r := holdingQueue(t)
		r.quota("unrelated", "", "cpus:1") // so that the change is not the first
		require.Len(t, r.heldAgents(), 1)
		r.ok(r.SetQuota(changed))
		assert.Empty(t, r.heldAgents(), changed.Role)
		r.starts("small/0")
	}
}

func TestAClaimThatOvertakesARequestStartsItsHold(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 1, "cpus:4", "f", "g")
	r.place("first", "a0", "cpus:1", 0)
	r.send("large", "cpus:4", job{Framework: "g"})
	r.starts("")
	r.place("second", "a0", "cpus:1", 0)
	r.refusesEvent(allocator.ErrUnavailable, allocator.HeldForOther.String(), claimOf("f", taskOn("a0", "third", "cpus:1")))
}

func TestAHoldLeavesWhatItWillNotNeedOnceTasksHaveEndedInTime(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 1, "cpus:8", "f")
	r.place("first", "a0", "cpus:2", time.Hour)
	r.place("second", "a0", "cpus:2", time.Hour)
	r.send("large", "cpus:6", job{})
	r.send("endless", "cpus:1", job{Count: 4})
	r.starts("endless/0 endless/1")
	r.after(time.Hour)
	r.finish("first", "second")
	r.starts("large/0")
}

func TestQuotaThatAHoldKeepsGoesToWorkThatEndsInTime(t *testing.T) {
	for limit, started := range map[time.Duration]string{time.Hour: "small/0", 2 * time.Hour: ""} {
		r := queueOn(t, allocator.Config{}, 1, "cpus:4", "f")
		r.quota("f", "", "cpus:4")
		r.place("running", "a0", "cpus:2", time.Hour)
		r.send("large", "cpus:4", job{})
		r.send("small", "cpus:1", job{TimeLimit: limit})
		r.starts(started)
	}
}

func TestAHoldMovesToTheAgentThatAnEarlyEndMakesReadyFirst(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 2, "cpus:4", "f")
	r.place("steady", "a0", "cpus:2", 5*time.Hour)
	r.place("brief", "a1", "cpus:2", time.Hour)
	r.place("cautious", "a1", "cpus:2", 9*time.Hour)
	r.send("large", "cpus:4", job{})
	r.send("endless", "cpus:2", job{})
	r.starts("")
	require.Equal(t, []allocator.AgentID{"a0"}, r.heldAgents())

	r.finish("cautious")
	r.starts("endless/0")
	assert.Equal(t, []allocator.AgentID{"a1"}, r.heldAgents())
}

func TestAGangsHoldTakesTheFirstRoomThatComesFreeAnywhere(t *testing.T) {
	agents := []allocator.AgentID{"a0", "a1", "a2", "a3", "a4"}
	for _, first := range agents[1:] {
		r := queueOn(t, allocator.Config{}, len(agents), "cpus:1", "f")
		for _, id := range agents[1:] {
			r.place(allocator.AllocationID(id), id, "cpus:1", 0)
		}
		r.send("gang", "cpus:1", job{Count: 3, Gang: true})
		r.send("small", "cpus:1", job{})
		r.starts("")
		r.finish(allocator.AllocationID(first))
		r.starts("")
		assert.Contains(t, r.heldAgents(), first)
	}
}

func TestASecondHoldAvoidsTheAgentThatTheFirstWillFill(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 2, "cpus:4", "f", "g", "h")
	r.place("short", "a0", "cpus:2", time.Hour)
	r.place("long", "a1", "cpus:2", 2*time.Hour)
	r.send("first", "cpus:4", job{Framework: "g"})
	r.send("second", "cpus:4", job{Framework: "h"})
	r.send("endless", "cpus:1", job{})
	r.starts("")
	assert.Len(t, r.heldAgents(), 2)
}

func TestRoomThatIsHeldForAGuaranteeIsStillLent(t *testing.T) {
	r := queueOn(t, allocator.Config{LendIdle: true}, 1, "cpus:4", "f", "owner")
	r.place("running", "a0", "cpus:2", 0)
	r.quota("owner", "cpus:4", "")
	r.send("large", "cpus:4", job{Framework: "owner"})
	r.send("loan", "cpus:2", job{Revocable: true})
	r.starts("loan/0")
	require.Len(t, r.heldAgents(), 1)

	r.finish("running")
	r.starts("")
	r.hasRecalled("loan/0", allocator.LoanRecalled)
}

func TestAClaimGivesEverybodyANewTurn(t *testing.T) {
	r := newRig(t, allocator.Config{TakeTurns: true})
	r.agent("a", "cpus:4", runs("held", "high", "high", "cpus:1"))
	r.framework("low", "low")
	r.framework("high", "high")
	r.requester("f", "f")
	r.decline(allocator.NoFilter, r.offer("low a cpus:3"))
	r.place("claimed", "a", "cpus:1", 0)
	r.offer("low a cpus:2")
}

func TestABorrowerOfAModelHasRoomHeldWhereTheIdleGuaranteeNamesNone(t *testing.T) {
	devices := make([]string, 8)
	for i := range devices {
		devices[i] = fmt.Sprintf("gpus[A100#%d]:1", i)
	}
	r := queueOn(t, allocator.Batch(), 1, strings.Join(devices, ";"), "f", "g", "h")
	r.quota("idle", "gpus:4", "")
	r.quota("f", "gpus:1;gpus[A100]:1", "")
	r.quota("g", "gpus:3;gpus[A100]:3", "")
	r.runJob("own", "gpus:1", job{Framework: "g", Revocable: true, Count: 3})
	r.runJob("borrowed", "gpus:1", job{Framework: "h", Revocable: true, Count: 2})
	r.send("large", "gpus:4", job{Revocable: true})
	r.send("later", "gpus:3", job{Framework: "g", Revocable: true})
	r.starts("")
	assert.Equal(t, 1, r.Stats().Holds)
}

func TestNoRoomIsHeldForGoodBehindAGuestOfAHigherPriority(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus(owner):2", "f")
	borrower := job{Revocable: true}
	r.runJob("first", "gpus:1", job{Revocable: true, TimeLimit: 2 * time.Hour})
	r.send("both", "gpus:2", job{Revocable: true, TimeLimit: time.Second})
	r.after(time.Hour)
	r.send("small", "gpus:1", borrower)
	r.starts("")
	r.runJob("high", "gpus:1", job{Revocable: true, SaveEvery: time.Minute, Priority: 1})
	r.finish("first/0")
	for range 60 {
		r.after(time.Minute)
		r.launchJobs()
	}
	assert.True(t, r.isRunning("small/0"))
}
