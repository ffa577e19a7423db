package job

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
)

// Sets is those of all frameworks.
type Sets struct {
	books  *books.Books
	byName index.Map[owned, Set]
	// touched has those that the event in progress has changed.
	touched []*Set
	// sized has those with a leastSize.
	sized map[*Set]bool
	// hung has their tasks that are counted as such: see hung.go.
	hung map[*books.Allocation]bool
}

// Set is the tasks of a framework that have one name: see allocator.Request. A nil Set counts nothing.
type Set struct {
	owned
	all   *Sets
	spots map[spot]place.Count
	// tallies are spots summed up in the ways that have been asked about.
	tallies []setTally
	// requests are its own, and watchers those whose rules name it.
	requests, watchers list.List[*Request]
	// waiting and offered are the sums of those of its requests.
	waiting, offered int
	// away is how many of its tasks have left, or been requested, with no launch to make up for them: see drain.go.
	away int
	// running counts its tasks that are not recalled, and unready those of them that await their report.
	running, unready int
	// leastSize is the size that the host has given it, or zero. spreadOver is what its rules last spread it over.
	leastSize  int
	spreadOver []domain.Subject
	// moves is what the event in progress has changed.
	moves moves
	// isTouched says that it is in Sets.touched.
	isTouched bool
	// isUnsettled says that its requests must be tried again even if nothing has moved.
	isUnsettled bool
}

// spot is where a set has tasks of one part.
type spot struct {
	agent *books.Agent
	part  string
}

func spotOf(al *books.Allocation) spot { return spot{al.Agent, al.Terms().Part} }

// tallied is a subject, and the part whose tasks are counted by it. With no part, all are.
type tallied struct {
	over domain.Subject
	part string
}

// setTally is the spots of a set, summed up in one way.
type setTally struct {
	by     tallied
	counts place.Tally
}

func (t setTally) add(at spot, count place.Count) {
	if t.by.part == "" || t.by.part == at.part {
		t.counts.Add(at.agent.AsHost(), t.by.over, count)
	}
}

var offeredTask = place.Count{Present: 1, Staying: 1}

// countOf returns how an allocation counts that is recalled for a cause, which may be zero.
func countOf(recalled books.Cause) place.Count {
	if recalled != 0 {
		return place.Count{Present: 1}
	}
	return place.Count{Present: 1, Staying: 1, Running: 1}
}

// Of returns the set of a task, or nil.
func (all *Sets) Of(al *books.Allocation) *Set {
	if name := al.Terms().Set; name != "" {
		return all.byName.Get(owned{al.Seat.Framework, name})
	}
	return nil
}

// hasOnly reports whether the set has no tasks, no request but one, and none that watches it.
func (s *Set) hasOnly(r *Request) bool {
	return s != nil && len(s.spots) == 0 && s.requests.HasOne() && s.requests.First() == r && s.watchers.IsEmpty()
}

// OwnSet returns nil unless it has one.
func (r *Request) OwnSet() *Set { return r.set }

// SetNamed returns the set that one of its rules names. That is its own if the name is empty.
func (r *Request) SetNamed(name string) *Set {
	if name == "" {
		return r.set
	}
	return r.all.Sets.byName.Get(owned{r.Seat.Framework, name})
}

// Requests yields its own.
func (s *Set) Requests() iter.Seq[*Request] { return s.requests.All() }

// Watchers yields the requests whose rules name it.
func (s *Set) Watchers() iter.Seq[*Request] { return s.watchers.All() }

// IsWatched reports whether there is any.
func (s *Set) IsWatched() bool { return s != nil && !s.watchers.IsEmpty() }

// named returns a framework's set, making it if need be.
func (all *Sets) named(fw *books.Framework, name string) *Set {
	key := owned{fw, name}
	s := all.byName.Get(key)
	if s == nil {
		s = &Set{owned: key, all: all, spots: map[spot]place.Count{}}
		all.byName.Put(key, s)
	}
	s.Touch()
	return s
}

// Touch has the set looked at when the event ends.
func (s *Set) Touch() {
	if s != nil && !s.isTouched {
		s.isTouched = true
		s.all.touched = append(s.all.touched, s)
	}
}

