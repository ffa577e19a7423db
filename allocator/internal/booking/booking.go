// Package booking decides which bookings are accepted, on which agents, and what must be cleared for them.
// Package preempt says who goes for that. Package timeline keeps them, and says what they leave to others.
// The planner serves the requests that name one.
//
// A booking has its agents from the day that it is made, which proves that it can be kept. Others use them meanwhile.
// When its notice begins it chooses again, where least work is lost, and has the tasks there recalled.
//
// Invariant, between events: unless a booking is short, its room is in the totals of active agents, beside that
// of the bookings which it overlaps and of the tasks that cannot be evicted, and no window there overlaps it.
package booking

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/reclaim"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// MaxBookings is the most that there are at one time.
const MaxBookings = 100_000

// Notifier is told of a booking that has become short, or is so no more.
type Notifier interface{ BookingChanged(*timeline.Booking) }

// Desk looks after the bookings of one allocator. Make one with [New].
type Desk struct {
	books      *books.Books
	requests   *job.Requests
	planner    *planner.Planner
	plans      *timeline.Timeline
	calendar   *timeline.Calendar
	notifier   Notifier
	agentsByID func() iter.Seq[*books.Agent]

	// touched are looked at when the event ends. They are true if their room may be gone.
	touched map[*timeline.Booking]bool
	short   map[*timeline.Booking]bool
}

// New returns one with no bookings.
func New(b *books.Books, requests *job.Requests, p *planner.Planner, rc *reclaim.Reclaimer, notifier Notifier) *Desk {
	return &Desk{
		books: b, requests: requests, planner: p, plans: p.Plans, calendar: &p.Plans.Calendar, notifier: notifier,
		agentsByID: rc.AgentsByID, touched: map[*timeline.Booking]bool{}, short: map[*timeline.Booking]bool{},
	}
}

// Book adds a booking, or replaces the one with its id. If it is refused, it changes nothing and says why.
func (d *Desk) Book(spec *timeline.BookingSpec) (*Refusal, error) {
	old := d.calendar.Get(spec.ID)
	if err := d.check(spec, old); err != nil {
		return nil, err
	}
	spec.TakeInAlone()
	d.planner.Start()
	rooms, refusal := d.admit(spec, old)
	if refusal != nil {
		refusal.Earliest = d.earliest(spec, old)
		return refusal, nil
	}
	b := &timeline.Booking{BookingSpec: *spec}
	if old != nil {
		// It does not choose again, as that could take it away from its tasks, and from the room
		// that was cleared for it.
		b.IsLive = old.IsLive && spec.LiveFrom() <= d.books.Now()
		d.remove(old)
	}
	d.add(b)
	d.move(b, rooms)
	return nil, nil
}

// check takes a start that has passed only for a booking that is changed after it has begun.
func (d *Desk) check(spec *timeline.BookingSpec, old *timeline.Booking) error {
	now := d.books.Now()
	switch {
	case spec.Start < now && (old == nil || old.Start != spec.Start):
		return check.Invalidf("booking", "%q starts at %v, and it is %v already", spec.ID, spec.Start, now)
	case spec.End <= now:
		return check.Invalidf("booking", "%q ends at %v, and it is %v already", spec.ID, spec.End, now)
	case old == nil && d.calendar.Len() == MaxBookings:
		return fmt.Errorf("booking %q is %w: there are %d already", spec.ID, check.ErrOverflow, MaxBookings)
	}
	return nil
}

// Cancel removes a booking. Its tasks run on, and its requests wait, as any others.
func (d *Desk) Cancel(b *timeline.Booking) { d.remove(b) }

func (d *Desk) add(b *timeline.Booking) {
	d.calendar.Add(b)
	d.planner.Booked.BookingChanged(b.ID)
	d.touch(b)
}

func (d *Desk) remove(b *timeline.Booking) {
	d.books.Alarms.Stop(&b.Timer)
	d.calendar.Remove(b)
	d.planner.Booked.BookingChanged(b.ID)
	delete(d.touched, b)
	delete(d.short, b)
	d.RoomMayHaveGrown()
}

func (d *Desk) touch(b *timeline.Booking) {
	if _, isTouched := d.touched[b]; !isTouched {
		d.touched[b] = false
	}
}

// AgentUsed is for a change to what is free, or is leaving, on an agent.
func (d *Desk) AgentUsed(ag *books.Agent) {
	for _, room := range d.calendar.On(ag) {
		if room.IsLive {
			d.touch(room.Booking)
		}
	}
}

// AgentChanged is for an agent that may be able to keep other bookings than before.
func (d *Desk) AgentChanged(ag *books.Agent) {
	for _, room := range d.calendar.On(ag) {
		d.touched[room.Booking] = true
	}
	d.RoomMayHaveGrown()
}

