package allocator

import (
	"cmp"
	"fmt"
	"slices"
)

// This file finds the placement that each launch of an accept fills, and gives the launch the terms of that request.

// matchLaunches finds each launch its placement in offers, if any is left: one of the request that it names, if it
// does. Among those it gets one that equals it, or else the smallest that contains it, or else the first.
func matchLaunches(offers []*offer, launches []draftLaunch) error {
	var open []*placement
	for _, o := range offers {
		for i := range o.placements {
			open = append(open, &o.placements[i])
		}
	}
	if len(open) == 0 {
		return checkMatched(launches)
	}
	// Those that say more go first, so that a vaguer launch cannot take their placements.
	for _, isNamed := range [...]bool{true, false} {
		for _, choose := range [...]func([]*placement, *Launch) int{firstEqual, smallestContaining, firstOfRequest} {
			for i := range launches {
				l := &launches[i]
				if l.placement != nil || (l.Request != "") != isNamed {
					continue
				}
				if at := choose(open, &l.Launch); at >= 0 {
					l.placement = open[at]
					open = removeAt(open, at)
				}
			}
		}
	}
	return checkMatched(launches)
}

func checkMatched(launches []draftLaunch) error {
	for i := range launches {
		l := &launches[i]
		if l.Request != "" && l.placement == nil {
			return fmt.Errorf("launch %q: %w %.80q: the offer has no placement left for it", l.ID, ErrUnknownRequest, l.Request)
		}
		if err := l.checkElastic(); err != nil {
			return err
		}
	}
	return nil
}

func (p *placement) mayServe(l *Launch) bool { return l.Request == "" || l.Request == p.request.ID }

func firstOfRequest(open []*placement, l *Launch) int {
	return slices.IndexFunc(open, func(p *placement) bool { return p.mayServe(l) })
}

func firstEqual(open []*placement, l *Launch) int {
	return slices.IndexFunc(open, func(p *placement) bool { return p.mayServe(l) && p.resources.Equal(l.Resources) })
}

// smallestContaining goes by amounts, so that a launch may take other ports of the offer than its placement has.
func smallestContaining(open []*placement, l *Launch) int {
	best, bestSize := -1, 0.0
	counts := l.Resources.Counts()
	for i, p := range open {
		has := p.resources.Counts()
		if !p.mayServe(l) || !has.Contains(counts) {
			continue
		}
		size := 0.0
		for name, amount := range has.All() {
			size += float64(amount) / float64(cmp.Or(counts.Get(name), 1))
		}
		if best < 0 || size < bestSize {
			best, bestSize = i, size
		}
	}
	return best
}

// removeAt is slices.Delete, in constant time for the first element.
func removeAt[T any](list []*T, i int) []*T {
	if i > 0 {
		return slices.Delete(list, i, i+1)
	}
	list[0] = nil
	return list[1:]
}

// complete marks the launch's placement as launched, and gives the launch what it takes from its request.
func (l *draftLaunch) complete(p *planner) {
	if l.placement == nil {
		return
	}
	l.placement.isLaunched = true
	r := l.placement.request
	if !r.cancelled && (!r.Gang || !r.HasLaunched()) { // a gang has one run time, however many tasks
		l.likeness = p.likenessOf(&r.Request)
	}
	// A gang with a MaxAway has said that it can go on without some of its tasks.
	isEvictedWhole := r.Gang && r.MaxAway == 0 && p.state.config.preempts()
	if r.IsElastic() || isEvictedWhole && l.Group == "" {
		if !r.HasLaunched() {
			r.setPredecessorAside()
		}
		l.Group = cmp.Or(l.Group, string(r.ID))
		l.MinCount = cmp.Or(l.MinCount, r.MinCount)
	}
	r.Launch()
	l.Priority = cmp.Or(l.Priority, r.Priority)
	l.TimeLimit = cmp.Or(l.TimeLimit, r.timeLeft(p.state.now))
	l.Set = cmp.Or(l.Set, r.Set)
	l.MaxAway = cmp.Or(l.MaxAway, r.MaxAway)
}
