package booking

import (
	"slices"
	"sort"

	"github.com/allot/allot/allocator/internal/books"
)

// This file finds few and cheap victims for all that a booking needs, counting the rest of their gangs as gone too.

// need is something that a booking lacks: room on one agent, or room under one limit.
type need struct {
	// candidates are the tasks that may go for it.
	candidates []*books.Allocation
	// isCut says that they cannot free all that is lacking, so that it is only for what they can.
	isCut bool
	// isMetWithout is given some of the candidates. It is true of all of them.
	isMetWithout func(gone []*books.Allocation) bool
}

func (n *need) isMet(isGone map[*books.Allocation]bool) bool {
	return n.isMetWithout(slices.DeleteFunc(slices.Clone(n.candidates), func(al *books.Allocation) bool { return !isGone[al] }))
}

// victimsFor returns the cheapest first.
func (d *Desk) victimsFor(needs ...*need) []*books.Allocation {
	needs = slices.DeleteFunc(slices.Clone(needs), func(n *need) bool { return n.isMetWithout(nil) })
	if len(needs) == 0 {
		return nil
	}
	var victims []*books.Allocation
	taken := d.newToll()
	for _, n := range needs {
		more := taken.cheapestFor(n)
		taken.take(more...)
		victims = append(victims, more...)
	}
	d.newToll().sortCheapestFirst(victims)
	return withoutNeedless(victims, needs)
}

// cheapestFor takes candidates in order until a need is met.
func (t toll) cheapestFor(n *need) []*books.Allocation {
	if n.isMet(t.isGone) {
		return nil
	}
	gone := slices.DeleteFunc(slices.Clone(n.candidates), func(al *books.Allocation) bool { return !t.has(al) })
	left := slices.DeleteFunc(slices.Clone(n.candidates), t.has)
	t.sortCheapestFirst(left)
	return left[:sort.Search(len(left), func(count int) bool {
		return n.isMet(goneWith(slices.Concat(gone, left[:count])))
	})]
}

// goneWith returns some victims and the rest of their gangs.
func goneWith(victims []*books.Allocation) map[*books.Allocation]bool {
	isGone := make(map[*books.Allocation]bool, len(victims))
	for _, al := range slices.Concat(victims, books.RestOfGroups(victims, books.Booked)) {
		isGone[al] = true
	}
	return isGone
}

// withoutNeedless spares the victims that it can, the last first.
func withoutNeedless(victims []*books.Allocation, needs []*need) []*books.Allocation {
	needsOf := map[*books.Allocation][]*need{}
	for _, n := range needs {
		for _, al := range n.candidates {
			needsOf[al] = append(needsOf[al], n)
		}
	}
	namedIn := map[*books.Group][]*books.Allocation{}
	for _, al := range victims {
		if g := al.Group(); g != nil {
			namedIn[g] = append(namedIn[g], al)
		}
	}
	isGone := goneWith(victims)
	isUnmet := func(n *need) bool { return !n.isMet(isGone) }
	isMissed := func(al *books.Allocation) bool { return slices.ContainsFunc(needsOf[al], isUnmet) }
	for i, victim := range slices.Backward(victims) {
		mates := slices.DeleteFunc(slices.Clone(namedIn[victim.Group()]), func(al *books.Allocation) bool { return al == victim })
		stillGone := goneWith(mates)
		var spared []*books.Allocation
		for al := range goneWith(append(mates, victim)) {
			if !stillGone[al] {
				spared = append(spared, al)
				delete(isGone, al)
			}
		}
		if !slices.ContainsFunc(spared, isMissed) {
			victims, namedIn[victim.Group()] = slices.Delete(victims, i, i+1), mates
			continue
		}
		for _, al := range spared {
			isGone[al] = true
		}
	}
	return victims
}
