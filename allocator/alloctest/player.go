package alloctest

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// maxTasks bounds one entry of a task list and the launches from one offer.
const maxTasks = 1_000_000

// player acts out a script for one framework.
type player struct {
	c          *Cluster
	framework  allocator.Framework
	script     Script
	kinds      []*taskKind
	queue      []attempt
	running    map[allocator.AllocationID]*taskKind
	suppressed bool
}

type taskKind struct {
	Task
	shape resources.Quantities
}

// attempt is one wait and launch of a task. Its id names both its request and its allocation.
type attempt struct {
	*taskKind
	id allocator.AllocationID
}

func newPlayer(c *Cluster, framework allocator.Framework, script Script) *player {
	c.t.Helper()
	framework.Roles = slices.Clone(framework.Roles)
	p := &player{c: c, framework: framework, script: script, running: map[allocator.AllocationID]*taskKind{}}
	c.require(script.perOffer == nil || *script.perOffer > 0, "framework %q: PerOffer is not above zero", framework.ID)
	c.require(!framework.OnRequest || len(framework.Roles) > 0, "framework %q works on request, but has no role", framework.ID)
	for _, task := range script.tasks {
		shape := parse(c, resources.ParseQuantities, task.Shape)
		c.require(!shape.IsEmpty(), "framework %q: a task has the empty shape %q", framework.ID, task.Shape)
		c.require(task.Count >= 0 && task.Count <= maxTasks, "framework %q: the count %d is not from 0 to %d", framework.ID, task.Count, maxTasks)
		c.require(task.At >= 0 && task.Runs >= 0, "framework %q: a task has a negative time: %+v", framework.ID, task)
		p.kinds = append(p.kinds, &taskKind{task, shape})
	}
	return p
}

func (p *player) start() {
	for _, kind := range p.kinds {
		arrive := func() { p.submit(kind, max(kind.Count, 1)) }
		if kind.At == 0 {
			arrive()
		} else {
			p.c.After(kind.At, arrive)
		}
	}
	p.suppressIfDone()
}

// isGone reports whether the framework has been removed.
func (p *player) isGone() bool {
	status, err := p.c.alloc.Framework(p.framework.ID)
	return err != nil || !status.Registered || p.c.players[p.framework.ID] != p
}

func (p *player) submit(kind *taskKind, count int) {
	if p.isGone() {
		return
	}
	for range count {
		p.enqueue(kind)
	}
	if p.script.polite && !p.framework.OnRequest {
		p.suppressed = false
		p.c.Apply(allocator.Revive{Framework: p.framework.ID})
	}
}

func (p *player) enqueue(kind *taskKind) {
	id := allocator.AllocationID(fmt.Sprint(p.framework.ID, "-", len(p.c.waits.of(p.framework.ID))+1))
	p.queue = append(p.queue, attempt{kind, id})
	p.c.Queued(p.framework.ID, id)
	if p.framework.OnRequest {
		p.c.Apply(allocator.Request{
			ID: allocator.RequestID(id), Framework: p.framework.ID, Role: p.framework.Roles[0], Shape: kind.shape,
			Revocable: p.framework.Capabilities.Has(allocator.Revocable) && !kind.Protected,
		})
	}
}

func (p *player) suppressIfDone() {
	if p.script.polite && !p.framework.OnRequest && len(p.queue) == 0 && !p.suppressed && !p.isGone() {
		p.suppressed = true
		p.c.Apply(allocator.Suppress{Framework: p.framework.ID})
	}
}

func (p *player) offered(offers []allocator.Offer) {
	for _, offer := range offers {
		outstanding := p.c.alloc.Offers(allocator.Selector{Agent: offer.Agent, Framework: offer.Framework})
		switch {
		case !slices.ContainsFunc(outstanding, func(o allocator.Offer) bool { return o.ID == offer.ID }):
			// An earlier callback had it rescinded.
		case p.script.answer != nil:
			p.script.answer(offer)
		default:
			p.answer(offer)
		}
	}
	p.suppressIfDone()
}

func (p *player) answer(offer allocator.Offer) {
	if launches := p.fill(offer); len(launches) > 0 {
		p.c.Apply(allocator.Accept{Offers: []allocator.OfferID{offer.ID}, Operations: launches, Refusal: p.script.refusalOr(allocator.NoFilter)})
	} else {
		p.c.Apply(allocator.Decline{Offers: []allocator.OfferID{offer.ID}, Refusal: p.script.declining()})
	}
}

// fill takes the tasks that fit an offer out of the queue.
func (p *player) fill(offer allocator.Offer) (launches []allocator.Operation) {
	most := maxTasks
	if p.script.perOffer != nil {
		most = min(most, *p.script.perOffer)
	}
	var passedOver []attempt
	for left := offer.Resources; len(p.queue) > 0 && len(launches) < most; {
		next := p.queue[0]
		p.queue = p.queue[1:]
		part, fits := p.partFor(next, left, offer.Placements)
		if !fits {
			passedOver = append(passedOver, next)
			continue
		}
		left = left.Sub(part)
		launches = append(launches, allocator.Launch{
			ID: next.id, Resources: part, Priority: next.Priority, Group: next.Group, Protected: next.Protected,
		})
		p.run(next)
	}
	p.queue = append(passedOver, p.queue...)
	return launches
}

func (p *player) partFor(task attempt, left resources.Resources, placements []allocator.Placement) (resources.Resources, bool) {
	if p.framework.OnRequest {
		i := slices.IndexFunc(placements, func(pl allocator.Placement) bool { return pl.Request == allocator.RequestID(task.id) })
		if i < 0 {
			return resources.Resources{}, false
		}
		return placements[i].Resources, true
	}
	if task.Protected {
		left = left.Firm()
	}
	return left.Pick(task.shape)
}

func (p *player) run(task attempt) {
	p.running[task.id] = task.taskKind
	if task.Runs > 0 {
		p.c.After(task.Runs, func() {
			delete(p.running, task.id)
			p.release(task.id)
		})
	}
	if p.script.endless {
		p.enqueue(task.taskKind)
	}
}

// release passes over an allocation that has already ended.
func (p *player) release(id allocator.AllocationID) {
	if _, err := p.c.alloc.Allocation(id); err == nil {
		p.c.Apply(allocator.Release{Allocations: []allocator.AllocationID{id}})
	}
}

func (p *player) recalled(a allocator.Allocation) {
	p.release(a.ID)
	p.ended(a)
}

func (p *player) ended(a allocator.Allocation) {
	kind := p.running[a.ID]
	delete(p.running, a.ID)
	if kind != nil && !p.script.endless {
		p.submit(kind, 1)
	}
}
