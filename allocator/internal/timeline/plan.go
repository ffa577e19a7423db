package timeline

import (
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/resources"
)

// Plan keeps room for one start of a request, or for what a Reclaim wants for a role.
type Plan struct {
	Traits
	Role *books.Role
	// Request is nil if it is for the role.
	Request *job.Request

	timeline *Timeline
	plots    []*Plot
	victims  []*books.Allocation // that have not left yet
	// review rings when it is time to ask whether the plan is getting anywhere.
	review books.Timer
	// closing rings when a window begins to bar its tasks from one of its agents.
	closing             books.Timer
	hasEnded, isInDoubt bool
}

// Traits are the part of a plan that is plain data. Other packages change only AwaitsAge and Lack.
type Traits struct {
	Serial uint64
	Began  time.Duration
	Evicts bool
	// OpensWhole says that a role gets an agent's room only once all of it is free.
	OpensWhole bool
	// IsAssured says that it is within the role's guarantee.
	IsAssured bool

	// The rest is for holds.
	IsRevocable bool          // it counts on revocable resources
	AwaitsAge   bool          // it waits for victims to have run long enough, which is by ReadyAt
	ReadyAt     time.Duration // when time limits say that all its room is free, or deadline.Never
	Lack        float64       // how far it was from starting at the last review
	IsStale     bool          // a task has ended since its agents were chosen
}

// Plots returns its room on each agent.
func (pl *Plan) Plots() []*Plot { return pl.plots }

// Victims returns those that have not left yet.
func (pl *Plan) Victims() []*books.Allocation { return pl.victims }

// HasEnded reports whether it has, though it may still keep its room.
func (pl *Plan) HasEnded() bool { return pl.hasEnded }

// HasTime reports whether time limits say when all its room is free.
func (pl *Plan) HasTime() bool { return pl.ReadyAt != deadline.Never }

// Outranks reports whether it comes before another plan on an agent that both have room on.
func (pl *Plan) Outranks(other *Plan) bool {
	if pl.Evicts != other.Evicts {
		return pl.Evicts
	}
	return pl.Serial < other.Serial
}

// PlotOn returns nil if it has no room on that agent.
func (pl *Plan) PlotOn(ag *books.Agent) *Plot {
	for _, pt := range pl.timeline.On(ag) {
		if pt.Plan == pl {
			return pt
		}
	}
	return nil
}

// IsFree reports whether all its room is.
func (pl *Plan) IsFree() bool {
	return !slices.ContainsFunc(pl.plots, func(pt *Plot) bool { return !pt.IsFree() })
}

// IsUsedUp reports whether all its room has been given out.
func (pl *Plan) IsUsedUp() bool {
	return !slices.ContainsFunc(pl.plots, func(pt *Plot) bool { return !pt.room.IsEmpty() })
}

// IsPaidFor reports whether victims have been named for all its tasks.
// A gang's plan that has lost an agent has room for only some.
func (pl *Plan) IsPaidFor() bool {
	if !pl.Evicts || pl.Request == nil {
		return pl.Evicts
	}
	tasks := 0
	for _, pt := range pl.plots {
		tasks += pt.tasks
	}
	return tasks >= pl.Request.AtOnce()
}

// Charge returns the quota that it keeps: for its plain scalars, and for the reservations that it
// borrows, as limits count those.
func (pl *Plan) Charge() (charge resources.Quantities) {
	for _, pt := range pl.plots {
		charge = charge.Add(pt.charge())
	}
	return charge
}

// PlainCharge leaves those reservations out.
func (pl *Plan) PlainCharge() (charge resources.Quantities) {
	for _, pt := range pl.plots {
		charge = charge.Add(pt.room.Charge())
	}
	return charge
}

// ExpectedEnd returns when the tasks that it is for will have ended, or deadline.Never.
func (pl *Plan) ExpectedEnd() time.Duration {
	if pl.Request == nil {
		return deadline.Never
	}
	return deadline.After(max(pl.ReadyAt, pl.timeline.books.Now()), pl.Request.Limit())
}

// Open starts a plan that keeps no room yet. It is for a request, or for the role if that is nil.
func (tl *Timeline) Open(role *books.Role, r *job.Request, traits Traits) *Plan {
	tl.lastSerial++
	traits.Serial, traits.Began, traits.ReadyAt = tl.lastSerial, tl.books.Now(), deadline.Never
	pl := &Plan{Traits: traits, Role: role, Request: r, timeline: tl}
	if !pl.Evicts && r.HeldSince == 0 {
		r.HeldSince = pl.Serial
	}
	pl.add(tl.books.In(tl.books.Settings.HoldTimeout))
	return pl
}

