package preempt

import (
	"cmp"
	"slices"
)

// This file chooses among the ways to make room for the next task.

const (
	// breadth is how many ways are compared. In a larger cluster they are on the agents
	// whose cheapest victims come first. It bounds the work, and never makes a search fail.
	breadth = 32
	// widestBreadth takes its place while all ways so far lose far more than is needed.
	widestBreadth = 8 * breadth
)

// option is a way to make room for one task on an agent.
type option struct {
	agent   *Agent
	victims []*Victim // in the order of their taking
	need    need      // that they go for
	tasks   int       // that they are made of
	breach  int       // how many of those go beyond their budgets
	// size and work are what is lost with them.
	size, work float64
	// dearest has, for each scope that loses running tasks, the victim with the highest priority.
	dearest []*Victim
	// crowding is that of the agent, for tasks that are to be spread.
	crowding []int
	// isCurrent says that nothing has been taken or placed since it was worked out.
	isCurrent bool
}

func (o *option) sumUp() {
	o.breach = BreachOf(o.victims...)
	for _, v := range o.victims {
		o.tasks += v.Tasks
		o.work += v.Work
		if v.Tier != Leaving {
			o.size += v.Size
		}
		if !v.isRunning() {
			continue
		}
		if i := o.indexOf(v.scope()); i < 0 {
			o.dearest = append(o.dearest, v)
		} else if v.Priority > o.dearest[i].Priority {
			o.dearest[i] = v
		}
	}
}

func (o *option) indexOf(scope *Scope) int {
	return slices.IndexFunc(o.dearest, func(v *Victim) bool { return v.scope() == scope })
}

func (o *option) last() *Victim { return o.victims[len(o.victims)-1] }

// isMilderThan reports whether o takes a lower priority than other from some scope, and nothing higher from any.
func (o *option) isMilderThan(other *option) (isMilder bool) {
	if o.breach > other.breach {
		return false
	}
	if len(o.victims) == 0 || o.last().Tier > other.last().Tier || slices.Compare(o.crowding, other.crowding) > 0 {
		return false
	}
	for _, v := range o.dearest {
		i := other.indexOf(v.scope())
		if i < 0 || v.Priority > other.dearest[i].Priority {
			return false
		}
		isMilder = isMilder || v.Priority < other.dearest[i].Priority
	}
	return isMilder
}

// byCost compares options by how far they break budgets, then by crowding, then by the victim
// that goes last, then by work lost, then by number, then by age.
func (rk *ranking) byCost(a, b *option) int {
	if len(a.victims) == 0 || len(b.victims) == 0 {
		return cmp.Or(cmp.Compare(len(a.victims), len(b.victims)), cmp.Compare(a.agent.Number, b.agent.Number))
	}
	if order := cmp.Or(cmp.Compare(a.breach, b.breach), slices.Compare(a.crowding, b.crowding)); order != 0 {
		return order
	}
	byRank := rk.byRank(a.last(), a.size, b.last(), b.size)
	if order := cmp.Or(byRank, cmp.Compare(a.work, b.work), cmp.Compare(a.tasks, b.tasks)); order != 0 {
		return order
	}
	return cmp.Or(byAge(a.last(), b.last()), cmp.Compare(a.agent.Number, b.agent.Number))
}

// best returns the index of the cheapest of some options, of those that take no higher priority than they must.
func (rk *ranking) best(options []option) int {
	best := -1
	for i := range options {
		if (best < 0 || rk.byCost(&options[i], &options[best]) < 0) && !hasMilder(options, &options[i]) {
			best = i
		}
	}
	return best
}

func hasMilder(options []option, o *option) bool {
	if !slices.ContainsFunc(o.dearest, func(v *Victim) bool { return v.aboveLowest() > 0 }) {
		return false
	}
	for i := range options {
		if options[i].isMilderThan(o) {
			return true
		}
	}
	return false
}

// cheapest returns the best option for the next task.
func (s *Search) cheapest() (option, bool) {
	for i := range s.options {
		s.options[i].isCurrent = false
	}
	for {
		s.findOptions()
		if len(s.options) == 0 {
			return option{}, false
		}
		o := s.options[s.ranking.best(s.options)]
		if o.isCurrent {
			return o, true
		}
		s.consider(o.agent)
	}
}

func (s *Search) forgetOptions() {
	s.options, s.revisit = nil, nil
	s.next = 0
}

func (s *Search) findOptions() {
	if s.next == 0 {
		s.considerFreeRoom()
	}
	// A large group frees many agents, of which one with room to spare will do.
	for len(s.revisit) > 0 && !slices.ContainsFunc(s.options, func(o option) bool { return len(o.victims) == 0 }) {
		ag := s.revisit[0]
		s.revisit = s.revisit[1:]
		s.consider(ag)
	}
	for ; s.next < len(s.agents) && !s.hasEnoughOptions(); s.next++ {
		s.consider(s.agents[s.next])
	}
}

func (s *Search) hasEnoughOptions() bool {
	if s.Cluster.IsHurried() {
		return len(s.options) > 0
	}
	// No budget breaks before each agent has been looked at.
	if s.terms.BreaksBudgets && !slices.ContainsFunc(s.options, func(o option) bool { return o.breach == 0 }) {
		return false
	}
	isThrifty := func(o option) bool { return s.ranking.waste(o.size) == 0 && o.breach == 0 }
	return len(s.options) >= widestBreadth || len(s.options) >= breadth && slices.ContainsFunc(s.options, isThrifty)
}

// considerFreeRoom has the agents that may need no victim looked at first, wherever they are in order.
func (s *Search) considerFreeRoom() {
	s.Cluster.Steps += len(s.agents)
	for _, ag := range s.agents {
		if s.Cluster.gone == 0 && !ag.least.Contains(s.Task.Shape) {
			continue // which saves looking at its victims
		}
		if ag.mayFit(&s.Task.Shape, (*Victim).isGone) {
			s.revisit = append(s.revisit, ag)
		}
	}
}
