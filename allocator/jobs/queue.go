package jobs

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/allot/allot/allocator"
)

// Queue runs jobs where and when an allocator says. It is safe for concurrent use. Make one with [New].
type Queue struct {
	config Config

	// seats has those that the allocator is known to have. Only steps of the outbox use it.
	seats map[seat]bool

	// mu guards the rest. The allocator may be read under it but not changed, as a change can run callbacks.
	mu       sync.Mutex
	alloc    *allocator.Allocator
	notReady error
	now      time.Duration // as of the present transaction

	jobs       map[ID]*entry
	tasks      map[allocator.AllocationID]*task
	finished   []*entry // those that are remembered, oldest first
	users      users
	frameworks frameworks
	alarms     alarms
	outbox     outbox
	// lastJob and lastTask are the latest serial numbers.
	lastJob, lastTask uint64
}

// New returns an empty queue on a new allocator, for which [allocator.Batch] has the advised settings.
// Their callbacks hear of any frameworks that are not the queue's, and their Observer of every event.
func New(settings allocator.Config, config Config) (*Queue, error) {
	q, err := NewDetached(config)
	if err != nil {
		return nil, err
	}
	alloc, err := allocator.New(q.Callbacks(settings))
	if err != nil {
		return nil, err
	}
	q.Attach(alloc)
	return q, nil
}

// NewDetached is [New] for an allocator that somebody else makes, such as package alloctest
// or the simulator. Give it the queue's [Queue.Callbacks], and then [Queue.Attach] it.
func NewDetached(config Config) (*Queue, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	config.Remember = cmp.Or(config.Remember, defaultRemember)
	return &Queue{
		config: config, notReady: fmt.Errorf("%w: call Attach", ErrNotReady),
		jobs: map[ID]*entry{}, tasks: map[allocator.AllocationID]*task{},
		users: users{}, seats: map[seat]bool{}, frameworks: frameworks{}, alarms: newAlarms(),
	}, nil
}

// Callbacks returns settings with the queue's callbacks. What concerns other frameworks goes on to those that it had.
func (q *Queue) Callbacks(settings allocator.Config) allocator.Config {
	others := settings
	settings.OnOffers = func(id allocator.FrameworkID, offers []allocator.Offer) {
		if !q.hear(id, func() { q.answer(offers) }) && others.OnOffers != nil {
			others.OnOffers(id, offers)
		}
	}
	settings.OnRescind = func(offer allocator.Offer, cause allocator.Cause) {
		if !q.hear(offer.Framework, func() {}) && others.OnRescind != nil {
			others.OnRescind(offer, cause)
		}
	}
	settings.OnRecall = func(a allocator.Allocation, cause allocator.Cause) {
		if !q.hear(a.Framework, q.locked(func() { q.recalled(a.ID, cause) })) && others.OnRecall != nil {
			others.OnRecall(a, cause)
		}
	}
	settings.OnEnded = func(a allocator.Allocation, cause allocator.Cause) {
		if !q.hear(a.Framework, q.locked(func() { q.taken(a.ID, cause) })) && others.OnEnded != nil {
			others.OnEnded(a, cause)
		}
	}
	return settings
}

// hear reports whether a framework is the queue's, and if so lists what is to be done about the news.
func (q *Queue) hear(about allocator.FrameworkID, react func()) (isOwn bool) {
	q.mu.Lock()
	isOwn = q.frameworks.has(about)
	if isOwn && q.notReady == nil { // Resume finds out what has happened until then
		q.later(react)
	}
	q.mu.Unlock()
	if isOwn {
		q.carryOut()
	}
	return isOwn
}

// Attach gives a queue from [NewDetached] its allocator. It does nothing for one that has an allocator.
func (q *Queue) Attach(alloc *allocator.Allocator) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.alloc == nil && alloc != nil {
		q.alloc, q.notReady = alloc, nil
	}
}

// Allocator returns the queue's allocator, to be told of agents, quota and saves.
func (q *Queue) Allocator() *allocator.Allocator {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.alloc
}
