package allocator

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
)

// Package place applies placement rules. This file tells it where a request's sets are, and finds it agents to choose among.

type rules = place.Rules[*agent]

// rulesAsTasksStand returns the request's rules, with the tasks that run or are on offer counted.
func (r *request) rulesAsTasksStand() rules {
	if len(r.Rules) == 0 {
		return rules{}
	}
	tallyOf := func(name string, over domain.Subject) place.Tally {
		return r.seat.framework.sets.Get(cmp.Or(name, r.Set)).tally(over)
	}
	return rules{Arrangement: place.Arrange(r.Rules, tallyOf), HostOf: (*agent).asHost}
}

// rulesForPlans is rulesAsTasksStand for when the tasks that are recalled have left.
func (r *request) rulesForPlans() rules {
	rs := r.rulesAsTasksStand()
	if rs.Arrangement != nil {
		rs.Foresee()
	}
	return rs
}

// withPlans counts the tasks of some of the set's plans into the request's rules.
func (r *request) withPlans(rs rules, counts func(*plan) bool) rules {
	if rs.Arrangement == nil {
		return rs
	}
	for other := range r.set.requests.All() {
		for _, pl := range other.plans {
			for i := 0; counts(pl) && i < len(pl.parts); i++ {
				for range pl.parts[i].tasks {
					rs.Plan(pl.parts[i].agent.asHost())
				}
			}
		}
	}
	return rs
}

// rulesForStart is for a start in a plan's room, or anywhere if that is nil. It leaves the
// places that others were evicted for to the tasks that they were named for. Holds can move.
func (r *request) rulesForStart(own *plan) rules {
	if own == nil && len(r.plans) > 0 && len(r.plans) == r.starts() {
		own = r.leastNeededPlan()
	}
	return r.withPlans(r.rulesAsTasksStand(), func(pl *plan) bool { return pl.evicts && pl != own })
}

// isKeptAwayFrom reports whether others were evicted for a task that must be away from the request's set, and is yet to start beside an agent.
func (r *request) isKeptAwayFrom(ag *agent) bool {
	if r.set == nil {
		return false
	}
	for watcher := range r.set.watchers.All() {
		for _, rule := range watcher.Rules {
			if rule.Kind == domain.AwayFrom && rule.Set == r.Set && watcher.isPlannedBeside(ag, rule.Over) {
				return true
			}
		}
	}
	return false
}

func (r *request) isPlannedBeside(ag *agent, over domain.Subject) bool {
	locus, has := ag.asHost().In(over)
	isBeside := func(pt *part) bool {
		other, otherHas := pt.agent.asHost().In(over)
		return otherHas && other == locus
	}
	return has && slices.ContainsFunc(r.plans, func(pl *plan) bool { return pl.evicts && slices.ContainsFunc(pl.parts, isBeside) })
}

// obeysRules reports whether a plan's tasks could all go where it keeps room.
func (pl *plan) obeysRules() bool {
	rs := pl.request.rulesForPlans()
	if rs.Arrangement == nil {
		return true
	}
	for _, pt := range pl.parts {
		for range pt.tasks {
			if !rs.Take(pt.agent) {
				return false
			}
		}
	}
	_, widest := rs.Levels()
	return pl.isInOneArea(rs, widest)
}

func (pl *plan) isInOneArea(rs rules, level int) bool {
	agents := mapped(pl.parts, func(pt *part) *agent { return pt.agent })
	rs.Restart()
	areas := rs.Areas(level, agents, nil)
	return len(areas) == 1 && len(areas[0].Agents) == len(agents)
}

// allowedAmong returns the agents on which a task of need may fit and the request's constraints hold, in order.
func (r *request) allowedAmong(agents place.Agents[*agent], need *place.Need, now time.Duration) (allowed []*agent) {
	agents.Each(need, now, 0, func(ag *agent) bool {
		if r.allows(ag) {
			allowed = append(allowed, ag)
		}
		return true
	})
	return allowed
}

