package jobs

import (
	"errors"
	"fmt"

	"github.com/allot/allot/allocator"
)

// Ended says that a task has ended, and frees its room. It has succeeded if failure is nil. A failure other than
// [ErrLost] is final: it fails the job, and the rest of a gang is stopped.
//
// For a task that has been told to stop, failure is ignored: it waits again even if it exits cleanly. To say that
// its job was done after all, call [Queue.Finish] first. A late or repeated report does nothing.
func (q *Queue) Ended(id allocator.AllocationID, failure error) error {
	return q.withTask(id, func(t *task) { q.end(t, failure) })
}

func (q *Queue) end(t *task, failure error) {
	e := t.entry
	switch {
	case t.isLeaving():
		q.endStopped(t)
	case errors.Is(failure, ErrLost):
		q.lose(t, failure.Error())
		q.stopIfBroken(e)
	case failure != nil:
		q.removeTask(t)
		q.release(t, false)
		e.Failed++
		if !e.isArray() {
			q.conclude(e, Failed, allocator.GroupEnded, fmt.Sprintf("%s: %v", t.ID, failure))
		}
	default:
		q.removeTask(t)
		e.Succeeded++
		q.release(t, e.hasEndedShort())
	}
}

// release frees the room of a task that has ended. One that is to run
// again is released as lost, so that the allocator remembers its job's age.
func (q *Queue) release(t *task, isToRunAgain bool) {
	if isToRunAgain {
		q.outbox.lost = append(q.outbox.lost, t.ID)
	} else {
		q.outbox.ended = append(q.outbox.ended, t.ID)
	}
}

// lose is for a task that is gone without having been told to stop.
func (q *Queue) lose(t *task, reason string) {
	e := t.entry
	if e.Outcome == 0 {
		e.Reason = reason
	}
	mark([]*task{t}, order{cause: allocator.HostRequest, reason: reason}, q.now)
	q.endStopped(t)
}

// stopIfBroken stops what is left of a gang that has lost tasks, if that is too little.
func (q *Queue) stopIfBroken(e *entry) {
	if !e.isArray() && !e.IsStopping && !e.canGoOnWith(e.staying()) {
		q.tellStop(e, e.markAll(order{allocator.GroupEnded, e.Reason, q.config.Grace}, q.now))
	}
}

// endStopped is for a task that has ended before its time. Another takes its place, if it has a try left.
func (q *Queue) endStopped(t *task) {
	e := t.entry
	q.removeTask(t)
	q.release(t, t.Cause != allocator.OutOfTime && e.Outcome == 0)
	switch {
	case e.IsStopping:
	case e.isArray() && (t.Cause == allocator.OutOfTime || e.isLastTry(t.Try)):
		e.Failed++
	default:
		t.vacate()
	}
}
