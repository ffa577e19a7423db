package eventgen

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// contendedKinds are what busy frameworks do. They ask for more than they release, and so keep the cluster full.
var contendedKinds = []kind{
	{70, blind(func(*Generator) allocator.Allocate { return allocator.Allocate{} })},
	{130, (*Generator).launchAll},
	{40, (*Generator).request},
	{20, (*Generator).flood},
	{20, (*Generator).smallGang},
	{15, (*Generator).decline},
	{10, (*Generator).guarantees},
	{15, (*Generator).release},
	{15, blind(func(g *Generator) allocator.Advance { return allocator.Advance{By: g.duration()} })},
}

// evictingKinds are what the host of a contended cluster does.
var evictingKinds = []kind{
	{40, (*Generator).reclaimForWaiting},
	{20, (*Generator).releaseRecalled},
	{5, (*Generator).updateAllocation},
	{10, blind(func(*Generator) allocator.Advance { return allocator.Advance{By: time.Minute} })},
	{3, blind((*Generator).drain)},
}

// guarantees divides most of the cluster among the roles, and leaves some out. On a full cluster, that gives them grounds to take room back.
func (g *Generator) guarantees(*allocator.Allocator) allocator.Event {
	sums := map[string]resources.Quantities{}
	for _, role := range g.scope.Roles {
		most := 2 + 10*g.scope.Agents/len(g.scope.Roles)
		own := g.quantities(most).With("cpus", g.amount(most)).With("mem", g.amount(most))
		own = oneOf(g.dice, g.withModelQuota(own), own, resources.Quantities{})
		for found := true; found; role, found = resources.ParentRole(role) {
			sums[role] = sums[role].Add(own)
		}
	}
	e := allocator.SetQuota{Force: true, KeepOffers: true}
	for _, role := range slices.Sorted(maps.Keys(sums)) {
		e.Quotas = append(e.Quotas, quota.Quota{Role: role, Guarantees: sums[role], Lends: g.lends()})
		if parent, _ := resources.ParentRole(role); parent == "" && oneIn(g.dice, 4) {
			e.Quotas[len(e.Quotas)-1].Limits = resources.LimitsOf(sums[role].Add(g.smallShape()))
		}
	}
	return e
}

// flood has the first framework ask for all that it can get or borrow, so that the others come to a full cluster.
func (g *Generator) flood(a *allocator.Allocator) allocator.Event {
	status, _ := a.Framework(g.frameworkNumber(0))
	if !status.OnRequest {
		return nil
	}
	return allocator.Request{
		ID: "flood", Framework: status.ID, Role: oneOf(g.dice, status.Roles...), Shape: g.smallShape(), Count: 4 * g.scope.Agents, Revocable: true,
	}
}

// smallGang asks for tasks that every agent could run, and often for more than one agent has room for.
func (g *Generator) smallGang(a *allocator.Allocator) allocator.Event {
	f, _ := g.knownFramework(a)
	if !f.OnRequest {
		return nil
	}
	r := allocator.Request{ID: g.requestID(), Framework: f.ID, Role: oneOf(g.dice, f.Roles...), Shape: g.smallShape(), Count: 1 + g.dice.IntN(4), Gang: true}
	r.Priority = g.dice.IntN(4)
	return g.withExtensions(r, a)
}

func (g *Generator) smallShape() resources.Quantities {
	return g.withDeviceShape(resources.Quantities{}.With("cpus", g.amount(2)).With("mem", g.amount(2)))
}

// launchAll fills one framework's offers with tasks, in one call. Now and then an accept of them is bad.
func (g *Generator) launchAll(a *allocator.Allocator) allocator.Event {
	owner := oneOf(g.dice, a.Offers(allocator.Selector{})...).Framework
	if owner == "" {
		return nil
	}
	var e allocator.AcceptAll
	var agents []allocator.AgentID
	prefix, group := g.allocationID(), g.group()
	for _, o := range a.Offers(allocator.Selector{Framework: owner}) {
		if slices.Contains(agents, o.Agent) && !oneIn(g.dice, 30) {
			continue
		}
		agents = append(agents, o.Agent)
		accept := allocator.Accept{Offers: []allocator.OfferID{o.ID}, Refusal: allocator.NoFilter}
		for i, l := range g.tasksFor(o) {
			l.ID = allocator.AllocationID(fmt.Sprint(prefix, ".", o.ID, ".", i))
			l.Group, l.MinCount = group, 0
			accept.Operations = append(accept.Operations, l)
		}
		e.Accepts = append(e.Accepts, accept)
	}
	if oneIn(g.dice, 30) {
		e.Accepts = append(e.Accepts, allocator.Accept{Offers: []allocator.OfferID{1 << 40}})
	}
	return e
}

// tasksFor returns a launch for each placement, or else a few out of a plain offer.
func (g *Generator) tasksFor(o allocator.Offer) (launches []allocator.Launch) {
	for _, placement := range o.Placements {
		launches = append(launches, g.launchIn(placement))
	}
	for pool := o.Resources; len(o.Placements) == 0 && len(launches) < 3; {
		part := g.partOf(pool)
		if part.IsEmpty() {
			break
		}
		launches = append(launches, g.launch(part))
		pool = pool.Sub(part)
	}
	return launches
}

func (g *Generator) reclaimForWaiting(a *allocator.Allocator) allocator.Event {
	status, _ := a.Framework(g.frameworkID())
	if len(status.Waiting) == 0 {
		return nil
	}
	r := oneOf(g.dice, status.Waiting...)
	return oneOf(g.dice, allocator.Reclaim{}, allocator.Reclaim{}, allocator.Reclaim{Role: r.Role}, allocator.Reclaim{Framework: r.Framework, Request: r.ID})
}

func (g *Generator) releaseRecalled(a *allocator.Allocator) allocator.Event {
	var e allocator.Release
	for _, al := range a.Allocations(allocator.Selector{}) {
		if al.Recalled != 0 && !oneIn(g.dice, 4) {
			e.Allocations = append(e.Allocations, al.ID)
		}
	}
	if len(e.Allocations) == 0 {
		return nil
	}
	return e
}
