package reclaim

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file finds the agents on which a recall of loans looks for victims.

// lendersCompared is how many agents a recall chooses among at first, beyond the number of tasks.
const lendersCompared = 128

// lendersTo returns up to that many agents for each part of a request, on which a task would fit once loans were back.
func (lr *loanRecall) lendersTo(
	owner *timeline.Taker, most int, mayStopShort bool,
) (agents []*books.Agent, areEnough bool) {
	r := owner.Request
	mayGo := func(al *books.Allocation) bool {
		return al.BorrowsFrom(owner.Role) && (!mayStopShort || lr.isLikelyVictim(al, owner))
	}
	trial := lr.books.Ledger.Try()
	defer trial.RollBack()
	lr.plans.Calendar.ChargeBookings(trial)
	for tasks := range r.Next {
		lenders := lr.planner.Agents.LendersTo(r, tasks, mayGo, func(found *planner.Lenders, ag *books.Agent) bool {
			lr.steps += stepsToPass * weightOf(ag)
			return len(found.Agents) < most && (!mayStopShort || lr.steps <= mostSteps)
		})
		if lenders.Slots < tasks.AtOnce {
			return nil, false
		}
		known := agents
		isKnown := func(ag *books.Agent) bool { return slices.Contains(known, ag) }
		agents = append(agents, slices.DeleteFunc(lenders.Agents, isKnown)...)
	}
	return agents, true
}

// isLikelyVictim keeps a search of few agents from spending them on loans that it would leave alone. For a guarantee,
// those are replicas whose set can spare none. For a reservation, they are the loans of anything else.
func (lr *loanRecall) isLikelyVictim(al *books.Allocation, owner *timeline.Taker) bool {
	if !owner.IsAssured {
		return al.Borrowed().Filter(items.IsReserved).Has(func(item resources.Resource) bool {
			return item.AllocatableTo(owner.Role.Name)
		})
	}
	maxAway := al.Terms().MaxAway
	if maxAway == 0 || al.IsAway() {
		return true
	}
	lr.hasMetBudgets = true
	return lr.requests.Sets.Of(al).Away() < maxAway
}
