package place

import (
	"slices"

	"github.com/allot/allot/resources"
)

// Kept is room that is kept on an agent as it comes free: divisible plain scalars by amount, as any of a name
// will do, and all else exactly. But a whole device stands for any other of its model that comes free first.
type Kept struct {
	Plain resources.Quantities
	Exact resources.Resources
}

// Keep returns what must be kept for tasks to have those resources. Shared volumes are left out, as no other task can use one up.
func Keep(tasks resources.Resources) Kept {
	return Kept{
		Plain: tasks.Filter(isFungible).PlainQuantities(),
		Exact: tasks.Filter(func(item resources.Resource) bool { return !isFungible(item) && !item.IsShared() }),
	}
}

func isFungible(item resources.Resource) bool {
	return item.IsPlain() && !item.IsIndivisible() && !item.IsDevice()
}

// Plus returns the sum.
func (k Kept) Plus(other Kept) Kept { return Kept{k.Plain.Add(other.Plain), k.Exact.Add(other.Exact)} }

// Minus returns the difference, stopping at nothing.
func (k Kept) Minus(other Kept) Kept {
	return Kept{k.Plain.Sub(other.Plain), k.MovedInto(other.Exact).Exact.Sub(other.Exact)}
}

// Max returns the least that keeps all of either.
func (k Kept) Max(other Kept) Kept { return k.Plus(other.Minus(k)) }

func isWholeDevice(item resources.Resource) bool {
	return item.IsDevice() && item.IsPlain() && item.Amount()%resources.Unit == 0
}

// IsByAmount reports whether any room with its charge would do for it.
func (k Kept) IsByAmount() bool {
	return !k.Exact.Has(func(item resources.Resource) bool { return !isWholeDevice(item) })
}

// Pinned returns the part of it that nothing else will do for.
func (k Kept) Pinned() resources.Resources {
	return k.Exact.Filter(func(item resources.Resource) bool { return !isWholeDevice(item) })
}

// Unpinned returns the rest.
func (k Kept) Unpinned() Kept { return Kept{k.Plain, k.Exact.Sub(k.Pinned())} }

// MovedInto returns k with the whole devices that room lacks exchanged for like ones that it has to spare.
func (k Kept) MovedInto(room resources.Resources) Kept {
	if !k.Exact.Has(isWholeDevice) || !room.Has(isWholeDevice) {
		return k
	}
	awaited := slices.Collect(k.Exact.Filter(isWholeDevice).Sub(room.Filter(isWholeDevice)).All())
	if len(awaited) == 0 {
		return k
	}
	for spare := range room.Sub(k.Exact).Filter(isWholeDevice).All() {
		i := slices.IndexFunc(awaited, func(item resources.Resource) bool {
			return item.Name() == spare.Name() && item.Device().Model == spare.Device().Model
		})
		if i < 0 {
			continue
		}
		// Several plans may keep one device, so it may be awaited more than once.
		several := resources.Of(awaited[i])
		one := several.CutPlain(resources.Of(spare).PlainQuantities())
		k.Exact = k.Exact.Sub(one).Add(resources.Of(spare))
		awaited = slices.Replace(awaited, i, i+1, slices.Collect(several.Sub(one).All())...)
	}
	return k
}

// After returns what is left to keep once a task has been given. One that has found another device needs none of those kept for it.
func (k Kept) After(given resources.Resources) Kept {
	left := k.Minus(Keep(given))
	if elsewhere := given.Filter(resources.Resource.IsDevice).Sub(k.MovedInto(given).Exact); !elsewhere.IsEmpty() {
		needless, _ := left.Exact.Pick(elsewhere.Quantities()) // if it is not there in one piece, keeping too much does no harm
		left.Exact = left.Exact.Sub(needless)
	}
	return left
}

// WithoutTask returns what is kept for one task less.
func (k Kept) WithoutTask(shape resources.Quantities) Kept {
	exact := shape.Sub(k.Plain).Min(k.Exact.Counts())
	picked, _ := k.Exact.Pick(exact) // if it is not there in one piece, keeping too much does no harm
	return Kept{k.Plain.Sub(shape), k.Exact.Sub(picked)}
}

// Equal reports whether both keep the same.
func (k Kept) Equal(other Kept) bool { return k.Plain.Equal(other.Plain) && k.Exact.Equal(other.Exact) }

// IsEmpty reports whether nothing is kept.
func (k Kept) IsEmpty() bool { return k.Plain.IsEmpty() && k.Exact.IsEmpty() }

// Quantities returns all its scalars.
func (k Kept) Quantities() resources.Quantities { return k.Plain.Add(k.Exact.Quantities()) }

// Counts is Quantities with the members of ranges and sets.
func (k Kept) Counts() resources.Quantities { return k.Plain.Add(k.Exact.Counts()) }

// Charge returns what it would cost in quota.
func (k Kept) Charge() resources.Quantities { return k.Plain.Add(k.Exact.PlainQuantities()) }

// IsIn reports whether room has all of it.
func (k Kept) IsIn(room resources.Resources) bool {
	return room.PlainQuantities().Contains(k.Charge()) && room.Contains(k.MovedInto(room).Exact)
}

// Within returns as much of it as room has.
func (k Kept) Within(room resources.Resources) resources.Resources {
	return room.Filter(isFungible).CutPlain(k.Plain).Add(k.MovedInto(room).Exact.Intersect(room))
}

// Leaves returns what others may have of room.
func (k Kept) Leaves(room resources.Resources) resources.Resources {
	room = room.Sub(k.MovedInto(room).Exact)
	if k.Plain.IsEmpty() {
		return room
	}
	return room.CutPlain(room.PlainQuantities().Sub(k.Plain))
}
