package sim

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

// queue is the job queue of all frameworks that work by requests. It answers their offers, decides what
// a loss means for a job, and asks for room again. The world only runs and stops the tasks that it names.
type queue struct {
	*jobs.Queue
	// callbacks are how it hears from the allocator. The world passes on losses, and offers after a think time.
	callbacks allocator.Config
	// orders are the starts and stops that it has given during the present call.
	orders []func()
}

func (w *world) openQueue() error {
	q := &w.queue
	var err error
	q.Queue, err = jobs.NewDetached(jobs.Config{
		Start: func(job jobs.Job, tasks []jobs.Task) {
			q.orders = append(q.orders, func() { w.obeyStart(w.jobOf(job.ID), tasks) })
		},
		Stop: func(stop jobs.Stop) {
			q.orders = append(q.orders, func() { w.obeyStop(w.jobOf(stop.Job.ID), stop) })
		},
		Done: func(status jobs.Status) {
			if status.State == jobs.Failed { // no simulated task fails, so the allocator has refused something
				w.fail(fmt.Errorf("%w job %q: %s", ErrInvalid, w.jobOf(status.Job.ID).title(), status.Reason))
			}
		},
		EditLaunch: func(job jobs.Job, launch *allocator.Launch) {
			j := w.jobOf(job.ID)
			j.setTerms(launch)
			launch.ID = j.taskID(j.named) // as in the other modes, since the allocator breaks ties by id
			j.named++
		},
		Remember: 1, // as few as can be: no job follows another
	})
	if err != nil {
		return err
	}
	q.Attach(w.alloc)
	q.callbacks = q.Callbacks(allocator.Config{})
	return nil
}

// callQueue makes a call of the queue, and then obeys what that has ordered.
// By then the queue has released the tasks that it has stopped, as they get no grace period.
func (w *world) callQueue(call func()) {
	w.timed(call)
	orders := w.queue.orders
	w.queue.orders = nil
	for _, obey := range orders {
		obey()
	}
}

func (w *world) obeyStart(j *job, started []jobs.Task) {
	tasks := make([]*task, len(started))
	for i, t := range started {
		tasks[i] = &task{
			id: t.ID, job: j, part: j.line.partNamed(t.Part), index: t.Index,
			agent: w.agentOf[t.Agent], held: t.Resources,
		}
	}
	if j.isRunning() {
		w.grow(j, tasks)
	} else {
		w.start(j, tasks)
	}
}

func (w *world) obeyStop(j *job, stop jobs.Stop) {
	switch {
	case j.isOver: // the world has ended it, and this is the queue's answer
	case stop.Whole:
		w.cutShort(j, stop.Reason)
	default:
		lost := make([]*task, len(stop.Tasks))
		for i, t := range stop.Tasks {
			lost[i] = w.runningTask(t.ID)
		}
		w.shrink(j, lost, stop.Reason)
	}
}

func (w *world) grow(j *job, tasks []*task) {
	if j.isShort() {
		w.tally.Replacements += len(tasks)
	}
	w.startTasks(j, tasks)
	w.setSpeed(j, w.speedOf(j))
}

// shrink stops some tasks of a job, which keeps its progress.
func (w *world) shrink(j *job, lost []*task, cause string) {
	w.countEvictions(j, len(lost), cause)
	j.bookTasks(lost, w.now, 0)
	w.stopTasks(j, lost)
	j.tasks = slices.DeleteFunc(j.tasks, func(t *task) bool { return slices.Contains(lost, t) })
	w.setSpeed(j, w.speedOf(j))
}
