package referee

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// This file judges who runs in the room of a booking, and who must go for it.

var (
	bookingStartsOnTime = newCalendarCheck("bookings: a request that fits one is offered room at its start", 50)
	bookedRoomComesBack = newCalendarCheck("bookings: a later request gets its room, or has it cleared", 20)
	bookedStayInRoom    = newCalendarCheck("bookings: a request that names one runs in its room, and in its time", 100)
	noticeClearsRoom    = newCalendarCheck("bookings: from its notice on, no task stays in the way of one", 500)
	protectedKeepClear  = newCalendarCheck("bookings: no protected task is in the way of one", 100)
	recallFollowsNotice = newCalendarCheck("bookings: a task is recalled only for one whose notice has begun", 50)
	bookedVictimsNeeded = newCalendarCheck("bookings: no victim could have stayed", 20)
	noticeKeepsBudgets  = newCalendarCheck("bookings: early in a notice, replicas go within their budget", 1)
	idleRoomIsLent      = newCalendarCheck("bookings: idle room is lent", 5)
)

// holdTimeout is the default of the setting.
const holdTimeout = 5 * time.Minute

func (r *referee) waitingIn(b *booking) []*job {
	return filter(r.jobs, func(j *job) bool { return j.Booking == b.Name && j.waiting() > 0 })
}

// mayLend reports whether a booking has waited long enough for its first request.
func (r *referee) mayLend(b *booking) bool { return r.now >= b.Start+holdTimeout }

// isIdle reports whether a booking surely lends all that its tasks leave.
func (r *referee) isIdle(b *booking) bool { return r.mayLend(b) && len(r.waitingIn(b)) == 0 }

// keptForBookings returns the most that bookings of a role and its descendants keep unused. That counts as its use.
func (r *referee) keptForBookings(role string) (kept Amounts) {
	for _, b := range r.liveBookings() {
		if !resources.RoleWithin(b.Role, role) || r.isIdle(b) {
			continue
		}
		for a, room := range r.entry(b).rooms {
			load := r.loadOn(a, r.tasksIn(b))
			for n, amount := range room.withModel(a.Model) {
				kept[n] += max(amount-load[n], 0)
			}
		}
	}
	return kept
}

// loadOn returns what some tasks have of an agent.
func (r *referee) loadOn(a *agent, tasks []*task) (load Amounts) {
	for _, t := range tasks {
		if t.agent == a {
			load = load.plus(r.holding(t).Amounts)
		}
	}
	return load
}

func (r *referee) tasksIn(b *booking) []*task {
	return filter(r.tasks, func(t *task) bool { return r.bookingOf(t) == b })
}

// bookingOf returns nil for a task that has none, or that its booking has left behind by moving or shrinking.
func (r *referee) bookingOf(t *task) *booking {
	b := r.booking(t.job.Booking)
	if b == nil || r.diary.leftBehind[t] || r.entry(b).rooms[t.agent] == (Amounts{}) {
		return nil
	}
	return b
}

// noteLeftBehind asks which tasks are still in a booking that has been changed.
func (r *referee) noteLeftBehind(b *booking) {
	for _, t := range notOnOffer(r.tasks) {
		if t.job.Booking == b.Name && r.allocation(t).Booking == "" {
			r.diary.leftBehind[t] = true
		}
	}
}

// lastCall returns when replicas are recalled for a booking whatever their budget.
func (b Booking) lastCall() time.Duration { return b.Start - min(b.Notice, holdTimeout) }

// startOf returns when a task that is offered now is taken to start: with its booking, if that has just begun.
func (r *referee) startOf(j *job) time.Duration {
	if b := r.booking(j.Booking); b != nil && r.now <= b.Start+holdTimeout {
		return min(r.now, b.Start)
	}
	return r.now
}

// endsWithin reports whether a task that starts now would end with its booking, or before.
func (r *referee) endsWithin(b *booking, j *job) bool {
	return j.TimeLimit > 0 && r.startOf(j)+r.leastLimit(j) <= b.end()
}

// checkRoomIsClear counts the tasks of others that would still be there at the start. Until the notice begins, and
// once room may be lent, only the protected ones must leave enough.
func (r *referee) checkRoomIsClear(b *booking) {
	e, c := r.entry(b), noticeClearsRoom
	staying := filter(without(notLeaving(r.tasks), r.tasksIn(b)), func(t *task) bool {
		mayAwaitBudget := hasBudget(t) && t.phase == running && r.now < b.lastCall()
		return r.outlasts(t, max(b.Start, r.now)) && !t.endsAt(r.now) && !mayAwaitBudget
	})
	if !e.isLive || r.mayLend(b) {
		c = protectedKeepClear
		staying = filter(staying, func(t *task) bool { return t.job.Protected && t.phase == running })
	}
	for _, a := range r.agents {
		room, has := e.rooms[a]
		if load := r.loadOn(a, staying); has && load != (Amounts{}) {
			r.judge(c, a.holds(load.plus(room)), "%v has %v, and others keep {%v} of %s", b, e, load, a.Name)
		}
	}
}

