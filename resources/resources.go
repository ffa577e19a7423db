package resources

import (
	"iter"
	"slices"

	"github.com/allot/allot/internal/vector"
)

// Resources is an immutable collection of resources. The zero value is empty.
//
// Amounts merge and subtract only within one identity: name, kind of value,
// reservations, disk source, volume id, revocable, shared, provider and device.
// Indivisible items never merge, and only an equal one subtracts them.
type Resources struct {
	items []Resource // sorted by order, none empty; nil if there are none
}

// Of returns the sum of single items.
func Of(items ...Resource) Resources {
	return gather(slices.DeleteFunc(slices.Clone(items), func(r Resource) bool { return r.id == nil }))
}

// Sum adds any number of collections in n log n time.
func Sum(parts ...Resources) Resources {
	if len(parts) == 1 {
		return parts[0]
	}
	var items []Resource
	for _, part := range parts {
		if !addAmounts(items, part.items) {
			items = append(items, part.items...)
		}
	}
	return gather(items)
}

// addAmounts adds more to the first items of sums, if they are the same divisible scalars, as those of tasks mostly are.
// Otherwise it changes nothing, and reports false.
func addAmounts(sums, more []Resource) bool {
	addsUp := func(a, b Resource) bool { return a.id == b.id && a.id.traits&(indivisibleTrait|membersTrait) == 0 }
	if len(sums) < len(more) || !slices.EqualFunc(sums[:len(more)], more, addsUp) {
		return false
	}
	for i, item := range more {
		sums[i].amount = sums[i].amount.plus(item.amount)
	}
	return true
}

// gather sorts and merges items in place.
func gather(items []Resource) Resources {
	slices.SortStableFunc(items, order)
	out := items[:0]
	for len(items) > 0 {
		n := 1
		for n < len(items) && items[n].id == items[0].id && !items[0].IsIndivisible() {
			n++
		}
		out, items = append(out, mergeAll(items[:n])), items[n:]
	}
	return wrap(out)
}

// mergeAll adds by halves, as adding ranges one by one would take quadratic time.
func mergeAll(items []Resource) Resource {
	if len(items) == 1 {
		return items[0]
	}
	half := len(items) / 2
	return mergeAll(items[:half]).plus(mergeAll(items[half:]))
}

func wrap(items []Resource) Resources {
	if len(items) == 0 {
		return Resources{}
	}
	return Resources{snug(items)}
}

// snug copies a list that fills little of its buffer, so that the buffer can be collected.
func snug[T any](list []T) []T {
	if farSmaller(len(list), cap(list)) {
		return slices.Clone(list)
	}
	return list
}

func farSmaller(part, whole int) bool { return whole > 16 && part < whole/4 }

// IsEmpty reports whether r holds nothing.
func (r Resources) IsEmpty() bool { return len(r.items) == 0 }

// Len returns the number of items.
func (r Resources) Len() int { return len(r.items) }

// All yields the items in a fixed order, by name first.
func (r Resources) All() iter.Seq[Resource] { return slices.Values(r.items) }

// same reports whether r and other share their storage, which is common as unchanged values are never copied.
func (r Resources) same(other Resources) bool {
	return len(r.items) == len(other.items) && (len(r.items) == 0 || &r.items[0] == &other.items[0])
}

// Equal reports whether r and other hold the same.
func (r Resources) Equal(other Resources) bool {
	return r.same(other) || slices.EqualFunc(r.items, other.items, Resource.Equal)
}

// Contains reports whether r holds all of other. It does not allocate.
func (r Resources) Contains(other Resources) bool {
	if r.same(other) {
		return true
	}
	i := 0
	for _, want := range other.items {
		for i < len(r.items) && !pairs(r.items[i], want) {
			i++
		}
		if i == len(r.items) || r.items[i].amount < want.amount || want.detail != nil && !r.items[i].contains(want) {
			return false
		}
		i++
	}
	return true
}

// pairs reports whether order would return 0, without comparing keys.
func pairs(a, b Resource) bool {
	return a.id == b.id && (a.amount == b.amount || a.id.traits&indivisibleTrait == 0)
}

