package reclaim

import (
	"iter"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/resources"
)

// Dues has the due of each role, with its descendants and for its own frameworks. It is worked out
// when asked for. Cycles need none: whoever is first in fair order among those who want more is not above it.
type Dues map[*books.Standing]*fair.Demand

// Of returns the due of a role with its descendants.
func (d Dues) Of(r *books.Role) resources.Quantities { return d.of(&r.Branch) }

func (d Dues) of(s *books.Standing) resources.Quantities { return d[s].Due }

// Dues works them out as things stand.
func (rc *Reclaimer) Dues() Dues { return rc.duesWith(nil, resources.Quantities{}) }

// duesWith counts more as demand of a role, which may be nil.
func (rc *Reclaimer) duesWith(asking *books.Role, more resources.Quantities) Dues {
	d := Dues{}
	tops := rc.demandsOf(rc.books.Roles.Top(), d)
	if asking != nil {
		d[&asking.Own].Wants = d[&asking.Own].Wants.Add(more)
	}
	fair.Divide(rc.books.Order.Total(), tops)
	return d
}

func (rc *Reclaimer) demandsOf(roles iter.Seq[*books.Role], d Dues) (demands []*fair.Demand) {
	order := rc.books.Order
	for _, r := range books.SortRoles(roles) {
		q := r.Account.Quota()
		own := &fair.Demand{Weight: 1, Wants: rc.demandOf(r), PastShare: order.PastShareOf(&r.Own.Node)}
		branch := &fair.Demand{
			Weight: r.Branch.Weight(), Guarantees: q.Guarantees, Limits: q.Limits,
			Children: append(rc.demandsOf(r.Children(), d), own), PastShare: order.PastShareOf(&r.Branch.Node),
		}
		d[&r.Own], d[&r.Branch] = own, branch
		demands = append(demands, branch)
	}
	return demands
}

// demandOf returns what a role's own frameworks hold, and what more they could use.
func (rc *Reclaimer) demandOf(r *books.Role) resources.Quantities {
	total, demand := rc.books.Order.Total(), r.Own.Held()
	for st := range r.Seats() {
		if st.IsListening() && !st.HasDeclined() {
			return demand.Max(total)
		}
		demand = demand.Add(rc.planner.Possible.Demand(st))
	}
	return demand
}
