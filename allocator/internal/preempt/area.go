package preempt

import (
	"slices"
)

// areasCompared is how many areas with a plan are compared. They are those whose cheapest victims come first.
const areasCompared = 8

// tasksInOneArea is Tasks under placement rules. A gang that is to be together gets the widest area that its rules
// name, as a tighter one could only take more victims. If it only prefers that, and no area will do, it may go anywhere.
func (s *Search) tasksInOneArea(terms Terms, count int) (Plan, Failure) {
	defer s.watchVictims()()
	named, widest := s.Rules.Levels()
	failure := NoRoom
	for level := max(min(widest, named-1), 0); level <= widest; level++ {
		var best []*Agent
		best, failure = s.cheapestArea(level, terms, count)
		if best != nil {
			s.confineTo(best)
			return s.tasks(terms, count)
		}
	}
	return Plan{}, failure
}

// cheapestArea tries a plan in each area, and takes it back. It returns nil if there is none.
func (s *Search) cheapestArea(level int, terms Terms, count int) (best []*Agent, failure Failure) {
	areas := s.Rules.AllAreas(level, s.Cluster.Agents)
	if named, _ := s.Rules.Levels(); named == 0 && len(areas) == 1 {
		return areas[0].Agents, Succeeded
	}
	failure = NoRoom
	var costs []option
	var found [][]*Agent
	hasEnough := func() bool { return len(found) == areasCompared || len(found) > 0 && s.Cluster.IsHurried() }
	for i := 0; i < len(areas) && !hasEnough(); i++ {
		s.confineTo(areas[i].Agents)
		plan, result := s.tasks(terms, count)
		if result != Succeeded {
			failure = max(failure, result)
			continue
		}
		cost := option{agent: areas[i].Agents[0], victims: slices.Clone(plan.Victims)}
		s.Undo()
		slices.SortFunc(cost.victims, s.Cluster.rough)
		cost.sumUp()
		costs, found = append(costs, cost), append(found, areas[i].Agents)
	}
	if len(found) == 0 {
		return nil, failure
	}
	return found[s.best(costs)], Succeeded
}

func (s *Search) confineTo(agents []*Agent) {
	s.agents, s.yields = agents, nil
	s.area = make(map[*Agent]bool, len(agents))
	for _, ag := range agents {
		s.area[ag] = true
	}
}
