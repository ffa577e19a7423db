package eventgen

import (
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// This file is about gangs that have parts, or that have lost tasks replaced.

// gangKinds start gangs, and have them lose tasks.
var gangKinds = []kind{
	{130, (*Generator).smallGang},
	{100, blind(func(*Generator) allocator.Allocate { return allocator.Allocate{} })},
	{120, (*Generator).launchAll},
	{80, (*Generator).loseTask},
	{20, blind(func(g *Generator) allocator.Advance { return allocator.Advance{By: g.duration()} })},
}

var partNames = []string{"head", "workers", "aides"}

// tooManyParts is one more than a request may have.
const tooManyParts = 17

// withParts makes many a gang one of parts. What the request asked for becomes the first of them.
func (g *Generator) withParts(r allocator.Request, a *allocator.Allocator) allocator.Request {
	d := g.dice
	if !g.has.parts || !r.Gang || oneIn(d, 4) {
		return r
	}
	r.Parts = []allocator.Part{partOfRequest(r)}
	for range oneOf(d, 1, 1, 1, 2, 0) {
		other := allocator.Request{Shape: g.smallShape(), Count: d.IntN(3), Gang: true}
		if g.has.constraints && oneIn(d, 4) {
			other.Constraints = g.constraints()
		}
		part := partOfRequest(g.withBatchFields(g.withParticulars(other, a)))
		part.Constraints, part.Rules = other.Constraints, g.withRules(other).Rules
		r.Parts = append(r.Parts, part)
	}
	first := oneOf(d, 0, 0, 1) // so that some requests for a gang that runs leave out its first part
	for i := range r.Parts {
		r.Parts[i].Name = partNames[(first+i)%len(partNames)]
	}
	r.Shape, r.Models, r.Exact, r.Count, r.MinCount = resources.Quantities{}, nil, resources.Resources{}, 0, 0
	r.Gang = oneIn(d, 2)
	if oneIn(d, 15) {
		return g.withBadParts(r)
	}
	return r
}

func partOfRequest(r allocator.Request) allocator.Part {
	return allocator.Part{Shape: r.Shape, Models: r.Models, Exact: r.Exact, Count: r.Count, MinCount: r.MinCount}
}

// withBadParts spoils a request, mostly in its last part.
func (g *Generator) withBadParts(r allocator.Request) allocator.Request {
	last := &r.Parts[len(r.Parts)-1]
	switch g.dice.IntN(8) {
	case 0:
		last.Name = oneOf(g.dice, "", "\xff")
	case 1:
		r.Parts = append(r.Parts, *last)
	case 2:
		last.Count = oneOf(g.dice, -1, 1<<30)
	case 3:
		last.MinCount = -1
	case 4:
		last.Shape, last.Exact = resources.Quantities{}, resources.Resources{}
	case 5:
		last.Rules = append(last.Rules, domain.Rule{Kind: domain.AtMost})
	case 6:
		r.Shape = last.Shape
	default:
		for len(r.Parts) < tooManyParts {
			r.Parts = append(r.Parts, allocator.Part{Name: fmt.Sprint("p", len(r.Parts)), Shape: g.smallShape()})
		}
	}
	return r
}

// withReplacement lets most gangs outlive a loss. Now and then the time is negative, or the request is no gang.
func (g *Generator) withReplacement(r allocator.Request) allocator.Request {
	isGang := r.Gang || len(r.Parts) > 0
	if g.has.replacements && (isGang || oneIn(g.dice, 40)) {
		r.ReplaceWithin = oneOf(g.dice, 2*time.Second, 10*time.Second, time.Minute, time.Hour, 0)
		if oneIn(g.dice, 40) {
			r.ReplaceWithin = -1
		}
	}
	return r
}

// loseTask has a task fail that was launched in a gang's own group.
func (g *Generator) loseTask(a *allocator.Allocator) allocator.Event {
	members := slices.DeleteFunc(a.Allocations(allocator.Selector{}), func(al allocator.Allocation) bool {
		return al.Group == "" || slices.Contains(groupNames, al.Group)
	})
	if len(members) == 0 {
		return nil
	}
	return allocator.Release{Allocations: []allocator.AllocationID{oneOf(g.dice, members...).ID}, Lost: true}
}
