package ledger

import (
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// A role borrows by as much as it is charged above its guarantee. Two figures say how far that may go.
//
// What is lendable is the part of the required headroom that need not stay free. A recallable task may use it.
//
// What is returnable is the headroom that recalls would bring back: what recallable tasks use, as far as
// their roles are above their guarantees. Any other task may count on that, for as much as is lendable.
//
// Say a cluster of 16 has an idle guarantee of 8, and another role runs 12 in recallable tasks. Then 8 is
// lendable and 12 returnable. Of the 4 that are free, a task that cannot be recalled may have all.
type lending struct {
	// most bounds what the role lends. isWanted says that it lends only what its children do.
	most     resources.Limits
	isWanted bool

	lendable, lendableBelow     vector.Vector
	returnable, returnableBelow vector.Vector
	// recallable is the role's own, without its descendants'.
	recallable vector.Vector
	onLoan     vector.Vector
}

// StartLending makes idle guarantees lendable. It must come before any quota is set.
func (l *Ledger) StartLending() { l.lends = true }

// SetLends bounds what the role lends.
func (a *Account) SetLends(most resources.Limits) {
	a.lending.most = most
	a.updateLendingUp()
}

// SetWanted says whether somebody in or below the role could draw on its guarantee without saying how much.
func (a *Account) SetWanted(isWanted bool) {
	if a.lending.isWanted != isWanted {
		a.lending.isWanted = isWanted
		a.updateLendingUp()
	}
}

func (a *Account) changeRecallable(change func(sum, amount *vector.Vector), amount resources.Quantities) {
	a.ledger.hasRecallable = true
	change(&a.lending.recallable, vectorOf(&amount))
	a.updateLendingUp()
}

func (a *Account) changeOnLoan(change func(sum, amount *vector.Vector), amount resources.Quantities) {
	for p := a; p != nil; p = p.parent {
		change(&p.lending.onLoan, vectorOf(&amount))
		p.hasOnLoan = !p.lending.onLoan.IsEmpty()
	}
}

func (a *Account) updateLendingUp() {
	for p := a; p != nil; p = p.parent {
		p.updateLending()
	}
}

// updateLending must follow any change to the role's figures, and come before its parent's.
func (a *Account) updateLending() {
	l := a.ledger
	if !l.lends && !l.hasRecallable {
		return
	}
	lendableAbove, returnableAbove := &l.lendable, &l.returnable
	if a.parent != nil {
		lendableAbove, returnableAbove = &a.parent.lending.lendableBelow, &a.parent.lending.returnableBelow
	}
	own := &a.lending
	lendableAbove.Sub(&own.lendable)
	own.lendable = a.lendableNow()
	lendableAbove.Add(&own.lendable)
	returnableAbove.Sub(&own.returnable)
	own.returnable = a.returnableNow()
	returnableAbove.Add(&own.returnable)
}

func (a *Account) lendableNow() (lendable vector.Vector) {
	if !a.ledger.lends || !a.hasGuarantee {
		return lendable
	}
	lendable = a.lending.lendableBelow
	if !a.lending.isWanted {
		a.addUnused(&lendable)
	}
	lendable.Clamp((*vector.Bounds)(&a.lending.most))
	return vector.Vector(RecallablePart(resources.Quantities(lendable)))
}

// RecallablePart leaves out disk, as data cannot be recalled.
func RecallablePart(plain resources.Quantities) resources.Quantities { return plain.With("disk", 0) }

func (a *Account) returnableNow() vector.Vector {
	recallable := a.lending.recallable
	recallable.Add(&a.lending.returnableBelow)
	if !a.hasGuarantee || recallable.IsEmpty() {
		return recallable
	}
	above := a.charged
	above.Add(&a.owed)
	above.Sub(&a.guarantee)
	// A device that is within the guarantee of its model is not returnable under its name either.
	withinModels := recallable
	withinModels.Sub(&above)
	withinModels.KeepNamesOf(&a.guarantee)
	underNames := sumOfModels(&withinModels)
	recallable.Sub(&underNames)
	recallable.Lower(&above)
	return recallable
}

// Lendable returns the part of the required headroom that need not stay free.
func (l *Ledger) Lendable() resources.Quantities { return resources.Quantities(l.lendable) }

// Withheld returns the rest of the required headroom.
func (l *Ledger) Withheld() resources.Quantities { return l.Required().Sub(l.Lendable()) }

// Withheld returns the part of what the role is owed that is not lendable.
func (a *Account) Withheld() resources.Quantities {
	return a.Owed().Sub(resources.Quantities(a.lending.lendable))
}

// Returnable returns what recallable tasks use above the guarantees of their top-level roles.
func (l *Ledger) Returnable() resources.Quantities { return resources.Quantities(l.returnable) }

// Returnable returns what recallable tasks use above the role's guarantee, as far as those below it do not protect them.
func (a *Account) Returnable() resources.Quantities {
	return resources.Quantities(a.lending.returnable)
}

// CountLent adds to the part of the available headroom that is out on loan to plain offers (+1), or takes it off (-1).
func (l *Ledger) CountLent(amount resources.Quantities, change int) {
	l.CountAvailable(&amount, change)
	if change > 0 {
		l.lent.Add(vectorOf(&amount))
	} else {
		l.lent.Sub(vectorOf(&amount))
	}
}

// Lent returns the sum of what CountLent was told.
func (l *Ledger) Lent() resources.Quantities { return resources.Quantities(l.lent) }

// credit returns how much a task may take of what others are owed: within one of the role's
// ancestors or the role itself, or in the whole cluster if within is nil.
func (a *Account) credit(reach Reach, within *Account) (credit vector.Vector) {
	l := a.ledger
	if !l.lends || reach < Firm {
		return credit
	}
	// All that is recallable on the way up counts, as the task would push it above its guarantee.
	var returnable vector.Vector
	var below lending
	for q := a; q != nil; q = q.parent {
		addDifference(&credit, q.lending.lendableBelow, &below.lendable)
		addDifference(&returnable, q.lending.returnableBelow, &below.returnable)
		returnable.Add(&q.lending.recallable)
		below.lendable, below.returnable = q.lending.lendable, q.lending.returnable
		if q == within {
			break
		}
	}
	if within == nil {
		addDifference(&credit, l.lendable, &below.lendable)
		addDifference(&returnable, l.returnable, &below.returnable)
		credit.Sub(&l.lent)
	} else {
		credit.Sub(&within.lending.onLoan)
	}
	if reach == Firm {
		credit.Lower(&returnable)
	}
	return credit
}

func addDifference(sum *vector.Vector, whole vector.Vector, part *vector.Vector) {
	whole.Sub(part)
	sum.Add(&whole)
}

// Credit returns how much a recallable task of the role may borrow of others' idle guarantees.
func (a *Account) Credit() resources.Quantities {
	return resources.Quantities(a.credit(Borrowing, nil))
}

// UnusedLimits returns what is left under the role's own limits, loans counted.
func (a *Account) UnusedLimits() resources.Limits {
	return resources.Limits(a.limits).Sub(a.AllCharged()).Sub(a.Charged(OnLoan))
}

// AboveGuarantee returns how far the role's charges are above its guarantee. The idle
// guarantee of a model does not make up for the use of another.
func (a *Account) AboveGuarantee() resources.Quantities {
	unused := a.guarantee
	unused.Sub(&a.charged)
	above := sumOfModels(&unused)
	above.Add(&a.charged)
	above.Sub(&a.guarantee)
	return resources.Quantities(above)
}

// Protects reports whether the role's guarantee keeps a task with that charge from being taken for the names that are short.
// It does if it has any of those names, and the role is above it in none of them, leaving aside what it is only planned to get.
func (a *Account) Protects(charge, short, planned resources.Quantities) bool {
	contested := vector.Vector(charge)
	contested.KeepNamesOf(vectorOf(&short))
	contested.KeepNamesOf(&a.guarantee)
	if contested.IsEmpty() {
		return false
	}
	above := vector.Vector(a.AboveGuarantee().Sub(planned))
	// A device that is within the guarantee of its model is safe, however many of other models the role uses.
	for counted := range vectorOf(&charge).Custom() {
		if name, model := vector.SplitModel(counted); model != "" && a.guarantee.Get(counted) > 0 && above.Get(counted) == 0 {
			above.Put(name, 0)
		}
	}
	return !above.Overlaps(&contested)
}

// Borrowed returns what the role is charged beyond the part of its guarantee that its descendants and its models have no claim on.
func (a *Account) Borrowed() resources.Quantities {
	return a.AllCharged().Add(a.Owed()).Sub(resources.Quantities(a.guarantee))
}

// EntitledAfterRecalls returns no less than Entitled would, if all that is returnable or on loan had come back.
func (a *Account) EntitledAfterRecalls() resources.Quantities {
	most := a.Unmet()
	supply := a.ledger.Available().Add(a.ledger.Returnable())
	for p := a; p != nil; p = p.parent {
		returnable := resources.Quantities(p.lending.returnableBelow).Add(p.Charged(Recallable))
		supply = supply.Add(returnable)
		most = resources.Limits(p.limits).Sub(p.AllCharged().Sub(returnable)).Clamp(most)
	}
	return most.Min(supply)
}

// LendableBesideKept returns the most that plans leave for loans to plain offers. Idle is as for [Ledger.SurplusBesideKept].
func (l *Ledger) LendableBesideKept(idle resources.Quantities) resources.Quantities {
	required := l.Required()
	if l.hasKept {
		required = resources.Quantities(l.requiredWithKept)
	}
	return l.Available().Add(l.Lendable()).Sub(l.Lent()).Sub(required).Sub(idle)
}
