package oversubscribe

import (
	"container/list"
	"fmt"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

// Loop turns usage samples into revocable totals and corrections. It owns the revocable total
// of each agent that it has had a sample of. It is safe for concurrent use. Make one with [New].
type Loop struct {
	alloc  *allocator.Allocator
	config Config
	// offset is how far the loop's clock is ahead of the allocator's. Only Restore makes it so.
	offset time.Duration

	mu         sync.Mutex
	agents     map[allocator.AgentID]*agent
	byCheck    list.List // of *agent, longest unchecked first
	evictions  map[incarnation]time.Duration
	prunedAt   time.Duration
	queue      []effect
	delivering bool
}

// agent is what the loop knows of one agent.
type agent struct {
	id         allocator.AgentID
	estimator  revocable.Estimator
	controller revocable.Controller
	last       Sample
	heard      time.Duration // when last came
	checked    time.Duration // when it was last heard, or found silent
	estimate   resources.Quantities
	throttles  map[allocator.AllocationID]throttle
	place      *list.Element
}

// New returns a loop for an allocator. Its error lists all that is wrong with config.
func New(alloc *allocator.Allocator, config Config) (*Loop, error) {
	if alloc == nil {
		return nil, fmt.Errorf("%w allocator: it is nil", allocator.ErrInvalid)
	}
	if err := config.validate(); err != nil {
		return nil, err
	}
	return &Loop{
		alloc: alloc, config: config.withDefaults(),
		agents: map[allocator.AgentID]*agent{}, evictions: map[incarnation]time.Duration{},
	}, nil
}

// Observe takes what an agent uses now. It updates the agent's revocable total, reports
// corrections, and does what [Loop.Sweep] does.
//
// It fails with [allocator.ErrUnknownAgent] if the allocator does not have the agent. If
// the allocator refuses an estimate, such as one that is too large, that agent lends
// nothing, corrections are still reported, and the call that tried returns the refusal.
func (l *Loop) Observe(sample Sample) error {
	return l.transact(func(now time.Duration) error {
		status, err := l.alloc.Agent(sample.Agent)
		if err != nil {
			l.drop(sample.Agent)
			return err
		}
		ag := l.agents[sample.Agent]
		if ag == nil {
			ag = l.add(sample.Agent)
		}
		sample.Used = maps.Clone(sample.Used)
		ag.last, ag.heard = sample, now
		l.markChecked(ag, now)

		scene := l.sceneOf(ag, status)
		ag.estimate = ag.estimator.Estimate(scene.sample)
		l.queue = append(l.queue, effect{publish: ag.id})
		l.correct(ag, scene, now)
		return nil
	})
}

// Refresh judges an agent's last sample again, against the allocations that it has now. That
// can only lower its revocable total. Call it after firm work has ended, so that the
// work's slack is not on offer twice until the next sample. Its errors are those of [Loop.Observe].
func (l *Loop) Refresh(id allocator.AgentID) error {
	return l.transact(func(time.Duration) error {
		status, err := l.alloc.Agent(id)
		if err != nil {
			l.drop(id)
			return err
		}
		if ag := l.agents[id]; ag != nil {
			ag.estimate = ag.estimate.Min(ag.estimator.Estimate(l.sceneOf(ag, status).sample))
			l.queue = append(l.queue, effect{publish: id})
		}
		return nil
	})
}

// Forget drops what the loop has learnt of an agent, sets its revocable total to nothing and
// lifts its throttles. Call it when another machine takes over the id. A removed agent is
// forgotten without it.
func (l *Loop) Forget(id allocator.AgentID) error {
	return l.transact(func(time.Duration) error {
		if ag := l.agents[id]; ag != nil {
			l.drop(id)
			l.queue = append(l.queue, effect{publish: id})
			l.liftAll(ag)
		}
		return nil
	})
}

// Status is what the loop knows of one agent.
type Status struct {
	// Estimate is its revocable total before damping, or nothing if it is silent.
	Estimate resources.Quantities
	// Heard is when its last sample came, on the allocator's clock.
	Heard time.Duration
	// Throttles is the cpu limit of each allocation that was throttled as of then.
	Throttles map[allocator.AllocationID]resources.Scalar
}

// Status returns what the loop knows of an agent, and false if that is nothing.
func (l *Loop) Status(id allocator.AgentID) (Status, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ag := l.agents[id]
	if ag == nil {
		return Status{}, false
	}
	status := Status{Estimate: ag.estimate, Heard: ag.heard - l.offset, Throttles: map[allocator.AllocationID]resources.Scalar{}}
	for id, t := range ag.throttles {
		status.Throttles[id] = t.CPUs
	}
	return status, true
}

func (l *Loop) add(id allocator.AgentID) *agent {
	ag := &agent{
		id: id, estimator: l.config.estimatorFor(id), controller: l.config.controllerFor(id),
		throttles: map[allocator.AllocationID]throttle{},
	}
	l.agents[id], ag.place = ag, l.byCheck.PushBack(ag)
	return ag
}

func (l *Loop) drop(id allocator.AgentID) {
	if ag := l.agents[id]; ag != nil {
		l.byCheck.Remove(ag.place)
		delete(l.agents, id)
	}
}

// onOwnClock converts a time of the allocator's.
func (l *Loop) onOwnClock(t time.Duration) time.Duration {
	return min(t, math.MaxInt64-l.offset) + l.offset
}

func (l *Loop) now() time.Duration { return l.onOwnClock(l.alloc.Now()) }
