package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

const (
	agents       = 12
	tasksAtATime = 20 // for each framework
)

var (
	frameworks = []allocator.FrameworkID{"web", "batch", "builds"}
	agentTotal = resources.MustParse("cpus:8;mem:8192;ports:[31000-31007]")
	taskShape  = resources.MustParseQuantities("cpus:1;mem:512;ports:1")
)

// load is frameworks that launch a task on each offer, and end their oldest to make room.
// It keeps its own list of what was acknowledged, to hold against the replicas'.
type load struct {
	inboxes map[allocator.FrameworkID]chan allocator.Offer
	quit    chan struct{}
	workers sync.WaitGroup

	mu       sync.Mutex
	tasks    map[allocator.AllocationID]task
	launched int
}

type task struct {
	agent allocator.AgentID
	uses  resources.Resources
}

func newLoad() *load {
	l := &load{inboxes: map[allocator.FrameworkID]chan allocator.Offer{}, quit: make(chan struct{}), tasks: map[allocator.AllocationID]task{}}
	for _, id := range frameworks {
		l.inboxes[id] = make(chan allocator.Offer, agents)
	}
	return l
}

// deliver passes offers on. These frameworks learn of a rescind when their answer is refused.
func (l *load) deliver(ctx context.Context, _ raft.ServerID, record allocator.Record) {
	for _, offer := range record.Offers {
		if inbox := l.inboxes[offer.Framework]; inbox != nil {
			select {
			case inbox <- offer:
			case <-ctx.Done():
			}
		}
	}
}

// start adds the agents and frameworks, and sets the latter to work. One that meets an error calls fail.
func (l *load) start(ctx context.Context, g *group, fail func(error)) error {
	var events []allocator.Event
	for i := range agents {
		events = append(events, allocator.AddAgent{Agent: allocator.Agent{ID: allocator.AgentID(fmt.Sprint("agent", i)), Resources: agentTotal}})
	}
	for _, id := range frameworks {
		events = append(events, allocator.AddFramework{Framework: allocator.Framework{ID: id, Roles: []string{string(id)}}})
	}
	for _, event := range events {
		if err := g.submit(ctx, event); err != nil && !errors.Is(err, errMaybeApplied) {
			return err
		}
	}
	for id, inbox := range l.inboxes {
		l.workers.Go(func() {
			if err := l.work(ctx, g, inbox); err != nil {
				fail(fmt.Errorf("framework %s: %w", id, err))
			}
		})
	}
	return nil
}

func (l *load) work(ctx context.Context, g *group, inbox <-chan allocator.Offer) error {
	var mine []allocator.AllocationID
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-l.quit:
			return nil
		case offer := <-inbox:
			id := allocator.AllocationID(fmt.Sprint("task", offer.ID))
			launched, err := l.answer(ctx, g, offer, id)
			if launched {
				mine = append(mine, id)
			}
			if err == nil && len(mine) > tasksAtATime {
				err, mine = l.release(ctx, g, mine[0]), mine[1:]
			}
			if err != nil {
				return err
			}
		}
	}
}

func (l *load) answer(ctx context.Context, g *group, offer allocator.Offer, id allocator.AllocationID) (launched bool, err error) {
	accept := allocator.Accept{Offers: []allocator.OfferID{offer.ID}, Refusal: allocator.NoFilter}
	uses, fits := offer.Resources.Pick(taskShape)
	if fits {
		accept.Operations = []allocator.Operation{allocator.Launch{ID: id, Resources: uses}}
	}
	switch err := g.submit(ctx, accept); {
	case errors.Is(err, errMaybeApplied):
		// The leader changed under the accept. Only the state tells whether it came before the rescind.
		leader, err := g.leader(ctx)
		if err != nil {
			return false, err
		}
		_, err = leader.state().Allocation(id)
		launched = err == nil
	case errors.Is(err, allocator.ErrUnknownOffer): // rescinded
	case err != nil:
		return false, err
	default:
		launched = fits
	}
	if !launched {
		return false, nil
	}
	return true, l.add(id, task{offer.Agent, uses})
}

// add lists an acknowledged task, and returns an error if other tasks hold any of its resources.
func (l *load) add(id allocator.AllocationID, t task) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	free := agentTotal
	for _, other := range l.tasks {
		if other.agent == t.agent {
			free = free.Sub(other.uses)
		}
	}
	if !free.Contains(t.uses) {
		return fmt.Errorf("%s got %v on %s, where only %v is free", id, t.uses, t.agent, free)
	}
	l.tasks[id] = t
	l.launched++
	return nil
}

// release returns an error if the allocation was lost.
func (l *load) release(ctx context.Context, g *group, id allocator.AllocationID) error {
	l.mu.Lock()
	delete(l.tasks, id)
	l.mu.Unlock()
	if err := g.submit(ctx, allocator.Release{Allocations: []allocator.AllocationID{id}}); !errors.Is(err, errMaybeApplied) {
		return err
	}
	return nil
}

// acknowledged returns the tasks that run now, and how many there have been in all.
func (l *load) acknowledged() (running map[allocator.AllocationID]task, launched int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.tasks), l.launched
}

// launchMore waits until n more tasks have been acknowledged.
func (l *load) launchMore(ctx context.Context, n int) error {
	_, before := l.acknowledged()
	return waitFor(ctx, "tasks to launch", func() bool {
		_, launched := l.acknowledged()
		return launched >= before+n
	})
}

// finish asks for no more offers, and returns when none is outstanding and all frameworks are at rest.
func (l *load) finish(ctx context.Context, g *group) error {
	for _, id := range frameworks {
		if err := g.submit(ctx, allocator.Suppress{Framework: id}); err != nil {
			return err
		}
	}
	leader, err := g.leader(ctx)
	if err == nil {
		err = waitFor(ctx, "the last offers to end", func() bool { return leader.state().Stats().OutstandingOffers == 0 })
	}
	close(l.quit)
	l.workers.Wait()
	return errors.Join(err, context.Cause(ctx))
}
