package planner

import (
	"iter"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/domain"
)

// This file is what package reclaim asks of the indexes of agents.

// Lenders are agents on which a request's task would fit once the loans there were back,
// beside the tasks that others have been evicted for.
type Lenders struct {
	Agents []*books.Agent
	// Slots is how many tasks would fit in all.
	Slots int
}

// LendersTo is for some of a request's tasks, and the loans that pass a test.
// It goes on for as long as wantsMore, which is told of each agent that it has looked at.
func (as *Agents) LendersTo(
	r *job.Request, tasks job.Tasks, mayGo func(*books.Allocation) bool, wantsMore func(*Lenders, *books.Agent) bool,
) (found Lenders) {
	task := tasks.Task(false)
	rules := as.plans.RulesWithPlans(r, r.RulesLater(), (*timeline.Plan).IsPaidFor).OfPart(tasks.Name)
	for ag := range tasks.EachAllowed(r.AgentsIn(as.returning.read()), &place.Need{Size: *tasks.Size}) {
		room := as.plans.PaidFor(ag, nil).Leaves(freeWithout(ag, mayGo))
		if fit := task.Count(r.Seat.Usable(ag, room), tasks.AtOnce); fit > 0 && !isBarredByOwnSet(rules, ag) {
			found.Agents = append(found.Agents, ag)
			found.Slots += fit
		}
		if !wantsMore(&found, ag) {
			break
		}
	}
	return found
}

// isBarredByOwnSet reports whether a rule keeps a task off an agent whatever others leave it.
func isBarredByOwnSet(rules job.Rules, ag *books.Agent) bool {
	if rules.Arrangement == nil {
		return false
	}
	broken, isBroken := rules.Broken(ag.AsHost())
	return isBroken && broken.Set == ""
}

// For yields the active agents that could have one of some tasks, were they empty.
func (as *Agents) For(r *job.Request, tasks job.Tasks) iter.Seq[*books.Agent] {
	return tasks.EachAllowed(r.AgentsIn(as.later.read()), &place.Need{Size: *tasks.Size, Far: true})
}

// Where yields the active agents with a value of a subject.
func (as *Agents) Where(subject domain.Subject, value string) iter.Seq[*books.Agent] {
	return func(yield func(*books.Agent) bool) {
		as.later.read().Where(subject, value).Each(&place.Need{Far: true}, as.books.Now(), 0, yield)
	}
}

// WithRoom yields those on which something of that size may be free, kept or not.
func (as *Agents) WithRoom(size place.Size) iter.Seq[*books.Agent] {
	return func(yield func(*books.Agent) bool) {
		as.now.Free.All().Each(&place.Need{Size: size, Far: true}, as.books.Now(), 0, yield)
	}
}
