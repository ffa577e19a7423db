package timeline

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/domain"
)

// This file counts the tasks of plans into placement rules.

// RulesWithPlans adds the tasks of some of the plans of a request's set to its rules.
func (tl *Timeline) RulesWithPlans(r *job.Request, rules job.Rules, counts func(*Plan) bool) job.Rules {
	if rules.Arrangement == nil {
		return rules
	}
	for other := range r.OwnSet().Requests() {
		for _, pl := range tl.Of(other) {
			if counts(pl) {
				pl.countInto(rules)
			}
		}
	}
	return rules
}

func (pl *Plan) countInto(rules job.Rules) {
	for _, pt := range pl.plots {
		for part := range pt.EachTask {
			rules.Plan(pt.Agent.AsHost(), part)
		}
	}
}

// RulesForStart is for a start in a plan's room, or anywhere if that is nil. It leaves the
// places that others were evicted for to the tasks that they were named for. Holds can move.
func (tl *Timeline) RulesForStart(r *job.Request, own *Plan) job.Rules {
	if !r.HasRules() {
		return job.Rules{}
	}
	if own != nil && own.Evicts && !r.StartsAsGang() {
		return r.RulesNow() // its one task goes to a place that all other plans have left to it
	}
	if own == nil {
		own = tl.EndedByStart(r)
	}
	return tl.RulesWithPlans(r, r.RulesNow(), func(pl *Plan) bool { return pl.Evicts && pl != own })
}

// IsKeptAwayFrom reports whether others were evicted for a task that must be away
// from a request's set, and that task is yet to start beside an agent.
func (tl *Timeline) IsKeptAwayFrom(r *job.Request, ag *books.Agent) bool {
	if !r.OwnSet().IsWatched() {
		return false
	}
	for watcher := range r.OwnSet().Watchers() {
		for rule := range watcher.EachRule {
			if rule.Kind == domain.AwayFrom && rule.Set == r.Set && tl.isPlannedBeside(watcher, ag, rule.Over) {
				return true
			}
		}
	}
	return false
}

// BesideAvoided returns a test for the agents beside which others were evicted for a task that a request must be away
// from. A plan for the request there would keep that task off its room.
func (tl *Timeline) BesideAvoided(r *job.Request) func(*books.Agent) bool {
	type avoided struct {
		request *job.Request
		over    domain.Subject
	}
	var all []avoided
	for rule := range r.EachRule {
		set := r.SetNamed(rule.Set)
		if rule.Kind != domain.AwayFrom || set == nil {
			continue
		}
		for other := range set.Requests() {
			if tl.EvictingFor(other) > 0 {
				all = append(all, avoided{other, rule.Over})
			}
		}
	}
	return func(ag *books.Agent) bool {
		return slices.ContainsFunc(all, func(a avoided) bool { return tl.isPlannedBeside(a.request, ag, a.over) })
	}
}

func (tl *Timeline) isPlannedBeside(r *job.Request, ag *books.Agent, over domain.Subject) bool {
	locus, has := ag.AsHost().In(over)
	isBeside := func(pt *Plot) bool {
		other, otherHas := pt.Agent.AsHost().In(over)
		return otherHas && other == locus
	}
	evictsBeside := func(pl *Plan) bool { return pl.Evicts && slices.ContainsFunc(pl.plots, isBeside) }
	return has && slices.ContainsFunc(tl.Of(r), evictsBeside)
}

// ObeysRules reports whether the tasks of a request's plan could all go where it keeps room.
func (pl *Plan) ObeysRules() bool {
	rules := pl.Request.RulesLater()
	if rules.Arrangement == nil {
		return true
	}
	for _, pt := range pl.plots {
		for part := range pt.EachTask {
			if !rules.OfPart(part).Take(pt.Agent) {
				return false
			}
		}
	}
	_, widest := rules.Levels()
	return pl.IsInOneArea(rules, widest)
}

// IsInOneArea reports whether all its agents are together at a level of the rules, such as in one rack.
func (pl *Plan) IsInOneArea(rules job.Rules, level int) bool {
	agents := list.Mapped(pl.plots, func(pt *Plot) *books.Agent { return pt.Agent })
	rules.Restart()
	areas := rules.Areas(level, agents, nil)
	return len(areas) == 1 && len(areas[0].Agents) == len(agents)
}
