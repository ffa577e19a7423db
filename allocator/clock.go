package allocator

import (
	"fmt"
	"math"
	"time"

	"github.com/allot/allot/allocator/internal/deadline"
)

// never is the end of the allocator's clock.
const never time.Duration = math.MaxInt64

// alarm is something that happens when a time has come. Alarms of one time ring
// in no fixed order, so what they do must not depend on it.
type alarm interface{ ring(*state) }

type timer = deadline.Timer[alarm]

// Now returns the time on the allocator's clock.
func (a *Allocator) Now() time.Duration {
	s := a.read()
	defer a.mu.Unlock()
	if a.clock != nil {
		return max(a.clock(), s.now)
	}
	return s.now
}

// Advance is the event of [Allocator.Advance].
type Advance struct{ By time.Duration }

// Advance moves the clock forward, which ends filters and times offers out. It runs no cycle.
func (a *Allocator) Advance(by time.Duration) error { return commit(a, Advance{by}) }

func (e Advance) apply(s *state) error {
	if s.running {
		return fmt.Errorf("advance: %w", ErrRunning)
	}
	return e.move(s)
}

func (e Advance) move(s *state) error {
	if err := checkDuration(e.By); err != nil {
		return invalid("time step", err)
	}
	if later(s.now, e.By) == never {
		return fmt.Errorf("time step %v is %w: the clock ends after 292 years", e.By, ErrOverflow)
	}
	s.now += e.By
	s.agePastUse()
	for due, found := s.alarms.PopDue(s.now); found; due, found = s.alarms.PopDue(s.now) {
		due.ring(s)
	}
	s.finishOverdueDrains()
	s.recallOverdue()
	s.timeOutOffers()
	s.planner.reviewPlans()
	s.planner.preemptIfDue(s.now - e.By)
	return nil
}

// NextDue returns the time at which the allocator next has something to do, and
// false if it has nothing until another event comes. A host that drives the
// allocator itself advances to that time and calls Allocate. The time is never in the past.
func (a *Allocator) NextDue() (time.Duration, bool) {
	s := a.read()
	defer a.mu.Unlock()
	if a.halt.err() != nil {
		return never, false
	}
	due := s.nextDue()
	return max(due, s.now), due != never
}

// Wake returns a channel that gets a value when NextDue has moved earlier. Run reads it while it runs.
func (a *Allocator) Wake() <-chan struct{} { return a.wake }

func (a *Allocator) signalWake() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// nextDue returns 0 if a cycle is due at once.
func (s *state) nextDue() time.Duration {
	due := s.nextTimeout()
	if at, found := s.alarms.Next(); found {
		due = min(due, at)
	}
	if s.mayGrant() && s.hasWork() {
		if s.work.changed {
			return 0
		}
		due = min(due, later(s.lastCycleAt, s.config.Interval))
	}
	return due
}
