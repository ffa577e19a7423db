package allocator

// This file holds what lets a cycle skip work. None of it changes an offer:
// forgetting all of it, as a restored allocator does, only costs time.

import (
	"github.com/allot/allot/allocator/internal/agenda"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/resources"
)

func (s *state) hasWork() bool {
	w, a := &s.work, &s.agenda
	switch {
	case !w.changed && !w.leftover:
		return false
	case !s.windows.toReview.IsEmpty() || s.planner.isWaiting() || s.lending.isAnyOut():
		return true
	}
	mayVisit := a.Len(agenda.Due) + a.Len(agenda.Blocked)
	if w.wakeRefused || s.config.LendIdle {
		mayVisit += a.Len(agenda.Refused)
	}
	if w.wakeTooSmall {
		mayVisit += a.Len(agenda.TooSmall)
	}
	return mayVisit > 0 && s.order.HasListeners()
}

// closeAgenda puts away the agents that the cycle has found nobody for.
func (s *state) closeAgenda() {
	for i, ag := range s.visited {
		s.visited[i] = nil
		switch blocked := ag.blockedIn == s.cycle; {
		case ag.ticket.Shelf() != agenda.Due:
		case !s.minimums.metBy(&ag.free, ag.meetsMinimum):
			s.agenda.Shelve(&ag.ticket, agenda.TooSmall)
		case ag.grantedIn == s.cycle || s.lessMayBeEasier(ag, blocked):
			// It stays due.
		case blocked:
			s.agenda.Shelve(&ag.ticket, agenda.Blocked)
		default:
			s.agenda.Shelve(&ag.ticket, agenda.Refused)
		}
	}
	s.visited = s.visited[:0]
	s.agenda.End()
	s.work.changed = false
	s.work.supply = s.supply()
	isAnyUnserved := s.agenda.Len(agenda.Due) > 0 || s.planner.isWaiting()
	mayHaveLoosened := s.work.wakeBlocked || s.config.LendIdle
	if len(s.made) > 0 && (isAnyUnserved || mayHaveLoosened) {
		s.work.leftover = true
	}
}

// lessMayBeEasier reports whether a smaller budget could get past a filter that a larger one did not: by leaving out
// an indivisible disk for another, or by changing what is trimmed. And a hold yields to a guarantee as less is free elsewhere.
func (s *state) lessMayBeEasier(ag *agent, blocked bool) bool {
	if blocked && ag.free.special && ag.free.Has(func(item resources.Resource) bool { return item.IsPlain() && item.IsIndivisible() }) {
		return true
	}
	if blocked && ag.refusals.Len() > 0 && ag.hasDevices {
		return true // once a request has taken the device that was refused, the budget buys another
	}
	if ag.kept != nil && !s.ledger.OwesNothing() {
		return true
	}
	// On a special agent, a cap can be filled up with something else once a budget starts to bind.
	mayBind := blocked || ag.free.special && !s.ledger.IsEmpty()
	if !mayBind || ag.refusals.Len() == 0 {
		return false
	}
	return s.minimums.hasCaps || s.config.CutRanges && ag.refusesSomeMembers()
}

// refusesSomeMembers reports whether a filter has members of ranges or sets, but not all that are free. Each
// grant under CutRanges has some, and how many rests on the budget, so only such a filter can hold and then fail.
func (ag *agent) refusesSomeMembers() bool {
	members := ag.free.Filter(hasMembers)
	for entry := range ag.refusals.All() {
		if entry.Refused.Has(hasMembers) && !entry.Refused.Contains(members) {
			return true
		}
	}
	return false
}

// anyoneIsEntitled reports false only if the rest of the guarantee pass would grant nothing.
func (s *state) anyoneIsEntitled() bool {
	return !s.ledger.OwesNothing() && s.order.HasListeners() && s.order.HasAny(fair.Entitled)
}

// anyoneHasAllowance reports false only if the rest of the fair pass would grant nothing.
func (s *state) anyoneHasAllowance(mayTopUp bool) bool {
	switch {
	case !s.order.HasListeners():
		return false
	case s.ledger.IsEmpty() || s.work.specialAgents > 0 || mayTopUp:
		return true
	}
	return s.order.HasAny(fair.Open) && (s.ledger.OwesNothing() || s.couldMeetMinimum(s.ledger.Surplus()))
}

// anyoneCouldTake reports false only if the fair pass would grant nothing of a lot, as its unreserved
// part is too little once cut to the surplus, and no listener can use its reservations.
func (s *state) anyoneCouldTake(l *lot) bool {
	ag, open := l.agent, l.uncut()
	if ag.free.special {
		if ag.remoteParts || open.Has(s.isWantedOrWhole) {
			return true
		}
		open = open.Filter(func(item resources.Resource) bool { return item.Role() == "" })
	} else if s.ledger.OwesNothing() {
		return true
	}
	if surplus := s.ledger.Surplus(); !surplus.Contains(ag.free.plain) {
		open, ag.blockedIn = open.CutPlain(surplus), s.cycle
	} else if !ag.free.special {
		return true
	}
	return s.worthOffering(ag, &portion{Resources: open}, false)
}

// passesTakeOnlyFirm reports true only if no seat could get anything revocable in the guarantee and fair passes.
func (s *state) passesTakeOnlyFirm() bool {
	return s.minimums.revocableSeats == 0 || s.config.SeparateRevocable
}

func (s *state) isWantedOrWhole(item resources.Resource) bool {
	if item.Role() == "" {
		return item.IsIndivisible()
	}
	return s.roles.Get(item.Role()).branch.IsListening()
}

// mayTopUp reports whether something below every minimum could still join an offer of this cycle.
func (s *state) mayTopUp(ag *agent) bool { return s.minimums.topUps && ag.grantedIn == s.cycle }

// worthOffering reports false only if no seat could be granted anything out of part, which may be all that is free on ag.
func (s *state) worthOffering(ag *agent, part *portion, isAllFree bool) bool {
	if part.IsEmpty() {
		return false
	}
	if s.mayTopUp(ag) {
		return true
	}
	if isAllFree {
		return s.minimums.metBy(part, ag.meetsMinimum)
	}
	return s.minimums.metBy(part, s.config.Minimum.MetBy(part.Resources))
}

// learn notes why a seat got nothing, where that saves or calls for later work.
func (s *state) learn(obstacle Obstacle, st *seat, l *lot, g *grant) {
	switch ag := l.agent; {
	case obstacle == Filtered && g.uncut:
		ag.refusals.Learn(st.number, ag.free.Resources)
	case obstacle == HadTurn && ag.waitingIn != s.cycle:
		ag.waitingIn = s.cycle
		s.waiting = append(s.waiting, ag)
	}
}
