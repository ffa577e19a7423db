package offers

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// lot is what one role may have of one agent in one pass. Cutting to the role's
// budget touches only plain scalars and a framework's capabilities touch only
// the rest, so the cut is made once for all of the role's frameworks.
type lot struct {
	books.Portion
	agent *books.Agent
	pass  pass
	// isAllFree says that the lot is all that is free, and isCut that the budget made it smaller.
	isAllFree, isCut bool
	// budget is set only if there is any quota or hold.
	budget ledger.Budget
	// source is what the pass hands out, if that is not simply what is free.
	source   *books.Portion
	lendable resources.Resources
	// assortment, if not nil, has the source for each role.
	assortment *assortment
}

// openLot starts a lot, and reports false if no role need be asked.
func (c *Cycle) openLot(l *lot, ag *books.Agent, p pass) bool {
	if !c.isWorthOffering(ag, ag.Free(), true) || !c.findSource(l, ag, p) {
		return false
	}
	return p != fairPass || c.anyoneCouldTake(l)
}

// findSource finds what a pass hands out of ag, and reports false if that is nothing. It changes nothing but l.
func (c *Cycle) findSource(l *lot, ag *books.Agent, p pass) bool {
	l.agent, l.pass, l.source = ag, p, nil
	narrow := func(r resources.Resources) bool {
		l.source = new(books.Measure(r))
		return !r.IsEmpty()
	}
	switch free := ag.Free(); {
	case p == guaranteePass && !c.books.Ledger.Needs(free.Plain):
		return false
	case p == revocablePass:
		return narrow(c.plans.OpenToAll(ag).Revocable())
	case p == lendingPass:
		l.lendable = c.lendable(ag).CutPlain(c.loanPool())
		return narrow(l.lendable.AsRevocable())
	case free.IsSpecial && c.passesTakeOnlyFirm() && free.Has(resources.Resource.IsRevocable):
		return narrow(free.Firm())
	}
	return true
}

// cutLot narrows the lot to a role, and reports false if none of its frameworks need be asked.
func (c *Cycle) cutLot(l *lot, r *books.Role) bool {
	if l.assortment != nil {
		l.source = l.assortment.partFor(r)
	}
	if !c.shareOut(l, r) {
		c.closeIfExhausted(r, l.pass)
		return false
	}
	if l.isAllFree {
		return true
	}
	if l.isCut {
		c.block(l.agent)
	}
	// Without what is in other regions, the same budget may buy other things.
	if l.agent.HasRemoteParts() || l.pass == lendingPass || c.isWorthOffering(l.agent, &l.Portion, false) {
		return true
	}
	if l.isCut {
		c.closeIfExhausted(r, l.pass)
	}
	return false
}

// shareOut takes what the role may use and cuts it to its budget. It changes nothing but l.
// It reports false if this is the guarantee pass and the role is entitled to nothing.
func (c *Cycle) shareOut(l *lot, r *books.Role) bool {
	ag := l.agent
	l.Portion, l.isAllFree, l.isCut = *ag.Free(), true, false
	if l.source != nil {
		l.Portion, l.isAllFree = *l.source, false
	}
	if l.IsSpecial {
		mine := l.Filter(func(item resources.Resource) bool { return item.AllocatableTo(r.Name) })
		if mine.Len() < l.Len() {
			l.Portion, l.isAllFree = books.Measure(mine), false
		}
	}
	if l.pass == lendingPass && c.books.Settings.LoansWithinLimits {
		l.cutTo(l.Cap(r.LoanAllowance(resources.Quantities{}).Min(c.plans.Calendar.LimitsBesideBookings(r))))
	}
	hasKeptRoom := c.plans.KeepsRoomOn(ag)
	if l.pass > fairPass || c.books.Ledger.IsEmpty() && !hasKeptRoom {
		return true
	}
	t, reach := timeline.ForRole(r), ledger.SurplusOnly
	if l.pass == guaranteePass {
		reach = ledger.Guaranteed
	}
	c.plans.FillBudget(&l.budget, &t, reach)
	if l.pass == guaranteePass && amounts.InPlace(&l.budget.Entitled).IsEmpty() {
		return false
	}
	if hasKeptRoom {
		l.cutTo(c.plans.KeptFromOffers(ag, &t, l.budget.Entitled).Leaves(l.Resources))
	}
	if !amounts.InPlace(&l.budget.Amount).Contains(amounts.InPlace(&l.Plain)) {
		l.Set(l.CutPlain(l.budget.Amount))
		l.isAllFree, l.isCut = false, true
	}
	return true
}

// cutTo makes the lot smaller, unless part is all of it.
func (l *lot) cutTo(part resources.Resources) {
	if !part.Equal(l.Resources) {
		l.Portion, l.isAllFree, l.isCut = books.Measure(part), false, true
	}
}

// uncut returns all that the pass hands out.
func (l *lot) uncut() resources.Resources {
	if l.source != nil {
		return l.source.Resources
	}
	return l.agent.Free().Resources
}

// servesGuarantee reports whether the pass may grant part. In the guarantee pass it must hold something that the role is entitled to.
func (l *lot) servesGuarantee(part *books.Portion) bool {
	return l.pass != guaranteePass || amounts.InPlace(&part.Plain).Overlaps(amounts.InPlace(&l.budget.Entitled))
}

// borrowedFor returns the firm resources behind a grant of the lending pass.
func (l *lot) borrowedFor(g *grant) (source resources.Resources) {
	if l.pass != lendingPass {
		return source
	}
	return devices.Behind(g.Resources, l.lendable)
}
