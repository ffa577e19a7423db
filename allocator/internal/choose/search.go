package choose

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/pack"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// search is one call of Fill. This file has the steps that all ways of choosing share.
type search[A comparable] struct {
	chooser *Chooser[A]
	*Start[A]
}

func (s search[A]) hasRules() bool { return s.Rules.Arrangement != nil }

// inOrder yields the agents on which a task may fit.
func (s search[A]) inOrder(yield func(A) bool) { s.inOrderAmong(s.Among)(yield) }

// inOrderAmong is inOrder within some agents. A part that is confined to an area has those of that.
func (s search[A]) inOrderAmong(agents place.Agents[A]) iter.Seq[A] {
	return func(yield func(A) bool) {
		switch {
		case s.area != nil:
			slices.Values(s.area)(yield)
		case s.hasRules():
			agents.Each(&s.Need, s.Now, 0, yield)
		default:
			agents.Each(&s.Need, s.Now, s.From, yield)
		}
	}
}

// looksWidely reports whether the agents to look in are so many of all that the index's places are a shorter way to them.
func (s search[A]) looksWidely() bool {
	const narrowest = 16 // one agent in so many
	return s.area == nil && s.Among.Len()*narrowest >= s.chooser.Free.All().Len()
}

func (s search[A]) fillInOrder() {
	s.inOrder(func(agent A) bool { return s.fillChoice(pack.Choice[A]{Agent: agent}) })
}

// fillChoice is for an agent that the search comes to only once. A choice of no tasks stands for as many as fit.
// It reports whether any task is left.
func (s search[A]) fillChoice(choice pack.Choice[A]) bool {
	if s.IsComplete() || s.Trial.IsFilled(choice.Agent) {
		return !s.IsComplete()
	}
	room, mayUse := s.Trial.RoomOn(choice.Agent)
	room = without(s.taken, choice.Agent, room)
	switch {
	case !mayUse:
	case choice.Tasks == 0:
		s.Fill(choice.Agent, room)
	default:
		s.Task.Device = deviceLike(choice.From, room)
		s.FillUpTo(choice.Agent, room, choice.Tasks)
		s.Task.Device = ""
	}
	return !s.IsComplete()
}

// fillAgain is for an agent that may have spots already, so it leaves out what those take.
func (s search[A]) fillAgain(agent A, most int) {
	if s.Rules.RoomOn(agent) == 0 {
		return
	}
	room, mayUse := s.Trial.RoomOn(agent)
	if !mayUse {
		return
	}
	room = without(s.taken, agent, room)
	s.FillUpTo(agent, without(s.Spots, agent, room), most)
}

// without returns what some spots leave of an agent's room.
func without[A comparable](spots []place.Spot[A], agent A, room resources.Resources) resources.Resources {
	for _, spot := range spots {
		if spot.Agent == agent {
			room = room.Sub(place.UsedUp(spot.Resources))
		}
	}
	return room
}

// hasRoomOn reports whether one more task would fit on an agent.
func (s search[A]) hasRoomOn(agent A) bool {
	if s.Rules.RoomOn(agent) == 0 {
		return false
	}
	before := s.Fitting
	s.Rules = place.Rules[A]{} // so that they do not count this task
	s.fillAgain(agent, 1)
	fits := len(s.Spots) > len(before.Spots)
	s.Fitting = before
	return fits
}

// progress is how far a search has got.
type progress struct {
	spots  int
	budget place.Budget
}

func (s search[A]) progress() progress { return progress{len(s.Spots), s.Budget} }

// goBackTo drops the spots since then. Tasks with rules can go back only to having none.
func (s search[A]) goBackTo(earlier progress) {
	s.Spots, s.Budget = s.Spots[:earlier.spots], earlier.budget
	s.Rules.Restart()
}

// keepIfComplete reports whether all tasks have spots, and otherwise goes back.
func (s search[A]) keepIfComplete(earlier progress) bool {
	if !s.IsComplete() {
		s.goBackTo(earlier)
	}
	return s.IsComplete()
}
