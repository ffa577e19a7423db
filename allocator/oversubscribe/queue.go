package oversubscribe

import (
	"errors"
	"time"

	"github.com/allot/allot/allocator"
)

// effect is something that may run callbacks, and so waits until the lock is free:
// to publish an agent's estimate if one is named, and otherwise to report an order.
type effect struct {
	publish allocator.AgentID
	order   order
}

// transact makes one change and sweeps, under the lock, then carries out the queue unless another caller does.
func (l *Loop) transact(change func(now time.Duration) error) error {
	deliver, err := l.decide(change)
	if deliver {
		return errors.Join(err, l.deliver())
	}
	return err
}

func (l *Loop) decide(change func(now time.Duration) error) (deliver bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	err = change(now)
	l.sweep(now)
	if deliver = !l.delivering; deliver {
		l.delivering = true
	}
	return deliver, err
}

func (l *Loop) deliver() (err error) {
	finished := false
	defer func() {
		if !finished { // a callback panicked, or ended its goroutine
			l.mu.Lock()
			l.delivering = false
			l.mu.Unlock()
		}
	}()
	for {
		switch next, found := l.pop(); {
		case !found:
			finished = true
			return err
		case next.publish != "":
			err = errors.Join(err, l.publish(next.publish))
		default:
			l.report(next.order)
		}
	}
}

// pop ends the caller's turn at delivering if the queue is empty.
func (l *Loop) pop() (effect, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 {
		l.queue, l.delivering = nil, false
		return effect{}, false
	}
	next := l.queue[0]
	l.queue = l.queue[1:]
	return next, true
}

// report passes over an allocation that has ended while its order waited.
func (l *Loop) report(o order) {
	a, err := l.alloc.Allocation(o.To.ID)
	if err == nil && incarnationOf(a) == o.To && hasRevocable(a) && l.config.OnCorrection != nil {
		l.config.OnCorrection(Correction{a, o.Action, o.CPUs, o.Reason})
	}
}
