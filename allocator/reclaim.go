package allocator

import (
	"cmp"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/reclaim"
	"github.com/allot/allot/resources"
)

// Reclaim asks for resources to be taken back for a role. It is also the event of [Allocator.Reclaim].
type Reclaim struct {
	// Role narrows the choice to a role and its descendants. The first in fair order that can be helped is served.
	Role string
	// Framework and Request, if set, name the one request to serve. Role, Shape and Count must then be empty.
	Framework FrameworkID
	Request   RequestID
	// Shape, if set, is a task that must then fit on one agent. If requests of that shape wait, the room is
	// for them. Without a Shape, a role's requests are served in order. A role that takes plain offers then gets
	// what it lacks of its guarantee or due in any pieces, and of every name whether it uses that or not.
	Shape resources.Quantities
	// Count is the number of such tasks, at most 1,000. Zero means one. A gang is served whole.
	Count int
	// DryRun only returns the plan.
	DryRun bool
}

// ReclaimPlan says what has to end for a role to get its due. It is empty if nothing has to, or nothing may.
type ReclaimPlan struct {
	Role string
	// Victims are the allocations for the host to end and release, by id.
	Victims []Allocation
	// Rescinded are offers that were in the way.
	Rescinded []OfferID
	// Room is what is kept on each agent as it comes free.
	Room map[AgentID]resources.Quantities
	// Reason says why the plan is empty. If several roles were tried, it is about the first.
	Reason Reason
}

// Reclaim names allocations to end for a listening role whose tasks do not fit in what is free: for tasks that
// stay within its guarantee or, if it has less than half its due, up to that due. It ends none: the host decides.
// Victims also go to [Config.OnRecall]. What they free is kept for the request that they were named for, or else
// for the role. While that lasts, a Reclaim that names the role or the request returns what is left of the plan.
//
// Those already leaving count first, then offers, then tasks on an estimate or on a loan to a plain offer. Of the rest, each role
// gives up its lowest priority first. The roles furthest above their guarantee and their due go first, unless that would
// end eight times as much as the tasks need. Ties go to the youngest, and none goes that the plan could do without.
// A group goes whole or not at all, unless it is elastic. Nothing goes that is protected, or younger than [Config.MinRunTime].
// A role yields nothing of a name that is short unless it is above its
// guarantee of that; nor, for the sake of fair share, so much that it would fall below the role that it yields to.
//
// A role that leaves what was freed for it unused gets no more until it has launched or revived. After a decline
// a request will do too, and after a timeout the end of a pause: see [Config.HoldTimeout]. docs/reclaim.md has the rules in full.
func (a *Allocator) Reclaim(reclaim Reclaim) (ReclaimPlan, error) {
	return commitFor(a, reclaim, Reclaim.run)
}

func (e Reclaim) apply(s *state) error {
	_, err := e.run(s)
	return err
}

func (e Reclaim) validate() error {
	if err := check.Quantities(e.Shape); err != nil {
		return check.Invalid("shape", err)
	}
	switch {
	case e.Count < 0 || e.Count > reclaim.MaxCount:
		return check.Invalidf("reclaim", "a count of %d is not from 0 to %d", e.Count, reclaim.MaxCount)
	case (e.Framework == "") != (e.Request == ""):
		return check.Invalidf("reclaim", "Framework and Request name a request together, so both or neither must be set")
	case e.Request != "" && (e.Role != "" || !e.Shape.IsEmpty() || e.Count != 0):
		return check.Invalidf("reclaim", "request %.80q has its own role, shape and count", e.Request)
	case e.Role != "":
		return check.Role(e.Role)
	}
	return nil
}

func (e Reclaim) run(s *state) (ReclaimPlan, error) {
	if err := e.validate(); err != nil {
		return ReclaimPlan{}, err
	}
	s.NoteRoutine()
	ask := reclaim.Ask{Role: e.Role, Shape: e.Shape, Count: e.Count}
	if e.Request != "" {
		var err error
		if ask.Request, err = s.findRequest(e.Framework, e.Request); err != nil {
			return ReclaimPlan{}, err
		}
	}
	if !s.Books.Admission.IsOpen() {
		return ReclaimPlan{Role: e.Role, Reason: s.worded(nil, s.whyClosed())}, nil
	}
	answer := s.Reclaimer.Ask(ask)
	plan := s.showAnswer(&answer)
	if !e.DryRun {
		answer.CarryOut()
	}
	return plan, nil
}

func (s *state) showAnswer(answer *reclaim.Answer) ReclaimPlan {
	plan := ReclaimPlan{Role: answer.Role, Victims: list.Mapped(answer.Victims, showLeaving)}
	for i := range plan.Victims {
		plan.Victims[i].Recalled = cmp.Or(plan.Victims[i].Recalled, Reclaimed)
	}
	plan.Rescinded = list.Mapped(answer.Rescinded, func(o *books.Offer) OfferID { return OfferID(o.ID) })
	if answer.Room == nil {
		why := answer.Reason
		reason := Reason{Obstacle: obstacleOf[why.Obstacle], Role: why.Role, OtherRole: why.OtherRole, Amount: why.Amount}
		plan.Reason = s.worded(nil, reason)
		return plan
	}
	plan.Room = make(map[AgentID]resources.Quantities, len(answer.Room))
	for ag, room := range answer.Room {
		plan.Room[AgentID(ag.ID)] = room
	}
	return plan
}
