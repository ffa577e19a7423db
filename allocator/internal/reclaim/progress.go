package reclaim

import (
	"math"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// This file tells package preempt how far jobs have got, and has the searches on the grounds that rest on that.

func (rc *Reclaimer) shareOf(amount resources.Quantities) float64 {
	return amount.DominantShare(*rc.books.Totals.All())
}

// progressOf describes tasks that would go together. It also returns their share of the cluster.
func (rc *Reclaimer) progressOf(tasks []*books.Allocation) (progress preempt.Progress, size float64) {
	progress = preempt.Progress{Saves: true, GuestOf: math.MaxUint64}
	for _, al := range tasks {
		share, h := rc.shareOf(al.Resources().Quantities()), rc.requests.HistoryOf(al)
		if h == nil {
			h = job.Unrequested(al, rc.books)
		}
		service := rc.requests.ServiceOf(h, share)
		progress.Service = queue.Service{Had: float64(service.Had) + progress.Service.Had, Waited: service.Waited}
		progress.Loss += h.Weigh(share * al.TimeAtStake().Seconds())
		progress.Saves = progress.Saves && al.Saves()
		progress.GuestOf = min(progress.GuestOf, al.Run().GuestOf)
		size += share
	}
	return progress, size
}

func (rc *Reclaimer) waiterOf(r *job.Request) preempt.Waiter {
	size := rc.shareOf(r.Needs())
	service := rc.requests.ServiceOf(r.History, size)
	return preempt.Waiter{Service: service, Size: size, Waited: rc.books.Since(r.Queued), HeldSince: r.HeldSince}
}

// makeRoomByProgress is for a request to which its role's standing gives too little. It adds to the terms that
// were tried last: first the guests in its held room, then moves, and then jobs of its role that have had much.
func (s *search) makeRoomByProgress(r *job.Request, terms preempt.Terms) bool {
	if s.automatic == nil || r.IsGrowing() || s.restraint.IsBarred(r.Role()) {
		return false
	}
	waiter := s.waiterOf(r)
	hasGuests := r.HeldSince > 0 && s.requests.HasSavers() && s.books.Settings.PreemptForFairShare
	mayMove := s.mayMoveFor(r, terms)
	mayDisplace := !s.restraint.HasGoneRound(r.Role()) && s.automatic.mayDisplace(r, &waiter)
	hasGrounds := hasGuests || mayMove || mayDisplace
	if !hasGrounds || s.hasFailed(r, &waiter) {
		return false
	}
	if !s.planner.Possible.Has(r) || s.plans.LacksOwnKeptQuota(r, r.Claim()) || !s.setSceneFor(r) {
		return false
	}
	s.endSearchInHand()
	terms.Grounds &^= preempt.ForFairShare // which is dear to search, and has just been
	if hasGuests {
		terms.Grounds |= preempt.ForHold
	}
	isMade := hasGuests && s.makeRoomOn(r, terms, preempt.ForHold)
	isMade = isMade || mayMove && s.makeRoomByMoves(r, terms)
	isMade = isMade || mayDisplace && s.makeRoomOn(r, terms, preempt.ForService)
	if !isMade {
		s.failedWaiters = append(s.failedWaiters, failedWaiter{r, waiter})
	}
	return isMade
}

// makeRoomOn adds one ground to some terms.
func (s *search) makeRoomOn(r *job.Request, terms preempt.Terms, ground preempt.Grounds) bool {
	found, isFound := findPlanOn(s.scene.searchFor(r), terms, ground)
	if isFound {
		s.add(eviction{request: r, role: r.Role()}, found)
	}
	return isFound
}

// findPlanOn accepts only a plan with a victim on the ground that is added. Any other
// would only take room that is free or coming free, and so jump the queue for it.
func findPlanOn(in *preempt.Search, terms preempt.Terms, ground preempt.Grounds) (_ preempt.Plan, isFound bool) {
	terms.Grounds |= ground
	found, failure := in.Tasks(terms)
	if failure != preempt.Succeeded {
		return found, false
	}
	isFound = slices.ContainsFunc(found.Victims, func(v *preempt.Victim) bool {
		return v.Ground == ground && v.Tier != preempt.Leaving
	})
	if !isFound {
		in.Undo()
	}
	return found, isFound
}

// failedWaiter is a request for which makeRoomByProgress has found nothing.
type failedWaiter struct {
	request *job.Request
	preempt.Waiter
}

// hasFailed reports whether that has failed for a request that needs no more, and has no weaker claim.
func (s *search) hasFailed(r *job.Request, waiter *preempt.Waiter) bool {
	if len(s.failedWaiters) == planner.MaxFailures {
		return true
	}
	return slices.ContainsFunc(s.failedWaiters, func(failed failedWaiter) bool {
		return failed.HasClaimOf(waiter) && planner.HasNoBetterClaim(r, failed.request)
	})
}
