package oversubscribe

import (
	"strconv"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

// Sample is what a host has just measured on one agent. The loop gets the rest from the allocator.
type Sample struct {
	Agent allocator.AgentID
	// Used is the use of each allocation, firm or revocable. The use of one that is left out is
	// unknown, so none of it is lent. An id that the agent does not have is ignored, as a
	// sample can cross a release.
	Used map[allocator.AllocationID]revocable.Usage
	// Load5 and Load15 are the 5- and 15-minute load averages, for controllers that read them.
	Load5, Load15 float64
}

// scene is an agent's last sample, joined to the allocator's books.
type scene struct {
	sample      revocable.Sample
	allocations map[allocator.AllocationID]allocator.Allocation
	// groups has all groups of each framework with grouped revocable work here, over all agents.
	groups map[allocator.FrameworkID]map[string]*group
}

type group struct {
	members []allocator.Allocation
	// pinned is set if a member is firm or protected, which keeps all from being evicted.
	pinned   bool
	priority int // the highest of the members
}

func (l *Loop) sceneOf(ag *agent, status allocator.AgentStatus) scene {
	s := scene{
		sample:      revocable.Sample{Time: ag.heard, Total: status.Resources.Firm().Quantities(), Load5: ag.last.Load5, Load15: ag.last.Load15},
		allocations: map[allocator.AllocationID]allocator.Allocation{},
		groups:      map[allocator.FrameworkID]map[string]*group{},
	}
	for _, a := range l.alloc.Allocations(allocator.Selector{Agent: ag.id}) {
		s.allocations[a.ID] = a
		used, measured := ag.last.Used[a.ID]
		if !measured {
			used = revocable.UnknownUsage()
		}
		work := revocable.Allocation{
			ID: string(a.ID), Resources: a.Resources.Quantities(), Used: used, Revocable: hasRevocable(a),
			Start: l.onOwnClock(a.Start), Priority: a.Priority, Protected: a.Protected,
		}
		if a.Group != "" {
			// Each framework names its own groups.
			work.Group = strconv.Quote(string(a.Framework)) + "/" + a.Group
			if work.Revocable && s.groups[a.Framework] == nil {
				s.groups[a.Framework] = l.groupsOf(a.Framework)
			}
			g := s.groupOf(a)
			work.Protected, work.Priority = work.Protected || work.Revocable && g.pinned, g.priority
		}
		s.sample.Allocations = append(s.sample.Allocations, work)
	}
	return s
}

func (l *Loop) groupsOf(framework allocator.FrameworkID) map[string]*group {
	groups := map[string]*group{}
	for _, a := range l.alloc.Allocations(allocator.Selector{Framework: framework}) {
		if g := groups[a.Group]; g != nil {
			g.add(a)
		} else if a.Group != "" {
			groups[a.Group] = groupOfOne(a)
		}
	}
	return groups
}

// groupOf returns what must be evicted along with a, and a itself.
func (s scene) groupOf(a allocator.Allocation) *group {
	if g := s.groups[a.Framework][a.Group]; g != nil {
		return g
	}
	return groupOfOne(a)
}

func groupOfOne(a allocator.Allocation) *group {
	g := &group{priority: a.Priority}
	g.add(a)
	return g
}

func (g *group) add(a allocator.Allocation) {
	g.members = append(g.members, a)
	g.pinned = g.pinned || a.Protected || !hasRevocable(a)
	g.priority = max(g.priority, a.Priority)
}

// hasRevocable is false for a task that only stands for what its role borrows of a guarantee, as no estimate lent it that.
func hasRevocable(a allocator.Allocation) bool {
	return a.Resources.Has(resources.Resource.IsRevocable)
}
