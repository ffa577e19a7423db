package allocator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// AllocationID names an allocation, among all of the allocator's.
type AllocationID string

// Allocation is resources that a task uses until the host releases them.
type Allocation struct {
	ID        AllocationID
	Framework FrameworkID
	Role      string
	// Agent may be left empty in an allocation that an agent reports.
	Agent     AgentID
	Resources resources.Resources
	// Start is when it was launched, on the allocator's clock.
	Start time.Duration
	// Priority, Group and Protected are those of its [Launch].
	Priority  int
	Group     string
	Protected bool
	// Borrowed is the firm resources that are lent to it, under [Config.LendIdle]. Those of a plain offer, and another
	// role's reservations, are marked as revocable in Resources. What a role uses above its guarantee is not: it shows
	// here in the role's Recallable tasks, lowest priority and youngest first, and so changes as others start and end.
	// Keep it with the task: in what an agent reports, it is how a loan stays a loan.
	Borrowed resources.Resources
	// Recalled is why the host has been asked to end it, or zero. It is ignored in what an agent reports.
	Recalled Cause
	// TimeLimit, MinCount, Set and MaxAway are those of its [Launch] too. The time limit counts from Start.
	TimeLimit time.Duration
	MinCount  int
	Set       string
	MaxAway   int
	// Recallable says that it is for a Revocable request under [Config.LendIdle]. Unless it is protected,
	// an owner may have it ended at any age for what its role is not guaranteed. Keep this with the task too.
	Recallable bool
}

// IsRevocable reports whether any part of the allocation is revocable or borrowed, which makes all of it so.
func (a Allocation) IsRevocable() bool {
	return a.Resources.Has(resources.Resource.IsRevocable) || !a.Borrowed.IsEmpty()
}

type allocation struct {
	booking
	id              AllocationID
	start           time.Duration
	priority        int
	protected       bool
	isRecallable    bool  // see borrowing.go
	isHung          bool  // see departure.go
	recalled        Cause // why the host was last asked to end it, while that stands
	onAgent, onSeat list.Link[*allocation]
	member          *membership    // nil unless it is in a group
	limit           *timeLimit     // nil unless it has one
	replica         *replica       // nil unless it is in a set
	victimOf        *plan          // the plan that waits for it to end, or nil
	likeness        queue.Likeness // of the tasks that its run time says something about
}

// Key implements index.Keyed.
func (al *allocation) Key() AllocationID { return al.id }

func (s *state) show(al *allocation) Allocation {
	return al.public(s.borrowedPart(al, al.recalled != 0))
}

// showLeaving is show for one that is recalled or ended, or is about to be.
func (s *state) showLeaving(al *allocation) Allocation { return al.public(s.borrowedPart(al, true)) }

func (al *allocation) public(borrowed resources.Resources) Allocation {
	public := Allocation{
		ID: al.id, Framework: al.seat.framework.id, Role: al.seat.role.name, Agent: al.agent.id, Resources: al.resources,
		Start: al.start, Priority: al.priority, Protected: al.protected, Borrowed: borrowed, Recalled: al.recalled, Recallable: al.isRecallable,
	}
	if al.member != nil {
		public.Group, public.MinCount = al.member.name, al.member.minCount
	}
	if al.replica != nil {
		public.Set, public.MaxAway = al.replica.name, al.replica.maxAway
	}
	if al.limit != nil {
		public.TimeLimit = al.limit.length
	}
	return public
}

func (a Allocation) launch() Launch {
	return Launch{
		ID: a.ID, Resources: a.Resources, Priority: a.Priority, Group: a.Group, Protected: a.Protected,
		TimeLimit: a.TimeLimit, MinCount: a.MinCount, Set: a.Set, MaxAway: a.MaxAway,
	}
}

// loan returns as much of Borrowed as the allocation's revocable resources can stand for.
func (a Allocation) loan() loan {
	lent := a.Borrowed.Filter(canBeLent)
	return loan{devices.Behind(lent.AsRevocable().Intersect(a.Resources), lent), a.isRecallable()}
}

// isRecallable is for a report. Only a recallable task can show Borrowed with no revocable resources.
func (a Allocation) isRecallable() bool {
	return a.Recallable || !a.Borrowed.IsEmpty() && !a.Resources.Has(resources.Resource.IsRevocable)
}

