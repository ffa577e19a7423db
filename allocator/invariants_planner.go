package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

func (a *audit) checkRequest(r *request) {
	where := "request " + string(r.ID)
	a.require(!r.cancelled, where, "it has been cancelled")
	if err := r.Check(); err != nil {
		a.require(false, where, err.Error())
	}
	a.require(len(r.plans) <= r.Starts(), where, "it has more plans than tasks")
	for kind, e := range r.entries {
		a.require((e != nil) == a.planner.belongsIn(r, lineKind(kind)), where, "it is in a line, or out of it, for no reason")
	}
}

// checkPlans works out again all the sums that follow from plans and lasting bookings.
func (a *audit) checkPlans() {
	p := &a.planner
	if !p.isStarted {
		return
	}
	const where = "the planner"
	kept := map[*role]resources.Quantities{}
	var parts, holdParts int
	for _, pl := range p.plans.all() {
		a.checkPlan(pl)
		for r := pl.role; r != nil; r = r.parent {
			kept[r] = kept[r].Add(pl.charge())
		}
		parts += len(pl.parts)
		if !pl.evicts {
			holdParts += len(pl.parts)
		}
	}
	for r := range a.roles.Values() {
		expect(a, "role "+r.name, "kept", r.account.Charged(ledger.Kept), kept[r])
	}
	var idle, prospect resources.Quantities
	var agents int
	for ag := range a.agents.Values() {
		parts -= len(ag.parts())
		if ag.kept != nil {
			agents++
		}
		idle = idle.Add(ag.idleRoom())
		prospect = prospect.Add(a.checkLasting(ag))
	}
	expect(a, where, "idle", p.plans.idle, idle)
	expect(a, where, "the outlook's headroom", p.outlook.Available(), prospect)
	a.require(parts == 0 && holdParts == p.plans.holdParts && agents == p.plans.agents, where, "the count of kept room is off")
}

func (a *audit) checkPlan(pl *plan) {
	where := "a plan for " + pl.role.name
	a.require(pl.review.IsSet(), where, "it would never be reviewed")
	if r := pl.request; r == nil {
		a.require(pl.role.plan == pl, where, "its role does not know it")
	} else {
		a.require(slices.Contains(r.plans, pl) && r.seat.wouldListen(), where, "its request does not wait for it")
	}
	for _, pt := range pl.parts {
		a.require(pt.agent.active && pl.partOn(pt.agent) == pt, where, "it has room on an agent that is not active, or does not know it")
	}
	for _, al := range pl.victims {
		a.require(al.victimOf == pl && a.state.allocations.Get(al.id) == al, where, "a victim has left")
	}
}

// checkLasting returns what the agent adds to the outlook's headroom.
func (a *audit) checkLasting(ag *agent) resources.Quantities {
	var lasting, lent resources.Quantities
	for b := range ag.bookings {
		if b.isLasting {
			lasting = lasting.Add(b.booked().PlainQuantities())
			lent = lent.Add(b.loan.apart().PlainQuantities())
		}
	}
	expect(a, "agent "+string(ag.id), "lasting", ag.view.lasting.PlainQuantities(), lasting)
	expect(a, "agent "+string(ag.id), "lasting loans", ag.view.lastingLent.PlainQuantities(), lent)
	if !ag.active {
		return resources.Quantities{}
	}
	return ag.prospect().PlainQuantities().Add(lent)
}
