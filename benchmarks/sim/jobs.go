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
		arriving := w.jobs[w.arrived:]
		if later := slices.IndexFunc(arriving, func(j *job) bool { return j.arrival > w.now }); later >= 0 {
			arriving = arriving[:later]
		}
		if err := w.takeOn(arriving); err != nil {
			w.fail(err)
			return
		}
		w.arrived += len(arriving)
		for _, j := range arriving {
			j.booking.noteArrival(w.now)
			switch {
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

// start notes that the allocator has launched the tasks of a job that waited.
func (w *world) start(j *job, tasks []*task) {
	w.dequeue(j)
	w.occupy(j, tasks)
}

func (w *world) occupy(j *job, tasks []*task) {
	j.launches++
	if j.launches == 1 {
		w.longWaits.end(j, w.now)
		w.tally.Placed += j.size
		j.wait = w.now - j.arrival
		j.spent = make([]spent, len(j.line.parts))
	}
	j.startedAt = w.now
	w.startTasks(j, tasks)
	j.worked = 0
	j.workedAt = w.now
	j.speed = j.strength()
	w.planEnd(j)
}

func (j *job) isRunning() bool { return len(j.tasks) > 0 }

// strength is the part of its tasks that a running job has, or zero if those are too few to work with.
func (j *job) strength() float64 {
	if len(j.tasks) < j.size && j.isShort() {
		return 0
	}
	return float64(len(j.tasks)) / float64(j.size)
}

func (w *world) startTasks(j *job, tasks []*task) {
	w.lastChange = w.now
	j.tasks = append(j.tasks, tasks...)
	for _, t := range tasks {
		t.startedAt = w.now
		t.agent.tasks = append(t.agent.tasks, t)
	}
	w.meter.tasksStarted(j, tasks)
	w.awaitReady(j, tasks)
}

// planEnd keeps the time limit itself, so that it holds for a [Scheduler] that does not tell the allocator of it too.
func (w *world) planEnd(j *job) {
	w.forgetEnd(j)
	needed := j.timeNeeded(w.now)
	allowed := never
	if j.TimeLimit > 0 {
		allowed = j.startedAt + j.TimeLimit - w.now
	}
	if min(needed, allowed) == never {
		return
	}
	j.end = w.await(min(needed, allowed), func() {
		j.end = nil
		w.release(j, nil)
		w.retire(j)
		if needed > allowed {
			w.tally.OutOfTime += j.size
			return
		}
		w.tally.Finished += j.size
		j.finished, j.stay = true, w.now-j.arrival
	})
}

func (w *world) forgetEnd(j *job) {
	if j.end != nil {
		w.calendar.remove(j.end)
		j.end = nil
	}
}

// setSpeed makes a running job go at a fraction of its full speed.
func (w *world) setSpeed(j *job, speed float64) {
	if speed == j.speed {
		return
	}
	j.worked = j.workedBy(w.now)
	j.workedAt = w.now
	j.speed = speed
	if j.runTime != never {
		w.planEnd(j)
	}
}

// release gives back the room of a job's tasks, but for those that the allocator has ended itself.
// A job of the queue comes here only at its end, as the queue releases what it evicts.
func (w *world) release(j *job, ended map[allocator.AllocationID]bool) {
	if j.isQueued() {
		j.isOver = true
		w.callQueue(func() { w.fail(w.queue.Finish(j.requestID(), nil)) })
		return
	}
	var ids []allocator.AllocationID
	for _, t := range j.tasks {
		if !ended[t.id] {
			ids = append(ids, t.id)
		}
	}
	if len(ids) > 0 {
		w.apply(allocator.Release{Allocations: ids})
	}
}

// retire stops a job for good.
func (w *world) retire(j *job) {
	j.conclude(w.now)
	w.stop(j)
	w.leave(j)
	j.replicas.retired(w.now)
}

func (w *world) stop(j *job) {
	w.forgetEnd(j)
	w.stopTasks(j, j.tasks)
	j.tasks, j.named = nil, 0
}

// stopTasks takes tasks that have been released off their agents.
func (w *world) stopTasks(j *job, tasks []*task) {
	w.placements.add(j, tasks, w.now)
	w.meter.tasksStopped(j, tasks)
	j.booking.noteUse(tasks, w.now)
	j.replicas.stopped(tasks, w.now)
	for _, t := range tasks {
		t.agent.tasks = slices.DeleteFunc(t.agent.tasks, func(other *task) bool { return other == t })
		w.refreshUsage(t)
	}
	w.roomCameFree()
}
