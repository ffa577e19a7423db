package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// This file takes back what must not be lent: the guarantees and reservations of owners that take plain offers, and so do
// not say what they need, and what a role lends beyond its bound. For owners that work on request, see plan_loans.go.

// takeBackLoans takes back as much as such owners are owed and cannot find free. Loans to plain offers go first, and then the
// tasks of roles that borrow. Of each, offers go first, newest first; then allocations, lowest priority and youngest first.
func (s *state) takeBackLoans() {
	if !s.lending.isAnyOut() || !s.isAnyOwnerShort() {
		return
	}
	offers, allocations := s.dueLoans()
	s.rescindAll(offers, LoanRecalled)
	s.recallAll(allocations, LoanRecalled)
}

func (s *state) isAnyOwnerShort() bool {
	// Without LendIdle, loans are left over from before a restart, and all go back.
	if !s.config.LendIdle || !s.lackOfWithheld().IsEmpty() {
		return true
	}
	if !s.order.HasListeners() {
		return false
	}
	for name := range s.ledger.Limited() {
		if !s.roles.Get(name).overdraft().IsEmpty() {
			return true
		}
	}
	return slices.ContainsFunc(sortedKeys(s.lending.reserved), s.isWantedBack)
}

// lackOfWithheld returns how much of the guarantees that are not to be lent is not free.
func (s *state) lackOfWithheld() resources.Quantities {
	return s.ledger.Withheld().Sub(s.ledger.Available().Sub(s.ledger.Lent()))
}

// overdraft returns how far borrowers keep the guarantees of frameworks that take plain offers from fitting under the role's limits.
func (r *role) overdraft() resources.Quantities {
	a := r.account
	if !r.branch.IsListening() || a.Owed().IsEmpty() {
		return resources.Quantities{}
	}
	return a.UnusedLimits().Excess(a.Withheld()).Add(a.Quota().Limits.Excess(a.AllCharged().Add(a.Charged(ledger.OnLoan))))
}

// debt is an offer or an allocation that may have to be given back.
type debt struct {
	*booking
	use        ledger.Use
	recallable resources.Quantities
}

func (o *offer) asDebt() debt { return debt{&o.booking, ledger.Offered, o.recallableCharge()} }

func (al *allocation) asDebt() debt {
	return debt{&al.booking, ledger.Allocated, al.recallableCharge()}
}

func (s *state) dueLoans() (offers []*offer, allocations []*allocation) {
	trial := s.ledger.Try()
	defer trial.RollBack()
	giveBack := func(d debt) {
		account := d.seat.role.account
		trial.Free(account, d.use, d.used().PlainQuantities(), d.booked().PlainQuantities())
		trial.Free(account, ledger.Recallable, d.recallable, resources.Quantities{})
		trial.Free(account, ledger.OnLoan, s.chargeOfLoan(d.loan), resources.Quantities{})
	}
	candidateOffers, candidates := s.debts()
	for _, al := range candidates {
		if al.isLeaving() || al.recalled != 0 && al.loan.isToOffer() {
			giveBack(al.asDebt()) // it is on its way back
		}
	}
	for _, isToOffer := range [...]bool{true, false} {
		for _, o := range candidateOffers {
			if o.loan.isToOffer() == isToOffer && s.isDue(o.asDebt()) {
				giveBack(o.asDebt())
				offers = append(offers, o)
			}
		}
		for _, al := range candidates {
			if al.recalled == 0 && al.loan.isToOffer() == isToOffer && s.isDue(al.asDebt()) {
				giveBack(al.asDebt())
				allocations = append(allocations, al)
			}
		}
	}
	return offers, allocations
}

// debts returns all that is recallable or has a loan, on active agents, in the order in which it goes.
func (s *state) debts() (offers []*offer, allocations []*allocation) {
	agents := s.lending.agents.All()
	if s.lending.recallable > 0 {
		agents = s.arrivals.All()
	}
	for ag := range agents {
		for o := range ag.offers.All() {
			if o.mayBeRecalled() {
				offers = append(offers, o)
			}
		}
		for al := range ag.allocations.All() {
			if ag.active && al.mayBeRecalled() {
				allocations = append(allocations, al)
			}
		}
	}
	slices.SortFunc(allocations, leastValuableFirst)
	return newestFirst(offers), allocations
}

// isDue reports whether giving a debt back would help an owner that is short.
func (s *state) isDue(d debt) bool {
	isWanted := func(item resources.Resource) bool { return !s.config.LendIdle || s.isWantedBack(item.Role()) }
	if d.borrowed().Has(isWanted) {
		return true
	}
	// What a guarantee covers is not given back to anybody outside that role.
	borrowed := d.recallable
	for r := d.seat.role; r != nil; r = r.parent {
		if amounts.Overlap(borrowed.Add(s.chargeOfLoan(d.loan)), r.overdraft()) {
			return true
		}
		borrowed = borrowed.Min(r.account.Returnable())
	}
	return amounts.Overlap(borrowed.Add(d.loan.apart().PlainQuantities()), s.lackOfWithheld())
}

// leastValuableFirst orders by priority, then youngest first.
func leastValuableFirst(a, b *allocation) int {
	return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(b.start, a.start), cmp.Compare(a.id, b.id))
}
