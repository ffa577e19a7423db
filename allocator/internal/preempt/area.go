package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/internal/place"
)

// areasCompared is how many areas with a plan are compared. They are those whose cheapest victims come first.
const areasCompared = 8

// areaTrial makes room for some tasks on the agents that the search is confined to.
type areaTrial struct {
	// try returns the victims that it has taken. Undo takes it back, whether or not it has succeeded.
	try  func() ([]*Victim, Failure)
	undo func()
}

// tasksInOneArea is Tasks under placement rules.
func (s *Search) tasksInOneArea(terms Terms) (plan Plan, failure Failure) {
	defer s.watchVictims()()
	failure = s.inOneArea(s.Rules, areaTrial{
		try: func() ([]*Victim, Failure) {
			s.yields = nil
			plan, failure = s.planUnlessWaitingPays(terms)
			return plan.Victims, failure
		},
		undo: s.Undo,
	})
	return plan, failure
}

// inOneArea gives tasks that are to be together the widest area that their rules name, as a tighter one could
// only take more victims. If they only prefer that, they go on any of the search's agents where that takes fewer.
func (s *Search) inOneArea(rules place.Rules[*Agent], trial areaTrial) Failure {
	agents := s.agents
	named, widest := rules.Levels()
	var best areaOption
	failure := NoRoom
	for level := max(min(widest, named-1), 0); level <= widest; level++ {
		areas := rules.AllAreas(level, agents)
		if named == 0 && len(areas) == 1 {
			best.agents = areas[0].Agents
			break
		}
		cheapest, result := s.cheapestArea(areas, trial)
		failure = max(failure, result)
		if result == Succeeded && (best.agents == nil || cheapest.tasks < best.tasks) {
			best = cheapest
		}
	}
	if best.agents != nil {
		s.confineTo(best.agents)
		_, failure = trial.try()
	}
	return failure
}

// areaOption is an area with a plan, and how many tasks that would end.
type areaOption struct {
	agents []*Agent
	tasks  int
}

// cheapestArea tries each area, and takes that back.
func (s *Search) cheapestArea(areas []place.Area[*Agent], trial areaTrial) (areaOption, Failure) {
	failure := NoRoom
	var costs []option
	var found [][]*Agent
	hasEnough := func() bool { return len(found) == areasCompared || len(found) > 0 && s.Cluster.IsHurried() }
	for i := 0; i < len(areas) && !hasEnough(); i++ {
		s.confineTo(areas[i].Agents)
		victims, result := trial.try()
		cost := option{agent: areas[i].Agents[0], victims: slices.Clone(victims)}
		trial.undo()
		if result != Succeeded {
			failure = max(failure, result)
			continue
		}
		slices.SortFunc(cost.victims, s.Cluster.rough)
		cost.sumUp()
		costs, found = append(costs, cost), append(found, areas[i].Agents)
	}
	if len(found) == 0 {
		return areaOption{}, failure
	}
	best := s.ranking.best(costs)
	return areaOption{found[best], costs[best].tasks}, Succeeded
}

func (s *Search) confineTo(agents []*Agent) {
	s.agents = agents
	s.area = make(map[*Agent]bool, len(agents))
	for _, ag := range agents {
		s.area[ag] = true
	}
}
