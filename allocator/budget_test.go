package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

// runService starts replicas of which one may be away, after all that runs so far, and lets everything age.
func (r *rig) runService(shape string, j job) {
	r.t.Helper()
	r.after(time.Minute)
	j.MaxAway = 1
	r.runJob("db", shape, j)
	r.after(time.Hour)
}

func TestPreemptionTakesNoMoreOfASetThanItsBudget(t *testing.T) {
	for name, c := range map[string]struct {
		claimant job
		cause    allocator.Cause
	}{
		"priority":   {job{Count: 3, Priority: 9}, allocator.Outranked},
		"fair share": {job{Count: 3, Framework: "g"}, allocator.Reclaimed},
	} {
		t.Run(name, func(t *testing.T) {
			r := queueOn(t, allocator.Batch(), 6, "cpus:4", "f", "g")
			r.runService("cpus:4", job{Count: 6})
			r.send("new", "cpus:4", c.claimant)
			r.wait(time.Hour)
			r.hasRecalled("db/0", c.cause)

			r.restored()
			r.wait(10 * time.Minute)
			r.hasRecalled("db/0", c.cause) // one that is leaving is away
			r.finishRecalled()
			r.starts("new/0")
			r.restored()
			r.wait(time.Hour)
			r.hasRecalledNone() // and so is one that has left
		})
	}
}

func TestARequestThatWaitsForABudgetGoesOnWhenTheReplicaIsBack(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "cpus:4", "f")
	r.runService("cpus:3", job{Count: 2})
	r.send("new", "cpus:4", job{Count: 2, Priority: 9})
	r.wait(time.Hour)
	require.Equal(t, 1, r.finishRecalled())
	r.starts("new/0")
	r.send("db", "cpus:3", job{MaxAway: 1})
	r.wait(time.Hour)
	r.hasRecalledNone()

	r.agent("small", "cpus:3")
	r.starts("db/0")
	r.wait(time.Minute)
	r.hasRecalled("db/1", allocator.Outranked)
}

func TestAGuaranteeBreaksABudgetOnlyAsFarAsItMust(t *testing.T) {
	for name, c := range map[string]struct {
		claimant job
		victims  string
	}{
		"others would do":      {job{Count: 3}, "db/0 plain/0 plain/1"},
		"others would not":     {job{Count: 4}, "db/0 db/1 plain/0 plain/1"},
		"for a gang, would do": {job{Count: 3, Gang: true}, "db/0 plain/0 plain/1"},
		"for a gang, not":      {job{Count: 4, Gang: true}, "db/0 db/1 plain/0 plain/1"},
	} {
		t.Run(name, func(t *testing.T) {
			r := queueOn(t, allocator.Batch(), 6, "cpus:4", "f", "owner")
			r.runJob("plain", "cpus:4", job{Count: 2, Priority: 5})
			r.runService("cpus:4", job{Count: 4})
			r.quota("owner", "cpus:16", "")
			c.claimant.Framework = "owner"
			r.send("new", "cpus:4", c.claimant)
			r.wait(time.Hour)
			r.hasRecalled(c.victims, allocator.Reclaimed)
		})
	}
}

func TestAnOwnerTakesFirmTasksBeforeItRecallsLoansBeyondABudget(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 4, "cpus:4", "f", "owner")
	r.runJob("plain", "cpus:4", job{})
	r.runService("cpus:4", job{Count: 3, Revocable: true})
	r.quota("owner", "cpus:8", "")
	r.send("new", "cpus:4", job{Framework: "owner", Count: 2})
	r.starts("")
	r.hasRecalled("db/0", allocator.LoanRecalled)
	r.finishRecalled()
	r.starts("new/0")
	r.wait(time.Hour)
	r.hasRecalled("plain/0", allocator.Reclaimed)
}

func TestABudgetKeepsNoLoanFromItsOwner(t *testing.T) {
	withoutLooks := allocator.Batch()
	withoutLooks.PreemptForGuarantee = false
	for _, config := range []allocator.Config{allocator.Batch(), withoutLooks} {
		r := queueOn(t, config, 3, "cpus:4", "f", "owner")
		r.quota("owner", "cpus:8", "")
		r.runService("cpus:4", job{Count: 3, Revocable: true})
		r.send("new", "cpus:4", job{Framework: "owner", Count: 2, Gang: true})
		r.wait(2 * time.Minute)
		r.hasRecalled("db/0 db/1", allocator.LoanRecalled)
	}
}

func TestReclaimBreaksABudgetOnlyForAGuarantee(t *testing.T) {
	for guarantee, victims := range map[string]string{"": "db/0", "cpus:12": "db/0 db/1 db/2"} {
		r := queueOn(t, allocator.Advised(), 6, "cpus:4", "f", "g")
		r.runService("cpus:4", job{Count: 6})
		r.quota("g", guarantee, "")
		r.send("new", "cpus:4", job{Framework: "g", Count: 3})
		_, err := r.Reclaim(allocator.Reclaim{Role: "g"})
		r.ok(err)
		r.hasRecalled(victims, allocator.Reclaimed)
	}
}

func TestAGroupCountsAgainstABudgetWithAllItsTasks(t *testing.T) {
	for maxAway, victims := range map[int]string{1: "", 2: "one two"} {
		r := queueOn(t, allocator.Batch(), 0, "", "f")
		member := func(id allocator.AllocationID) allocator.Allocation {
			al := runs(id, "f", "f", "cpus:2")
			al.Group, al.Set, al.MaxAway = "pair", "db", maxAway
			return al
		}
		r.agent("a0", "cpus:4", member("one"), member("two"))
		r.after(time.Hour)
		r.send("new", "cpus:2", job{Priority: 9})
		r.wait(time.Hour)
		r.hasRecalled(victims, allocator.Outranked)
	}
}
