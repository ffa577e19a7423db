package place

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// Survey asks how many tasks may fit in each area of an index. An area keeps its answer until one of
// its agents changes, so a gang that is to be together costs a look at each rack, and not at each agent.
type Survey[A any] struct {
	Need *Need
	Now  time.Duration
	// MostOnEach is how many tasks count on one agent.
	MostOnEach int
	// Allows says which agents count. Two surveys with one AllowsKey must agree in that, for as long as an agent does not change.
	Allows    func(A) bool
	AllowsKey string
}

// survey is what the answer to a Survey depends on, in an area where time does not matter.
type survey struct {
	size       Size
	mostOnEach int
	allowsKey  string
	// number is its place in the answers of each group.
	number int
}

// mostSurveys is how many a partition keeps the answers to.
const mostSurveys = 32

type answer[A any] struct {
	to    *survey
	slots int
	// first is the first agent that counts, or nil.
	first *Member[A]
	// isTimed says that some agent has a window, a booking or kept room. The answer then holds only for this need and time.
	isTimed bool
	need    Need
	now     time.Duration
}

// Areas yields those of a level in which that many tasks may fit, in the order of [Rules.AreasFor]. The rules must allow
// the same on each host: see [Arrangement.RoomOnEach]. The loop must change no agent.
func (ix *Index[A]) Areas(s *Survey[A], rules *Arrangement, level, tasks int) iter.Seq[Agents[A]] {
	p := ix.partitionBy(grouping{areasOf: rules.subjectsOf(level)})
	asked := p.surveyLike(survey{size: s.Need.Size, mostOnEach: s.MostOnEach, allowsKey: s.AllowsKey})
	roomy := make([]roomyArea[A], 0, len(p.list()))
	for _, group := range p.list() {
		if found := group.answerTo(asked, s); found.slots >= tasks {
			roomy = append(roomy, roomyArea[A]{group, found.slots, found.first})
		}
	}
	return func(yield func(Agents[A]) bool) {
		for area := range leastFirst(roomy, roomyArea[A].compare) {
			_, isIn := rules.AreaOf(area.Host(), level, nil)
			if isIn && rules.Room(area.Host()) > 0 && !yield(area.Agents()) {
				return
			}
		}
	}
}

type roomyArea[A any] struct {
	*Group[A]
	slots int
	first *Member[A]
}

func (a roomyArea[A]) compare(b roomyArea[A]) int {
	switch {
	case a.slots != b.slots || a.first == b.first:
		return cmp.Compare(a.slots, b.slots)
	case a.first.IsBefore(b.first):
		return -1
	}
	return +1
}

// leastFirst yields values in order. It sorts them only if the first will not do.
func leastFirst[T any](values []T, compare func(a, b T) int) iter.Seq[T] {
	return func(yield func(T) bool) {
		if len(values) > 0 && yield(slices.MinFunc(values, compare)) {
			slices.SortFunc(values, compare)
			slices.Values(values[1:])(yield)
		}
	}
}

// surveyLike returns the one that the groups may have answered. A new one takes the number of that least recently used.
func (p *partition[A]) surveyLike(like survey) *survey {
	at := slices.IndexFunc(p.surveys, func(s *survey) bool {
		return s.size == like.size && s.mostOnEach == like.mostOnEach && s.allowsKey == like.allowsKey
	})
	if at < 0 {
		like.number = len(p.surveys)
		if len(p.surveys) == mostSurveys {
			like.number, p.surveys = p.surveys[mostSurveys-1].number, p.surveys[:mostSurveys-1]
		}
		at, p.surveys = len(p.surveys), append(p.surveys, new(like))
	}
	found := p.surveys[at]
	copy(p.surveys[1:], p.surveys[:at])
	p.surveys[0] = found
	return found
}

func (g *Group[A]) answerTo(asked *survey, s *Survey[A]) *answer[A] {
	for len(g.answers) <= asked.number {
		g.answers = append(g.answers, answer[A]{})
	}
	known := &g.answers[asked.number]
	if known.to != asked || known.isTimed && (known.need != *s.Need || known.now != s.Now) {
		*known = answer[A]{to: asked, need: *s.Need, now: s.Now}
		known.count(g.Agents(), s)
	}
	return known
}

func (a *answer[A]) count(agents Agents[A], s *Survey[A]) {
	for m := range agents.membersWithRoomFor(&s.Need.Size) {
		bounds := &m.facts.Bounds
		a.isTimed = a.isTimed || bounds.isTimed()
		if bounds.MayFit(s.Need, s.Now) && s.Allows(m.agent) {
			a.slots += bounds.Slots(s.Need, s.Now, s.MostOnEach)
			a.first = cmp.Or(a.first, m)
		}
	}
}
