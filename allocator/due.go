package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// dues has the due of each role, with its descendants and for its own frameworks. It is worked out
// when asked for. Cycles need none: whoever is first in fair order among those who want more is not above it.
type dues map[*standing]*fair.Demand

func (p *planner) dues() dues { return p.duesWith(nil, resources.Quantities{}) }

// duesWith counts more as demand of a role, which may be nil.
func (p *planner) duesWith(asking *role, more resources.Quantities) dues {
	d := dues{}
	tops := p.demandsOf(&p.state.topRoles, d)
	if asking != nil {
		d[&asking.own].Wants = d[&asking.own].Wants.Add(more)
	}
	fair.Divide(p.state.order.Total(), tops)
	return d
}

func (p *planner) demandsOf(roles *list.List[*role], d dues) (demands []*fair.Demand) {
	for _, r := range slices.SortedFunc(roles.All(), func(a, b *role) int { return cmp.Compare(a.name, b.name) }) {
		own := &fair.Demand{Weight: 1, Wants: p.demandOf(r)}
		q := r.account.Quota()
		branch := &fair.Demand{Weight: r.branch.Weight(), Guarantees: q.Guarantees, Limits: q.Limits, Children: append(p.demandsOf(&r.children, d), own)}
		own.PastShare = p.state.order.PastShareOf(&r.own.node)
		branch.PastShare = p.state.order.PastShareOf(&r.branch.node)
		d[&r.own], d[&r.branch] = own, branch
		demands = append(demands, branch)
	}
	return demands
}

// demandOf returns what a role's own frameworks hold, and what more they could use.
func (p *planner) demandOf(r *role) resources.Quantities {
	total := p.state.order.Total()
	demand := r.own.Held()
	for st := range r.present.All() {
		if st.IsListening() && !st.hasDeclined {
			return demand.Max(total)
		}
		var waiting resources.Quantities
		for request := range st.waitingRequests {
			if p.isPossible(request) {
				waiting = waiting.Add(request.Shape.Times(request.Waiting()))
			}
			if waiting.DominantShare(total) >= 1 {
				break // the rest of a long queue changes nothing
			}
		}
		demand = demand.Add(waiting)
	}
	return demand
}

func (d dues) of(st *standing) resources.Quantities { return d[st].Due }

// Dues returns each role's due, by name: what guarantees, limits and weighted dominant resource fairness would
// give it and its descendants, given what everybody holds, wants and, under [Config.HalfLife], has used. What one does not want goes to the others.
func (a *Allocator) Dues() map[string]resources.Quantities {
	s := a.read()
	defer a.mu.Unlock()
	d := s.planner.dues()
	byName := make(map[string]resources.Quantities, s.roles.Len())
	for r := range s.roles.Values() {
		byName[r.name] = d.of(&r.branch)
	}
	return byName
}
