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
}

// Set is the tasks of a framework that have one name: see allocator.Request. A nil Set counts nothing.
type Set struct {
	owned
	all    *Sets
	agents map[*books.Agent]place.Count
	// tallies are agents summed up by the subjects that have been asked about.
	tallies map[domain.Subject]place.Tally
	// requests are its own, and watchers those whose rules name it.
	requests, watchers list.List[*Request]
	// away is how many of its tasks are: see drain.go.
	away int
	// moves is what the event in progress has changed on each agent. The set is in Sets.touched unless that is nil.
	moves map[*books.Agent]place.Count
	// isUnsettled says that its requests must be tried again even if nothing has moved.
	isUnsettled bool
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
	return s != nil && len(s.agents) == 0 && s.requests.HasOne() && s.requests.First() == r && s.watchers.IsEmpty()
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
		s = &Set{owned: key, all: all, agents: map[*books.Agent]place.Count{}}
		all.byName.Put(key, s)
	}
	s.Touch()
	return s
}

// Touch has the set looked at when the event ends.
func (s *Set) Touch() {
	if s != nil && s.moves == nil {
		s.moves = map[*books.Agent]place.Count{}
		s.all.touched = append(s.all.touched, s)
	}
}

// count notes that a task has come (+1) or gone (-1).
func (s *Set) count(ag *books.Agent, task place.Count, change int) {
	if s == nil {
		return
	}
	s.Touch()
	move := place.Count{}.Plus(task, change)
	s.moves[ag] = s.moves[ag].Plus(move, 1)
	s.agents[ag] = s.agents[ag].Plus(move, 1)
	if s.agents[ag] == (place.Count{}) {
		delete(s.agents, ag)
	}
	for over, tally := range s.tallies {
		tally.Add(ag.AsHost(), over, move)
	}
}

func (s *Set) isUsed() bool { return len(s.agents) > 0 || !s.requests.IsEmpty() || s.IsWatched() }

func (s *Set) tally(over domain.Subject) place.Tally {
	if s.tallies == nil {
		s.tallies = map[domain.Subject]place.Tally{}
	}
	if s.tallies[over] == nil {
		s.tallies[over] = s.tallyAnew(over)
	}
	return s.tallies[over]
}

func (s *Set) tallyAnew(over domain.Subject) place.Tally {
	tally := place.Tally{}
	for ag, count := range s.agents {
		tally.Add(ag.AsHost(), over, count)
	}
	return tally
}

// Rules are a request's placement rules, with the tasks that they count. Their Arrangement is nil if it has none.
type Rules = place.Rules[*books.Agent]

// RulesNow returns its rules, with the tasks that run or are on offer counted.
func (r *Request) RulesNow() Rules {
	if len(r.Rules) == 0 {
		return Rules{}
	}
	tallyOf := func(name string, over domain.Subject) place.Tally { return r.SetNamed(name).tally(over) }
	return Rules{Arrangement: place.Arrange(r.Rules, tallyOf), HostOf: (*books.Agent).AsHost}
}

// RulesLater is RulesNow for when the tasks that are recalled have left.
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
	r.inSets = make([]list.Link[*Request], 1+len(r.Rules))
	r.set.requests.Push(&r.inSets[0], r)
	for i, rule := range r.Rules {
		if rule.Set != "" {
			all.named(r.Seat.Framework, rule.Set).watchers.Push(&r.inSets[1+i], r)
		}
	}
}

func (all *Sets) leave(r *Request) {
	for i := range r.inSets {
		r.inSets[i].Remove()
	}
	r.set.Touch()
	for _, rule := range r.Rules {
		r.SetNamed(rule.Set).Touch()
	}
}

// HasChanged reports whether Settle has anything to do.
func (all *Sets) HasChanged() bool { return len(all.touched) > 0 }

// Settle ends each event. It lets drains go on, and calls wake for the requests whose rules may now say otherwise.
func (all *Sets) Settle(wake func(iter.Seq[*Request])) {
	for all.HasChanged() {
		touched := all.touched
		all.touched = nil
		for _, s := range touched {
			s.recallForDrains()
			s.wakeRequests(wake)
			s.moves, s.isUnsettled = nil, false
			if !s.isUsed() {
				all.byName.Delete(s.owned)
			}
		}
	}
}

// wakeRequests goes by what has moved on balance. A launch only turns a task on offer into one that runs, which concerns other sets alone.
func (s *Set) wakeRequests(wake func(iter.Seq[*Request])) {
	hasMoved, hasChanged := s.isUnsettled, s.isUnsettled
	for _, move := range s.moves {
		hasMoved = hasMoved || move.Present != 0 || move.Staying != 0
		hasChanged = hasChanged || move != place.Count{}
	}
	if hasMoved {
		wake(s.Requests())
	}
	if hasChanged {
		wake(s.Watchers())
	}
}
