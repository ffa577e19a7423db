package job

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
)

// A task that is moved is recalled, and the host requests it again. Meanwhile
// it is expected, so that there is a request for which its new room can be kept.

// ImagineAgain returns the request by which some running tasks would start again, to ask where they
// would fit. It is not kept. It is nil unless they may be moved, and are what their job starts at once.
func (all *Requests) ImagineAgain(tasks []*books.Allocation) *Request {
	st, h := tasks[0].Seat, all.HistoryOf(tasks[0])
	if h == nil || h.Spec == nil || !all.mayExpect(h, st) {
		return nil
	}
	isApart := func(al *books.Allocation) bool { return all.HistoryOf(al) != h || !al.MayBeRecalled() }
	isOneStart := h.Spec.Gang && len(tasks) == h.running || !h.Spec.Gang && len(tasks) == 1
	if !isOneStart || slices.ContainsFunc(tasks, isApart) {
		return nil
	}
	r := all.unkept(h.Spec, st, false)
	r.History, r.expected = h, len(tasks)
	return r
}

// mayExpect is false if the job's id is in use for other tasks.
func (all *Requests) mayExpect(h *History, st *books.Seat) bool {
	if !st.IsSubscribed() || !st.Subscription().OnRequest || !st.WouldListen() {
		return false
	}
	kept := all.Get(st.Framework, h.ID)
	return kept == nil || kept.History == h && !kept.Gang
}

// Expect is for a request that has been imagined, and whose tasks are to be moved. It returns the one that is kept for them.
func (all *Requests) Expect(imagined *Request) *Request {
	if kept := all.Get(imagined.Seat.Framework, imagined.ID); kept != nil {
		kept.expected += imagined.expected
		return kept
	}
	r := new(*imagined)
	r.Number, r.Age, r.Queued = all.Numbers.Take(), r.History.Age, all.books.Now()
	r.History.requests++
	all.Keep(r)
	return r
}
