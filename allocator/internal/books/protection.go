package books

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// This file says what is charged as ledger.Protected. That is all that a protected task has, reservations too.

func (al *Allocation) protectedCharge() (charge resources.Quantities) {
	if al.isProtected {
		charge = amounts.WithModels(al.resources)
	}
	return charge
}

func (placed *Placement) protectedCharge() (charge resources.Quantities) {
	if placed.IsProtected {
		charge = amounts.WithModels(placed.Resources)
	}
	return charge
}

func (o *Offer) protectedCharge() (charge resources.Quantities) {
	for i := range o.placements {
		if placed := &o.placements[i]; placed.IsProtected {
			charge = charge.Add(placed.protectedCharge())
		}
	}
	return charge
}

// countProtected must take it off (-1) before any change to its resources or protection, and add it (+1) afterwards.
func (al *Allocation) countProtected(change int) {
	switch account := al.Seat.Role.Account; {
	case !al.isProtected:
	case change > 0:
		account.Charge(ledger.Protected, al.protectedCharge())
	default:
		account.Refund(ledger.Protected, al.protectedCharge())
	}
}
