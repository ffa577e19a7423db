package jobs

import (
	"errors"
	"slices"

	"github.com/allot/allot/allocator"
)

var errReported = errors.New("reported as failed")

// catchUp gives a job the tasks that are reported of it, and returns those that the snapshot lacked.
func (q *Queue) catchUp(e *entry, reported []reportedTask) (adopted []*task) {
	hasLaterTry := len(reported) > 0 && reported[0].Try > e.Starts && e.Outcome == 0
	switch {
	case e.isArray():
		q.dropUnreported(e, reported)
	case hasLaterTry:
		q.dropUnreported(e, nil)
		e.reset()
		e.Starts, e.Started = reported[0].Try, q.now
	case !e.isRunning():
		return nil // what is reported is of earlier tries
	case !e.hasReachedHost(reported):
		q.dropUnreported(e, nil)
		e.reset()
		e.Starts--
		return nil
	default:
		q.dropUnreported(e, reported)
	}
	q.repeatStops(e)
	for _, r := range reported {
		if q.tasks[r.ID] == nil && e.claim(r.Task) {
			t := q.addTask(e, r.Task)
			t.IsStarted = true
			adopted = append(adopted, t)
			e.IsAdopted = e.IsAdopted || r.state == Running
		}
	}
	q.replayEnds(reported)
	if e.isShort() {
		q.stopIfBroken(e)
	}
	return adopted
}

// hasReachedHost is false if the snapshot was taken before Start returned for a gang, and nothing has come of that.
func (e *entry) hasReachedHost(reported []reportedTask) bool {
	isReported := len(reported) > 0 && reported[0].Try == e.Starts
	return isReported || e.Succeeded > 0 || slices.ContainsFunc(e.tasks, func(t *task) bool { return t.IsStarted })
}

// dropUnreported takes a job's other tasks to be lost.
func (q *Queue) dropUnreported(e *entry, reported []reportedTask) {
	isReported := map[allocator.AllocationID]bool{}
	for _, r := range reported {
		isReported[r.ID] = true
	}
	for _, t := range e.sortedTasks() {
		if isReported[t.ID] {
			t.IsStarted = true
			continue
		}
		if !t.IsStarted {
			t.Try-- // the host may never have heard of it, so it costs no try
		}
		if t.isLeaving() {
			q.endStopped(t)
		} else {
			q.lose(t, "not reported")
		}
	}
}

// replayEnds has the successes first, so that a failure stops only what still runs.
func (q *Queue) replayEnds(reported []reportedTask) {
	for _, r := range reported {
		if t := q.tasks[r.ID]; t != nil && r.state == Succeeded {
			q.end(t, nil)
		}
	}
	for _, r := range reported {
		if t := q.tasks[r.ID]; t != nil && r.state == Failed {
			q.end(t, errReported)
		}
	}
}

// claim gives a task its index, and reports false if the job has no place for it.
func (e *entry) claim(t Task) bool {
	p := e.part(t.Part)
	isOfPresentTry := !e.IsStopping && (e.isArray() || t.Try == e.Starts)
	if p == nil || t.Index >= p.Size || !isOfPresentTry {
		return false
	}
	if t.Index >= p.Next {
		for ; p.Next < t.Index; p.Next++ {
			p.Vacant = append(p.Vacant, vacancy{Index: p.Next})
		}
		p.Next++
		return true
	}
	at := slices.IndexFunc(p.Vacant, func(v vacancy) bool { return v.Index == t.Index })
	if at < 0 || e.isArray() && t.Try <= p.Vacant[at].Starts {
		return false
	}
	p.Vacant = slices.Delete(p.Vacant, at, at+1)
	return true
}

// repeatStops is for the tasks that were leaving, of which the host may not have heard.
func (q *Queue) repeatStops(e *entry) {
	var causes []order
	together := map[order][]*task{}
	for _, t := range e.sortedTasks() {
		if why := (order{t.Cause, t.Reason, t.Deadline - q.now}); t.isLeaving() {
			if together[why] == nil {
				causes = append(causes, why)
			}
			together[why] = append(together[why], t)
		}
	}
	for _, why := range causes {
		q.tellStop(e, together[why])
	}
}
