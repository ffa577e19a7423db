package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

func resizeTo(amount string) func(*allocator.Allocation) {
	return func(al *allocator.Allocation) { al.Resources = res(amount) }
}

// refusesResize checks that a task cannot have that much, and for which reason.
func (r *rig) refusesResize(id allocator.AllocationID, amount string, obstacle allocator.Obstacle) {
	r.t.Helper()
	al := r.task(id)
	al.Resources = res(amount)
	r.refusesEvent(allocator.ErrUnavailable, obstacle.String(), allocator.UpdateAllocation{Allocation: al})
}

func TestATaskIsResizedInPlaceWithinItsAgentAndItsQuota(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 2, "cpus:8", "f", "g")
	r.runJob("task", "cpus:2", job{})
	r.after(time.Hour)
	r.changeTask("task/0", resizeTo("cpus:4"))
	r.is("cpus:4", r.status("a0").Free)
	assert.Zero(t, r.task("task/0").Start)

	r.ok(r.Claim(claimOf("g", taskOn("a0", "neighbour", "cpus:2"))))
	r.refusesResize("task/0", "cpus:7", allocator.InUse)
	r.quota("f", "", "cpus:5")
	r.refusesResize("task/0", "cpus:6", allocator.AtLimit)
	r.changeTask("task/0", resizeTo("cpus:5"))

	r.send("next", "cpus:4", job{})
	r.starts("")
	r.changeTask("task/0", resizeTo("cpus:1"))
	r.starts("next/0")
}

func TestALoanAndARecalledTaskCannotGrow(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:8", "f")
	r.runJob("overdue", "cpus:2", job{TimeLimit: time.Minute})
	r.after(time.Hour)
	r.refusesResize("overdue/0", "cpus:3", allocator.Recalled)
	r.changeTask("overdue/0", resizeTo("cpus:1"))

	r.quota("idle", "cpus:7", "")
	r.runJob("loan", "cpus:1", job{Revocable: true})
	loan := r.task("loan/0")
	require.False(t, loan.Borrowed.IsEmpty())
	loan.Resources = loan.Resources.Add(loan.Resources)
	r.refusesEvent(allocator.ErrUnavailable, "held for a guarantee", allocator.UpdateAllocation{Allocation: loan})

	r.agent("reserved", "mem(other):4")
	r.runJob("marked", "mem:1", job{Revocable: true})
	marked := r.task("marked/0")
	marked.Resources = marked.Resources.Add(marked.Resources)
	r.refusesEvent(allocator.ErrInvalid, "runs on a loan", allocator.UpdateAllocation{Allocation: marked})
}

func TestAChangedPriorityOrProtectionDecidesWhoIsEvicted(t *testing.T) {
	r := queueOn(t, allocator.Config{PreemptForPriority: true}, 1, "cpus:2", "f")
	r.runJob("running", "cpus:1", job{Count: 2, Priority: 5})
	r.send("urgent", "cpus:1", job{Count: 2, Priority: 5})
	r.changeTask("running/0", func(al *allocator.Allocation) { al.Priority, al.Protected = 0, true })
	r.starts("")
	r.after(time.Minute)
	r.hasRecalledNone()

	r.changeTask("running/1", func(al *allocator.Allocation) { al.Priority = 4 })
	r.after(time.Minute)
	r.hasRecalled("running/1", allocator.Outranked)
	r.changeTask("running/0", func(al *allocator.Allocation) { al.Protected = false })
	r.after(time.Minute)
	r.hasRecalled("running/0 running/1", allocator.Outranked)
}

func TestAChangedTimeLimitCountsFromTheStart(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 1, "cpus:1", "f")
	limitTo := func(limit time.Duration) {
		r.changeTask("task/0", func(al *allocator.Allocation) { al.TimeLimit = limit })
		r.after(time.Second)
	}
	r.runJob("task", "cpus:1", job{})
	r.after(time.Hour)
	limitTo(time.Minute)
	r.hasRecalled("task/0", allocator.OutOfTime)
	limitTo(time.Hour)
	r.hasRecalled("task/0", allocator.OutOfTime)
	limitTo(2 * time.Hour)
	r.hasRecalledNone()
	r.after(time.Hour)
	r.hasRecalled("task/0", allocator.OutOfTime)
	limitTo(0)
	r.hasRecalledNone()
}
