package reclaim

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/preempt"
)

// This file shows disruption budgets to package preempt, which has the rule, and says when a search may break them.

// countAgainstBudget tells a victim of one of its tasks.
func (sc *scene) countAgainstBudget(v *preempt.Victim, al *books.Allocation) {
	set := sc.requests.Sets.Of(al)
	if set == nil || al.IsAway() {
		return
	}
	v.AddReplica(sc.sets.Of(set), al.Terms().MaxAway)
	sc.noteBudget(al)
}

// noteBudget is for each task that a search could take, whether or not it is listed yet.
func (sc *scene) noteBudget(al *books.Allocation) {
	sc.hasBudgets = sc.hasBudgets || al.Terms().MaxAway > 0
}

// triesBeyondBudgets returns those that are left when some terms, and all others, have failed. Only an owner has any.
func (sc *scene) triesBeyondBudgets(terms preempt.Terms) []preempt.Terms {
	if !sc.hasBudgets || !terms.Has(preempt.ForGuarantee|preempt.ForLoan) {
		return nil
	}
	terms.BreaksBudgets = true
	return []preempt.Terms{terms}
}

// makeRoomBeyondBudgets is the last try for a request's guarantee. In a window it only notes that it would succeed,
// as that cannot show that no other victims would do.
func (s *search) makeRoomBeyondBudgets(r *job.Request, terms preempt.Terms) bool {
	tries := s.scene.triesBeyondBudgets(terms)
	if len(tries) == 0 {
		return false
	}
	probe := s.scene.searchFor(r)
	probe.Dues = s.duesOf(r.Role())
	if s.window != nil {
		_, isFound := breachOn(probe, tries[0])
		s.needsWholeCluster = s.needsWholeCluster || isFound
		return false
	}
	if s.scene.wouldBreakLessLater(probe, tries[0]) {
		return false
	}
	if !s.mayGoOnFor(r) {
		s.startSearchFor(r)
	}
	return s.makeRoom(s.inHand, tries, eviction{request: r, role: r.Role()})
}

// wouldBreakLessLater reports whether fewer tasks would go beyond their budgets once the young victims have aged.
// An owner then waits for that, as it would if the sets were not there. The search must have made no plan.
func (sc *scene) wouldBreakLessLater(probe *preempt.Search, terms preempt.Terms) bool {
	if sc.firstAgedAt == deadline.Never {
		return false
	}
	now, isFound := breachOn(probe, terms)
	if !isFound {
		return false
	}
	terms.IgnoresAge = true
	later, isFound := breachOn(probe, terms)
	return isFound && later < now
}

// breachOn returns how many tasks a plan on some terms would take beyond their budgets. It leaves the scene as it was.
func breachOn(probe *preempt.Search, terms preempt.Terms) (tasks int, isFound bool) {
	found, failure := probe.Tasks(terms)
	if failure != preempt.Succeeded {
		return 0, false
	}
	victims := slices.Clone(found.Victims)
	probe.Undo()
	return preempt.BreachOf(victims...), true
}

// lookAtWholeCluster is for requests that a window could serve only beyond a budget. It is as dear as a Reclaim,
// so a request that it finds nothing for rests while the victims that it waits for age.
func (rc *Reclaimer) lookAtWholeCluster(requests []*job.Request) {
	s := &search{Reclaimer: rc, automatic: newSurvey(rc)}
	s.scene = rc.wholeScene(purpose{dues: s.duesNow(), isAutomatic: true, isThorough: true})
	s.searchFor(requests[0].Role(), requests)
	for _, r := range s.failed.Requests() {
		r.RestsUntil = s.automatic.nextTry(r, rc.books.Settings.MinRunTime/4)
		s.automatic.hasCome(r.RestsUntil)
	}
	s.carryOut([][]eviction{s.evictions}, [][]*job.Request{s.failed.Requests()})
}
