package jobs

import (
	"errors"
	"time"

	"github.com/allot/allot/allocator"
)

// Config holds a queue's callbacks and settings. Start and Stop must be set.
type Config struct {
	// Start runs tasks of a job. It gets all of a gang at once, and later those that are added to it.
	// Call [Queue.Ended] for each when it ends, or if it cannot be started.
	Start func(Job, []Task)
	// Stop ends tasks before their time. A task is named a second time only if it loses its room
	// during its grace period, as when an agent of its gang is removed. Its deadline is then the present.
	Stop func(Stop)
	// Done, if set, is told once of each job that has finished, however it has.
	Done func(Status)

	// Grace is how long stopped tasks keep their room, so that they can save their
	// work. With zero, they are taken to have ended when Stop returns.
	Grace time.Duration
	// MaxRunning, if above zero, is the most jobs that one user runs at once. Only so many of them
	// ask for room: those of the highest priority, oldest first. An array counts as one job.
	MaxRunning int
	// MaxWaiting, if above zero, has Submit refuse the jobs of a user who has that many that do not run.
	MaxWaiting int
	// Remember is how many finished jobs are kept, to be asked about and followed. Zero means 10,000.
	Remember int

	// After is for a host that keeps the time itself, as package alloctest and the simulator do. It must call
	// wake once the allocator's clock has moved on by d. [Queue.Run] and [Queue.RunFor] do not need it.
	After func(d time.Duration, wake func())
	// EditLaunch, if set, may change the launch of each task, such as its priority or its id. An id must
	// never be used again.
	EditLaunch func(Job, *allocator.Launch)
}

const defaultRemember = 10_000

// validate reports all problems at once.
func (c Config) validate() error {
	var problems []error
	if c.Start == nil || c.Stop == nil {
		problems = append(problems, invalidf("Config: Start and Stop must be set"))
	}
	return errors.Join(append(problems,
		notNegative("Config.Grace", c.Grace), notNegative("Config.Remember", c.Remember),
		notNegative("Config.MaxRunning", c.MaxRunning), notNegative("Config.MaxWaiting", c.MaxWaiting),
	)...)
}

func notNegative[N int | time.Duration](field string, value N) error {
	if value < 0 {
		return invalidf("%s: %v is negative", field, value)
	}
	return nil
}
