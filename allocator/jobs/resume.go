package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/allot/allot/allocator"
)

var (
	errNotResumed = fmt.Errorf("%w: call Resume", ErrNotReady)
	errReported   = errors.New("reported as failed")
)

// Report says what has become of tasks, each as Config.Start was given it. It should have all that run, and all that have
// ended by themselves since the snapshot; earlier ones do no harm. Leave out those that were stopped in order to wait again.
type Report struct{ Running, Succeeded, Failed []Task }

// Resume brings a queue from [Restore] in line with what the host knows, and lets it go on.
//
// A reported task is not started again, even if it was started after the snapshot. One that is not reported is
// taken to be lost, and waits again. Other calls since the snapshot are not known, so make them again: a task whose
// job is unknown is stopped. Config.Stop and Config.Done may be told again what they were told after the snapshot.
func (q *Queue) Resume(report Report) error {
	reported, err := report.byJob()
	if err != nil {
		return err
	}
	q.mu.Lock()
	if !errors.Is(q.notReady, errNotResumed) {
		q.mu.Unlock()
		return invalidf("call of Resume: it is for a queue from Restore, and only once")
	}
	q.notReady, q.now = nil, q.alloc.Now()
	q.resume(reported)
	q.mu.Unlock()
	q.carryOut()
	return nil
}

// reportedTask has the state Running, Succeeded or Failed.
type reportedTask struct {
	Task
	state State
}

// byJob has the tasks of each job with the latest tries first.
func (r Report) byJob() (map[ID][]reportedTask, error) {
	byJob := map[ID][]reportedTask{}
	seen := map[allocator.AllocationID]bool{}
	for i, tasks := range [...][]Task{r.Running, r.Succeeded, r.Failed} {
		for _, t := range tasks {
			if t.ID == "" || t.Job == "" || t.Serial == 0 || t.Try < 1 || t.Index < 0 {
				return nil, invalidf("report: task %.80q of job %.80q is not as Start was given it", t.ID, t.Job)
			}
			if seen[t.ID] {
				return nil, invalidf("report: task %.80q is there twice", t.ID)
			}
			seen[t.ID] = true
			byJob[t.Job] = append(byJob[t.Job], reportedTask{t, [...]State{Running, Succeeded, Failed}[i]})
		}
	}
	for _, tasks := range byJob {
		slices.SortFunc(tasks, func(a, b reportedTask) int {
			return cmp.Or(cmp.Compare(b.Try, a.Try), cmp.Compare(a.Index, b.Index), cmp.Compare(a.ID, b.ID))
		})
	}
	return byJob, nil
}

func (q *Queue) resume(reported map[ID][]reportedTask) {
	var adopted []*task
	q.later(func() { q.mendAllocator(adopted) }) // before any request is made
	for _, e := range q.finished {
		if !e.IsTold {
			q.tellDone(e)
		}
	}
	entries := q.unfinished()
	for _, e := range entries {
		isOfOther := func(r reportedTask) bool { return r.Serial != e.Serial }
		adopted = append(adopted, q.catchUp(e, slices.DeleteFunc(slices.Clone(reported[e.ID]), isOfOther))...)
	}
	for _, id := range slices.Sorted(maps.Keys(reported)) {
		q.skipSerials(reported[id])
		q.stopStrays(id, reported[id])
	}
	for _, e := range entries {
		q.settle(e)
	}
}

// catchUp gives a job the tasks that are reported of it, and returns those that the snapshot lacked.
func (q *Queue) catchUp(e *entry, reported []reportedTask) (adopted []*task) {
	if !e.isArray() && e.Outcome == 0 && len(reported) > 0 && reported[0].Try > e.Starts {
		q.dropUnreported(e, nil) // that try is over, as a later one has begun
		e.reset()
		e.Starts, e.Started = reported[0].Try, q.now
	} else if !e.isArray() && !e.isRunning() || !q.dropUnreported(e, reported) {
		return nil // it waits, and what is reported is of earlier tries
	}
	q.repeatStops(e)
	for _, r := range reported {
		if q.tasks[r.ID] == nil && e.claim(r.Task) {
			adopted = append(adopted, q.addTask(e, r.Task))
			e.IsAdopted = e.IsAdopted || r.state == Running
		}
	}
	for _, r := range reported {
		if t := q.tasks[r.ID]; t != nil {
			t.IsStarted = true
			if r.state == Succeeded {
				q.end(t, nil)
			}
		}
	}
	for _, r := range reported {
		if t := q.tasks[r.ID]; t != nil && r.state == Failed {
			q.end(t, errReported)
		}
	}
	if e.isShort() {
		q.stopIfBroken(e)
	}
	return adopted
}

// dropUnreported takes a job's other tasks to be lost. It reports false if that undoes a gang's start.
func (q *Queue) dropUnreported(e *entry, reported []reportedTask) bool {
	isReported := map[allocator.AllocationID]bool{}
	for _, r := range reported {
		isReported[r.ID] = true
	}
	hasRun := e.isArray() || !e.isRunning() || e.Succeeded > 0 || slices.ContainsFunc(e.tasks, func(t *task) bool {
		return t.IsStarted || isReported[t.ID]
	})
	for _, t := range e.sortedTasks() {
		if isReported[t.ID] {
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
	if !hasRun {
		e.Starts--
		e.reset()
	}
	return hasRun
}

// claim gives a task its index, and reports false if the job has no place for it.
func (e *entry) claim(t Task) bool {
	p := e.part(t.Part)
	if p == nil || t.Index >= p.Size || e.IsStopping || e.Outcome != 0 || !e.isArray() && t.Try != e.Starts {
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

// skipSerials keeps new jobs and tasks from getting the numbers of reported ones.
func (q *Queue) skipSerials(reported []reportedTask) {
	for _, r := range reported {
		q.lastJob = max(q.lastJob, r.Serial)
		if serial, err := strconv.ParseUint(strings.TrimPrefix(string(r.ID), string(r.Job)+"/"), 10, 62); err == nil {
			q.lastTask = max(q.lastTask, serial)
		}
	}
}

// stopStrays is for running tasks that no job has a place for. They have no room, and so no grace.
func (q *Queue) stopStrays(id ID, reported []reportedTask) {
	stop := Stop{Whole: true, Cause: allocator.NotReported, Reason: "not in the snapshot", Deadline: q.now}
	for _, r := range reported {
		if r.state == Running && q.tasks[r.ID] == nil {
			stop.Tasks = append(stop.Tasks, r.Task)
		}
	}
	stop.Job.ID = id
	if e := q.jobs[id]; e != nil {
		stop.Job, stop.Whole = *e.clone(), len(e.staying()) == 0
	}
	if len(stop.Tasks) > 0 {
		q.later(func() { q.config.Stop(stop) })
	}
}
