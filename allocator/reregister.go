package allocator

import (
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
	running := slices.Clone(e.Running)
	for i, a := range running {
		// A report need not say which devices a known task has. It has those that it was given.
		if al := s.Books.Allocations.Get(string(a.ID)); al != nil && al.Resources().Pooled().Equal(a.Resources) {
			running[i].Resources = al.Resources()
		}
	}
	r, err := s.Books.Reregister(e.Agent.spec(), reportsOf(running, nil))
	return Reconciliation{
		New: r.New, Moved: r.Moved, Gained: r.Gained, Lost: r.Lost, Dropped: r.Dropped, Overcommitted: r.Overcommitted,
		Adopted: retyped[AllocationID](r.Adopted), Ended: retyped[AllocationID](r.Ended),
	}, err
}
