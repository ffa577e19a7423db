package allocator

import (
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// lot is what one role may have of one agent in one pass. Cutting to the role's
// budget touches only plain scalars and a framework's capabilities touch only
// the rest, so the cut is made once for all of the role's frameworks.
type lot struct {
	portion
	agent *agent
	pass  pass
	// whole says that the lot is all that is free, and cut that the budget made it smaller.
	whole, cut bool
	// budget is set only if there is any quota or hold.
	budget ledger.Budget
	// source is what the pass hands out, if that is not simply what is free.
	source   *portion
	lendable resources.Resources
	// assortment, if not nil, has the source for each role.
	assortment *assortment
}

// openLot starts a lot, and reports false if no role need be asked.
func (s *state) openLot(l *lot, ag *agent, p pass) bool {
	return s.worthOffering(ag, &ag.free, true) && s.findSource(l, ag, p) && (p != fairPass || s.anyoneCouldTake(l))
}

// findSource finds what a pass hands out of ag, and reports false if that is nothing. It changes nothing but l.
func (s *state) findSource(l *lot, ag *agent, p pass) bool {
	l.agent, l.pass, l.source = ag, p, nil
	narrow := func(r resources.Resources) bool {
		source := measure(r)
		l.source = &source
		return !r.IsEmpty()
	}
	switch {
	case p == guaranteePass && !s.ledger.Needs(ag.free.plain):
		return false
	case p == revocablePass:
		return narrow(s.planner.openTo(ag, &anybody).Revocable())
	case p == lendingPass:
		l.lendable = s.lendable(ag).CutPlain(s.loanPool())
		return narrow(l.lendable.AsRevocable())
	case ag.free.special && s.passesTakeOnlyFirm() && ag.free.Has(resources.Resource.IsRevocable):
		return narrow(ag.free.Firm())
	}
	return true
}

// cutLot narrows the lot to a role, and reports false if none of its frameworks need be asked.
func (s *state) cutLot(l *lot, r *role) bool {
	if l.assortment != nil {
		l.source = l.assortment.partFor(r)
	}
	if !s.shareOut(l, r) {
		s.closeIfExhausted(r, l.pass)
		return false
	}
	if l.whole {
		return true
	}
	if l.cut {
		l.agent.blockedIn = s.cycle
	}
	// Without what is in other regions, the same budget may buy other things.
	if l.agent.remoteParts || l.pass == lendingPass || s.worthOffering(l.agent, &l.portion, false) {
		return true
	}
	if l.cut {
		s.closeIfExhausted(r, l.pass)
	}
	return false
}

// shareOut takes what the role may use and cuts it to its budget. It changes nothing but l.
// It reports false if this is the guarantee pass and the role is entitled to nothing.
func (s *state) shareOut(l *lot, r *role) bool {
	ag := l.agent
	l.portion, l.whole, l.cut = ag.free, true, false
	if l.source != nil {
		l.portion, l.whole = *l.source, false
	}
	if l.special {
		if mine := l.Filter(func(item resources.Resource) bool { return item.AllocatableTo(r.name) }); mine.Len() < l.Len() {
			l.portion, l.whole = measure(mine), false
		}
	}
	if l.pass == lendingPass && s.config.LoansWithinLimits {
		if within := l.Cap(r.loanAllowance(resources.Quantities{})); !within.Equal(l.Resources) {
			l.portion, l.cut = measure(within), true
		}
	}
	if l.pass > fairPass || s.ledger.IsEmpty() && ag.kept == nil {
		return true
	}
	t := taker{role: r, limit: never}
	reach := ledger.SurplusOnly
	if l.pass == guaranteePass {
		reach = ledger.Guaranteed
	}
	s.planner.fillBudget(&l.budget, &t, reach)
	if l.pass == guaranteePass && vec(&l.budget.Entitled).IsEmpty() {
		return false
	}
	if ag.kept != nil {
		if open := s.planner.keptFromOffers(ag, &t, l.budget.Entitled).Leaves(l.Resources); !open.Equal(l.Resources) {
			l.portion, l.whole, l.cut = measure(open), false, true
		}
	}
	if !vec(&l.budget.Amount).Contains(vec(&l.plain)) {
		l.portion, l.whole, l.cut = measure(l.CutPlain(l.budget.Amount)), false, true
	}
	return true
}

// servesGuarantee reports whether the pass may grant part: the guarantee pass needs it to hold something that the role is entitled to.
func (l *lot) servesGuarantee(part *portion) bool {
	return l.pass != guaranteePass || vec(&part.plain).Overlaps(vec(&l.budget.Entitled))
}

// borrowedFor returns the firm resources behind a grant of the lending pass.
func (l *lot) borrowedFor(g *grant) (source resources.Resources) {
	if l.pass != lendingPass {
		return source
	}
	return devices.Behind(g.Resources, l.lendable)
}
