package planner

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/resources"
)

// demand is what a seat's waiting requests could use.
//
// Invariant: it is forgotten whenever one of them changes, or the verdict on one is forgotten.
type demand struct {
	amount   resources.Quantities
	summedAt moment
	// leavesSomeOut says that some request is not possible, or was not reached.
	leavesSomeOut bool
}

// holdsAt is true beyond a change of agents if that can have brought in no request, and cut the sum short at none.
func (d *demand) holdsAt(now moment, total resources.Quantities) bool {
	if d.summedAt == now {
		return true
	}
	return d.summedAt.era == now.era && !d.leavesSomeOut && d.amount.DominantShare(total) < 1
}

func (ls *Lines) forgetDemand(st *books.Seat) { ls.standings.At(st.Number).demand.summedAt = moment{} }

// Demand returns what a seat's waiting requests could use, as far as that is under the cluster's total.
func (ps *Possible) Demand(st *books.Seat) resources.Quantities {
	known, total := &ps.Lines.standings.At(st.Number).demand, ps.books.Order.Total()
	if !known.holdsAt(ps.now, total) {
		*known = ps.sumDemand(st, total)
	}
	return known.amount
}

func (ps *Possible) sumDemand(st *books.Seat, total resources.Quantities) demand {
	sum := demand{summedAt: ps.now}
	for r := range ps.Lines.Waiting(st) {
		if !ps.Has(r) {
			sum.leavesSomeOut = true
			continue
		}
		sum.amount = sum.amount.Add(r.Wanted())
		if sum.amount.DominantShare(total) >= 1 {
			sum.leavesSomeOut = true
			break // the rest of a long queue changes nothing
		}
	}
	return sum
}
