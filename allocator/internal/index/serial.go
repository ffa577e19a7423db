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
	p := s.newest
	if p == nil || p.number != key/pageSize {
		p = &page[V]{number: key / pageSize, prev: p}
		if p.prev == nil {
			s.first = p
		} else {
			p.prev.next = p
		}
		s.newest = p
		s.pages.Put(p.number, p)
	}
	p.values[key%pageSize] = value
	p.used++
	s.count++
}

// Get returns the value of key, or nil.
func (s *Serial[V]) Get(key uint64) *V {
	if p := s.pages.Get(key / pageSize); p != nil {
		return p.values[key%pageSize]
	}
	return nil
}

// Delete removes a key that is present.
func (s *Serial[V]) Delete(key uint64) {
	p := s.pages.Get(key / pageSize)
	p.values[key%pageSize] = nil
	s.count--
	p.used--
	if p.used > 0 {
		return
	}
	s.pages.Delete(p.number)
	if p.prev == nil {
		s.first = p.next
	} else {
		p.prev.next = p.next
	}
	if p.next == nil {
		s.newest = p.prev
	} else {
		p.next.prev = p.prev
	}
}

// Values yields the values in ascending order of key. The loop may delete the current one.
func (s *Serial[V]) Values() iter.Seq[*V] {
	return func(yield func(*V) bool) {
		for p := s.first; p != nil; p = p.next {
			for _, value := range &p.values {
				if value != nil && !yield(value) {
					return
				}
			}
		}
	}
}
