// Package machine puts the allocator's parts together into one deterministic state machine. It knows nothing of locks,
// goroutines or the wall clock. It owns no state: it says in what order the parts act, and who hears of each change.
//
// Invariant: each event, refused or not, ends with [Machine.EndEvent].
package machine

import (
	"time"

	"github.com/allot/allot/allocator/internal/booking"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/claim"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/offers"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/reclaim"
	"github.com/allot/allot/allocator/internal/restraint"
	"github.com/allot/allot/allocator/internal/timeline"
)

// Machine is the parts of one allocator. Make one with [New].
type Machine struct {
	Books     *books.Books
	Requests  *job.Requests
	Restraint *restraint.Restraint
	Planner   *planner.Planner
	Plans     *timeline.Timeline
	Reclaimer *reclaim.Reclaimer
	Bookings  *booking.Desk
	Cycle     *offers.Cycle
	Claims    *claim.Desk

	isRoutine bool
}

// Notifier is told what the host must hear of.
type Notifier interface {
	books.Notifier
	booking.Notifier
}

// New returns a machine with no agents and no frameworks.
func New(settings books.Settings, policy planner.Policy, notifier Notifier) *Machine {
	m := &Machine{}
	m.Books = books.New(settings, (*wiring)(m), notifier)
	m.Requests = job.NewRequests(m.Books)
	m.Restraint = restraint.New(m.Books)
	m.Planner = planner.New(m.Books, m.Requests, m.Restraint, (*wiring)(m))
	m.Planner.Policy = policy
	m.Plans = m.Planner.Plans
	m.Reclaimer = reclaim.New(m.Books, m.Requests, m.Restraint, m.Planner)
	m.Bookings = booking.New(m.Books, m.Requests, m.Planner, m.Reclaimer, notifier)
	m.Cycle = offers.New(m.Books, m.Planner)
	m.Claims = claim.New(m.Books, m.Planner, m.Bookings)
	return m
}

// EndEvent does what waits for the end of each event. It is news to the looks for victims, unless it was refused or is routine.
func (m *Machine) EndEvent(wasRefused bool) {
	m.settle()
	m.Books.TellOfCompleteDrains()
	m.Reclaimer.PlanLook(!wasRefused && !m.isRoutine)
	m.isRoutine = false
	m.Requests.Sweep()
	m.Books.Sweep()
}

// settle goes on until bookings and requests agree, as what is recalled for one may end a gang that another has lent to.
func (m *Machine) settle() {
	m.Planner.Tidy()
	for m.Bookings.Settle() {
		m.Planner.Tidy()
	}
}

// NoteRoutine is for an event that often changes nothing: a step of the clock, a cycle or a Reclaim.
// The looks can tell from the books and the plans whether it has.
func (m *Machine) NoteRoutine() { m.isRoutine = true }

// Advance moves the clock, and does what has come due.
func (m *Machine) Advance(by time.Duration) error {
	m.NoteRoutine()
	since, reopenings := m.Books.Now(), m.Planner.Reopenings
	if err := m.Books.Advance(by); err != nil {
		return err
	}
	if m.Bookings.Settle() {
		m.settle() // so that no review or look goes by a booking that has begun or ended
	}
	m.Plans.Review(m.Planner.Holds.Review)
	m.Reclaimer.LookIfDue(since, m.Planner.Reopenings != reopenings)
	return nil
}

// NextDue returns when there is next something to do: zero if a cycle is due at once, and deadline.Never if nothing is.
func (m *Machine) NextDue() time.Duration {
	b := m.Books
	switch {
	case !m.hasWork():
		return b.NextAlarm()
	case b.Work.Changed:
		return 0
	}
	return min(b.NextAlarm(), deadline.After(b.LastCycleAt(), b.Settings.Interval))
}

// hasWork reports false if a cycle would change nothing.
func (m *Machine) hasWork() bool {
	b := m.Books
	if !b.Admission.IsOpen() || b.Work == (books.Work{}) {
		return false
	}
	mayDoMoreThanOffer := b.MayOweInverseOffers() || b.Lending.IsAnyOut()
	return mayDoMoreThanOffer || m.Planner.IsWaiting() || m.Cycle.MayVisit()
}

// BeginCycle reports whether the cycle has anything to do. If it has, RunCycle and Books.DealOffers follow. Books.EndCycle always does.
func (m *Machine) BeginCycle() (hasWork bool) {
	m.NoteRoutine()
	return m.hasWork()
}

// RunCycle is the allocation cycle. docs/internals.md explains its steps.
func (m *Machine) RunCycle() {
	b := m.Books
	offers.TakeBackLoans(b)
	lastPlan := m.Plans.LastSerial()
	m.Planner.Prepare(m.Reclaimer.RecallLoans)
	m.Cycle.Run()
	m.Planner.Finish()
	if m.Plans.LastSerial() != lastPlan && b.Lending.IsAnyOut() {
		b.Work.Leftover = true // a new plan changes the quota that is kept, so that more loans may now be recalled
	}
	if m.Planner.IsWaiting() && m.Reclaimer.HasLoansToRecall() {
		b.Work.Leftover = true
	}
	b.MakeInverseOffers()
}

// AdoptSettings is for a machine that has been restored under other settings than it was saved with.
func (m *Machine) AdoptSettings(wasLendingIdle bool) {
	m.Planner.Holds.EndUnwanted(wasLendingIdle)
	m.EndEvent(false)
}

// Audit has each part work its figures out from scratch, and returns an error for each that it has wrong.
func (m *Machine) Audit() error {
	var report check.Audit
	m.Books.Audit(&report)
	m.Requests.Audit(&report)
	m.Plans.Audit(&report)
	m.Planner.Audit(&report)
	m.Bookings.Audit(&report)
	return report.Err()
}
