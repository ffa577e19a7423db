package offers

import (
	"github.com/allot/allot/allocator/internal/agenda"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/resources"
)

// This file holds what lets a cycle skip work. None of it changes an offer:
// forgetting all of it, as a restored allocator does, only costs time.

// MayVisit reports false if a cycle would visit no agent for a plain offer.
func (c *Cycle) MayVisit() bool {
	agents := c.agenda.Len(agenda.Due) + c.agenda.Len(agenda.Blocked)
	if c.asleep.wakeRefused || c.books.Settings.LendIdle {
		agents += c.agenda.Len(agenda.Refused)
	}
	if c.asleep.wakeTooSmall {
		agents += c.agenda.Len(agenda.TooSmall)
	}
	return agents > 0 && c.books.Order.HasListeners()
}

func (c *Cycle) isDue(ag *books.Agent) bool { return c.visitOf(ag).ticket.Shelf() == agenda.Due }

// closeAgenda puts away the agents that the cycle has found nobody for.
func (c *Cycle) closeAgenda() {
	b := c.books
	for i, ag := range c.visited {
		c.visited[i] = nil
		v := c.visitOf(ag)
		switch isBlocked := v.blockedIn == b.Cycle(); {
		case v.ticket.Shelf() != agenda.Due:
		case !c.minimums.metBy(ag.Free(), ag.MeetsMinimum()):
			c.agenda.Shelve(&v.ticket, agenda.TooSmall)
		case ag.WasGranted() || c.lessMayBeEasier(ag, isBlocked):
		// It stays due.
		case isBlocked:
			c.agenda.Shelve(&v.ticket, agenda.Blocked)
		default:
			c.agenda.Shelve(&v.ticket, agenda.Refused)
		}
	}
	c.visited = c.visited[:0]
	c.agenda.End()
	b.Work.Changed = false
	c.asleep.supply = c.supply()
	isAnyUnserved := c.agenda.Len(agenda.Due) > 0 || c.planner.IsWaiting()
	mayHaveLoosened := c.asleep.wakeBlocked || b.Settings.LendIdle
	if len(b.Offers.Made()) > 0 && (isAnyUnserved || mayHaveLoosened) {
		b.Work.Leftover = true
	}
}

// lessMayBeEasier reports whether a smaller budget could get past a filter that a larger one did not: by leaving out an
// indivisible disk for another, or by changing what is trimmed. And a hold yields to a guarantee as less is free elsewhere.
func (c *Cycle) lessMayBeEasier(ag *books.Agent, isBlocked bool) bool {
	b, free, hasRefusals := c.books, ag.Free(), !ag.Refusals.IsEmpty()
	isPlainAndWhole := func(item resources.Resource) bool { return item.IsPlain() && item.IsIndivisible() }
	switch {
	case isBlocked && free.IsSpecial && free.Has(isPlainAndWhole):
		return true
	case isBlocked && hasRefusals && ag.HasDevices():
		return true // once a request has taken the device that was refused, the budget buys another
	case c.plans.KeepsRoomOn(ag) && !b.Ledger.OwesNothing():
		return true
	}
	// On a special agent, a cap can be filled up with something else once a budget starts to bind.
	mayBind := isBlocked || free.IsSpecial && !b.Ledger.IsEmpty()
	if !mayBind || !hasRefusals {
		return false
	}
	// Under CutRanges, how many members a grant has rests on the budget. So a filter that has only some can hold, and then fail.
	return c.minimums.hasCaps || b.Settings.CutRanges && ag.Refusals.CoverOnlySomeOf(free.Filter(items.HasMembers))
}

// anyoneIsEntitled reports false only if the rest of the guarantee pass would grant nothing.
func (c *Cycle) anyoneIsEntitled() bool {
	b := c.books
	return !b.Ledger.OwesNothing() && b.Order.HasListeners() && b.Order.HasAny(fair.Entitled)
}

// anyoneHasAllowance reports false only if the rest of the fair pass would grant nothing.
func (c *Cycle) anyoneHasAllowance(mayTopUp bool) bool {
	b := c.books
	switch {
	case !b.Order.HasListeners():
		return false
	case b.Ledger.IsEmpty() || b.Agents.AnyHasSpecialFree() || mayTopUp:
		return true
	}
	return b.Order.HasAny(fair.Open) && (b.Ledger.OwesNothing() || c.minimums.couldBeMet(b.Ledger.Surplus(), b))
}

// anyoneCouldTake reports false only if the fair pass would grant nothing of a lot, as its unreserved
// part is too little once cut to the surplus, and no listener can use its reservations.
func (c *Cycle) anyoneCouldTake(l *lot) bool {
	ag, open := l.agent, l.uncut()
	if ag.Free().IsSpecial {
		if ag.HasRemoteParts() || open.Has(c.isWantedOrWhole) {
			return true
		}
		open = open.Filter(items.IsUnreserved)
	} else if c.books.Ledger.OwesNothing() {
		return true
	}
	if surplus := c.books.Ledger.Surplus(); !surplus.Contains(ag.Free().Plain) {
		open = open.CutPlain(surplus)
		c.block(ag)
	} else if !ag.Free().IsSpecial {
		return true
	}
	return c.isWorthOffering(ag, &books.Portion{Resources: open}, false)
}

func (c *Cycle) isWantedOrWhole(item resources.Resource) bool {
	if items.IsUnreserved(item) {
		return item.IsIndivisible()
	}
	return c.books.Lending.IsWantedBack(item.Role())
}

// passesTakeOnlyFirm reports true only if no seat could get anything revocable in the guarantee and fair passes.
func (c *Cycle) passesTakeOnlyFirm() bool {
	return c.minimums.revocableSeats == 0 || c.books.Settings.SeparateRevocable
}

// mayTopUp reports whether something below every minimum could still join an offer of this cycle.
func (c *Cycle) mayTopUp(ag *books.Agent) bool { return c.minimums.mayTopUp && ag.WasGranted() }

// isWorthOffering reports false only if no seat could be granted anything out of part, which may be all that is free on ag.
func (c *Cycle) isWorthOffering(ag *books.Agent, part *books.Portion, isAllFree bool) bool {
	switch {
	case part.IsEmpty():
		return false
	case c.mayTopUp(ag):
		return true
	case isAllFree:
		return c.minimums.metBy(part, ag.MeetsMinimum())
	}
	return c.minimums.metBy(part, c.books.Settings.Minimum.MetBy(part.Resources))
}

// learn notes why a seat got nothing, where that saves or calls for later work.
func (c *Cycle) learn(found obstacle.Kind, st *books.Seat, l *lot, g *grant) {
	switch ag := l.agent; {
	case found == obstacle.Filtered && g.isUncut:
		ag.Refusals.Learn(st, ag.Free().Resources)
	case found == obstacle.HadTurn && c.visitOf(ag).waitingIn != c.books.Cycle():
		c.visitOf(ag).waitingIn = c.books.Cycle()
		c.waiting = append(c.waiting, ag)
	}
}
