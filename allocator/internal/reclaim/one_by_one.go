package reclaim

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/timeline"
)

// One start may need more replicas gone than their budget allows at once.
// If all of them could start again in free room, they go one by one.
// The first plan keeps all the room, and has only the victims that may go now. So it falls short once those have left.
// Each look then searches its agents again, and when more may go, a new plan takes its place.
//
// None of that is stored: a plan that falls short can be told from the books.

// mayAskOneByOne reports whether the looks would go on with a plan that a Reclaim begins for fair share.
// Under automatic preemption they take only on the grounds that the settings allow.
func (rc *Reclaimer) mayAskOneByOne() bool {
	return !rc.books.Settings.Preempts() || rc.books.Settings.PreemptForFairShare
}

// beginOneByOne is for the requests of a look or an Ask that have found no victims. It serves one at most.
func (s *search) beginOneByOne(failed [][]*job.Request) (e eviction, isFound bool) {
	if s.scene == nil || !s.scene.hasBudgets {
		return e, false
	}
	s.scene.allowSteps()
	for _, requests := range failed {
		for _, r := range requests[:min(len(requests), maxAgingTries)] {
			if s.scene.IsHurried() || !s.mayTakeOneByOne(r) {
				continue
			}
			if e, _ = s.searchOneByOne(r, s.scene.searchFor(r)); e.takesReplica() {
				return e, true
			}
		}
	}
	return e, false
}

// mayTakeOneByOne is false for a request that must be away from a set. Its plan would look
// complete while replicas still bar it, so it would end, and those that had gone would come back.
func (s *search) mayTakeOneByOne(r *job.Request) bool {
	return !r.IsGrowing() && !r.KeepsOthersAway() && !s.plans.IsBeyondGuarantee(r, timeline.FurtherEviction)
}

// goOnOneByOne takes the next replicas for each plan that falls short.
// A plan waits for a budget as long as for a victim.
func (rc *Reclaimer) goOnOneByOne() {
	for _, pl := range rc.plans.Evicting() {
		if pl.HasEnded() || !fallsShortByReplicas(pl) {
			continue
		}
		e, hasMore := rc.searchAgainFor(pl)
		givesUpAt := deadline.After(pl.Began, rc.books.Settings.DepartureTimeout())
		switch {
		case e.takesReplica():
			pl.End()
			rc.plans.LetGoOfEnded()
			rc.preempt([]eviction{e})
		case hasMore && pl.NextReview() < givesUpAt:
			pl.ReviewAt(givesUpAt)
		}
	}
}

// fallsShortByReplicas reports whether a request's victims have all left, and replicas may be why its room is not free.
func fallsShortByReplicas(pl *timeline.Plan) bool {
	if pl.Request == nil || len(pl.Victims()) > 0 {
		return false
	}
	for _, pt := range pl.Plots() {
		for al := range pt.Agent.Allocations() {
			if isStayingReplica(al) && !pt.IsFree() {
				return true
			}
		}
	}
	return false
}

func isStayingReplica(al *books.Allocation) bool { return al.Terms().MaxAway > 0 && al.Recalled() == 0 }

func (e *eviction) takesReplica() bool {
	return slices.ContainsFunc(e.victims, func(v victim) bool {
		return slices.ContainsFunc(v.allocations, isStayingReplica)
	})
}

// searchAgainFor is searchOneByOne on the agents of a plan, in a scene that is without the plan.
func (rc *Reclaimer) searchAgainFor(pl *timeline.Plan) (_ eviction, hasMore bool) {
	r := pl.Request
	s := &search{Reclaimer: rc, hasEvicted: true}
	if rc.books.Settings.Preempts() {
		s.automatic = newSurvey(rc)
	}
	why := purpose{dues: s.duesNow(), isAutomatic: s.automatic != nil, inPlaceOf: pl}
	if rc.isSmall() {
		s.scene = rc.wholeScene(why)
	} else {
		w := rc.windowFor(r, nil, why.dues)
		for _, pt := range pl.Plots() {
			w.has[pt.Agent] = true
		}
		s.scene = rc.newScene(w.agents(), why)
	}
	defer s.scene.close()
	s.scene.allowSteps()
	in := s.scene.searchFor(r)
	for i, part := range in.Parts {
		in.Parts[i].Allows = func(ag *preempt.Agent) bool {
			return pl.PlotOn(s.scene.agents[ag.Number]) != nil && part.Allows(ag)
		}
	}
	return s.searchOneByOne(r, in)
}

