package allocator

import (
	"context"
	"fmt"
	"time"

	"github.com/allot/allot/allocator/internal/deadline"
)

// Run keeps the allocator's clock in step with the wall clock, and runs a cycle whenever one is due,
// [Config.CycleGap] after the first event that calls for it. It returns nil when ctx ends, at once
// [ErrRunning] if another Run is in progress, and [ErrHalted] if the allocator halts.
//
// While it runs, callbacks are on a goroutine of their own, or on that of [Allocator.OpenInbox], so a slow
// one holds up neither cycles nor calls. If one on the former panics, Run does. When ctx ends, Run
// gives them 20 ms to finish. Those that take longer go on without it, and [Allocator.Flush] waits for them.
func (a *Allocator) Run(ctx context.Context) error {
	clock, err := a.startClock()
	if err != nil {
		return fmt.Errorf("run: %w", err)
	}
	defer a.endRun()

	timer := time.NewTimer(deadline.Never)
	defer timer.Stop()
	next := deadline.Never
	for ctx.Err() == nil && !a.hasPanicForRun() {
		if err := a.Err(); err != nil {
			return fmt.Errorf("run: %w", err)
		}
		if due, found := a.NextDue(); found {
			// Later events join the cycle that is planned, and never put it off.
			next = min(next, deadline.After(max(due, clock()), a.config.CycleGap))
			timer.Reset(next - clock())
		}
		select {
		case <-ctx.Done():
		case <-a.wake:
		case <-timer.C:
			next = deadline.Never
			a.Allocate()
		}
	}
	return nil
}

// startClock ties the allocator's clock to the wall clock.
func (a *Allocator) startClock() (func() time.Duration, error) {
	s := a.read()
	defer a.mu.Unlock()
	if a.clock != nil {
		return nil, ErrRunning
	}
	start, base := time.Now(), s.Books.Now()
	a.clock = func() time.Duration { return deadline.After(base, time.Since(start)) }
	s.isRunning = true
	a.delivery.runs++
	a.sendOn() // what a panic has left
	return a.clock, nil
}

// catchUp brings the state's time up to the clock of Run, if there is one. The caller holds the lock.
func (a *Allocator) catchUp() {
	if a.clock != nil && a.halt.err() == nil {
		tick := Advance{By: max(a.clock()-a.state.Books.Now(), 0)}
		_ = a.step(func() Event { return tick }, tick.move) // cannot fail: By is not negative
	}
}

func (a *Allocator) hasPanicForRun() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.delivery.caught != nil
}

// endRun gives the clock back, lets quick callbacks finish, and raises a panic of theirs.
func (a *Allocator) endRun() {
	if delivered := a.stopClock(); delivered != nil {
		select {
		case <-delivered:
		case <-time.After(courtesy):
		}
	}
	a.mu.Lock()
	caught := a.delivery.caught
	a.delivery.caught = nil
	a.delivery.runs--
	a.mu.Unlock()
	if caught != nil {
		caught.raise()
	}
}

// stopClock returns a channel that is closed when the courier stops, or nil if there is none.
func (a *Allocator) stopClock() <-chan struct{} {
	s := a.read()
	defer a.mu.Unlock()
	a.catchUp()
	a.sendOn()
	a.clock = nil
	s.isRunning = false
	if a.delivery.by != theCourier {
		return nil
	}
	return a.delivery.whenStopped()
}
