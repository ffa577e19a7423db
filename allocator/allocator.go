package allocator

import (
	"sync"
	"time"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/deadline"
)

// Allocator takes events about agents and frameworks, and hands out offers.
// It is safe for concurrent use. Make one with [New].
type Allocator struct {
	config Config // as the host gave it, with the defaults; it never changes

	mu       sync.Mutex
	state    *state
	delivery delivery
	halt     halt

	clock   func() time.Duration // set while Run keeps the time
	wake    chan struct{}
	lastDue time.Duration
}

// New returns an allocator with no agents and no frameworks. Its error lists all that is wrong with config.
func New(config Config) (*Allocator, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	return newAllocator(config), nil
}

// newAllocator takes a valid config.
func newAllocator(config Config) *Allocator {
	a := &Allocator{config: config.withDefaults(), wake: make(chan struct{}, 1), lastDue: deadline.Never}
	a.state = newState(a.halt.guard(a.config))
	return a
}

// Config returns the allocator's configuration, with the defaults filled in.
func (a *Allocator) Config() Config { return a.config.withDefaults() }

// Event is one change to an allocator, as data: for logs, replication and replay.
// Each method that changes an allocator has an event type of the same name.
type Event interface{ apply(*state) error }

// Apply does what the method with the event's name does.
func (a *Allocator) Apply(event Event) error {
	if isNil(event) {
		return check.Invalidf("event", "it is nil")
	}
	return commit(a, event)
}

func commit[E Event](a *Allocator, event E) error {
	return a.transact(func() Event { return event }, event.apply)
}

// commitFor is commit for an event that has a result.
func commitFor[E Event, R any](a *Allocator, event E, run func(E, *state) (R, error)) (result R, err error) {
	err = a.transact(func() Event { return event }, func(s *state) error {
		result, err = run(event, s)
		return err
	})
	return result, err
}

// transact makes one change under the lock, then sees to its callbacks. The event is asked for only if there is an observer.
func (a *Allocator) transact(event func() Event, change func(*state) error) error {
	delivers, caught, err := a.change(event, change)
	if delivers {
		a.deliver()
	}
	if caught != nil {
		caught.raise()
	}
	return err
}

// change is the part of transact that holds the lock. It returns a panic only to the call that caused it.
func (a *Allocator) change(event func() Event, change func(*state) error) (delivers bool, _ *caughtPanic, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.state
	waiting := s.outbox.len()
	var caught *caughtPanic
	if err = a.halt.err(); err == nil {
		a.catchUp()
		err = a.step(event, change)
		caught = a.halt.caught
	} else {
		s.tellRefused(event, err)
	}
	if s.outbox.len() > waiting {
		a.delivery.noteQueued()
	}
	return a.dispatch(), caught, err
}

// step applies an event under the lock, and wakes whoever waits for the next cycle if that has come nearer.
func (a *Allocator) step(event func() Event, change func(*state) error) error {
	a.halt.inEvent = true
	err := a.state.step(event, change)
	a.halt.inEvent = false
	due := a.state.NextDue()
	if due < a.lastDue || a.halt.caught != nil {
		a.signalWake()
	}
	a.lastDue = due
	return err
}

// read locks the allocator and returns its state. The caller unlocks.
func (a *Allocator) read() *state {
	a.mu.Lock()
	return a.state
}