// searchOneByOne returns all the room for a request's next start, with those of its victims that may
// go now, and reports whether there are more. It leaves the scene as it was, as those have yet to be recalled.
func (s *search) searchOneByOne(r *job.Request, in *preempt.Search) (e eviction, hasMore bool) {
	tries := s.termsFor(r)
	if len(tries) == 0 {
		return e, false
	}
	terms := tries[len(tries)-1]
	terms.TakesOneByOne = true
	in.Dues = s.duesOf(r.Role())
	if timeline.MayAwaitQuota(r) {
		// Its plan will keep the replicas from borrowing that to start again.
		before := s.scene.awaited
		s.scene.awaited = before.Add(timeline.AwaitedFor(r.Role(), r.Claim()))
		defer func() { s.scene.awaited = before }()
	}
	stuck := map[*preempt.Victim]bool{}
	in.MayRestart = func(v *preempt.Victim) bool { return !stuck[v] }
	for range moveTries {
		found, failure := in.Tasks(terms)
		if failure != preempt.Succeeded {
			break
		}
		blocked := s.scene.firstWithoutRoom(found.Victims)
		in.Undo()
		if in.HasBoughtGround() {
			break // its own victims would start again, and so end its claim to the next replica
		}
		if s.scene.inPlaceOf == nil {
			// A budget that is used up before any has gone may stay so, and the others would have gone in vain.
			blocked = cmp.Or(blocked, firstBeyondBudget(found.Victims))
		}
		now := preempt.WithinBudgets(found.Victims)
		if hasMore = len(now) < len(found.Victims); !hasMore || blocked == nil {
			e = eviction{request: r, role: r.Role()}
			s.scene.translate(preempt.Plan{Victims: now, Spots: found.Spots}, &e)
			s.scene.forgetSpots(&e)
			delete(s.scene.served, r)
			return e, hasMore
		}
		if stuck[blocked] {
			break
		}
		stuck[blocked] = true
	}
	return e, false
}

// firstBeyondBudget returns one of some victims that may not go now even alone, or nil.
func firstBeyondBudget(victims []*preempt.Victim) *preempt.Victim {
	for _, v := range victims {
		if preempt.BreachOf(v) > 0 {
			return v
		}
	}
	return nil
}

// firstWithoutRoom returns one of some victims with a replica that has a budget and could not
// start again in free room, beside those before it. It returns nil if there is none.
func (sc *scene) firstWithoutRoom(victims []*preempt.Victim) *preempt.Victim {
	for _, v := range victims {
		for _, al := range sc.victims[v.Number].allocations {
			if !isStayingReplica(al) {
				continue
			}
			undo, hasRoom := sc.restart(al)
			if !hasRoom {
				return v
			}
			defer undo()
		}
	}
	return nil
}

// restart places a replica in the scene's free room, as the request that it came from would.
func (sc *scene) restart(al *books.Allocation) (undo func(), hasRoom bool) {
	again := sc.requests.ImagineRestart(al)
	if again == nil {
		return nil, false
	}
	in := sc.searchFor(again)
	found, failure := in.Tasks(preempt.Terms{})
	if failure != preempt.Succeeded {
		return nil, false
	}
	e := eviction{request: again}
	sc.translate(found, &e)
	return func() {
		sc.forgetSpots(&e)
		in.Undo()
	}, true
}
