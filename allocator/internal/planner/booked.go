package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// A request that names a booking waits in the firm line like any other, but no search of that line
// serves it, holds room for it or evicts for it. It is served here, from the booking's room.
// Package booking has others recalled from that.

// mostBookedStarts bounds how many starts of one booking have room cleared at a time.
const mostBookedStarts = 1024

// IsBooked reports whether a request waits for the room of a booking.
func (p *Planner) IsBooked(r *job.Request) bool { return p.Plans.Calendar.OfRequest(r) != nil }

// BookingChanged is for the id of one that has been made or removed.
func (p *Planner) BookingChanged(id string) {
	for _, r := range p.requests.OfBooking(id) {
		for p.IsBooked(r) && p.Plans.Has(r) {
			p.Plans.LeastNeeded(r).End()
		}
		p.possibility.forget(r)
		p.requestChanged(r)
	}
}

// waitingIn returns the requests of a booking, in the order in which they are served.
func (p *Planner) waitingIn(b *timeline.Booking) []*job.Request {
	return slices.DeleteFunc(p.requests.OfBooking(b.ID), func(r *job.Request) bool {
		return !b.Has(&r.Terms, r.Role()) || !p.Lines.Has(r, Firm) || r.AwaitsFirstLaunch()
	})
}

// IsWaitingIn reports whether a booking has any.
func (p *Planner) IsWaitingIn(b *timeline.Booking) bool { return len(p.waitingIn(b)) > 0 }

// ServeBookings comes first in a cycle. The room was promised, so only limits can stand in the way of that.
func (p *Planner) ServeBookings() {
	for _, b := range p.Plans.Calendar.Live() {
		if p.books.Now() < b.Start {
			continue
		}
		for _, r := range p.waitingIn(b) {
			for r.Waiting() > 0 && p.serveBooked(r, b) {
				continue
			}
		}
	}
}

func (p *Planner) serveBooked(r *job.Request, b *timeline.Booking) (isServed bool) {
	a := attempt{planner: p, round: Round{Line: Firm}, taker: timeline.ForRequest(r)}
	if a.Spots, isServed = p.SpotsIn(b, r); isServed {
		p.grant(&a)
	}
	return isServed
}

// SpotsIn returns where a request's next start would go in what is free of a booking's room.
func (p *Planner) SpotsIn(b *timeline.Booking, r *job.Request) ([]Spot, bool) {
	taker := timeline.ForRequest(r)
	isUnrefused := func(ag *books.Agent) resources.Resources {
		if ag.Refusals.CoverTask(r.Seat, r.Lead().Shape) {
			return resources.Resources{}
		}
		return ag.Free().Resources
	}
	return p.fitIn(b, b.UnusedRooms(), &taker, isUnrefused, p.Plans.LimitsIn(b, &taker))
}

// RoomWantedIn returns the room that a booking's requests would take, given what could be cleared for them of
// each agent, and under the limits of the booking's role.
func (p *Planner) RoomWantedIn(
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
	trial := p.books.Ledger.Try()
	defer trial.RollBack()
	for _, r := range p.waitingIn(b) {
		taker := timeline.ForRequest(r)
		taker.Means = timeline.ByRecall
		for range min(r.Starts(), mostBookedStarts) {
			spots, fits := p.fitIn(b, unused, &taker, availableOn, limits.Min(b.LimitsBelow(r.Role())))
			if !fits {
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
func (p *Planner) fitIn(
	b *timeline.Booking, rooms []place.Choice[*books.Agent], t *timeline.Taker,
	availableOn func(*books.Agent) resources.Resources, limits resources.Limits,
) ([]Spot, bool) {
	r := t.Request
	if p.OutlastsUnguaranteed(b, r) {
		return nil, false
	}
	endsAt := p.endIn(b, r)
	open := make(map[*books.Agent]resources.Resources, len(rooms))
	for _, room := range rooms {
		if endsAt != deadline.Never && endsAt > timeline.ClosesAt(room.Agent) {
			continue
		}
		available := availableOn(room.Agent).Firm()
		keptOfOwn, _ := p.Plans.BookedAfter(b, room.Agent, t)
		keptOfRest, _ := p.Plans.BookedFrom(room.Agent, t)
		keptOfRest = keptOfRest.Plus(p.Plans.PaidFor(room.Agent, nil))
		booked := room.Room.Within(keptOfOwn.Leaves(available))
		open[room.Agent] = booked.Add(keptOfRest.Leaves(available).Filter(b.Lacks))
	}
	gang := gangIn(&p.agents.later, r, func(_ job.Tasks, ag *books.Agent) resources.Resources { return open[ag] })
	agents := list.Mapped(rooms, func(room place.Choice[*books.Agent]) *books.Agent { return room.Agent })
	for i := range gang.Parts {
		gang.Parts[i].Agents = slices.Values(agents)
	}
	gang.Budget.Limits, gang.Rules = limits.Min(p.allowanceBeside(b, r)), p.Plans.RulesForStart(r, nil)
	return gang.Fit()
}

// OutlastsUnguaranteed reports whether a request is protected beyond its guarantee, and could run
// on when its booking is over.
func (p *Planner) OutlastsUnguaranteed(b *timeline.Booking, r *job.Request) bool {
	return p.endIn(b, r) > b.End && p.IsBarredByGuarantee(r)
}

// endIn returns when a request's next start would end at the latest. One that a cycle
// gets to a moment after its booking has begun is not held to have started late.
func (p *Planner) endIn(b *timeline.Booking, r *job.Request) time.Duration {
	start := p.books.Now()
	if start-b.Start <= p.books.Settings.HoldTimeout {
		start = b.Start
	}
	return deadline.After(start, r.Limit())
}

// allowanceBeside bounds the names that a request's booking does not have, by what its role could
// be given without that.
func (p *Planner) allowanceBeside(b *timeline.Booking, r *job.Request) (allowance resources.Limits) {
	if p.books.Ledger.IsEmpty() {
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
	p.Plans.MarkStaleOn(ag, deadline.Never)
	for _, pt := range p.Plans.On(ag) {
		pt.Plan.Doubt()
	}
	if ag.IsActive() {
		p.RoomOpened(ag)
	}
}
