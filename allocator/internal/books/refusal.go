package books

import (
	"iter"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/filter"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/resources"
)

// Refusals are those on one agent: the filters of seats, and the turns that they have had.
type Refusals struct {
	set   filter.Set[*refusal]
	round *round // nil while nobody has had a turn
}

// refusal is a filter.
type refusal struct {
	filter.Entry[*refusal]
	seat   *Seat
	agent  *Agent
	onSeat list.Link[*refusal]
	expiry Timer
}

func (st *Seat) inFilters() filter.Seat { return filter.Seat(st.bit - 1) }

// IsEmpty reports whether there is no filter, and nobody has had a turn.
func (all *Refusals) IsEmpty() bool { return all.set.Len() == 0 && all.round == nil }

func (all *Refusals) of(st *Seat) iter.Seq[*filter.Entry[*refusal]] {
	return all.set.Of(st.inFilters())
}

// Against returns how a seat has refused to be offered some resources.
func (all *Refusals) Against(st *Seat, offered resources.Resources) obstacle.Kind {
	switch {
	case all.IsEmpty():
		return obstacle.None
	case all.set.Refuses(st.inFilters(), offered):
		return obstacle.Filtered
	case all.HadTurn(st):
		return obstacle.HadTurn
	}
	return obstacle.None
}

// HasFilterOf reports whether a seat has one.
func (all *Refusals) HasFilterOf(st *Seat) bool { return all.set.Has(st.inFilters()) }

// HasAnyOf reports whether a seat has a filter, or has had its turn.
func (all *Refusals) HasAnyOf(st *Seat) bool { return all.HasFilterOf(st) || all.HadTurn(st) }

// CoverTask reports whether a seat has a filter that a task would fit in. Which ports or
// reservations it would get does not count, so that less room never gets a task past a filter.
func (all *Refusals) CoverTask(st *Seat, shape resources.Quantities) bool {
	for entry := range all.of(st) {
		if entry.Refused.Counts().Contains(shape) {
			return true
		}
	}
	return false
}

// CoverOnlySomeOf reports whether a filter has members of ranges or sets, but not all of these.
func (all *Refusals) CoverOnlySomeOf(members resources.Resources) bool {
	for entry := range all.set.All {
		if entry.Refused.Has(items.HasMembers) && !entry.Refused.Contains(members) {
			return true
		}
	}
	return false
}

// Until returns when the last of a seat's filters that contain some resources ends.
func (all *Refusals) Until(st *Seat, refused resources.Resources) (until time.Duration) {
	for entry := range all.of(st) {
		coversTask := st.subscription.OnRequest && entry.Refused.Counts().Contains(refused.Counts())
		if coversTask || entry.Refused.Contains(refused) {
			until = max(until, entry.Value.expiry.At())
		}
	}
	return until
}

// Learn notes that a seat refuses all that it could take of what is free.
func (all *Refusals) Learn(st *Seat, free resources.Resources) { all.set.Learn(st.inFilters(), free) }

// Rebase must precede RefusesAll. It forgets what has been learnt, if more is free than then.
func (all *Refusals) Rebase(free resources.Resources) { all.set.Rebase(free) }

// RefusesAll reports whether Learn has been told of the seat.
func (all *Refusals) RefusesAll(st *Seat) bool { return all.set.RefusesAll(st.inFilters()) }

// refuse adds a filter, unless its length is zero. It lasts for at least the allocation interval, so that it affects a cycle.
func (st *Seat) refuse(ag *Agent, refused resources.Resources, length time.Duration) {
	if length == 0 || refused.IsEmpty() {
		return
	}
	until := ag.books.In(max(length, ag.books.Settings.Interval))
	// Filters that the new one covers go, so that they cannot pile up.
	for old := range ag.Refusals.of(st) {
		if old.Value.expiry.At() <= until && refused.Contains(old.Refused) {
			old.Value.drop()
		}
	}
	st.addFilter(ag, refused, until)
}

func (st *Seat) addFilter(ag *Agent, refused resources.Resources, until time.Duration) {
	r := &refusal{seat: st, agent: ag}
	r.Seat, r.Refused, r.Value = st.inFilters(), refused, r
	st.refusals.Push(&r.onSeat, r)
	ag.Refusals.set.Add(&r.Entry)
	ag.books.Alarms.Set(&r.expiry, until, r)
	ag.books.Agents.filters++
}

// Ring implements Alarm.
func (r *refusal) Ring() { r.drop() }

func (r *refusal) drop() {
	ag, b := r.agent, r.agent.books
	r.onSeat.Remove()
	ag.Refusals.set.Remove(&r.Entry)
	b.Alarms.Stop(&r.expiry)
	b.Agents.filters--
	b.watcher.RefusalEnded(ag, true)
}

func (st *Seat) dropRefusals() {
	for r := range st.refusals.All() {
		r.drop()
	}
	for t := range st.turns.All() {
		t.drop()
	}
}

func (ag *Agent) dropRefusals() {
	for _, entry := range slices.Collect(ag.Refusals.set.All) {
		entry.Value.drop()
	}
	ag.StartRound()
}
