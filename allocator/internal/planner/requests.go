package planner

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file follows a request from when it is made until its tasks are on offer, and back if an offer ends.

// Submit adds a request, or replaces the one with its id.
func (p *Planner) Submit(spec *job.Spec, st *books.Seat) error {
	if err := spec.TakeIn(st); err != nil {
		return err
	}
	p.restraint.ProveByRequest(st.Role)
	p.Start()
	r, old := p.requests.New(spec, st), p.requests.Get(st.Framework, spec.ID)
	isRepeat := old != nil && old.HasSameTasks(r)
	p.requests.GiveHistory(r, old)
	if isRepeat && r.History == old.History {
		r.Age = old.Age
	} else if order := p.Policy.RequestOrder; order != nil {
		r.CountFrom(order(r))
	}
	if isRepeat {
		p.takeOver(r, old)
	} else {
		p.agents.learnShape(r)
	}
	switch {
	case old == nil:
		p.restraint.TasksRequested(st.Role, r.Count)
	case isRepeat && old.Priority == r.Priority:
		p.restraint.TasksRequested(st.Role, r.Count-old.Waiting())
	default:
		p.restraint.ForgetChurn()
	}
	if old != nil {
		old.GiveUp(max(old.Waiting()-r.Count, 0))
		p.cancel(old)
	}
	if old == nil {
		p.takeRoomOfMoved(r)
	}
	p.requests.Keep(r)
	p.SetWaiting(r, r.Count)
	p.Holds.endBehind(r)
	return nil
}

// takeOver gives a request the plans of the one that it repeats. But a gang's plan is for one number of tasks.
func (p *Planner) takeOver(r, old *job.Request) {
	isSameGang := !r.IsGrowing() && old.StartsAsGang() && old.AtOnce() == r.LeastCount()
	if !r.Gang || isSameGang {
		p.Plans.HandOver(old, r, len(p.Plans.Of(old)))
		r.SetExpected(max(old.Expected()-max(r.Count-old.Waiting(), 0), 0))
	}
}

// takeRoomOfMoved gives a new request the room that is kept for moved tasks of its kind, which it may be under another id.
func (p *Planner) takeRoomOfMoved(r *job.Request) {
	moved, tasks := p.requests.ExpectedLike(r)
	if moved == nil {
		return
	}
	p.Plans.HandOver(moved, r, tasks)
	moved.SetExpected(moved.Expected() - tasks)
	if moved.IsOver() {
		p.cancel(moved)
	}
}

// Withdraw is for a request that the host cancels.
func (p *Planner) Withdraw(r *job.Request) {
	r.GiveUp(r.Waiting())
	p.cancel(r)
	p.restraint.ForgetChurn()
}

// CancelAllOf is for a seat that no longer works on request.
func (p *Planner) CancelAllOf(st *books.Seat) {
	for r := range p.requests.OfSeat(st) {
		p.cancel(r)
	}
}

// LastOfGangLeaving ends the request that would add to an elastic gang, as a gang does not grow out of nothing.
func (p *Planner) LastOfGangLeaving(al *books.Allocation) {
	if r := p.requests.GrowingFrom(al); r != nil {
		p.restraint.TasksDropped(r.Role(), r.Waiting())
		p.cancel(r)
	}
}

func (p *Planner) cancel(r *job.Request) {
	r.SetExpected(0)
	p.SetWaiting(r, 0)
	p.requests.Cancel(r)
}

// SetWaiting changes how many of a request's tasks are waiting.
func (p *Planner) SetWaiting(r *job.Request, tasks int) {
	if r.Gang {
		p.possibility.forget(r)
	}
	r.SetWaiting(tasks)
	for len(p.Plans.Of(r)) > r.MostPlans() {
		p.Plans.LeastNeeded(r).End()
	}
	p.requestChanged(r)
}

// stopExpecting is for a request that has lost a plan. No task is expected for which no room is kept.
func (p *Planner) stopExpecting(r *job.Request) {
	if r.IsCancelled() || r.Expected() == 0 {
		return
	}
	if plans := len(p.Plans.Of(r)); !r.Gang || plans == 0 {
		r.SetExpected(min(r.Expected(), plans))
	}
	if r.IsOver() {
		p.cancel(r)
	}
}

