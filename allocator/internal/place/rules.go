package place

import (
	"math"

	"github.com/allot/allot/domain"
)

// Arrangement applies the rules of a request, while its tasks are placed one by one. Every
// search for room asks it: for what is free now, for a hold, for victims, and on the empty cluster.
//
// Taking tasks wherever there is room finds a way if there is one, so long as the places of
// the AtMost rules nest, as hosts do in racks. Where they cross, it may miss one.
//
// A gang of unlike parts has an arrangement for the whole, and within that one for each part: see [Rules.OfPart].
type Arrangement struct {
	rules  []rule
	placed []Host

	// parts are those within a gang's. Each has the name of its part, and the gang's as its whole.
	parts []*Arrangement
	name  string
	whole *Arrangement
}

type rule struct {
	domain.Rule
	tally Tally         // of the set that it is about
	added map[Locus]int // by Arrangement.Add and Plan
	lost  map[Locus]int // by Arrangement.Lose
	// anchors is how many loci the set has staying tasks in, for a rule that keeps it together.
	anchors int
	// joined is how many tasks have been added under a Together rule, all of them in joinedIn.
	joined   int
	joinedIn Locus
	// foresees says that the tasks which are recalled count as gone.
	foresees bool
}

func (r *rule) gathers() bool { return r.Kind == domain.Together || r.Kind == domain.PreferTogether }

