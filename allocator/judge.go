package allocator

import (
	"math/bits"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// grant is what a seat would be given of a lot.
type grant struct {
	portion
	// uncut says that it is all that the seat could take of what is free, whatever the budget.
	uncut bool
}

// judge decides what a seat gets of a lot, or what stands in the way. It changes
// nothing but g. The cycle and Explain both ask it, so they cannot disagree.
func (s *state) judge(st *seat, l *lot, g *grant) Obstacle {
	ag := l.agent
	if obstacle := st.admits(ag); obstacle != noObstacle {
		return obstacle
	}
	g.portion, g.uncut = l.portion, !l.cut && l.source == nil
	whole := l.whole
	if ag.free.special || l.source != nil {
		g.portion, whole = s.usableOfLot(st, l), false
		g.uncut = g.uncut && ag.grantedIn != s.cycle && !s.config.SeparateRevocable
	}
	if !l.servesGuarantee(&g.portion) {
		return HeldForGuarantee
	}
	// A later grant may top up an offer that meets the minimum, or crumbs would be left over.
	var earlier resources.Resources
	if st.capped || l.pass > fairPass {
		if o := s.currentOffer(st, ag); o != nil {
			earlier = o.resources
		}
	}
	if st.capped || l.cut && s.config.CutRanges {
		g.portion, g.uncut, whole = measure(s.trim(st, l, g.Resources, earlier)), false, false
	}
	if whole && !st.ownMinimum {
		if !ag.meetsMinimum {
			return BelowMinimum
		}
	} else if g.IsEmpty() || earlier.IsEmpty() && !st.minimum.MetBy(g.Resources) {
		return BelowMinimum
	}
	return ag.refusalOf(st, g.Resources)
}

// admits returns what keeps the seat off an agent altogether.
func (st *seat) admits(ag *agent) Obstacle {
	switch {
	case ag.remote && !st.capabilities.Has(RegionAware):
		return RemoteAgent
	case ag.keptForGPU && !st.capabilities.Has(GPU):
		return GPUAgent
	case !st.constraints.IsEmpty() && !st.constraints.Allows(ag.host.site):
		return ConstraintFailed
	}
	return noObstacle
}

// refusalOf returns how the seat has refused to be offered r on ag.
func (ag *agent) refusalOf(st *seat, r resources.Resources) Obstacle {
	switch {
	case ag.refusals.Len() == 0:
		return noObstacle
	case ag.refusals.Refuses(st.number, r):
		return Filtered
	case ag.hadTurn(st):
		return HadTurn
	}
	return noObstacle
}

// lacks returns the capability that the seat would need for an item on ag, or 0.
func (s *state) lacks(st *seat, ag *agent, item resources.Resource) Capabilities {
	var needs Capabilities
	if item.IsRevocable() {
		needs |= Revocable
	}
	if item.IsShared() {
		needs |= SharedVolumes
	}
	if ag.remoteParts && ag.host.domainOf(item).RemoteFrom(s.config.Domain) {
		needs |= RegionAware
	}
	return needs &^ st.capabilities
}

// usable returns the part of r, on ag, that the seat's role and capabilities allow.
func (s *state) usable(st *seat, ag *agent, r resources.Resources) resources.Resources {
	return r.Filter(func(item resources.Resource) bool {
		return item.AllocatableTo(st.role.name) && s.lacks(st, ag, item) == 0
	})
}

// usableFor is usable for a request's task, which may borrow what is reserved to others.
func (s *state) usableFor(task *place.Task, st *seat, ag *agent, r resources.Resources) resources.Resources {
	if task.Borrower == "" {
		return s.usable(st, ag, r)
	}
	return r.Filter(func(item resources.Resource) bool {
		return (item.AllocatableTo(st.role.name) || s.mayLend(item)) && s.lacks(st, ag, item) == 0
	})
}

// usableOfLot also leaves out shared volumes that the seat has been granted in this cycle.
func (s *state) usableOfLot(st *seat, l *lot) portion {
	ag, r := l.agent, l.Resources
	if ag.remoteParts && l.cut {
		// The lot may have spent its budget on what the seat cannot use.
		kept := s.planner.keptFromOffers(ag, &taker{role: st.role, limit: never}, l.budget.Entitled)
		r = s.usable(st, ag, kept.Leaves(l.uncut())).CutPlain(l.budget.Amount)
	}
	r = s.usable(st, ag, r)
	if s.config.SeparateRevocable && l.pass <= fairPass {
		r = r.Firm()
	}
	if o := s.currentOffer(st, ag); o != nil {
		r = r.Sub(o.resources.Filter(resources.Resource.IsShared))
	}
	return measure(r)
}

// uncut returns all that the pass hands out.
func (l *lot) uncut() resources.Resources {
	if l.source != nil {
		return l.source.Resources
	}
	return l.agent.free.Resources
}

// trim cuts r to the seat's maximum grant, and its ranges and sets in proportion, but never below its minimum.
func (s *state) trim(st *seat, l *lot, r, earlier resources.Resources) resources.Resources {
	caps := st.maxGrant
	if s.config.CutRanges {
		all := s.usable(st, l.agent, l.uncut())
		if s.config.SeparateRevocable && l.pass <= fairPass {
			all = all.Firm()
		}
		if r.Quantities().IsEmpty() && !all.Quantities().IsEmpty() {
			return resources.Resources{} // no scalars, so no share of the rest
		}
		caps = caps.Min(proportionalMembers(all, r.Cap(caps).Quantities()))
	}
	trimmed := r.Cap(caps)
	if !earlier.IsEmpty() || st.minimum.MetBy(trimmed) {
		return trimmed
	}
	for _, need := range st.minimum.Alternatives() {
		if r.Counts().Contains(need) {
			return r.Cap(caps.Add(caps.Excess(need)))
		}
	}
	return trimmed
}

// proportionalMembers returns how many members of the ranges and sets in all go with
// the scalars in kept: the largest fraction kept of any scalar that was cut, to the
// nearest member and at least one. A scalar cut to nothing, such as gpus under a limit
// of zero, says little about the size of the rest; if there are only such cuts, the
// fraction is that of the names that are left.
func proportionalMembers(all resources.Resources, kept resources.Quantities) (caps resources.Limits) {
	if !all.Has(hasMembers) {
		return caps
	}
	var part, whole, names, namesLeft uint64
	for name, amount := range all.Quantities().All() {
		names++
		left := kept.Get(name)
		if left > 0 {
			namesLeft++
		}
		isCut := 0 < left && left < amount
		if isCut && (whole == 0 || float64(left)/float64(amount) > float64(part)/float64(whole)) {
			part, whole = uint64(left), uint64(amount)
		}
	}
	if whole == 0 {
		part, whole = namesLeft, names
	}
	if part == whole {
		return caps
	}
	for name, amount := range all.Filter(hasMembers).Counts().All() {
		high, low := bits.Mul64(uint64(amount/resources.Unit), part)
		count, rest := bits.Div64(high, low, whole)
		if 2*rest >= whole || count == 0 {
			count++
		}
		caps = caps.With(name, resources.Scalar(count)*resources.Unit)
	}
	return caps
}
