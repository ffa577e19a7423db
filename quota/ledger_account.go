package quota

import "github.com/allot/allot/resources"

// Use says why an amount is charged to a role.
type Use uint8

const (
	// Offered is plain scalars on offer.
	Offered Use = iota
	// Allocated is plain scalars in allocations.
	Allocated
	// Reserved is scalars reserved to the role, held or not.
	Reserved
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
	ledger *Ledger
	parent *Account

	charged         resources.Quantities
	quota           Quota
	owed, owedBelow resources.Quantities

	allocated, reserved resources.Quantities
	guaranteedBelow     resources.Quantities
}

// Quota returns the role's quota.
func (a *Account) Quota() Quota { return a.quota }

// SetQuota replaces the role's guarantees and limits with ones that have passed [Ledger.Check].
func (a *Account) SetQuota(guarantees resources.Quantities, limits resources.Limits) {
	l := a.ledger
	siblings := &l.guaranteed
	if a.parent != nil {
		siblings = &a.parent.guaranteedBelow
	}
	*siblings = siblings.Sub(a.quota.Guarantees).Add(guarantees)
	a.quota.Guarantees, a.quota.Limits = guarantees, limits
	for p := a; p != nil; p = p.parent {
		p.updateOwed()
	}
	if guarantees.IsEmpty() && limits.IsEmpty() {
		delete(l.withQuota, a.quota.Role)
		return
	}
	if l.withQuota == nil {
		l.withQuota = map[string]*Account{}
	}
	l.withQuota[a.quota.Role] = a
}

// Charge adds an amount to the role and its ancestors.
func (a *Account) Charge(use Use, amount resources.Quantities) {
	for p := a; p != nil; p = p.parent {
		p.charged = p.charged.Add(amount)
		if part := p.part(use); part != nil {
			*part = part.Add(amount)
		}
		if !p.quota.Guarantees.IsEmpty() {
			p.updateOwed()
		}
	}
}

// Refund undoes a Charge.
func (a *Account) Refund(use Use, amount resources.Quantities) {
	for p := a; p != nil; p = p.parent {
		p.charged = p.charged.Sub(amount)
		if part := p.part(use); part != nil {
			*part = part.Sub(amount)
		}
		if !p.quota.Guarantees.IsEmpty() {
			p.updateOwed()
		}
	}
}

// part is nil for Offered, which is the rest of charged: a grant then has one sum to update.
func (a *Account) part(use Use) *resources.Quantities {
	switch use {
	case Allocated:
		return &a.allocated
	case Reserved:
		return &a.reserved
	}
	return nil
}

func (a *Account) updateOwed() {
	owed := a.quota.Guarantees.Sub(a.charged).Max(a.owedBelow)
	above := &a.ledger.required
	if a.parent != nil {
		above = &a.parent.owedBelow
	}
	*above, a.owed = above.Sub(a.owed).Add(owed), owed
}

// Charged returns what is charged for one use.
func (a *Account) Charged(use Use) resources.Quantities {
	if part := a.part(use); part != nil {
		return *part
	}
	return a.charged.Sub(a.Consumed())
}

// Consumed returns the reserved and the allocated: all that is charged, apart from offers.
func (a *Account) Consumed() resources.Quantities { return a.allocated.Add(a.reserved) }

// OverLimit returns how far all charges, offers included, are above the role's own limits.
func (a *Account) OverLimit() resources.Quantities { return a.quota.Limits.Excess(a.charged) }

// Owed returns the headroom that the role and its descendants still need.
func (a *Account) Owed() resources.Quantities { return a.owed }

// unused is the part of owed that no child has a claim on.
func (a *Account) unused() resources.Quantities { return a.owed.Sub(a.owedBelow) }

// Unmet returns the unused guarantees that the role may draw on: its own and its ancestors'.
func (a *Account) Unmet() resources.Quantities {
	var sum resources.Quantities
	for q := a; q != nil; q = q.parent {
		if !q.owed.IsEmpty() {
			sum = sum.Add(q.unused())
		}
	}
	return sum
}

// Entitled returns as much of Unmet as the available headroom covers. When
// headroom is short, a role's unused guarantee shrinks before its children's do.
func (a *Account) Entitled() resources.Quantities {
	return a.claim(nil, func(owed resources.Quantities) resources.Quantities { return owed.Sub(a.ledger.available) })
}

// Room returns how much more the role may be given under its limits and its
// ancestors', leaving what is guaranteed to others below those limits.
func (a *Account) Room() resources.Limits {
	var room resources.Limits
	for p := a; p != nil; p = p.parent {
		if !p.quota.Limits.IsEmpty() {
			room = room.Min(a.RoomUnder(p))
		}
	}
	return room
}

// RoomUnder is Room for the limits of one account alone: a itself or an ancestor.
func (a *Account) RoomUnder(p *Account) resources.Limits {
	limits := p.quota.Limits
	if p.owed.IsEmpty() {
		return limits.Sub(p.charged)
	}
	// The supply under p is limit - charged, so a shortfall is owed + charged - limit.
	claim := a.claim(p.parent, func(owed resources.Quantities) resources.Quantities { return limits.Excess(owed.Add(p.charged)) })
	return limits.Sub(p.charged.Add(p.owed)).Add(claim)
}

// claim returns the largest, over each q from a up to just below end, of the
// unused guarantees from a to q less the shortfall in what q is owed.
func (a *Account) claim(end *Account, shortfall func(owed resources.Quantities) resources.Quantities) resources.Quantities {
	var unused, best resources.Quantities
	for q := a; q != end; q = q.parent {
		if !q.owed.IsEmpty() {
			unused = unused.Add(q.unused())
			best = best.Max(unused.Sub(shortfall(q.owed)))
		}
	}
	return best
}