// Arrange returns the arrangement for valid rules, each with its subject filled in.
// If tallyOf is nil the cluster is empty, and other sets are taken to be where they suit.
func Arrange(rules []domain.Rule, tallyOf Tallies) *Arrangement {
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

// AddPart puts the arrangement of a part within that of its gang.
func (a *Arrangement) AddPart(name string, part *Arrangement) {
	part.name, part.whole = name, a
	a.parts = append(a.parts, part)
}

// part returns a itself for a name that is none of its parts', such as the empty one.
func (a *Arrangement) part(name string) *Arrangement {
	for _, part := range a.parts {
		if part.name == name {
			return part
		}
	}
	return a
}

// Foresee has the tasks that are leaving count as gone. That is for a plan, whose tasks start later.
func (a *Arrangement) Foresee() {
	for i := range a.rules {
		a.rules[i].foresees = true
	}
	for _, part := range a.parts {
		part.Foresee()
	}
}

// Replica is a running task that rules may count.
type Replica struct {
	// Set is as the rules name it.
	Set, Part string
	Host      Host
}

// counts reports whether one of its rules is about a task. Those of a part pass over the rest of their own set.
func (a *Arrangement) counts(r *rule, task Replica) bool {
	isOfOtherPart := a.whole != nil && task.Set == "" && task.Part != a.name
	return r.Set == task.Set && !isOfOtherPart
}

// Lose counts a running task as gone (+1), or as there again (-1).
func (a *Arrangement) Lose(task Replica, change int) {
	for _, part := range a.parts {
		part.Lose(task, change)
	}
	for i := range a.rules {
		r := &a.rules[i]
		if locus, has := task.Host.In(r.Over); has && a.counts(r, task) {
			if r.lost == nil {
				r.lost = map[Locus]int{}
			}
			r.lost[locus] += change
		}
	}
}

// IsBarredBy reports whether a running task is among those that leave a host no room.
func (a *Arrangement) IsBarredBy(h Host, task Replica) bool {
	for i := range a.rules {
		r := &a.rules[i]
		locus, has := h.In(r.Over)
		otherLocus, otherHas := task.Host.In(r.Over)
		isBeside := has && otherHas && locus == otherLocus
		isRepelled := r.Kind == domain.AtMost || r.Kind == domain.AwayFrom
		if isBeside && isRepelled && a.counts(r, task) && r.room(h) == 0 {
			return true
		}
	}
	return a.whole != nil && a.whole.IsBarredBy(h, task)
}

// Add counts a task on a host.
func (a *Arrangement) Add(h Host) {
	a.placed = append(a.placed, h)
	a.count(h, +1)
	a.join(h, +1)
	if a.whole != nil {
		a.whole.Add(h)
	}
}

// dropLast undoes the last Add.
func (a *Arrangement) dropLast() {
	h := a.placed[len(a.placed)-1]
	a.placed = a.placed[:len(a.placed)-1]
	a.count(h, -1)
	a.join(h, -1)
	if a.whole != nil {
		a.whole.dropLast()
	}
}

// Plan counts a task of a part that room is kept for. It must come before any Add, and stays at a Reset.
func (a *Arrangement) Plan(h Host, part string) {
	a.count(h, +1)
	if within := a.part(part); within != a {
		within.count(h, +1)
	}
}

// Reset undoes each Add. For a part, no other may have added a task since its first.
func (a *Arrangement) Reset() {
	for _, part := range a.parts {
		part.Reset()
	}
	for len(a.placed) > 0 {
		a.dropLast()
	}
}

// join ties the tasks that follow to the place of the first, where they are to be together.
func (a *Arrangement) join(h Host, change int) {
	for i := range a.rules {
		if r := &a.rules[i]; r.Kind == domain.Together {
			r.joinedIn, _ = h.In(r.Over)
			r.joined += change
		}
	}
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
	if a.whole != nil {
		room = a.whole.Room(h)
	}
	for i := 0; i < len(a.rules) && room > 0; i++ {
		room = min(room, a.rules[i].room(h))
	}
	return room
}

// RoomIn is Room by the rules over one subject alone, which say the same of all hosts in a place.
func (a *Arrangement) RoomIn(over domain.Subject, h Host) int {
	room := math.MaxInt
	if a.whole != nil {
		room = a.whole.RoomIn(over, h)
	}
	for i := range a.rules {
		if r := &a.rules[i]; r.Over == over {
			room = min(room, r.room(h))
		}
	}
	return room
}

// RoomOnEach returns how many tasks the rules allow on each host of any area in which they allow
// some. It reports false if that may differ from host to host, as where it depends on tasks that run.
func (a *Arrangement) RoomOnEach() (room int, isSame bool) {
	room = math.MaxInt
	for i := range a.rules {
		r := &a.rules[i]
		countsTasks := len(r.tally)+len(r.added) > 0
		switch {
		case r.gathers() || r.Kind == domain.Evenly || r.Kind == domain.AwayFrom && !countsTasks:
		case r.Kind == domain.AtMost && r.Over == domain.Hostname && !countsTasks:
			room = min(room, r.Count)
		default:
			return 0, false
		}
	}
	return room, a.whole == nil
}

// Broken returns the first rule that allows no task on a host.
func (a *Arrangement) Broken(h Host) (domain.Rule, bool) {
	for i := range a.rules {
		if a.rules[i].room(h) == 0 {
			return a.rules[i].Rule, true
		}
	}
	if a.whole != nil {
		return a.whole.Broken(h)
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
		there.Present = there.Staying + there.Hung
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
		isWithRunning := r.anchors == 0 || there.Staying > 0
		allows = isWithRunning && (r.joined == 0 || r.joinedIn == locus)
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
	if a.whole != nil {
		return a.whole.SpreadsOver()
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
	if a.whole != nil {
		return a.whole.Crowding(h, crowding)
	}
	return crowding
}

// Rules is an arrangement for agents of type A. The zero value allows everything.
type Rules[A any] struct {
	*Arrangement
	HostOf func(A) Host
}

// OfPart returns the rules for the tasks of one part. Those of the whole bind and count them too, but
// only its own have areas: see [Arrangement.Levels]. A request without parts has one with no name.
func (r Rules[A]) OfPart(name string) Rules[A] {
	if r.Arrangement != nil {
		r.Arrangement = r.part(name)
	}
	return r
}

// Gathers reports whether a rule wants the tasks together.
func (r Rules[A]) Gathers() bool {
	if r.Arrangement == nil {
		return false
	}
	named, _ := r.Levels()
	return named > 0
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
