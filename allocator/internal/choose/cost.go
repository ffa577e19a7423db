package choose

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot/allot/allocator/internal/pack"
)

// fillByCost lists the agents with room in the order that the chooser would try them in, asks the user's cost
// of each, and fills the cheapest first. It places all the tasks and reports true, or places none.
func (s search[A]) fillByCost() bool {
	var withRoom []A
	for agent := range s.inOrder {
		if s.hasRoomOn(agent) {
			withRoom = append(withRoom, agent)
		}
	}
	if s.Rules.Gathers() {
		return s.gatherByCost(withRoom)
	}
	choices := s.inPackingOrder(withRoom)
	agents := make([]A, len(choices))
	for i, choice := range choices {
		agents[i] = choice.Agent
	}
	costs := s.costsOf(agents)
	costs.sort(agents)
	if s.spreads() {
		return s.fillArea(agents)
	}
	slices.SortStableFunc(choices, func(a, b pack.Choice[A]) int { return costs.compare(a.Agent, b.Agent) })
	if s.fillChoices(choices) {
		return true
	}
	// Packing may have put fewer tasks on an agent than fit there.
	return s.packs() && s.fillChoices(wholeAgents(agents))
}

// inPackingOrder returns a choice for each agent. Those that packing has no say on follow, in the order given.
func (s search[A]) inPackingOrder(agents []A) (choices []pack.Choice[A]) {
	if !s.packs() {
		return wholeAgents(agents)
	}
	members := make([]*pack.Member[A], len(agents))
	for i, agent := range agents {
		members[i] = s.chooser.MemberOf(agent).packing
	}
	isChosen := make(map[A]bool, len(agents))
	s.chooser.Packing.EachOf(members, s.shape(), s.Tasks-len(s.Spots), func(choice pack.Choice[A]) bool {
		choices = append(choices, choice)
		isChosen[choice.Agent] = true
		return true
	})
	rest := slices.DeleteFunc(agents, func(agent A) bool { return isChosen[agent] })
	return append(choices, wholeAgents(rest)...)
}

// wholeAgents returns choices that put as many tasks on each agent as fit.
func wholeAgents[A any](agents []A) []pack.Choice[A] {
	choices := make([]pack.Choice[A], len(agents))
	for i, agent := range agents {
		choices[i].Agent = agent
	}
	return choices
}

// fillChoices places all the tasks and reports true, or places none.
func (s search[A]) fillChoices(choices []pack.Choice[A]) bool {
	start := s.progress()
	for _, choice := range choices {
		if !s.fillChoice(choice) {
			break
		}
	}
	return s.keepIfComplete(start)
}

// gatherByCost keeps to the levels of the rules: any one rack goes before two, whatever they cost.
func (s search[A]) gatherByCost(agents []A) bool {
	for level := range s.Trial.WidestLevel() + 1 {
		areas := slices.Collect(s.Rules.AreasFor(s.Tasks, level, agents, s.slotsOn))
		costs := s.costsOf(slices.Concat(areas...))
		priced := make([]pricedArea[A], len(areas))
		for i, area := range areas {
			priced[i] = s.price(area, costs)
		}
		slices.SortStableFunc(priced, func(a, b pricedArea[A]) int { return cmp.Compare(a.cost, b.cost) })
		for _, area := range priced {
			if s.fillArea(area.agents) {
				return true
			}
		}
	}
	return false
}

// pricedArea has its agents with the cheapest first.
type pricedArea[A any] struct {
	agents []A
	cost   float64
}

// price gives an area the sum of the tasks' costs, were they to fill its cheapest agents.
func (s search[A]) price(area []A, costs agentCosts[A]) pricedArea[A] {
	costs.sort(area)
	left, sum := s.Tasks, 0.0
	for _, agent := range area {
		if here := min(s.slotsOn(agent), left); here > 0 {
			sum += float64(float64(here) * costs[agent]) // the conversion bars a fused multiply-add
			left -= here
		}
	}
	if math.IsNaN(sum) { // from infinite costs of both signs
		sum = math.Inf(1)
	}
	return pricedArea[A]{area, sum}
}

type agentCosts[A comparable] map[A]float64

func (s search[A]) costsOf(agents []A) agentCosts[A] {
	costs := make(agentCosts[A], len(agents))
	for i, cost := range s.Trial.Costs(agents) {
		costs[agents[i]] = cost
	}
	return costs
}

func (costs agentCosts[A]) compare(a, b A) int { return cmp.Compare(costs[a], costs[b]) }

func (costs agentCosts[A]) sort(agents []A) { slices.SortStableFunc(agents, costs.compare) }