// booked returns what a reported allocation takes from its agent's total.
func (a Allocation) booked() resources.Resources {
	if a.Borrowed.IsEmpty() {
		return a.Resources
	}
	return behind(a.Resources, a.loan().source)
}

// allocate books a checked launch. It is recallable if lent counts as use, even if that is empty.
func (s *state) allocate(st *seat, ag *agent, l *Launch, lent loan, grants uint64) *allocation {
	al, part := s.openAllocation(st, ag, l), measure(l.Resources)
	s.book(&al.booking, &part, lent, ledger.Allocated, grants)
	s.setRecallable(al, lent.isUse)
	if l.TimeLimit > 0 {
		s.setTimeLimit(al, l.TimeLimit)
	}
	return al
}

// openAllocation returns a new allocation that holds nothing yet.
func (s *state) openAllocation(st *seat, ag *agent, l *Launch) *allocation {
	al := new(allocation)
	al.agent, al.seat = ag, st
	al.id, al.start = l.ID, s.now
	al.priority, al.protected = l.Priority, l.Protected
	s.allocations.Add(al)
	s.planner.preemption.notePriority(al.priority, l.MinCount)
	ag.allocations.Push(&al.onAgent, al)
	st.allocations.Push(&al.onSeat, al)
	if l.Group != "" {
		al.join(l.Group, l.MinCount)
	}
	if l.Set != "" {
		al.replica = &replica{s.planner.setNamed(st.framework, l.Set), l.MaxAway}
		s.planner.countReplica(al, +1)
		s.planner.countAway(al.set(), -1)
	}
	return al
}

// allocateSince is allocate for a task that has been running since start.
func (s *state) allocateSince(start time.Duration, st *seat, ag *agent, l Launch, lent loan, grants uint64) *allocation {
	al := s.allocate(st, ag, &l, lent, grants)
	al.start = start
	s.setTimeLimit(al, l.TimeLimit)
	return al
}

func (s *state) release(al *allocation) {
	s.allocations.Delete(al.id)
	al.onAgent.Remove()
	al.onSeat.Remove()
	if al.member != nil {
		s.planner.memberLeaves(al)
		al.leaveGroup()
	}
	if al.limit != nil {
		s.alarms.Stop(&al.limit.expiry)
	}
	s.planner.countReplica(al, -1)
	s.planner.allocationEnded(al)
	if al.isLasting {
		s.planner.setLasting(al.asDebt(), false)
	}
	if al.isRecallable {
		s.countRecallable(al.seat.role, al.recallableCharge(), -1)
	}
	s.forgetDeparture(al)
	s.unbook(&al.booking, ledger.Allocated)
}

func sortByID(allocations []*allocation) []*allocation {
	slices.SortFunc(allocations, func(a, b *allocation) int { return cmp.Compare(a.id, b.id) })
	return allocations
}

// endAll ends allocations in order of id, and then the rest of their groups.
func (s *state) endAll(allocations []*allocation, cause Cause) {
	end := func(al *allocation, cause Cause) {
		s.stats.Ended++
		s.tellEnded(al, cause)
		if al.recalled == 0 {
			s.planner.countAway(al.set(), +1)
		}
		s.release(al)
	}
	rest := restOfGroups(allocations)
	for _, al := range sortByID(allocations) {
		end(al, cause)
	}
	for _, al := range rest {
		end(al, GroupEnded)
	}
}

// recallAll asks the host to end allocations and the rest of their groups, unless it has been asked for that cause.
func (s *state) recallAll(allocations []*allocation, cause Cause) {
	recall := func(al *allocation, told Cause) {
		if al.recalled != cause {
			if al.member != nil {
				s.planner.memberLeaves(al)
			}
			s.setRecalled(al, cause)
			s.stats.Recalls++
			s.tellRecalled(al, told)
		}
	}
	for _, al := range sortByID(allocations) {
		recall(al, cause)
	}
	// A loan must come back even from a protected group, but the rest of that stays.
	for _, al := range restOfGroups(slices.DeleteFunc(allocations, (*allocation).isProtected)) {
		recall(al, GroupEnded)
	}
}

