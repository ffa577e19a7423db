package eventgen

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

func (g *Generator) shape() resources.Quantities {
	shape := g.quantities(oneOf(g.dice, 2, 2, 3, 6))
	if shape.IsEmpty() && !oneIn(g.dice, 10) {
		shape = shape.With("cpus", resources.Unit)
	}
	if g.has.members && oneIn(g.dice, 3) {
		shape = shape.With("ports", resources.Unit*resources.Scalar(1+g.dice.IntN(3)))
	}
	return g.withDeviceShape(shape)
}

func (g *Generator) request(a *allocator.Allocator) allocator.Event {
	if !g.has.requests {
		return nil
	}
	d := g.dice
	f, _ := g.knownFramework(a)
	if !f.OnRequest && !oneIn(d, 20) {
		return nil
	}
	id := g.requestID()
	if oneIn(d, 8) {
		return allocator.CancelRequest{Framework: f.ID, Request: id}
	}
	e := allocator.Request{ID: id, Framework: f.ID, Role: oneOf(d, f.Roles...), Shape: g.shape(), Count: d.IntN(5), Gang: oneIn(d, 3), Revocable: oneIn(d, 2)}
	e.Priority = oneOf(d, 0, 0, 0, 1, -1)
	e.TimeLimit = oneOf(d, 0, 0, 2*time.Second, time.Minute)
	if g.has.constraints && oneIn(d, 4) {
		e.Constraints = g.constraints()
	}
	return g.withExtensions(e, a)
}

// withExtensions gives a request some of what only the generator's traits bring.
func (g *Generator) withExtensions(r allocator.Request, a *allocator.Allocator) allocator.Request {
	r = g.withRules(g.withBatchFields(g.withParticulars(r, a)))
	if g.has.protection && oneIn(g.dice, 4) {
		r.Protected = true
		r.Revocable = oneIn(g.dice, 20) // which is refused
	}
	return g.withReplacement(g.withParts(r, a))
}

func (g *Generator) requestID() allocator.RequestID {
	return allocator.RequestID(fmt.Sprint("r", g.dice.IntN(4)))
}
