package allocator

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// Allocator takes events about agents and frameworks, and hands out offers.
// It is safe for concurrent use. Make one with [New].
type Allocator struct {
	mu    sync.Mutex
	state *state

	// delivering is true while some caller is emptying the outbox, and delivered
	// is closed when that ends, if anyone waits for it.
	delivering bool
	delivered  chan struct{}

	clock   func() time.Duration // set while Run keeps the time
	wake    chan struct{}
	lastDue time.Duration
}

// New returns an allocator with no agents and no frameworks. Its error lists all that is wrong with config.
func New(config Config) (*Allocator, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	return wrap(newState(config.withDefaults())), nil
}

func wrap(s *state) *Allocator {
	return &Allocator{state: s, wake: make(chan struct{}, 1), lastDue: never}
}

// Config returns the allocator's configuration, with the defaults filled in.
func (a *Allocator) Config() Config { return a.state.config.withDefaults() }

// Event is one change to an allocator, as data: for logs, replication and replay.
// Each method that changes an allocator has an event type of the same name.
type Event interface{ apply(*state) error }

// Apply does what the method with the event's name does.
func (a *Allocator) Apply(event Event) error {
	if isNil(event) {
		return invalidf("event", "it is nil")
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

// transact makes one change under the lock, then delivers its callbacks.
// The event is asked for only if there is an observer. With no change, only the time of Run is taken.
func (a *Allocator) transact(event func() Event, change func(*state) error) error {
	deliver, err := a.change(event, change)
	if deliver {
		a.deliver()
	}
	return err
}

func (a *Allocator) change(event func() Event, change func(*state) error) (deliver bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.state
	if a.clock != nil {
		tick := Advance{By: max(a.clock()-s.now, 0)}
		_ = s.step(func() Event { return tick }, tick.move) // cannot fail: By is not negative
	}
	if change != nil {
		err = s.step(event, change)
	}
	if due := s.nextDue(); due != a.lastDue {
		if due < a.lastDue {
			select {
			case a.wake <- struct{}{}:
			default:
			}
		}
		a.lastDue = due
	}
	return a.becomeDeliverer(), err
}

// becomeDeliverer reports whether the caller, who holds the lock, must now call deliver.
func (a *Allocator) becomeDeliverer() bool {
	if a.delivering || a.state.outbox.isEmpty() {
		return false
	}
	a.delivering = true
	return true
}

func (a *Allocator) deliver() {
	finished := false
	defer func() {
		if !finished { // a callback panicked, or ended its goroutine
			a.mu.Lock()
			a.stopDelivering()
			a.mu.Unlock()
		}
	}()
	for !finished {
		a.mu.Lock()
		next, found := a.state.outbox.pop()
		finished = !found
		if finished {
			a.stopDelivering()
		}
		a.mu.Unlock()
		if found {
			next.deliver(&a.state.config)
		}
	}
}

func (a *Allocator) stopDelivering() {
	a.delivering = false
	if a.delivered != nil {
		close(a.delivered)
		a.delivered = nil
	}
}

// Flush returns once no callback is queued or running, or with an error when ctx
// ends. Do not call it from a callback, which it would wait for.
func (a *Allocator) Flush(ctx context.Context) error {
	for {
		a.mu.Lock()
		busy, deliver := a.delivering, a.becomeDeliverer()
		if busy && a.delivered == nil {
			a.delivered = make(chan struct{})
		}
		delivered := a.delivered
		a.mu.Unlock()
		if deliver {
			a.deliver()
		}
		if !busy {
			return nil
		}
		select {
		case <-delivered:
		case <-ctx.Done():
			return fmt.Errorf("waiting for callbacks: %w", ctx.Err())
		}
	}
}

// read locks the allocator and returns its state. The caller unlocks.
func (a *Allocator) read() *state {
	a.mu.Lock()
	return a.state
}
