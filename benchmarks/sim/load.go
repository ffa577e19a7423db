package sim

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// maxLoad bounds the work that is requested or runs on request at one time. Each job of it takes
// some kilobytes, in the queue and the allocator, which is ten times as much as one that is only drawn.
const maxLoad = 1_000_000

var errOverloaded = fmt.Errorf("%w scenario: more than %d tasks are requested or run at one time", ErrInvalid, maxLoad)

// boundsTasksOf reports whether a cluster with that total has room for at most maxAgents of a stream's tasks.
// It goes by a few names only, as each name would let that many more run.
func boundsTasksOf(total resources.Quantities, t *Tasks) bool {
	isUnbounded := func(p Part) bool {
		tooMany := p.Needs.Times(maxAgents + 1)
		isShort := func(name string) bool { return total.Get(name) < tooMany.Get(name) }
		return !slices.ContainsFunc([]string{"cpus", "gpus", "mem"}, isShort)
	}
	return !slices.ContainsFunc(t.shapes(), isUnbounded)
}

// loadOf returns what each job of a line counts toward maxLoad. A gang's tasks take memory only
// while they run, so it counts as one where the size of the cluster bounds those.
func (w *world) loadOf(l *line) int {
	switch {
	case !l.framework.mayRequest():
		return 0
	case boundsTasksOf(w.capacity, l.kind):
		return 1
	}
	return l.size
}

// takeOn counts jobs that arrive together, before any of them takes memory.
func (w *world) takeOn(arriving []*job) error {
	for _, j := range arriving {
		if j.ranAtStart() || !j.line.tooLarge {
			w.load += j.line.load
		}
	}
	if w.load > maxLoad {
		return errOverloaded
	}
	return nil
}

// leave is for a job that has ended or is given up.
func (w *world) leave(j *job) {
	w.load -= j.line.load
	w.meter.jobLeft(j)
}

// checkLoadOf refuses a live cluster that no run could start with, before it is copied.
func checkLoadOf(alloc *allocator.Allocator) error {
	load := alloc.Stats().Allocations
	for _, framework := range alloc.Frameworks() {
		for _, request := range framework.Waiting {
			if request.Gang {
				load++
			} else {
				load += max(request.Count, 1)
			}
		}
	}
	if load > maxLoad {
		return errOverloaded
	}
	return nil
}
