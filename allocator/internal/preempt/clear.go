package preempt

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/resources"
)

// This file finds the victims that clear one agent for one task.

// lastResorts is how many of an agent's largest victims are tried as the last to go.
const lastResorts = 8

// stepsToTry is how many steps it counts as to try a victim out.
const stepsToTry = 30

// mayFit reports false only if a shape would not fit even if some victims went.
// It counts down from all of them, as the first few that stay often decide it.
func (ag *Agent) mayFit(shape *resources.Quantities, goes func(*Victim) bool) bool {
	most := ag.most
	if !ag.taken.IsEmpty() {
		most = most.Sub(ag.taken.Counts())
	}
	room, need := amounts.InPlace(&most), amounts.InPlace(shape)
	for i := 0; i < len(ag.plots) && room.Contains(need); i++ {
		if p := &ag.plots[i]; len(p.victim.members) == 0 && !goes(p.victim) {
			room.Sub(amounts.InPlace(&p.counts))
		}
	}
	return room.Contains(need)
}

// couldClear reports false if no victims would let a task onto an agent.
func (s *Search) couldClear(ag *Agent) bool {
	s.Cluster.Steps += 1 + len(ag.plots)
	couldGo := func(v *Victim) bool { return v.isGone() || s.couldTake(v) || v.Gang != nil && s.couldTake(v.Gang) }
	return ag.mayFit(&s.Task.Shape, couldGo) && s.allows(ag)
}

// couldClearForAll reports false if no victims would make room for some part.
// It saves clearing agents for a gang in vain.
func (s *Search) couldClearForAll() bool {
	for part := range s.eachPart {
		tasks := part.Count
		for i := 0; i < len(s.agents) && tasks > 0; i++ {
			if ag := s.agents[i]; s.couldClear(ag) {
				tasks -= amounts.Quotient(ag.most, part.Task.Shape)
			}
		}
		if tasks > 0 {
			return false
		}
	}
	return true
}

// consider adds an agent's options, in place of any that it had.
func (s *Search) consider(ag *Agent) {
	s.options = slices.DeleteFunc(s.options, func(o option) bool { return o.agent == ag })
	if !s.couldClear(ag) {
		return
	}
	c := clearing{Search: s, agent: ag, plots: map[*Victim]*plot{}}
	c.need = need{short: s.lackOn(ag, nil), on: []*Agent{ag}}
	var candidates []*Victim
	for i := 0; i < len(ag.plots) && !c.short.IsEmpty(); i++ {
		if p := &ag.plots[i]; s.couldTake(p.victim) && s.helps(ag, p, c.short) {
			candidates = append(candidates, p.victim)
			c.plots[p.victim] = p
		}
	}
	if c.short.IsEmpty() {
		c.short = s.Task.Shape // for those that go only for a rule
	}
	if !c.addOption(candidates) {
		return
	}
	// A scope's low priority may have been passed over here for another's task.
	// It must still save that scope's high one elsewhere.
	var tried []*Scope
	for _, v := range candidates {
		scope := v.scope()
		if scope.hasOnePriority() || slices.Contains(tried, scope) {
			continue
		}
		tried = append(tried, scope)
		isOthers := func(other *Victim) bool { return other.scope() != scope && other.Tier != Leaving }
		if slices.ContainsFunc(candidates, isOthers) {
			c.addOption(slices.DeleteFunc(slices.Clone(candidates), isOthers))
		}
	}
}

// clearing is the search on one agent.
type clearing struct {
	*Search
	agent *Agent
	need
	plots map[*Victim]*plot
}

