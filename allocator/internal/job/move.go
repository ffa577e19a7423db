package job

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/list"
)

// A task that is moved is recalled, and the host requests it again. Meanwhile
// it is expected, so that there is a request for which its new room can be kept.

// ImagineAgain returns the request by which some running tasks would start again, to ask where they
// would fit. It is not kept. It is nil unless they may be moved, and are what their job starts at once.
func (all *Requests) ImagineAgain(tasks []*books.Allocation) *Request {
	st, h := tasks[0].Seat, all.HistoryOf(tasks[0])
	if h == nil || h.Spec == nil || h.Spec.Set != "" || !all.mayExpect(h, st) {
		return nil
	}
	isApart := func(al *books.Allocation) bool { return all.HistoryOf(al) != h || !al.MayBeRecalled() }
	isOneStart := h.Spec.Gang && len(tasks) == h.running || !h.Spec.Gang && len(tasks) == 1
	if !isOneStart || slices.ContainsFunc(tasks, isApart) {
		return nil
	}
	spec, isKnown := h.Spec.forTasks(tasks)
	if !isKnown {
		return nil
	}
	r := all.unkept(spec, st, false)
	r.History, r.expected = h, len(tasks)
	return r
}

// forTasks returns the spec with as many tasks of each part as run, or false if one of them is of no part.
func (s *Spec) forTasks(tasks []*books.Allocation) (_ *Spec, isKnown bool) {
	if !s.HasParts() {
		return s, true
	}
	running := list.Mapped(tasks, func(al *books.Allocation) string { return al.Terms().Part })
	spec := *s
	spec.Parts = nil
	for _, part := range s.Parts {
		if part.Count = countOfPart(running, part.Name); part.Count > 0 {
			spec.Parts = append(spec.Parts, part)
		}
	}
	spec.sumParts()
	return &spec, spec.Count == len(tasks)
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
		kept.SetExpected(kept.expected + imagined.expected)
		return kept
	}
	r := new(*imagined)
	r.Number, r.Age, r.Queued = all.Numbers.Take(), r.History.Age, all.books.Now()
	r.History.requests++
	all.Keep(r)
	r.SetExpected(imagined.expected)
	return r
}

// ExpectedLike is for a new request with an id of its own, as some hosts give each try a new one. It returns a request of
// the same seat that expects such tasks, and how many of those have left and so may be what has come. It is nil if none has.
func (all *Requests) ExpectedLike(r *Request) (_ *Request, tasks int) {
	var found *Request
	for other := range all.expecting.At(r.Seat.Number).All() {
		isAlike := other.Unlaunched() == 0 && other.Priority == r.Priority && other.HasSameTasks(r)
		if !isAlike || found != nil && found.Serial < other.Serial {
			continue
		}
		if left := other.expected - other.StillLeaving(); left > 0 && (!r.Gang || left == r.Count) {
			found, tasks = other, min(left, r.Count)
		}
	}
	return found, tasks
}

// StillLeaving counts the tasks of its job that are being moved, and have yet to be released.
func (r *Request) StillLeaving() (tasks int) {
	for al := range r.all.books.Allocations.Leaving() {
		if al.Run().Job == r.Serial && al.Recalled() == books.Moved {
			tasks++
		}
	}
	return tasks
}

// SetExpected changes how many tasks are being moved, and have yet to be requested again.
func (r *Request) SetExpected(tasks int) {
	r.expected = tasks
	r.whileExpecting.Remove()
	if tasks > 0 {
		r.all.expecting.At(r.Seat.Number).Push(&r.whileExpecting, r)
	}
}
