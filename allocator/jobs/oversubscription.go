package jobs

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/oversubscribe"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

// Correct carries out an eviction of [oversubscribe.Config.OnCorrection], as [Queue.Evict] does. It reports whether
// the correction was an eviction, and of a task of the queue. Throttles and others' tasks are left to the host.
func (q *Queue) Correct(correction oversubscribe.Correction) (isCarriedOut bool) {
	if correction.Action != revocable.Evict {
		return false
	}
	_ = q.withTask(correction.Allocation.ID, func(t *task) { // a queue that is not ready hears of it again
		isCarriedOut = true
		if t.isLeaving() {
			return
		}
		victims := []*task{t}
		if t.Group == string(t.Job) {
			victims = t.entry.staying() // the loop evicts a group whole, task by task
		}
		q.interrupt(t.entry, victims, order{allocator.HostRequest, string(correction.Reason), q.config.Grace})
	})
	return isCarriedOut
}

// Shed is for after a lower estimate, which by itself evicts nothing. It stops tasks that have revocable resources of
// an agent, until those that stay fit in its total. The lowest priority goes first, and then the youngest.
// The cause is [allocator.AgentShrank].
func (q *Queue) Shed(agent allocator.AgentID) error {
	return q.transact(func() error {
		status, err := q.alloc.Agent(agent)
		if err != nil {
			return err
		}
		var jobs []*entry
		victims := map[*entry][]*task{}
		for _, t := range q.excessOn(status) {
			if victims[t.entry] == nil {
				jobs = append(jobs, t.entry)
			}
			victims[t.entry] = append(victims[t.entry], t)
		}
		for _, e := range jobs {
			q.interrupt(e, victims[e], order{allocator.AgentShrank, "lower estimate", q.config.Grace})
			q.settle(e)
		}
		return nil
	})
}

// excessOn returns the tasks that must go for an agent's revocable total to hold the rest.
func (q *Queue) excessOn(agent allocator.AgentStatus) (victims []*task) {
	excess := agent.Overcommitted.Revocable().Quantities()
	if excess.IsEmpty() {
		return nil
	}
	var candidates []*task
	for _, a := range q.alloc.Allocations(allocator.Selector{Agent: agent.ID}) {
		if t := q.tasks[a.ID]; t != nil && !t.isLeaving() {
			candidates = append(candidates, t)
		} else if t != nil || a.Recalled != 0 {
			excess = excess.Sub(revocablePart(a))
		}
	}
	slices.SortStableFunc(candidates, func(a, b *task) int {
		return cmp.Or(cmp.Compare(a.entry.Priority, b.entry.Priority), cmp.Compare(b.Start, a.Start))
	})
	for _, first := range candidates {
		if slices.Contains(victims, first) || excess.Min(revocablePart(first.Allocation)).IsEmpty() {
			continue
		}
		victims = append(victims, first)
		excess = excess.Sub(revocablePart(first.Allocation))
		for _, t := range takenAlong(first.entry, victims) {
			if t.Agent == agent.ID {
				victims = append(victims, t)
				excess = excess.Sub(revocablePart(t.Allocation))
			}
		}
	}
	return victims
}

// takenAlong returns the other tasks of a gang, if it cannot go on without some victims.
func takenAlong(e *entry, victims []*task) []*task {
	rest := slices.DeleteFunc(e.staying(), func(t *task) bool { return slices.Contains(victims, t) })
	if e.isArray() || e.canGoOnWith(rest) {
		return nil
	}
	return rest
}

func revocablePart(a allocator.Allocation) resources.Quantities {
	return a.Resources.Revocable().Quantities()
}
