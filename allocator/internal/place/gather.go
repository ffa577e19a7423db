package place

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/allot/allot/domain"
)

// A gang that is to be together has a level for each such rule, from the tightest to the widest. An area of a level
// is the agents that agree in its subject and all wider ones, so a rack r1 in each of two blocks makes two areas.
// Past the last level, the one area is all agents.

// Levels returns how many levels have a subject, and the widest at which the gang may be placed.
func (a *Arrangement) Levels() (named, widest int) {
	widest = -1
	for i := range a.rules {
		if r := &a.rules[i]; r.gathers() {
			if r.Kind == domain.Together && widest < 0 {
				widest = named
			}
			named++
		}
	}
	if widest < 0 {
		widest = named
	}
	return named, widest
}

// subjectsOf returns those in which the agents of an area at a level agree.
func (a *Arrangement) subjectsOf(level int) (subjects []domain.Subject) {
	for i := range a.rules {
		if a.rules[i].gathers() {
			subjects = append(subjects, a.rules[i].Over)
		}
	}
	return subjects[level:]
}

// AreaOf appends a key of the host's area at a level. It reports false if the host
// has none, or if the set runs already and would not all be in that area.
func (a *Arrangement) AreaOf(h Host, level int, key []byte) ([]byte, bool) {
	isBound := false // by a tighter rule that is required. The gang never gets past that level, so a wider wish must bar nothing.
	for i := range a.rules {
		r := &a.rules[i]
		if !r.gathers() {
			continue
		}
		isBound = isBound || r.Kind == domain.Together
		if level--; level >= 0 {
			continue
		}
		locus, has := h.In(r.Over)
		isApart := r.anchors > 0 && (r.anchors > 1 || r.tally[locus].Staying == 0)
		lacksRequiredPlace := r.Kind == domain.Together && !has
		missesWish := !isBound && (!has || isApart)
		if lacksRequiredPlace || missesWish {
			return key, false
		}
		key = locus.appendTo(key)
	}
	return key, true
}

// Area is the agents of one place at some level, in the order in which they were given.
type Area[A any] struct {
	Agents []A
	// Slots is no less than the tasks that fit there.
	Slots int
}

// Areas sorts agents into those of a level, in the order of each one's first, and leaves out those on which
// the rules allow nothing. Slots says how many tasks may fit on an agent; if it is nil, none are counted.
func (r Rules[A]) Areas(level int, agents []A, slots func(A) int) []Area[A] {
	return r.areas(level, agents, slots, r.Room)
}

// AllAreas is Areas for a search that may evict the tasks for which the rules allow nothing on an agent.
func (r Rules[A]) AllAreas(level int, agents []A) []Area[A] {
	return r.areas(level, agents, nil, func(Host) int { return 1 })
}

func (r Rules[A]) areas(level int, agents []A, slots func(A) int, roomOn func(Host) int) (areas []Area[A]) {
	numbers := map[string]int{}
	var key []byte
	for _, agent := range agents {
		h := r.HostOf(agent)
		room, isIn := roomOn(h), false
		if key, isIn = r.AreaOf(h, level, key[:0]); !isIn || room == 0 {
			continue
		}
		number, isKnown := numbers[string(key)]
		if !isKnown {
			number = len(areas)
			numbers[string(key)] = number
			areas = append(areas, Area[A]{})
		}
		area := &areas[number]
		area.Agents = append(area.Agents, agent)
		if slots != nil {
			area.Slots += min(slots(agent), room)
		}
	}
	return areas
}

// AreasFor yields the areas of a level in which that many tasks may fit, those with least to spare first.
// Each has its agents in the order in which to fill them.
func (r Rules[A]) AreasFor(tasks, level int, agents []A, slots func(A) int) iter.Seq[[]A] {
	areas := slices.DeleteFunc(r.Areas(level, agents, slots), func(area Area[A]) bool { return area.Slots < tasks })
	slices.SortStableFunc(areas, func(a, b Area[A]) int { return cmp.Compare(a.Slots, b.Slots) })
	return func(yield func([]A) bool) {
		for _, area := range areas {
			if !yield(r.compact(level, area.Agents, slots)) {
				return
			}
		}
	}
}

// compact orders the agents of an area so that filling them in turn takes few areas of the level below: the roomiest first.
func (r Rules[A]) compact(level int, agents []A, slots func(A) int) (ordered []A) {
	if level == 0 {
		return agents
	}
	parts := r.Areas(level-1, agents, slots)
	slices.SortStableFunc(parts, func(a, b Area[A]) int { return cmp.Compare(b.Slots, a.Slots) })
	for _, part := range parts {
		ordered = append(ordered, r.compact(level-1, part.Agents, slots)...)
	}
	for _, agent := range agents {
		if _, isIn := r.AreaOf(r.HostOf(agent), level-1, nil); !isIn {
			ordered = append(ordered, agent)
		}
	}
	return ordered
}

// Slots returns no less than the tasks of need that fit within the bounds, but at most limit.
func (b *Bounds) Slots(need *Need, now time.Duration, limit int) int {
	return b.roomFor(need, now).times(&need.Size, limit)
}
