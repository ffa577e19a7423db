package referee

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// This file follows where bookings have their room, and judges which are accepted.

var (
	bookingsAreListed  = newCalendarCheck("bookings: just those are listed that were accepted and are not over", 1000)
	roomIsAsBooked     = newCalendarCheck("bookings: the room is what was asked for, unless it is short", 1000)
	roomsFitTogether   = newCalendarCheck("bookings: the rooms of those that overlap fit their agent", 1000)
	roomsAvoidWindows  = newCalendarCheck("bookings: no room overlaps a window", 100)
	roomMovesForCause  = newCalendarCheck("bookings: room moves only for its notice, a failure or protection", 10)
	shortIsAnnounced   = newCalendarCheck("bookings: OnBooking is told when one is short, and when whole again", 2)
	shortFollowsLoss   = newCalendarCheck("bookings: one falls short only as it loses an agent, and fits nowhere", 2)
	backToBackIsTaken  = newCalendarCheck("bookings: one has the room of another that ends as it starts", 1)
	refusalIsNeeded    = newCalendarCheck("bookings: none is refused that surely fits", 10)
	earliestIsAccepted = newCalendarCheck("bookings: the earliest start of a refusal is accepted", 10)
	bookingKeepsLimits = newCalendarCheck("bookings: none is accepted beyond a limit", 10)
	protectionIsDenied = newCalendarCheck("bookings: only a launch that protects a task in the way is refused", 1)
)

// diary is what the referee has seen of the bookings.
type diary struct {
	entries    map[*booking]*entry
	leftBehind map[*task]bool
	// refusal is that of the event before, if it was a booking.
	refusal *allocator.BookingError
	// hasTakenRoom and hasGivenRoom say that with the latest event a booking may keep more from others, or less.
	hasTakenRoom, hasGivenRoom bool
}

// entry is a booking as the allocator has last listed it.
type entry struct {
	rooms           map[*agent]Amounts
	isShort, isLive bool
	// isRushed says that it was changed or had to move during its notice, so that its victims have had less.
	isRushed   bool
	hasStarted bool // a cycle has run since its start
	isIdle     bool
}

func (e *entry) String() string {
	rooms := map[string]Amounts{}
	for a, room := range e.rooms {
		rooms[a.Name] = room
	}
	return fmt.Sprint(rooms, field("short", e.isShort), field("rushed", e.isRushed))
}

func (r *referee) entry(b *booking) *entry { return r.diary.entries[b] }

func (b Booking) noticeBegins() time.Duration { return b.Start - b.Notice }

// nextNoticeFrom returns when the notice of a later booking of the same room may begin.
func (b Booking) nextNoticeFrom() time.Duration { return b.end() - min(b.Notice, b.Duration/2) }

// precedes reports whether a later booking may have the same room.
func (b Booking) precedes(later Booking) bool {
	return b.end() <= later.Start && b.nextNoticeFrom() <= later.noticeBegins()
}

func (r *referee) liveBookings() []*booking {
	return filter(r.bookings, func(b *booking) bool { return b.noticeBegins() <= r.now })
}

// awaitsBookings reports whether any is not over, or is still to be made.
func (r *referee) awaitsBookings() bool {
	isToCome := func(m Mishap) bool { return m.Kind == RoomIsBooked && m.At >= r.now }
	return len(r.bookings) > 0 || slices.ContainsFunc(r.scenario.Mishaps, isToCome)
}

// bookingsBind reports whether a job may have less choice of room than it would without bookings.
func (r *referee) bookingsBind(j *job) bool {
	return r.isBooked(j) || slices.ContainsFunc(r.bookings, func(b *booking) bool {
		endsInTime := j.TimeLimit > 0 && r.now+j.TimeLimit <= b.Start
		return !endsInTime && (j.AsksProtection || b.noticeBegins() <= r.now)
	})
}

func (r *referee) checkBookings(o outcome) {
	if !r.features.Has(Bookings) {
		return
	}
	r.readBookings(o)
	r.checkAdmission(o)
	r.checkDeniedLaunch(o)
	for _, b := range r.bookings {
		r.checkRoom(b)
		r.checkRoomIsClear(b)
	}
	r.checkBookedRecalls(o)
	r.checkBookedOffers(o)
	if _, isCycle := o.Event.(allocator.Allocate); isCycle {
		r.checkBookedStarts()
		r.checkLending(o)
	}
}

