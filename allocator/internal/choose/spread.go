package choose

import (
	"iter"
	"slices"

	"github.com/allot/allot/domain"
)

// fewPlaces is how many places are worth looking into one by one, for the least crowded.
const fewPlaces = 64

// spreads reports whether a rule wants the tasks spread evenly.
func (s search[A]) spreads() bool { return s.hasRules() && s.Rules.SpreadsOver() != "" }

// fillAmong fills some agents in their order or, if the tasks are to be spread, the least crowded for each task.
// AreAll says that they are all those of inOrder, so that the index can find the least crowded.
func (s search[A]) fillAmong(agents iter.Seq[A], areAll bool) {
	if !s.spreads() {
		for agent := range agents {
			s.fillAgain(agent, s.Tasks)
			if s.IsComplete() {
				break
			}
		}
		return
	}
	for !s.IsComplete() {
		least := leastCrowded[A]{search: s}
		if areAll {
			least.lookByPlace()
		}
		if !least.isFound {
			least.look(agents, 0)
		}
		if !least.isFound {
			return
		}
		s.fillAgain(least.agent, 1)
	}
}

// leastCrowded looks for the agent with room for one more task whose places have fewest of its set.
type leastCrowded[A comparable] struct {
	search  search[A]
	isFound bool
	agent   A
	// crowding is that agent's, with a count for each Evenly rule. Scratch is for that of the agent in hand.
	crowding, scratch []int
}

// look goes through agents in order, and stops as soon as none that follows can be better. They are all
// equally crowded by the first Evenly rules, as many as alike says: the agents of one zone are so by a rule over zones.
func (l *leastCrowded[A]) look(agents iter.Seq[A], alike int) {
	rules := l.search.Rules
	for agent := range agents {
		l.scratch = rules.Crowding(rules.HostOf(agent), l.scratch[:0])
		if l.isFound && slices.Compare(l.scratch[:alike], l.crowding[:alike]) > 0 {
			return // the best so far is in a less crowded place than all of these
		}
		isBetter := !l.isFound || slices.Compare(l.scratch, l.crowding) < 0
		if isBetter && l.search.hasRoomOn(agent) {
			l.agent, l.isFound = agent, true
			l.crowding = append(l.crowding[:0], l.scratch...)
		}
		isAmongThese := l.isFound && slices.Equal(l.scratch[:alike], l.crowding[:alike])
		if isAmongThese && !slices.ContainsFunc(l.crowding[alike:], isPositive) {
			return // the rest can at best tie with it
		}
	}
}

func isPositive(n int) bool { return n > 0 }

// lookByPlace saves going through all agents where there are few places, such as zones. Otherwise it finds none.
func (l *leastCrowded[A]) lookByPlace() {
	s := l.search
	index, over := &s.chooser.Free, s.Rules.SpreadsOver()
	if over == domain.Hostname {
		return
	}
	values, areFew := index.Values(over, fewPlaces)
	_, isOneRegion := index.Values(domain.Region, 1)
	// Zones of one name in two regions are two places, which the index does not tell apart.
	if !areFew || over == domain.Zone && !isOneRegion {
		return
	}
	for _, value := range values {
		l.look(func(yield func(A) bool) { index.Where(over, value).Each(&s.Need, s.Now, 0, yield) }, 1)
	}
}
