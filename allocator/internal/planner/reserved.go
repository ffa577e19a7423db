package planner

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// reserved counts reservations by the top-level role that they are under. A task may take those beyond its budget.
type reserved struct {
	planner *Planner
	ofRole  index.Beside[reservedInTree]
	// counted has what each agent has added to inReach.
	counted index.Beside[resources.Resources]
	items   int // in all totals
}

type reservedInTree struct {
	// isAny says that the tree has reservations. It stays set while one total replaces another.
	isAny bool
	items int
	// inReach is those that are free or lent.
	inReach resources.Quantities
}

// isInTree reports whether anything is reserved to any role under the same top-level one.
func (rs *reserved) isInTree(r *books.Role) bool { return rs.ofRole.At(r.Top.Number()).isAny }

// inReachOf returns the reservations under a top-level role that are free or lent. For other roles it returns nothing.
func (rs *reserved) inReachOf(r *books.Role) resources.Quantities {
	return rs.ofRole.At(r.Number()).inReach
}

// MayLendReservations reports whether any request could borrow one.
func (p *Planner) MayLendReservations() bool {
	return p.books.Settings.LendIdle && p.reserved.items > 0
}

// countTotal is for a total that comes (+1) or goes (-1).
func (rs *reserved) countTotal(total resources.Resources, change int) {
	for item := range total.Filter(items.IsReserved).All() {
		r := rs.planner.books.Roles.Get(item.Role())
		inTree := rs.ofRole.At(r.Top.Number())
		inTree.items += change
		rs.items += change
		if change > 0 {
			rs.planner.outlook.of(r).Charge(ledger.Reserved, items.ChargeOf(item))
		} else {
			rs.planner.outlook.of(r).Refund(ledger.Reserved, items.ChargeOf(item))
		}
		rs.planner.Lines.accountChanged(r)
		rs.planner.Possible.forgetAll() // as reservations count against limits
		if !inTree.isAny {
			rs.setInTree(r.Top, true)
		}
	}
}

// totalWent is for an agent's previous total, once the new one is counted. A tree that has lost its last
// reservation must be as one that never had any, which is all that a restored allocator knows of it.
func (rs *reserved) totalWent(previous resources.Resources) {
	for item := range previous.Filter(items.IsReserved).All() {
		top := rs.planner.books.Roles.Get(item.Role()).Top
		if inTree := rs.ofRole.At(top.Number()); inTree.isAny && inTree.items == 0 {
			rs.setInTree(top, false)
		}
	}
}

func (rs *reserved) setInTree(top *books.Role, isAny bool) {
	rs.ofRole.At(top.Number()).isAny = isAny
	rs.planner.roleChanged(top)
	rs.planner.Lines.Reorder() // for the gates
}

// countInReach must follow any change to what is free or lent on an agent.
func (rs *reserved) countInReach(ag *books.Agent) {
	counted := rs.counted.Get(ag.Number)
	if !ag.Free().IsSpecial && !ag.HasLoans() && counted.IsEmpty() {
		return
	}
	var now resources.Resources
	if ag.IsActive() {
		now = ag.Free().Filter(items.IsReserved).Add(ag.Lent().Filter(items.IsReserved).Intersect(ag.Total()))
	}
	count := func(changed resources.Resources, change func(sum, amount resources.Quantities) resources.Quantities) {
		for item := range changed.All() {
			top := rs.planner.books.Roles.Get(item.Role()).Top
			inTree := rs.ofRole.At(top.Number())
			inTree.inReach = change(inTree.inReach, items.QuantityOf(item))
			rs.planner.Lines.accountChanged(top)
		}
	}
	count(counted.Sub(now), resources.Quantities.Sub)
	count(now.Sub(counted), resources.Quantities.Add)
	*rs.counted.At(ag.Number) = now
}

// costOf is the lower, the more of an agent is reserved for a role.
// That is for a fit within quota, as reservations are charged already and so cost no more.
func (rs *reserved) costOf(ag *books.Agent, r *books.Role) float64 {
	isOwn := func(item resources.Resource) bool { return items.IsReserved(item) && item.AllocatableTo(r.Name) }
	return -ag.Total().Filter(isOwn).Quantities().DominantShare(*rs.planner.books.Totals.All())
}

// cheapestFirst orders agents by that.
func (rs *reserved) cheapestFirst(agents iter.Seq[*books.Agent], r *books.Role) []*books.Agent {
	costs := map[*books.Agent]float64{}
	for ag := range agents {
		costs[ag] = rs.costOf(ag, r)
	}
	return slices.SortedFunc(maps.Keys(costs), func(a, b *books.Agent) int {
		return cmp.Or(cmp.Compare(costs[a], costs[b]), cmp.Compare(a.ID, b.ID))
	})
}
