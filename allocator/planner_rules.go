package allocator

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
)

// Package place applies placement rules. This file tells it where a request's sets are.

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
	if own == nil && len(r.plans) > 0 && len(r.plans) == r.Starts() {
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
