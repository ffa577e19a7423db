package preempt

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/place"
)

// A role yields only while it is above its guarantee or its due. So the cheapest victim for one
// task may bring its role to the line, and bar a dearer one that would have made room for all. This
// file is the second try, after such a search has failed.

// mostTried is how many victims the second try chooses among. It tries every set of them.
const mostTried = 10

// setSearch looks for a set of victims that may go one after the other, and that makes room.
type setSearch struct {
	*Search
	tasks      int // of the first part
	candidates []*Victim
	agents     []*Agent
	slots      map[*Agent]int // how many tasks fit on each of agents
	seen       [1 << mostTried]bool
}

// tryEverySet starts from a plan with no tasks. If it fails, the plan is as it was.
func (s *Search) tryEverySet() bool {
	before := len(s.victims)
	t := &setSearch{Search: s, tasks: s.Parts[0].Count, slots: map[*Agent]int{}}
	t.gather()
	total := 0
	for _, ag := range t.agents {
		t.slots[ag] = s.slotsOn(ag)
		total += t.slots[ag]
	}
	if t.couldBeEnough(total) && t.grow(0, total) {
		return true
	}
	s.spareFrom(before)
	return false
}

// gather takes those already leaving, which no rule bars, and keeps the largest of the rest as candidates.
func (t *setSearch) gather() {
	isKnown := map[*Victim]bool{}
	for _, ag := range t.Search.agents {
		if !t.anyPart(t.couldClear, ag) {
			continue
		}
		t.agents = append(t.agents, ag)
		t.slots[ag] = t.slotsOn(ag)
		for _, v := range t.usefulOn(ag) {
			switch {
			case isKnown[v]:
			case v.Tier == Leaving:
				t.take(v, need{})
			default:
				t.candidates = append(t.candidates, v)
			}
			isKnown[v] = true
		}
	}
	t.candidates = slices.DeleteFunc(t.candidates, func(v *Victim) bool {
		return !t.mayTake(v, need{short: t.names(), on: t.agents}) && !t.mayTake(v, t.needOf(v))
	})
	slices.SortFunc(t.candidates, func(a, b *Victim) int {
		return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(a.Number, b.Number))
	})
	if len(t.candidates) > 2*mostTried {
		t.candidates = t.candidates[:mostTried/2] // among so many, a set of a few is only a long shot
	}
	t.candidates = t.candidates[:min(len(t.candidates), mostTried)]
	slices.SortFunc(t.candidates, t.Cluster.rough)
}

// usefulOn returns the victims whose going could help some task onto an agent. One may come more than once.
func (t *setSearch) usefulOn(ag *Agent) (useful []*Victim) {
	for part := range t.eachPart {
		useful = append(useful, t.inTheWayOf(ag)...)
		for i := range ag.plots {
			if p := &ag.plots[i]; t.couldTake(p.victim) && t.helps(ag, p, part.Task.Shape) {
				useful = append(useful, p.victim)
			}
		}
	}
	return useful
}

// couldBeEnough reports whether there would be room with all candidates gone.
func (t *setSearch) couldBeEnough(total int) bool {
	for _, v := range t.candidates {
		t.Cluster.take(v)
		total += t.recount(v, t.slots)
	}
	isEnough := total >= t.tasks
	if isEnough && len(t.Parts) > 1 {
		_, isEnough = t.fit(t.agents, t.slots, place.Budget{})
	}
	for _, v := range t.candidates {
		t.Cluster.spare(v)
		t.recount(v, t.slots)
	}
	return isEnough
}

// grow adds candidates to a set, which has a bit for each and leaves room for that many tasks, until all fit.
func (t *setSearch) grow(set, total int) bool {
	if total >= t.tasks {
		if spots, hasRoom := t.findRoom(); hasRoom {
			return t.settleAll(spots) // as that takes all that could free quota, no larger set would do
		}
	}
	for i, v := range t.candidates {
		larger := set | 1<<i
		if t.seen[larger] || !t.mayTake(v, t.needOf(v)) {
			continue
		}
		t.seen[larger] = true
		t.Cluster.Steps += stepsToTry
		t.take(v, t.needOf(v))
		if t.grow(larger, total+t.recount(v, t.slots)) {
			return true
		}
		t.spareFrom(len(t.victims) - 1)
		t.recount(v, t.slots)
	}
	return false
}

// needOf returns what one more task lacks on a victim's agents, or the whole task if that is only room in one piece.
func (t *setSearch) needOf(v *Victim) (n need) {
	for _, ag := range v.agents {
		if _, counts := t.slots[ag]; !counts {
			continue
		}
		room := t.roomOn(ag, nil)
		for part := range t.eachPart {
			if part.Allows(ag) {
				oneMore := part.Task.Shape.Times(part.Task.Count(room, part.Count) + 1)
				n.short = n.short.Max(oneMore.Sub(room.Counts()))
			}
		}
		n.on = append(n.on, ag)
	}
	if n.short.IsEmpty() {
		n.short = t.names()
	}
	return n
}

// findRoom places the tasks within quota if it can, and otherwise anywhere.
func (t *setSearch) findRoom() ([]place.Spot[*Agent], bool) {
	if spots, fits := t.fit(t.agents, t.slots, t.quota()); fits {
		return spots, true
	}
	return t.fit(t.agents, t.slots, place.Budget{})
}

// settleAll takes more victims if the tasks lack quota. It changes nothing if it reports false.
func (t *setSearch) settleAll(spots []place.Spot[*Agent]) bool {
	var want Stake
	for _, spot := range spots {
		want.add(t.stakeIn(spot.Resources))
	}
	before := len(t.victims)
	if !t.freeQuota(&want).IsEmpty() {
		t.spareFrom(before)
		return false
	}
	for _, spot := range spots {
		t.settle(spot)
	}
	return true
}
