package allocator

import (
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// AgentStatus is an agent as it stands. Its total is Resources.
type AgentStatus struct {
	Agent
	// Active is false if it is deactivated, draining or not on the allow-list.
	Active bool
	// Draining is true from Drain on, and while a [Window] that Drains is open. It is complete when Allocated is empty.
	Draining bool
	// DrainWaitsFor says of each task on a draining agent why it is still there, in words that are for people.
	DrainWaitsFor map[AllocationID]string
	// Free always has the shared volumes. Offered and Allocated have a copy for each holder.
	Free, Offered, Allocated resources.Resources
	// Overcommitted is what is held beyond the total.
	Overcommitted resources.Resources
	// Lent is the firm resources that are lent, under [Config.LendIdle]: to offers, and as [Allocation.Borrowed].
	Lent resources.Resources
	// HeldRoom is what is kept for a request or a reclaim, as it comes free.
	HeldRoom resources.Quantities
	// Maintenance is nil if it has no window.
	Maintenance *Window
	// InverseOffers has each framework that was asked to leave it.
	InverseOffers map[FrameworkID]InverseState
}

// InverseState is where a framework stands on an agent's maintenance.
type InverseState struct {
	// Outstanding is true while an inverse offer awaits an answer.
	Outstanding bool
	// Accepted is its last answer.
	Accepted bool
}

// Agent returns the status of one agent.
func (a *Allocator) Agent(id AgentID) (AgentStatus, error) {
	s := a.read()
	defer a.mu.Unlock()
	ag, err := s.findAgent(id)
	if err != nil {
		return AgentStatus{}, err
	}
	return s.agentStatus(ag, a.newDrainWaits()), nil
}

// Agents returns the status of every agent, by id. Each is that of one moment. In a cluster
// of hundreds of agents or more, other calls may come between two, so that none waits for long.
func (a *Allocator) Agents() []AgentStatus {
	s, waits := a.state, a.newDrainWaits()
	return describeAll(a, a.sortedAgents(), func(ag *books.Agent) (AgentStatus, bool) {
		if s.Books.Agents.Get(ag.ID) != ag {
			return AgentStatus{}, false
		}
		return s.agentStatus(ag, waits), true
	})
}

// FrameworkStatus is a framework as it stands.
type FrameworkStatus struct {
	Framework
	// Registered is false for one that is known only from allocations that agents have reported.
	Registered bool
	Active     bool
	// Held is what it has on offer and in allocations, in each role where it is present.
	Held map[string]resources.Quantities
	// Share is its dominant share over all of its roles.
	Share float64
	// Waiting is its requests with tasks that wait, oldest first. Count, or that of each part, is the number of those tasks.
	Waiting []Request
	// WaitingSince is when the first of those was made, on the allocator's clock.
	WaitingSince time.Duration
}

// Framework returns the status of one framework.
func (a *Allocator) Framework(id FrameworkID) (FrameworkStatus, error) {
	found := a.describeFrameworks([]FrameworkID{id})
	if len(found) == 0 {
		return FrameworkStatus{}, fmt.Errorf("%w %.80q", ErrUnknownFramework, id)
	}
	return found[0], nil
}

// Frameworks returns the status of every framework, by id. As with [Allocator.Agents], other calls may come between.
func (a *Allocator) Frameworks() []FrameworkStatus {
	ids := list.Mapped(gather(a, &a.state.Books.Frameworks), func(fw *books.Framework) FrameworkID { return FrameworkID(fw.ID) })
	slices.Sort(ids)
	return a.describeFrameworks(ids)
}

// frameworkDraft is a status that lacks the waiting requests, of which there may be too many for one stretch.
type frameworkDraft struct {
	status   FrameworkStatus
	requests []*job.Request
}

func (a *Allocator) describeFrameworks(ids []FrameworkID) []FrameworkStatus {
	s := a.state
	drafts := describeAll(a, ids, func(id FrameworkID) (frameworkDraft, bool) {
		fw := s.Books.Frameworks.Get(string(id))
		if fw == nil {
			return frameworkDraft{}, false
		}
		return frameworkDraft{s.frameworkStatus(fw), s.Requests.OfFramework(fw)}, true
	})
	return list.Mapped(drafts, a.addWaiting)
}

func (a *Allocator) addWaiting(draft frameworkDraft) FrameworkStatus {
	status := draft.status
	if len(draft.requests) == 0 {
		return status
	}
	isFirst := true
	status.Waiting = describeAll(a, job.SortByArrival(draft.requests), func(r *job.Request) (Request, bool) {
		if r.Waiting() == 0 {
			return Request{}, false
		}
		if isFirst {
			status.WaitingSince = r.Arrived
			isFirst = false
		}
		return showWaiting(r), true
	})
	return status
}

func (s *state) frameworkStatus(fw *books.Framework) FrameworkStatus {
	status := FrameworkStatus{Framework: showFramework(fw.Spec()), Registered: fw.IsRegistered(), Active: fw.IsActive()}
	status.Held = map[string]resources.Quantities{}
	var counted resources.Quantities
	for st := range fw.Seats() {
		status.Held[st.Role.Name], counted = st.AllHeld(), counted.Add(st.Held())
	}
	status.Share = counted.DominantShare(s.Books.Order.Total())
	return status
}

// sortedAgents takes the lock, and holds it only to note which there are.
func (a *Allocator) sortedAgents() []*books.Agent {
	return books.SortAgents(gather(a, &a.state.Books.Agents))
}

func (s *state) agentStatus(ag *books.Agent, waits *drainWaits) AgentStatus {
	status := AgentStatus{
		Agent: showAgent(ag), Active: ag.IsActive(), Draining: ag.IsDraining(), DrainWaitsFor: waits.of(ag),
		Free: ag.Free().Resources, Allocated: ag.Allocated(), Overcommitted: ag.Short(),
		Offered: resources.Sum(list.Mapped(slices.Collect(ag.Offers()), (*books.Offer).Resources)...),
	}
	if s.Books.Lending.IsAnyOut() {
		status.Lent = lentOn(ag)
	}
	for _, pt := range s.Plans.On(ag) {
		status.HeldRoom = status.HeldRoom.Add(pt.Room().Quantities())
	}
	if window := ag.Profile().Window; window != nil {
		status.Maintenance, status.InverseOffers = new(Window(*window)), map[FrameworkID]InverseState{}
		for inv := range ag.Inverses() {
			status.InverseOffers[FrameworkID(inv.Framework.ID)] = InverseState(inv.State())
		}
	}
	return status
}

func lentOn(ag *books.Agent) (lent resources.Resources) {
	for o := range ag.Offers() {
		lent = lent.Add(o.Borrowed())
	}
	for al := range ag.Allocations() {
		lent = lent.Add(showAllocation(al).Borrowed)
	}
	return lent
}
