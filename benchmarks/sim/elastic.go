package sim

import (
	"slices"

	"github.com/allot/allot/allocator"
)

// An elastic gang's slice of tasks has the capacity for all of them, so that it never moves from under the agents' pointers.

func (j *job) isElastic() bool { return j.line.least < j.size }

// strength is the part of its tasks that a running job has.
func (j *job) strength() float64 { return float64(len(j.tasks)) / float64(j.size) }

func (w *world) grow(j *job, tasks []task) {
	before := len(j.tasks)
	j.tasks = append(j.tasks, tasks...)
	j.numbered += len(tasks)
	w.startTasks(j, j.tasks[before:])
	w.setSpeed(j, w.speedOf(j))
}

// survives reports whether a job can go on without the tasks that have an entry in lost.
func (j *job) survives(lost map[allocator.AllocationID]bool) bool {
	staying := 0
	for _, t := range j.tasks {
		if _, goes := lost[t.id]; !goes {
			staying++
		}
	}
	return staying >= j.line.least
}

// shrink stops the tasks that have an entry in ended, asks for others, and returns their number. The job keeps its progress.
func (w *world) shrink(j *job, ended map[allocator.AllocationID]bool) int {
	staying := len(j.tasks)
	for i := staying - 1; i >= 0; i-- {
		if _, goes := ended[j.tasks[i].id]; goes {
			staying--
			swapTasks(&j.tasks[i], &j.tasks[staying])
		}
	}
	lost := j.tasks[staying:]
	j.ran += timeRun(lost, w.now)
	w.stopTasks(j, lost, ended)
	j.tasks = j.tasks[:staying]
	w.setSpeed(j, w.speedOf(j))
	j.line.framework.request(j)
	return len(lost)
}

// swapTasks exchanges the places of two running tasks in their job, and has their agents follow.
func swapTasks(a, b *task) {
	toA := &a.agent.tasks[slices.Index(a.agent.tasks, a)]
	toB := &b.agent.tasks[slices.Index(b.agent.tasks, b)]
	*a, *b = *b, *a
	*toA, *toB = b, a
}
