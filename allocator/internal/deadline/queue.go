// Package deadline is a queue of things that happen at a given time.
package deadline

import (
	"container/heap"
	"time"

	"github.com/allot/allot/allocator/internal/index"
)

// Timer is a value's place in a Queue. The zero value is not set.
type Timer[T any] struct {
	at    time.Duration
	place int // in the heap, counted from 1
	value T
}

// IsSet reports whether the timer is in a queue.
func (t *Timer[T]) IsSet() bool { return t.place != 0 }

// At returns the time that the timer was last set to.
func (t *Timer[T]) At() time.Duration { return t.at }

// Queue holds timers, earliest first. Those of one time come in no fixed order.
type Queue[T any] struct{ timers timerHeap[T] }

// Set starts or moves a timer.
func (q *Queue[T]) Set(t *Timer[T], at time.Duration, value T) {
	q.Stop(t)
	t.at, t.value = at, value
	heap.Push(&q.timers, t)
}

// Stop takes a timer out, if it is set.
func (q *Queue[T]) Stop(t *Timer[T]) {
	if t.IsSet() {
		heap.Remove(&q.timers, t.place-1)
	}
}

// Next returns the earliest time, and false if there is no timer.
func (q *Queue[T]) Next() (time.Duration, bool) {
	if len(q.timers) == 0 {
		return 0, false
	}
	return q.timers[0].at, true
}

// PopDue stops a timer whose time has come and returns its value, or false if there is none.
func (q *Queue[T]) PopDue(now time.Duration) (value T, ok bool) {
	if at, found := q.Next(); !found || at > now {
		return value, false
	}
	first := q.timers[0]
	q.Stop(first)
	return first.value, true
}

type timerHeap[T any] []*Timer[T]

func (h timerHeap[T]) Len() int           { return len(h) }
func (h timerHeap[T]) Less(i, j int) bool { return h[i].at < h[j].at }

func (h timerHeap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i+1, j+1
}

func (h *timerHeap[T]) Push(x any) {
	t := x.(*Timer[T])
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timerHeap[T]) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], t.place = nil, 0
	*h = index.Trim((*h)[:last], 0)
	return t
}
