package fair

import (
	"math"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/resources"
)

// Demand is what a holder wants, for working out its due. One with children wants what they do.
type Demand struct {
	Weight     float64
	Wants      resources.Quantities
	Guarantees resources.Quantities
	Limits     resources.Limits
	// PastShare counts as if it held that much already, so that it starts to fill later.
	PastShare float64
	// Children must be in a fixed order, as sums of floats depend on it.
	Children []*Demand

	// Due is the result.
	Due resources.Quantities
}

// Divide works out everybody's due: what guarantees, limits and weighted dominant
// resource fairness would give each, if tasks could be cut to any size.
func Divide(total resources.Quantities, holders []*Demand) {
	for _, h := range holders {
		h.sumUp(total)
	}
	divide(total, total, holders)
}

func (d *Demand) sumUp(total resources.Quantities) {
	for _, child := range d.Children {
		child.sumUp(total)
		d.Wants = d.Wants.Add(child.Wants)
	}
	// Tasks keep their proportions, so what caps one name caps the others with it.
	d.Wants = amounts.InNamesOf(d.Wants, total)
	capped := d.Limits.Clamp(d.Wants.Min(total))
	if excess := amounts.InNamesOf(d.Wants, capped).DominantShare(capped); excess > 1 && !d.Wants.Contains(total) {
		capped = capped.Min(amounts.Scaled(d.Wants, 1/excess))
	}
	d.Wants = capped
}

// vessel is a holder while it is being filled. Its slices have an amount for each name.
type vessel struct {
	floor, wants []float64
	// It starts to fill at the level from, and has all that it wants a height above that. If it has stopped, that was at level.
	from, height, level float64
	stopped             bool
}

func (v *vessel) amount(name int, level float64) float64 {
	if v.stopped {
		level = v.level
	}
	// The conversion keeps a processor from fusing this product with a later sum.
	return max(v.floor[name], float64(v.wants[name]*min((level-v.from)/v.height, 1)))
}

// divide fills siblings together from their guarantees up, each at the pace of its
// weight. One stops when it has all it wants, or a name that it wants runs out.
func divide(supply, total resources.Quantities, siblings []*Demand) {
	if sole := soleWanting(siblings); sole != nil && len(sole.Children) > 1 {
		// With no rival, its children need not keep to the proportions of their sum.
		divide(sole.Limits.Clamp(supply), total, sole.Children)
		for _, child := range sole.Children {
			sole.Due = sole.Due.Add(child.Due)
		}
		return
	}
	var names []string
	var capacity []float64
	for name := range total.All() {
		names = append(names, name)
		capacity = append(capacity, float64(supply.Get(name)))
	}
	vessels := make([]vessel, len(siblings))
	for i, d := range siblings {
		vessels[i] = vesselOf(d, names, total)
	}
	for range names { // each round uses up a name, or fills all
		stopAtFirstShortage(vessels, capacity)
	}
	for i, d := range siblings {
		for n, name := range names {
			rounded := min(vessels[i].amount(n, math.Inf(1))+0.5, 1<<62)
			d.Due = d.Due.With(name, min(resources.Scalar(rounded), d.Wants.Get(name)))
		}
		if len(d.Children) == 1 && len(d.Children[0].Children) == 0 {
			d.Children[0].Due = d.Due
		} else if len(d.Children) > 0 {
			divide(d.Due, total, d.Children)
		}
	}
}

// soleWanting returns the one sibling that wants anything, or else nil.
func soleWanting(siblings []*Demand) (sole *Demand) {
	for _, d := range siblings {
		if d.Wants.IsEmpty() {
			continue
		}
		if sole != nil {
			return nil
		}
		sole = d
	}
	return sole
}

func vesselOf(d *Demand, names []string, total resources.Quantities) vessel {
	both := make([]float64, 2*len(names))
	v := vessel{floor: both[:len(names)], wants: both[len(names):], from: d.PastShare / d.Weight, height: d.Wants.DominantShare(total) / d.Weight}
	for n, name := range names {
		v.wants[n] = float64(d.Wants.Get(name))
		v.floor[n] = min(v.wants[n], float64(d.Guarantees.Get(name)))
	}
	if v.height == 0 {
		v.height, v.stopped = 1, true
	}
	return v
}

// stopAtFirstShortage finds, by halving, the level at which a name runs out, and stops those that want more of it.
func stopAtFirstShortage(vessels []vessel, capacity []float64) {
	var low, high float64
	for i := range vessels {
		high = max(high, vessels[i].from+vessels[i].height)
	}
	short := shortName(vessels, capacity, high)
	if short < 0 {
		return
	}
	for range 64 {
		middle := (low + high) / 2
		if name := shortName(vessels, capacity, middle); name < 0 {
			low = middle
		} else {
			high, short = middle, name
		}
	}
	for i := range vessels {
		if v := &vessels[i]; !v.stopped && v.wants[short] > 0 {
			v.level, v.stopped = low, true
		}
	}
}

// shortName returns a name of which those still being filled would take too much at that level, or -1.
func shortName(vessels []vessel, capacity []float64, level float64) int {
	for name, available := range capacity {
		var sum float64
		isWanted := false
		for i := range vessels {
			sum += vessels[i].amount(name, level)
			isWanted = isWanted || !vessels[i].stopped && vessels[i].wants[name] > 0
		}
		if isWanted && sum > available {
			return name
		}
	}
	return -1
}