// addOption reports whether some of the candidates make room.
func (c *clearing) addOption(candidates []*Victim) bool {
	victims, fits := c.attempt(candidates, nil)
	if !fits && !c.Cluster.IsHurried() {
		victims, fits = c.attemptWithLargeLast(slices.Clone(candidates))
	}
	if !fits || !c.isWorthItsOwnLosses(victims) {
		return false
	}
	o := option{agent: c.agent, victims: victims, need: c.need, isCurrent: true}
	o.sumUp()
	if c.rules.Arrangement != nil {
		o.crowding = c.rules.Crowding(c.rules.HostOf(c.agent), nil)
	}
	c.options = append(c.options, o)
	return true
}

// attemptWithLargeLast is for when small victims have brought a role down to its guarantee, or to parity, with the task
// still not fitting. A large one may yet do, and is then the last to go, as only the last can straddle the line.
func (c *clearing) attemptWithLargeLast(candidates []*Victim) (victims []*Victim, fits bool) {
	slices.SortStableFunc(candidates, func(a, b *Victim) int {
		return cmp.Compare(c.plots[b].counts.DominantShare(c.short), c.plots[a].counts.DominantShare(c.short))
	})
	for i := 0; !fits && i < min(len(candidates), lastResorts); i++ {
		if last := candidates[i]; c.mayTake(last, c.need) {
			victims, fits = c.attempt(slices.Concat(candidates[:i], candidates[i+1:]), last)
		}
	}
	return victims, fits
}

// attempt takes candidates in order until the task fits, with last, unless that is nil.
// It returns those that it cannot do without, and leaves the cluster as it was.
func (c *clearing) attempt(candidates []*Victim, last *Victim) (victims []*Victim, fits bool) {
	cluster := c.Cluster
	mark := cluster.Trial.Mark()
	lack := c.lackOn(c.agent, last)
	cluster.Steps += stepsToTry * (1 + len(candidates))
	for line := c.ranking.lineUp(candidates); !lack.IsEmpty() && len(line) > 0; {
		if v := c.ranking.takeFirst(&line); c.helps(c.agent, c.plots[v], lack) && c.takeBefore(v, last) {
			victims = append(victims, v)
			lack = c.lackOn(c.agent, last)
		}
	}
	if lack.IsEmpty() {
		victims = append(victims, c.takeForRules(last)...)
	}
	fits = lack.IsEmpty() && c.obeysRules(last)
	for i := len(victims) - 2; fits && i >= 0; i-- { // the one that made it fit is needed
		cluster.spare(victims[i])
		if c.lackOn(c.agent, last).IsEmpty() && c.obeysRules(last) {
			victims = slices.Delete(victims, i, i+1)
		} else {
			cluster.take(victims[i])
		}
	}
	for _, v := range victims {
		cluster.spare(v)
	}
	cluster.Trial.RollBackTo(mark)
	if last != nil {
		victims = append(victims, last)
	}
	return victims, fits
}

// takeBefore takes a victim and reports true, unless it may not go or that would bar the last, which may be nil.
func (c *clearing) takeBefore(v, last *Victim) bool {
	if v == last || !c.mayTake(v, c.need) {
		return false
	}
	c.Cluster.take(v)
	c.noteTried(v)
	if last != nil && !c.mayTake(last, c.need) {
		c.Cluster.spare(v)
		return false
	}
	return true
}

// obeysRules reports whether the rules allow a task on the agent, once last has gone too, unless that is nil.
func (c *clearing) obeysRules(last *Victim) bool {
	if last != nil && len(c.Replicas) > 0 {
		c.Cluster.take(last)
		defer c.Cluster.spare(last)
	}
	return c.rules.RoomOn(c.agent) > 0
}

// takeForRules takes victims on any agents, while they are why the rules allow no task on this one.
func (c *clearing) takeForRules(last *Victim) (victims []*Victim) {
	if len(c.Replicas) == 0 {
		return nil
	}
	for line := c.ranking.lineUp(c.inTheWayOf(c.agent)); len(line) > 0 && !c.obeysRules(last); {
		if v := c.ranking.takeFirst(&line); c.takeBefore(v, last) {
			victims = append(victims, v)
		}
	}
	return victims
}
