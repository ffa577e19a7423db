package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// A request that names a booking waits in the firm line like any other, but no search of that line
// serves it, holds room for it or evicts for it. It is served here, from the booking's room.
// Package booking has others recalled from that.

// mostBookedStarts bounds how many starts of one booking have room cleared at a time.
const mostBookedStarts = 1024

// Booked serves the requests that name a booking.
type Booked struct{ *Planner }

// BookingChanged is for the id of one that has been made or removed.
func (bk *Booked) BookingChanged(id string) {
	for _, r := range bk.requests.OfBooking(id) {
		for r.IsBooked() && bk.Plans.Has(r) {
			bk.Plans.LeastNeeded(r).End()
		}
		bk.Possible.forget(r)
		bk.requestChanged(r)
	}
}

// waitingIn returns the requests of a booking, in the order in which they are served.
func (bk *Booked) waitingIn(b *timeline.Booking) []*job.Request {
	return slices.DeleteFunc(bk.requests.OfBooking(b.ID), func(r *job.Request) bool { return !bk.waitsIn(b, r) })
}

// waitsIn is for a request that names the booking.
func (bk *Booked) waitsIn(b *timeline.Booking, r *job.Request) bool {
	return b.Has(&r.Terms, r.Role()) && bk.Lines.Has(r, Firm) && !r.AwaitsFirstLaunch()
}

// IsWaitingIn reports whether a booking has any.
func (bk *Booked) IsWaitingIn(b *timeline.Booking) bool {
	for r := range bk.requests.EachOfBooking(b.ID) {
		if bk.waitsIn(b, r) {
			return true
		}
	}
	return false
}

// ServeAll comes first in a cycle. The room was promised, so only limits can stand in the way of that.
func (bk *Booked) ServeAll() {
	for _, b := range bk.Plans.Calendar.Live() {
		if bk.books.Now() < b.Start {
			continue
		}
		failed := failuresInBooking()
		for _, r := range bk.waitingIn(b) {
			for r.Waiting() > 0 && !failed.has(r) {
				if !bk.serveBooked(r, b) {
					failed.Add(r, queue.Untried)
					break
				}
			}
		}
	}
}

func (bk *Booked) serveBooked(r *job.Request, b *timeline.Booking) (isServed bool) {
	a := attempt{planner: bk.Planner, round: Round{Line: Firm}, taker: timeline.ForRequest(r)}
	if a.Spots, isServed = bk.SpotsIn(b, r); isServed {
		bk.grant(&a)
	}
	return isServed
}

// SpotsIn returns where a request's next start would go in what is free of a booking's room.
func (bk *Booked) SpotsIn(b *timeline.Booking, r *job.Request) ([]Spot, bool) {
	taker := timeline.ForRequest(r)
	isUnrefused := func(ag *books.Agent) resources.Resources {
		if ag.Refusals.CoverTask(r.Seat, r.Lead().Shape) {
			return resources.Resources{}
		}
		return ag.Free().Resources
	}
	return bk.fitIn(b, b.UnusedRooms(), &taker, isUnrefused, bk.Plans.Calendar.LimitsIn(b, &taker))
}

// RoomWantedIn returns the room that a booking's requests would take, given what could be cleared for them of
// each agent, and under the limits of the booking's role.
func (bk *Booked) RoomWantedIn(
	b *timeline.Booking, onceCleared func(*books.Agent) resources.Resources, limits resources.Limits,
) []place.Choice[*books.Agent] {
	var wanted []place.Choice[*books.Agent]
	unused := b.UnusedRooms()
	// The agents with fewest borrowers come first.
	byTasks := func(a, b place.Choice[*books.Agent]) int {
		return cmp.Compare(len(a.Agent.Unprotected()), len(b.Agent.Unprotected()))
	}
	slices.SortStableFunc(unused, byTasks)
	available := make(map[*books.Agent]resources.Resources, len(unused))
	for _, room := range unused {
		available[room.Agent] = onceCleared(room.Agent)
	}
	availableOn := func(ag *books.Agent) resources.Resources { return available[ag] }
	trial := bk.books.Ledger.Try()
	defer trial.RollBack()
	failed := failuresInBooking()
	for _, r := range bk.waitingIn(b) {
		if failed.has(r) {
			continue
		}
		taker := timeline.ForRequest(r)
		taker.Means = timeline.ByRecall
		for range min(r.Starts(), mostBookedStarts) {
			spots, fits := bk.fitIn(b, unused, &taker, availableOn, limits.Min(b.LimitsBelow(r.Role())))
			if !fits {
				failed.Add(r, queue.Untried)
				break
			}
			for _, spot := range spots {
				isHere := func(room place.Choice[*books.Agent]) bool { return room.Agent == spot.Agent }
				room := &unused[slices.IndexFunc(unused, isHere)]
				taken := place.Keep(room.Room.Within(spot.Resources))
				room.Room = room.Room.Minus(taken)
				available[spot.Agent] = available[spot.Agent].Sub(place.UsedUp(spot.Resources))
				limits = limits.Sub(taken.Charge())
				trial.Take(r.Role().Account, ledger.Offered, taken.Charge(), resources.Quantities{})
				wanted = append(wanted, place.Choice[*books.Agent]{Agent: spot.Agent, Tasks: 1, Room: taken})
			}
		}
	}
	return place.Merge(wanted)
}

