package jobs

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator"
)

// Adopt is [Queue.Submit] for a job that runs already, in allocations of its framework that
// agents have reported. Config.Start is not called for those. They get their indexes in the order given.
func (q *Queue) Adopt(job Job, running ...allocator.AllocationID) error {
	return q.transact(func() error {
		e, err := q.newEntry(job)
		if err != nil {
			return err
		}
		tasks, err := q.tasksToAdopt(e, running)
		if err != nil {
			return fmt.Errorf("job %q: %w", job.ID, err)
		}
		q.enter(e)
		e.IsAdopted = true
		for _, t := range tasks {
			q.addTask(e, t).IsStarted = true
		}
		for _, t := range tasks {
			if t.Recalled != 0 {
				q.recalled(t.ID, t.Recalled)
			}
		}
		q.settle(e)
		return nil
	})
}

// tasksToAdopt changes nothing but e, which has yet to be entered.
func (q *Queue) tasksToAdopt(e *entry, ids []allocator.AllocationID) (tasks []Task, _ error) {
	if len(ids) == 0 || len(slices.Compact(slices.Sorted(slices.Values(ids)))) < len(ids) {
		return nil, invalidf("allocations: there must be some, and none twice")
	}
	for _, id := range ids {
		a, err := q.alloc.Allocation(id)
		if err != nil {
			return nil, err
		}
		p := e.part(a.Part)
		switch {
		case q.tasks[id] != nil:
			return nil, fmt.Errorf("task %q %w", id, allocator.ErrExists)
		case a.Framework != e.Framework:
			return nil, invalidf("allocation %q: it is of framework %q, not %q", id, a.Framework, e.Framework)
		case p == nil || p.lacking() == 0:
			return nil, invalidf("allocation %q: the job has no task left for it", id)
		}
		tasks = append(tasks, Task{Allocation: a, Index: p.take().Index, Try: 1})
	}
	return tasks, nil
}
