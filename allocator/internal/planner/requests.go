package planner

import (
	"github.com/allot/allot/allocator/internal/books"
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
		p.Agents.learnShape(r)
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
		p.Cancel(old)
	}
	if old == nil {
		p.takeRoomOfMoved(r)
	}
	p.requests.Keep(r)
	p.ChangeWaiting(r, r.WaitForAll)
	p.Holds.endBehind(r)
	p.freed.parkIfNoRoom(r)
	return nil
}

// takeOver gives a request the plans of the one that it repeats. But a gang's plan is for one number of tasks.
func (p *Planner) takeOver(r, old *job.Request) {
	isSameGang := r.StartsAsGang() && old.StartsAsGang() && old.AtOnce() == r.LeastCount()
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
		p.Cancel(moved)
	}
}

// Withdraw is for a request that the host cancels.
func (p *Planner) Withdraw(r *job.Request) {
	r.GiveUp(r.Waiting())
	p.requests.Gangs.StopReplacing(r)
	p.Cancel(r)
	p.restraint.ForgetChurn()
}

// CancelAllOf is for a seat that no longer works on request.
func (p *Planner) CancelAllOf(st *books.Seat) {
	for r := range p.requests.OfSeat(st) {
		r.GiveUp(r.Waiting())
		p.Cancel(r)
	}
}

// LastOfGangLeaving ends the request that would add to an elastic gang, as a gang does not grow out of nothing.
func (p *Planner) LastOfGangLeaving(al *books.Allocation) {
	if r := p.requests.GrowingFrom(al); r != nil {
		p.restraint.TasksDropped(r.Role(), r.Waiting())
		r.GiveUp(r.Waiting())
		p.Cancel(r)
	}
}

// Cancel takes a request out of the lines, and ends its plans.
func (p *Planner) Cancel(r *job.Request) {
	r.SetExpected(0)
	p.ChangeWaiting(r, r.WaitForNone)
	p.requests.Cancel(r)
}

// ChangeWaiting calls change, which changes how many of a request's tasks are waiting.
func (p *Planner) ChangeWaiting(r *job.Request, change func()) {
	turn := r.PartInTurn()
	change()
	for r.PartInTurn() != turn && p.Plans.Has(r) && !r.StartsAsGang() {
		p.Plans.LeastNeeded(r).End() // it was for tasks of another part
	}
	p.WaitingChanged(r)
}

// WaitingChanged is the rest of that, and all that a restored request needs.
func (p *Planner) WaitingChanged(r *job.Request) {
	if r.Gang {
		p.Possible.forget(r)
	}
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
	if plans := p.Plans.EvictingFor(r); !r.Gang || plans == 0 {
		r.SetExpected(min(r.Expected(), plans))
	}
	if r.IsOver() {
		p.Cancel(r)
	} else {
		p.WaitingChanged(r) // which ends a hold that stood only for such a task
	}
}

// grant offers a request the spots that an attempt has found.
func (p *Planner) grant(a *attempt) {
	r := a.taker.Request
	p.ChangeWaiting(r, func() {
		r.BeginStart()
		for i := range a.Spots {
			p.grantTask(a, &a.Spots[i])
		}
		p.Lines.countServed(r.Seat, a.round.Line, len(a.Spots))
		if a.plan != nil {
			a.plan.End()
		}
		for _, spot := range a.Spots {
			r.TakeWaiting(spot.Part)
		}
	})
	p.Agents.now.Packing.Placed(len(a.Spots))
	p.Agents.repriceIfDue()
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
		Part: at.Part, GuestOf: guestOf,
		Resources: task.Resources, IsRecallable: r.IsRecallable(),
		IsBought: a.plan != nil && a.plan.Evicts, IsUnannounced: p.Plans.KeepsRoomOn(ag),
	})
	p.AgentChanged(ag)
	p.Plans.MarkDelayedStale(ag, &a.taker)
	p.taskStarted(ag)
	if p.Plans.KeepsRoomOn(ag) && at.Resources.Has(isPartOfDevice) {
		// The rest of that device can no longer stand in for a whole one that is kept, so others may now have it.
		p.AgentFreed(ag)
		p.serving.retry()
	}
	if a.plan == nil {
		return
	}
	if pt := a.plan.PlotOn(ag); pt != nil {
		pt.Use(at.Resources)
	}
}

func isPartOfDevice(item resources.Resource) bool {
	return item.IsDevice() && item.Amount() < resources.Unit
}

// OfferEnded has the tasks of an offer wait again, unless they were launched. The cause is zero if it was answered.
func (p *Planner) OfferEnded(o *books.Offer, cause books.Cause) {
	if p.isStarted {
		p.outlook.forget(&o.Holding)
	}
	for i := range o.Placements() {
		placed := &o.Placements()[i]
		if r := job.Of(placed); r.Unplace(o.Agent, placed) {
			p.putBack(r, placed.Part)
			if placed.IsBought {
				p.boughtInVain(placed, o, cause)
			}
		}
	}
}

func (p *Planner) putBack(r *job.Request, part string) {
	if plans := p.Plans.Of(r); r.Gang && len(plans) > 0 && !plans[0].Evicts {
		plans[0].End() // it was made for fewer tasks
	}
	p.ChangeWaiting(r, func() { r.AddWaiting(part, +1) })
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
			p.keepAgain(job.Of(placed), Spot{Agent: o.Agent, Resources: o.BookedFor(placed), Part: placed.Part})
		}
	}
}

func (p *Planner) keepAgain(r *job.Request, spot Spot) {
	startsAlone := !r.Gang || r.AddsToGang() && r.HasLaunched()
	if startsAlone && (spot.Part != r.PartInTurn() || len(p.Plans.Of(r)) == r.MostPlans()) {
		return // another task is next
	}
	if startsAlone || !p.Plans.Has(r) {
		p.Plans.Open(r.Role(), r, timeline.Traits{Evicts: true})
	}
	plans := p.Plans.Of(r)
	youngest := plans[len(plans)-1]
	youngest.Keep(place.ChoiceOf(spot))
	youngest.Doubt()
}
