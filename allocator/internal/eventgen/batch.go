package eventgen

import (
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// withBatchSettings turns some of a batch queue's settings on, or all. Their times are short, as the clock of a run does not go far.
func (g *Generator) withBatchSettings(c allocator.Config) allocator.Config {
	d := g.dice
	if oneIn(d, 3) {
		c = allocator.Batch()
	} else {
		c.QueueOrder = oneOf(d, allocator.OldestFirst, allocator.ShortestFirst)
		c.HalfLife = oneOf(d, 0, 10*time.Second, time.Hour)
		c.PreemptForGuarantee, c.PreemptForFairShare, c.PreemptForPriority = oneIn(d, 2), oneIn(d, 2), oneIn(d, 2)
		c.LoansWithinLimits = oneIn(d, 2)
	}
	c.PreemptAfter = oneOf(d, 0, 2*time.Second, c.PreemptAfter)
	c.MinRunTime = oneOf(d, 0, 0, 3*time.Second, c.MinRunTime)
	return c
}

// withBatchFields makes some gangs elastic, and now and then a request that is none.
func (g *Generator) withBatchFields(r allocator.Request) allocator.Request {
	if !g.has.batch {
		return r
	}
	r.Kind = oneOf(g.dice, "", "", "k1", "k2")
	r.SaveEvery = oneOf(g.dice, 0, 0, 5*time.Second, time.Hour)
	r.RestartCost = oneOf(g.dice, 0, 0, time.Second)
	if r.Gang && oneIn(g.dice, 3) || oneIn(g.dice, 50) {
		r.MinCount = 1 + g.dice.IntN(2)
		r.Count += g.dice.IntN(3)
	}
	return r
}

// lends returns a bound on what a role lends, mostly none.
func (g *Generator) lends() (lends resources.Limits) {
	if g.has.batch && oneIn(g.dice, 4) {
		for name, amount := range g.quantities(4).All() {
			lends = lends.With(name, oneOf(g.dice, amount, 0))
		}
	}
	return lends
}

func (g *Generator) updateAllocation(a *allocator.Allocator) allocator.Event {
	status, _ := g.knownAgent(a)
	al := oneOf(g.dice, a.Allocations(allocator.Selector{Agent: status.ID})...)
	if al.ID == "" {
		return nil
	}
	switch g.dice.IntN(7) {
	case 0:
		al.Priority = g.dice.IntN(3) - 1
	case 1:
		al.Protected = !al.Protected
	case 2:
		al.TimeLimit = g.duration()
	case 3:
		al.Resources = g.partOf(al.Resources)
	case 4:
		return allocator.ReportSave{Allocations: []allocator.AllocationID{al.ID}}
	default:
		al.Resources = oneOf(g.dice, al.Resources, g.partOf(al.Resources)).Add(g.partOf(oneOf(g.dice, status.Free, status.Free, status.Resources)))
	}
	return allocator.UpdateAllocation{Allocation: al}
}
