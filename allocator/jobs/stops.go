package jobs

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
)

// order is why and by when tasks must stop.
type order struct {
	cause  allocator.Cause
	reason string
	grace  time.Duration
}

// Evict stops a task as the allocator might, with the rest of its gang unless that can go on. What is
// stopped waits again. It does nothing if the task has ended, or has been told to stop.
func (q *Queue) Evict(id allocator.AllocationID, reason string) error {
	return q.withTask(id, func(t *task) {
		if !t.isLeaving() {
			q.interrupt(t.entry, []*task{t}, order{allocator.HostRequest, reason, q.config.Grace})
		}
	})
}

// withTask makes a change to a task, unless it has ended.
func (q *Queue) withTask(id allocator.AllocationID, change func(*task)) error {
	return q.transact(func() error {
		if t := q.tasks[id]; t != nil {
			change(t)
			q.settle(t.entry)
		}
		return nil
	})
}

// recalled is for a task that the allocator wants back.
func (q *Queue) recalled(id allocator.AllocationID, cause allocator.Cause) {
	if t := q.tasks[id]; t != nil && !t.isLeaving() {
		q.interrupt(t.entry, q.goingWith(t), order{cause, cause.String(), q.config.Grace})
		q.settle(t.entry)
	}
}

// taken is for a task whose room the allocator has taken away.
func (q *Queue) taken(id allocator.AllocationID, cause allocator.Cause) {
	switch t := q.tasks[id]; {
	case t == nil:
	case !t.isLeaving():
		q.interrupt(t.entry, q.goingWith(t), order{cause, cause.String(), 0})
		q.settle(t.entry)
	case t.Deadline > q.now:
		q.cutGraceShort(t.entry)
	}
}

// cutGraceShort tells the host again of a job's tasks that have lost their room while they were leaving.
func (q *Queue) cutGraceShort(e *entry) {
	var roomless []*task
	for _, t := range e.tasks {
		if t.Deadline <= q.now {
			continue
		}
		if _, err := q.alloc.Allocation(t.ID); err != nil {
			t.Deadline = q.now
			roomless = append(roomless, t)
		}
	}
	q.tellStop(e, roomless)
}

// goingWith returns a task, and the others of its gang that the allocator has recalled or
// ended. The allocator tells of them one by one, and the host is to hear of them once.
func (q *Queue) goingWith(first *task) []*task {
	if first.entry.isArray() {
		return []*task{first}
	}
	return slices.DeleteFunc(first.entry.staying(), func(t *task) bool {
		a, err := q.alloc.Allocation(t.ID)
		return t != first && err == nil && a.Recalled == 0
	})
}

// interrupt stops tasks before their time, and the rest of their gang if it cannot go on.
func (q *Queue) interrupt(e *entry, victims []*task, o order) {
	switch {
	case o.cause == allocator.FrameworkRemoved:
		e.decide(Cancelled, o.reason)
	case o.cause == allocator.OutOfTime && !e.isArray():
		e.decide(TimedOut, o.reason)
	case e.Outcome == 0:
		e.Reason = o.reason
	}
	mark(victims, o, q.now)
	if e.Outcome != 0 || !e.isArray() && !e.canGoOnWith(e.staying()) {
		victims = append(victims, e.markAll(o, q.now)...)
	} else if e.getsReplacements() {
		for _, t := range sortTasks(victims) {
			t.vacate() // as the allocator does not wait for it to end
		}
	}
	q.tellStop(e, victims)
}

// conclude decides the outcome of a job, and stops its tasks.
func (q *Queue) conclude(e *entry, outcome State, cause allocator.Cause, reason string) {
	e.decide(outcome, reason)
	o := order{cause, reason, q.config.Grace}
	q.tellStop(e, e.markAll(o, q.now))
}

// markAll has a job stop whole, and returns the tasks that had not been told to.
func (e *entry) markAll(o order, now time.Duration) []*task {
	rest := e.staying()
	mark(rest, o, now)
	e.IsStopping, e.isStale = true, true
	return rest
}

func mark(tasks []*task, o order, now time.Duration) {
	for _, t := range tasks {
		t.Cause, t.Reason, t.Deadline = o.cause, cmp.Or(o.reason, o.cause.String()), after(now, o.grace)
	}
}

// tellStop lists the call of Config.Stop for tasks that have been marked together, and sees to their deadline.
func (q *Queue) tellStop(e *entry, tasks []*task) {
	if len(tasks) == 0 {
		return
	}
	first := sortTasks(tasks)[0]
	stop := Stop{
		Job: *e.clone(), Tasks: showTasks(tasks), Whole: e.IsStopping,
		Cause: first.Cause, Reason: first.Reason, Deadline: first.Deadline,
	}
	q.later(func() { q.config.Stop(stop) })
	expire := func() { q.expire(tasks) }
	if stop.Deadline <= q.now {
		q.later(q.locked(expire))
	} else {
		q.setAlarm(stop.Deadline, expire)
	}
}

// expire takes stopped tasks of one job to have ended.
func (q *Queue) expire(tasks []*task) {
	for _, t := range tasks {
		if q.tasks[t.ID] == t {
			q.endStopped(t)
		}
	}
	q.settle(tasks[0].entry)
}
