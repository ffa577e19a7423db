package booking

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file refuses a launch or an update that would protect a task in the way of a booking.

// Task is one as a call would leave it.
type Task struct {
	Agent *books.Agent
	Seat  *books.Seat
	books.Launch
	// Was is the running task that it is an update of, or nil.
	Was *books.Allocation
}

// Conflict says that a task may not be protected, as a booking would lose its room or its role's limit.
type Conflict struct {
	Task    string
	Booking *timeline.Booking
}

// Error leaves the words to package allocator.
func (c *Conflict) Error() string { return "the task would be in the way of a booking" }

// group names one of a framework's.
type group struct {
	framework *books.Framework
	name      string
}

// changes is what a call would do to the tasks that cannot be evicted. A nil one has none.
type changes struct {
	// protects are the groups in which it protects a task, and so keeps all from being evicted.
	protects map[group]bool
	replaced *books.Allocation
	tasks    []stayingTask
}

type stayingTask struct {
	*Task
	stays []timeline.Stay
	// mustStay is false for one that stays only while its booking lasts.
	mustStay bool
}

func (c *changes) replaces(al *books.Allocation) bool { return c != nil && c.replaced == al }

func (c *changes) pins(al *books.Allocation) bool {
	return c != nil && c.protects[group{al.Seat.Framework, al.Group().Name()}] && !al.MayBeRecalled()
}

func (c *changes) addedTo(ag *books.Agent) []timeline.Stay {
	return c.addedBy(func(t *Task) bool { return t.Agent == ag })
}

func (c *changes) addedWithin(r *books.Role) []timeline.Stay {
	return c.addedBy(func(t *Task) bool { return resources.RoleWithin(t.Seat.Role.Name, r.Name) })
}

func (c *changes) addedBy(counts func(*Task) bool) (stays []timeline.Stay) {
	if c == nil {
		return nil
	}
	for _, t := range c.tasks {
		if counts(t.Task) {
			stays = append(stays, t.stays...)
		}
	}
	return stays
}

// IsEmpty reports whether there are no bookings, so that any task passes [Desk.CheckTasks].
func (d *Desk) IsEmpty() bool { return d.calendar.IsEmpty() }

// CheckTasks returns a [*Conflict] if a booking could not be kept beside some tasks.
// One whose notice has not begun may move.
func (d *Desk) CheckTasks(tasks []Task) error {
	if d.IsEmpty() {
		return nil
	}
	c := d.changesOf(tasks)
	if len(c.tasks) == 0 {
		return nil
	}
	b := d.crowdedOut(c)
	if b == nil {
		b = d.pushedOverLimit(c)
	}
	if b == nil {
		return nil
	}
	return &Conflict{Task: c.tasks[0].ID, Booking: b}
}

func (d *Desk) changesOf(tasks []Task) *changes {
	c := &changes{protects: map[group]bool{}}
	for _, t := range tasks {
		if t.Protected && t.Group != "" {
			c.protects[group{t.Seat.Framework, t.Group}] = true
		}
	}
	for i := range tasks {
		t := &tasks[i]
		start := d.books.Now()
		if c.replaced = t.Was; t.Was != nil {
			start = t.Was.Start()
		}
		until := deadline.After(start, deadline.OrNever(t.TimeLimit))
		mustStay := c.mustStay(t)
		in := d.calendar.OfTaskOn(t.Agent, &t.Terms, t.Seat.Role)
		if stays := timeline.StaysOf(t.Resources, until, in, !mustStay); len(stays) > 0 {
			c.tasks = append(c.tasks, stayingTask{t, stays, mustStay})
		}
	}
	return c
}

// mustStay reports whether a task would be protected, or in a group with one that is.
func (c *changes) mustStay(t *Task) bool {
	protectedMates := t.Seat.Framework.Group(t.Group).Protected()
	if t.Was != nil && t.Was.IsProtected() {
		protectedMates--
	}
	isPinned := protectedMates > 0 || c.protects[group{t.Seat.Framework, t.Group}]
	return t.Protected || isPinned && !t.Loan.IsUse
}

// agents returns those on which more would stay.
func (c *changes) agents() (agents []*books.Agent) {
	for _, t := range c.tasks {
		agents = append(agents, t.Agent)
	}
	for protected := range c.protects {
		if g := protected.framework.Group(protected.name); g != nil {
			for al := range g.Members() {
				agents = append(agents, al.Agent)
			}
		}
	}
	return agents
}

// crowdedOut returns a booking that would be left without room, or nil. It tries the moves that Settle would make.
func (d *Desk) crowdedOut(c *changes) *timeline.Booking {
	var affected []*timeline.Booking
	for _, ag := range c.agents() {
		for _, room := range d.calendar.On(ag) {
			affected = append(affected, room.Booking)
		}
	}
	for _, b := range movableFirst(slices.Compact(timeline.SortBookings(affected))) {
		s := d.searchFor(b)
		if s.changes = c; s.stillHasRoom() {
			continue
		}
		if b.IsLive {
			return b
		}
		rooms, fits := s.find(s.ownAgentsFirst)
		if !fits {
			return b
		}
		undo := d.calendar.TryMove(b, rooms)
		defer undo()
	}
	return nil
}

// pushedOverLimit returns a booking that a limit would no longer leave enough for, or nil.
func (d *Desk) pushedOverLimit(c *changes) *timeline.Booking {
	isChecked := map[*books.Role]bool{}
	for _, t := range c.tasks {
		for r := t.Seat.Role; t.mustStay && r != nil && !isChecked[r]; r = r.Parent {
			isChecked[r] = true
			if b := d.pushedOverLimitOf(r, c); b != nil {
				return b
			}
		}
	}
	return nil
}

func (d *Desk) pushedOverLimitOf(r *books.Role, c *changes) *timeline.Booking {
	limits := r.Account.Quota().Limits
	if limits.IsEmpty() {
		return nil
	}
	staysBefore := (&search{Desk: d}).staysOfTasksWithin(r)
	staysAfter := (&search{Desk: d, changes: c}).staysOfTasksWithin(r)
	chargeBeside := func(stays []timeline.Stay, peak timeline.QuotaPeak) resources.Quantities {
		return timeline.StayingAt(stays, max(peak.Last().Start, d.books.Now()), peak.Bookings...).PlainQuantities()
	}
	for _, peak := range d.calendar.PeaksUnder(r) {
		b, booked := peak.Last(), peak.Charge
		after := chargeBeside(staysAfter, peak)
		gained := after.Sub(chargeBeside(staysBefore, peak))
		if amounts.Overlap(amounts.InNamesOf(limits.Excess(booked.Add(after)), booked), gained) {
			return b
		}
	}
	return nil
}
