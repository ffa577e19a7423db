package jobs

import (
	"fmt"
	"time"
)

// State is where a job stands.
type State uint8

// The states. Snapshots store their numbers, so new ones go at the end.
const (
	Waiting   State = iota + 1 // for room
	Blocked                    // by a hold, a job that it follows, its NotBefore or its user's cap
	Running                    // with some or all of its tasks
	Stopping                   // all its tasks have been told to stop, and some have yet to end
	Succeeded                  // this and the rest are outcomes
	Failed                     // a task has failed, or it was evicted from its last try
	TimedOut                   // it ran past its time limit
	Cancelled                  // by the host
	Skipped                    // a job that it follows did not succeed
)

var stateNames = [...]string{
	"none", "waiting", "blocked", "running", "stopping", "succeeded", "failed", "timed out", "cancelled", "skipped",
}

// String returns the state in a word or two, such as "waiting".
func (s State) String() string {
	if int(s) < len(stateNames) {
		return stateNames[s]
	}
	return fmt.Sprintf("unknown (%d)", uint8(s))
}

// IsFinished reports whether it is an outcome.
func (s State) IsFinished() bool { return s >= Succeeded && s <= Skipped }

// Status is a job as it stands. Its times are on the allocator's clock.
type Status struct {
	// Job has its Framework and Role filled in.
	Job   Job
	State State
	// Reason says why it is in that state, or else why it last lost a task. It may be empty.
	Reason string
	// Tasks are those that have not ended, by part and index.
	Tasks []Task
	// Starts is how often it has been started. For an array it is the most of any index.
	Starts int
	// Succeeded and Failed count its tasks that have.
	Succeeded, Failed int
	// Started is the time of its latest start, or an array's first. It and Finished are zero until then.
	Submitted, Started, Finished time.Duration
}

// Status returns that of one job. To learn all that keeps it waiting, give its id to [allocator.Allocator.Explain].
func (q *Queue) Status(id ID) (status Status, err error) {
	err = q.ifReady(func() error {
		e, err := q.find(id)
		if err == nil {
			status = q.status(e)
		}
		return err
	})
	return status, err
}

func (q *Queue) status(e *entry) Status {
	state, reason := q.stateOf(e)
	return Status{
		Job: *e.clone(), State: state, Reason: reason, Tasks: showTasks(e.sortedTasks()),
		Starts: e.Starts, Succeeded: e.Succeeded, Failed: e.Failed,
		Submitted: e.Submitted, Started: e.Started, Finished: e.Finished,
	}
}

func (q *Queue) stateOf(e *entry) (_ State, reason string) {
	switch {
	case e.IsFinished:
		return e.Outcome, e.Reason
	case e.IsStopping:
		return Stopping, e.Reason
	case e.isRunning():
		return Running, ""
	case e.Held:
		return Blocked, "held"
	case e.awaits > 0:
		return Blocked, fmt.Sprint("follows ", q.awaited(e)[0].ID)
	case e.NotBefore > q.now:
		return Blocked, fmt.Sprint("not before ", e.NotBefore)
	case e.turn.isCapped():
		return Blocked, fmt.Sprintf("its user may run %d at once", q.config.MaxRunning)
	}
	return Waiting, e.Reason
}
