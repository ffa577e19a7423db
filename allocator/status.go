package allocator

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// AgentStatus is an agent as it stands. Its total is Resources.
type AgentStatus struct {
	Agent
	// Active is false if it is deactivated, draining or not on the allow-list.
	Active bool
	// Draining is true from Drain on. The drain is complete when Allocated is empty.
	Draining bool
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
	return s.agentStatus(ag), nil
}

// Agents returns the status of every agent, by id. Each is that of one moment. In a cluster
// of hundreds of agents or more, other calls may come between two, so that none waits for long.
func (a *Allocator) Agents() []AgentStatus {
	s := a.state
	return describeAll(a, sortAgents(gather(a, &s.agents)), func(ag *agent) (AgentStatus, bool) {
		if s.agents.Get(ag.id) != ag {
			return AgentStatus{}, false
		}
		return s.agentStatus(ag), true
	})
}

// sortedAgents starts from the order of arrival, which is often near that of ids, and of memory.
func (s *state) sortedAgents() []*agent {
	agents := slices.AppendSeq(make([]*agent, 0, s.agents.Len()), s.arrivals.All())
	slices.Reverse(agents)
	return sortAgents(agents)
}

func sortAgents(agents []*agent) []*agent {
	slices.SortFunc(agents, func(a, b *agent) int { return strings.Compare(string(a.id), string(b.id)) })
	return agents
}

func (ag *agent) allocated() resources.Resources {
	return resources.Sum(mapped(collect(&ag.allocations), func(al *allocation) resources.Resources { return al.resources })...)
}

func (s *state) agentStatus(ag *agent) AgentStatus {
	status := AgentStatus{
		Agent: ag.describe(), Active: ag.active, Draining: ag.drain != nil, Free: ag.free.Resources, Overcommitted: ag.short,
		Offered:   resources.Sum(mapped(collect(&ag.offers), func(o *offer) resources.Resources { return o.resources })...),
		Allocated: ag.allocated(),
	}
	if s.lending.isAnyOut() {
		status.Lent = s.lentOn(ag)
	}
	for _, pt := range ag.parts() {
		status.HeldRoom = status.HeldRoom.Add(pt.room.Quantities())
	}
	if ag.maintenance != nil {
		window := *ag.host.window
		status.Maintenance, status.InverseOffers = &window, map[FrameworkID]InverseState{}
		for inv := range ag.maintenance.inverses.All() {
			status.InverseOffers[inv.framework.id] = InverseState{inv.outstanding, inv.accepted}
		}
	}
	return status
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
	// Waiting is its requests with tasks that wait, oldest first. Count is the number of those tasks.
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
	ids := mapped(gather(a, &a.state.frameworks), func(fw *framework) FrameworkID { return fw.id })
	slices.Sort(ids)
	return a.describeFrameworks(ids)
}

// frameworkDraft is a status that lacks the waiting requests, of which there may be too many for one stretch.
type frameworkDraft struct {
	status   FrameworkStatus
	requests []*request
}

func (a *Allocator) describeFrameworks(ids []FrameworkID) []FrameworkStatus {
	s := a.state
	drafts := describeAll(a, ids, func(id FrameworkID) (frameworkDraft, bool) {
		fw := s.frameworks.Get(id)
		if fw == nil {
			return frameworkDraft{}, false
		}
		requests := make([]*request, 0, fw.requests.Len())
		return frameworkDraft{s.frameworkStatus(fw), slices.AppendSeq(requests, fw.requests.Values())}, true
	})
	return mapped(drafts, a.addWaiting)
}

func (a *Allocator) addWaiting(draft frameworkDraft) FrameworkStatus {
	status := draft.status
	if len(draft.requests) == 0 {
		return status
	}
	slices.SortFunc(draft.requests, func(a, b *request) int { return cmp.Compare(a.Serial, b.Serial) })
	isFirst := true
	status.Waiting = describeAll(a, draft.requests, func(r *request) (Request, bool) {
		if r.Waiting() == 0 || r.cancelled {
			return Request{}, false
		}
		if isFirst {
			status.WaitingSince = r.Arrived
			isFirst = false
		}
		waiting := r.public()
		waiting.Count = r.Waiting()
		return waiting, true
	})
	return status
}

func (s *state) sortedFrameworks() []*framework {
	return slices.SortedFunc(s.frameworks.Values(), func(a, b *framework) int { return cmp.Compare(a.id, b.id) })
}

