package promises

import (
	"fmt"
	"testing"
	"time"
)

// KAI 1934: of two equal users, the latecomer gets half of the cluster and not just its guarantee.
func TestSharingLatecomerGetsHalf(t *testing.T) {
	// In the report, an idle queue for urgent work has a claim on all that the users are not guaranteed.
	for name, urgent := range map[string]string{"alone": "", "beside an idle guarantee": "gpus:20"} {
		t.Run(name, func(t *testing.T) {
			h := newBatchHost(t)
			h.addAgents(3, "gpus:8")
			h.quota("urgent", urgent, "")
			h.quota("users", "gpus:4", "")
			h.quota("users/ann", "gpus:2", "")
			h.quota("users/ben", "gpus:2", "")
			h.start(batchJob{name: "ann", role: "users/ann", shape: "gpus:1", count: 24})
			h.run(15 * time.Minute)
			ben := h.submit(batchJob{name: "ben", role: "users/ben", shape: "gpus:1", count: 24})
			h.run(time.Hour)
			h.wantRunning(ben, 12)
		})
	}
}

// kueue 16049: a job that must borrow takes the place of a lower priority of its team that borrows too.
func TestSharingPriorityWhileBorrowing(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "cpus:12")
	h.quota("a", "cpus:6", "")
	h.quota("idle", "cpus:6", "")
	h.start(batchJob{name: "low", role: "a", shape: "cpus:10", priority: 1})
	h.run(15 * time.Minute)
	h.await(h.submit(batchJob{name: "high", role: "a", shape: "cpus:10", priority: 9}), time.Hour)
}

// volcano 3340: when a lender returns, the borrowing team loses its lowest priority, not its highest.
func TestSharingRecallTakesLowestPriority(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(2, "gpus:8")
	h.quota("a", "gpus:8", "")
	h.quota("b", "gpus:8", "")
	h.start(batchJob{name: "low", role: "a", shape: "gpus:8", priority: 1})
	high := h.start(batchJob{name: "high", role: "a", shape: "gpus:8", priority: 9})
	h.run(time.Hour)
	h.await(h.submit(batchJob{name: "owner", role: "b", shape: "gpus:8"}), 5*time.Minute)
	h.run(30 * time.Minute)
	h.wantEvicted(high, 0)
}

// kueue 1974, a variant: a job that fits its team's guarantee starts, if that takes both a loan back and a lower priority out.
func TestSharingPriorityAndRecallTogether(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(2, "gpus:8")
	h.quota("a", "gpus:8", "")
	h.quota("b", "gpus:8", "")
	h.start(batchJob{name: "b", role: "b", shape: "gpus:8"})
	h.start(batchJob{name: "low", role: "a", shape: "gpus:2", priority: 1})
	h.start(batchJob{name: "borrower", role: "b", shape: "gpus:2", count: 3})
	h.run(15 * time.Minute)
	h.await(h.submit(batchJob{name: "high", role: "a", shape: "gpus:8", priority: 9}), time.Hour)
}

// koordinator 2117: children that borrow stay within their parent's limit, and the lender gets its part back.
func TestSharingLoansStayUnderParentLimit(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(2, "cpus:16")
	h.quota("org", "cpus:6", "cpus:6")
	h.quota("org/a", "cpus:3", "")
	h.quota("org/b", "cpus:3", "")
	a := h.submit(batchJob{name: "a", role: "org/a", shape: "cpus:1", count: 10})
	h.run(time.Minute)
	h.wantRunning(a, 6)
	b := h.submit(batchJob{name: "b", role: "org/b", shape: "cpus:1", count: 10})
	for range 360 {
		h.run(h.tick)
		if len(h.tasks) > 6 {
			t.Fatalf("at %v org runs %d cpus", h.a.Now(), len(h.tasks))
		}
	}
	h.wantRunning(a, 3)
	h.wantRunning(b, 3)
	h.wantEvicted(a, 3)
}

// kueue 1974: a job as large as its team's guarantee evicts its own size, not all that the team runs.
func TestSharingPriorityAboveGuaranteeEvictsLittle(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "cpus:12")
	h.quota("a", "cpus:4", "")
	h.quota("idle", "cpus:8", "")
	low := h.start(batchJob{name: "low", role: "a", shape: "cpus:1", count: 12, priority: 1})
	h.run(15 * time.Minute)
	h.await(h.submit(batchJob{name: "high", role: "a", shape: "cpus:4", priority: 9}), 5*time.Minute)
	h.run(30 * time.Minute)
	h.wantEvicted(low, 4)
}

// kueue 10171: a team that is within its guarantee loses nothing, even if its job began as a loan.
func TestSharingFormerBorrowerIsSafe(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(3, "gpus:4")
	h.quota("a", "gpus:4", "")
	h.quota("b", "gpus:8", "")
	h.start(batchJob{name: "guest", role: "guest", shape: "gpus:4"})
	h.start(batchJob{name: "first", role: "a", shape: "gpus:4", runs: 20 * time.Minute})
	second := h.start(batchJob{name: "second", role: "a", shape: "gpus:4"})
	h.run(time.Hour) // a is back within its guarantee
	h.await(h.submit(batchJob{name: "owner", role: "b", shape: "gpus:4", count: 2}), 5*time.Minute)
	h.wantEvicted(second, 0)
}

