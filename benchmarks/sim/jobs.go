package sim

import (
	"slices"

	"github.com/allot/allot/allocator"
)

// awaitArrival plans the next arrival, which plans the one after.
func (w *world) awaitArrival() {
	if w.arrived == len(w.jobs) {
		return
	}
	w.await(w.jobs[w.arrived].arrival-w.now, func() {
		for ; w.arrived < len(w.jobs) && w.jobs[w.arrived].arrival == w.now; w.arrived++ {
			switch j := w.jobs[w.arrived]; {
			case j.ranAtStart():
			case j.line.tooLarge:
				w.tally.TooLarge += j.size
			default:
				w.longWaits.unlaunched = append(w.longWaits.unlaunched, j)
				w.meter.jobCame(j)
				w.enqueue(j)
			}
		}
		w.awaitArrival()
	})
}

func (w *world) enqueue(j *job) {
	j.waiting, j.queuedAt = true, w.now
	j.line.add(j)
	w.meter.addWaiting(j.size)
	j.line.framework.submit(j)
}

func (w *world) dequeue(j *job) {
	j.waiting = false
	j.line.trim()
	j.line.framework.waiting--
	w.meter.addWaiting(-j.size)
}

// start notes that the allocator has launched a job's tasks.
func (w *world) start(j *job, tasks []task) {
	if j.isRunning() {
		w.grow(j, tasks)
		return
	}
	w.dequeue(j)
	w.occupy(j, tasks)
}

func (w *world) occupy(j *job, tasks []task) {
	j.launches++
	if j.launches == 1 {
		w.longWaits.end(j, w.now)
		w.tally.Placed += j.size
		j.wait = w.now - j.arrival
	}
	j.startedAt = w.now
	j.tasks = tasks
	j.numbered = len(tasks)
	w.startTasks(j, tasks)
	j.worked = 0
	j.workedAt = w.now
	j.speed = j.strength()
	w.planEnd(j)
}

func (j *job) isRunning() bool { return len(j.tasks) > 0 }

// startTasks takes a part of the job's own slice, as agents point into that.
func (w *world) startTasks(j *job, tasks []task) {
	w.lastChange = w.now
	for i := range tasks {
		t := &tasks[i]
		t.startedAt = w.now
		t.agent.tasks = append(t.agent.tasks, t)
	}
	w.meter.tasksStarted(j, tasks)
}

// planEnd keeps the time limit itself, so that it holds for a [Scheduler] that does not tell the allocator of it too.
func (w *world) planEnd(j *job) {
	if j.runTime == never && j.TimeLimit == 0 {
		return
	}
	delay := j.workLeft(w.now)
	if j.speed < 1 && j.runTime != never {
		delay = scale(delay, 1/j.speed)
	}
	allowed := never
	if j.TimeLimit > 0 {
		allowed = j.startedAt + j.TimeLimit - w.now
	}
	j.end = w.await(min(delay, allowed), func() {
		j.end = nil
		j.conclude(w.now)
		w.stop(j, nil)
		w.meter.jobLeft(j)
		if delay > allowed {
			w.tally.OutOfTime += j.size
			return
		}
		w.tally.Finished += j.size
		j.finished, j.stay = true, w.now-j.arrival
	})
}

// setSpeed makes a running job go at a fraction of its full speed, above zero.
func (w *world) setSpeed(j *job, speed float64) {
	if speed == j.speed {
		return
	}
	j.worked = j.workedBy(w.now)
	j.workedAt = w.now
	j.speed = speed
	if j.runTime != never {
		w.calendar.remove(j.end)
		w.planEnd(j)
	}
}

// stop ends a job's tasks, and releases those that the allocator has not ended itself.
func (w *world) stop(j *job, ended map[allocator.AllocationID]bool) {
	if j.end != nil {
		w.calendar.remove(j.end)
	}
	w.stopTasks(j, j.tasks, ended)
	j.tasks, j.end = nil, nil
}

// stopTasks takes a part of the job's own slice.
func (w *world) stopTasks(j *job, tasks []task, ended map[allocator.AllocationID]bool) {
	w.placements.add(j, tasks, w.now)
	w.meter.tasksStopped(j, tasks)
	release := make([]allocator.AllocationID, 0, len(tasks))
	for i := range tasks {
		t := &tasks[i]
		if !ended[t.id] {
			release = append(release, t.id)
		}
		t.agent.tasks = slices.DeleteFunc(t.agent.tasks, func(other *task) bool { return other == t })
	}
	if len(release) > 0 {
		w.apply(allocator.Release{Allocations: release})
	}
	for i := range tasks {
		w.refreshUsage(&tasks[i])
	}
	w.roomCameFree()
}
