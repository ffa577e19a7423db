package place

import (
	"cmp"
	"math"

	"github.com/allot/allot/domain"
)

// Host is an agent as placement rules see it.
type Host struct {
	ID   string
	Site *domain.Site
}

// Locus is one value of a subject, such as a rack.
type Locus struct{ region, value string }

// In returns the host's locus, and false if it lacks the subject.
func (h Host) In(over domain.Subject) (Locus, bool) {
	value, has := h.Site.Get(over)
	switch over {
	case domain.Hostname:
		return Locus{value: cmp.Or(value, h.ID)}, true
	case domain.Zone:
		return Locus{h.Site.Domain.Region, value}, has
	default:
		return Locus{value: value}, has
	}
}

// Count is the tasks of a set somewhere.
type Count struct {
	// Present is those that run or are on offer, Staying those of them that are not recalled, and Running the staying that run.
	Present, Staying, Running int
}

// Plus returns the sum, with other taken that many times.
func (c Count) Plus(other Count, times int) Count {
	return Count{c.Present + times*other.Present, c.Staying + times*other.Staying, c.Running + times*other.Running}
}

// Tally is where the tasks of a set are, by one subject. It has no entry for a locus without any.
type Tally map[Locus]Count

// Add counts tasks on a host, or takes them off if the count is negative.
func (t Tally) Add(h Host, over domain.Subject, count Count) {
	locus, has := h.In(over)
	if !has {
		return
	}
	t[locus] = t[locus].Plus(count, 1)
	if t[locus] == (Count{}) {
		delete(t, locus)
	}
}

// Arrangement applies the rules of a request, while its tasks are placed one by one. Every
// search for room asks it: for what is free now, for a hold, for victims, and on the empty cluster.
//
// Taking tasks wherever there is room finds a way if there is one, so long as the places of
// the AtMost rules nest, as hosts do in racks. Where they cross, it may miss one.
type Arrangement struct {
	rules []rule
	// planned is how many of placed stay at a Reset.
	placed  []Host
	planned int
}

type rule struct {
	domain.Rule
	tally Tally         // of the set that it is about
	added map[Locus]int // by Arrangement.placed
	lost  map[Locus]int // by Arrangement.Lose
	// anchors is how many loci the set has staying tasks in, for a rule that keeps it together.
	anchors int
	// foresees says that the tasks which are recalled count as gone.
	foresees bool
}

func (r *rule) gathers() bool { return r.Kind == domain.Together || r.Kind == domain.PreferTogether }

// Arrange returns the arrangement for valid rules, each with its subject filled in. TallyOf returns where a set's tasks
// are; the empty name is the request's own. If it is nil the cluster is empty, and other sets are taken to be where they suit.
func Arrange(rules []domain.Rule, tallyOf func(set string, over domain.Subject) Tally) *Arrangement {
	a := &Arrangement{rules: make([]rule, 0, len(rules))}
	for _, given := range rules {
		r := rule{Rule: given}
		if tallyOf != nil {
			r.tally = tallyOf(r.Set, r.Over)
		} else if r.Set != "" {
			continue
		}
		if r.gathers() {
			for _, count := range r.tally {
				r.anchors += min(count.Staying, 1)
			}
		}
		a.rules = append(a.rules, r)
	}
	return a
}

// Foresee has the tasks that are recalled count as gone. That is for a plan, whose tasks start later.
func (a *Arrangement) Foresee() {
	for i := range a.rules {
		a.rules[i].foresees = true
	}
}

// Lose counts a running task of a set as gone from a host (+1), or as there again (-1). The set is named as in the rules.
func (a *Arrangement) Lose(set string, h Host, change int) {
	for i := range a.rules {
		r := &a.rules[i]
		if locus, has := h.In(r.Over); has && r.Set == set {
			if r.lost == nil {
				r.lost = map[Locus]int{}
			}
			r.lost[locus] += change
		}
	}
}

// IsBarredBy reports whether a set's task on one host is among those that leave another host no room.
func (a *Arrangement) IsBarredBy(h Host, set string, other Host) bool {
	for i := range a.rules {
		r := &a.rules[i]
		locus, has := h.In(r.Over)
		otherLocus, otherHas := other.In(r.Over)
		isBeside := has && otherHas && locus == otherLocus
		isRepelled := r.Kind == domain.AtMost || r.Kind == domain.AwayFrom
		if isBeside && isRepelled && r.Set == set && r.room(h) == 0 {
			return true
		}
	}
	return false
}

