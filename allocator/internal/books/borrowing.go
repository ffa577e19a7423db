package books

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// A role borrows, and a task does not. Under Settings.LendIdle, a task of a Revocable request is recallable: it has agreed to
// go at once for an owner. It gets ordinary resources, which count as its role's use like any others, and the ledger lets it
// reach into idle guarantees. Whether it must go is decided when an owner needs room, by what its role then uses.
//
// This file keeps the count of what is recallable, and sees that no task slips out of it with what others are guaranteed.

// IsRecallable reports whether it has so agreed.
func (al *Allocation) IsRecallable() bool { return al.isRecallable }

// MayBeRecalled reports whether an owner may have it ended at any age.
func (al *Allocation) MayBeRecalled() bool {
	return al.isRecallable && !al.isProtected || al.loan != nil
}

// MayBeRecalled reports whether an owner may have it rescinded.
func (o *Offer) MayBeRecalled() bool { return o.loan != nil || o.hasRecallableTask() }

func (o *Offer) hasRecallableTask() bool {
	return slices.ContainsFunc(o.placements, func(placed Placement) bool { return placed.IsRecallable })
}

// Charged returns how its role's account counts it.
func (o *Offer) Charged() Charged {
	return Charged{&o.Holding, ledger.Offered, o.recallableCharge(), o.protectedCharge()}
}

// Charged returns how its role's account counts it.
func (al *Allocation) Charged() Charged {
	return Charged{&al.Holding, ledger.Allocated, al.recallableCharge(), al.protectedCharge()}
}

func (al *Allocation) recallableCharge() (charge resources.Quantities) {
	if al.isRecallable && !al.isProtected {
		charge = ledger.RecallablePart(al.Used().PlainQuantities())
	}
	return charge
}

func (placed *Placement) recallableCharge() (charge resources.Quantities) {
	if placed.IsRecallable {
		charge = ledger.RecallablePart(placed.Resources.PlainQuantities())
	}
	return charge
}

func (o *Offer) recallableCharge() (charge resources.Quantities) {
	for i := range o.placements {
		charge = charge.Add(o.placements[i].recallableCharge())
	}
	return charge
}

// setRecallable must clear the flag before any change to an allocation's resources or protection, and set it again afterwards.
func (al *Allocation) setRecallable(isRecallable bool) {
	switch {
	case al.isRecallable == isRecallable:
	case isRecallable:
		al.isRecallable = true
		al.Seat.Role.countRecallable(al.recallableCharge(), +1)
	default:
		al.Seat.Role.countRecallable(al.recallableCharge(), -1)
		al.isRecallable = false
	}
}

// countRecallable is for a task that comes (+1) or goes (-1).
func (r *Role) countRecallable(charge resources.Quantities, change int) {
	r.books.Lending.recallable += change
	r.debtorsChanged()
	if change > 0 {
		r.Account.Charge(ledger.Recallable, charge)
	} else {
		r.Account.Refund(ledger.Recallable, charge)
	}
}

// MarkRecallable says which launches will be, once each has its placement.
// One that fills no placement is, if anything that was offered with it is.
func (a *Acceptance) MarkRecallable() {
	if a.Agent.books.Lending.recallable == 0 {
		return
	}
	for i := range a.Launches {
		if l := &a.Launches[i]; l.Placement != nil && l.Loan.Source.IsEmpty() {
			l.Loan.IsUse = l.Placement.IsRecallable
		} else {
			l.Loan.IsUse = slices.ContainsFunc(a.Offers, (*Offer).hasRecallableTask)
		}
	}
}

// madeFirm returns how much of what was offered as recallable the accept puts beyond recall: by
// protecting a task, by reserving it, or by giving it to a task that has not agreed.
func (a *Acceptance) madeFirm() resources.Quantities {
	var recallable resources.Quantities
	for _, o := range a.Offers {
		recallable = recallable.Add(o.recallableCharge())
	}
	if recallable.IsEmpty() {
		return recallable
	}
	var firm resources.Quantities
	if a.IsConverted {
		firm = a.Agent.total.PlainQuantities().Sub(a.Total.PlainQuantities())
	}
	for i := range a.Launches {
		if l := &a.Launches[i]; l.Protected || !l.Loan.IsUse {
			firm = firm.Add(l.Resources.PlainQuantities())
		}
	}
	if firm.IsEmpty() {
		return firm
	}
	// A launch may also have what the accept has unreserved, which was never recallable.
	return firm.Sub(a.Offered.PlainQuantities().Sub(recallable)).Min(recallable)
}

// CheckMadeFirm returns an error if accepts would put beyond recall what others are guaranteed.
func (l *Lending) CheckMadeFirm(accepts ...*Acceptance) error {
	if l.recallable == 0 {
		return nil
	}
	trial := l.books.Ledger.Try()
	defer trial.RollBack()
	for _, a := range accepts {
		if err := a.Seat.Role.makeFirm(trial, ledger.Offered, a.madeFirm()); err != nil {
			return fmt.Errorf("offer %d: %w", a.Offers[0].ID, err)
		}
	}
	return nil
}

// CheckProtection returns an error if protecting it, with those resources, would do so.
func (al *Allocation) CheckProtection(with resources.Resources) error {
	trial := al.Agent.books.Ledger.Try()
	defer trial.RollBack()
	staying := al.recallableCharge().Min(with.PlainQuantities())
	if err := al.Seat.Role.makeFirm(trial, ledger.Allocated, staying); err != nil {
		return fmt.Errorf("allocation %q: %w", al.ID, err)
	}
	return nil
}

// makeFirm changes a ledger as if part of a role's charge were no longer recallable.
// It fails unless the role could be given that much for good.
func (r *Role) makeFirm(trial *ledger.Trial, use ledger.Use, charge resources.Quantities) error {
	if charge.IsEmpty() {
		return nil
	}
	trial.Free(r.Account, use, charge, charge)
	trial.Free(r.Account, ledger.Recallable, charge, resources.Quantities{})
	if over := charge.Sub(r.Budget(ledger.Firm)); !over.IsEmpty() {
		return check.Invalidf("operation",
			"role %q borrows %q of others' guarantees, so that cannot be protected or reserved", r.Name, over)
	}
	trial.Take(r.Account, use, charge, charge)
	return nil
}

// BorrowsFrom reports whether a role that is within its guarantee could recall it, as no guarantee of its own covers it.
func (al *Allocation) BorrowsFrom(owner *Role) bool {
	if al.loan != nil {
		return true
	}
	common := al.Seat.Role.CommonWith(owner)
	sharesOwnersGuarantee := common != nil && owner.Guarantor().Depth() <= common.Depth()
	if !al.MayBeRecalled() || al.Seat.Role == owner || sharesOwnersGuarantee {
		return false
	}
	charge := al.resources.PlainQuantities()
	// A guarantee of any gpus gives no right to a model that the owner is owed.
	names := amounts.InNamesOf(amounts.Models(charge), owner.Account.Unmet())
	if names.IsEmpty() {
		names = amounts.WithoutModels(charge)
	}
	return !al.IsShieldedFrom(owner, names)
}

// IsShieldedFrom reports whether a guarantee on which another role does not draw keeps it from being taken for some names.
func (al *Allocation) IsShieldedFrom(other *Role, names resources.Quantities) bool {
	charge, common := al.resources.PlainQuantities(), al.Seat.Role.CommonWith(other)
	for r := al.Seat.Role; r != common; r = r.Parent {
		if r.Account.Protects(charge, names, resources.Quantities{}) {
			return true
		}
	}
	return false
}
