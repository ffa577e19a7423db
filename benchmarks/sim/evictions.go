package sim

import "github.com/allot/allot/allocator"

// loss is a task that must stop before its time.
type loss struct {
	id    allocator.AllocationID
	cause string
	// ended is true if the allocator has already freed its resources.
	ended bool
}

// evict stops the jobs that have lost a task, and has them wait again. A gang counts under the cause of its first loss.
func (w *world) evict(losses []loss) {
	// ended has an entry for every loss.
	ended := map[allocator.AllocationID]bool{}
	for _, l := range losses {
		ended[l.id] = ended[l.id] || l.ended
	}
	for _, l := range losses {
		t := w.runningTask(l.id)
		if t == nil {
			continue
		}
		switch j := t.job; {
		case l.cause == allocator.OutOfTime.String(): // of a limit that a Scheduler has set
			j.conclude(w.now)
			w.stop(j, ended)
			w.meter.jobLeft(j)
			w.tally.OutOfTime += j.size
		case j.survives(ended):
			w.countEvictions(j, w.shrink(j, ended), l.cause)
		default:
			w.countEvictions(j, len(j.tasks), l.cause)
			j.interrupt(w.now)
			w.stop(j, ended)
			w.enqueue(j)
		}
	}
}

func (w *world) countEvictions(j *job, tasks int, cause string) {
	if w.tally.EvictionCauses == nil {
		w.tally.EvictionCauses = map[string]int{}
	}
	w.tally.Evictions += tasks
	w.tally.EvictionCauses[cause] += tasks
	j.line.framework.evictions += tasks
}
