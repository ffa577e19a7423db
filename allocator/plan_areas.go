package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
)

// This file keeps the plans of a gang that is to be together within one area, such as a rack.

// areasCompared is how many areas a hold is chosen among, of those in which the gang will fit.
const areasCompared = 8

// chooseArea is choose for such a gang: the tightest level at which it will ever fit, and there the area that is ready first.
// Areas are tried with that of its present hold first, and then those in which most is free.
func (p *planner) chooseArea(c *choice, rs rules, present *plan) bool {
	r, now := c.request, p.state.now
	agents := r.allowedAmong(r.agentsIn(&p.later), c.needLater(), now)
	isHeld := func(ag *agent) bool { return present != nil && present.partOn(ag) != nil }
	free := place.Need{Size: r.size, Far: true}
	appeal := func(ag *agent) int {
		if isHeld(ag) {
			return maxRequestCount
		}
		return p.agents.BoundsOf(&ag.view.now).Slots(&free, now, r.AtOnce())
	}
	_, widest := rs.Levels()
	for level := range widest + 1 {
		rs.Restart()
		areas := rs.Areas(level, agents, appeal)
		slices.SortStableFunc(areas, func(a, b place.Area[*agent]) int { return cmp.Compare(b.Slots, a.Slots) })
		var found []choice
		for i := 0; i < len(areas) && len(found) < areasCompared; i++ {
			if trial := *c; p.chooseAmong(&trial, rs, present, proposeAll(areas[i].Agents)) {
				found = append(found, trial)
			}
		}
		if len(found) > 0 {
			*c = slices.MinFunc(found, func(a, b choice) int { return cmp.Or(cmp.Compare(a.readyAt, b.readyAt), cmp.Compare(a.cost, b.cost)) })
			return true
		}
	}
	return false
}

func proposeAll(agents []*agent) func(consider func(*agent) bool) {
	return func(consider func(*agent) bool) {
		for _, ag := range agents {
			consider(ag)
		}
	}
}

// rulesFor returns a request's rules for a search in the scene, with the plans that the scene has made so far counted.
func (sc *scene) rulesFor(r *request) (rs place.Rules[*preempt.Agent]) {
	if len(r.Rules) == 0 {
		return rs
	}
	rs.Arrangement = r.withPlans(r.rulesForPlans(), func(pl *plan) bool { return pl.evicts && !pl.isPartial() }).Arrangement
	rs.HostOf = func(copied *preempt.Agent) place.Host { return sc.agents[copied.Number].asHost() }
	for _, ag := range sc.planned[r.set] {
		rs.Plan(ag.asHost())
	}
	return rs
}
