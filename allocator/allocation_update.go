package allocator

import (
	"fmt"

	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// UpdateAllocation is the event of [Allocator.UpdateAllocation].
type UpdateAllocation struct{ Allocation }

// UpdateAllocation gives a running allocation the Resources, Priority, Protected and TimeLimit of the one with its ID
// that is passed. Read it with [Allocator.Allocation], change it, and pass it back; its other fields are ignored.
//
// What it gains must be free on its agent, and is checked as a [Claim] is, with a [*ConflictError] if it cannot
// be had. One with a loan that is marked as revocable cannot be resized, and none can be protected with what others
// are guaranteed. The time limit counts from its start, and a later one takes back a recall for [OutOfTime].
// Any other recall stands.
func (a *Allocator) UpdateAllocation(changed Allocation) error {
	return commit(a, UpdateAllocation{changed})
}

func (e UpdateAllocation) apply(s *state) error {
	al := s.allocations.Get(e.ID)
	if al == nil {
		return fmt.Errorf("%w %.80q", ErrUnknownAllocation, e.ID)
	}
	if err := (&Launch{ID: e.ID, Resources: e.Resources, Protected: e.Protected, TimeLimit: e.TimeLimit}).validate(); err != nil {
		return err
	}
	isResized := !e.Resources.Equal(al.resources)
	if isResized {
		if err := e.checkResize(s, al); err != nil {
			return err
		}
	}
	if err := e.checkProtection(s, al); err != nil {
		return err
	}
	isRecallable := al.isRecallable
	s.setRecallable(al, false)
	if isResized {
		e.resize(s, al)
	}
	al.priority = e.Priority
	s.planner.preemption.notePriority(e.Priority, 0)
	al.setProtected(e.Protected)
	s.setRecallable(al, isRecallable)
	if al.replica != nil {
		s.planner.touch(al.set()) // a drain may now take it
	}
	s.setTimeLimit(al, e.TimeLimit)
	if al.recalled == OutOfTime && al.end() >= s.now && al.victimOf == nil {
		s.takeBackRecall(al)
	}
	s.planner.allocationChanged(al)
	return nil
}

func (e UpdateAllocation) checkProtection(s *state, al *allocation) error {
	if !e.Protected {
		return nil
	}
	trial := s.ledger.Try()
	defer trial.RollBack()
	staying := al.recallableCharge().Min(e.Resources.PlainQuantities())
	if err := makeFirm(trial, al.seat.role, ledger.Allocated, staying); err != nil {
		return fmt.Errorf("allocation %q: %w", al.id, err)
	}
	return nil
}

func (e UpdateAllocation) checkResize(s *state, al *allocation) error {
	if err := s.checkTaskResources(&Launch{ID: e.ID, Resources: e.Resources}); err != nil {
		return err
	}
	gain := agentClaim{agent: al.agent, want: e.Resources.Sub(al.resources)}
	switch {
	case !devices.Unnamed(gain.want, al.agent.total).IsEmpty():
		return invalidf("allocation", "%q is running, so it must name its devices, as Allocation.Resources does", al.id)
	case al.loan != nil:
		return invalidf("allocation", "%q runs on a loan, so it cannot be resized", al.id)
	case gain.want.IsEmpty():
		return nil
	case al.recalled != 0:
		return &ConflictError{al.agent.id, Recalled, gain.want}
	case !al.seat.subscribed:
		return &ConflictError{Obstacle: NoRoles}
	}
	if obstacle := s.barsClaims(al.seat); obstacle != noObstacle {
		return &ConflictError{Obstacle: obstacle}
	}
	if err := s.findRoom(al.seat, &gain, false); err != nil {
		return err
	}
	t := taker{role: al.seat.role, limit: never}
	if e.TimeLimit > 0 {
		t.limit = max(e.TimeLimit-(s.now-al.start), 0)
	}
	return s.checkClaimBudget(&t, []agentClaim{gain})
}

func (e UpdateAllocation) resize(s *state, al *allocation) {
	ag, gain := al.agent, e.Resources.Sub(al.resources)
	reclaimed := al.seat.role.openPartOn(ag)
	al.onAgent.Remove()
	needsRecount := ag.needsRecount // which may not hold while the allocation is out
	s.planner.setLasting(al.asDebt(), false)
	s.unbook(&al.booking, ledger.Allocated)
	al.resources = resources.Resources{}
	ag.allocations.Push(&al.onAgent, al)
	resized := measure(e.Resources)
	s.book(&al.booking, &resized, loan{}, ledger.Allocated, 0)
	if needsRecount {
		s.recount(ag)
	}
	if reclaimed != nil {
		s.planner.useRoom(reclaimed, gain)
	}
}
