package eventgen

import "github.com/allot/allot/allocator"

// tendSet reports some tasks as ready, or gives a set a size. Now and then that is negative.
func (g *Generator) tendSet(a *allocator.Allocator) allocator.Event {
	if !g.has.rules {
		return nil
	}
	var ready allocator.ReportReady
	scale := allocator.Scale{Framework: g.frameworkID(), Set: g.set(), Size: oneOf(g.dice, 1, 1, 2, 3, 0, 5, -1)}
	for _, al := range a.Allocations(allocator.Selector{}) {
		if al.AwaitsReady && oneIn(g.dice, 2) {
			ready.Allocations = append(ready.Allocations, al.ID)
		}
		if al.Set != "" && oneIn(g.dice, 3) {
			scale.Framework, scale.Set = al.Framework, al.Set
		}
	}
	if len(ready.Allocations) > 0 && oneIn(g.dice, 2) {
		return ready
	}
	return scale
}
