package place

import (
	"iter"
	"math"
	"slices"

	"github.com/allot/allot/resources"
)

// Like tasks fit wherever there is room, in any order. Unlike ones do not: a launcher on the wrong
// agent leaves a worker without one. This file finds a way for such a gang by trying all, up to a bound.

// MaxParts is the most parts that a gang has.
const MaxParts = 16

// mostRetreats bounds how often one search takes a step back. A gang of a few tasks on a few agents needs far fewer.
const mostRetreats = 20_000

// Part is the like tasks of a gang.
type Part[A any] struct {
	Task  *Task
	Tasks int
	// Agents yields those on which a task may fit, best first. RoomOn returns what its tasks may have of any agent.
	Agents iter.Seq[A]
	RoomOn func(A) resources.Resources
}

// Gang is parts that must fit at once. On an agent they pick in their order, so those with least choice should come first.
type Gang[A comparable] struct {
	Parts  []Part[A]
	Budget Budget
	// Rules are those of the whole. They must count no task of the gang yet.
	Rules Rules[A]
}

// Fit returns a spot for each task, or false. It obeys the rules that are required, and leaves them as they were.
func (g *Gang[A]) Fit() ([]Spot[A], bool) {
	// A part that could use as many agents as the gang has tasks needs no more, as the others cannot take them all.
	// But a rule may allow none of those, and a budget none of their models.
	var enough int
	for _, part := range g.Parts {
		enough += part.Tasks
	}
	if g.Rules.Arrangement == nil {
		agents, areAll := g.candidates(enough)
		if spots, fits := g.fitOn(agents); fits || areAll || g.Budget.isUnbounded() {
			return spots, fits
		}
	}
	if len(g.Parts) == 1 && !g.Rules.Gathers() {
		return g.fitOnFirst(enough)
	}
	agents, _ := g.candidates(math.MaxInt)
	return g.fitOn(agents)
}

// fitOnFirst tries that many agents, and then ever more. It is for like tasks that need not
// be together. Those fill the agents in order, so the later ones would not change their spots.
func (g *Gang[A]) fitOnFirst(most int) ([]Spot[A], bool) {
	for ; ; most *= 8 {
		agents, areAll := g.candidates(most)
		if spots, fits := g.fitOn(agents); fits || areAll {
			return spots, fits
		}
	}
}

func (g *Gang[A]) fitOn(agents []A) ([]Spot[A], bool) {
	defer g.Rules.Restart()
	areas := []Area[A]{{Agents: agents}}
	if g.Rules.Gathers() {
		_, widest := g.Rules.Levels()
		areas = g.Rules.Areas(widest, agents, nil)
	}
	s := gangSearch[A]{Gang: g, retreatsLeft: mostRetreats}
	if len(g.Parts) == 1 {
		s.retreatsLeft = 0 // as like tasks need none
	}
	for _, area := range areas {
		s.begin(area.Agents)
		if s.fillFrom(0) {
			return s.spots, true
		}
	}
	return nil, false
}

// candidates returns the agents on which a task fits, but at most that many for each part.
func (g *Gang[A]) candidates(most int) (agents []A, areAll bool) {
	isListed, areAll := map[A]bool{}, true
	for _, part := range g.Parts {
		var found int
		for agent := range part.Agents {
			if _, fits := g.Budget.pick(part.Task, part.RoomOn(agent)); !fits {
				continue
			}
			if !isListed[agent] {
				isListed[agent] = true
				agents = append(agents, agent)
			}
			if found++; found == most {
				areAll = false
				break
			}
		}
		if found == 0 {
			return nil, true
		}
	}
	return agents, areAll
}

// perPart has a number of tasks for each part.
type perPart [MaxParts]int32

// gangSearch goes through the agents in order, and tries each mix of tasks on each, the fullest first.
type gangSearch[A comparable] struct {
	*Gang[A]
	agents []A
	// slots has no fewer than the tasks that fit on each agent, and slotsFrom the same for it and all that follow.
	slots, slotsFrom []perPart

	left         perPart
	budget       Budget
	spots        []Spot[A]
	deadEnds     map[position]resources.Quantities // with the budget that each was reached with
	retreatsLeft int
}

// position is the next agent, and the tasks that are left for it and those that follow.
type position struct {
	agent int
	left  perPart
}

