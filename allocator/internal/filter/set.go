// Package filter holds what frameworks have refused on one agent.
package filter

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/allot/allot/resources"
)

// Entry is one refusal. It lives in the caller's memory, and must not be copied while it is in a Set.
type Entry[T any] struct {
	Seat    Seat
	Refused resources.Resources
	Value   T
	next    *Entry[T] // of the same seat
}

// Set is the refusals on one agent. The zero value is empty.
//
// It also remembers who is known to refuse all that is free, so that a cycle can
// pass over them with a bit test. Invariant: a seat whose refusesAll bit is set refuses
// whatever it could be offered out of basis.
type Set[T any] struct {
	len   int
	basis resources.Resources
	words []word[T]
}

// word holds the entries of 64 neighbouring seats. Only words in use are stored, as seats may be many.
type word[T any] struct {
	number              Seat
	present, refusesAll uint64
	// oldest has an element for each bit of present, in their order.
	oldest []*Entry[T]
}

// placeOf returns that of a seat in oldest, whether or not it is there.
func (w *word[T]) placeOf(seat Seat) int { return bits.OnesCount64(w.present & (seat.bit() - 1)) }

// Len returns the number of entries.
func (s *Set[T]) Len() int { return s.len }

// All yields the entries, those of each seat oldest first. The loop must add and remove none.
func (s *Set[T]) All(yield func(*Entry[T]) bool) {
	for _, w := range s.words {
		for _, e := range w.oldest {
			for ; e != nil; e = e.next {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// Has reports whether a seat has an entry.
func (s *Set[T]) Has(seat Seat) bool {
	w := s.word(seat)
	return w != nil && w.present&seat.bit() != 0
}

// Of yields the entries of a seat, oldest first. The loop may remove the current one.
func (s *Set[T]) Of(seat Seat) iter.Seq[*Entry[T]] {
	return func(yield func(*Entry[T]) bool) {
		e := s.oldestOf(seat)
		for e != nil && yield(e) {
			e = e.next
		}
	}
}

func (s *Set[T]) oldestOf(seat Seat) *Entry[T] {
	if w := s.word(seat); w != nil && w.present&seat.bit() != 0 {
		return w.oldest[w.placeOf(seat)]
	}
	return nil
}

// Add records a refusal that has never been in a set.
func (s *Set[T]) Add(entry *Entry[T]) {
	seat := entry.Seat
	if s.word(seat) == nil {
		s.words = append(s.words, word[T]{number: seat.wordNumber()})
	}
	w := s.word(seat)
	if w.present&seat.bit() == 0 {
		w.present |= seat.bit()
		w.oldest = slices.Insert(w.oldest, w.placeOf(seat), entry)
	} else {
		*w.linkTo(seat, nil) = entry
	}
	s.len++
	if !s.basis.IsEmpty() && entry.Refused.Contains(s.basis) {
		w.refusesAll |= seat.bit()
	}
}

// linkTo returns the pointer that leads to an entry of a seat, or past its last if that is nil.
func (w *word[T]) linkTo(seat Seat, entry *Entry[T]) **Entry[T] {
	link := &w.oldest[w.placeOf(seat)]
	for *link != entry {
		link = &(*link).next
	}
	return link
}

// Remove drops an entry.
func (s *Set[T]) Remove(entry *Entry[T]) {
	s.len--
	if s.len == 0 {
		*s = Set[T]{}
		return
	}
	seat := entry.Seat
	w := s.word(seat)
	*w.linkTo(seat, entry) = entry.next
	w.refusesAll &^= seat.bit()
	if at := w.placeOf(seat); w.oldest[at] == nil {
		w.present &^= seat.bit()
		w.oldest = slices.Delete(w.oldest, at, at+1)
	}
	if w.present == 0 {
		s.words = slices.DeleteFunc(s.words, func(w word[T]) bool { return w.present == 0 })
	}
}

// Refuses reports whether one of the seat's entries contains offer.
func (s *Set[T]) Refuses(seat Seat, offer resources.Resources) bool {
	for entry := range s.Of(seat) {
		if entry.Refused.Contains(offer) {
			return true
		}
	}
	return false
}

// Rebase must precede RefusesAll whenever what is free may have grown.
func (s *Set[T]) Rebase(free resources.Resources) {
	if s.len > 0 && !s.basis.Contains(free) {
		s.basis = free
		s.ForgetAll()
	}
}

// RefusesAll reports whether the seat is known to refuse all that is free.
func (s *Set[T]) RefusesAll(seat Seat) bool {
	w := s.word(seat)
	return w != nil && w.refusesAll&seat.bit() != 0
}

// Learn notes that a seat with an entry refuses all of free, which the basis contains.
func (s *Set[T]) Learn(seat Seat, free resources.Resources) {
	s.basis = free
	s.word(seat).refusesAll |= seat.bit()
}

// Forget undoes Learn.
func (s *Set[T]) Forget(seat Seat) {
	if w := s.word(seat); w != nil {
		w.refusesAll &^= seat.bit()
	}
}

// ForgetAll does so for every seat.
func (s *Set[T]) ForgetAll() {
	for i := range s.words {
		s.words[i].refusesAll = 0
	}
}

func (s *Set[T]) word(seat Seat) *word[T] {
	for i := range s.words {
		if s.words[i].number == seat.wordNumber() {
			return &s.words[i]
		}
	}
	return nil
}
