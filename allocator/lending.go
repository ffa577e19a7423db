package allocator

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// This file keeps the loans of Config.LendIdle that are marked: firm resources that are taken from what is free, and shown
// to the borrower as revocable. Those are all loans to plain offers, and the reservations that a request borrows.
// An idle guarantee needs no mark to be lent to a request: see borrowing.go.
//
// The agent's total, and so its estimate, stays as it is. Plain scalars that are lent
// to a plain offer still count as available headroom, so that changes nobody's budget.
type lending struct {
	agents list.List[*agent] // those with loans
	// reserved counts the agents' lent items by the role that they are reserved to.
	reserved map[string]int
	// recallable counts the tasks that are, running or on offer.
	recallable int
}

// isAnyOut reports false if there is nothing to recall.
func (l *lending) isAnyOut() bool { return !l.agents.IsEmpty() || l.recallable > 0 }

type loan struct {
	source resources.Resources
	// isUse says that it is for a request, and so counts as its role's use like any other resources.
	isUse bool
}

// apart returns what of the loan is not in its borrower's quota.
func (l *loan) apart() resources.Resources {
	switch {
	case l == nil:
		return resources.Resources{}
	case l.isUse:
		return l.source.Filter(isReserved)
	}
	return l.source
}

// isToOffer reports whether the booking has a loan that was made in a plain offer.
func (l *loan) isToOffer() bool { return l != nil && !l.isUse }

type agentLoans struct {
	sources resources.Resources // the sum of loan.apart
	link    list.Link[*agent]
}

func (l *agentLoans) plain() (q resources.Quantities) {
	if l != nil {
		q = l.sources.PlainQuantities()
	}
	return q
}

// lent returns what is lent on the agent, and is not in any borrower's quota.
func (ag *agent) lent() resources.Resources {
	if ag.loans == nil {
		return resources.Resources{}
	}
	return ag.loans.sources
}

// lend and repay are for books.go.
func (s *state) lend(h *booking, more loan) {
	if h.loan == nil {
		h.loan = &loan{isUse: more.isUse}
	}
	h.loan.source = h.loan.source.Add(more.source)
	h.seat.role.account.Charge(ledger.OnLoan, s.chargeOfLoan(&more))
	h.seat.role.countLoan(resources.Quantities.Add, &more)
	s.setLent(h.agent, h.agent.lent().Add(more.apart()))
}

func (s *state) repay(h *booking) {
	h.seat.role.account.Refund(ledger.OnLoan, s.chargeOfLoan(h.loan))
	h.seat.role.countLoan(resources.Quantities.Sub, h.loan)
	s.setLent(h.agent, h.agent.lent().Sub(h.loan.apart()))
}

func (r *role) countLoan(change func(sum, amount resources.Quantities) resources.Quantities, l *loan) {
	for amount := l.apart().Quantities(); r != nil; r = r.parent {
		r.loans = change(r.loans, amount)
	}
}

// chargeOfLoan returns what a loan, which may be nil, counts against its borrower's limits beside its other charges.
func (s *state) chargeOfLoan(l *loan) (charge resources.Quantities) {
	if l != nil && (l.isUse || s.config.LoansWithinLimits) {
		charge = amounts.WithModels(l.apart())
	}
	return charge
}

func (s *state) setLent(ag *agent, sources resources.Resources) {
	if ag.active {
		s.ledger.CountLent(ag.loans.plain(), -1)
		s.ledger.CountLent(sources.PlainQuantities(), +1)
	}
	s.lending.countReserved(ag.lent(), -1)
	s.lending.countReserved(sources, +1)
	if ag.loans == nil {
		ag.loans = &agentLoans{}
		s.lending.agents.Push(&ag.loans.link, ag)
	}
	ag.loans.sources = sources
	if sources.IsEmpty() {
		ag.loans.link.Remove()
		ag.loans = nil
	}
}

func (l *lending) countReserved(sources resources.Resources, change int) {
	for item := range sources.Filter(isReserved).All() {
		if l.reserved == nil {
			l.reserved = map[string]int{}
		}
		l.reserved[item.Role()] += change
		if l.reserved[item.Role()] == 0 {
			delete(l.reserved, item.Role())
		}
	}
}

// loanPool returns the plain scalars that may still be lent to plain offers: idle
// guarantees, as far as they are free and not withheld, and no plan counts on them.
func (s *state) loanPool() resources.Quantities {
	if !s.config.LendIdle {
		return resources.Quantities{}
	}
	l := &s.ledger
	idle := l.Required().Min(l.Available()).Sub(l.Withheld())
	if s.deviceAgents > 0 && !idle.IsEmpty() {
		idle = idle.Add(amounts.Models(l.Surplus())) // a guarantee of gpus is lent on any model that none names
	}
	return idle.Sub(l.Lent()).Min(l.LendableBesideKept(s.planner.plans.idle))
}

// canBeLent is false for disk, as data cannot be recalled.
func canBeLent(item resources.Resource) bool {
	return !item.IsRevocable() && !hasMembers(item) && item.Name() != "disk" && item.Provider() == ""
}

// mayLend reports whether an item may be lent while it is free, leaving guarantees aside.
func (s *state) mayLend(item resources.Resource) bool {
	return canBeLent(item) && !s.isWantedBack(item.Role()) && !s.roles.Get(item.Role()).withholds(item.Name())
}

// lendable returns the firm resources on ag that a plain offer may borrow, as far as the pool of loans goes.
func (s *state) lendable(ag *agent) resources.Resources {
	return s.planner.openTo(ag, &taker{limit: never, isBorrowing: true}).Filter(s.mayLend)
}

// isWantedBack reports whether a framework that takes plain offers could use what is reserved to a role.
func (s *state) isWantedBack(role string) bool {
	r := s.roles.Get(role)
	return r != nil && r.branch.IsListening()
}

// updateWanted must follow each change to whether a seat of the role takes plain offers. Such a framework could draw on the
// guarantees above it without saying how much, so those are not lent. One that works on request has loans recalled as it needs them.
func (s *state) updateWanted(r *role) {
	if !s.config.LendIdle {
		return
	}
	for above := r; above != nil; above = above.parent {
		above.account.SetWanted(above.branch.IsListening())
		if above.outlook != nil {
			above.outlook.SetWanted(above.branch.IsListening())
		}
	}
	s.planner.lenderChanged(r)
}

// withholds reports whether the role or an ancestor bounds what it lends of a name.
func (r *role) withholds(name string) bool {
	for ; r != nil; r = r.parent {
		if _, isBounded := r.account.Quota().Lends.Get(name); isBounded {
			return true
		}
	}
	return false
}

// loanAllowance returns how much more the role may run, if it is a loan. It may use the quota that its own plan keeps.
func (r *role) loanAllowance(keptForIt resources.Quantities) (allowance resources.Limits) {
	for ; r != nil; r = r.parent {
		kept := r.account.Charged(ledger.Kept).Sub(keptForIt)
		allowance = allowance.Min(r.account.UnusedLimits().Sub(r.account.Withheld()).Sub(kept))
	}
	return allowance
}