func (s *gangSearch[A]) begin(agents []A) {
	s.agents, s.budget = agents, s.Budget
	s.slots, s.slotsFrom = make([]perPart, len(agents)), make([]perPart, len(agents)+1)
	s.deadEnds = map[position]resources.Quantities{}
	for p := range s.Parts {
		s.left[p] = int32(s.Parts[p].Tasks)
		slots := s.slotsOf(&s.Parts[p])
		for i, agent := range slices.Backward(agents) {
			s.slots[i][p] = int32(slots[agent])
			s.slotsFrom[i][p] = min(s.slotsFrom[i+1][p]+s.slots[i][p], s.left[p])
		}
	}
}

// slotsOf returns how many tasks of a part fit on each agent. A part that is to be together has none in an area that is too small.
func (s *gangSearch[A]) slotsOf(part *Part[A]) map[A]int {
	rules, slots := s.Rules.OfPart(part.Task.Part), make(map[A]int, len(s.agents))
	for _, agent := range s.agents {
		slots[agent] = part.Task.Count(part.RoomOn(agent), min(part.Tasks, rules.RoomOn(agent)))
	}
	if !rules.Gathers() {
		return slots
	}
	_, widest := rules.Levels()
	for _, area := range rules.Areas(widest, s.agents, func(agent A) int { return slots[agent] }) {
		for i := 0; i < len(area.Agents) && area.Slots < part.Tasks; i++ {
			slots[area.Agents[i]] = 0
		}
	}
	return slots
}

// fillFrom places all that is left on the agents from one on, or changes nothing.
func (s *gangSearch[A]) fillFrom(at int) bool {
	if s.left == (perPart{}) {
		return true
	}
	for p := range s.Parts {
		if s.left[p] > s.slotsFrom[at][p] {
			return false
		}
	}
	here := position{at, s.left}
	if budget, isKnown := s.deadEnds[here]; isKnown && budget.Contains(s.budget.Amount) {
		return false
	}
	if s.fillAgent(at, 0, resources.Resources{}) {
		return true
	}
	// Under rules it also matters where the earlier tasks are, and under limits what they have borrowed.
	if s.Rules.Arrangement == nil && s.Budget.Limits.IsEmpty() {
		s.deadEnds[here] = s.budget.Amount
	}
	return false
}

// fillAgent is fillFrom once the parts before p have used some of the agent. It tries all that fit of that part, then one fewer, and so on.
func (s *gangSearch[A]) fillAgent(at, p int, used resources.Resources) bool {
	if p == len(s.Parts) {
		return s.fillFrom(at + 1)
	}
	steps := s.addAllThatFit(at, p, used)
	for {
		last := steps[len(steps)-1]
		s.budget = last.budget
		if s.fillAgent(at, p+1, last.used) {
			return true
		}
		s.retreatsLeft--
		if s.retreatsLeft < 0 || len(steps) == 1 {
			s.takeBack(p, len(steps)-1)
			s.budget = steps[0].budget
			return false
		}
		s.takeBack(p, 1)
		steps = steps[:len(steps)-1]
	}
}

// step is what is used of an agent, and what is left of the budget, after some tasks.
type step struct {
	used   resources.Resources
	budget Budget
}

// addAllThatFit returns the step before the first task that it has added, and that after each.
func (s *gangSearch[A]) addAllThatFit(at, p int, used resources.Resources) []step {
	part, agent := &s.Parts[p], s.agents[at]
	rules, steps := s.Rules.OfPart(part.Task.Part), []step{{used, s.budget}}
	if s.slots[at][p] == 0 {
		return steps
	}
	for room := part.RoomOn(agent); s.left[p] > 0; s.left[p]-- {
		next := steps[len(steps)-1]
		task, fits := next.budget.pick(part.Task, room.Sub(next.used))
		if !fits || !rules.Take(agent) {
			break
		}
		s.spots = append(s.spots, Spot[A]{agent, task, part.Task.Part})
		next.used = next.used.Add(UsedUp(task))
		next.budget.Spend(part.Task, task)
		steps = append(steps, next)
	}
	return steps
}

// takeBack drops the last tasks, which are of part p.
func (s *gangSearch[A]) takeBack(p, tasks int) {
	s.left[p] += int32(tasks)
	s.spots = s.spots[:len(s.spots)-tasks]
	if rules := s.Rules.OfPart(s.Parts[p].Task.Part); rules.Arrangement != nil {
		for range tasks {
			rules.dropLast()
		}
	}
}
