package allocator_test

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// shown is what the public API shows of an allocator, as it is stored beside a snapshot of the second release.
// Resources are in their text form. Present shares and quota headroom are left out, as no snapshot holds them.
type shown struct {
	Now         time.Duration
	Agents      []shownAgent
	Frameworks  []shownFramework
	Roles       []shownRole
	Allocations []shownAllocation
	Offers      []shownOffer
}

type shownAgent struct {
	ID                                       allocator.AgentID
	Hostname, Attributes, Resources          string
	Active, Draining                         bool
	Free, Offered, Allocated, Lent, HeldRoom string
}

type shownFramework struct {
	ID                            allocator.FrameworkID
	Roles, Suppressed             []string
	Capabilities                  allocator.Capabilities
	OnRequest, Registered, Active bool
	Waiting                       []shownRequest
	WaitingSince                  time.Duration
}

type shownRequest struct {
	ID                                 allocator.RequestID
	Role, Shape, Kind, Set             string
	Models                             []string
	Rules                              []domain.Rule
	Count, MinCount, Priority, MaxAway int
	Gang, Revocable                    bool
	TimeLimit                          time.Duration
}

type shownRole struct {
	Role, Guarantees, Limits, Lends string
	Weight, PastShare               float64
}

type shownAllocation struct {
	ID                                    allocator.AllocationID
	Framework                             allocator.FrameworkID
	Agent                                 allocator.AgentID
	Role, Resources, Borrowed, Group, Set string
	Start, TimeLimit                      time.Duration
	Priority, MinCount, MaxAway           int
	Protected                             bool
	Recalled                              allocator.Cause
}

type shownOffer struct {
	ID              allocator.OfferID
	Framework       allocator.FrameworkID
	Agent           allocator.AgentID
	Role, Resources string
	Placements      []shownPlacement
}

type shownPlacement struct {
	Request   allocator.RequestID
	Resources string
}

func show(a *allocator.Allocator) shown {
	s := shown{Now: a.Now()}
	for _, agent := range a.Agents() {
		s.Agents = append(s.Agents, showAgent(agent))
	}
	for _, framework := range a.Frameworks() {
		s.Frameworks = append(s.Frameworks, showFramework(framework))
	}
	for _, role := range a.Roles() {
		s.Roles = append(s.Roles, showRole(role))
	}
	for _, task := range a.Allocations(allocator.Selector{}) {
		s.Allocations = append(s.Allocations, showAllocation(task))
	}
	for _, offer := range a.Offers(allocator.Selector{}) {
		s.Offers = append(s.Offers, showOffer(offer))
	}
	return s
}

func showAgent(a allocator.AgentStatus) shownAgent {
	return shownAgent{
		ID: a.ID, Hostname: a.Hostname, Attributes: a.Attributes.String(), Resources: a.Resources.String(),
		Active: a.Active, Draining: a.Draining, Free: a.Free.String(), Offered: a.Offered.String(),
		Allocated: a.Allocated.String(), Lent: a.Lent.String(), HeldRoom: a.HeldRoom.String(),
	}
}

func showRole(r allocator.RoleStatus) shownRole {
	return shownRole{
		Role: r.Role, Guarantees: r.Guarantees.String(), Limits: r.Limits.String(), Lends: r.Lends.String(),
		Weight: r.Weight, PastShare: r.PastShare,
	}
}

func showAllocation(a allocator.Allocation) shownAllocation {
	return shownAllocation{
		ID: a.ID, Framework: a.Framework, Agent: a.Agent, Role: a.Role,
		Resources: a.Resources.String(), Borrowed: a.Borrowed.String(), Group: a.Group, Set: a.Set,
		Start: a.Start, TimeLimit: a.TimeLimit, Priority: a.Priority, MinCount: a.MinCount, MaxAway: a.MaxAway,
		Protected: a.Protected, Recalled: a.Recalled,
	}
}

func showOffer(o allocator.Offer) shownOffer {
	s := shownOffer{ID: o.ID, Framework: o.Framework, Agent: o.Agent, Role: o.Role, Resources: o.Resources.String()}
	for _, p := range o.Placements {
		s.Placements = append(s.Placements, shownPlacement{p.Request, p.Resources.String()})
	}
	return s
}

func showFramework(f allocator.FrameworkStatus) shownFramework {
	s := shownFramework{
		ID: f.ID, Roles: f.Roles, Suppressed: f.Suppressed, Capabilities: f.Capabilities,
		OnRequest: f.OnRequest, Registered: f.Registered, Active: f.Active, WaitingSince: f.WaitingSince,
	}
	for _, r := range f.Waiting {
		s.Waiting = append(s.Waiting, shownRequest{
			ID: r.ID, Role: r.Role, Kind: r.Kind, Set: r.Set, Shape: r.Shape.String(),
			Models: r.Models, Rules: r.Rules,
			Count: r.Count, MinCount: r.MinCount, Priority: r.Priority, MaxAway: r.MaxAway,
			Gang: r.Gang, Revocable: r.Revocable, TimeLimit: r.TimeLimit,
		})
	}
	return s
}

// forgetLoansToRequests clears all that depends on how a release books what requests borrow.
// Loans to plain offers stay as they are.
func (s *shown) forgetLoansToRequests() {
	servesRequests := map[allocator.AgentID]bool{}
	for i := range s.Allocations {
		task := &s.Allocations[i]
		if s.worksOnRequest(task.Framework) {
			task.Resources = unmarked(task.Resources)
			task.Borrowed = ""
			servesRequests[task.Agent] = true
		}
	}
	for i := range s.Offers {
		offer := &s.Offers[i]
		for j, placement := range offer.Placements {
			offer.Placements[j].Resources = unmarked(placement.Resources)
		}
		if s.worksOnRequest(offer.Framework) {
			offer.Resources = unmarked(offer.Resources)
			servesRequests[offer.Agent] = true
		}
	}
	for i := range s.Agents {
		agent := &s.Agents[i]
		if servesRequests[agent.ID] {
			agent.Offered = unmarked(agent.Offered)
			agent.Allocated = unmarked(agent.Allocated)
			agent.Lent = ""
		}
	}
	for i, role := range s.Roles {
		if s.mayBorrowOnRequest(role.Role) {
			s.Roles[i].PastShare = 0
		}
	}
}

func (s *shown) worksOnRequest(id allocator.FrameworkID) bool {
	return slices.ContainsFunc(s.Frameworks, func(f shownFramework) bool { return f.ID == id && f.OnRequest })
}

// mayBorrowOnRequest reports whether that is true of a framework in a role or below it.
func (s *shown) mayBorrowOnRequest(role string) bool {
	for _, f := range s.Frameworks {
		if !f.OnRequest || f.Capabilities&allocator.Revocable == 0 {
			continue
		}
		for above, found := f.Roles[0], true; found; above, found = resources.ParentRole(above) {
			if above == role {
				return true
			}
		}
	}
	return false
}

// unmarked returns resources without their revocable marks.
func unmarked(marked string) string {
	var specs []resources.Spec
	for item := range resources.MustParse(marked).All() {
		spec := item.Spec()
		spec.Revocable = false
		specs = append(specs, spec)
	}
	firm, err := resources.New(specs...)
	if err != nil {
		panic(err) // whatever is valid with the mark is valid without it
	}
	return firm.String()
}