func (r *referee) checkBookedOffers(o outcome) {
	for _, t := range o.offered {
		b := r.booking(t.job.Booking)
		if b == nil {
			continue
		}
		load := r.loadOn(t.agent, notLeaving(r.tasksIn(b)))
		room := r.entry(b).rooms[t.agent]
		r.judge(bookedStayInRoom, r.now >= b.Start && load[CPUs] <= room[CPUs] && load[GPUs] <= room[GPUs],
			"with %v, the tasks of %v have {%v} there, of {%v}", t, b, load, room)
	}
}

func isRecalledForBooking(t *task) bool { return t.cause == allocator.Booked }

func (r *referee) checkBookedRecalls(o outcome) {
	victims := filter(o.recalled, isRecalledForBooking)
	for _, j := range jobsOf(victims) {
		own := filter(victims, func(t *task) bool { return t.job == j })
		r.checkBookedBudget(j, own)
		if j.Gang && r.count(j, running) == 0 {
			r.checkBookedVictims(own, filter(o.recalled, func(t *task) bool { return t.job == j }), o)
			continue
		}
		for _, v := range own {
			r.checkBookedVictims([]*task{v}, []*task{v}, o)
		}
	}
}

// checkBookedBudget lets a booking break a budget only from its last call on.
func (r *referee) checkBookedBudget(j *job, victims []*task) {
	isPressed := func(b *booking) bool { return r.now >= b.lastCall() }
	if j.MaxAway > 0 && !slices.ContainsFunc(r.bookings, isPressed) {
		r.judge(noticeKeepsBudgets, !r.breaksBudget(j, victims),
			"%v are recalled, with %d requested", victims, r.requested(j))
	}
}

// checkBookedVictims judges the named tasks among some that can only go together.
func (r *referee) checkBookedVictims(named, together []*task, o outcome) {
	var against []*booking
	for _, v := range named {
		against = append(against, r.bookingsAgainst(v, r.liveBookings())...)
	}
	against = filter(against, func(b *booking) bool { return !r.isIdle(b) })
	r.judge(recallFollowsNotice, len(against) > 0, "%v are recalled, and these are booked: %v", named, r.bookings)
	sharesLimit := func(b *booking) bool { return r.shareLimit(b.Role, named[0].job.Role) }
	mayBeForLimit := slices.ContainsFunc(against, sharesLimit)
	isMoreThanAmounts := r.features.Has(Reservations) || r.features.Has(Fractions) && r.features.Has(Devices)
	if len(against) == 0 || mayBeForLimit || isMoreThanAmounts {
		return
	}
	present := slices.Concat(notLeaving(r.tasks), together, victimsOf(o)) // which were named later in the event
	isNeeded := func(v *task) bool { return r.isOverbooked(v.agent, present) }
	r.judge(bookedVictimsNeeded, slices.ContainsFunc(together, isNeeded), "%v are recalled for %v", named, against)
}

// hasHung reports whether a task has been leaving for so long that the allocator no longer counts on it.
func (r *referee) hasHung(t *task) bool {
	return t.phase == leaving && r.now-t.firstRecalled >= time.Hour
}

// standsRecalled goes by the allocator's word. The host goes on ending a task whose recall was taken back,
// and takes no note of the recall of one that finishes at that very time.
func (r *referee) standsRecalled(t *task) bool { return r.allocation(t).Recalled != 0 }

// hasDroppedRecall reports whether the host is ending a task that the allocator no longer takes to be leaving.
func (r *referee) hasDroppedRecall(t *task) bool { return t.phase == leaving && !r.standsRecalled(t) }

// isRecallable is false for a running task that has started in a booking, as it did not agree to borrow.
func (r *referee) isRecallable(t *task) bool {
	return t.job.Revocable && (t.job.Booking == "" || r.allocation(t).Recallable)
}

// isOverbooked reports whether some tasks may leave too little of an agent for the bookings that keep room there.
func (r *referee) isOverbooked(a *agent, present []*task) bool {
	var rooms Amounts
	firstStart := 2 * horizon
	for _, b := range r.liveBookings() {
		if room, has := r.entry(b).rooms[a]; has && !r.isIdle(b) {
			rooms, firstStart = rooms.plus(room), min(firstStart, b.Start)
			present = without(present, r.tasksIn(b))
		}
	}
	hung := filter(r.tasks, func(t *task) bool { return r.hasHung(t) || r.hasDroppedRecall(t) })
	staying := filter(present, func(t *task) bool { return r.outlasts(t, firstStart) })
	return !a.holds(rooms.plus(r.loadOn(a, slices.Concat(staying, hung))))
}

