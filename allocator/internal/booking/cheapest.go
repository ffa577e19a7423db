package booking

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/timeline"
)

// This file orders the agents for a booking whose notice has begun, so that least is lost.

// option is an agent that could have some of a booking's tasks.
type option struct {
	agent *books.Agent
	tasks int
	// isCleared says that others have been recalled there for the booking already.
	isCleared bool
	victims   []*books.Allocation
	// alone is its cost if no other agent were taken.
	alone preempt.Cost
}

func (o option) compare(other option) int {
	switch {
	case o.isCleared == other.isCleared:
		return o.alone.PerTask(o.tasks).Compare(other.alone.PerTask(other.tasks))
	case o.isCleared:
		return -1
	}
	return 1
}

// run is some options in the order in which they would be taken, and what those cost that the booking would need.
type run struct {
	options []option
	cleared int
	cost    preempt.Cost
}

// cheapestFirst returns the agents that could have any of its tasks.
func (s *search) cheapestFirst() (agents []*books.Agent) {
	options := map[*books.Agent]option{}
	for ag := range s.ownAgentsFirst {
		if o, fits := s.optionOn(ag); fits {
			options[ag] = o
			agents = append(agents, ag)
		}
	}
	slices.SortStableFunc(agents, func(a, b *books.Agent) int { return options[a].compare(options[b]) })

	var runs []run
	for _, area := range s.areasOf(agents) {
		runs = append(runs, s.runOf(list.Mapped(area, func(ag *books.Agent) option { return options[ag] })))
	}
	slices.SortStableFunc(runs, func(a, b run) int {
		return cmp.Or(cmp.Compare(b.cleared, a.cleared), a.cost.Compare(b.cost))
	})
	agents = nil
	for _, r := range runs {
		agents = append(agents, list.Mapped(r.options, func(o option) *books.Agent { return o.agent })...)
	}
	return agents
}

// areasOf splits agents into the areas, such as racks, of tasks that are to be together. Other tasks have one area.
func (s *search) areasOf(agents []*books.Agent) [][]*books.Agent {
	rules := s.rules()
	if !rules.Gathers() {
		return [][]*books.Agent{agents}
	}
	_, widest := rules.Levels()
	return list.Mapped(rules.Areas(widest, agents, nil), func(area place.Area[*books.Agent]) []*books.Agent {
		return area.Agents
	})
}

func (s *search) optionOn(ag *books.Agent) (o option, fits bool) {
	f := place.Fitting[*books.Agent]{Task: s.task(), Tasks: s.spec.Count, Rules: s.rules()}
	if f.Fill(ag, s.roomOn(ag)); len(f.Spots) == 0 {
		return o, false
	}
	o = option{agent: ag, tasks: len(f.Spots)}
	isOwn := func(r timeline.BookedRoom) bool { return r.Booking == s.own }
	if o.isCleared = s.own.IsLive && slices.ContainsFunc(s.calendar.On(ag), isOwn); o.isCleared {
		return o, true
	}
	room := place.Merge(list.Mapped(f.Spots, place.ChoiceOf))[0].Room
	lacking, isCut := s.lackOn(ag, s.own, s.neededOn(ag, s.own, room, s.own.End))
	tenants := s.tenants()
	o.victims = preempt.VictimsFor(tenants, lacking)
	o.alone = preempt.NewToll(tenants).Take(o.victims...)
	if isCut || !s.plans.PaidFor(ag, nil).IsEmpty() {
		o.alone.Waits = 1
	}
	return o, true
}

// runOf takes sorted options until the booking has enough. Each time it takes the cheapest beside those taken
// so far: the other agents of an evicted gang are free, and a second replica may be beyond its set's budget.
func (s *search) runOf(options []option) (r run) {
	taken := preempt.NewToll(s.tenants())
	priced := func(o option) option {
		if !taken.IsEmpty() && slices.ContainsFunc(o.victims, isTiedToOthers) {
			waits := o.alone.Waits
			o.alone = taken.Price(o.victims...)
			o.alone.Waits = waits
		}
		return o
	}
	for left := s.spec.Count; left > 0 && len(options) > 0; {
		at, best := 0, priced(options[0])
		for i, o := range options[:min(len(options), mostRepriced)] {
			if o = priced(o); o.compare(best) < 0 {
				at, best = i, o
			}
		}
		taken.Take(best.victims...)
		r.options, r.cost = append(r.options, best), r.cost.Plus(best.alone)
		if best.isCleared {
			r.cleared += min(best.tasks, left)
		}
		left -= best.tasks
		copy(options[1:], options[:at])
		options = options[1:]
	}
	r.options = append(r.options, options...)
	return r
}

// mostRepriced bounds how many of the next options are compared at each step.
const mostRepriced = 128

// isTiedToOthers reports whether what a victim costs depends on who else goes.
func isTiedToOthers(al *books.Allocation) bool { return al.Group() != nil || al.Terms().Set != "" }