// kueue 3779: a team above its guarantee and a team with none do not evict each other for ever.
func TestSharingBorrowersDoNotLoop(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "cpus:12")
	h.quota("a", "cpus:6", "")
	h.quota("idle", "cpus:6", "")
	big := h.start(batchJob{name: "big", role: "a", shape: "cpus:10", priority: 9})
	guest := h.start(batchJob{name: "guest", role: "guest", shape: "cpus:2"})
	small := h.submit(batchJob{name: "small", role: "a", shape: "cpus:2", priority: 9})
	h.run(3 * time.Hour)
	if n := big.evicted + guest.evicted + small.evicted; n > 1 {
		t.Errorf("%d evictions", n)
	}
}

// volcano 3703: work that cannot be evicted does not take another team's guarantee.
func TestSharingProtectedStaysInGuarantee(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(3, "gpus:4")
	h.quota("a", "gpus:6", "")
	h.quota("b", "gpus:6", "")
	h.submit(batchJob{name: "a", role: "a", shape: "gpus:1", count: 12, protected: true})
	h.run(15 * time.Minute)
	h.await(h.submit(batchJob{name: "b", role: "b", shape: "gpus:1", count: 6}), 5*time.Minute)
}

// A team cannot put another's work in the way of a returning owner by raising its own priorities.
func TestSharingPrioritiesStayInTheirRole(t *testing.T) {
	for _, priority := range []int{0, 1} {
		h := newBatchHost(t)
		h.addAgents(6, "gpus:8")
		h.quota("a", "gpus:24", "")
		h.quota("b", "gpus:8", "")
		h.quota("c", "gpus:16", "")
		gang := h.start(batchJob{name: "gang", role: "a", shape: "gpus:8", count: 4, gang: true})
		h.run(5 * time.Hour)
		h.start(batchJob{name: "sweep", role: "b", shape: "gpus:1", count: 16, priority: priority})
		h.run(time.Hour)
		h.await(h.submit(batchJob{name: "notebook", role: "c", shape: "gpus:1"}), 5*time.Minute)
		h.wantEvicted(gang, 0)
	}
}

// Borrowing is use: a team that ran three times as much has three times the past share.
func TestSharingPastUseCountsLoans(t *testing.T) {
	h := newBatchHost(t)
	h.tick = time.Hour
	h.addAgents(4, "gpus:8")
	h.quota("a", "gpus:8", "")
	h.quota("b", "gpus:8", "")
	h.quota("idle", "gpus:16", "")
	h.start(batchJob{name: "b", role: "b", shape: "gpus:8"})
	h.start(batchJob{name: "a", role: "a", shape: "gpus:8", count: 3})
	h.run(7 * 24 * time.Hour)
	a, _ := h.a.Role("a")
	b, _ := h.a.Role("b")
	if a.PastShare < 2.8*b.PastShare {
		t.Errorf("past shares are %.3f and %.3f, want about 0.375 and 0.125", a.PastShare, b.PastShare)
	}
}

// A role that is above its guarantee is not shielded because the excess began as a loan.
func TestSharingLoanCountsAsAboveTheGuarantee(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(2, "gpus:8")
	h.quota("ads", "gpus:8", "")
	h.quota("bio", "gpus:8", "")
	h.start(batchJob{name: "left", role: "ads", shape: "gpus:3", startsOn: "a01"})
	h.start(batchJob{name: "right", role: "ads", shape: "gpus:5", startsOn: "a02"})
	h.start(batchJob{name: "extra", role: "ads", shape: "gpus:2", startsOn: "a02"})
	h.run(20 * time.Minute)
	h.await(h.submit(batchJob{name: "node", role: "bio", shape: "gpus:8"}), 5*time.Minute)
}

// A borrowed reservation counts against the borrower's limit.
func TestSharingBorrowedReservationIsLimited(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "cpus(prod):64")
	h.quota("lab", "", "cpus:2")
	many := h.submit(batchJob{name: "many", role: "lab", shape: "cpus:1", count: 64})
	h.run(time.Minute)
	h.wantRunning(many, 2)
}

// No room is held for good for a request whose limit a sibling's loan has used up.
func TestSharingNoHoldBehindALastingLoan(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "cpus:32")
	h.quota("prod", "cpus:32", "")
	h.quota("eng", "", "cpus:32")
	h.start(batchJob{name: "service", role: "eng/a", shape: "cpus:32"})
	h.addAgents(1, "cpus:33")
	h.start(batchJob{name: "small", role: "lab", shape: "cpus:1", firm: true})
	h.run(time.Minute)
	h.submit(batchJob{name: "blocked", role: "eng/b", shape: "cpus:32", firm: true})
	h.await(h.submit(batchJob{name: "fits", role: "lab", shape: "cpus:16", firm: true}), time.Hour)
}

// An owner's trickle of small tasks takes its guarantee from the borrowers, and not from room that is held for a gang.
func TestSharingTrickleDoesNotStarveAGang(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(2, "cpus:8")
	h.addAgents(1, "cpus:4")
	h.quota("prod", "cpus:4", "")
	var gang *batchJob
	for i := range 40 {
		if i == 20 {
			gang = h.submit(batchJob{name: "gang", role: "big", shape: "cpus:8", count: 2, gang: true, firm: true})
		}
		h.submit(batchJob{name: fmt.Sprint("prod", i), role: "prod", shape: "cpus:1", runs: 8 * time.Minute, firm: true})
		h.submit(batchJob{name: fmt.Sprint("lab", i), role: "lab", shape: "cpus:1", count: 8, runs: 8 * time.Minute})
		h.run(3 * time.Minute)
	}
	if gang.started == 0 {
		t.Errorf("the gang has not started in an hour, behind tasks of 8 minutes\n%s", h.explain(gang))
	}
}
