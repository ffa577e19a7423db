package allocator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// These tests ask whether an eviction does any good.

// evict carries out a Reclaim, and returns its victims.
func (r *rig) evict(reclaim allocator.Reclaim) (victims []allocator.AllocationID) {
	r.t.Helper()
	plan, err := r.Reclaim(reclaim)
	r.ok(err)
	for _, victim := range plan.Victims {
		victims = append(victims, victim.ID)
	}
	r.ok(r.Release(victims...))
	return victims
}

func TestRoleThatLeftReclaimedRoomUnusedGetsNoMoreUntilItRevives(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.crowd(1, 4)
	r.framework("idle", "idle")
	require.Len(t, r.evict(allocator.Reclaim{}), 2)
	r.decline(allocator.DefaultRefusal, r.offer("idle a0 cpus:2"))
	r.take(r.offer("small a0 cpus:2"))
	r.ok(r.Advance(time.Hour))

	assert.Empty(t, r.evict(allocator.Reclaim{}))
	assert.Empty(t, r.evict(allocator.Reclaim{Shape: qty("cpus:1")}))
	r.ok(r.Revive("idle"))
	assert.NotEmpty(t, r.evict(allocator.Reclaim{}))
}

func TestNothingIsReclaimedForAFairShareThatIsFree(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("gpu", "cpus:2;gpus:2", runs("t1", "ml", "ml", "cpus:1;gpus:1"), runs("t2", "ml", "ml", "cpus:1;gpus:1"))
	r.agent("cpu", "cpus:100")
	r.framework("web", "web")
	assert.Empty(t, r.evict(allocator.Reclaim{}))
}

func TestGangStartsInTheRoomReclaimedForIt(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.crowd(4, 1)
	r.requester("g", "g")
	r.ok(r.Request(allocator.Request{ID: "q", Framework: "g", Shape: qty("cpus:1"), Count: 2, Gang: true}))
	require.Len(t, r.evict(allocator.Reclaim{Role: "g"}), 2)
	r.offers("g a0 cpus:1", "g a1 cpus:1")
}

func TestOffersBeforeTheVictimsEndLeaveTheReclaimedRoomWhole(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:4;mem:4096", runs("t1", "big", "big", "cpus:2;mem:256"), runs("t2", "big", "big", "cpus:2;mem:256"))
	r.framework("big", "big")
	r.framework("s", "s")
	plan, err := r.Reclaim(allocator.Reclaim{Role: "s", Shape: qty("cpus:2;mem:1024")})
	r.ok(err)
	r.decline(allocator.DefaultRefusal, r.offer("s a mem:2560"))
	r.take(r.offer("big a mem:2560"))
	r.ok(r.Release(plan.Victims[0].ID))
	r.offer("s a cpus:2;mem:1280")
}

func TestReclaimedRoomOpensWhenItsRoleGoes(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.crowd(1, 4)
	r.framework("s", "s")
	require.Len(t, r.evict(allocator.Reclaim{Role: "s"}), 2)
	r.ok(r.RemoveFramework("s"))
	r.offer("small a0 cpus:2")
}

func TestReclaimServesTheOldestRequestThatCanBeHelpedWhereItMayRun(t *testing.T) {
	r := newRig(t, allocator.Config{})
	for _, name := range []string{"a", "b"} {
		r.ok(r.AddAgent(allocator.Agent{ID: allocator.AgentID(name), Hostname: name, Resources: res("cpus:4")},
			runs(allocator.AllocationID("on-"+name), "big", "big", "cpus:4")))
	}
	r.requester("s", "eng/web")
	r.ask("s", "hopeless", 1, "cpus:16")
	r.ok(r.Request(allocator.Request{ID: "q", Framework: "s", Shape: qty("cpus:4"), Constraints: constraintOn(t, domain.Hostname, domain.Equals, "b")}))
	assert.Equal(t, []allocator.AllocationID{"on-b"}, r.evict(allocator.Reclaim{Role: "eng"}))
	r.offer("s b cpus:4")
}

func TestNothingIsReclaimedInPiecesBelowTheMinimum(t *testing.T) {
	r := newRig(t, allocator.Config{Minimum: resources.MustParseMinimum("cpus:2")})
	for i := range 4 {
		protected := runs(allocator.AllocationID(fmt.Sprint("p", i)), "big", "big", "cpus:1")
		protected.Protected = true
		r.agent(allocator.AgentID(fmt.Sprint("a", i)), "cpus:2", protected, runs(allocator.AllocationID(fmt.Sprint("t", i)), "big", "big", "cpus:1"))
	}
	r.framework("s", "s")
	r.quota("s", "cpus:2", "")
	assert.Empty(t, r.evict(allocator.Reclaim{}))
}

func TestRecallThatHasLapsedIsMadeAgain(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:4", runs("t", "big", "big", "cpus:4"))
	r.framework("s", "s")
	r.quota("s", "cpus:4", "")
	for range 2 {
		r.ok(r.Drain("a", 0))
		r.wasTold(toldRecall("t", allocator.AgentDrained))
		r.ok(r.ActivateAgent("a"))
	}
	for range 2 {
		r.ok(r.Apply(allocator.Reclaim{}))
		r.wasTold(toldRecall("t", allocator.Reclaimed))
		r.ok(r.Advance(time.Hour))
	}
}

func TestLoanComesBackThoughAnotherGuaranteeIsIdleAndUncovered(t *testing.T) {
	r := newRig(t, allocator.Config{LendIdle: true})
	r.agent("a", "cpus:4")
	r.quota("p1", "cpus:4", "")
	r.quota("p2", "cpus:4", "")
	r.capable("batch", "batch", allocator.Revocable)
	borrower := r.take(r.offer("batch a cpus{REV}:4"))[0]
	r.framework("p1", "p1")
	r.offers()
	r.wasTold(toldRecall(borrower, allocator.LoanRecalled))
}

func TestLoanInAProtectedGroupIsRecalledAlone(t *testing.T) {
	r := newRig(t, allocator.Config{LendIdle: true})
	r.agent("a", "cpus:8")
	r.quota("p", "cpus:4", "")
	r.capable("b", "b", allocator.Revocable)
	r.ok(r.Accept(r.offer("b a cpus:4;cpus{REV}:4").ID, allocator.NoFilter,
		allocator.Launch{ID: "protected", Resources: res("cpus:2"), Group: "g", Protected: true},
		allocator.Launch{ID: "firm", Resources: res("cpus:2"), Group: "g"},
		allocator.Launch{ID: "loan", Resources: res("cpus{REV}:4"), Group: "g"}))
	r.framework("p", "p")
	r.offers()
	r.wasTold(toldRecall("loan", allocator.LoanRecalled))
}

func TestReclaimShowsWhatAnEarlierPlansVictimsBorrowAsTheListingDoes(t *testing.T) {
	config := allocator.Advised()
	config.LendIdle = true
	r := queueOn(t, config, 1, "gpus:8", "f", "g")
	r.quota("f", "gpus:4", "")
	r.quota("g", "gpus:4", "")
	r.runJob("own", "gpus:2", job{})
	r.runJob("large", "gpus:6", job{Revocable: true})
	r.send("owner", "gpus:2", job{Framework: "g"})
	r.cycle()
	r.hasRecalled("large/0", allocator.LoanRecalled)

	r.send("more", "gpus:1", job{Framework: "g"}) // for which Reclaim tries quota out, with that victim gone
	plan, err := r.Reclaim(allocator.Reclaim{Role: "g"})
	r.ok(err)
	require.Len(t, plan.Victims, 1)
	r.is("gpus:4", plan.Victims[0].Borrowed)
}
