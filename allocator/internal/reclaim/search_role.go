package reclaim

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/resources"
)

// This file serves an Ask for a role whose need no request states: tasks of a given shape, or any pieces.

// searchForShape serves tasks that no request stands for.
func (s *search) searchForShape(r *books.Role) {
	shape, seats := s.asked.Shape, s.planner.Lines.ListeningSeats(r)
	tasks := max(s.asked.Count, 1) - tasksOnOffer(seats, shape)
	if tasks <= 0 {
		s.fail(obstacle.NotNeeded)
	}
	couldRun := func(st *books.Seat) bool { return s.planner.Possible.Has(s.requests.Imagine(shape, st)) }
	var in *preempt.Search
	for ; tasks > 0; tasks-- {
		grounds := s.groundsFor(r, nil, s.books.Totals.ScalarsOf(shape), slices.ContainsFunc(seats, couldRun))
		if grounds == 0 {
			break
		}
		if in == nil {
			in = s.scene.searchForRole(r, seats, place.Task{Shape: shape})
		}
		tries := []preempt.Terms{{Grounds: grounds}}
		for _, beyond := range s.scene.triesBeyondBudgets(tries[0]) {
			probe := s.scene.searchForRole(r, seats, place.Task{Shape: shape})
			probe.Dues = s.duesOf(r)
			if !s.scene.wouldBreakLessLater(probe, beyond) {
				tries = append(tries, beyond)
			}
		}
		if !s.makeRoom(in, tries, eviction{role: r, opensWhole: true}) {
			break
		}
	}
	s.scene.trim(in, s.evictions)
}

// tasksOnOffer counts the tasks that fit in what the seats have on offer already.
func tasksOnOffer(seats []*books.Seat, shape resources.Quantities) (tasks int) {
	task := place.Task{Shape: shape}
	for _, st := range seats {
		for o := range st.Offers() {
			tasks += task.Count(o.Resources(), MaxCount)
		}
	}
	return tasks
}

// searchForPieces serves the guarantee, or else the due, of a role that takes plain offers.
func (s *search) searchForPieces(r *books.Role) {
	ground, want := s.piecesOwedTo(r)
	if ground != 0 && s.scene == nil {
		s.setScene(nil)
		ground, want = s.piecesOwedTo(r) // now with the earlier plans counted
	}
	if ground == 0 {
		return
	}
	seats := slices.DeleteFunc(s.planner.Lines.ListeningSeats(r), func(st *books.Seat) bool {
		return st.Subscription().OnRequest
	})
	in := s.scene.searchForRole(r, seats, place.Task{})
	in.Dues.Own.Share = s.duesNow().of(&r.Own).DominantShare(s.scene.Total)
	in.Dues.OfScope.Share = in.Role.Scope.Due
	isWorthOffering := func(ag *preempt.Agent, room resources.Resources) bool {
		return firstAdmitting(seats, s.scene.agents[ag.Number]).Subscription().Minimum.MetBy(room)
	}
	terms := preempt.Terms{Grounds: ground, TakesHung: true, BreaksBudgets: s.scene.hasBudgets}
	found := in.Pieces(terms, want, isWorthOffering)
	if len(found.Victims) == 0 {
		s.fail(obstacle.NoVictims)
		return
	}
	s.add(eviction{role: r}, found)
}

// piecesOwedTo returns no ground if nothing is.
func (s *search) piecesOwedTo(r *books.Role) (ground preempt.Grounds, want resources.Quantities) {
	budget := r.Budget(ledger.Guaranteed)
	switch unmet := r.Account.Unmet(); {
	case !budget.Contains(unmet):
		return preempt.ForGuarantee, unmet
	case s.restraint.OwesProof(r):
		s.fail(obstacle.LeftUnused)
	case !s.isOwedShare(r, budget, resources.Quantities{}):
		s.fail(obstacle.HasItsDue)
	default:
		return preempt.ForFairShare, r.Account.Allowance().Clamp(s.duesNow().of(&r.Own).Sub(r.Own.Held()))
	}
	return 0, want
}
