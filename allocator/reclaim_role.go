package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/resources"
)

// This file serves a Reclaim for a role whose need no request states: tasks of a given shape, or any pieces.

// searchForShape serves tasks that no request stands for.
func (c *reclaiming) searchForShape(r *role) {
	p, shape := c.planner, c.asked.Shape
	seats := p.seatsInOrder(r)
	tasks := max(c.asked.Count, 1) - tasksOnOffer(seats, shape)
	if tasks <= 0 {
		c.fail(NotNeeded)
	}
	isPossible := func() bool {
		return slices.ContainsFunc(seats, func(st *seat) bool {
			return p.fitsEmptyCluster(&request{Request: Request{Shape: shape}, seat: st, size: place.SizeOf(shape)})
		})
	}
	var search *preempt.Search
	for ; tasks > 0; tasks-- {
		grounds := c.groundsFor(r, p.scalarsOf(shape), isPossible)
		if grounds == 0 {
			break
		}
		if search == nil {
			search = c.scene.searchForRole(r, seats, place.Task{Shape: shape})
		}
		if !c.makeRoom(search, []preempt.Terms{{Grounds: grounds}}, 1, eviction{role: r, opensWhole: true}) {
			break
		}
	}
	c.scene.trim(search, c.evictions)
}

// tasksOnOffer counts the tasks that fit in what the seats have on offer already.
func tasksOnOffer(seats []*seat, shape resources.Quantities) (tasks int) {
	task := place.Task{Shape: shape}
	for _, st := range seats {
		for o := range st.offers.All() {
			tasks += task.Count(o.resources, maxReclaimCount)
		}
	}
	return tasks
}

// searchForPieces serves the guarantee, or else the due, of a role that takes plain offers.
func (c *reclaiming) searchForPieces(r *role) {
	p := c.planner
	ground, want, isOwed := c.piecesOwedTo(r)
	if isOwed && c.scene == nil {
		c.setScene()
		ground, want, isOwed = c.piecesOwedTo(r)
	}
	if !isOwed {
		return
	}
	seats := slices.DeleteFunc(p.seatsInOrder(r), func(st *seat) bool { return st.onRequest })
	search := c.scene.searchForRole(r, seats, place.Task{})
	search.Due.Share = c.duesNow().of(&r.own).DominantShare(c.scene.Total)
	found := search.Pieces(preempt.Terms{Grounds: ground, TakesHung: true}, want, func(ag *preempt.Agent, room resources.Resources) bool {
		return firstAdmitting(seats, c.scene.agents[ag.Number]).minimum.MetBy(room)
	})
	if len(found.Victims) == 0 {
		c.fail(NoVictims)
		return
	}
	c.add(eviction{role: r}, found)
}

func (c *reclaiming) piecesOwedTo(r *role) (ground preempt.Grounds, want resources.Quantities, isOwed bool) {
	budget := r.quotaBudget(ledger.Guaranteed)
	if unmet := r.account.Unmet(); !budget.Contains(unmet) {
		return preempt.ForGuarantee, unmet, true
	}
	switch {
	case r.proof.isAwaited:
		c.fail(LeftUnused)
	case !c.isOwedShare(r, budget, resources.Quantities{}):
		c.fail(HasItsDue)
	default:
		want = r.account.Allowance().Clamp(c.duesNow().of(&r.own).Sub(r.own.Held()))
		return preempt.ForFairShare, want, true
	}
	return ground, want, false
}
