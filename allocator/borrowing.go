package allocator

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// A role borrows, and a task does not. Under Config.LendIdle, a task of a Revocable request is recallable: it has agreed to
// go at once for an owner. It gets ordinary resources, which count as its role's use like any others, and the ledger lets it
// reach into idle guarantees. Whether it must go is decided when an owner needs room, by what its role then uses.
//
// This file keeps the count of what is recallable, and sees that no task slips out of it with what others are guaranteed.

// isRecallable reports whether its tasks will be.
func (r *request) isRecallable() bool { return r.seat.mayBorrow && r.Revocable }

// reach returns what the budget of its tasks may draw on.
func (r *request) reach() ledger.Reach {
	if r.isRecallable() {
		return ledger.Borrowing
	}
	return ledger.Firm
}

// mayBeRecalled reports whether an owner may have it ended at any age.
func (al *allocation) mayBeRecalled() bool { return al.isRecallable && !al.protected || al.loan != nil }

func (o *offer) mayBeRecalled() bool { return o.loan != nil || o.hasRecallableTask() }

func (o *offer) hasRecallableTask() bool {
	return slices.ContainsFunc(o.placements, func(placed placement) bool { return placed.isRecallable })
}

// recallableCharge returns what it is charged for ledger.Recallable.
func (al *allocation) recallableCharge() (charge resources.Quantities) {
	if al.isRecallable && !al.protected {
		charge = ledger.RecallablePart(al.used().PlainQuantities())
	}
	return charge
}

func (placed *placement) recallableCharge() (charge resources.Quantities) {
	if placed.isRecallable {
		charge = ledger.RecallablePart(placed.resources.PlainQuantities())
	}
	return charge
}

func (o *offer) recallableCharge() (charge resources.Quantities) {
	for i := range o.placements {
		charge = charge.Add(o.placements[i].recallableCharge())
	}
	return charge
}

// setRecallable must clear the flag before any change to an allocation's resources or protection, and set it again afterwards.
func (s *state) setRecallable(al *allocation, isRecallable bool) {
	if al.isRecallable == isRecallable {
		return
	}
	if al.isLasting {
		s.planner.setLasting(al.asDebt(), false)
		defer func() { s.planner.setLasting(al.asDebt(), true) }()
	}
	if isRecallable {
		al.isRecallable = true
		s.countRecallable(al.seat.role, al.recallableCharge(), +1)
	} else {
		s.countRecallable(al.seat.role, al.recallableCharge(), -1)
		al.isRecallable = false
	}
}

// countRecallable is for a task that comes (+1) or goes (-1).
func (s *state) countRecallable(r *role, charge resources.Quantities, change int) {
	s.lending.recallable += change
	r.debtorsChanged()
	if change > 0 {
		r.account.Charge(ledger.Recallable, charge)
	} else {
		r.account.Refund(ledger.Recallable, charge)
	}
}

// willBeRecallable reports whether a launch will be. One that fills no placement is, if anything that was offered with it is.
func (l *draftLaunch) willBeRecallable(d *draft) bool {
	if l.placement != nil && l.borrowed.IsEmpty() {
		return l.placement.isRecallable
	}
	return slices.ContainsFunc(d.offers, (*offer).hasRecallableTask)
}

// madeFirm returns how much of what was offered as recallable the accept puts beyond recall: by protecting a task, by reserving
// it, or by giving it to a task that has not agreed.
func (d *draft) madeFirm() resources.Quantities {
	var recallable resources.Quantities
	for _, o := range d.offers {
		recallable = recallable.Add(o.recallableCharge())
	}
	if recallable.IsEmpty() {
		return recallable
	}
	var firm resources.Quantities
	if d.converted {
		firm = d.agent.total.PlainQuantities().Sub(d.total.PlainQuantities())
	}
	for i := range d.launches {
		if l := &d.launches[i]; l.Protected || !l.isRecallable {
			firm = firm.Add(l.Resources.PlainQuantities())
		}
	}
	if firm.IsEmpty() {
		return firm
	}
	return firm.Sub(d.offered.PlainQuantities().Sub(recallable))
}

// checkMadeFirm returns an error if accepts would put beyond recall what others are guaranteed.
func (s *state) checkMadeFirm(drafts ...*draft) error {
	if s.lending.recallable == 0 {
		return nil
	}
	trial := s.ledger.Try()
	defer trial.RollBack()
	for _, d := range drafts {
		if err := makeFirm(trial, d.seat.role, ledger.Offered, d.madeFirm()); err != nil {
			return fmt.Errorf("offer %d: %w", d.offers[0].id, err)
		}
	}
	return nil
}

// makeFirm changes a ledger as if part of a role's charge were no longer recallable. It fails unless the role could be given that much for good.
func makeFirm(trial *ledger.Trial, r *role, use ledger.Use, charge resources.Quantities) error {
	if charge.IsEmpty() {
		return nil
	}
	trial.Free(r.account, use, charge, charge)
	trial.Free(r.account, ledger.Recallable, charge, resources.Quantities{})
	if over := charge.Sub(r.quotaBudget(ledger.Firm)); !over.IsEmpty() {
		return invalidf("operation", "role %q borrows %q of others' guarantees, so that cannot be protected or reserved", r.name, over)
	}
	trial.Take(r.account, use, charge, charge)
	return nil
}

// borrowsFrom reports whether a role that is within its guarantee could recall the allocation, as no guarantee of its own covers it.
func (al *allocation) borrowsFrom(owner *role) bool {
	if al.loan != nil {
		return true
	}
	common := al.seat.role.commonWith(owner)
	sharesOwnersGuarantee := common != nil && owner.guarantor().depth() <= common.depth()
	if !al.mayBeRecalled() || al.seat.role == owner || sharesOwnersGuarantee {
		return false
	}
	charge := al.resources.PlainQuantities()
	// A guarantee of any gpus gives no right to a model that the owner is owed.
	names := amounts.InNamesOf(amounts.Models(charge), owner.account.Unmet())
	if names.IsEmpty() {
		names = amounts.WithoutModels(charge)
	}
	for r := al.seat.role; r != common; r = r.parent {
		if r.account.Protects(charge, names, resources.Quantities{}) {
			return false
		}
	}
	return true
}
