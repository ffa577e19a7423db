package allocator

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// This file is the part of an inquiry that is about requests.

// requestOf returns the request that a seat's reasons are about: the one in question, or else its first. It may be nil.
func (x *inquiry) requestOf(st *books.Seat) *job.Request {
	if x.only != nil {
		return x.only
	}
	return x.Planner.Lines.FirstOf(st)
}

// noteFor adds a reason that concerns a request, on an agent that may be nil.
func (x *inquiry) noteFor(r *job.Request, ag *books.Agent, reason Reason) {
	reason.Request = RequestID(r.ID)
	x.note(r.Seat, ag, reason)
}

// shapesOf returns those of the request in question, or else of the seat's first few.
func (x *inquiry) shapesOf(st *books.Seat) (shapes []resources.Quantities) {
	if x.only != nil {
		return slices.AppendSeq(shapes, shapesIn(x.only))
	}
	for r := range x.Planner.Lines.Waiting(st) {
		shapes = slices.AppendSeq(shapes, shapesIn(r))
		if len(shapes) >= planner.MaxTries {
			break
		}
	}
	return shapes
}

func shapesIn(r *job.Request) iter.Seq[resources.Quantities] {
	return func(yield func(resources.Quantities) bool) {
		r.EachPart(func(part *job.Part) bool { return yield(part.Shape) })
	}
}

// noteOffersFor is for a request whose tasks are all on offer.
func (x *inquiry) noteOffersFor(r *job.Request) {
	for _, o := range books.SortOffers(slices.Collect(r.Seat.Offers())) {
		for _, placed := range o.Placements() {
			if job.Of(&placed) == r {
				x.noteOnOffer(r.Seat, o, placed.Resources)
			}
		}
	}
}

// examineRequest notes what holds for a waiting request on every agent.
func (x *inquiry) examineRequest(r *job.Request) {
	if r == x.only {
		x.result.Place = x.Planner.Lines.PlaceOf(r)
		if start := x.Planner.EstimateStart(r); start != deadline.Never {
			x.result.Start, x.result.HasStart = start, true
		}
	}
	if x.Planner.IsBarredByGuarantee(r) {
		x.noteFor(r, nil, Reason{Obstacle: BeyondGuarantee, Amount: r.Claim()})
	}
	if r.IsBooked() {
		x.examineBooked(r)
		return
	}
	if !x.Planner.Possible.Has(r) {
		x.noteFor(r, nil, Reason{Obstacle: Impossible})
	}
	if l := &x.Books.Ledger; r.StartsAsGang() && !l.IsEmpty() {
		x.noteLimitsAndGuarantees(r.Seat, nil, r.Charge().Min(l.Available()))
	}
	for _, pl := range x.Plans.Of(r) {
		awaits := AwaitsRoom
		if pl.Evicts {
			awaits = AwaitsVictims
		}
		for _, pt := range pl.Plots() {
			x.noteFor(r, pt.Agent, Reason{Obstacle: awaits, Amount: pt.Room().Quantities(), Until: pl.NextReview()})
		}
	}
}

// examineBooked is for a request that waits for the room of its booking.
func (x *inquiry) examineBooked(r *job.Request) {
	if reason, spots := x.whyBookedWaits(r, x.Plans.Calendar.OfRequest(r)); spots == nil {
		x.noteFor(r, nil, reason)
	}
}

// noteBookedOpenings notes where, among some agents, a seat's requests would start in their bookings.
// A cycle serves those before all else. It returns the agents on which none would.
func (x *inquiry) noteBookedOpenings(st *books.Seat, agents []*books.Agent) (rest []*books.Agent) {
	rest = agents
	for _, b := range x.Plans.Calendar.Live() {
		for _, r := range x.Requests.OfBooking(b.ID) {
			isInQuestion := r.Seat == st && (x.only == nil || r == x.only)
			if isInQuestion && r.Waiting() > 0 && r.IsBooked() {
				_, spots := x.whyBookedWaits(r, b)
				rest = x.noteSpots(r, spots, rest)
			}
		}
	}
	return rest
}

// noteSpots makes openings of the spots that are on some agents, and returns the agents that have none.
func (x *inquiry) noteSpots(r *job.Request, spots []planner.Spot, agents []*books.Agent) (rest []*books.Agent) {
	on := map[*books.Agent][]Opening{}
	for _, spot := range spots {
		opening := Opening{Role: r.Role().Name, Agent: AgentID(spot.Agent.ID), Resources: spot.Resources}
		opening.Request = RequestID(r.ID)
		on[spot.Agent] = append(on[spot.Agent], opening)
	}
	for _, ag := range agents {
		if x.result.Openings = append(x.result.Openings, on[ag]...); len(on[ag]) == 0 {
			rest = append(rest, ag)
		}
	}
	return rest
}

