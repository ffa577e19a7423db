package books

import (
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/resources"
)

// This file counts special resources into shares. A shared volume counts once for each holder, however many copies that has.

// addSpecialToShare must precede the change to the holding's resources.
func (held *Holding) addSpecialToShare(part resources.Resources, grants uint64) {
	b, st := held.Agent.books, held.Seat
	for item := range items.OneCopyEach(part.Filter(resources.Resource.IsShared)).Sub(held.resources).All() {
		b.Order.Add(&st.Node, held.countedFrom(item), new(items.QuantityOf(item)), 0)
	}
	part = part.Filter(items.NotShared)
	if st.Revocable != nil {
		revocable := part.Revocable()
		part = part.Firm()
		if revocable.Len() > 0 {
			b.RevocableOrder.Add(st.Revocable, nil, new(revocable.Quantities()), grants)
			if part.IsEmpty() {
				return // revocable grants leave the firm order alone
			}
		}
	}
	b.Order.Add(&st.Node, nil, new(part.Quantities()), grants)
}

func (held *Holding) removeSpecialFromShare() {
	b, st, part := held.Agent.books, held.Seat, held.Used().Filter(items.NotShared)
	for item := range items.OneCopyEach(held.resources.Filter(resources.Resource.IsShared)).All() {
		b.Order.Remove(&st.Node, held.countedFrom(item), new(items.QuantityOf(item)))
	}
	if st.Revocable != nil {
		b.RevocableOrder.Remove(st.Revocable, nil, new(part.Revocable().Quantities()))
		part = part.Firm()
	}
	b.Order.Remove(&st.Node, nil, new(part.Quantities()))
}

// countedFrom returns the lowest node over the holding's seat that counts a shared volume for another holding, or nil.
func (held *Holding) countedFrom(volume resources.Resource) *Node {
	var lowest *Node
	for other := range held.Agent.Holdings {
		if other == held || !other.resources.Has(volume.Equal) {
			continue
		}
		if other.Seat == held.Seat {
			return &held.Seat.Node
		}
		if meet := fair.Meet(&held.Seat.Node, &other.Seat.Node); lowest == nil || lowest.IsAbove(meet) {
			lowest = meet
		}
	}
	return lowest
}

// countIdle makes the shares of roles include what is reserved to them on the agent and not held.
func (ag *Agent) countIdle() {
	b := ag.books
	idle := ag.free.Filter(func(item resources.Resource) bool {
		isInUse := item.IsShared() && ag.IsBooked(item)
		return items.IsReserved(item) && !items.HasMembers(item) && !isInUse
	})
	for item := range ag.idle.Sub(idle).All() {
		b.Order.Remove(&b.Roles.Get(item.Role()).Own.Node, nil, new(items.QuantityOf(item)))
	}
	for item := range idle.Sub(ag.idle).All() {
		b.Order.Add(&b.Roles.Get(item.Role()).Own.Node, nil, new(items.QuantityOf(item)), 0)
	}
	ag.idle = idle
}
