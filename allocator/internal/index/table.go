package index

import (
	"hash/maphash"
	"iter"
)

// Keyed is a pointer to a value that knows its own key, which must not change while it is in a Table.
type Keyed[K ~string, V any] interface {
	*V
	Key() K
}

// Table is a Map for very many values that come and go quickly. It keeps each key's hash in place of the key,
// so it is half the size, and grows without reading a key again. BenchmarkFill compares the two. The zero value is empty.
//
// Invariant: no slot is empty between the one that a value's hash names and the one that it is in.
type Table[K ~string, V any, P Keyed[K, V]] struct {
	hashes []uint32 // zero for an empty slot; the length is a power of two
	values []P
	len    int
}

// seed keeps a caller from choosing keys that collide. Nothing but the order of Values depends on it.
var seed = maphash.MakeSeed()

func hashOf[K ~string](key K) uint32 { return uint32(maphash.String(seed, string(key))) | 1<<31 }

// Len returns the number of values.
func (t *Table[K, V, P]) Len() int { return t.len }

// Get returns the value with that key, or nil.
func (t *Table[K, V, P]) Get(key K) P {
	if slot := t.find(key); slot >= 0 {
		return t.values[slot]
	}
	return nil
}

// find returns -1 if no slot has the key.
func (t *Table[K, V, P]) find(key K) int {
	if t.len == 0 {
		return -1
	}
	hash, mask := hashOf(key), len(t.hashes)-1
	for slot := int(hash) & mask; t.hashes[slot] != 0; slot = (slot + 1) & mask {
		if t.hashes[slot] == hash && t.values[slot].Key() == key {
			return slot
		}
	}
	return -1
}

// Add adds a value whose key no other has.
func (t *Table[K, V, P]) Add(value P) {
	t.Reserve(t.len + 1)
	t.place(hashOf(value.Key()), value)
	t.len++
}

func (t *Table[K, V, P]) place(hash uint32, value P) {
	mask := len(t.hashes) - 1
	slot := int(hash) & mask
	for t.hashes[slot] != 0 {
		slot = (slot + 1) & mask
	}
	t.hashes[slot], t.values[slot] = hash, value
}

// Reserve makes room for n values in all.
func (t *Table[K, V, P]) Reserve(n int) {
	if 3*n > 2*len(t.hashes) {
		t.resize(n)
	}
}

// resize moves the values to the fewest slots of which n fill at most two thirds.
func (t *Table[K, V, P]) resize(n int) {
	slots := 8
	for 3*n > 2*slots {
		slots *= 2
	}
	hashes, values := t.hashes, t.values
	t.hashes, t.values = make([]uint32, slots), make([]P, slots)
	for slot, hash := range hashes {
		if hash != 0 {
			t.place(hash, values[slot])
		}
	}
}

// Delete removes the value with that key, if there is one.
func (t *Table[K, V, P]) Delete(key K) {
	gap := t.find(key)
	if gap < 0 {
		return
	}
	// Each later value moves back into the gap, unless that would put it before its own slot.
	mask := len(t.hashes) - 1
	for slot := (gap + 1) & mask; t.hashes[slot] != 0; slot = (slot + 1) & mask {
		fromOwn, fromGap := (slot-int(t.hashes[slot]))&mask, (slot-gap)&mask
		if fromOwn >= fromGap {
			t.hashes[gap], t.values[gap] = t.hashes[slot], t.values[slot]
			gap = slot
		}
	}
	t.hashes[gap], t.values[gap] = 0, nil
	t.len--
	if oversized(t.len, len(t.hashes)) {
		t.resize(2 * t.len)
	}
}

// Values yields the values in no fixed order. The loop must not change the table.
func (t *Table[K, V, P]) Values() iter.Seq[P] {
	return func(yield func(P) bool) {
		for _, value := range t.values {
			if value != nil && !yield(value) {
				return
			}
		}
	}
}
