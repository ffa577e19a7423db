package reclaim

import (
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/preempt"
)

// This file shows disruption budgets to package preempt, which has the rule, and says when a search may break them.

// countAgainstBudget tells a victim of one of its tasks. One that is recalled or not ready is away already.
func (sc *scene) countAgainstBudget(v *preempt.Victim, al *books.Allocation) {
	set := sc.requests.Sets.Of(al)
	if set == nil || al.Recalled() != 0 || al.Terms().AwaitsReady {
		return
	}
	if sc.sets[set] == nil {
		sc.sets[set] = &preempt.Set{Away: set.Away()}
	}
	v.AddReplica(sc.sets[set], al.Terms().MaxAway)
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

// makeRoomBeyondBudgets is the last try for a request's guarantee.
func (s *search) makeRoomBeyondBudgets(r *job.Request, terms preempt.Terms) bool {
	tries := s.scene.triesBeyondBudgets(terms)
	if len(tries) == 0 || !s.hasSeenAllFor(r) {
		return false
	}
	if !s.mayGoOnFor(r) {
		s.startSearchFor(r)
	}
	return s.makeRoom(s.inHand, tries, eviction{request: r, role: r.Role()})
}

// hasSeenAllFor is false until the looks have had the time to search each page of a large cluster for a request.
func (s *search) hasSeenAllFor(r *job.Request) bool {
	if s.window == nil {
		return true
	}
	settings := &s.books.Settings
	pages := (s.books.Agents.Len()+s.books.Allocations.Len())/pageWeight + 1
	sweptAt := deadline.After(deadline.After(r.Queued, settings.PreemptAfter), time.Duration(pages)*settings.Interval)
	return s.automatic.hasCome(sweptAt)
}
