package allocator

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator/internal/deadline"
)

// Now returns the time on the allocator's clock.
func (a *Allocator) Now() time.Duration {
	s := a.read()
	defer a.mu.Unlock()
	if a.clock != nil {
		return max(a.clock(), s.Books.Now())
	}
	return s.Books.Now()
}

// Advance is the event of [Allocator.Advance].
type Advance struct{ By time.Duration }

// Advance moves the clock forward, which ends filters and times offers out. It runs no cycle.
func (a *Allocator) Advance(by time.Duration) error { return commit(a, Advance{by}) }

func (e Advance) apply(s *state) error {
	if s.isRunning {
		return fmt.Errorf("advance: %w", ErrRunning)
	}
	return e.move(s)
}

func (e Advance) move(s *state) error { return s.Advance(e.By) }

// NextDue returns the time at which the allocator next has something to do, and
// false if it has nothing until another event comes. A host that drives the
// allocator itself advances to that time and calls Allocate. The time is never in the past.
func (a *Allocator) NextDue() (time.Duration, bool) {
	s := a.read()
	defer a.mu.Unlock()
	if a.halt.err() != nil {
		return deadline.Never, false
	}
	due := s.NextDue()
	return max(due, s.Books.Now()), due != deadline.Never
}

// Wake returns a channel that gets a value when NextDue has moved earlier. Run reads it while it runs.
func (a *Allocator) Wake() <-chan struct{} { return a.wake }

func (a *Allocator) signalWake() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}
