package reclaim

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/timeline"
)

// This file holds room for requests whose victims are still too young.

func (s *search) searchAllAmongYoung(failed [][]*job.Request) (waits []eviction) {
	if s.scene == nil {
		return nil
	}
	s.scene.allowSteps()
	mayGoOnUntil := s.scene.Steps + mostSteps/8
	for i := 0; i < len(failed) && s.scene.Steps < mayGoOnUntil; i++ {
		isOfSameRole := func(wait eviction) bool { return wait.role == failed[i][0].Role() }
		if len(failed[i]) == 0 || slices.ContainsFunc(waits, isOfSameRole) {
			continue
		}
		if wait, found := s.searchAmongYoung(failed[i]); found {
			waits = append(waits, wait)
		}
	}
	return waits
}

// maxAgingTries is how many of a role's requests searchAmongYoung tries.
const maxAgingTries = 8

// searchAmongYoung is for the requests of one role that have found no victims. It returns the first eviction that
// waiting would allow. Where short tasks come and go, one of them is always too young, and a request that needs it gone
// would never start. So the room is held while they age. A role has one such hold at a time.
func (s *search) searchAmongYoung(failed []*job.Request) (wait eviction, isFound bool) {
	if s.books.Settings.NoHolds || s.scene.firstAgedAt == deadline.Never || s.awaitsAge(failed[0].Role()) {
		return wait, false
	}
	for _, r := range failed[:min(len(failed), maxAgingTries)] {
		if s.scene.IsHurried() {
			break
		}
		if s.plans.IsBeyondGuarantee(r, timeline.FurtherEviction) {
			continue
		}
		tries := s.termsFor(r)
		if len(tries) == 0 || r.IsGrowing() || r.WaitsOutItsDelay() && !tries[0].IsAssured {
			continue
		}
		terms := tries[len(tries)-1]
		terms.IgnoresAge = true
		in := s.scene.searchFor(r)
		in.Dues = s.duesOf(r.Role())
		tries = append([]preempt.Terms{terms}, s.scene.triesBeyondBudgets(terms)...)
		if found, failure := firstPlan(in, tries); failure == preempt.Succeeded {
			wait = eviction{request: r, role: r.Role()}
			s.scene.translate(found, &wait)
			// A gang waits on all its agents for the youngest victim on any.
			closesFirst := func(spot planner.Spot) bool {
				return !s.plans.StaysOpenForVictimsAt(r, spot.Agent, wait.agedAt())
			}
			return wait, !slices.ContainsFunc(wait.spots, closesFirst)
		}
	}
	return wait, false
}

// spareThoseThatAgeTooLate keeps a request from waiting for a victim whose room a window will have closed by then.
func (sc *scene) spareThoseThatAgeTooLate(in *preempt.Search, r *job.Request) {
	if !sc.books.Agents.AnyHasWindow() {
		return
	}
	spares := in.Spares
	in.Spares = func(copied *preempt.Victim) bool {
		v := sc.victims[copied.Number]
		staysOpen := func(al *books.Allocation) bool { return sc.plans.StaysOpenForVictimsAt(r, al.Agent, v.agedAt) }
		isAwaited := in.Terms().IgnoresAge && copied.IsYoung
		return spares(copied) || isAwaited && !slices.ContainsFunc(v.allocations, staysOpen)
	}
}

func (s *search) awaitsAge(r *books.Role) bool {
	for st := range r.Seats() {
		if slices.ContainsFunc(s.plans.HoldsOf(st), func(pl *timeline.Plan) bool { return pl.AwaitsAge }) {
			return true
		}
	}
	return false
}
