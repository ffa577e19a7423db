package sim

import (
	"container/heap"
	"time"
)

// event is something that the simulated world does at a time.
type event struct {
	at     time.Duration
	serial uint64 // orders the events of one time
	// awaited events keep a run without a Duration going. The others are the routine of schedulers.
	awaited bool
	do      func()
	index   int
}

// calendar holds the events to come.
type calendar struct {
	events  eventHeap
	serial  uint64
	awaited int
}

func (c *calendar) add(e *event) *event {
	c.serial++
	if e.serial = c.serial; e.awaited {
		c.awaited++
	}
	heap.Push(&c.events, e)
	return e
}

func (c *calendar) remove(e *event) {
	if heap.Remove(&c.events, e.index); e.awaited {
		c.awaited--
	}
}

// next returns the time of the first event, or never.
func (c *calendar) next() time.Duration {
	if len(c.events) == 0 {
		return never
	}
	return c.events[0].at
}

func (c *calendar) pop() *event {
	first := c.events[0]
	c.remove(first)
	return first
}

type eventHeap []*event

func (h eventHeap) Len() int { return len(h) }

func (h eventHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].serial < h[j].serial
}

func (h eventHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *eventHeap) Push(x any) {
	e := x.(*event)
	e.index, *h = len(*h), append(*h, e)
}

func (h *eventHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return e
}
