package booking

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// This file says whether a booking can be kept, and if not, from when it could.

// Refusal says why a booking is not accepted.
type Refusal struct {
	// Obstacle is Impossible, Booked, AtLimit or HeldForGuarantee. Role is that of the limit.
	Obstacle obstacle.Kind
	Role     string
	// Earliest is the first later start that would be accepted, or deadline.Never if none is known.
	Earliest time.Duration
}

// admit returns the room for a booking, or else a refusal.
// The booking that it replaces, which may be nil, does not count.
func (d *Desk) admit(spec *timeline.BookingSpec, old *timeline.Booking) ([]place.Choice[*books.Agent], *Refusal) {
	s := search{Desk: d, spec: spec, own: old}
	// With less than its notice, no task would have the time that it was promised to leave in.
	s.evictsNobody = spec.LiveFrom() < d.books.Now() && (old == nil || !old.IsLive)
	if refusal := s.checkQuota(); refusal != nil {
		return nil, refusal
	}
	if rooms, fits := s.find(s.ownAgentsFirst); fits {
		return rooms, nil
	}
	s.isClusterEmpty = true
	rooms, fits := s.find(s.ownAgentsFirst)
	if !fits {
		return nil, &Refusal{Obstacle: obstacle.Impossible}
	}
	for r := range timeline.Limiters(d.books.Roles.Nearest(spec.Role)) {
		if !s.limitsBesideReservationsOf(r).Excess(timeline.ChargeOf(rooms)).IsEmpty() {
			return nil, &Refusal{Obstacle: obstacle.AtLimit, Role: r.Name}
		}
	}
	return nil, &Refusal{Obstacle: obstacle.Booked}
}

// limitsBesideReservations bounds the unreserved room of a booking. Reservations count against a limit even while they
// are idle. A booking may have room in them, so checkQuota, which comes before the choice of agents, leaves them out.
func (s *search) limitsBesideReservations() (left resources.Limits) {
	for r := range timeline.Limiters(s.books.Roles.Nearest(s.spec.Role)) {
		left = left.Min(s.limitsBesideReservationsOf(r))
	}
	return left
}

func (s *search) limitsBesideReservationsOf(r *books.Role) resources.Limits {
	reserved := r.Account.Charged(ledger.Reserved)
	if reserved.IsEmpty() {
		return resources.Limits{}
	}
	var most resources.Quantities
	others := slices.DeleteFunc(s.rivals(), func(b *timeline.Booking) bool {
		return !resources.RoleWithin(b.Role, r.Name)
	})
	for _, last := range s.lastOfEachPeak(others) {
		var together resources.Quantities
		for _, b := range others {
			if b.IsAlongside(last, s.spec.LiveFrom()) {
				together = together.Add(timeline.ChargeOf(b.Rooms()))
			}
		}
		most = most.Max(together)
	}
	return r.Account.Quota().Limits.Sub(reserved.Add(most))
}

// rivals returns the other bookings that overlap the one in hand.
func (s *search) rivals() []*timeline.Booking {
	return slices.DeleteFunc(s.calendar.All(), func(b *timeline.Booking) bool {
		return b == s.own || !b.Overlaps(s.spec)
	})
}

// checkQuota judges each moment at which another booking begins, as only then does more come together.
func (s *search) checkQuota() *Refusal {
	if s.books.Ledger.IsEmpty() {
		return nil
	}
	spec, others := s.spec, s.rivals()
	for _, last := range s.lastOfEachPeak(others) {
		without := promises{search: s, booked: map[string]resources.Quantities{}}
		for _, b := range others {
			if b.IsAlongside(last, spec.LiveFrom()) {
				without.add(&b.BookingSpec)
			}
		}
		if refusal := without.checkOneMore(spec); refusal != nil {
			return refusal
		}
	}
	return nil
}

// lastOfEachPeak returns the booking itself, and one for each later time at which others' notices begin.
func (s *search) lastOfEachPeak(others []*timeline.Booking) []*timeline.BookingSpec {
	lasts := []*timeline.BookingSpec{s.spec}
	seen := map[[2]time.Duration]bool{}
	for _, b := range others {
		if times := [2]time.Duration{b.LiveFrom(), b.Start}; b.LiveFrom() > s.spec.LiveFrom() && !seen[times] {
			seen[times] = true
			lasts = append(lasts, &b.BookingSpec)
		}
	}
	return lasts
}

// promises is what guarantees and bookings need at one moment.
type promises struct {
	*search
	// booked is by the nearest role that has an account. It is under the empty name if there is none.
	booked map[string]resources.Quantities
}

func (p promises) add(spec *timeline.BookingSpec) {
	var name string
	if r := p.books.Roles.Nearest(spec.Role); r != nil {
		name = r.Name
	}
	p.booked[name] = p.booked[name].Add(p.chargeOf(spec))
}

