package allocator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

// Each test here brings an allocator to a point where it remembers something that snapshots leave out.

// agreesWhenRestored plays the rest of a scenario on the rig's allocator, and then on one restored from
// the same moment. Both must say the same, and end in the same state.
func (r *rig) agreesWhenRestored(rest func()) {
	r.t.Helper()
	restored, err := allocator.Restore(propSnapshot(r.Allocator), r.Config())
	require.NoError(r.t, err)
	play := func(a *allocator.Allocator) (said string, state []byte) {
		r.Allocator, r.made, r.told = a, nil, nil
		rest()
		return fmt.Sprint(r.told, r.Offers(allocator.Selector{})), propSnapshot(a)
	}
	wantSaid, wantState := play(r.Allocator)
	said, state := play(restored)
	require.Equal(r.t, wantSaid, said)
	require.True(r.t, string(wantState) == string(state), "the snapshots differ")
}

func TestRestoreAgreesWhenAPlanWithRulesWaitsOnlyForQuota(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 0, "", "f")
	r.agent("a", "cpus:4")
	r.agent("b", "cpus:2", runs("t1", "f", "f", "cpus:2"))
	r.agent("c", "cpus:2", runs("t2", "f", "f", "cpus:2"))
	r.quota("idle", "cpus:3", "")
	r.send("apart", "cpus:3", job{Count: 2, Priority: 1, Rules: []domain.Rule{{Kind: domain.AtMost, Count: 1}}})
	r.after(time.Hour)
	r.starts("")
	require.Equal(t, 1, r.finishRecalled())
	r.agreesWhenRestored(func() { r.offer("f a cpus:3") })
}

func TestRestoreAgreesOnARecallBeyondTheBudget(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 0, "", "f", "borrower")
	r.agent("a", "cpus:4;mem:4", runs("leaving", "f", "f", "cpus:4"))
	r.agent("b", "cpus:4")
	r.agent("c", "cpus(f):1;gpus(lender):1")
	r.agent("d", "cpus(lender):4;mem:4")
	r.quota("idle", "cpus:0.5", "")
	r.runJob("loan", "gpus:1", job{Framework: "borrower", Revocable: true})
	r.send("waits", "cpus:4;mem:1", job{})
	r.starts("") // it finds no room, and then loses its budget too
	r.quota("idle", "cpus:4", "")
	r.changeTask("leaving", func(al *allocator.Allocation) { al.TimeLimit = time.Second })
	r.starts("")
	r.after(2 * time.Second)
	r.hasRecalled("leaving", allocator.OutOfTime)
	r.agreesWhenRestored(func() { r.starts("") })
}

func TestRestoreAgreesOnALookInTheStepThatTimesAnOfferOut(t *testing.T) {
	config := allocator.Batch()
	config.OfferTimeout = 10 * time.Minute
	r := queueOn(t, config, 1, "cpus:4", "f")
	r.runJob("low", "cpus:2", job{})
	r.after(time.Hour)
	r.send("unanswered", "cpus:2", job{})
	r.offer("f a0 cpus:2")
	r.send("high", "cpus:4", job{Priority: 1})
	for range 3 {
		r.after(time.Minute)
		r.offers()
	}
	r.hasRecalledNone()
	r.agreesWhenRestored(func() {
		r.after(7 * time.Minute)
		r.hasRecalled("low/0", allocator.Outranked)
	})
}

func TestRestoreAgreesOnARecallForARoleThatHasLostItsReservations(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 0, "", "f", "borrower")
	r.agent("a", "cpus:4;mem:4", runs("leaving", "f", "f", "cpus:4"))
	r.agent("b", "cpus:4")
	r.agent("c", "gpus(lender):1")
	r.agent("gone", "cpus(f):1")
	r.runJob("loan", "gpus:1", job{Framework: "borrower", Revocable: true})
	r.ok(r.RemoveAgent("gone"))
	r.changeTask("leaving", func(al *allocator.Allocation) { al.TimeLimit = time.Second })
	r.after(2 * time.Second)
	r.send("waits", "cpus:4;mem:1", job{})
	r.agreesWhenRestored(func() { r.starts("") })
}

func TestRestoreAgreesOnAHoldWhoseQuotaLeavesWithAnotherAgent(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 0, "", "f", "other")
	r.agent("a", "cpus:4", runs("t", "other", "other", "cpus:2"))
	r.agent("b", "cpus:3")
	r.quota("idle", "cpus:3", "")
	r.send("large", "cpus:4", job{})
	r.send("small", "cpus:1", job{Framework: "other"})
	r.cycle()
	r.is("cpus:4", r.status("a").HeldRoom)
	r.agreesWhenRestored(func() {
		r.ok(r.RemoveAgent("b"))
		r.is("", r.status("a").HeldRoom)
	})
}
