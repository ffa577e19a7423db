package books

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator/internal/deadline"
)

// This file says what a task would lose if it were evicted.

// Run is what is known of one run of a task, beside its terms.
type Run struct {
	// Job is the serial of the job that it is a task of, or zero.
	Job uint64
	// IsResumed says that the job has been interrupted before, so that this run began with its RestartCost.
	IsResumed bool
	// SavedAt is when the host last reported a save, or zero.
	SavedAt time.Duration
	// GuestOf is above zero if it started in held room. It gives that back to the holds with a serial up to this.
	GuestOf uint64
}

// noRun is shared by the many tasks of which nothing is known.
var noRun Run

// Run returns what is known of it. The caller must not change that.
func (al *Allocation) Run() *Run { return al.run }

func (al *Allocation) setRun(run Run) {
	al.run = &noRun
	if run != noRun {
		al.run = new(run)
	}
}

// CheckSaving returns an error that completes "it has".
func (t *Terms) CheckSaving() error {
	switch {
	case t.SaveEvery < 0:
		return fmt.Errorf("a negative SaveEvery, %v", t.SaveEvery)
	case t.RestartCost < 0:
		return fmt.Errorf("a negative RestartCost, %v", t.RestartCost)
	}
	return nil
}

// NoteSave is for a task that has just saved its work.
func (al *Allocation) NoteSave() {
	run := *al.run
	run.SavedAt = al.Agent.books.now
	al.setRun(run)
	al.Agent.books.watcher.Saved(al)
}

// Saves reports whether it is known to save its work.
func (al *Allocation) Saves() bool { return al.terms.SaveEvery > 0 || al.run.SavedAt != 0 }

// TimeAtStake returns how much longer it would take if it were evicted now: its unsaved work, and a restart.
func (al *Allocation) TimeAtStake() time.Duration {
	return deadline.After(al.unsaved(), al.terms.RestartCost)
}

func (al *Allocation) unsaved() time.Duration {
	if al.run.SavedAt != 0 {
		return al.Agent.books.Since(max(al.run.SavedAt, al.start))
	}
	work := al.Agent.books.Since(al.start)
	if al.run.IsResumed {
		work = max(work-al.terms.RestartCost, 0)
	}
	if al.terms.SaveEvery > 0 {
		return work % al.terms.SaveEvery
	}
	return work
}
