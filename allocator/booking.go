package allocator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/booking"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// BookingID names a booking.
type BookingID string

// Booking is room that a role is promised for a stretch of time. It is also the event of [Allocator.Book].
type Booking struct {
	ID BookingID
	// Role is whose requests may name it, with those of the roles below.
	Role string
	// These say what it is room for, as for a [Request] that is a gang. No rule can name a set.
	Shape       resources.Quantities
	Models      []string
	Count       int
	Constraints domain.Constraints
	Rules       []domain.Rule
	// Start is on the allocator's clock.
	Start, Duration time.Duration
	// Notice is how long before Start the tasks that are in its way are recalled. Zero means [Config.HoldTimeout].
	Notice time.Duration
}

// BookingStatus is a booking as it stands.
type BookingStatus struct {
	Booking
	// Room is what it has on each agent. It may move until its notice begins, and later if an agent fails.
	Room map[AgentID]resources.Quantities
	// Short says that it has lost room, and found no other. It keeps the rest, and looks again as the cluster changes.
	Short bool
}

// BookingError says why a booking is refused, or a launch or update that would protect a task in the way of one.
// It matches [ErrUnavailable].
type BookingError struct {
	// Reason has the obstacle Impossible, HeldForBooking, AtLimit or HeldForGuarantee.
	Reason Reason
	// Earliest, if HasEarliest is set, is the first later Start that would be accepted.
	Earliest    time.Duration
	HasEarliest bool
}

func (e *BookingError) Error() string {
	if !e.HasEarliest {
		return e.Reason.Text
	}
	return fmt.Sprintf("%s; it could start at %v", e.Reason.Text, e.Earliest)
}

// Unwrap returns ErrUnavailable.
func (e *BookingError) Unwrap() error { return ErrUnavailable }

// Book promises room to a role, or returns a [*BookingError] if other bookings, maintenance windows, protected tasks,
// limits or other roles' guarantees forbid that. A booking with an id in use replaces the earlier one, unless it is refused.
//
// Others use the room until its notice begins. Those in its way are then recalled as [Booked], at any age. Requests
// name it as their [Request.Booking]. What it leaves idle is lent. When it ends, its tasks run on as any others.
func (a *Allocator) Book(booking Booking) error { return commit(a, booking) }

func (e Booking) clone() Event {
	e.Models, e.Rules = slices.Clone(e.Models), slices.Clone(e.Rules)
	return e
}

func (e Booking) apply(s *state) error {
	spec := timeline.BookingSpec{
		Spec: job.Spec{ID: string(e.ID), Template: job.Template{
			Only:  job.Part{Shape: e.Shape, Models: e.Models},
			Count: e.Count, Constraints: e.Constraints, Rules: e.Rules, Gang: true,
		}},
		Role: e.Role, Start: e.Start, End: deadline.After(e.Start, max(e.Duration, 0)),
		Notice: cmp.Or(e.Notice, s.config.HoldTimeout),
	}
	if err := booking.Validate(&spec); err != nil {
		return err
	}
	refusal, err := s.Bookings.Book(&spec)
	if refusal == nil {
		return err
	}
	refused := &BookingError{Reason: Reason{Obstacle: obstacleOf[refusal.Obstacle], Role: e.Role, OtherRole: refusal.Role}}
	refused.Reason.Text = fmt.Sprintf("booking %q %s", e.ID, describeRefusal(refused.Reason))
	if refusal.Earliest != deadline.Never {
		refused.Earliest, refused.HasEarliest = refusal.Earliest, true
	}
	return refused
}

func describeRefusal(reason Reason) string {
	switch reason.Obstacle {
	case AtLimit:
		return "would take " + reason.OtherRole + " beyond its limit"
	case HeldForGuarantee:
		return "needs room that other roles are guaranteed, or have booked"
	case Impossible:
		return "would not fit on the active agents, even if those were empty"
	default:
		return "finds too little room beside other bookings, maintenance windows and tasks that cannot go in time"
	}
}

func showBookingConflict(c *booking.Conflict) error {
	b := c.Booking
	return &BookingError{Reason: Reason{
		Obstacle: HeldForBooking, Name: b.ID, OtherRole: b.Role, Since: b.Start, Until: b.End,
		Text: fmt.Sprintf("allocation %q could not be evicted, and the booking %q needs its room from %v", c.Task, b.ID, b.Start),
	}}
}

