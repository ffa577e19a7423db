package timeline

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// Audit works out again all the sums that follow from plans.
func (tl *Timeline) Audit(a *check.Audit) {
	const where = "the timeline"
	kept := map[*books.Role]resources.Quantities{}
	firm := firmStakes{byRole{}, byRole{}}
	var plots, holdPlots, agents int
	cleared := slices.DeleteFunc(tl.Evicting(), func(pl *Plan) bool { return !pl.isCleared() })
	a.Require(slices.Equal(tl.Cleared(), cleared), where, "the list of those whose victims have left is off")
	for _, pl := range tl.All() {
		pl.audit(a)
		firm.change(resources.Quantities.Add, pl.firmStakes())
		for r := pl.Role; r != nil; r = r.Parent {
			kept[r] = kept[r].Add(pl.Charge())
		}
		plots += len(pl.plots)
		if !pl.Evicts {
			holdPlots += len(pl.plots)
		}
	}
	for r := range tl.books.Roles.Values() {
		check.Same(a, "role "+r.Name, "kept", r.Account.Charged(ledger.Kept), kept[r])
		check.Same(a, "role "+r.Name, "kept by firm plans", tl.firm.sums().charges[r], firm.charges[r])
		check.Same(a, "role "+r.Name, "leaving for firm plans", tl.firm.sums().ofVictims[r], firm.ofVictims[r])
	}
	var idle resources.Quantities
	for ag := range tl.books.Agents.Values() {
		if on := *tl.onAgent.At(ag.Number); on != nil {
			plots -= len(on.plots)
			agents++
			idle = idle.Add(tl.idleOn(ag))
		}
	}
	check.Same(a, where, "idle", tl.idle, idle)
	a.Require(plots == 0 && holdPlots == tl.holdPlots && agents == tl.agents, where, "the count of kept room is off")
}

func (pl *Plan) audit(a *check.Audit) {
	tl, where := pl.timeline, "a plan for "+pl.Role.Name
	a.Require(pl.review.IsSet(), where, "it would never be reviewed")
	if r := pl.Request; r == nil {
		a.Require(tl.OfRole(pl.Role) == pl, where, "its role does not know it")
	} else {
		a.Require(slices.Contains(tl.Of(r), pl) && r.Seat.WouldListen(), where, "its request does not wait for it")
		a.Require(len(tl.Of(r)) <= r.MostPlans(), where, "its request has more plans than tasks")
	}
	for _, pt := range pl.plots {
		a.Require(pt.Agent.IsActive(), where, "it has room on an agent that is not active")
		a.Require(pl.PlotOn(pt.Agent) == pt, where, "it has room on an agent that does not know it")
	}
	for _, al := range pl.victims {
		a.Require(tl.planAwaiting(al) == pl && tl.books.Allocations.Get(al.ID) == al, where, "a victim has left")
	}
}