// Add counts a task on a host.
func (a *Arrangement) Add(h Host) {
	a.placed = append(a.placed, h)
	a.count(h, +1)
}

// Plan counts a task that room is kept for. It must come before any Add, and stays at a Reset.
func (a *Arrangement) Plan(h Host) {
	a.Add(h)
	a.planned++
}

// Reset undoes each Add.
func (a *Arrangement) Reset() {
	for _, h := range a.placed[a.planned:] {
		a.count(h, -1)
	}
	a.placed = a.placed[:a.planned]
}

func (a *Arrangement) count(h Host, change int) {
	for i := range a.rules {
		r := &a.rules[i]
		if locus, has := h.In(r.Over); has && (r.Kind == domain.AtMost || r.Kind == domain.Evenly) {
			if r.added == nil {
				r.added = map[Locus]int{}
			}
			r.added[locus] += change
		}
	}
}

// Room returns how many more tasks the rules allow on a host.
func (a *Arrangement) Room(h Host) int {
	room := math.MaxInt
	for i := 0; i < len(a.rules) && room > 0; i++ {
		room = min(room, a.rules[i].room(h))
	}
	return room
}

// Broken returns the first rule that allows no task on a host.
func (a *Arrangement) Broken(h Host) (domain.Rule, bool) {
	for i := range a.rules {
		if a.rules[i].room(h) == 0 {
			return a.rules[i].Rule, true
		}
	}
	return domain.Rule{}, false
}

func (r *rule) room(h Host) int {
	if r.Kind == domain.Evenly || r.Kind == domain.PreferTogether {
		return math.MaxInt
	}
	locus, has := h.In(r.Over)
	var allows bool
	there := r.tally[locus]
	if r.foresees {
		there.Present = there.Staying
	}
	there.Present -= r.lost[locus]
	there.Running -= r.lost[locus]
	switch {
	case !has:
		allows = r.Kind == domain.AwayFrom
	case r.Kind == domain.AtMost:
		return max(r.Count-there.Present-r.added[locus], 0)
	case r.Kind == domain.With:
		allows = there.Running > 0
	case r.Kind == domain.AwayFrom:
		allows = there.Present == 0
	default:
		allows = r.anchors == 0 || there.Staying > 0
	}
	if allows {
		return math.MaxInt
	}
	return 0
}

// SpreadsOver returns the subject of the first Evenly rule, or nothing.
func (a *Arrangement) SpreadsOver() domain.Subject {
	for i := range a.rules {
		if a.rules[i].Kind == domain.Evenly {
			return a.rules[i].Over
		}
	}
	return ""
}

// Crowding appends the set's tasks in the host's locus for each Evenly rule. The least, as slices
// compare, is the best. Tasks that are recalled do not count, so that a replacement goes where the gap is.
func (a *Arrangement) Crowding(h Host, crowding []int) []int {
	for i := range a.rules {
		r := &a.rules[i]
		if r.Kind != domain.Evenly {
			continue
		}
		if locus, has := h.In(r.Over); has {
			crowding = append(crowding, r.tally[locus].Staying+r.added[locus])
		} else {
			crowding = append(crowding, math.MaxInt)
		}
	}
	return crowding
}

// Rules is an arrangement for agents of type A. The zero value allows everything.
type Rules[A any] struct {
	*Arrangement
	HostOf func(A) Host
}

// RoomOn returns how many more tasks may go on an agent.
func (r Rules[A]) RoomOn(agent A) int {
	if r.Arrangement == nil {
		return math.MaxInt
	}
	return r.Room(r.HostOf(agent))
}

// Take counts a task on an agent, unless it reports that there is no room.
func (r Rules[A]) Take(agent A) bool {
	if r.Arrangement == nil {
		return true
	}
	hasRoom := r.RoomOn(agent) > 0
	if hasRoom {
		r.Add(r.HostOf(agent))
	}
	return hasRoom
}

// Restart undoes each Take.
func (r Rules[A]) Restart() {
	if r.Arrangement != nil {
		r.Reset()
	}
}
