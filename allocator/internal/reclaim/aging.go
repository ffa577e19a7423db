package reclaim

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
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

// searchAmongYoung is for the requests of one role that have found no victims. It returns the first eviction that waiting
// would allow. Where short tasks come and go, one of them is always too young, and a request that needs it gone would
// never start. So the room is held while they age. A role has one such hold at a time.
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
			return wait, true
		}
	}
	return wait, false
}

func (s *search) awaitsAge(r *books.Role) bool {
	for st := range r.Seats() {
		if slices.ContainsFunc(s.plans.HoldsOf(st), func(pl *timeline.Plan) bool { return pl.AwaitsAge }) {
			return true
		}
	}
	return false
}
