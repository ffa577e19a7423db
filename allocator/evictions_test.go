package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

// namesVictims checks how many a Reclaim names.
func (r *rig) namesVictims(victims int, reclaim allocator.Reclaim) allocator.ReclaimPlan {
	r.t.Helper()
	plan, err := r.Reclaim(reclaim)
	r.ok(err)
	require.Len(r.t, plan.Victims, victims)
	return plan
}

// owedQueue has four cpus, all of which run tasks of f and are guaranteed to g.
func owedQueue(t *testing.T) *rig {
	t.Helper()
	r := queueOn(t, allocator.Config{}, 1, "cpus:4", "f", "g")
	r.runJob("running", "cpus:1", job{Count: 4})
	r.quota("g", "cpus:4", "")
	return r
}

func TestAPlanWaitsAnewForEachVictim(t *testing.T) {
	r := owedQueue(t)
	r.send("wanted", "cpus:2", job{Framework: "g"})
	victims := victimsOf(r.namesVictims(2, allocator.Reclaim{Role: "g"}))
	r.after(50 * time.Minute)
	r.finish(victims[0])
	r.after(50 * time.Minute)
	r.hasRecalled(string(victims[1]), allocator.Reclaimed)
	r.after(11 * time.Minute)
	r.hasRecalledNone()
}

func TestNobodyIsEvictedAgainForARequestThatDeclinedItsRoom(t *testing.T) {
	r := owedQueue(t)
	r.send("wanted", "cpus:2", job{Framework: "g"})
	r.namesVictims(2, allocator.Reclaim{Role: "g"})
	r.finishRecalled()
	r.decline(allocator.NoFilter, r.offer("g a0 cpus:2"))
	r.quota("g", "", "")
	r.place("refill", "a0", "cpus:2", 0)
	r.quota("g", "cpus:4", "")
	assert.Equal(t, allocator.LeftUnused, r.namesVictims(0, allocator.Reclaim{Role: "g"}).Reason.Obstacle)
}

func TestRoomThatOthersWereEvictedForOutlastsARescind(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 1, "cpus:4", "f", "g")
	r.runJob("running", "cpus:1", job{Count: 4})
	r.send("wanted", "cpus:2", job{Framework: "g"})
	r.namesVictims(2, allocator.Reclaim{Role: "g"})
	r.finishRecalled()
	r.ok(r.Rescind(r.offer("g a0 cpus:2").ID))
	r.refusesEvent(allocator.ErrUnavailable, allocator.HeldForOther.String(), claimOf("f", taskOn("a0", "refill", "cpus:1")))
	r.starts("wanted/0")
}

func TestAReclaimCountsTheTasksThatAreOnOffer(t *testing.T) {
	r := owedQueue(t)
	r.finish("running/0")
	r.send("wanted", "cpus:1", job{Framework: "g", Count: 4})
	r.offer("g a0 cpus:1")
	r.namesVictims(1, allocator.Reclaim{Role: "g", Shape: qty("cpus:1"), Count: 2})
}

func TestFairShareNeverLiftsARoleAboveItsVictim(t *testing.T) {
	// Were g to take four cpus for three, f would have grounds to take them back.
	for shape, victims := range map[string]int{"cpus:3": 3, "cpus:4": 0} {
		r := queueOn(t, allocator.Config{}, 1, "cpus:7", "f", "g")
		r.runJob("running", "cpus:1", job{Count: 7})
		r.send("wanted", shape, job{Framework: "g"})
		r.namesVictims(victims, allocator.Reclaim{Role: "g"})
	}
}

func TestAGuaranteeOfMemoryTakesGPUsOnlyUpToParity(t *testing.T) {
	for shape, victims := range map[string]int{"gpus:3;mem:1": 3, "gpus:4;mem:1": 0} {
		r := queueOn(t, allocator.Config{}, 1, "gpus:7;mem:100", "f", "g")
		r.quota("g", "mem:50", "")
		r.runJob("running", "gpus:1", job{Count: 7})
		r.send("wanted", shape, job{Framework: "g"})
		r.namesVictims(victims, allocator.Reclaim{Role: "g"})
	}
}

func TestALoanOnItsWayBackCountsForAnOwnerThatTakesOffers(t *testing.T) {
	r := queueOn(t, allocator.Config{LendIdle: true}, 1, "cpus:4", "f")
	r.ok(r.SetQuota(quotaFor("owner", "cpus:2", ""), quotaFor("idle", "cpus:2", "")))
	r.runJob("loan", "cpus:2", job{Count: 2, Revocable: true})
	r.framework("owner", "owner")
	r.starts("")
	r.hasRecalled("loan/0", allocator.LoanRecalled)
	r.agent("other", "mem:1")
	r.offer("owner other mem:1")
	r.hasRecalled("loan/0", allocator.LoanRecalled)
}

func TestALoanOnItsWayBackCountsForARequest(t *testing.T) {
	r := queueOn(t, allocator.Config{LendIdle: true}, 1, "cpus:4", "f", "owner")
	r.quota("owner", "cpus:4", "")
	r.runJob("overdue", "cpus:2", job{Revocable: true, Priority: 1, TimeLimit: time.Minute})
	r.runJob("cheap", "cpus:2", job{Revocable: true})
	r.after(time.Hour)
	r.send("own", "cpus:2", job{Framework: "owner"})
	r.starts("")
	assert.Zero(t, r.task("cheap/0").Recalled)
	r.finish("overdue/0")
	r.starts("own/0")
}
