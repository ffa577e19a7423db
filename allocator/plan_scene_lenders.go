package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/resources"
)

// A role that has lent its reservation can recall it at any time. So a borrower that evicts one of its tasks may lose
// as much as it has gained, as soon as that task is requested again. This file keeps such victims out of a search.

// spareLenders adds them to those that a search for a request spares.
func (sc *scene) spareLenders(search *preempt.Search, r *request) {
	toGang, toSeat := r.lentToGang(), r.seat.borrowedReservations()
	if search.Task.Borrower == "" && toSeat.IsEmpty() {
		return
	}
	spares := search.Spares
	search.Spares = func(v *preempt.Victim) bool {
		c := sc.victims[v.Number]
		// A guarantee is worth trading a borrowed task for.
		isMereTrade := !search.Terms().IsAssured && c.wouldFitIn(toSeat)
		return spares(v) || isMereTrade || c.wouldRecall(&search.Task, toGang)
	}
}

// wouldRecall reports whether its role, having lost it, would at once take a reservation back from those that it went for:
// one that their gang has on loan already, or one beside it that their task would borrow.
func (c candidate) wouldRecall(task *place.Task, lent resources.Resources) bool {
	owns := func(b *booking) bool {
		return task.Loan(b.agent.total).Add(lent).Has(func(item resources.Resource) bool { return item.AllocatableTo(b.seat.role.name) })
	}
	if c.offer != nil {
		return owns(&c.offer.booking)
	}
	return slices.ContainsFunc(c.allocations, func(al *allocation) bool { return owns(&al.booking) && !al.isLeaving() })
}

// wouldFitIn reports whether it is one task, whose role could start it again by recalling some of those loans.
func (c candidate) wouldFitIn(lent resources.Resources) bool {
	if len(c.allocations) != 1 || c.allocations[0].isLeaving() {
		return false
	}
	al := c.allocations[0]
	own := lent.Filter(func(item resources.Resource) bool { return item.AllocatableTo(al.seat.role.name) })
	return amounts.Overlap(own.Quantities(), al.resources.Quantities())
}

func (st *seat) borrowedReservations() (lent resources.Resources) {
	if st.role.loans.IsEmpty() {
		return lent
	}
	for al := range st.allocations.All() {
		lent = lent.Add(al.borrowed().Filter(isReserved))
	}
	return lent
}
