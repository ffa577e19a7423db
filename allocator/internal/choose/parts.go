package choose

import (
	"slices"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// FillParts is Fill for a gang of unlike parts, each of which is a start with a task, a trial and a need of its own. The
// whole has the budget and the rules, and gets the spots: all or none. The part with the least choice should come first.
func (c *Chooser[A]) FillParts(whole *Start[A], parts []Start[A]) {
	g := gang[A]{c, whole, parts}
	cannotFit := func(part Start[A]) bool { return !part.Among.MayFit(&part.Need, part.Now) }
	switch {
	case slices.ContainsFunc(parts, cannotFit):
	case whole.Rules.Gathers():
		g.fillGathered()
	default:
		g.fillArea(nil)
	}
}

// gang is one call of FillParts.
type gang[A comparable] struct {
	chooser *Chooser[A]
	whole   *Start[A]
	parts   []Start[A]
}

// fillGathered ranks the areas by their room for the first part.
func (g gang[A]) fillGathered() {
	parts := make([]search[A], len(g.parts))
	for i := range g.parts {
		parts[i] = search[A]{g.chooser, &g.parts[i]}
	}
	parts[0].gather(g.whole.Rules, g.whole.Trial.WidestLevel(), parts, g.fillArea)
}

// fillArea places all the tasks on some agents, or anywhere if those are nil, and reports whether it has.
func (g gang[A]) fillArea(area []A) bool {
	g.confineTo(area)
	defer g.confineTo(nil)
	placed := g.fillInTurn()
	// The first part had all the room to itself. Any other may have failed only for where those before it went.
	if placed == len(g.parts) || placed == 0 {
		return placed > 0
	}
	exact := place.Gang[A]{Budget: g.whole.Budget, Rules: g.whole.Rules}
	for i := range g.parts {
		s := search[A]{g.chooser, &g.parts[i]}
		exact.Parts = append(exact.Parts, place.Part[A]{Task: s.Task, Tasks: s.Tasks, Agents: s.inOrder, RoomOn: s.roomOrNothing})
	}
	g.whole.Spots, _ = exact.Fit()
	return g.whole.IsComplete()
}

func (g gang[A]) confineTo(area []A) {
	for i := range g.parts {
		g.parts[i].area = area
	}
}

// fillInTurn lets each part choose as if it were alone, in what those before it
// have left. It returns how many have found room, and keeps their spots if all have.
func (g gang[A]) fillInTurn() (placed int) {
	defer g.whole.Rules.Restart()
	var spots []place.Spot[A]
	budget := g.whole.Budget
	for i := range g.parts {
		part := &g.parts[i]
		part.Spots, part.taken, part.Budget = nil, spots, budget
		part.Rules = g.whole.Rules.OfPart(part.Task.Part)
		if g.chooser.Fill(part); !part.IsComplete() {
			return i
		}
		for _, spot := range part.Spots {
			budget.Spend(part.Task, spot.Resources)
		}
		spots = append(spots, part.Spots...)
	}
	g.whole.Spots = spots
	return len(g.parts)
}

func (s search[A]) roomOrNothing(agent A) resources.Resources {
	if room, mayUse := s.Trial.RoomOn(agent); mayUse {
		return room
	}
	return resources.Resources{}
}
