package choose

import (
	"iter"
	"math"
	"slices"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
)

// patience is how many agents are gone through in order before the index is asked for places, such as racks.
const patience = 16

// spreads reports whether a rule wants the tasks spread evenly.
func (s search[A]) spreads() bool { return s.hasRules() && s.Rules.SpreadsOver() != "" }

// fillAmong fills some agents in their order or, if the tasks are to be spread, the least crowded for each task.
// MayGoByPlace says that they are all those of inOrder, so that the index's places lead to the same.
func (s search[A]) fillAmong(agents iter.Seq[A], mayGoByPlace bool) {
	if s.spreads() {
		s.fillEvenly(agents, mayGoByPlace)
		return
	}
	passedOver := 0
	for agent := range agents {
		s.fillAgain(agent, s.Tasks)
		if s.IsComplete() {
			return
		}
		if passedOver++; !mayGoByPlace || passedOver%patience != 0 {
			continue
		}
		if rule, isBarred := s.Rules.Broken(s.Rules.HostOf(agent)); isBarred && s.isQuickerByPlace(rule.Over) {
			s.fillByPlace(rule.Over)
			return
		}
	}
}

// isQuickerByPlace compares a look at each place for each task with one at each agent.
func (s search[A]) isQuickerByPlace(over domain.Subject) bool {
	return over != domain.Hostname && (s.Tasks-len(s.Spots))*len(s.chooser.Free.Places(over)) < s.Among.Len()
}

// fillByPlace fills agents in their order, but passes at once over each place that a rule over the subject bars.
func (s search[A]) fillByPlace(over domain.Subject) {
	for !s.IsComplete() {
		first := leastCrowded[A]{search: s}
		if first.lookByPlace(over); !first.isFound {
			return
		}
		s.fillAgain(first.agent, s.Tasks)
	}
}

func (s search[A]) fillEvenly(agents iter.Seq[A], mayGoByPlace bool) {
	over, most := s.Rules.SpreadsOver(), math.MaxInt
	if mayGoByPlace && over != domain.Hostname {
		most = patience
	}
	for !s.IsComplete() {
		least := leastCrowded[A]{search: s}
		if isSettled := least.look(agents, most); !isSettled {
			least.lookByPlace(over)
		}
		if !least.isFound {
			return
		}
		s.fillAgain(least.agent, 1)
	}
}

// leastCrowded looks for the agent with room for one more task whose places have fewest of its set. Of equals it takes the first.
type leastCrowded[A comparable] struct {
	search  search[A]
	isFound bool
	agent   A
	// crowding is that agent's, with a count for each Evenly rule. Scratch is for that of the agent in hand.
	crowding, scratch []int
	// least is a bound for those of the place in hand.
	least []int
}

// look goes through at most that many agents in order. It reports whether none that it has left out can be better.
func (l *leastCrowded[A]) look(agents iter.Seq[A], most int) (isSettled bool) {
	for agent := range agents {
		if most--; most < 0 {
			return false
		}
		l.measure(agent)
		if !l.isFound || slices.Compare(l.scratch, l.crowding) < 0 {
			l.consider(agent)
		}
		if l.isUncrowded() {
			break
		}
	}
	return true
}

// isUncrowded reports whether the best so far can be beaten only by an agent that comes before it.
func (l *leastCrowded[A]) isUncrowded() bool {
	return l.isFound && !slices.ContainsFunc(l.crowding, func(tasks int) bool { return tasks > 0 })
}

func (l *leastCrowded[A]) measure(agent A) {
	rules := l.search.Rules
	l.scratch = rules.Crowding(rules.HostOf(agent), l.scratch[:0])
}

// consider takes an agent that has just been measured and found better, if it has room.
func (l *leastCrowded[A]) consider(agent A) {
	if l.search.hasRoomOn(agent) {
		l.agent, l.isFound = agent, true
		l.crowding = append(l.crowding[:0], l.scratch...)
	}
}

// lookByPlace finds what a look at all agents would. If there is an Evenly rule, the subject must be that of the first.
func (l *leastCrowded[A]) lookByPlace(over domain.Subject) {
	s := l.search
	for _, group := range s.chooser.Free.Places(over) {
		comesTooLate := l.isUncrowded() && !group.First().IsBefore(l.memberOf(l.agent))
		if !comesTooLate && s.Rules.RoomIn(over, group.Host()) > 0 {
			l.lookIn(group)
		}
	}
}

func (l *leastCrowded[A]) lookIn(group *place.Group[A]) {
	// No agent there is less crowded than this: as all of them are by the first rule, and not at all by the others.
	s := l.search
	l.least = s.Rules.Crowding(group.Host(), l.least[:0])
	clear(l.least[min(1, len(l.least)):])
	if !l.isBeatenBy(l.least, group.First()) {
		return
	}
	group.Agents().Each(&s.Need, s.Now, 0, func(agent A) bool {
		if !l.isBeatenBy(l.least, l.memberOf(agent)) {
			return false // nor by any that follows
		}
		if l.measure(agent); l.isBeatenBy(l.scratch, l.memberOf(agent)) {
			l.consider(agent)
		}
		return true
	})
}

// isBeatenBy reports whether an agent that is so crowded would be better than the best so far.
func (l *leastCrowded[A]) isBeatenBy(crowding []int, m *place.Member[A]) bool {
	if !l.isFound {
		return true
	}
	order := slices.Compare(crowding, l.crowding)
	return order < 0 || order == 0 && m.IsBefore(l.memberOf(l.agent))
}

func (l *leastCrowded[A]) memberOf(agent A) *place.Member[A] {
	return &l.search.chooser.MemberOf(agent).free
}
