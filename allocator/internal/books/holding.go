package books

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// Portion is resources with the facts that the books and the cycle ask of them.
type Portion struct {
	resources.Resources
	Plain resources.Quantities
	// IsSpecial says that some item is reserved, revocable, indivisible or a provider's.
	// If none is, the portion is the same to every role and framework, and all its scalars are plain.
	IsSpecial bool
}

// Measure returns resources as a portion.
func Measure(r resources.Resources) (p Portion) {
	p.Set(r)
	return p
}

// Set is Measure in place. It is for what each grant does, as copying a portion takes longer than the sums.
func (p *Portion) Set(r resources.Resources) {
	if r.IsEmpty() {
		*p = Portion{}
		return
	}
	p.Resources = r
	p.Plain = r.PlainQuantities()
	p.IsSpecial = r.Has(items.IsSpecial)
}

// counted returns what a portion that is not special adds to a share, in which models do not count.
// That is p.Plain itself, or else a sum that it puts in room.
func (p *Portion) counted(room *resources.Quantities) *resources.Quantities {
	if !amounts.InPlace(&p.Plain).HasCustom() {
		return &p.Plain
	}
	*room = p.Quantities()
	return room
}

// Holding is what an offer or an allocation holds.
type Holding struct {
	Agent     *Agent
	Seat      *Seat
	resources resources.Resources
	loan      *Loan
}

// Resources returns what the framework sees. The part that stands for a loan is revocable.
func (held *Holding) Resources() resources.Resources { return held.resources }

// Loan returns nil unless part of it is marked as a loan.
func (held *Holding) Loan() *Loan { return held.loan }

// Borrowed returns the firm resources behind that loan.
func (held *Holding) Borrowed() resources.Resources {
	if held.loan == nil {
		return resources.Resources{}
	}
	return held.loan.Source
}

// Used returns what it counts as in its role's quota and share.
func (held *Holding) Used() resources.Resources {
	if held.loan != nil && held.loan.IsUse {
		return held.Booked()
	}
	return held.resources
}

// Booked returns what it has of its agent's total.
func (held *Holding) Booked() resources.Resources {
	if held.loan == nil {
		return held.resources
	}
	return items.Behind(held.resources, held.loan.Source)
}

// Taken returns what it keeps from being free: Booked, without shared volumes.
func (held *Holding) Taken() resources.Resources { return held.Booked().Filter(items.NotShared) }

// Charged is a holding, with how its role's account counts it.
type Charged struct {
	*Holding
	Use ledger.Use
	// Recallable and Protected are what it is charged for those uses.
	Recallable, Protected resources.Quantities
}
