package planner

import "github.com/allot/allot/allocator/internal/job"

// A task that replaces one which its gang has lost goes before all fair order, as the rest of the gang
// idles without it. Package job has such tasks wait, and timeline lets them into held room.

// replacementRounds are all the ways to try a request, in the order of a cycle.
var replacementRounds = []*Round{
	{Line: Guaranteed, IgnoresTurns: true},
	{Line: Firm, IgnoresTurns: true},
	{Line: Firm, IgnoresTurns: true, Borrows: true},
	{Line: Revocable, IgnoresTurns: true},
}

// ServeReplacements comes before the stages of a cycle. It grants those that fit, and holds room for the others.
func (p *Planner) ServeReplacements() {
	for _, r := range p.requests.Gangs.Replacing() {
		var a attempt
		for r.IsReplacing() && a.fitsInAny(p, r, replacementRounds) {
			p.grant(&a)
		}
		if r.IsReplacing() && p.Lines.Has(r, Firm) {
			p.Holds.openAll(r)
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
