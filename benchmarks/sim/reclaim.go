package sim

import (
	"errors"

	"github.com/allot/allot/allocator"
)

// maxReclaim is the most tasks that [allocator.Reclaim] takes by their shape.
const maxReclaim = 1000

// reclaim asks for room for the first job in line, if that has waited for ReclaimAfter, and plans
// the next look. The allocator decides whether the role deserves it, and recalls the victims.
func (f *framework) reclaim() {
	var first *job
	for _, l := range f.lines {
		if len(l.queue) > 0 && (first == nil || byTurn(l.queue[0], first) < 0) {
			first = l.queue[0]
		}
	}
	if f.reclaiming = first != nil; !f.reclaiming {
		return
	}
	w := f.world
	if due := first.queuedAt + f.ReclaimAfter; due > w.now {
		w.after(due-w.now, f.reclaim)
		return
	}
	w.timed(func() { w.fail(f.reclaimFor(first)) })
	w.after(f.ReclaimAfter, f.reclaim)
}

// reclaimFor asks for all of a job's tasks: by its request, or by their shape if it has none.
func (f *framework) reclaimFor(j *job) error {
	alloc := f.world.alloc
	if f.mayRequest() {
		if _, err := alloc.Reclaim(allocator.Reclaim{Framework: f.id, Request: j.requestID()}); !errors.Is(err, allocator.ErrUnknownRequest) {
			return err
		}
	}
	if len(j.Parts) > 0 {
		return nil // it has no one shape
	}
	_, err := alloc.Reclaim(allocator.Reclaim{Role: f.role(), Shape: j.Needs, Count: min(j.size, maxReclaim)})
	return err
}
