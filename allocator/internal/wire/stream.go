package wire

import (
	"iter"
	"sync"
)

// Stream is a long list that is read a batch at a time, as it is used, so that it is never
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
// While the loop uses one batch, another goroutine reads the next, so the loop must not use the Coder.
func (s *Stream[T]) All() iter.Seq[*T] {
	return func(yield func(*T) bool) {
		batch := s.elements
		if s.reader != nil {
			batch = s.readBatch(nil)
		}
		var reading sync.WaitGroup
		defer reading.Wait()
		for next := []T(nil); len(batch) > 0; batch, next = next, batch[:0] {
			if s.left > 0 {
				reading.Go(func() { next = s.readBatch(next) })
			}
			for i := range batch {
				if !yield(&batch[i]) {
					return
				}
			}
			reading.Wait()
		}
	}
}

const batchSize = 512

// readBatch appends the next elements to an empty batch, up to the first that cannot be read.
func (s *Stream[T]) readBatch(batch []T) []T {
	var blank T
	for n := 0; n < batchSize && s.Len() > 0; n++ {
		s.left, batch = s.left-1, append(batch, blank)
		if s.code(s.reader, &batch[n]); s.reader.err != nil {
			s.left = 0
			return batch[:n]
		}
	}
	return batch
}
