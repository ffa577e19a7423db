package list

import (
	"maps"
	"slices"
)

// Members returns the values, newest first.
func (l *List[T]) Members() (members []T) {
	for member := range l.All() {
		members = append(members, member)
	}
	return members
}

// Mapped returns what convert makes of each element, or nil if there is none.
func Mapped[T, U any](in []T, convert func(T) U) []U {
	if len(in) == 0 {
		return nil
	}
	out := make([]U, len(in))
	for i, element := range in {
		out[i] = convert(element)
	}
	return out
}

// SortedKeys returns the keys of a map in order, or nil if there is none.
func SortedKeys[K ~string, V any](m map[K]V) []K {
	if len(m) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(m))
}

// Without takes an element out of a slice in place. The first goes in constant time.
func Without[T any](elements []*T, i int) []*T {
	if i > 0 {
		return slices.Delete(elements, i, i+1)
	}
	elements[0] = nil
	return elements[1:]
}

// MoveToFront puts the elements that pass a test before the rest, in place. Each kind keeps its order.
func MoveToFront[T any](elements []T, passes func(T) bool) {
	rest := slices.DeleteFunc(slices.Clone(elements), passes)
	front := slices.DeleteFunc(elements, func(element T) bool { return !passes(element) })
	copy(elements[len(front):], rest)
}
