package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
)

func TestChildrenNeverRunMoreThanTheirParentsLimitAndEachGetsItsOwnBack(t *testing.T) {
	for _, roles := range [][2]allocator.FrameworkID{{"eng/a", "eng/b"}, {"eng/b", "eng/a"}} {
		borrower, owner := roles[0], roles[1]
		r := queueOn(t, allocator.Batch(), 4, "cpus:4", "eng/a", "eng/b")
		r.ok(r.SetQuota(quotaFor("eng", "cpus:2", "cpus:2"), quotaFor("eng/a", "cpus:1", ""), quotaFor("eng/b", "cpus:1", ""), quotaFor("idle", "cpus:8", "")))
		r.send("greedy", "cpus:1", job{Framework: borrower, Count: 10, Revocable: true})
		r.starts("greedy/0 greedy/1")
		r.after(time.Hour)
		r.starts("")

		r.send("own", "cpus:1", job{Framework: owner, Count: 10, Revocable: true})
		r.starts("")
		r.hasRecalled("greedy/0", allocator.LoanRecalled)
		r.after(5 * time.Minute)
		r.starts("")
		r.finish("greedy/0")
		r.starts("own/0")
		r.after(time.Hour)
		r.starts("")
		r.hasRecalledNone()
	}
}

func TestLimitsBindRequestsThatBorrowUnderAnySetting(t *testing.T) {
	for _, isWithin := range []bool{true, false} {
		r := queueOn(t, allocator.Config{LendIdle: true, LoansWithinLimits: isWithin}, 1, "cpus:8", "eng/a")
		r.ok(r.SetQuota(quotaFor("eng", "", "cpus:2"), quotaFor("idle", "cpus:8", "")))
		r.send("greedy", "cpus:1", job{Framework: "eng/a", Count: 10, Revocable: true})
		assert.Len(t, r.launchJobs(), 2)
	}
}

func TestLoansToPlainOffersCountAgainstLimitsOnlyUnderTheSetting(t *testing.T) {
	for _, total := range []string{"cpus:8", "cpus(idle):8"} {
		for isWithin, lent := range map[bool]string{true: "cpus{REV}:2", false: "cpus{REV}:8"} {
			r := newRig(t, allocator.Config{LendIdle: true, LoansWithinLimits: isWithin})
			r.agent("a", total)
			r.ok(r.SetQuota(quotaFor("eng", "", "cpus:2"), quotaFor("idle", "cpus:8", "")))
			r.capable("f", "eng/a", allocator.Revocable)
			r.take(r.offer("f a " + lent))
			r.offers()
		}
	}
}

func TestARoleLendsNoMoreThanItSaysAndHasTheRestAtOnce(t *testing.T) {
	for lends, lent := range map[string]int{"": 8, "cpus:2": 2, "cpus:0": 0, "mem:1": 8} {
		t.Run(lends, func(t *testing.T) {
			r := queueOn(t, allocator.Batch(), 1, "cpus:8", "f", "owner")
			r.ok(r.SetQuota(quota.Quota{Role: "owner", Guarantees: qty("cpus:8"), Lends: lim(lends)}))
			r.send("greedy", "cpus:1", job{Count: 10, Revocable: true})
			assert.Len(t, r.launchJobs(), lent)

			r.send("own", "cpus:1", job{Framework: "owner", Count: 8})
			assert.Len(t, r.launchJobs(), 8-lent)
			if due, isDue := r.NextDue(); isDue && due <= r.Now()+time.Second {
				r.starts("")
			}
			assert.Equal(t, lent, r.finishRecalled())
			assert.Len(t, r.launchJobs(), lent)
			r.is("", r.status("a0").Lent)
		})
	}
}

func TestAReservationIsNotLentInANameThatLendsBounds(t *testing.T) {
	for lends, lent := range map[string]int{"": 4, "cpus:2": 0} {
		r := queueOn(t, allocator.Batch(), 1, "cpus(owner):4", "f")
		r.ok(r.SetQuota(quota.Quota{Role: "owner", Lends: lim(lends)}))
		r.send("greedy", "cpus:1", job{Count: 10, Revocable: true})
		assert.Len(t, r.launchJobs(), lent)
	}
}
