package offers

import (
	"math/bits"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// grant is what a seat would be given of a lot.
type grant struct {
	books.Portion
	// isUncut says that it is all that the seat could take of what is free, whatever the budget.
	isUncut bool
}

// judge decides what a seat gets of a lot, or what stands in the way. It changes
// nothing but g. The cycle and Explain both ask it, so they cannot disagree.
func (c *Cycle) judge(st *books.Seat, l *lot, g *grant) obstacle.Kind {
	ag, sub, settings := l.agent, st.Subscription(), &c.books.Settings
	if found := st.Admits(ag); found != obstacle.None {
		return found
	}
	g.Portion, g.isUncut = l.Portion, !l.isCut && l.source == nil
	isAllFree := l.isAllFree
	if ag.Free().IsSpecial || l.source != nil {
		g.Portion, isAllFree = c.usableOfLot(st, l), false
		g.isUncut = g.isUncut && !ag.WasGranted() && !settings.SeparateRevocable
	}
	if !l.servesGuarantee(&g.Portion) {
		return obstacle.HeldForGuarantee
	}
	// A later grant may top up an offer that meets the minimum, or crumbs would be left over.
	isTopUp := (sub.IsCapped || l.pass > fairPass) && st.CurrentOffer(ag) != nil
	if sub.IsCapped || l.isCut && settings.CutRanges {
		g.Portion, g.isUncut, isAllFree = books.Measure(c.trim(st, l, g.Resources, isTopUp)), false, false
	}
	if isAllFree && !sub.HasOwnMinimum {
		if !ag.MeetsMinimum() {
			return obstacle.BelowMinimum
		}
	} else if g.IsEmpty() || !isTopUp && !sub.Minimum.MetBy(g.Resources) {
		return obstacle.BelowMinimum
	}
	return ag.Refusals.Against(st, g.Resources)
}

// usableOfLot also leaves out shared volumes that the seat has been granted in this cycle.
func (c *Cycle) usableOfLot(st *books.Seat, l *lot) books.Portion {
	ag, r := l.agent, l.Resources
	if ag.HasRemoteParts() && l.isCut {
		// The lot may have spent its budget on what the seat cannot use.
		kept := c.plans.KeptFromOffers(ag, new(timeline.ForRole(st.Role)), l.budget.Entitled)
		r = st.Usable(ag, kept.Leaves(l.uncut())).CutPlain(l.budget.Amount)
	}
	r = c.usableInPass(st, l, r)
	if o := st.CurrentOffer(ag); o != nil {
		r = r.Sub(o.Resources().Filter(resources.Resource.IsShared))
	}
	return books.Measure(r)
}

// usableInPass leaves out what is revocable, if that has a pass of its own.
func (c *Cycle) usableInPass(st *books.Seat, l *lot, r resources.Resources) resources.Resources {
	r = st.Usable(l.agent, r)
	if c.books.Settings.SeparateRevocable && l.pass <= fairPass {
		return r.Firm()
	}
	return r
}

// trim cuts r to the seat's maximum grant, and its ranges and sets in proportion, but never below its minimum.
func (c *Cycle) trim(st *books.Seat, l *lot, r resources.Resources, isTopUp bool) resources.Resources {
	caps, minimum := st.Subscription().MaxGrant, st.Subscription().Minimum
	if c.books.Settings.CutRanges {
		all := c.usableInPass(st, l, l.uncut())
		if r.Quantities().IsEmpty() && !all.Quantities().IsEmpty() {
			return resources.Resources{} // no scalars, so no share of the rest
		}
		caps = caps.Min(proportionalMembers(all, r.Cap(caps).Quantities()))
	}
	trimmed := r.Cap(caps)
	if isTopUp || minimum.MetBy(trimmed) {
		return trimmed
	}
	for _, need := range minimum.Alternatives() {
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
	if !all.Has(items.HasMembers) {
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
	for name, amount := range all.Filter(items.HasMembers).Counts().All() {
		high, low := bits.Mul64(uint64(amount/resources.Unit), part)
		count, rest := bits.Div64(high, low, whole)
		if 2*rest >= whole || count == 0 {
			count++
		}
		caps = caps.With(name, resources.Scalar(count)*resources.Unit)
	}
	return caps
}
