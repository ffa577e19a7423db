package jobs

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
)

// entry is a job in the queue.
type entry struct {
	Job
	progress

	tasks []*task // those that have not ended, in no order

	// awaits counts the jobs that it follows, and that have not finished. Those have it among their followers.
	awaits    int
	followers map[*entry]struct{}
	alarm     alarm // for NotBefore
	turn      turn

	// asked is how many tasks the allocator has been asked for and has not launched, and askedOf the
	// framework that asks.
	asked   int
	askedOf allocator.FrameworkID
	// isStale says that its request and offers no longer count, and isToRestate that a step is listed to see to them.
	isStale, isToRestate bool
}

// progress is what a snapshot keeps of how far a job has got.
type progress struct {
	// Serial numbers jobs in the order of their arrival.
	Serial                       uint64
	Submitted, Started, Finished time.Duration
	// Starts counts those of a gang or single task. For an array it is the most of any index.
	Starts int
	Roster []part
	// Succeeded and Failed count tasks: for a gang, those of its present try.
	Succeeded, Failed int

	// IsAdopted says that the allocator has only had reports of its present try, and so knows nothing of its request.
	IsAdopted bool
	// IsStopping says that all its tasks have been told to stop.
	IsStopping bool
	// Outcome is zero until it is decided, which may be before its last task has ended.
	Outcome State
	// Reason is why it has that outcome, or else why it last lost a task.
	Reason string
	// IsFinished says that it has an outcome and no task, and IsTold that the host has heard so.
	IsFinished, IsTold bool
}

// task is a task that has not ended.
type task struct {
	Task `json:"Task"`
	// IsStarted says that the host has been told of it.
	IsStarted bool
	// Cause is why it has been told to stop, or zero.
	Cause    allocator.Cause
	Reason   string
	Deadline time.Duration
	// IsReplaced says that it has given up its index already.
	IsReplaced bool

	entry *entry
	at    int // in entry.tasks
}

func (t *task) isLeaving() bool { return t.Cause != 0 }

func (j *Job) isGang() bool { return j.Gang || len(j.Parts) > 0 }

func (e *entry) isArray() bool { return !e.isGang() && e.Count > 1 }

func (e *entry) isRunning() bool { return len(e.tasks) > 0 }

// staying returns the tasks that have not been told to stop.
func (e *entry) staying() []*task {
	return slices.DeleteFunc(slices.Clone(e.tasks), (*task).isLeaving)
}

// isReady reports whether nothing but its user's cap keeps it from asking for room.
func (e *entry) isReady(now time.Duration) bool {
	return e.Outcome == 0 && !e.Held && e.awaits == 0 && e.NotBefore <= now
}

// wanted returns how many more tasks it would start now.
func (e *entry) wanted(now time.Duration) int {
	isWindingDown := !e.isArray() && e.Succeeded > 0
	switch {
	case e.awaitsReplacement():
	case !e.isReady(now) || e.turn.isCapped() || e.IsStopping || isWindingDown:
		return 0
	case e.AtOnce > 0:
		return min(e.lacking(), max(e.AtOnce-len(e.tasks), 0))
	}
	return e.lacking()
}

// decide gives it an outcome, unless it has one.
func (e *entry) decide(outcome State, reason string) {
	if e.Outcome == 0 {
		e.Outcome, e.Reason = outcome, reason
	}
}

func (q *Queue) addTask(e *entry, started Task) *task {
	if !e.isRunning() && !e.isArray() || e.Starts == 0 {
		e.Started = min(started.Start, q.now)
	}
	e.Starts = max(e.Starts, started.Try)
	started.Job, started.Serial = e.ID, e.Serial
	t := &task{Task: started}
	q.keepTask(e, t)
	return t
}

func (q *Queue) keepTask(e *entry, t *task) {
	t.entry, t.at = e, len(e.tasks)
	e.tasks = append(e.tasks, t)
	q.tasks[t.ID] = t
}

func (q *Queue) removeTask(t *task) {
	e := t.entry
	last := e.tasks[len(e.tasks)-1]
	e.tasks[t.at], last.at = last, t.at
	e.tasks = slices.Delete(e.tasks, len(e.tasks)-1, len(e.tasks))
	delete(q.tasks, t.ID)
}

// sortTasks sorts in place, by part and index.
func sortTasks(tasks []*task) []*task {
	slices.SortFunc(tasks, func(a, b *task) int {
		return cmp.Or(cmp.Compare(a.Part, b.Part), cmp.Compare(a.Index, b.Index), cmp.Compare(a.ID, b.ID))
	})
	return tasks
}

// sortedTasks returns those that have not ended, in a slice of their own.
func (e *entry) sortedTasks() []*task { return sortTasks(slices.Clone(e.tasks)) }

func showTasks(tasks []*task) (shown []Task) {
	for _, t := range tasks {
		shown = append(shown, t.Task)
	}
	return shown
}

func sortEntries(entries []*entry) []*entry {
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Compare(a.Serial, b.Serial) })
	return entries
}
