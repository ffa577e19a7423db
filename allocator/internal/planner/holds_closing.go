package planner

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// A hold's tasks start once they have both room and quota. Say that an agent is free now and closes in an hour, and
// that the role is at its limit for two. This file keeps the hold off that agent.

// chooseForStart is choose, among the agents that are still open when the request will have its quota.
func (h *Holds) chooseForStart(c *choice) bool {
	later := *c
	if !h.choose(c) {
		return false
	}
	closes := func(room place.Choice[*books.Agent]) bool { return timeline.ClosesAt(room.Agent) != deadline.Never }
	if c.readyAt == deadline.Never || !slices.ContainsFunc(c.rooms, closes) || h.hasQuotaWithRoom(c) {
		return true
	}
	later.notBefore = h.emptyForecast().quotaReadyAt(c.request)
	if later.notBefore <= c.readyAt || !c.isClosedAt(later.notBefore) {
		return true
	}
	*c = later
	return h.choose(c)
}

// isClosedAt reports whether a window bars a start at some time on any of its agents.
func (c *choice) isClosedAt(start time.Duration) bool {
	return slices.ContainsFunc(c.rooms, func(room place.Choice[*books.Agent]) bool {
		return timeline.ClosureOf(room.Agent, c.limit).Bars(start)
	})
}

// hasQuotaWithRoom reports whether the tasks that free a choice's room give back enough quota too.
// They mostly do, which saves a look at all the tasks of the cluster.
func (h *Holds) hasQuotaWithRoom(c *choice) bool {
	if h.books.Ledger.IsEmpty() {
		return true
	}
	trial := h.books.Ledger.Try()
	defer trial.RollBack()
	for _, room := range c.rooms {
		for al := range room.Agent.Allocations() {
			if al.End() <= c.readyAt {
				charged, amount := al.Charged(), al.Used().PlainQuantities()
				trial.Free(al.Seat.Role.Account, charged.Use, amount, amount)
				trial.Free(al.Seat.Role.Account, ledger.Recallable, charged.Recallable, resources.Quantities{})
			}
		}
	}
	r := c.request
	return r.Role().Budget(r.Reach()).Contains(r.Charge())
}
