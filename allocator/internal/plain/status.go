package plain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// Role returns a role's status, without its fair share.
func (p *Allocator) Role(role string) allocator.RoleStatus {
	f, node := p.figures(), holder{role: role, subtree: true}
	status := allocator.RoleStatus{
		Quota: p.quotas[role], Weight: cmp.Or(p.weights[role], 1), Share: p.share(p.orderOf(false), node, nil), Held: f.held[node],
		Offered: f.within(role, f.offered), Allocated: f.within(role, f.allocated), Reserved: f.within(role, f.reserved),
	}
	status.Role, status.Consumed = role, status.Allocated.Add(status.Reserved)
	for name := range status.Guarantees.All() {
		status.Owed = status.Owed.With(name, p.ledger(name).owed(role))
	}
	for _, above := range lineage(role) {
		for name := range p.quotas[above].Limits.All() {
			status.Room = status.Room.With(name, p.ledger(name).room(role))
		}
	}
	return status
}

// Roles returns the roles that have a framework, a reservation or a quota, and their ancestors.
func (p *Allocator) Roles() (roles []string) {
	for _, children := range p.figures().children {
		roles = append(roles, children...)
	}
	return roles
}

// Headroom returns the required and the available headroom.
func (p *Allocator) Headroom() allocator.Headroom {
	headroom := allocator.Headroom{Available: p.figures().available}
	for _, q := range p.quotas {
		for name := range q.Guarantees.All() {
			headroom.Required = headroom.Required.With(name, p.ledger(name).requiredHeadroom())
		}
	}
	return headroom
}

// Agents returns the description, the activity and the free, offered and allocated resources of each agent.
func (p *Allocator) Agents() map[allocator.AgentID]allocator.AgentStatus {
	agents := map[allocator.AgentID]allocator.AgentStatus{}
	for id, ag := range p.agents {
		status := allocator.AgentStatus{Agent: ag.Agent, Active: ag.active, Free: ag.free(), Offered: sumOf(ag.offers), Maintenance: ag.window}
		for _, al := range ag.allocations {
			status.Allocated = status.Allocated.Add(al.Resources)
		}
		agents[id] = status
	}
	return agents
}

// Held returns what each framework holds in each role where it is present.
func (p *Allocator) Held() map[allocator.FrameworkID]map[string]resources.Quantities {
	f, held := p.figures(), map[allocator.FrameworkID]map[string]resources.Quantities{}
	for id := range p.frameworks {
		held[id] = map[string]resources.Quantities{}
	}
	for h := range f.present {
		if h.framework == "" {
			continue
		}
		if held[h.framework] == nil {
			held[h.framework] = map[string]resources.Quantities{}
		}
		held[h.framework][h.role] = f.held[h]
	}
	return held
}

// Waiting returns a framework's requests with tasks that wait, oldest first. Count is the number of those tasks.
func (p *Allocator) Waiting(id allocator.FrameworkID) (waiting []allocator.Request) {
	if p.frameworks[id] == nil {
		return nil
	}
	for _, r := range slices.SortedFunc(maps.Values(p.frameworks[id].requests), func(a, b *request) int { return cmp.Compare(a.age, b.age) }) {
		if described := r.Request; r.waiting > 0 {
			described.Count = r.waiting
			waiting = append(waiting, described)
		}
	}
	return waiting
}
