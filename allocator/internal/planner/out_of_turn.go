package planner

import "github.com/allot/allot/allocator/internal/job"

// This file has the starts that go before all fair order.

// allRounds are the ways to try a request, in the order of a cycle.
var allRounds = []*Round{
	{Line: Guaranteed, IgnoresTurns: true},
	{Line: Firm, IgnoresTurns: true},
	{Line: Firm, IgnoresTurns: true, Borrows: true},
	{Line: Revocable, IgnoresTurns: true},
}

// ServeOutOfTurn comes before the stages of a cycle.
func (p *Planner) ServeOutOfTurn() {
	p.serving.serveReplacements()
	p.serving.serveClearedPlans()
}

// serveClearedPlans starts the tasks whose victims have all left. Their room is kept, so they take none from those that
// they pass. But any start changes what may be borrowed, and one of a victim could leave them without quota again.
func (sv *serving) serveClearedPlans() {
	for _, pl := range sv.Plans.Cleared() {
		if pl.HasEnded() || !pl.IsPaidFor() || !pl.IsFree() {
			continue
		}
		a := &sv.attempt
		if a.fitsInAny(sv.Planner, pl.Request, allRounds) && a.plan != nil && a.plan.Evicts {
			sv.grant(a)
		}
	}
}

// serveReplacements grants the tasks that gangs have lost, as the rest idles without them, or else holds room for them.
// Package job has such tasks wait, and timeline lets them into held room.
func (sv *serving) serveReplacements() {
	for _, r := range sv.requests.Gangs.Replacing() {
		for r.IsReplacing() && sv.attempt.fitsInAny(sv.Planner, r, allRounds) {
			sv.grant(&sv.attempt)
		}
		if r.IsReplacing() && sv.Lines.Has(r, Firm) {
			sv.Holds.openAll(r)
		}
	}
}

// openAll holds room for each start of a request that has none kept, as far as it will ever find any.
func (h *Holds) openAll(r *job.Request) {
	for h.Lines.entryOf(r, Firm).Wait().WantsHold {
		c := choiceOf(r)
		c.isAssured = r.Role().Account.CoversBesideKept(r.Claim())
		if !h.choose(&c) {
			return
		}
		h.open(&c)
	}
}
