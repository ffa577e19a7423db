package index

import "iter"

const pageSize = 32

// Serial is a table whose keys are added in ascending order. Neighbouring keys
// share a page, so that most additions touch no map. The zero value is empty.
type Serial[V any] struct {
	pages  Map[uint64, page[V]]
	newest *page[V]
	first  *page[V]
	count  int
	// lastFound spares the map, as keys are mostly asked for in the order that they came.
	lastFound *page[V]
}

type page[V any] struct {
	number     uint64
	prev, next *page[V]
	used       int
	values     [pageSize]*V
}

// Len returns the number of entries.
func (s *Serial[V]) Len() int { return s.count }

// Append adds a key that is larger than all before it.
func (s *Serial[V]) Append(key uint64, value *V) {
	if s.newest == nil || s.newest.number != key/pageSize {
		s.addPage(key / pageSize)
	}
	s.newest.values[key%pageSize] = value
	s.newest.used++
	s.count++
}

func (s *Serial[V]) addPage(number uint64) {
	before := s.newest
	s.newest = &page[V]{number: number, prev: before}
	s.pages.Put(number, s.newest)
	if before == nil {
		s.first = s.newest
		return
	}
	before.next = s.newest
	s.dropIfEmpty(before)
}

// pageOf returns nil if no page has the key's neighbourhood.
func (s *Serial[V]) pageOf(key uint64) *page[V] {
	if p := s.lastFound; p == nil || p.number != key/pageSize {
		s.lastFound = s.pages.Get(key / pageSize)
	}
	return s.lastFound
}

// Get returns the value of key, or nil.
func (s *Serial[V]) Get(key uint64) *V {
	if p := s.pageOf(key); p != nil {
		return p.values[key%pageSize]
	}
	return nil
}

// Delete removes a key that is present.
func (s *Serial[V]) Delete(key uint64) {
	p := s.pageOf(key)
	p.values[key%pageSize] = nil
	s.count--
	p.used--
	// The newest page stays, or entries that come and go one at a time would each need a new one.
	if p != s.newest {
		s.dropIfEmpty(p)
	}
}

// dropIfEmpty is for any page but the newest.
func (s *Serial[V]) dropIfEmpty(p *page[V]) {
	if p.used > 0 {
		return
	}
	s.pages.Delete(p.number)
	s.lastFound = nil
	p.next.prev = p.prev
	if p.prev == nil {
		s.first = p.next
	} else {
		p.prev.next = p.next
	}
}

// Values yields the values in ascending order of key. The loop may delete the current one.
func (s *Serial[V]) Values() iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for p := s.first; p != nil && s.count > 0; p = p.next {
			for _, value := range &p.values {
				if value != nil && !yield(value) {
					return
				}
			}
		}
	}
}