func (pl *Plan) byAge() *btree.BTreeG[*Plan] {
	if pl.Evicts {
		return pl.timeline.evicting
	}
	return pl.timeline.holds
}

func (pl *Plan) add(reviewAt time.Duration) {
	tl, r := pl.timeline, pl.Request
	pl.byAge().ReplaceOrInsert(pl)
	pl.victimsChanged()
	pl.ReviewAt(reviewAt)
	if r == nil {
		tl.ofStanding.At(pl.Role.Number()).plan = pl
		tl.forRoles++
		pl.Role.SetPinned(true)
	} else {
		*tl.ofRequest.At(r.Number) = append(tl.Of(r), pl)
	}
	if !pl.Evicts {
		seat := tl.ofStanding.At(r.Seat.Number)
		if len(seat.holds) == 0 {
			tl.holdingSeats++
		}
		seat.holds = append(seat.holds, pl)
	}
	if r != nil && r.Protected {
		tl.protected = append(tl.protected, pl)
	}
	tl.watcher.PlanOpened(pl)
}

// End ends it at once. Its room is kept until LetGoOfEnded.
func (pl *Plan) End() {
	tl, r := pl.timeline, pl.Request
	isThis := func(other *Plan) bool { return other == pl }
	pl.hasEnded = true
	tl.changes++
	pl.victimsChanged()
	pl.byAge().Delete(pl)
	tl.ended = append(tl.ended, pl)
	tl.books.Alarms.Stop(&pl.review)
	tl.books.Alarms.Stop(&pl.closing)
	for _, victim := range pl.victims {
		tl.victimOf.Delete(victim)
		victim.SetAwaited(false)
	}
	pl.markHoldsBehindStale()
	if !pl.Evicts {
		tl.holdPlots -= len(pl.plots)
		seat := tl.ofStanding.At(r.Seat.Number)
		seat.holds = slices.DeleteFunc(seat.holds, isThis)
		if len(seat.holds) == 0 {
			tl.holdingSeats--
		}
	}
	if r == nil {
		tl.ofStanding.At(pl.Role.Number()).plan = nil
		tl.forRoles--
		pl.Role.SetPinned(false)
	} else {
		*tl.ofRequest.At(r.Number) = slices.DeleteFunc(tl.Of(r), isThis)
	}
	tl.protected = slices.DeleteFunc(tl.protected, isThis)
	tl.watcher.PlanEnded(pl)
}

// LetGoOfEnded gives the room of the plans that have ended back to everybody.
func (tl *Timeline) LetGoOfEnded() {
	for _, pl := range tl.ended {
		for _, pt := range pl.plots {
			pt.letGo()
		}
	}
	tl.ended = nil
}

// HandOver gives the oldest plans of a request, at most that many, to one that takes its place and has none.
func (tl *Timeline) HandOver(from, to *job.Request, most int) {
	plans := tl.Of(from)
	most = min(most, len(plans))
	*tl.ofRequest.At(to.Number), *tl.ofRequest.At(from.Number) = slices.Clip(plans[:most]), plans[most:]
	for _, pl := range tl.Of(to) {
		pl.Request = to
		tl.firm.changed(pl)
	}
}

// WaitFor makes a task the plan's victim, unless it is another's already.
func (pl *Plan) WaitFor(victim *books.Allocation) {
	if !victim.IsAwaited() {
		pl.timeline.victimOf.Put(victim, pl)
		pl.victims = append(pl.victims, victim)
		victim.SetAwaited(true)
		pl.victimsChanged()
	}
}

// victimsChanged must follow any change to them, and the plan's beginning and end.
func (pl *Plan) victimsChanged() {
	tl := pl.timeline
	tl.firm.changed(pl)
	if pl.isCleared() {
		tl.cleared.ReplaceOrInsert(pl)
	} else {
		tl.cleared.Delete(pl)
	}
}

func (pl *Plan) isCleared() bool {
	isForRequest := pl.Evicts && pl.Request != nil
	return isForRequest && !pl.hasEnded && len(pl.victims) == 0
}

// planAwaiting returns nil if the task is no plan's victim.
func (tl *Timeline) planAwaiting(al *books.Allocation) *Plan {
	if !al.IsAwaited() {
		return nil
	}
	return tl.victimOf.Get(al)
}
