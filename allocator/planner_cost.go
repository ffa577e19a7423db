package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/pack"
	"github.com/allot/allot/allocator/internal/place"
)

// This file chooses a request's agents by Policy.AgentCost. It lists those with room in the order that the
// allocator would try them in, asks the cost of each, and fills the cheapest first.

// mayAskCosts is false for an attempt at best, as only whether that fits is of use.
func (a *attempt) mayAskCosts() bool {
	return !a.atBest && a.planner.state.config.Policy.AgentCost != nil
}

// fillByCost places all the tasks and reports true, or places none. The
// usual search then has its try, so that no cost can keep a request from starting.
func (a *attempt) fillByCost(agents place.Agents[*agent], need *place.Need) bool {
	var start uint64
	if len(a.taker.request.Rules) == 0 {
		start = a.startOfOrder()
	}
	var withRoom []*agent
	agents.Each(need, a.planner.state.now, start, func(ag *agent) bool {
		if a.hasRoomOn(ag) {
			withRoom = append(withRoom, ag)
		}
		return true
	})
	if a.gathers() {
		return a.gatherByCost(withRoom, a.planner.slotsFor(need))
	}
	choices := a.inPackingOrder(withRoom)
	usual := mapped(choices, func(choice pack.Choice[*agent]) *agent { return choice.Agent })
	costs := a.costsOf(usual)
	if a.spreads() {
		return a.fillArea(costs.sort(usual))
	}
	slices.SortStableFunc(choices, func(x, y pack.Choice[*agent]) int { return costs.compare(x.Agent, y.Agent) })
	return a.fillChoices(choices) || a.mayPack() && a.fillChoices(wholeAgents(costs.sort(usual)))
}

// inPackingOrder returns a choice for each agent. Those that packing has no say on follow, in the order given.
func (a *attempt) inPackingOrder(agents []*agent) (choices []pack.Choice[*agent]) {
	if !a.mayPack() {
		return wholeAgents(agents)
	}
	members := mapped(agents, func(ag *agent) *pack.Member[*agent] { return &ag.view.packing })
	isChosen := make(map[*agent]bool, len(agents))
	a.planner.packing.EachOf(members, a.taker.request.packShape(), a.Tasks-len(a.Spots), func(choice pack.Choice[*agent]) bool {
		choices = append(choices, choice)
		isChosen[choice.Agent] = true
		return true
	})
	return append(choices, wholeAgents(slices.DeleteFunc(agents, func(ag *agent) bool { return isChosen[ag] }))...)
}

// wholeAgents returns choices that put as many tasks on each agent as fit.
func wholeAgents(agents []*agent) []pack.Choice[*agent] {
	return mapped(agents, func(ag *agent) pack.Choice[*agent] { return pack.Choice[*agent]{Agent: ag} })
}

// fillChoices places all the tasks and reports true, or places none.
func (a *attempt) fillChoices(choices []pack.Choice[*agent]) bool {
	start := a.progress()
	for _, choice := range choices {
		if !a.fillChosen(choice) {
			return true
		}
	}
	a.goBackTo(start)
	return false
}

// gatherByCost keeps to the levels of the rules: any one rack goes before two, whatever they cost.
func (a *attempt) gatherByCost(agents []*agent, slots func(*agent) int) bool {
	for level := range a.widestLevel() + 1 {
		areas := slices.Collect(a.Rules.AreasFor(a.Tasks, level, agents, slots))
		costs := a.costsOf(slices.Concat(areas...))
		priced := mapped(areas, func(area []*agent) pricedArea { return costs.price(area, a.Tasks, slots) })
		slices.SortStableFunc(priced, func(x, y pricedArea) int { return cmp.Compare(x.cost, y.cost) })
		for _, area := range priced {
			if a.fillArea(area.agents) {
				return true
			}
		}
	}
	return false
}

type agentCosts map[*agent]float64

// costsOf asks the user's policy about agents that are in the allocator's own order.
func (a *attempt) costsOf(agents []*agent) agentCosts {
	r, costOf := a.taker.request, a.planner.state.config.Policy.AgentCost
	request := r.public()
	request.Count = r.waiting // which is all that a restored allocator knows
	costs := make(agentCosts, len(agents))
	for i, ag := range agents {
		costs[ag] = orderable(costOf(Candidate{Request: request, Agent: ag.load(), Default: float64(i)}))
	}
	return costs
}

func (costs agentCosts) compare(x, y *agent) int { return cmp.Compare(costs[x], costs[y]) }

func (costs agentCosts) sort(agents []*agent) []*agent {
	slices.SortStableFunc(agents, costs.compare)
	return agents
}

// pricedArea has its agents with the cheapest first.
type pricedArea struct {
	agents []*agent
	cost   float64
}

// price gives an area the sum of its tasks' costs, were they to fill its cheapest agents.
func (costs agentCosts) price(area []*agent, tasks int, slots func(*agent) int) pricedArea {
	priced := pricedArea{agents: costs.sort(area)}
	for _, ag := range priced.agents {
		if here := min(slots(ag), tasks); here > 0 {
			priced.cost += float64(float64(here) * costs[ag]) // the conversion bars a fused multiply-add
			tasks -= here
		}
	}
	priced.cost = orderable(priced.cost)
	return priced
}