// readBookings brings the diary up to date, and judges what has changed.
func (r *referee) readBookings(o outcome) {
	d, listed := &r.diary, r.alloc.Bookings()
	before := d.entries
	d.entries = map[*booking]*entry{}
	d.hasTakenRoom, d.hasGivenRoom = false, false
	for _, b := range r.bookings {
		want := r.scenario.booking(b.Booking)
		i := slices.IndexFunc(listed, func(s allocator.BookingStatus) bool {
			return s.ID == want.ID && s.Start == want.Start && s.Duration == want.Duration && s.Count == want.Count
		})
		r.judge(bookingsAreListed, i >= 0, "%v is not among %v", b, listed)
		e := &entry{rooms: map[*agent]Amounts{}}
		if i >= 0 {
			e = r.entryOf(b, listed[i])
		}
		d.entries[b] = e
	}
	for _, b := range r.bookings {
		e := d.entries[b]
		if was := before[b]; was == nil || !maps.Equal(was.rooms, e.rooms) {
			r.noteLeftBehind(b)
		}
		if was := before[b]; was != nil {
			r.checkChange(b, was, e, o)
			delete(before, b)
			continue
		}
		d.hasTakenRoom = true
		for old, was := range before {
			e.isRushed = e.isRushed || old.Name == b.Name && was.isLive && e.isLive
		}
	}
	d.hasGivenRoom = d.hasGivenRoom || len(before) > 0
	r.judge(bookingsAreListed, len(listed) == len(r.bookings), "%v are listed, want %v", listed, r.bookings)
}

func (r *referee) entryOf(b *booking, status allocator.BookingStatus) *entry {
	e := &entry{rooms: map[*agent]Amounts{}, isShort: status.Short}
	e.isLive, e.isIdle = b.noticeBegins() <= r.now, r.isIdle(b)
	for id, room := range status.Room {
		e.rooms[r.agent(string(id))] = Amounts{CPUs: room.Get(r.scenario.CPUName), GPUs: room.Get("gpus")}
	}
	return e
}

func (r *referee) checkChange(b *booking, was, is *entry, o outcome) {
	hasMoved := !maps.Equal(was.rooms, is.rooms)
	isLost := func(a *agent) bool { return a.gone || a.draining || a.hasWindowIn(b.Booking) }
	hasLostAgent := slices.ContainsFunc(slices.Collect(maps.Keys(was.rooms)), isLost)
	is.hasStarted = was.hasStarted
	is.isRushed = was.isRushed || hasMoved && was.isLive && (hasLostAgent || was.isShort)
	r.diary.hasTakenRoom = r.diary.hasTakenRoom || hasMoved || is.isLive != was.isLive || was.isIdle && !is.isIdle
	r.diary.hasGivenRoom = r.diary.hasGivenRoom || hasMoved || is.isIdle && !was.isIdle
	if hasMoved {
		hasGivenWay := slices.ContainsFunc(r.launchedIn(o), func(t *task) bool {
			return isProtectedAtLaunch(t) && was.rooms[t.agent] != Amounts{} && r.outlasts(t, b.Start)
		})
		r.judge(roomMovesForCause, hasLostAgent || hasGivenWay || was.isShort || is.isLive != was.isLive,
			"%v goes from %v to %v with %T", b, was, is, o.Event)
	}
	if is.isShort && !was.isShort {
		// Reservations count against a limit, and may leave too little of it for room that is not reserved.
		isUsedUp := func(level Role) bool { return level.Limit != Amounts{} && r.reserved(level.Name) != Amounts{} }
		mayNotFit := slices.ContainsFunc(r.levels(b.Role), isUsedUp) || !r.surelyFits(b.Booking)
		r.judge(shortFollowsLoss, hasLostAgent && mayNotFit, "%v goes from %v to %v", b, was, is)
	}
	told := filter(r.news, func(s allocator.BookingStatus) bool { return string(s.ID) == b.Name })
	if is.isShort != was.isShort || len(told) > 0 {
		r.judge(shortIsAnnounced, len(told) > 0 && told[len(told)-1].Short == is.isShort,
			"%v goes from %v to %v with %T, and the host is told %v", b, was, is, o.Event, told)
	}
}

func (a *agent) hasWindowIn(b Booking) bool {
	return a.hasWindowAhead(b.Start) && a.window.Start < b.end()
}

// gang returns the start of a job that would fill a booking.
func (b Booking) gang() start {
	j := newJob(Job{
		Name: b.Name, Role: b.Role, Shape: b.Shape, Count: b.Count, Gang: true,
		Model: b.Model, Rack: b.Rack, Rules: b.Rules,
	})
	return start{job: j, wishes: slices.Repeat([]wish{{part: j.parts[0]}}, b.Count)}
}

// checkRoom judges one booking's room, by itself and beside the others.
func (r *referee) checkRoom(b *booking) {
	e, gang := r.entry(b), b.gang()
	var tasks []*task
	isAsked := true
	for _, a := range r.agents {
		room, has := e.rooms[a]
		if !has {
			continue
		}
		count := int(room[CPUs] / b.Shape[CPUs])
		isAsked = isAsked && room == b.Shape.times(count) && a.suits(gang.job.parts[0]) && !a.gone && !a.draining
		for range count {
			forbids := func(rule binding) bool { return !rule.allows(a, tasks) }
			isAsked = isAsked && !slices.ContainsFunc(gang.job.parts[0].bindings(), forbids)
			tasks = append(tasks, &task{job: gang.job, part: gang.job.parts[0], agent: a})
		}
		if a.hasWindowAhead(r.now) {
			r.judge(roomsAvoidWindows, !a.hasWindowIn(b.Booking), "%v has %v, with the window %v", b, e, *a.window)
		}
		r.checkRoomsFit(b, a)
	}
	r.judge(roomIsAsBooked, isAsked && (len(tasks) < b.Count) == e.isShort && len(tasks) <= b.Count, "%v has %v", b, e)
}