// TaskChanged is for one that has been launched or updated, or that ends.
func (d *Desk) TaskChanged(al *books.Allocation) {
	if d.calendar.IsEmpty() || !al.MustStay() && d.calendar.OfTask(al) == nil {
		return
	}
	d.AgentChanged(al.Agent)
	if al.IsProtected() {
		d.QuotaChanged()
	}
	if g := al.Group(); g != nil && al.IsProtected() && g.Protected() <= 1 {
		for member := range g.Members() { // it keeps them all from being evicted, or did
			d.AgentChanged(member.Agent)
		}
	}
}

// QuotaChanged is for a change to what roles may have, or may protect.
// Live bookings may then want other tasks recalled.
func (d *Desk) QuotaChanged() {
	for _, b := range d.calendar.Live() {
		d.touch(b)
	}
}

// RoleUsed is for a role that has launched a task, or given something back. Under a limit, that bears on which of a
// booking's requests can start, and on who may go for them.
func (d *Desk) RoleUsed(r *books.Role) {
	for _, b := range d.calendar.Live() {
		for limiter := range timeline.Limiters(r) {
			if resources.RoleWithin(b.Role, limiter.Name) || resources.RoleWithin(limiter.Name, b.Role) {
				d.touch(b)
			}
		}
	}
}

// ReplicaChanged is for a task that may have brought a set back within its budget.
func (d *Desk) ReplicaChanged(al *books.Allocation) {
	if al.Terms().Set == "" {
		return
	}
	for _, b := range d.calendar.Live() {
		if d.books.Now() < d.lastCall(b) {
			d.touch(b)
		}
	}
}

// RoomMayHaveGrown has the bookings that are short look again.
func (d *Desk) RoomMayHaveGrown() {
	for b := range d.short {
		d.touched[b] = true
	}
}

// alarm is that of a booking's timer.
type alarm struct {
	desk    *Desk
	booking *timeline.Booking
}

// Ring implements books.Alarm.
func (a alarm) Ring() { a.desk.touch(a.booking) }

// Settle ends each event. It reports whether it has looked at any booking, which may have changed requests and plans.
func (d *Desk) Settle() (hasLooked bool) {
	for _, id := range d.requests.TakeChangedBookings() {
		if b := d.calendar.Get(id); b != nil {
			d.touch(b)
		}
	}
	if len(d.touched) == 0 {
		return false
	}
	var live []*timeline.Booking
	for _, b := range movableFirst(timeline.SortBookings(slices.Collect(maps.Keys(d.touched)))) {
		if d.books.Now() >= b.End {
			d.remove(b)
			continue
		}
		d.settle(b, d.touched[b])
		delete(d.touched, b)
		if b.IsLive {
			live = append(live, b)
		}
	}
	d.clear(live)
	return true
}

// movableFirst puts those whose notice has not begun first. A live one may lack room only until they have moved.
func movableFirst(bookings []*timeline.Booking) []*timeline.Booking {
	list.MoveToFront(bookings, func(b *timeline.Booking) bool { return !b.IsLive })
	return bookings
}

// settle has a booking choose its agents again, if its notice begins or its room has gone.
func (d *Desk) settle(b *timeline.Booking, mayBeGone bool) {
	now, state := d.books.Now(), b.BookingState
	state.IsLive = now >= b.LiveFrom()
	isDueToChoose := state.IsLive && !b.IsLive
	if isDueToChoose || mayBeGone && (b.IsShort || !d.searchFor(b).stillHasRoom()) {
		state.IsShort = !d.chooseAgain(b)
	}
	hasNews := state.IsShort != b.IsShort
	d.calendar.Change(b, state)
	d.watch(b)
	if hasNews {
		d.notifier.BookingChanged(b)
	}
	if now >= b.Start && len(d.requests.OfBooking(b.ID)) > 0 {
		d.books.Work.Changed = true
	}
}

// watch must follow any change to a booking's state.
func (d *Desk) watch(b *timeline.Booking) {
	delete(d.short, b)
	if b.IsShort {
		d.short[b] = true
	}
	next := b.End
	for _, at := range [...]time.Duration{b.LiveFrom(), d.lastCall(b), b.Start, d.lendsFrom(b)} {
		if at > d.books.Now() {
			next = min(next, at)
		}
	}
	d.books.Alarms.Set(&b.Timer, next, alarm{d, b})
}

// lendsFrom returns when a booking has waited long enough for its first request.
func (d *Desk) lendsFrom(b *timeline.Booking) time.Duration {
	return deadline.After(b.Start, d.books.Settings.HoldTimeout)
}
