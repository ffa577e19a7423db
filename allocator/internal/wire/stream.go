package wire

import "iter"

// Stream is a long list that is read one element at a time, as it is used, so that it is never
// all in memory. Streams come last in what is coded, and must be used up in that order.
type Stream[T any] struct {
	elements []T

	reader *Coder // nil unless the elements are still to be read
	code   func(*Coder, *T)
	left   int // -1 until the length has been read
}

// StreamOf returns a stream of elements that are at hand.
func StreamOf[T any](elements []T) Stream[T] { return Stream[T]{elements: elements} }

// Later codes a stream as List would.
func Later[T any](c *Coder, s *Stream[T], code func(*Coder, *T)) {
	if c.reading {
		*s = Stream[T]{reader: c, code: code, left: -1}
	} else {
		List(c, &s.elements, code)
	}
}

// Len returns the number of elements to come.
func (s *Stream[T]) Len() int {
	if s.reader == nil {
		return len(s.elements)
	}
	if s.left < 0 {
		s.left = s.reader.length(0)
	}
	return s.left
}

// All yields the elements, each valid until the next. It ends early if reading fails.
func (s *Stream[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for i := range s.elements {
			if !yield(&s.elements[i]) {
				return
			}
		}
		var element, blank T
		for s.reader != nil && s.Len() > 0 {
			s.left, element = s.left-1, blank
			s.code(s.reader, &element)
			if s.reader.err != nil || !yield(&element) {
				return
			}
		}
	}
}