// grant offers a request the spots that an attempt has found.
func (p *Planner) grant(a *attempt) {
	r := a.taker.Request
	r.BeginStart()
	for i := range a.Spots {
		p.grantTask(a, &a.Spots[i])
	}
	p.Lines.countServed(r.Seat, a.round.Line, len(a.Spots))
	if a.plan != nil {
		a.plan.End()
	}
	p.SetWaiting(r, r.Waiting()-len(a.Spots))
	p.agents.now.Packing.Placed(len(a.Spots))
	p.agents.repriceIfDue()
}

func (p *Planner) grantTask(a *attempt, at *Spot) {
	r, ag := a.taker.Request, at.Agent
	if a.round.IgnoresTurns && ag.Refusals.HadTurn(r.Seat) {
		p.turnsUsedUp = append(p.turnsUsedUp, ag)
	}
	loan := a.task.Loan(at.Resources)
	task := books.Measure(at.Resources.Sub(loan).Add(loan.AsRevocable()))
	o := p.Plans.Grant(r.Seat, ag, &task, loan)
	var guestOf uint64
	if a.taker.IsGuest && a.plan == nil {
		guestOf = p.Plans.LastSerial()
	}
	r.Place(o, books.Placement{
		GuestOf:   guestOf,
		Resources: task.Resources, IsRecallable: r.IsRecallable(),
		IsBought: a.plan != nil && a.plan.Evicts, IsUnannounced: p.Plans.KeepsRoomOn(ag),
	})
	p.AgentChanged(ag)
	p.Plans.MarkDelayedStale(ag, &a.taker)
	p.taskStarted(ag)
	if a.plan == nil {
		return
	}
	if pt := a.plan.PlotOn(ag); pt != nil {
		pt.Use(at.Resources)
	}
}

// OfferEnded has the tasks of an offer wait again, unless they were launched. The cause is zero if it was answered.
func (p *Planner) OfferEnded(o *books.Offer, cause books.Cause) {
	if p.isStarted {
		p.outlook.forget(&o.Booking)
	}
	for i := range o.Placements() {
		placed := &o.Placements()[i]
		if r := job.Of(placed); r.Unplace(o.Agent, placed) {
			p.putBack(r)
			if placed.IsBought {
				p.boughtInVain(placed, o, cause)
			}
		}
	}
}

func (p *Planner) putBack(r *job.Request) {
	if plans := p.Plans.Of(r); r.Gang && len(plans) > 0 && !plans[0].Evicts {
		plans[0].End() // it was made for fewer tasks
	}
	p.SetWaiting(r, r.Waiting()+1)
}

// boughtInVain is for a task that others were evicted for, and whose offer has ended without a launch.
func (p *Planner) boughtInVain(placed *books.Placement, o *books.Offer, cause books.Cause) {
	role := o.Seat.Role
	switch cause {
	case 0:
		p.restraint.AskProof(role)
	case books.TimedOut:
		p.restraint.Pause(role)
	case books.HostRequest, books.GangWithdrawn, books.MaintenanceChanged:
		// That is no fault of the framework's, so the room is kept for it again.
		if o.Agent.IsActive() && !p.restraint.OwesProof(role) {
			loan := devices.Behind(placed.Resources.Intersect(o.Borrowed().AsRevocable()), o.Borrowed())
			p.keepAgain(job.Of(placed), o.Agent, items.Behind(placed.Resources, loan))
		}
	}
}

func (p *Planner) keepAgain(r *job.Request, ag *books.Agent, task resources.Resources) {
	startsAlone := !r.Gang || r.IsElastic() && r.HasLaunched()
	if startsAlone || !p.Plans.Has(r) {
		p.Plans.Open(r.Role(), r, timeline.Traits{Evicts: true})
	}
	plans := p.Plans.Of(r)
	youngest := plans[len(plans)-1]
	youngest.Keep(ag, 1, place.Keep(task))
	youngest.Doubt()
}
