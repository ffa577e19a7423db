package books

import (
	"iter"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// This file keeps the loans of Settings.LendIdle that are marked: firm resources that are taken from what is free, and shown
// to the borrower as revocable. Those are all loans to plain offers, and the reservations that a request borrows.
// An idle guarantee needs no mark to be lent to a request: see borrowing.go.
//
// The agent's total, and so its estimate, stays as it is. Plain scalars that are lent
// to a plain offer still count as available headroom, so that changes nobody's budget.

// Lending knows what is lent, and what may be.
type Lending struct {
	books  *Books
	agents list.List[*Agent] // those with loans
	// reserved counts the agents' lent items by the role that they are reserved to.
	reserved map[string]int
	// recallable counts the tasks that are, running or on offer.
	recallable int
}

// IsAnyOut reports false if there is nothing to recall.
func (l *Lending) IsAnyOut() bool { return !l.agents.IsEmpty() || l.recallable > 0 }

// Agents yields at least those on which anything may be recalled.
func (l *Lending) Agents() iter.Seq[*Agent] {
	if l.recallable > 0 {
		return l.books.Agents.ByArrival()
	}
	return l.agents.All()
}

// Owners returns the roles of which a reservation is lent, by name.
func (l *Lending) Owners() []string { return list.SortedKeys(l.reserved) }

// HasOwners reports whether there is any such role.
func (l *Lending) HasOwners() bool { return len(l.reserved) > 0 }

// MayLend reports whether an item may be lent while it is free, leaving guarantees aside.
func (l *Lending) MayLend(item resources.Resource) bool {
	return items.CanBeLent(item) && !l.IsWantedBack(item.Role()) && !l.books.Roles.Get(item.Role()).withholds(item.Name())
}

// IsWantedBack reports whether a framework that takes plain offers could use what is reserved to a role.
func (l *Lending) IsWantedBack(role string) bool {
	r := l.books.Roles.Get(role)
	return r != nil && r.Branch.IsListening()
}

// Loan is firm resources that a holding shows as revocable.
type Loan struct {
	Source resources.Resources
	// IsUse says that it is for a request, and so counts as its role's use like any other resources.
	IsUse bool
}

// Apart returns what of a loan, which may be nil, is not in its borrower's quota.
func (l *Loan) Apart() resources.Resources {
	switch {
	case l == nil:
		return resources.Resources{}
	case l.IsUse:
		return l.Source.Filter(items.IsReserved)
	}
	return l.Source
}

// IsToOffer reports whether there is a loan, and it was made in a plain offer.
func (l *Loan) IsToOffer() bool { return l != nil && !l.IsUse }

// charge returns what a loan, which may be nil, counts against its borrower's limits beside its other charges.
func (l *Loan) charge(settings *Settings) (charge resources.Quantities) {
	if l != nil && (l.IsUse || settings.LoansWithinLimits) {
		charge = amounts.WithModels(l.Apart())
	}
	return charge
}

// LoanCharge returns what it is charged for ledger.OnLoan.
func (held *Holding) LoanCharge() resources.Quantities {
	return held.loan.charge(&held.Agent.books.Settings)
}

type agentLoans struct {
	sources resources.Resources // the sum of Loan.Apart
	link    list.Link[*Agent]
}

// Lent returns what is lent on the agent, and is not in any borrower's quota.
func (ag *Agent) Lent() resources.Resources {
	if ag.loans == nil {
		return resources.Resources{}
	}
	return ag.loans.sources
}

// HasLoans reports whether Lent has anything.
func (ag *Agent) HasLoans() bool { return ag.loans != nil }

// Loans returns what is so lent to the role and its descendants.
func (r *Role) Loans() resources.Quantities { return r.loans }

// lend and repay are for door.go.
func (held *Holding) lend(more Loan) {
	ag, r := held.Agent, held.Seat.Role
	if held.loan == nil {
		held.loan = &Loan{IsUse: more.IsUse}
	}
	held.loan.Source = held.loan.Source.Add(more.Source)
	r.Account.Charge(ledger.OnLoan, more.charge(&ag.books.Settings))
	for ; r != nil; r = r.Parent {
		r.loans = r.loans.Add(more.Apart().Quantities())
	}
	ag.books.Lending.setLent(ag, ag.Lent().Add(more.Apart()))
}

func (held *Holding) repay() {
	ag, r, apart := held.Agent, held.Seat.Role, held.loan.Apart()
	r.Account.Refund(ledger.OnLoan, held.LoanCharge())
	for ; r != nil; r = r.Parent {
		r.loans = r.loans.Sub(apart.Quantities())
	}
	ag.books.Lending.setLent(ag, ag.Lent().Sub(apart))
}

func (l *Lending) setLent(ag *Agent, sources resources.Resources) {
	if ag.isActive {
		l.books.Ledger.CountLent(ag.Lent().PlainQuantities(), -1)
		l.books.Ledger.CountLent(sources.PlainQuantities(), +1)
	}
	l.countReserved(ag.Lent(), -1)
	l.countReserved(sources, +1)
	if ag.loans == nil {
		ag.loans = &agentLoans{}
		l.agents.Push(&ag.loans.link, ag)
	}
	ag.loans.sources = sources
	if sources.IsEmpty() {
		ag.loans.link.Remove()
		ag.loans = nil
	}
}

func (l *Lending) countReserved(sources resources.Resources, change int) {
	for item := range sources.Filter(items.IsReserved).All() {
		if l.reserved == nil {
			l.reserved = map[string]int{}
		}
		countName(l.reserved, item.Role(), change)
	}
}

// updateWanted must follow each change to whether a seat of the role takes plain offers. Such a framework could draw on the
// guarantees above it without saying how much, so those are not lent. One that works on request has loans recalled as it needs.
func (r *Role) updateWanted() {
	for ; r != nil && r.books.Settings.LendIdle; r = r.Parent {
		r.Account.SetWanted(r.Branch.IsListening())
	}
}

// withholds reports whether the role or an ancestor bounds what it lends of a name.
func (r *Role) withholds(name string) bool {
	for ; r != nil; r = r.Parent {
		if _, isBounded := r.Account.Quota().Lends.Get(name); isBounded {
			return true
		}
	}
	return false
}

// LoanAllowance returns how much more the role may run, if it is a loan. It may use the quota that its own plan keeps.
func (r *Role) LoanAllowance(keptForIt resources.Quantities) (allowance resources.Limits) {
	for ; r != nil; r = r.Parent {
		kept := r.Account.Charged(ledger.Kept).Sub(keptForIt)
		allowance = allowance.Min(r.Account.UnusedLimits().Sub(r.Account.Withheld()).Sub(kept))
	}
	return allowance
}
