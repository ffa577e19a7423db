package planner

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// This file keeps the choice of a hold to the quota that its role will have once all but the lasting tasks have ended.

// taskWithinQuota returns the task in hand, without the models that its role will have no quota for.
func (h *Holds) taskWithinQuota(c *choice) *place.Task {
	task := c.task()
	if h.mayLackModels(c) {
		task.Barred = modelsBeyond(h.budgetFor(c), task.Shape, &h.books.Totals)
	}
	return task
}

func (h *Holds) mayLackModels(c *choice) bool {
	return h.books.Totals.HasDevices() && !h.books.Ledger.IsEmpty() && !c.isRevocable
}

// modelsWithinQuota bounds the models that its role will have quota for some of the tasks in hand on, but not for all.
func (h *Holds) modelsWithinQuota(c *choice) (bounds resources.Limits) {
	if !h.mayLackModels(c) || c.request.AtOnce() == 1 {
		return bounds
	}
	budget := h.budgetFor(c).Sub(chargeOf(c.taken))
	for _, model := range modelsBeyond(budget, c.tasks.Needs(), &h.books.Totals) {
		bounds = bounds.With(model, budget.Get(model))
	}
	return bounds
}

// budgetFor returns the budget that a choice's request will have.
func (h *Holds) budgetFor(c *choice) resources.Quantities {
	r := c.request
	budget := c.models.Clamp(h.outlook.budgetOf(r.Role(), r.Reach(), c.countsOnRecall))
	if r.Protected {
		return h.outlook.of(r.Role()).Protectable().CutModels(budget)
	}
	return budget
}

// modelsBeyond returns the cluster's models of which a budget has too little for a task. A search for room
// asks quota only once it has chosen, so it would fail on such a model where another would have done.
func modelsBeyond(budget, shape resources.Quantities, totals *books.Totals) (barred []string) {
	for counted := range amounts.InPlace(totals.Firm()).Custom() {
		name, model := vector.SplitModel(counted)
		if model != "" && budget.Get(counted) < shape.Get(name) && budget.Get(counted) < budget.Get(name) {
			barred = append(barred, counted)
		}
	}
	return barred
}

// willHaveQuota reports whether the outlook allows the rooms that have just been chosen.
func (h *Holds) willHaveQuota(c *choice) bool {
	if h.books.Ledger.IsEmpty() {
		return true
	}
	r, task := c.request, c.task()
	charge := chargeOf(c.rooms)
	var onLoan resources.Quantities
	for _, room := range c.rooms {
		onLoan = onLoan.Add(amounts.WithModels(task.Loan(room.Room.Exact)))
	}
	if !onLoan.IsEmpty() && !h.outlook.of(r.Role()).AllowanceFor(r.Reach()).Excess(charge.Add(onLoan)).IsEmpty() {
		return false
	}
	return h.budgetFor(c).Contains(charge)
}

// isOnUnguaranteedModels reports whether what is left of its role's guarantee is for other models than its rooms.
// A hold there must not let borrowers in, as its request could not recall them.
func (c *choice) isOnUnguaranteedModels() bool {
	account := c.request.Role().Account
	return !amounts.Models(account.Unmet()).IsEmpty() && !account.Covers(chargeOf(c.rooms), nil)
}

func chargeOf(rooms []place.Choice[*books.Agent]) (charge resources.Quantities) {
	for _, room := range rooms {
		charge = charge.Add(room.Room.Charge())
	}
	return charge
}
