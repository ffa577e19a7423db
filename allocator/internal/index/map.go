// Package index has lookup tables that give their memory back as they empty.
package index

import (
	"iter"
	"maps"
)

// Map is a map to pointers that shrinks, which Go's own never does. The zero value is empty.
type Map[K comparable, V any] struct {
	entries map[K]*V
	peak    int
}

// Get returns the value of key, or nil.
func (m *Map[K, V]) Get(key K) *V { return m.entries[key] }

// Len returns the number of entries.
func (m *Map[K, V]) Len() int { return len(m.entries) }

// Values yields the values in no fixed order. The loop must not change the map.
func (m *Map[K, V]) Values() iter.Seq[*V] { return maps.Values(m.entries) }

// Reserve makes room for n entries in a map that is still empty.
func (m *Map[K, V]) Reserve(n int) {
	if len(m.entries) == 0 {
		m.entries = make(map[K]*V, n)
	}
}

// Put sets the value of key.
func (m *Map[K, V]) Put(key K, value *V) {
	if m.entries == nil {
		m.entries = map[K]*V{}
	}
	m.entries[key] = value
	m.peak = max(m.peak, len(m.entries))
}

// Delete removes key.
func (m *Map[K, V]) Delete(key K) {
	delete(m.entries, key)
	if oversized(len(m.entries), m.peak) {
		smaller := make(map[K]*V, len(m.entries))
		maps.Copy(smaller, m.entries)
		m.entries, m.peak = smaller, len(smaller)
	}
}

// Trim returns s, moved to a smaller array if its own is far larger than need elements take.
func Trim[T any](s []T, need int) []T {
	if oversized(max(need, len(s)), cap(s)) {
		return append([]T(nil), s...)
	}
	return s
}

// oversized leaves enough slack that the cost of shrinking is spread over many removals.
func oversized(used, capacity int) bool { return capacity > 256 && used < capacity/8 }
