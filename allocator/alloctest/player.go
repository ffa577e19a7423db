package alloctest

import (
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// player acts out a script for one framework. What it does with its tasks is left to its actor.
type player struct {
	actor
	c         *Cluster
	framework allocator.Framework
	script    Script
	kinds     []*taskKind
}

// actor gets tasks launched: by requests and a job queue, or by picking from plain offers.
type actor interface {
	// begin is called once, after the tasks that are there from the start have arrived.
	begin()
	arrive(*taskKind)
	offered([]allocator.Offer)
	// recalled is for an allocation that must be given up, and ended for one that is gone.
	recalled(allocator.Allocation, allocator.Cause)
	ended(allocator.Allocation, allocator.Cause)
	// waiting returns what the tasks that wait need in all.
	waiting() resources.Quantities
}

func newPlayer(c *Cluster, framework allocator.Framework, script Script) *player {
	c.t.Helper()
	framework.Roles = slices.Clone(framework.Roles)
	p := &player{c: c, framework: framework, script: script}
	p.require(script.perOffer == nil || *script.perOffer > 0, "PerOffer is not above zero")
	p.require(!framework.OnRequest || len(framework.Roles) > 0, "it works on request, but has no role")
	p.require(framework.OnRequest || len(script.rules) == 0, "rules need a framework that works on request")
	for _, task := range script.tasks {
		p.kinds = append(p.kinds, p.newKind(task))
	}
	if framework.OnRequest && len(p.kinds) > 0 {
		p.actor = newSubmitter(p)
	} else {
		p.actor = &picker{player: p, running: map[allocator.AllocationID]*taskKind{}}
	}
	return p
}

func (p *player) require(ok bool, format string, args ...any) {
	p.c.t.Helper()
	p.c.require(ok, "framework %q: "+format, append([]any{p.framework.ID}, args...)...)
}

func (p *player) start() {
	for _, kind := range p.kinds {
		arrive := func() {
			if !p.isGone() {
				p.arrive(kind)
			}
		}
		if kind.At == 0 {
			arrive()
		} else {
			p.c.After(kind.At, arrive)
		}
	}
	p.begin()
}

// isGone reports whether the framework has been removed.
func (p *player) isGone() bool {
	status, err := p.c.alloc.Framework(p.framework.ID)
	return err != nil || !status.Registered || p.c.players[p.framework.ID] != p
}

// isRescinded is true if an earlier callback has had the offer taken back.
func (p *player) isRescinded(offer allocator.Offer) bool {
	outstanding := p.c.alloc.Offers(allocator.Selector{Agent: offer.Agent, Framework: offer.Framework})
	return !slices.ContainsFunc(outstanding, func(o allocator.Offer) bool { return o.ID == offer.ID })
}

// release passes over an allocation that has already ended.
func (p *player) release(id allocator.AllocationID) {
	if _, err := p.c.alloc.Allocation(id); err == nil {
		p.c.Apply(allocator.Release{Allocations: []allocator.AllocationID{id}})
	}
}
