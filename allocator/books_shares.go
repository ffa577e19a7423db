package allocator

import (
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/resources"
)

// addSpecialToShare must precede the change to h.resources. An offer may have a copy of a shared volume for each of its tasks.
func (s *state) addSpecialToShare(h *booking, part resources.Resources, grants uint64) {
	st := h.seat
	for item := range oneCopyEach(part.Filter(resources.Resource.IsShared)).Sub(h.resources).All() {
		s.order.Add(&st.node, countedFrom(h, item), quantityOf(item), 0)
	}
	part = part.Filter(notShared)
	if st.revocable != nil {
		revocable := part.Revocable()
		part = part.Firm()
		if revocable.Len() > 0 {
			s.revocableOrder.Add(st.revocable, nil, revocable.Quantities(), grants)
			if part.IsEmpty() {
				return // revocable grants leave the firm order alone
			}
		}
	}
	s.order.Add(&st.node, nil, part.Quantities(), grants)
}

func (s *state) removeSpecialFromShare(h *booking) {
	st, part := h.seat, h.used().Filter(notShared)
	for item := range oneCopyEach(h.resources.Filter(resources.Resource.IsShared)).All() {
		s.order.Remove(&st.node, countedFrom(h, item), quantityOf(item))
	}
	if st.revocable != nil {
		s.revocableOrder.Remove(st.revocable, nil, part.Revocable().Quantities())
		part = part.Firm()
	}
	s.order.Remove(&st.node, nil, part.Quantities())
}

// countedFrom returns the lowest node over h's seat that counts a shared volume for another booking, or nil.
func countedFrom(h *booking, volume resources.Resource) *node {
	var lowest *node
	for other := range h.agent.bookings {
		if other == h || !other.resources.Has(volume.Equal) {
			continue
		}
		if other.seat == h.seat {
			return &h.seat.node
		}
		if meet := fair.Meet(&h.seat.node, &other.seat.node); lowest == nil || lowest.IsAbove(meet) {
			lowest = meet
		}
	}
	return lowest
}

// countIdle makes the shares of roles include what is reserved to them on ag and not held.
func (s *state) countIdle(ag *agent) {
	idle := ag.free.Filter(func(item resources.Resource) bool {
		isInUse := item.IsShared() && ag.isBooked(item) // a shared volume stays free while tasks have it
		return item.Role() != "" && !hasMembers(item) && !isInUse
	})
	for item := range ag.idle.Sub(idle).All() {
		s.order.Remove(&s.roles.Get(item.Role()).own.node, nil, quantityOf(item))
	}
	for item := range idle.Sub(ag.idle).All() {
		s.order.Add(&s.roles.Get(item.Role()).own.node, nil, quantityOf(item), 0)
	}
	ag.idle = idle
}
