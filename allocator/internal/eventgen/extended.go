package eventgen

import (
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// extendedKinds are the events that the plain allocator lacks.
var extendedKinds = []kind{
	{6, (*Generator).claim},
	{2, (*Generator).reregister},
	{2, (*Generator).changeProvider},
	{3, (*Generator).updateAllocation},
	{3, (*Generator).failDevice},
	{1, (*Generator).admit},
	{1, (*Generator).relabel},
	{1, blind((*Generator).drain)},
	{3, (*Generator).tendSet},
	{3, blind((*Generator).reclaim)},
}

// claim takes from the framework's view, and now and then from anything that an agent has.
func (g *Generator) claim(a *allocator.Allocator) allocator.Event {
	d := g.dice
	f, _ := g.knownFramework(a)
	e := allocator.Claim{Framework: f.ID, Role: oneOf(d, f.Roles...), TakeOffered: oneIn(d, 2)}
	view, _ := a.View(e.Framework, e.Role)
	for range 1 + d.IntN(3) {
		seen := oneOf(d, view.Agents...)
		if e.TakeOffered {
			seen.Free = seen.Free.Add(seen.Offered)
		}
		if oneIn(d, 5) {
			status, _ := g.knownAgent(a)
			seen.ID, seen.Free = status.ID, oneOf(d, status.Free, status.Resources)
		}
		if part := g.partOf(seen.Free); !part.IsEmpty() {
			e.Tasks = append(e.Tasks, allocator.Task{Agent: seen.ID, Launch: g.launch(part)})
		}
	}
	if len(e.Tasks) == 0 {
		return nil
	}
	return e
}

func (g *Generator) reregister(a *allocator.Allocator) allocator.Event {
	status, known := g.knownAgent(a)
	if !known {
		status.Agent = g.agent(g.agentID())
	}
	e := allocator.ReregisterAgent{Agent: g.changed(status.Agent)}
	if oneIn(g.dice, 3) {
		e.Agent.Resources = e.Agent.Resources.Filter(func(item resources.Resource) bool { return item.Role() == "" }).Add(g.total().Filter(resources.Resource.IsPlain))
	}
	unused := e.Agent.Resources
	for _, al := range a.Allocations(allocator.Selector{Agent: status.ID}) {
		if oneIn(g.dice, 10) {
			al.Framework = g.frameworkID()
		}
		if !oneIn(g.dice, 4) {
			e.Running, unused = append(e.Running, al), unused.Sub(al.Resources)
		}
	}
	e.Running = append(e.Running, g.running(unused)...)
	return e
}

func (g *Generator) changeProvider(a *allocator.Allocator) allocator.Event {
	d := g.dice
	status, _ := g.knownAgent(a)
	p := allocator.Provider{ID: oneOf(d, "p1", "p2"), Domain: g.domain()}
	for i := range d.IntN(3) {
		p.Resources = p.Resources.Add(build(g.disk(p.ID, i)))
	}
	if _, known := status.Providers[p.ID]; known == oneIn(d, 10) {
		return allocator.AddProvider{Agent: status.ID, Provider: p}
	}
	disk := g.oneItem(status.Free, func(item resources.Resource) bool { return item.Provider() != "" })
	to := oneOf(d, resources.DiskSource{Type: resources.MountDisk, Root: "/m"}, resources.DiskSource{Type: resources.RawDisk}, resources.DiskSource{Type: resources.BlockDisk, ID: "b"})
	return oneOf[allocator.Event](d, allocator.UpdateProvider{Agent: status.ID, Provider: p}, allocator.RemoveProvider{Agent: status.ID, Provider: p.ID},
		allocator.Operate{Agent: status.ID, Operation: allocator.ConvertDisk{Disk: disk, To: to}})
}

func (g *Generator) drain() allocator.Drain {
	return allocator.Drain{Agent: g.agentID(), Grace: g.duration()}
}

func (g *Generator) relabel(*allocator.Allocator) allocator.Event {
	agent := g.agent(g.agentID())
	return allocator.RelabelAgent{Agent: agent.ID, Site: domain.Site{Hostname: agent.Hostname, Attributes: agent.Attributes, Domain: agent.Domain}}
}

func (g *Generator) admit(*allocator.Allocator) allocator.Event {
	var allowed allocator.AllowAgents
	for range g.scope.Agents {
		allowed.Agents = append(allowed.Agents, g.agentID())
	}
	wait := allocator.Recover{ExpectedAgents: g.scope.Agents + g.dice.IntN(3), Fraction: oneOf(g.dice, 0, 1, 0.5, 2), Timeout: 3 * time.Second}
	return oneOf[allocator.Event](g.dice, allowed, wait, allocator.Pause{}, allocator.Resume{}, allocator.AllowAllAgents{})
}

func (g *Generator) reclaim() allocator.Reclaim {
	e := allocator.Reclaim{Role: oneOf(g.dice, g.role(), ""), Count: g.dice.IntN(3), DryRun: oneIn(g.dice, 5)}
	if oneIn(g.dice, 5) {
		return allocator.Reclaim{Framework: g.frameworkID(), Request: g.requestID()}
	}
	if !oneIn(g.dice, 3) {
		e.Shape = g.shape()
	}
	return e
}