// CancelBooking is the event of [Allocator.CancelBooking].
type CancelBooking struct{ Booking BookingID }

// CancelBooking ends a booking now. Its tasks run on, and its requests wait, as any others.
func (a *Allocator) CancelBooking(id BookingID) error { return commit(a, CancelBooking{id}) }

func (e CancelBooking) apply(s *state) error {
	b, err := s.findBooking(e.Booking)
	if err == nil {
		s.Bookings.Cancel(b)
	}
	return err
}

func (s *state) findBooking(id BookingID) (*timeline.Booking, error) {
	if b := s.Plans.Calendar.Get(string(id)); b != nil {
		return b, nil
	}
	return nil, fmt.Errorf("%w %.80q", ErrUnknownBooking, id)
}

// Booking returns one that has not ended.
func (a *Allocator) Booking(id BookingID) (BookingStatus, error) {
	s := a.read()
	defer a.mu.Unlock()
	b, err := s.findBooking(id)
	if err != nil {
		return BookingStatus{}, err
	}
	return showBooking(b), nil
}

// Bookings returns those that have not ended, by start.
func (a *Allocator) Bookings() []BookingStatus {
	s := a.read()
	defer a.mu.Unlock()
	return list.Mapped(s.Plans.Calendar.All(), showBooking)
}

func showBooking(b *timeline.Booking) BookingStatus {
	spec := b.AsGiven()
	status := BookingStatus{Short: b.IsShort, Room: map[AgentID]resources.Quantities{}}
	status.Booking = Booking{
		ID: BookingID(b.ID), Role: b.Role, Shape: spec.Only.Shape, Models: spec.Only.Models, Count: b.Count,
		Constraints: b.Constraints, Rules: spec.Rules, Start: b.Start, Duration: b.End - b.Start, Notice: b.Notice,
	}
	for _, room := range b.Rooms() {
		status.Room[AgentID(room.Agent.ID)] = room.Room.Quantities()
	}
	return status
}

// BookingChanged implements booking.Notifier.
func (s *state) BookingChanged(b *timeline.Booking) {
	if s.config.OnBooking != nil {
		shown := showBooking(b)
		s.outbox.push(notice{call: func(c *Config) { c.OnBooking(shown) }})
	}
}

// checkBooking lets a job go on that has outlasted its booking, and refuses any other that names none of its role's.
func (s *state) checkBooking(spec *job.Spec, st *books.Seat) error {
	if spec.Booking == "" || s.Plans.Calendar.Of(&spec.Terms, st.Role) != nil {
		return nil
	}
	replaced := s.Requests.Get(st.Framework, spec.ID)
	namesAnother := replaced != nil && replaced.Booking != spec.Booking
	if s.Requests.Resumes(st, spec.ID) && !namesAnother {
		return nil
	}
	return fmt.Errorf("%w %.80q for role %q", ErrUnknownBooking, spec.Booking, st.Role.Name)
}

// whyBookedWaits is for a request that names a booking. It returns spots if the request need not wait.
func (s *state) whyBookedWaits(r *job.Request, b *timeline.Booking) (Reason, []planner.Spot) {
	awaits := Reason{Obstacle: AwaitsBooking, Request: RequestID(r.ID), Name: b.ID, Since: b.Start, Until: b.End}
	if s.Books.Now() < b.Start || r.AwaitsFirstLaunch() {
		return awaits, nil
	}
	if spots, fits := s.Planner.Booked.SpotsIn(b, r); fits {
		return awaits, spots
	}
	if s.Planner.Booked.OutlastsUnguaranteed(b, r) {
		return Reason{Obstacle: BeyondGuarantee, Amount: r.Claim()}, nil
	}
	for _, room := range b.Rooms() {
		if _, next := s.Plans.Calendar.BookedAfter(b, room.Agent, new(timeline.ForRequest(r))); next != nil {
			return Reason{Obstacle: HeldForBooking, Amount: r.Charge(), Name: next.ID, OtherRole: next.Role, Until: next.End}, nil
		}
		if reason, isClosed := s.whyClosedTo(r, room.Agent); isClosed {
			return reason, nil
		}
	}
	return awaits, nil
}