// Add returns the sum of r and other. Scalars stop at [MaxScalar].
func (r Resources) Add(other Resources) Resources {
	a, b := r.items, other.items
	if len(a) == 0 {
		return other
	}
	if len(b) == 0 {
		return r
	}
	out := make([]Resource, 0, max(len(a), len(b)))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].id == b[0].id && a[0].id.traits&(indivisibleTrait|membersTrait) == 0:
			out, a, b = append(out, Resource{id: a[0].id, amount: a[0].amount.plus(b[0].amount)}), a[1:], b[1:]
		case a[0].id == b[0].id && a[0].id.traits&indivisibleTrait == 0:
			out, a, b = append(out, a[0].plus(b[0])), a[1:], b[1:]
		case order(a[0], b[0]) <= 0:
			out, a = append(out, a[0]), a[1:]
		default:
			out, b = append(out, b[0]), b[1:]
		}
	}
	return Resources{append(append(out, a...), b...)}
}

// Sub returns r without other. What r lacks is ignored.
func (r Resources) Sub(other Resources) Resources {
	if r.same(other) {
		return Resources{}
	}
	if len(other.items) == 0 {
		return r
	}
	var out []Resource
	b := other.items
	for i, item := range r.items {
		for len(b) > 0 && !pairs(b[0], item) && order(b[0], item) < 0 {
			b = b[1:]
		}
		if len(b) > 0 && pairs(b[0], item) {
			if item.detail == nil {
				item.amount = item.amount.minus(b[0].amount)
			} else {
				item = item.minus(b[0])
			}
			b = b[1:]
		}
		if item.amount != 0 {
			if out == nil {
				out = make([]Resource, 0, len(r.items)-i)
			}
			out = append(out, item)
		}
	}
	return wrap(out)
}

// Take returns what is left of r once each of parts has been taken from it, and
// false if one of them is not there by then.
func (r Resources) Take(parts ...Resources) (Resources, bool) {
	var room [8]Resource // spares an allocation where nothing is left
	left := append(room[:0], r.items...)
	for _, part := range parts {
		i := 0
		for _, want := range part.items {
			for i < len(left) && !pairs(left[i], want) {
				i++
			}
			switch {
			case i == len(left) || left[i].amount < want.amount:
				return Resources{}, false
			case want.detail == nil:
				left[i].amount -= want.amount
			case left[i].contains(want):
				left[i] = left[i].minus(want)
			default:
				return Resources{}, false
			}
			i++
		}
	}
	left = slices.DeleteFunc(left, func(item Resource) bool { return item.amount == 0 })
	return Resources{append([]Resource(nil), left...)}, true
}

// Intersect returns what both r and other hold.
func (r Resources) Intersect(other Resources) Resources {
	if other.Contains(r) {
		return r
	}
	return r.Sub(r.Sub(other))
}

// Filter returns the items for which keep is true. It does not allocate if that is all or none.
func (r Resources) Filter(keep func(Resource) bool) Resources {
	for i, item := range r.items {
		if keep(item) {
			continue
		}
		out := r.items[:i:i]
		if farSmaller(i, cap(r.items)) {
			out = slices.Clone(out)
		}
		for _, item := range r.items[i+1:] {
			if keep(item) {
				out = append(out, item)
			}
		}
		return wrap(out)
	}
	return r
}

// Has reports whether match is true for some item.
func (r Resources) Has(match func(Resource) bool) bool { return slices.ContainsFunc(r.items, match) }

// Revocable returns the revocable part of r.
func (r Resources) Revocable() Resources { return r.Filter(Resource.IsRevocable) }

// Firm returns the part of r that is not revocable.
func (r Resources) Firm() Resources {
	return r.Filter(func(item Resource) bool { return !item.IsRevocable() })
}

// Quantities sums the scalars by name. A shared volume counts once, however many copies there are.
func (r Resources) Quantities() Quantities { return r.quantities(membersTrait) }

// PlainQuantities sums the scalars that are unreserved and not revocable, as quota counts them:
// a device under its name, such as "gpus", and again under its model's, such as "gpus[A100]".
func (r Resources) PlainQuantities() Quantities { return r.quantities(notPlain) }

// Counts is like Quantities, but also counts the members of ranges and sets.
func (r Resources) Counts() Quantities { return r.quantities(0) }

func (r Resources) quantities(leaveOut traits) (sums Quantities) {
	var b vector.Builder
	for i, item := range r.items {
		id := item.id
		if id.traits&leaveOut == 0 && (id.traits&sharedTrait == 0 || i == 0 || !pairs(r.items[i-1], item)) {
			b.Add(id.slot, id.name, int64(item.amount))
			if id.traits&deviceTrait != 0 && leaveOut == notPlain && id.modelName != "" {
				b.Add(vector.Custom, id.modelName, int64(item.amount))
			}
		}
	}
	b.Fill(sums.vector())
	return sums
}
