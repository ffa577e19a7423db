package booking

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/preempt"
)

// lack is room on one agent, or under one limit, that tasks must go for.
type lack = preempt.Lack[*books.Allocation]

// tenants shows tasks to package preempt, which says who goes. It holds until the next recall.
type tenants struct {
	*Desk
	sets preempt.Sets[*job.Set]
}

func (d *Desk) tenants() preempt.Tenants[*books.Allocation] {
	return tenants{d, preempt.Sets[*job.Set]{}}
}

func (t tenants) Describe(al *books.Allocation) preempt.Tenant {
	role := al.Seat.Role
	share := al.Resources().Quantities().DominantShare(*t.books.Totals.All())
	lost := preempt.Tenant{
		Work:              float64(share * (al.TimeAtStake().Seconds() + 1)),
		IsWithinGuarantee: !role.Account.Quota().Guarantees.IsEmpty() && role.AboveGuarantee().IsEmpty(),
	}
	if set := t.requests.Sets.Of(al); set != nil && !al.IsAway() {
		lost.Set, lost.MaxAway = t.sets.Of(set), al.Terms().MaxAway
	}
	return lost
}

func (tenants) WithRestOfGangs(victims []*books.Allocation) []*books.Allocation {
	return slices.Concat(books.RestOfGroups(victims, books.Booked), victims)
}

func (tenants) GangOf(al *books.Allocation) *books.Allocation {
	if g := al.Group(); g != nil {
		for first := range g.Members() {
			return first
		}
	}
	return al
}

func (tenants) Compare(a, b *books.Allocation) int { return books.LeastValuableFirst(a, b) }
