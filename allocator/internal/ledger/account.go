package ledger

import (
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// Use says why an amount is charged to a role.
type Use uint8

const (
	// Offered is plain scalars on offer.
	Offered Use = iota
	// Allocated is plain scalars in allocations.
	Allocated
	// Reserved is scalars reserved to the role, held or not.
	Reserved
	// Kept is plain scalars that a plan keeps for the role. They count only in the figures of kept.go.
	Kept
	// OnLoan is what the role has on loan beyond its other charges, such as another role's reservations. It counts only against limits.
	OnLoan
	// Recallable is the part of Offered and Allocated that an owner may have back at once: see lending.go.
	Recallable
	// Protected is what tasks have that cannot be evicted. It counts only in the figures of protected.go.
	Protected
)

// Account is one role's part of a [Ledger]. Its figures include the role's descendants.
//
// The rules define committed = max(guarantee, own + children's committed) and
// owed = committed - charged. Taking charged from both sides gives
//
//	owed = max(guarantee - charged, children's owed)
//
// so owed is all that has to be kept, and only where there is a guarantee.
type Account struct {
	parent                  *Account
	hasGuarantee, hasLimits bool
	hasOnLoan               bool // which spares each budget a read of lending, far from these fields
	inLimited               list.Link[string]
	charged                 vector.Vector

	ledger          *Ledger
	guarantee       vector.Vector
	limits          vector.Bounds
	owed, owedBelow vector.Vector

	allocated, reserved vector.Vector
	role                string
	guaranteedBelow     resources.Quantities
	withKept            withKept
	lending             lending
	protected           onlyProtected
}

func vectorOf(q *resources.Quantities) *vector.Vector { return (*vector.Vector)(q) }

// Quota returns the role's quota.
func (a *Account) Quota() quota.Quota {
	return quota.Quota{Role: a.role, Guarantees: resources.Quantities(a.guarantee), Limits: resources.Limits(a.limits), Lends: a.lending.most}
}

// SetQuota replaces the role's guarantees and limits with ones that have passed [Ledger.Check].
func (a *Account) SetQuota(guarantees resources.Quantities, limits resources.Limits) {
	l := a.ledger
	siblings := &l.guaranteed
	if a.parent != nil {
		siblings = &a.parent.guaranteedBelow
	}
	*siblings = siblings.Sub(a.Quota().Guarantees).Add(guarantees)
	a.guarantee, a.limits = vector.Vector(guarantees), vector.Bounds(limits)
	a.hasGuarantee, a.hasLimits = !guarantees.IsEmpty(), !limits.IsEmpty()
	for p := a; p != nil; p = p.parent {
		p.updateOwed()
		p.updateOwedWithProtected()
	}
	a.inLimited.Remove()
	if a.hasLimits {
		l.limited.Push(&a.inLimited, a.role)
	}
	if !a.hasGuarantee && !a.hasLimits {
		delete(l.withQuota, a.role)
		if len(l.withQuota) == 0 {
			l.withQuota = nil
		}
		return
	}
	if l.withQuota == nil {
		l.withQuota = map[string]*Account{}
	}
	l.withQuota[a.role] = a
}

// Charge adds an amount to the role and its ancestors.
func (a *Account) Charge(use Use, amount resources.Quantities) {
	if use > Reserved {
		a.changeApart(use, (*vector.Vector).Add, amount)
		return
	}
	for p := a; p != nil; p = p.parent {
		p.charged.Add(vectorOf(&amount))
		if part := p.part(use); part != nil {
			part.Add(vectorOf(&amount))
		}
		if p.hasGuarantee {
			p.updateOwed()
		}
	}
}

// Refund undoes a Charge.
func (a *Account) Refund(use Use, amount resources.Quantities) {
	if use > Reserved {
		a.changeApart(use, (*vector.Vector).Sub, amount)
		return
	}
	for p := a; p != nil; p = p.parent {
		p.charged.Sub(vectorOf(&amount))
		if part := p.part(use); part != nil {
			part.Sub(vectorOf(&amount))
		}
		if p.hasGuarantee {
			p.updateOwed()
		}
	}
}

// changeApart is for the uses that are not part of AllCharged.
func (a *Account) changeApart(use Use, change func(sum, amount *vector.Vector), amount resources.Quantities) {
	switch use {
	case Kept:
		a.changeKept(change, amount)
	case OnLoan:
		a.changeOnLoan(change, amount)
	case Protected:
		a.changeProtected(change, amount)
	default:
		a.changeRecallable(change, amount)
	}
}

// part is nil for Offered, which is the rest of charged: a grant then has one sum to update.
func (a *Account) part(use Use) *vector.Vector {
	switch use {
	case Allocated:
		return &a.allocated
	case Reserved:
		return &a.reserved
	case Kept:
		return &a.withKept.kept
	case OnLoan:
		return &a.lending.onLoan
	case Recallable:
		return &a.lending.recallable
	case Protected:
		return &a.protected.charged
	}
	return nil
}

func (a *Account) updateOwed() {
	above := &a.ledger.required
	if a.parent != nil {
		above = &a.parent.owedBelow
	}
	above.Sub(&a.owed)
	a.owed.Set(&a.guarantee)
	a.owed.Sub(&a.charged)
	a.owed.Raise(&a.owedBelow)
	raiseToModels(&a.owed)
	above.Add(&a.owed)
	a.updateLending()
	if a.ledger.hasKept {
		a.updateOwedWithKept()
	}
}

// Charged returns what is charged for one use. Of Recallable it returns the role's own, without its descendants'.
func (a *Account) Charged(use Use) resources.Quantities {
	if part := a.part(use); part != nil {
		return resources.Quantities(*part)
	}
	return resources.Quantities(a.charged).Sub(a.Consumed())
}

// AllCharged returns all that counts against the role's quota: offered, allocated and reserved.
func (a *Account) AllCharged() resources.Quantities { return resources.Quantities(a.charged) }

// HasGuaranteeBelow reports whether any of the role's children has one.
func (a *Account) HasGuaranteeBelow() bool { return !a.guaranteedBelow.IsEmpty() }

// Parent returns the account of the role's parent, or nil.
func (a *Account) Parent() *Account { return a.parent }

// Consumed returns the reserved and the allocated: all that is charged, apart from offers.
func (a *Account) Consumed() resources.Quantities {
	return a.Charged(Allocated).Add(a.Charged(Reserved))
}

// OverLimit returns how far all charges, offers included, are above the role's own limits.
func (a *Account) OverLimit() resources.Quantities {
	return resources.Limits(a.limits).Excess(resources.Quantities(a.charged))
}

// Owed returns the headroom that the role and its descendants still need.
func (a *Account) Owed() resources.Quantities { return resources.Quantities(a.owed) }

// Unmet returns the unused guarantees that the role may draw on: its own and its ancestors'.
func (a *Account) Unmet() resources.Quantities {
	var sum vector.Vector
	for q := a; q != nil; q = q.parent {
		q.addUnused(&sum)
	}
	return resources.Quantities(sum)
}

// addUnused adds the part of owed that no child has a claim on.
func (a *Account) addUnused(sum *vector.Vector) {
	var unused vector.Vector
	unused.Set(&a.owed)
	unused.Sub(&a.owedBelow)
	sum.Add(&unused)
}

// Entitled returns as much of Unmet as the available headroom covers. When
// headroom is short, a role's unused guarantee shrinks before its children's do.
func (a *Account) Entitled() (entitled resources.Quantities) {
	a.claim(vectorOf(&entitled), nil)
	return entitled
}

// claim raises best to the largest, over each q from a up to limiter, of the unused
// guarantees from a to q less the shortfall of the supply against what q is owed.
// The supply is what limiter has left under its limits. If limiter is nil it is the
// available headroom, and q goes up to the top.
func (a *Account) claim(best *vector.Vector, limiter *Account) {
	var unused, shortfall, candidate vector.Vector
	for q := a; q != nil; q = q.parent {
		if q.hasGuarantee {
			q.addUnused(&unused)
			shortfall.Set(&q.owed)
			if limiter == nil {
				shortfall.Sub(&a.ledger.available)
			} else {
				shortfall.Add(&limiter.charged) // as limit - charged may be negative
				shortfall.KeepExcess(&limiter.limits)
			}
			candidate.Set(&unused)
			candidate.Sub(&shortfall)
			dropWithModels(&candidate, &unused)
			best.Raise(&candidate)
		}
		if q == limiter {
			return
		}
	}
}