// count notes that a task has come (+1) or gone (-1).
func (s *Set) count(at spot, task place.Count, change int) {
	if s == nil {
		return
	}
	s.Touch()
	move := place.Count{}.Plus(task, change)
	s.moves.add(at.agent, move)
	s.running += move.Running
	place.CountIn(s.spots, at, move)
	for _, tally := range s.tallies {
		tally.add(at, move)
	}
}

func (s *Set) isUsed() bool {
	return len(s.spots) > 0 || s.leastSize > 0 || !s.requests.IsEmpty() || s.IsWatched()
}

func (s *Set) tally(by tallied) place.Tally {
	for _, kept := range s.tallies {
		if kept.by == by {
			return kept.counts
		}
	}
	s.tallies = append(s.tallies, s.tallyAnew(by))
	return s.tallies[len(s.tallies)-1].counts
}

func (s *Set) tallyAnew(by tallied) setTally {
	tally := setTally{by, place.Tally{}}
	for at, count := range s.spots {
		tally.add(at, count)
	}
	return tally
}

// Rules are a request's placement rules, with the tasks that they count. Their Arrangement is nil if it has none.
type Rules = place.Rules[*books.Agent]

// RulesNow returns its rules, with the tasks that run or are on offer counted.
func (r *Request) RulesNow() Rules { return r.arrange(r.talliesFor) }

// RulesIfEmpty is RulesNow for a cluster with no tasks.
func (r *Request) RulesIfEmpty() Rules { return r.arrange(func(string) place.Tallies { return nil }) }

func (r *Request) arrange(talliesFor func(part string) place.Tallies) Rules {
	if !r.HasRules() {
		return Rules{}
	}
	whole := place.Arrange(r.Rules, talliesFor(""))
	for i := range r.Parts {
		part := &r.Parts[i]
		whole.AddPart(part.Name, place.Arrange(part.Rules, talliesFor(part.Name)))
	}
	return Rules{Arrangement: whole, HostOf: (*books.Agent).AsHost}
}

// talliesFor is for the rules of a part, which count all of another set, and of their own only that part.
func (r *Request) talliesFor(part string) place.Tallies {
	return func(set string, over domain.Subject) place.Tally {
		if set == "" {
			return r.set.tally(tallied{over, part})
		}
		return r.SetNamed(set).tally(tallied{over: over})
	}
}

// RulesLater is RulesNow for when the tasks that are leaving have left.
func (r *Request) RulesLater() Rules {
	rules := r.RulesNow()
	if rules.Arrangement != nil {
		rules.Foresee()
	}
	return rules
}

// SiteChanged must follow any change to an agent's site, as its tasks may now be in other places.
func (all *Sets) SiteChanged(ag *books.Agent) {
	recount := func(s *Set) {
		if s != nil {
			s.tallies, s.isUnsettled = nil, true
			s.Touch()
		}
	}
	for al := range ag.Allocations() {
		recount(all.Of(al))
	}
	for _, placed := range PlacementsOf(slices.Collect(ag.Offers())) {
		recount(Of(placed).set)
	}
}

func (all *Sets) join(r *Request) {
	if r.Set == "" {
		return
	}
	r.set = all.named(r.Seat.Framework, r.Set)
	r.set.noteSpread(r)
	rules := slices.Collect(r.EachRule)
	r.inSets = make([]list.Link[*Request], 1+len(rules))
	r.set.requests.Push(&r.inSets[0], r)
	r.set.countRequested(r.waiting, r.offered)
	for i, rule := range rules {
		if rule.Set != "" {
			all.named(r.Seat.Framework, rule.Set).watchers.Push(&r.inSets[1+i], r)
		}
	}
}

// isInItsSet is true from join to leave.
func (r *Request) isInItsSet() bool { return len(r.inSets) > 0 && r.inSets[0].IsLinked() }

func (all *Sets) leave(r *Request) {
	if r.isInItsSet() {
		r.set.countRequested(-r.waiting, -r.offered)
	}
	for i := range r.inSets {
		r.inSets[i].Remove()
	}
	r.set.Touch()
	for rule := range r.EachRule {
		r.SetNamed(rule.Set).Touch()
	}
}