// fitsIn reports whether a job's next start surely fits what a booking's tasks leave of its room, and within limits
// beside the tasks that cannot be made to go. None can for a limit below the booking's role.
func (r *referee) fitsIn(b *booking, j *job) bool {
	own := r.tasksIn(b)
	fixed := filter(r.tasks, func(t *task) bool { return t.job.Protected || r.bookingOf(t) != nil })
	below := r.levelsApart(j.Role, b.Role)
	return slices.ContainsFunc(r.starts(j), func(s start) bool {
		f := r.fittingOf(s, nil)
		for i, a := range r.agents {
			left := r.entry(b).rooms[a].plus(r.loadOn(a, own).times(-1))
			for k, slot := range r.layout(a).slots {
				f.rooms[i][k] = max(0, min(r.layout(a).sizes[k], left[slot.name]))
				left[slot.name] -= f.rooms[i][k]
			}
		}
		mayBeProtected := !j.AsksProtection || r.isSurelyAssured(s, r.tasks) || r.endsWithin(b, j) && !r.grows(j)
		isWithinLimits := r.withinLimits(s, fixed) && r.withinLimitsOf(below, s, r.tasks)
		return mayBeProtected && isWithinLimits && f.place(0, 0, slices.Clip(r.tasks))
	})
}

// checkBookedStarts is called after a cycle. A request that fits its booking may wait only for tasks that are leaving.
// At the start, one of those must be slower than the notice.
func (r *referee) checkBookedStarts() {
	for _, b := range filter(r.bookings, func(b *booking) bool { return b.Start <= r.now }) {
		e, c := r.entry(b), bookedRoomComesBack
		if !e.hasStarted && !e.isRushed {
			c = bookingStartsOnTime
		}
		e.hasStarted = true
		for _, j := range jobsOf(filter(r.tasksIn(b), func(t *task) bool { return t.phase == onOffer })) {
			r.judge(c, c != bookingStartsOnTime || r.now <= b.Start+tick, "no cycle was due for %v of %v", j, b)
		}
		awaited := filter(r.tasks, func(t *task) bool {
			_, isHere := e.rooms[t.agent]
			recalledBy := b.noticeBegins()
			if hasBudget(t) {
				recalledBy = b.lastCall()
			}
			isSlow := t.job.Hangs || recalledBy+t.job.Stops+tick > b.Start
			mayBeAwaited := t.phase == leaving && (isSlow || c != bookingStartsOnTime)
			return mayBeAwaited && (isHere || r.shareLimit(b.Role, t.job.Role))
		})
		for _, j := range r.waitingIn(b) {
			mayBeKeptOut := r.statsBefore.Filters > 0 || r.count(j, onOffer) > 0 || r.yieldsToNext(b, j)
			if !mayBeKeptOut && len(awaited) == 0 && r.fitsIn(b, j) {
				r.judge(c, false, "%v waits, and %v has %v", j, b, e)
			}
		}
	}
}

// yieldsToNext reports whether a job of a booking may be kept out for the sake of a later one.
func (r *referee) yieldsToNext(b *booking, j *job) bool {
	return slices.ContainsFunc(r.bookings, func(next *booking) bool {
		endsInTime := j.TimeLimit > 0 && r.now+j.TimeLimit <= next.Start
		return next.Start > r.now && !endsInTime && (j.Protected || r.entry(next).isLive && b.precedes(next.Booking))
	})
}

// checkLending is called after a cycle. If all bookings are idle, they keep no room from a request that may borrow.
func (r *referee) checkLending(o outcome) {
	live := r.liveBookings()
	if len(live) == 0 || slices.ContainsFunc(live, func(b *booking) bool { return !r.isIdle(b) }) {
		return
	}
	for _, t := range o.offered {
		for _, b := range live {
			room, has := r.entry(b).rooms[t.agent]
			others := without(r.tasks, r.tasksIn(b))
			if has && !r.isBooked(t.job) && !t.agent.holds(room.plus(r.loadOn(t.agent, others))) {
				r.verdicts.cases[idleRoomIsLent]++
			}
		}
	}
	mayBeKeptOut := keepsRoom(r.statsBefore) || keepsRoom(r.alloc.Stats()) || r.statsBefore.Filters > 0
	if r.diary.hasGivenRoom || mayBeKeptOut || len(o.Rescinded) > 0 {
		return
	}
	for _, j := range r.waiters() {
		if j.Revocable && r.count(j, onOffer) == 0 && r.canStartSomehow(j, r.tasks) {
			r.judge(idleRoomIsLent, false, "%v waits, and fits beside the idle %v", j, live)
		}
	}
}