// checkRoomsFit sums the rooms on an agent as a booking starts, and as its notice begins.
func (r *referee) checkRoomsFit(b *booking, a *agent) {
	var atStart, atNotice Amounts
	for _, other := range r.bookings {
		room := r.entry(other).rooms[a]
		if other.Start <= b.Start && b.Start < other.end() {
			atStart = atStart.plus(room)
		}
		if other.noticeBegins() <= b.noticeBegins() && b.noticeBegins() < other.nextNoticeFrom() {
			atNotice = atNotice.plus(room)
		}
		if other.end() == b.Start && b.made == r.now && !a.holds(room.plus(r.entry(b).rooms[a])) {
			r.verdicts.cases[backToBackIsTaken]++
		}
	}
	r.judge(roomsFitTogether, a.holds(atStart) && a.holds(atNotice),
		"with %v, {%v} is booked on %s at its start, and {%v} at its notice", b, atStart, a.Name, atNotice)
}

func (a *agent) holds(some Amounts) bool {
	return some[CPUs] <= units(a.CPUs) && some[GPUs] <= units(a.GPUs)
}

func (r *referee) checkAdmission(o outcome) {
	offer := r.diary.refusal
	r.diary.refusal = nil
	event, isBooking := o.Event.(allocator.Booking)
	if !isBooking {
		return
	}
	b := r.asked
	if offer != nil && offer.HasEarliest {
		r.judge(earliestIsAccepted, o.Err == nil && event.Start == offer.Earliest, "%v: %v", b, o.Err)
	} else {
		errors.As(o.Err, &r.diary.refusal)
	}
	if o.Err != nil {
		mayBeRefused := b.noticeBegins() < r.now || r.features.Has(Guarantees|Limits) || !r.surelyFits(b)
		r.judge(refusalIsNeeded, mayBeRefused, "%v: %v", b, o.Err)
		return
	}
	for _, level := range r.levels(b.Role) {
		for n, need := range b.Shape.withModel(b.Model).times(b.Count) {
			if limit := level.Limit[n]; limit > 0 && need > 0 {
				r.judge(bookingKeepsLimits, need <= limit, "%v is accepted under %v", b, level)
			}
		}
	}
}

// surelyFits reports whether there is room for a booking beside all protected tasks, on agents that have no window
// and no room of another booking at its time.
func (r *referee) surelyFits(b Booking) bool {
	f := r.fittingOf(b.gang(), onlyProtected(r.tasks))
	for i, a := range r.agents {
		isRival := func(other *booking) bool {
			_, isHere := r.entry(other).rooms[a]
			return isHere && other.Name != b.Name && !other.precedes(b) && !b.precedes(other.Booking)
		}
		if a.hasWindowAhead(r.now) || slices.ContainsFunc(r.bookings, isRival) {
			clear(f.rooms[i])
		}
	}
	return f.place(0, 0, nil)
}

// checkDeniedLaunch is about an answer that has been refused.
func (r *referee) checkDeniedLaunch(o outcome) {
	tasks := r.launchedIn(o)
	if len(tasks) == 0 || o.Err == nil {
		return
	}
	isInTheWay := func(t *task) bool {
		isLate := t.job.Protected && t.job.Answers > 0 // and so may end later than its offer allowed for
		return (isProtectedAtLaunch(t) || isLate) && len(r.bookingsAgainst(t, r.bookings)) > 0
	}
	r.judge(protectionIsDenied, slices.ContainsFunc(tasks, isInTheWay), "%v: %v", tasks, o.Err)
}

// launchedIn returns the tasks that an event has launched, or has tried to.
func (r *referee) launchedIn(o outcome) []*task {
	event, _ := o.Event.(allocator.AcceptAll)
	ids := launchedBy(event)
	return filter(r.tasks, func(t *task) bool { return slices.Contains(ids, t.id) })
}

// bookingsAgainst returns those of some bookings that a task could be in the way of: by its agent, or by a limit.
func (r *referee) bookingsAgainst(t *task, bookings []*booking) []*booking {
	return filter(bookings, func(b *booking) bool {
		_, isHere := r.entry(b).rooms[t.agent]
		return r.bookingOf(t) != b && r.outlasts(t, b.Start) && (isHere || r.shareLimit(b.Role, t.job.Role))
	})
}

// shareLimit reports whether a limit binds both a role, or one below it, and another role.
func (r *referee) shareLimit(role, other string) bool {
	return slices.ContainsFunc(r.levels(other), func(level Role) bool {
		isInLine := resources.RoleWithin(role, level.Name) || resources.RoleWithin(level.Name, role)
		return isInLine && level.Limit != Amounts{}
	})
}

// outlasts reports whether a task's time limit lets it run after a time. One that joins a gang has what is left.
func (r *referee) outlasts(t *task, at time.Duration) bool {
	if t.phase == onOffer {
		return t.job.TimeLimit == 0 || r.now+r.leastLimit(t.job) > at
	}
	return t.job.TimeLimit == 0 || t.limitEnds > at
}
