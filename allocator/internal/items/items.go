// Package items has what the allocator asks of single resources, and the sums in which
// shared volumes, ranges and loans need care. It keeps no state.
package items

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/resources"
)

// IsSpecial reports whether an item is not the same to everybody: it is reserved, revocable, indivisible or a provider's.
func IsSpecial(item resources.Resource) bool {
	return item.Role() != "" || item.IsRevocable() || item.IsIndivisible() || item.Provider() != ""
}

// IsReserved reports whether an item is reserved to any role.
func IsReserved(item resources.Resource) bool { return item.Role() != "" }

// IsUnreserved is the opposite of IsReserved.
func IsUnreserved(item resources.Resource) bool { return item.Role() == "" }

// IsVolume reports whether an item is a persistent volume.
func IsVolume(item resources.Resource) bool { return item.VolumeID() != "" }

// NotShared is false for a shared volume, which stays free while tasks have it.
func NotShared(item resources.Resource) bool { return !item.IsShared() }

// HasMembers reports whether an item is ranges or a set.
func HasMembers(item resources.Resource) bool { return item.Kind() != resources.ScalarKind }

// CanBeLent reports whether an item is of a kind that can. Disk is not, as data cannot be recalled.
func CanBeLent(item resources.Resource) bool {
	isFirmScalar := !item.IsRevocable() && !HasMembers(item)
	return isFirmScalar && item.Name() != "disk" && item.Provider() == ""
}

// QuantityOf returns the amount of a scalar, and nothing for ranges and sets.
func QuantityOf(item resources.Resource) (q resources.Quantities) {
	if item.Kind() == resources.ScalarKind {
		q = q.With(item.Name(), item.Amount())
	}
	return q
}

// ChargeOf is QuantityOf as quota counts it, which is by model too.
func ChargeOf(item resources.Resource) resources.Quantities {
	if item.IsDevice() {
		return amounts.ChargeOf(item, item.Amount())
	}
	return QuantityOf(item)
}

// OneCopyEach drops all but one copy of each shared volume.
func OneCopyEach(r resources.Resources) resources.Resources {
	var previous resources.Resource
	return r.Filter(func(item resources.Resource) bool {
		repeat := item.IsShared() && item.Equal(previous)
		previous = item
		return !repeat
	})
}

// Behind returns r with the revocable resources that stand for a loan replaced by the borrowed ones themselves.
func Behind(r, borrowed resources.Resources) resources.Resources {
	if borrowed.IsEmpty() {
		return r
	}
	return r.Sub(borrowed.AsRevocable()).Add(borrowed)
}

// SumDisjoint returns the sum of parts, and whether no two of them share a member of ranges or a set.
func SumDisjoint(parts []resources.Resources) (resources.Resources, bool) {
	hasMembers := func(part resources.Resources) bool { return part.Has(HasMembers) }
	if len(parts) <= 1 || !slices.ContainsFunc(parts, hasMembers) {
		return resources.Sum(parts...), true
	}
	// By halves, as adding one at a time would take quadratic time.
	a, leftDisjoint := SumDisjoint(parts[:len(parts)/2])
	b, rightDisjoint := SumDisjoint(parts[len(parts)/2:])
	shareAMember := a.Has(HasMembers) && !a.Filter(HasMembers).Intersect(b).IsEmpty()
	return a.Add(b), leftDisjoint && rightDisjoint && !shareAMember
}