// chargeOf returns what a booking's tasks cost in quota.
func (d *Desk) chargeOf(spec *timeline.BookingSpec) resources.Quantities {
	charge := d.books.Totals.ScalarsOf(spec.Only.Shape).Times(spec.Count)
	if len(spec.Only.Models) != 1 {
		return charge
	}
	for name, amount := range charge.All() {
		if model := vector.ModelName(name, spec.Only.Models[0]); d.books.Totals.Firm().Get(model) > 0 {
			charge = charge.With(model, amount)
		}
	}
	return charge
}

// owedTo returns what a role must be able to have. Its bookings draw on its guarantee first.
func (p promises) owedTo(r *books.Role) resources.Quantities {
	owed := p.booked[r.Name]
	for child := range r.Children() {
		owed = owed.Add(p.owedTo(child))
	}
	return owed.Max(r.Account.Quota().Guarantees)
}

func (p promises) owedToAll() resources.Quantities {
	owed := p.booked[""]
	for r := range p.books.Roles.Top() {
		owed = owed.Add(p.owedTo(r))
	}
	return owed
}

// checkOneMore adds a booking. It objects only where that promises more than before, and more than there is.
func (p promises) checkOneMore(spec *timeline.BookingSpec) *Refusal {
	charge, before := p.chargeOf(spec), p.owedToAll()
	p.add(spec)
	for r := p.books.Roles.Nearest(spec.Role); r != nil; r = r.Parent {
		if limits := r.Account.Quota().Limits; !limits.IsEmpty() {
			owed := p.owedTo(r).Max(p.bookedWithin(r).Add(p.staysWithin(r)))
			if amounts.Overlap(limits.Excess(owed), charge) {
				return &Refusal{Obstacle: obstacle.AtLimit, Role: r.Name}
			}
		}
	}
	after := p.owedToAll()
	tooMuch := amounts.InNamesOf(after.Sub(*p.books.Totals.Firm()), p.books.Ledger.Guaranteed())
	if amounts.Overlap(tooMuch, after.Sub(before)) {
		return &Refusal{Obstacle: obstacle.HeldForGuarantee}
	}
	return nil
}

func (p promises) bookedWithin(r *books.Role) (booked resources.Quantities) {
	for name, amount := range p.booked {
		if resources.RoleWithin(name, r.Name) {
			booked = booked.Add(amount)
		}
	}
	return booked
}

// staysWithin returns what a role and those below it will still run when a booking starts, and
// cannot be made to give up.
func (s *search) staysWithin(r *books.Role) (stays resources.Quantities) {
	if r.Account.Charged(ledger.Protected).IsEmpty() && !s.evictsNobody {
		return stays
	}
	return timeline.StayingAt(s.staysOfTasksWithin(r), s.spec.Start).PlainQuantities()
}

func (s *search) staysOfTasksWithin(r *books.Role) []timeline.Stay {
	stays := s.changes.addedWithin(r)
	for _, al := range tasksWithin(r) {
		stays = append(stays, s.staysOf(al, al.Used())...)
	}
	return stays
}

// tasksWithin returns those of a role and its descendants, in no fixed order.
func tasksWithin(r *books.Role) (tasks []*books.Allocation) {
	for st := range r.Seats() {
		tasks = slices.AppendSeq(tasks, st.Allocations())
	}
	for child := range r.Children() {
		tasks = append(tasks, tasksWithin(child)...)
	}
	return tasks
}

// mostStartsTried bounds the search for the earliest start, as each try may look at every agent.
const mostStartsTried = 256

// earliest tries the times at which something that is in the way ends.
func (d *Desk) earliest(spec *timeline.BookingSpec, old *timeline.Booking) time.Duration {
	isAccepted := func(start time.Duration) bool {
		later := *spec
		later.Start, later.End = start, deadline.After(start, spec.End-spec.Start)
		_, refusal := d.admit(&later, old)
		return refusal == nil
	}
	starts := d.startsAfter(spec)
	// Nothing ends after the last, so what is in the way then always will be.
	if len(starts) == 0 || !d.books.Agents.AnyHasWindow() && !isAccepted(starts[len(starts)-1]) {
		return deadline.Never
	}
	if len(starts) > mostStartsTried {
		starts = append(starts[:mostStartsTried], starts[len(starts)-1])
	}
	if i := slices.IndexFunc(starts, isAccepted); i >= 0 {
		return starts[i]
	}
	return deadline.Never
}

func (d *Desk) startsAfter(spec *timeline.BookingSpec) []time.Duration {
	starts := []time.Duration{d.books.In(spec.Notice)}
	for _, b := range d.calendar.All() {
		starts = append(starts, max(b.End, deadline.After(b.YieldsFrom(), spec.Notice)))
	}
	for ag := range d.books.Agents.Values() {
		if _, end, has := ag.WindowAhead(); has {
			starts = append(starts, end)
		}
		for al := range ag.Allocations() {
			if !timeline.IsEvictable(al) || al.End() < starts[0] {
				starts = append(starts, al.End())
			}
		}
	}
	starts = slices.DeleteFunc(starts, func(at time.Duration) bool { return at <= spec.Start || at == deadline.Never })
	slices.Sort(starts)
	return slices.Compact(starts)
}