func (s *state) frameworkStatus(fw *framework) FrameworkStatus {
	status := FrameworkStatus{Framework: fw.describe(), Registered: fw.registered, Active: fw.active, Held: map[string]resources.Quantities{}}
	var counted resources.Quantities
	for role, st := range fw.seats {
		status.Held[role], counted = st.allHeld(), counted.Add(st.Held())
	}
	status.Share = counted.DominantShare(s.order.Total())
	return status
}

func (st *standing) allHeld() resources.Quantities {
	if st.revocable == nil {
		return st.Held()
	}
	return st.Held().Add(st.revocable.Held())
}

// Selector narrows a listing to one agent, one framework or both. The zero value selects all.
type Selector struct {
	Agent     AgentID
	Framework FrameworkID
}

// Offers returns the outstanding offers that a selector matches, by id.
func (a *Allocator) Offers(which Selector) []Offer {
	s := a.state
	return describeAll(a, a.selectOffers(which), func(id OfferID) (Offer, bool) {
		if o := s.offers.Get(uint64(id)); o != nil {
			return o.public(), true
		}
		return Offer{}, false
	})
}

// selectOffers returns ids, as the memory of an offer is used again when it ends.
func (a *Allocator) selectOffers(which Selector) []OfferID {
	s := a.read()
	offers := selected(s, which, s.offers.Values(),
		func(ag *agent) *list.List[*offer] { return &ag.offers }, func(st *seat) *list.List[*offer] { return &st.offers })
	var ids []OfferID
	for o := range offers {
		ids = append(ids, o.id)
	}
	a.mu.Unlock()
	slices.Sort(ids)
	return ids
}

// Allocations returns the allocations that a selector matched at one moment, by id.
func (a *Allocator) Allocations(which Selector) []Allocation {
	candidates, areAll := a.selectAllocations(which)
	if !areAll {
		candidates = gather(a, &a.state.allocations)
	}
	// One that ends meanwhile can still be described, as nothing of it is cleared.
	return describeAll(a, sortByID(candidates), func(al *allocation) (Allocation, bool) {
		if !which.matches(&al.booking) {
			return Allocation{}, false
		}
		return a.state.show(al), true
	})
}

// selectAllocations gives up on a long selection. Following its links would hold the lock for longer than copying the whole index.
func (a *Allocator) selectAllocations(which Selector) (found []*allocation, areAll bool) {
	const most = 5000
	s := a.read()
	defer a.mu.Unlock()
	for al := range selected(s, which, s.allocations.Values(),
		func(ag *agent) *list.List[*allocation] { return &ag.allocations }, func(st *seat) *list.List[*allocation] { return &st.allocations }) {
		if len(found) == most {
			return nil, false
		}
		found = append(found, al)
	}
	return found, true
}

func (which Selector) matches(b *booking) bool {
	isOnAgent := which.Agent == "" || which.Agent == b.agent.id
	isOfFramework := which.Framework == "" || which.Framework == b.owner()
	return isOnAgent && isOfFramework
}

// Allocation returns one allocation.
func (a *Allocator) Allocation(id AllocationID) (Allocation, error) {
	s := a.read()
	defer a.mu.Unlock()
	if al := s.allocations.Get(id); al != nil {
		return s.show(al), nil
	}
	return Allocation{}, fmt.Errorf("%w %.80q", ErrUnknownAllocation, id)
}

func (h *booking) owner() FrameworkID { return h.seat.framework.id }

func selected[H interface{ owner() FrameworkID }](
	s *state, which Selector, all iter.Seq[H], ofAgent func(*agent) *list.List[H], ofSeat func(*seat) *list.List[H],
) iter.Seq[H] {
	if which == (Selector{}) {
		return all
	}
	var lists []*list.List[H]
	if ag := s.agents.Get(which.Agent); ag != nil {
		lists = append(lists, ofAgent(ag))
	} else if fw := s.frameworks.Get(which.Framework); fw != nil && which.Agent == "" {
		for _, st := range fw.seats {
			lists = append(lists, ofSeat(st))
		}
	}
	return func(yield func(H) bool) {
		for _, members := range lists {
			for h := range members.All() {
				if (which.Framework == "" || h.owner() == which.Framework) && !yield(h) {
					return
				}
			}
		}
	}
}

func mapped[T, U any](in []T, convert func(T) U) []U {
	if len(in) == 0 {
		return nil
	}
	out := make([]U, len(in))
	for i, element := range in {
		out[i] = convert(element)
	}
	return out
}
