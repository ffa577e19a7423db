package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/resources"
)

// A plan ends when its tasks start or are withdrawn. This file has the other two
// ways: an event makes it impossible, or a review finds that it is getting nowhere.

// doubt has a plan checked at the end of the event.
func (p *planner) doubt(pl *plan) {
	if !pl.isInDoubt {
		pl.isInDoubt = true
		p.plans.inDoubt = append(p.plans.inDoubt, pl)
	}
}

func (p *planner) doubtPlansOn(ag *agent) {
	for _, pt := range ag.parts() {
		p.doubt(pt.plan)
	}
}

func (p *planner) doubtPlanOf(r *role) {
	if r.plan != nil {
		p.doubt(r.plan)
	}
}

func (p *planner) endPlansInDoubt() {
	if p.plans.quotaChanged {
		p.plans.quotaChanged = false
		for _, pl := range p.plans.all() {
			p.doubt(pl)
		}
	}
	for len(p.plans.inDoubt) > 0 {
		pl := p.plans.inDoubt[0]
		p.plans.inDoubt = p.plans.inDoubt[1:]
		pl.isInDoubt = false
		if !pl.hasEnded && !p.couldServe(pl) {
			p.endPlan(pl)
		}
	}
	p.plans.inDoubt = nil
}

// dropDoubts is for a restored allocator. Rebuilding it has had every plan doubted, where the first doubted none.
func (p *planner) dropDoubts() {
	for _, pl := range p.plans.inDoubt {
		pl.isInDoubt = false
	}
	p.plans.inDoubt, p.plans.quotaChanged = nil, false
}

// couldServe reports whether a plan's tasks could still use its room.
func (p *planner) couldServe(pl *plan) bool {
	r := pl.request
	if r == nil {
		isInactive := func(pt *part) bool { return !pt.agent.active }
		return pl.role.isListening() && !slices.ContainsFunc(pl.parts, isInactive) && pl.role.account.Quota().Limits.Excess(pl.charge()).IsEmpty()
	}
	if !r.seat.wouldListen() || pl.isRevocable && !r.takesRevocable() {
		return false
	}
	// The victims that a hold waits for to age may be what its rules object to.
	if !pl.awaitsAge && !pl.obeysRules() {
		return false
	}
	task := r.borrowingTask(pl.isRevocable)
	for _, pt := range pl.parts {
		if ag := pt.agent; !ag.active || !r.allows(ag) || !pt.room.IsIn(p.state.usableFor(&task, r.seat, ag, ag.total)) {
			return false
		}
	}
	return pl.isRevocable || p.quotaCouldAllow(pl.role, pl.charge(), r.isRecallable())
}

// quotaCouldAllow reports whether limits and others' guarantees would let a role have that much in an empty cluster.
func (p *planner) quotaCouldAllow(r *role, charge resources.Quantities, mayBorrow bool) bool {
	for above := r; above != nil; above = above.parent {
		if !above.account.Quota().Limits.Excess(charge).IsEmpty() {
			return false
		}
	}
	tree := p.state.treeOf(r)
	guaranteed, own := p.state.ledger.Guaranteed(), tree.account.Quota().Guarantees
	if tree != r.top {
		guaranteed = tree.parent.guaranteesOfChildren()
	}
	others := guaranteed.Sub(own)
	return mayBorrow || p.state.firmTotal.Sub(others).Max(own).Contains(charge)
}

func (pl *plan) ring(s *state) {
	s.planner.plans.toReview = append(s.planner.plans.toReview, pl)
}

// reviewPlans is for those whose timers have rung.
func (p *planner) reviewPlans() {
	due := sortByAge(p.plans.toReview)
	p.plans.toReview = nil
	for _, pl := range due {
		switch {
		case !pl.evicts:
			p.reviewHold(pl)
		case pl.awaitsVictimsOfOthers():
			p.state.alarms.Set(&pl.review, p.lapseOf(pl), pl)
		default:
			p.giveUpOnVictims(pl)
		}
	}
}

// awaitsVictimsOfOthers reports whether a request's plan may count on what the victims of an older one have yet to free.
func (pl *plan) awaitsVictimsOfOthers() bool {
	if pl.request == nil || len(pl.victims) > 0 {
		return false
	}
	return slices.ContainsFunc(pl.parts, func(pt *part) bool {
		for al := range pt.agent.allocations.All() {
			if al.victimOf != nil && al.victimOf.outranks(pl) {
				return true
			}
		}
		return false
	})
}

// victimLeft starts the plan's wait anew: for the next victim, or for its tasks to be launched.
func (p *planner) victimLeft(victim *allocation) {
	pl := victim.victimOf
	victim.victimOf = nil
	at := slices.Index(pl.victims, victim)
	pl.victims = slices.Delete(pl.victims, at, at+1)
	p.planGainedRoom(pl)
	if pl.request != nil || pl.opensWhole {
		p.state.alarms.Set(&pl.review, p.lapseOf(pl), pl)
	}
}

// lapseOf returns when a plan that evicts ends, if nothing happens.
func (p *planner) lapseOf(pl *plan) time.Duration {
	if len(pl.victims) > 0 && (pl.request != nil || pl.opensWhole) {
		return later(p.state.now, p.state.config.departureTimeout())
	}
	return later(p.state.now, p.state.config.HoldTimeout)
}

// giveUpOnVictims ends a plan. Victims that are still there no longer count as leaving. They may be recalled again, but others go first.
func (p *planner) giveUpOnVictims(pl *plan) {
	for _, al := range pl.victims {
		if al.isEvicted() {
			p.state.setRecalled(al, 0)
		}
	}
	p.endPlan(pl)
}