// fitIn fits a request's next start into some of a booking's rooms, as far as they are in what an agent has available.
// Of the names that the booking does not have, its tasks take what is available there and promised to nobody else.
func (bk *Booked) fitIn(
	b *timeline.Booking, rooms []place.Choice[*books.Agent], t *timeline.Taker,
	availableOn func(*books.Agent) resources.Resources, limits resources.Limits,
) ([]Spot, bool) {
	r := t.Request
	if bk.OutlastsUnguaranteed(b, r) {
		return nil, false
	}
	endsAt := bk.endIn(b, r)
	open := make(map[*books.Agent]resources.Resources, len(rooms))
	for _, room := range rooms {
		if endsAt != deadline.Never && endsAt > timeline.ClosesAt(room.Agent) {
			continue
		}
		available := availableOn(room.Agent).Firm()
		keptOfOwn, _ := bk.Plans.Calendar.BookedAfter(b, room.Agent, t)
		keptOfRest, _ := bk.Plans.Calendar.BookedFrom(room.Agent, t)
		keptOfRest = keptOfRest.Plus(bk.Plans.PaidFor(room.Agent, nil))
		booked := room.Room.Within(keptOfOwn.Leaves(available))
		open[room.Agent] = booked.Add(keptOfRest.Leaves(available).Filter(b.Lacks))
	}
	gang := gangIn(bk.Agents.later.read(), r, func(_ job.Tasks, ag *books.Agent) resources.Resources { return open[ag] })
	agents := list.Mapped(rooms, func(room place.Choice[*books.Agent]) *books.Agent { return room.Agent })
	for i := range gang.Parts {
		gang.Parts[i].Agents = slices.Values(agents)
	}
	gang.Budget.Limits = limits.Min(bk.allowanceBeside(b, r)).Min(bk.protectableModels(b, r))
	gang.Rules = bk.Plans.RulesForStart(r, nil)
	return gang.Fit()
}

// OutlastsUnguaranteed reports whether a request needs its guarantee, and too little is left of that.
func (bk *Booked) OutlastsUnguaranteed(b *timeline.Booking, r *job.Request) bool {
	return bk.needsGuarantee(b, r) && bk.IsBarredByGuarantee(r)
}

// needsGuarantee reports whether a request is protected, and could run on when its booking is over.
func (bk *Booked) needsGuarantee(b *timeline.Booking, r *job.Request) bool {
	return r.Protected && bk.endIn(b, r) > b.End
}

// protectableModels keeps a request that needs its guarantee to the models that this covers.
func (bk *Booked) protectableModels(b *timeline.Booking, r *job.Request) (bounds resources.Limits) {
	if !bk.needsGuarantee(b, r) {
		return bounds
	}
	all := *bk.books.Totals.Firm()
	covered := bk.Plans.WithinGuarantee(r, timeline.NextStart, all)
	for model := range amounts.Models(all).All() {
		bounds = bounds.With(model, covered.Get(model))
	}
	return bounds
}

// endIn returns when a request's next start would end at the latest. One that a cycle
// gets to a moment after its booking has begun is not held to have started late.
func (bk *Booked) endIn(b *timeline.Booking, r *job.Request) time.Duration {
	start := bk.books.Now()
	if start-b.Start <= bk.books.Settings.HoldTimeout {
		start = b.Start
	}
	return deadline.After(start, r.Limit())
}

// allowanceBeside bounds the names that a request's booking does not have, by what its role could
// be given without that.
func (bk *Booked) allowanceBeside(b *timeline.Booking, r *job.Request) (allowance resources.Limits) {
	if bk.books.Ledger.IsEmpty() {
		return allowance
	}
	budget := r.Role().Budget(ledger.Firm)
	for name := range r.Charge().All() {
		if b.Only.Shape.Get(name) == 0 {
			allowance = allowance.With(name, budget.Get(name))
		}
	}
	return allowance
}

// CalendarChanged implements timeline.Watcher.
func (p *Planner) CalendarChanged(ag *books.Agent) {
	p.Reopenings.count(ag)
	p.Plans.MarkStaleOn(ag, deadline.Never)
	for _, pt := range p.Plans.On(ag) {
		pt.Plan.Doubt()
	}
	if ag.IsActive() {
		p.RoomOpened(ag)
	}
}
