package jobs

import (
	"errors"
	"fmt"

	"github.com/allot/allot/allocator"
)

// The causes of errors. Bad arguments get [allocator.ErrInvalid], and an id that is in use [allocator.ErrExists].
var (
	// ErrUnknownJob is for a job that was never submitted, or is no longer remembered.
	ErrUnknownJob = errors.New("unknown job")
	// ErrFinished is for a change to a job whose outcome is decided.
	ErrFinished = errors.New("finished")
	// ErrStarted is for a change that a job cannot take once it has started.
	ErrStarted = errors.New("started")
	// ErrTooMany is for a job of a user who is at [Config.MaxWaiting].
	ErrTooMany = errors.New("too many jobs")
	// ErrNotReady is for a queue that still awaits its allocator, or the report of what runs.
	ErrNotReady = errors.New("the queue is not ready")
)

// ErrLost is what to give [Queue.Ended] for a task that has ended through no fault of its own. It
// counts as an eviction.
var ErrLost = errors.New("lost")

func invalidf(format string, args ...any) error {
	return fmt.Errorf("%w %w", allocator.ErrInvalid, fmt.Errorf(format, args...))
}
