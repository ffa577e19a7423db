package planner

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// A hold's tasks start once they have both room and quota. This file keeps a hold off room that is ready soon, but
// of no use then: devices of a model that its role is at its limit of, or an agent that closes before the quota comes.

// chooseForStart is choose, with regard to when the request will have its quota.
func (h *Holds) chooseForStart(c *choice) bool {
	blank := *c
	if !h.choose(c) {
		return false
	}
	if hasQuotaByModel(c.request) {
		h.emptyForecast().avoidLateModels(c, blank)
		blank.models = c.models
	}
	return h.avoidClosingAgents(c, blank)
}

// hasQuotaByModel reports whether a request's quota may come later for one model than for another.
func hasQuotaByModel(r *job.Request) bool {
	b := r.Seat.Books()
	return b.Totals.HasDevices() && (boundsModels(r.Role().Account.Allowance()) || guaranteesModels(&b.Ledger))
}

func guaranteesModels(l *ledger.Ledger) bool {
	return !amounts.Models(l.Guaranteed()).IsEmpty()
}

func boundsModels(limits resources.Limits) bool {
	for name := range limits.All() {
		if _, model := vector.SplitModel(name); model != "" {
			return true
		}
	}
	return false
}

// avoidLateModels chooses again if c would wait for the quota of some model.
// It takes that choice if it starts sooner, or as soon and with no such wait.
func (f *Forecast) avoidLateModels(c *choice, other choice) {
	if c.isRevocable {
		return
	}
	h := &f.Holds
	atHand := h.budgetWithRoom(c).Max(c.request.Claim()) // as there is no way round a model that it names
	for model := range amounts.Models(chargeOf(c.rooms)).Sub(atHand).All() {
		other.models = other.models.With(model, atHand.Get(model))
	}
	if other.models.IsEmpty() || !h.choose(&other) {
		return
	}
	start, otherStart := f.modelsReadyAt(c), f.modelsReadyAt(&other)
	if otherStart < start || otherStart == start && h.hasModelsWithRoom(&other) {
		*c = other
	}
}

// modelsReadyAt returns when a choice has both its room and the quota for its models.
// It asks only the pools that name models, as each costs a look at all the tasks that feed it.
func (f *Forecast) modelsReadyAt(c *choice) time.Duration {
	if f.Holds.hasModelsWithRoom(c) {
		return c.readyAt
	}
	r := c.request
	pools := f.poolsUnderLimits(r, boundsModels)
	if guaranteesModels(&f.books.Ledger) {
		pools = append(pools, f.poolBesideGuarantees(r))
	}
	return max(c.readyAt, f.readyIn(pools, r, chargeOf(c.rooms)))
}

// avoidClosingAgents chooses again if an agent of c is closed by the time of its quota. It reports false if that fails.
func (h *Holds) avoidClosingAgents(c *choice, later choice) bool {
	closes := func(room place.Choice[*books.Agent]) bool { return timeline.ClosesAt(room.Agent) != deadline.Never }
	if c.readyAt == deadline.Never || !slices.ContainsFunc(c.rooms, closes) || h.books.Ledger.IsEmpty() {
		return true
	}
	charge := chargeOf(c.rooms)
	if h.budgetWithRoom(c).Contains(c.request.Charge().Max(amounts.Models(charge))) {
		return true
	}
	later.notBefore = h.emptyForecast().quotaReadyAt(c.request, charge)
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

func (h *Holds) hasModelsWithRoom(c *choice) bool {
	return h.budgetWithRoom(c).Contains(amounts.Models(chargeOf(c.rooms)))
}

// budgetWithRoom returns the request's budget once the tasks that free a choice's room have ended.
// That is mostly enough, which saves a look at all the tasks of the cluster.
func (h *Holds) budgetWithRoom(c *choice) resources.Quantities {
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
	return c.request.Role().Budget(c.request.Reach())
}
