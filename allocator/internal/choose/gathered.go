package choose

import "slices"

// mostSlots bounds the count of tasks that fit on one agent, so that sums cannot overflow. No gang is larger.
const mostSlots = 1_000_000

// fillGathered places all the tasks in one area, or places none.
func (s search[A]) fillGathered() {
	var allowed []A
	for agent := range s.inOrder {
		if s.Trial.Allows(agent) {
			allowed = append(allowed, agent)
		}
	}
	s.Rules.Gather(s.Tasks, s.Trial.WidestLevel(), allowed, s.slotsOn, s.fillArea)
}

// slotsOn returns no less than the tasks that fit on an agent.
func (s search[A]) slotsOn(agent A) int {
	return s.chooser.BoundsOf(s.chooser.MemberOf(agent)).Slots(&s.Need, s.Now, mostSlots)
}

// fillArea places all the tasks on some agents and reports true, or places none.
func (s search[A]) fillArea(agents []A) bool {
	start := s.progress()
	s.fillAmong(slices.Values(agents), false)
	return s.keepIfComplete(start)
}
