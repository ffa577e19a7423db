package oversubscribe

import (
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

// Correction is something that the host should do to one revocable allocation.
//
// Whatever a controller says, firm work is never named, and a group is evicted whole, on
// all agents, or not at all if any of it is firm or protected. A throttle is reported
// only when it changes, and an eviction again only after [Config.Repeat].
type Correction struct {
	Allocation allocator.Allocation
	Action     revocable.Action
	// CPUs is the limit of a [revocable.Throttle], always above zero.
	CPUs   resources.Scalar
	Reason revocable.Reason
}

// The reasons that the loop adds to those of controllers.
const (
	// GroupEvicted is for an allocation that goes because another of its group does.
	GroupEvicted revocable.Reason = "group evicted"
	// AgentForgotten is for a throttle that [Loop.Forget] lifts.
	AgentForgotten revocable.Reason = "agent forgotten"
)

// String reads like "throttle batch-1 to 1.5 cpus: cpu pressure".
func (c Correction) String() string {
	return revocable.Correction{Allocation: string(c.Allocation.ID), Action: c.Action, CPUs: c.CPUs, Reason: c.Reason}.String()
}

// incarnation tells an allocation from a later one with its id.
type incarnation struct {
	ID    allocator.AllocationID `json:"id"`
	Agent allocator.AgentID      `json:"agent"`
	Start time.Duration          `json:"start"`
}

func incarnationOf(a allocator.Allocation) incarnation { return incarnation{a.ID, a.Agent, a.Start} }

// order is a correction that waits in the queue.
type order struct {
	To     incarnation      `json:"to"`
	Action revocable.Action `json:"action"`
	CPUs   resources.Scalar `json:"cpus,omitempty"`
	Reason revocable.Reason `json:"reason"`
}

// throttle is a limit that the host has been told of.
type throttle struct {
	Start  time.Duration    `json:"start"`
	CPUs   resources.Scalar `json:"cpus"`
	Reason revocable.Reason `json:"reason"`
}

// correct asks the agent's controller, and queues those of its corrections that are allowed and new.
func (l *Loop) correct(ag *agent, s scene, now time.Duration) {
	corrections := ag.controller.Correct(s.sample)
	l.followThrottled(ag, s)
	var victims []allocator.Allocation
	for _, c := range corrections {
		a, found := s.allocations[allocator.AllocationID(c.Allocation)]
		if !found || !hasRevocable(a) {
			continue
		}
		current, throttled := ag.throttles[a.ID]
		switch {
		case c.Action == revocable.Throttle && c.CPUs > 0 && c.CPUs != current.CPUs:
			l.throttle(ag, a, c.CPUs, c.Reason)
		case c.Action == revocable.Unthrottle && throttled:
			l.lift(ag, a.ID, c.Reason)
		case c.Action == revocable.Evict && !s.groupOf(a).pinned:
			l.evict(a, c.Reason, now)
			victims = append(victims, a)
		}
	}
	for _, victim := range victims {
		for _, member := range s.groupOf(victim).members {
			l.evict(member, GroupEvicted, now)
		}
	}
}

// followThrottled forgets the throttles of work that has ended. Controllers know work by id
// alone, so a task that was launched anew under a throttled id is given that throttle.
func (l *Loop) followThrottled(ag *agent, s scene) {
	for _, id := range slices.Sorted(maps.Keys(ag.throttles)) {
		switch a, t := s.allocations[id], ag.throttles[id]; {
		case !hasRevocable(a):
			delete(ag.throttles, id)
		case a.Start != t.Start:
			l.throttle(ag, a, t.CPUs, t.Reason)
		}
	}
}

func (l *Loop) throttle(ag *agent, a allocator.Allocation, cpus resources.Scalar, reason revocable.Reason) {
	ag.throttles[a.ID] = throttle{a.Start, cpus, reason}
	l.queue = append(l.queue, effect{order: order{incarnationOf(a), revocable.Throttle, cpus, reason}})
}

func (l *Loop) lift(ag *agent, id allocator.AllocationID, reason revocable.Reason) {
	to := incarnation{id, ag.id, ag.throttles[id].Start}
	delete(ag.throttles, id)
	l.queue = append(l.queue, effect{order: order{To: to, Action: revocable.Unthrottle, Reason: reason}})
}

func (l *Loop) liftAll(ag *agent) {
	for _, id := range slices.Sorted(maps.Keys(ag.throttles)) {
		l.lift(ag, id, AgentForgotten)
	}
}

func (l *Loop) evict(a allocator.Allocation, reason revocable.Reason, now time.Duration) {
	to := incarnationOf(a)
	if told, found := l.evictions[to]; found && now-told < l.config.Repeat {
		return
	}
	l.evictions[to] = now
	l.queue = append(l.queue, effect{order: order{To: to, Action: revocable.Evict, Reason: reason}})
}
