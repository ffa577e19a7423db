package preempt

import (
	"slices"
	"sort"
)

// This file finds few and cheap victims for all that bookings lack, counting the rest of their gangs as gone too.

// Lack is something that a booking lacks: room on one agent, or room under one limit.
type Lack[T comparable] struct {
	// Candidates are the tasks that may go for it.
	Candidates []T
	// IsMetWithout is given some of those. It must be true of all of them.
	IsMetWithout func(gone []T) bool
}

func (l *Lack[T]) isMet(isGone map[T]bool) bool {
	return l.IsMetWithout(slices.DeleteFunc(slices.Clone(l.Candidates), func(task T) bool { return !isGone[task] }))
}

// VictimsFor returns those that meet all lacks, the cheapest first. None of them could be spared.
func VictimsFor[T comparable](tenants Tenants[T], lacks ...*Lack[T]) []T {
	lacks = slices.DeleteFunc(slices.Clone(lacks), func(l *Lack[T]) bool { return l.IsMetWithout(nil) })
	if len(lacks) == 0 {
		return nil
	}
	var victims []T
	taken := NewToll(tenants)
	for _, l := range lacks {
		more := taken.cheapestFor(l)
		taken.Take(more...)
		victims = append(victims, more...)
	}
	NewToll(tenants).sortCheapestFirst(victims)
	return withoutNeedless(tenants, victims, lacks)
}

// cheapestFor returns the first candidates, in order of cost, that meet a lack.
func (t Toll[T]) cheapestFor(l *Lack[T]) []T {
	if l.isMet(t.isGone) {
		return nil
	}
	gone := slices.DeleteFunc(slices.Clone(l.Candidates), func(task T) bool { return !t.has(task) })
	left := slices.DeleteFunc(slices.Clone(l.Candidates), t.has)
	t.sortCheapestFirst(left)
	return left[:sort.Search(len(left), func(count int) bool {
		return l.isMet(goneWith(t.tenants, slices.Concat(gone, left[:count])))
	})]
}

func goneWith[T comparable](tenants Tenants[T], victims []T) map[T]bool {
	isGone := make(map[T]bool, len(victims))
	for _, task := range tenants.WithRestOfGangs(victims) {
		isGone[task] = true
	}
	return isGone
}

// withoutNeedless spares the victims that it can, the last first.
func withoutNeedless[T comparable](tenants Tenants[T], victims []T, lacks []*Lack[T]) []T {
	lacksOf := map[T][]*Lack[T]{}
	for _, l := range lacks {
		for _, task := range l.Candidates {
			lacksOf[task] = append(lacksOf[task], l)
		}
	}
	namedIn := map[T][]T{}
	for _, victim := range victims {
		gang := tenants.GangOf(victim)
		namedIn[gang] = append(namedIn[gang], victim)
	}
	isGone := goneWith(tenants, victims)
	isUnmet := func(l *Lack[T]) bool { return !l.isMet(isGone) }
	isMissed := func(task T) bool { return slices.ContainsFunc(lacksOf[task], isUnmet) }
	for i, victim := range slices.Backward(victims) {
		gang := tenants.GangOf(victim)
		mates := slices.DeleteFunc(slices.Clone(namedIn[gang]), func(task T) bool { return task == victim })
		stillGone := goneWith(tenants, mates)
		var spared []T
		for task := range goneWith(tenants, namedIn[gang]) {
			if !stillGone[task] {
				spared = append(spared, task)
				delete(isGone, task)
			}
		}
		if !slices.ContainsFunc(spared, isMissed) {
			victims, namedIn[gang] = slices.Delete(victims, i, i+1), mates
			continue
		}
		for _, task := range spared {
			isGone[task] = true
		}
	}
	return victims
}