// setRecalled takes a cause of zero for a recall that no longer stands.
func (s *state) setRecalled(al *allocation, cause Cause) {
	leaves := leavingIf(cause) - leavingIf(al.recalled)
	if al.member != nil {
		al.member.staying -= leaves
	}
	s.planner.countAway(al.set(), leaves)
	s.planner.countReplica(al, -1)
	al.recalled = cause
	s.planner.countReplica(al, +1)
	s.watchTimeLimit(al)
	al.seat.role.debtorsChanged()
	s.updateLeaving(al)
}

// leavingIf counts an allocation that is recalled for a cause, which may be zero.
func leavingIf(cause Cause) int { return min(int(cause), 1) }

// forgetRecalls is for when a cause to end the agent's allocations has passed.
func (s *state) forgetRecalls(ag *agent, cause Cause) {
	here := collect(&ag.allocations)
	for _, al := range append(restOfGroups(here), here...) {
		if al.recalled == cause {
			s.takeBackRecall(al)
		}
	}
}

// checkRunning checks the allocations that an agent reports, and returns their sum.
// An id may be in use only on that agent itself.
func (s *state) checkRunning(id AgentID, running []Allocation) (resources.Resources, error) {
	ids, parts := make([]AllocationID, len(running)), make([]resources.Resources, len(running))
	for i, a := range running {
		if err := s.checkReported(id, a); err != nil {
			return resources.Resources{}, fmt.Errorf("agent %q: %w", id, err)
		}
		ids[i], parts[i] = a.ID, a.booked()
	}
	if twice, found := repeated(ids); found {
		return resources.Resources{}, fmt.Errorf("agent %q: allocation %q %w", id, twice, ErrExists)
	}
	return oneCopyEach(resources.Sum(parts...)), nil
}

func (s *state) checkReported(id AgentID, a Allocation) error {
	launch := a.launch()
	if err := cmp.Or(launch.validate(), checkID("framework", a.Framework), checkRole(a.Role)); err != nil {
		return err
	}
	if known := s.allocations.Get(a.ID); known != nil && known.agent.id != id {
		return fmt.Errorf("allocation %q %w on agent %q", a.ID, ErrExists, known.agent.id)
	}
	if a.Agent != "" && a.Agent != id {
		return invalidf("allocation", "%q names agent %.80q", a.ID, a.Agent)
	}
	return nil
}

// adopt books allocations that an agent has reported. They count one grant for each framework and role.
func (s *state) adopt(ag *agent, running []Allocation) {
	counted := make(map[*seat]bool, len(running))
	for _, a := range running {
		st := s.seatOf(s.frameworkNamed(a.Framework), a.Role)
		grants := uint64(1)
		if counted[st] {
			grants = 0
		}
		counted[st] = true
		s.allocateSince(a.Start, st, ag, a.launch(), a.loan(), grants)
	}
}

// Release is the event of [Allocator.Release].
type Release struct {
	Allocations []AllocationID
	// SkipGone releases those that are still there, and ignores the rest. A live
	// host needs that, as the allocator may end an allocation at any moment.
	SkipGone bool
}

// Release frees the resources of allocations whose tasks have ended. The rest of a group stays.
// If any of them is unknown, none is released; to skip those, Apply a [Release] event with SkipGone.
func (a *Allocator) Release(ids ...AllocationID) error { return commit(a, Release{Allocations: ids}) }

func (e Release) clone() Event { return Release{slices.Clone(e.Allocations), e.SkipGone} }

func (e Release) apply(s *state) error {
	if e.SkipGone {
		e.Allocations = slices.DeleteFunc(slices.Clone(e.Allocations), func(id AllocationID) bool { return s.allocations.Get(id) == nil })
	}
	if id, found := repeated(e.Allocations); found {
		return invalidf("release", "allocation %.80q is given twice", id)
	}
	allocations := make([]*allocation, len(e.Allocations))
	for i, id := range e.Allocations {
		allocations[i] = s.allocations.Get(id)
		if allocations[i] == nil {
			return fmt.Errorf("%w %.80q", ErrUnknownAllocation, id)
		}
	}
	for _, al := range allocations {
		if al.likeness != 0 && (al.recalled == 0 || al.recalled == OutOfTime) {
			s.planner.runTimes.Learn(al.likeness, s.now-al.start)
		}
		s.release(al)
	}
	s.stats.Releases += uint64(len(allocations))
	return nil
}
