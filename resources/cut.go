package resources

import (
	"cmp"
	"slices"
)

// CutPlain returns r with the plain scalars of each name cut down to budget, in
// which a missing name is zero. All else stays whole. Indivisible items go first,
// largest first and only if they fit; divisible ones then fill what is left.
func (r Resources) CutPlain(budget Quantities) Resources {
	if budget.Contains(r.PlainQuantities()) {
		return r
	}
	return r.cutByName(func(name string, items []Resource) {
		left := budget.Get(name)
		for _, item := range largestWhole(items, Resource.IsPlain) {
			left -= takeUpTo(item, left)
		}
		for i := range items {
			if item := &items[i]; item.IsPlain() && !item.IsIndivisible() {
				left -= takeUpTo(item, left)
			}
		}
	})
}

// Cap returns r with the divisible items of each bounded name cut down to its
// bound: a count, for ranges and sets. Reserved items are kept before unreserved
// ones, and revocable ones last. Indivisible items stay, and do not count.
func (r Resources) Cap(limits Limits) Resources {
	if limits.IsEmpty() {
		return r
	}
	return r.cutByName(func(name string, items []Resource) {
		if left, bounded := limits.Get(name); bounded {
			takeDivisible(items, left)
		}
	})
}

// Pick returns the part of r that makes up shape, and false if r has too little.
// Of ranges and sets, shape gives a count and the lowest members are picked.
// Reserved items go before unreserved ones, and revocable ones last. An
// indivisible disk is picked, whole, only if it is large enough by itself and
// the divisible disk is not. Volumes are never picked.
func (r Resources) Pick(shape Quantities) (Resources, bool) {
	if !r.Counts().Contains(shape) {
		return Resources{}, false
	}
	enough := true
	picked := r.cutByName(func(name string, items []Resource) {
		want := shape.Get(name)
		if want > 0 && items[0].id.kind != ScalarKind {
			want = (want.plus(Unit-1) / Unit) * Unit
		}
		whole := -1
		short := takeDivisible(items, want) > 0
		for i, item := range items {
			if short && item.IsIndivisible() && item.VolumeID() == "" && item.amount >= want && (whole < 0 || item.amount < items[whole].amount) {
				whole = i
			}
		}
		enough = enough && (!short || whole >= 0)
		for i := range items {
			if i != whole && (short || items[i].IsIndivisible()) {
				items[i].amount = 0
			}
		}
	})
	if !enough {
		return Resources{}, false
	}
	return picked, true
}

// cutByName hands cut a copy of the items of each name, and keeps those that it leaves an amount.
func (r Resources) cutByName(cut func(name string, items []Resource)) Resources {
	items := slices.Clone(r.items)
	for rest := items; len(rest) > 0; {
		name, n := rest[0].id.name, 1
		for n < len(rest) && rest[n].id.name == name {
			n++
		}
		cut(name, rest[:n])
		rest = rest[n:]
	}
	items = slices.DeleteFunc(items, func(item Resource) bool { return item.amount == 0 })
	return wrap(items)
}

// largestWhole returns the indivisible items that match, largest first. Ties stay in key order.
func largestWhole(items []Resource, match func(Resource) bool) []*Resource {
	var whole []*Resource
	for i, item := range items {
		if item.IsIndivisible() && match(item) {
			whole = append(whole, &items[i])
		}
	}
	slices.SortStableFunc(whole, func(a, b *Resource) int { return cmp.Compare(b.amount, a.amount) })
	return whole
}

// takeDivisible cuts the divisible items down to want in all, and returns how much was lacking.
func takeDivisible(items []Resource, want Scalar) Scalar {
	for _, class := range [...]traits{reservedTrait, 0, revocableTrait} {
		for i := range items {
			if item := &items[i]; item.id.traits&(reservedTrait|revocableTrait|indivisibleTrait) == class {
				want -= takeUpTo(item, want)
			}
		}
	}
	return want
}

// takeUpTo cuts item down to at most left, and returns what it keeps.
func takeUpTo(item *Resource, left Scalar) Scalar {
	if item.amount > left && (left == 0 || item.IsIndivisible()) {
		item.amount = 0
	} else {
		*item = item.firstPart(left)
	}
	return item.amount
}
