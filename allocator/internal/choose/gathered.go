package choose

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/place"
)

// mostSlots bounds the count of tasks that fit on one agent, so that sums cannot overflow. No gang is larger.
const mostSlots = 1_000_000

// fillGathered places all the tasks in one area, or places none.
func (s search[A]) fillGathered() {
	s.gather(s.Rules, s.Trial.WidestLevel(), []search[A]{s}, s.fillArea)
}

// gather offers try the areas in which the tasks may fit, until it accepts one: level by level up to widest, and at each
// those with least to spare first, which leaves the roomy ones for larger gangs. An area has the agents of some use to
// any of the parts, of which s is the first.
func (s search[A]) gather(rules place.Rules[A], widest int, parts []search[A], try func([]A) bool) {
	for level := range widest + 1 {
		for among := range s.worthSorting(rules, level) {
			for area := range rules.AreasFor(s.Tasks, level, allowedAmong(among, parts), s.slotsOn) {
				if try(area) {
					return
				}
			}
		}
	}
}

// worthSorting yields the agents to sort into the areas of a level. If the index can rank the areas,
// it yields those of each in turn. Otherwise it yields all at once.
func (s search[A]) worthSorting(rules place.Rules[A], level int) iter.Seq[place.Agents[A]] {
	room, isSameOnEach := rules.RoomOnEach()
	if !isSameOnEach || !s.looksWidely() {
		return slices.Values([]place.Agents[A]{s.Among})
	}
	survey := place.Survey[A]{
		Need: &s.Need, Now: s.Now, MostOnEach: min(room, mostSlots),
		Allows: s.Trial.Allows, AllowsKey: s.Trial.AllowsKey(),
	}
	return s.chooser.Free.Areas(&survey, rules.Arrangement, level, s.Tasks)
}

// allowedAmong returns the agents on which a task of some part may fit and is allowed: first those of the first part.
func allowedAmong[A comparable](among place.Agents[A], parts []search[A]) (allowed []A) {
	for i, part := range parts {
		for agent := range part.inOrderAmong(among) {
			isListed := func(earlier search[A]) bool { return earlier.mayFitOn(agent) && earlier.Trial.Allows(agent) }
			if part.Trial.Allows(agent) && !slices.ContainsFunc(parts[:i], isListed) {
				allowed = append(allowed, agent)
			}
		}
	}
	return allowed
}

func (s search[A]) boundsOf(agent A) *place.Bounds {
	return s.chooser.BoundsOf(s.chooser.MemberOf(agent))
}

func (s search[A]) mayFitOn(agent A) bool { return s.boundsOf(agent).MayFit(&s.Need, s.Now) }

// slotsOn returns no less than the tasks that fit on an agent.
func (s search[A]) slotsOn(agent A) int { return s.boundsOf(agent).Slots(&s.Need, s.Now, mostSlots) }

// fillArea places all the tasks on some agents and reports true, or places none.
func (s search[A]) fillArea(agents []A) bool {
	start := s.progress()
	s.fillAmong(slices.Values(agents), false)
	return s.keepIfComplete(start)
}
