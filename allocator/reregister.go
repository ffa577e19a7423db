package allocator

import (
	"fmt"
	"maps"
	"slices"

	"github.com/allot/allot/resources"
)

// ReregisterAgent is the event of [Allocator.ReregisterAgent].
type ReregisterAgent struct {
	Agent   Agent
	Running []Allocation
}

// Reconciliation says what a [ReregisterAgent] changed.
type Reconciliation struct {
	// New is true if the agent was not known, and has been added.
	New bool
	// Moved is true if its attributes or a domain changed.
	Moved bool
	// Gained and Lost are the changes to its total.
	Gained, Lost resources.Resources
	// Dropped is the dynamic reservations and volumes that no longer fit. Lost includes them.
	Dropped resources.Resources
	// Adopted are the reported allocations that were unknown, or known with another owner or
	// other resources. Ended are the known ones that were not reported, and the rest of their groups.
	Adopted, Ended []AllocationID
	// Overcommitted is what its allocations hold beyond its total.
	Overcommitted resources.Resources
}

// ReregisterAgent brings the books in line with what an agent reports on coming back, and
// activates it. Dynamic reservations and volumes that the report leaves out are made again
// from the resources that it has, each if it fits whole. Repeating the call changes nothing,
// unless it ended a reported allocation along with its group.
func (a *Allocator) ReregisterAgent(agent Agent, running ...Allocation) (Reconciliation, error) {
	return commitFor(a, ReregisterAgent{agent, running}, ReregisterAgent.run)
}

func (e ReregisterAgent) clone() Event {
	return ReregisterAgent{e.Agent.clone(), slices.Clone(e.Running)}
}

func (e ReregisterAgent) apply(s *state) error {
	_, err := e.run(s)
	return err
}

func (e ReregisterAgent) run(s *state) (Reconciliation, error) {
	ag := s.agents.Get(e.Agent.ID)
	if ag == nil {
		if err := AddAgent(e).apply(s); err != nil {
			return Reconciliation{}, err
		}
		return Reconciliation{New: true, Gained: e.Agent.withFailedApart().Resources, Adopted: idsOf(e.Running), Overcommitted: s.agents.Get(e.Agent.ID).short}, nil
	}
	if err := e.Agent.validate(); err != nil {
		return Reconciliation{}, err
	}
	e.Running = s.withKnownDevices(e.Running)
	reported, err := s.checkRunning(ag.id, e.Running)
	if err != nil {
		return Reconciliation{}, err
	}
	a, result := e.Agent.withFailedApart(), Reconciliation{Moved: ag.hasMovedTo(e.Agent)}
	a.Resources, result.Dropped = carryOver(ag.total.Add(ag.host.failed), a.Resources.Add(a.Failed))
	a = a.withFailedApart()
	unknown, outdated, missing := s.compareRunning(ag, e.Running)
	if err := s.checkExposure(ag, a.Resources, oneCopyEach(reported.Add(ag.booked().Sub(reported)).Add(sumOf(unknown)))); err != nil {
		return Reconciliation{}, err
	}
	result.Gained, result.Lost, result.Adopted = a.Resources.Sub(ag.total), ag.total.Sub(a.Resources), idsOf(unknown)

	if len(unknown) > 0 {
		s.rescindAll(collect(&ag.offers), AgentChanged) // they may hold what turns out to be in use
	}
	ag.freeze()
	for _, al := range outdated {
		s.release(al)
	}
	s.adopt(ag, unknown)
	result.Ended = mapped(sortByID(append(restOfGroups(missing), missing...)), func(al *allocation) AllocationID { return al.id })
	s.endAll(missing, NotReported)
	s.setTotal(ag, ag.total)
	s.redescribe(ag, a)
	ag.activated = true
	s.updateActive(ag, AgentDeactivated)
	if ag.drain != nil {
		s.recallForDrain(ag)
	}
	result.Overcommitted = ag.short
	return result, nil
}

func idsOf(allocations []Allocation) (ids []AllocationID) {
	for _, a := range allocations {
		ids = append(ids, a.ID)
	}
	return ids
}

func sumOf(allocations []Allocation) resources.Resources {
	parts := make([]resources.Resources, len(allocations))
	for i, a := range allocations {
		parts[i] = a.booked()
	}
	return resources.Sum(parts...)
}

// compareRunning returns the reported allocations that the books lack, those in the books that they replace, and those not reported.
func (s *state) compareRunning(ag *agent, running []Allocation) (unknown []Allocation, outdated, missing []*allocation) {
	reported := make(map[AllocationID]bool, len(running))
	for _, a := range running {
		reported[a.ID] = true
		al := s.allocations.Get(a.ID)
		hasSameOwner := al != nil && al.seat.framework.id == a.Framework && al.seat.role.name == a.Role
		if hasSameOwner && al.resources.Equal(a.Resources) {
			continue
		}
		unknown = append(unknown, a)
		if al != nil {
			outdated = append(outdated, al)
		}
	}
	return unknown, outdated, slices.DeleteFunc(collect(&ag.allocations), func(al *allocation) bool { return reported[al.id] })
}

// carryOver returns the reported total with the dynamic reservations and volumes of
// the old one made again, and those that do not fit. Volumes go first, as they hold data.
func carryOver(old, reported resources.Resources) (total, dropped resources.Resources) {
	isReported := map[volumeKey]bool{}
	for item := range reported.Filter(isVolume).All() {
		isReported[keyOf(item)] = true
	}
	made := old.Filter(func(item resources.Resource) bool { return !madeFrom(item).IsEmpty() })
	kept := reported.Intersect(made)
	pool, lacking := stock{}, made.Sub(kept)
	for item := range reported.Sub(kept).All() {
		pool.add(item)
	}
	keptParts, droppedParts := []resources.Resources{kept}, []resources.Resources(nil)
	for _, volumes := range [...]bool{true, false} {
		for item := range lacking.All() {
			switch {
			case isVolume(item) != volumes || isReported[keyOf(item)]:
			case pool.takeBaseOf(item):
				keptParts = append(keptParts, resources.Of(item))
			default:
				droppedParts = append(droppedParts, resources.Of(item))
			}
		}
	}
	return resources.Sum(slices.AppendSeq(keptParts, maps.Values(pool))...), resources.Sum(droppedParts...)
}

// madeFrom returns what the last operation made item out of, or nothing if none did.
func madeFrom(item resources.Resource) resources.Resources {
	if !isReserved(item) {
		return resources.Resources{}
	}
	undo := resources.Unreserve
	if isVolume(item) {
		undo = resources.DestroyVolumes
	}
	conversion, _ := undo(resources.Of(item)) // which fails, and gives nothing, for a static reservation
	return conversion.Gives
}

// stock is resources by identity, so that taking one does not cost in proportion to all.
type stock map[string]resources.Resources

func identityOf(item resources.Resource) string {
	spec := item.Spec()
	spec.Scalar, spec.Ranges, spec.Set = 0, nil, nil
	return fmt.Sprintf("%#v", spec)
}

func (s stock) add(item resources.Resource) {
	key := identityOf(item)
	s[key] = s[key].Add(resources.Of(item))
}

// takeBaseOf takes the nearest form of item that operations could turn into it, and reports whether there is one.
func (s stock) takeBaseOf(item resources.Resource) bool {
	base := madeFrom(item)
	for earlier := range base.All() {
		key := identityOf(earlier)
		if !s[key].Contains(base) {
			return s.takeBaseOf(earlier)
		}
		s[key] = s[key].Sub(base)
	}
	return !base.IsEmpty()
}
