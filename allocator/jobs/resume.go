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

var errNotResumed = fmt.Errorf("%w: call Resume", ErrNotReady)

// Report says what has become of tasks, each as Config.Start was given it. It should have all that run, and all that
// have ended by themselves or run out of time since the snapshot; earlier ones do no harm. Leave out evicted ones.
type Report struct{ Running, Succeeded, Failed []Task }

// Resume brings a queue from [Restore] in line with what the host knows, and lets it go on.
//
// A reported task is kept, even if it was started after the snapshot. One that is not reported is taken to be lost,
// as by [ErrLost]. Other calls since the snapshot are not known, so make them again: a task whose job is
// unknown is stopped. Config.Stop and Config.Done may be told again what they were told after the snapshot.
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
