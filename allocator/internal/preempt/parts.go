package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Part is like tasks that a search makes room for.
// Only a gang of unlike tasks has several, which get their room in turn.
type Part struct {
	// Task has an empty shape in a search for [Search.Pieces].
	Task  place.Task
	Count int
	// Model has something under the name of the one model that the tasks take, if they take only one.
	Model resources.Quantities
	// Allows reports whether the tasks may run on an agent.
	Allows func(*Agent) bool

	left  int // of Count, that have no room yet
	rules place.Rules[*Agent]
}

// Parts are all that must fit at once.
type Parts []Part

// Needs returns what all their tasks need.
func (parts Parts) Needs() (needs resources.Quantities) {
	for i := range parts {
		needs = needs.Add(parts[i].Task.Shape.Times(parts[i].Count))
	}
	return needs
}

func (parts Parts) count() (tasks int) {
	for i := range parts {
		tasks += parts[i].Count
	}
	return tasks
}

// startOver leaves all tasks without room.
func (parts Parts) startOver() {
	for i := range parts {
		parts[i].left = parts[i].Count
	}
}

// wanted returns what those without room need.
func (parts Parts) wanted() (wanted resources.Quantities) {
	for i := range parts {
		wanted = wanted.Add(parts[i].Task.Shape.Times(parts[i].left))
	}
	return wanted
}

// claim is wanted and some more, as quota would charge it. If the part in hand names no model, it
// and that more are taken to be of anyModel, which may be empty. The other parts have yet to choose.
func (parts Parts) claim(inHand *Part, more, anyModel resources.Quantities) (claim resources.Quantities) {
	namesIt := func(part Part) bool { return part.left > 0 && amounts.Overlap(part.Model, anyModel) }
	if slices.ContainsFunc(parts, namesIt) {
		anyModel = resources.Quantities{} // it is for the part that names it
	}
	for i := range parts {
		part := &parts[i]
		wanted := part.Task.Shape.Times(part.left)
		if part == inHand && part.Model.IsEmpty() {
			claim = claim.Add(amounts.OfModels(wanted.Add(more), anyModel))
		} else {
			claim = claim.Add(amounts.OfModels(wanted, part.Model))
		}
	}
	return claim
}

// eachPart has each part in hand in turn, and then again the one that was.
func (s *Search) eachPart(yield func(*Part) bool) {
	inHand := s.Part
	defer func() { s.Part = inHand }()
	for i := range s.Parts {
		if s.Part = &s.Parts[i]; !yield(s.Part) {
			return
		}
	}
}

// anyPart reports whether a test holds with some part in hand.
func (s *Search) anyPart(test func(*Agent) bool, ag *Agent) bool {
	for range s.eachPart {
		if test(ag) {
			return true
		}
	}
	return false
}

// slotsOn returns how many tasks of the first part fit on an agent. Until all of those do, the rest need not be tried.
func (s *Search) slotsOn(ag *Agent) int {
	first := &s.Parts[0]
	if len(s.Parts) > 1 && !first.Allows(ag) {
		return 0
	}
	return first.Task.Count(s.roomOn(ag, nil), first.Count)
}

// fit places all the tasks on some agents, as they are with the victims so far.
func (s *Search) fit(agents []*Agent, slots map[*Agent]int, budget place.Budget) ([]place.Spot[*Agent], bool) {
	if len(s.Parts) > 1 {
		return s.fitParts(agents, budget)
	}
	f := place.Fitting[*Agent]{Task: &s.Task, Tasks: s.Count, Budget: budget, Rules: s.rules}
	defer s.Rules.Restart()
	for _, ag := range agents {
		if slots[ag] > 0 && !f.IsComplete() {
			f.Fill(ag, s.roomOn(ag, nil))
		}
	}
	return f.Spots, f.IsComplete()
}

func (s *Search) fitParts(agents []*Agent, budget place.Budget) ([]place.Spot[*Agent], bool) {
	gang := place.Gang[*Agent]{Budget: budget, Rules: s.Rules}
	rooms := make(map[*Agent]resources.Resources, len(agents))
	for _, ag := range agents {
		rooms[ag] = s.roomOn(ag, nil)
	}
	for part := range s.eachPart {
		roomOn := func(ag *Agent) (room resources.Resources) {
			if !part.Allows(ag) {
				return room
			}
			return rooms[ag]
		}
		gang.Parts = append(gang.Parts, place.Part[*Agent]{
			Task: &part.Task, Tasks: part.Count, Agents: slices.Values(agents), RoomOn: roomOn,
		})
	}
	s.Cluster.Steps += stepsToTry + len(agents)*len(s.Parts)
	return gang.Fit()
}

// addParts finds room for each part in turn.
func (s *Search) addParts() Failure {
	for range s.eachPart {
		if len(s.Parts) > 1 {
			s.forgetOptions()
		}
		if failure := s.addPart(); failure != Succeeded {
			return failure
		}
	}
	return Succeeded
}

// addPart keeps a named part that is to be together to one area, within that of its gang.
func (s *Search) addPart() Failure {
	if s.Task.Part == "" || !s.rules.Gathers() {
		return s.addTasks()
	}
	agents, area, victims, spots := s.agents, s.area, len(s.victims), len(s.spots)
	defer func() { s.agents, s.area = agents, area }()
	return s.inOneArea(s.rules, areaTrial{
		try: func() ([]*Victim, Failure) {
			s.yields = map[*Role]bool{}
			s.forgetOptions()
			failure := s.addTasks()
			return s.victims[victims:], failure
		},
		undo: func() {
			s.unsettleFrom(spots)
			s.spareFrom(victims)
			s.rules.Restart()
			s.left = s.Count
		},
	})
}
