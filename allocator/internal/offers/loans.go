package offers

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file says what may be lent to plain offers, and takes back what must not be lent at all: the guarantees and
// reservations of owners that take plain offers, and so do not say what they need, and what a role lends beyond its bound.
// For owners that work on request, see package reclaim.

// loanPool returns the plain scalars that may still be lent to plain offers: idle
// guarantees, as far as they are free and not withheld, and no plan counts on them.
func (c *Cycle) loanPool() resources.Quantities {
	if !c.books.Settings.LendIdle {
		return resources.Quantities{}
	}
	l := &c.books.Ledger
	idle := l.Required().Min(l.Available()).Sub(l.Withheld())
	if c.books.Totals.HasDevices() && !idle.IsEmpty() {
		idle = idle.Add(amounts.Models(l.Surplus())) // a guarantee of gpus is lent on any model that none names
	}
	return idle.Sub(l.Lent()).Min(l.LendableBesideKept(c.plans.Idle()))
}

// lendable returns the firm resources on an agent that a plain offer may borrow, as far as the pool of loans goes.
func (c *Cycle) lendable(ag *books.Agent) resources.Resources {
	borrower := timeline.Anybody()
	borrower.IsBorrowing = true
	return c.plans.OpenTo(ag, &borrower).Filter(c.books.Lending.MayLend)
}

// TakeBackLoans takes back as much as such owners are owed and cannot find free. Loans to plain offers go first, and then the
// tasks of roles that borrow. Of each, offers go first, newest first; then allocations, lowest priority and youngest first.
func TakeBackLoans(b *books.Books) {
	if !b.Lending.IsAnyOut() || !isAnyOwnerShort(b) {
		return
	}
	offered, running := dueLoans(b)
	books.RescindAll(offered, books.LoanRecalled)
	books.RecallAll(running, books.LoanRecalled)
}

func isAnyOwnerShort(b *books.Books) bool {
	// Without LendIdle, loans are left over from before a restart, and all go back.
	if !b.Settings.LendIdle || !lackOfWithheld(&b.Ledger).IsEmpty() {
		return true
	}
	if !b.Order.HasListeners() {
		return false
	}
	for name := range b.Ledger.Limited() {
		if !overdraft(b.Roles.Get(name)).IsEmpty() {
			return true
		}
	}
	return slices.ContainsFunc(b.Lending.Owners(), b.Lending.IsWantedBack)
}

// lackOfWithheld returns how much of the guarantees that are not to be lent is not free.
func lackOfWithheld(l *ledger.Ledger) resources.Quantities {
	return l.Withheld().Sub(l.Available().Sub(l.Lent()))
}

// overdraft returns how far borrowers keep the guarantees of frameworks that take plain offers from fitting under a role's limits.
func overdraft(r *books.Role) resources.Quantities {
	a := r.Account
	if !r.Branch.IsListening() || a.Owed().IsEmpty() {
		return resources.Quantities{}
	}
	overLimits := a.Quota().Limits.Excess(a.AllCharged().Add(a.Charged(ledger.OnLoan)))
	return a.UnusedLimits().Excess(a.Withheld()).Add(overLimits)
}

func dueLoans(b *books.Books) (offered []*books.Offer, running []*books.Allocation) {
	trial := b.Ledger.Try()
	defer trial.RollBack()
	giveBack := func(c books.Charged) {
		account := c.Seat.Role.Account
		trial.Free(account, c.Use, c.Used().PlainQuantities(), c.Booked().PlainQuantities())
		trial.Free(account, ledger.Recallable, c.Recallable, resources.Quantities{})
		trial.Free(account, ledger.OnLoan, c.LoanCharge(), resources.Quantities{})
	}
	lentOffers, lentTasks := recallable(b)
	for _, al := range lentTasks {
		if al.IsLeaving() || al.Recalled() != 0 && al.Loan().IsToOffer() {
			giveBack(al.Charged()) // it is on its way back
		}
	}
	for _, isToOffer := range [...]bool{true, false} {
		for _, o := range lentOffers {
			if o.Loan().IsToOffer() == isToOffer && helpsOwner(b, o.Charged()) {
				giveBack(o.Charged())
				offered = append(offered, o)
			}
		}
		for _, al := range lentTasks {
			if al.Recalled() == 0 && al.Loan().IsToOffer() == isToOffer && helpsOwner(b, al.Charged()) {
				giveBack(al.Charged())
				running = append(running, al)
			}
		}
	}
	return offered, running
}

// recallable returns all on active agents that an owner may have back, in the order in which it goes.
func recallable(b *books.Books) (offered []*books.Offer, running []*books.Allocation) {
	for ag := range b.Lending.Agents() {
		for o := range ag.Offers() {
			if o.MayBeRecalled() {
				offered = append(offered, o)
			}
		}
		for al := range ag.Allocations() {
			if ag.IsActive() && al.MayBeRecalled() {
				running = append(running, al)
			}
		}
	}
	slices.SortFunc(running, books.CheapestFirst)
	return books.NewestFirst(offered), running
}

// helpsOwner reports whether giving a holding back would help an owner that is short.
func helpsOwner(b *books.Books, c books.Charged) bool {
	isWanted := func(item resources.Resource) bool { return !b.Settings.LendIdle || b.Lending.IsWantedBack(item.Role()) }
	if c.Borrowed().Has(isWanted) {
		return true
	}
	// What a guarantee covers is not given back to anybody outside that role.
	borrowed := c.Recallable
	for r := c.Seat.Role; r != nil; r = r.Parent {
		if amounts.Overlap(borrowed.Add(c.LoanCharge()), overdraft(r)) {
			return true
		}
		borrowed = borrowed.Min(r.Account.Returnable())
	}
	return amounts.Overlap(borrowed.Add(c.Loan().Apart().PlainQuantities()), lackOfWithheld(&b.Ledger))
}