// examineForRequests is the rest of examineAgent for a seat that works on request.
func (x *inquiry) examineForRequests(st *books.Seat, ag *books.Agent, usable resources.Resources) {
	for i, stage := range x.Cycle.Stages() {
		for _, round := range stage.SecondRounds {
			if r := x.probe.FirstOf(st, x.only, ag, round); r != nil {
				x.noteOpening(st, ag, i, Opening{Request: RequestID(r.ID), Resources: x.probe.Task()}, ag.Refusals.HadTurn(st))
				return
			}
		}
	}
	var refused resources.Resources
	r := x.requestOf(st)
	if reason, isClosed := x.whyClosedTo(r, ag); isClosed {
		x.noteFor(r, ag, reason)
		return
	}
	for tasks := range r.Next {
		x.noteRules(r, tasks, ag, usable)
		task := tasks.Task(r.TakesRevocable())
		if picked, fits := task.Pick(usable); fits && tasks.Allows(ag) && ag.Refusals.CoverTask(st, tasks.Shape) {
			refused = picked
		}
	}
	x.noteWithheld(st, ag, usable, refused)
}

// whyClosedTo reports whether a window keeps a request's tasks off an agent now.
func (s *state) whyClosedTo(r *job.Request, ag *books.Agent) (_ Reason, isClosed bool) {
	closure := timeline.ClosureOf(ag, timeline.LimitOf(r))
	return Reason{Obstacle: Maintenance, Request: RequestID(r.ID), Until: closure.Until}, closure.Bars(s.Books.Now())
}

// notePieces says where the amounts that are free would do for a request, but the pieces do not.
func (x *inquiry) notePieces(r *job.Request, tasks job.Tasks, ag *books.Agent, free resources.Resources) {
	task := tasks.Task(r.TakesRevocable())
	if missing := task.Missing(free); !missing.IsEmpty() {
		x.noteFor(r, ag, Reason{Obstacle: LacksExact})
	}
	task.Exact = resources.Resources{}
	task.Shape = tasks.AsGiven().Shape
	if (ag.HasDevices() || len(tasks.Models) > 0) && task.Count(free, 1) == 0 {
		pooled := place.Task{Shape: task.Shape, Revocable: task.Revocable}
		if pooled.Count(free.Pooled(), 1) > 0 {
			x.noteFor(r, ag, Reason{Obstacle: NoDevice, Amount: free.Filter(resources.Resource.IsDevice).Quantities()})
		}
	}
}

// noteUnknownModels notes those of a request's models that no agent has.
func (x *inquiry) noteUnknownModels(r *job.Request) {
	var known []string
	for counted := range amounts.Models(x.Books.Totals.Exposure()).All() {
		_, model := vector.SplitModel(counted)
		known = append(known, model)
	}
	var models []string
	for part := range r.EachPart {
		models = append(models, part.Models...)
	}
	for _, model := range models {
		if slices.Contains(known, model) {
			continue
		}
		reason := Reason{Obstacle: NoDevice, Name: model}
		if near, found := resources.NearMiss(model, known...); found && slices.Contains(known, near) {
			reason.Suggestion = near
		}
		x.noteFor(r, nil, reason)
	}
}

// noteRules is for a request that does not start on an agent. If a task would fit there, it names the rule that bars the agent.
// If none does and the request is a gang, it names those that its tasks must obey together.
func (x *inquiry) noteRules(r *job.Request, tasks job.Tasks, ag *books.Agent, usable resources.Resources) {
	task := tasks.Task(r.TakesRevocable())
	if !r.HasRules() || !tasks.Allows(ag) || task.Count(usable, 1) == 0 {
		return
	}
	if rule, isBroken := x.Plans.RulesForStart(r, nil).OfPart(tasks.Name).Broken(ag.AsHost()); isBroken {
		x.noteFor(r, ag, Reason{Obstacle: BreaksRule, Rule: rule})
		return
	}
	for _, rule := range slices.Concat(tasks.Rules, r.Rules) {
		if r.AtOnce() > 1 && (rule.Kind == domain.Together || rule.Kind == domain.AtMost) {
			x.noteFor(r, ag, Reason{Obstacle: BreaksRule, Rule: rule})
		}
	}
}
