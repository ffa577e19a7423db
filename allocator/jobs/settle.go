package jobs

import "fmt"

// settle must follow every change to a job. It draws the consequences, for the jobs that follow it too.
func (q *Queue) settle(changed *entry) {
	for todo := []*entry{changed}; len(todo) > 0; todo = todo[1:] {
		e := todo[0]
		if e.IsFinished {
			continue
		}
		if !e.isRunning() {
			e.closeTry()
		}
		if !e.isRunning() && e.Outcome != 0 {
			todo = append(todo, q.finish(e)...)
		}
		q.watchNotBefore(e)
		q.takeTurn(e)
		q.watchRequest(e)
	}
}

// closeTry is for a job with no task. It decides the outcome of one that has run its course, and has
// an evicted one wait again.
func (e *entry) closeTry() {
	isBroken := e.IsStopping || e.hasEndedShort()
	switch {
	case e.Outcome != 0:
	case e.isArray():
		if size := e.Roster[0].Size; e.Succeeded == size {
			e.decide(Succeeded, "")
		} else if e.Succeeded+e.Failed == size {
			e.decide(Failed, fmt.Sprintf("%d of %d tasks failed", e.Failed, size))
		}
	case isBroken && e.isLastTry(e.Starts):
		e.decide(Failed, "out of tries: "+e.Reason)
	case isBroken:
		e.reset()
	case e.Succeeded > 0:
		e.decide(Succeeded, "")
	}
}

// reset forgets the try of a gang or single task.
func (e *entry) reset() {
	e.Roster, e.Succeeded = newRoster(&e.Request), 0
	e.IsStopping, e.IsAdopted = false, false
}

func (e *entry) isLastTry(try int) bool { return e.Tries > 0 && try >= e.Tries }

// finish is for a job that has an outcome and no task. It returns the jobs that were waiting for it.
func (q *Queue) finish(e *entry) []*entry {
	e.IsFinished, e.Finished, e.isStale = true, q.now, true
	q.unfollow(e, e.leaders())
	q.remember(e)
	q.tellDone(e)
	return q.passOn(e)
}

func (q *Queue) remember(e *entry) {
	q.finished = append(q.finished, e)
	if len(q.finished) <= q.config.Remember {
		return
	}
	oldest := q.finished[0]
	q.finished[0], q.finished = nil, q.finished[1:]
	if q.jobs[oldest.ID] == oldest {
		delete(q.jobs, oldest.ID)
	}
}

func (q *Queue) tellDone(e *entry) {
	if q.config.Done == nil {
		e.IsTold = true
		return
	}
	status := q.status(e)
	q.later(func() {
		q.config.Done(status)
		q.withLock(func() { e.IsTold = true })
	})
}