// fitsEmptyAreas is the rest of fitsEmptyCluster for a request with rules.
func (p *planner) fitsEmptyAreas(r *request, f *fitting, agents []*agent) bool {
	rs := rules{Arrangement: place.Arrange(r.Rules, nil), HostOf: (*agent).asHost}
	_, widest := rs.Levels()
	return slices.ContainsFunc(rs.Areas(widest, agents, nil), func(area place.Area[*agent]) bool {
		rs.Restart()
		trial := fitting{Task: f.Task, Tasks: f.Tasks, Budget: f.Budget, Rules: rs}
		for i := 0; i < len(area.Agents) && !trial.IsComplete(); i++ {
			ag := area.Agents[i]
			trial.Fill(ag, p.state.usableFor(f.Task, r.seat, ag, ag.total))
		}
		return trial.IsComplete()
	})
}

// fillByRules is the rest of fillFromIndex for a request with rules. It starts with no spots.
func (a *attempt) fillByRules(agents place.Agents[*agent], need *place.Need) {
	p, r := a.planner, a.taker.request
	if !a.gathers() {
		a.fillAmong(func(yield func(*agent) bool) { agents.Each(need, p.state.now, 0, yield) }, need)
		return
	}
	a.Rules.Gather(a.Tasks, a.widestLevel(), r.allowedAmong(agents, need, p.state.now), p.slotsFor(need), a.fillArea)
}

// gathers reports whether a rule wants the tasks together.
func (a *attempt) gathers() bool {
	if a.Rules.Arrangement == nil {
		return false
	}
	levels, _ := a.Rules.Levels()
	return levels > 0
}

// spreads reports whether a rule wants them spread evenly.
func (a *attempt) spreads() bool { return a.Rules.Arrangement != nil && a.Rules.SpreadsOver() != "" }

// widestLevel returns that of the widest areas in which a gang that gathers may start.
func (a *attempt) widestLevel() int {
	r := a.taker.request
	named, widest := a.Rules.Levels()
	// A gang that only prefers to be together still waits for the place that others were evicted from.
	if widest == named && r.evictingPlans() > 0 && r.plans[0].isInOneArea(a.Rules, named-1) {
		return widest - 1
	}
	return widest
}

// slotsFor returns a function that gives no less than the tasks of need that fit on an agent.
func (p *planner) slotsFor(need *place.Need) func(*agent) int {
	return func(ag *agent) int { return p.now.BoundsOf(&ag.view.now).Slots(need, p.state.now, maxRequestCount) }
}

// fillArea places all tasks on those agents and reports true, or places none.
func (a *attempt) fillArea(area []*agent) bool {
	start := a.progress()
	a.fillAmong(slices.Values(area), nil)
	if !a.IsComplete() {
		a.goBackTo(start)
	}
	return a.IsComplete()
}

// fillAmong fills agents in order or, if the tasks are to be spread, the least crowded for each. With a need, they are all that the index has for it.
func (a *attempt) fillAmong(agents iter.Seq[*agent], need *place.Need) {
	over := a.Rules.SpreadsOver()
	if over == "" {
		for ag := range agents {
			a.fillUpTo(ag, a.Tasks)
			if a.IsComplete() {
				break
			}
		}
		return
	}
	for !a.IsComplete() {
		search := spreading{attempt: a}
		if need == nil || !search.lookByPlace(over, need) {
			search.look(agents, 0)
		}
		if search.best == nil {
			return
		}
		a.fillUpTo(search.best, 1)
	}
}

// fillUpTo may come back to an agent, so it leaves out what the attempt has taken there.
func (a *attempt) fillUpTo(ag *agent, most int) {
	t := a.taker
	if a.plan == nil && !a.atBest && t.ownPlanOn(ag) != nil {
		t.request = nil // as in fillAsOutsider
	}
	if a.Rules.RoomOn(ag) == 0 || !a.mayUse(ag) {
		return
	}
	room := a.roomOn(ag, &t)
	for _, spot := range a.Spots {
		if spot.Agent == ag {
			room = room.Sub(place.UsedUp(spot.Resources))
		}
	}
	a.FillUpTo(ag, room, most)
}
