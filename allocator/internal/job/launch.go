package job

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/list"
)

// This file finds the placement that each launch of an accept fills, and gives the launch the terms of that request.

// PlacementsOf returns those of some offers.
func PlacementsOf(accepted []*books.Offer) []*books.Placement {
	open := make([]*books.Placement, 0, 4) // which most callers keep on their stack
	for _, o := range accepted {
		for i := range o.Placements() {
			open = append(open, &o.Placements()[i])
		}
	}
	return open
}

// Match finds each launch its placement, if any is left: one of the request and part that it names, if it does.
// Among those it gets one that equals it, or else the smallest that contains it, or else the first.
func Match(accepted []*books.Offer, launches []books.Launch) error {
	open := PlacementsOf(accepted)
	// Those that say more go first, so that a vaguer launch cannot take their placements.
	for _, isNamed := range [...]bool{true, false} {
		for _, how := range [...]match{equal, containing, anyOfRequest} {
			for i := 0; i < len(launches) && len(open) > 0; i++ {
				l := &launches[i]
				if l.Placement != nil || (l.Request != "" || l.Part != "") != isNamed {
					continue
				}
				if at := how.find(open, l); at >= 0 {
					l.Placement = open[at]
					open = list.Without(open, at)
				}
			}
		}
	}
	if err := checkMatched(launches); err != nil {
		return err
	}
	return protect(launches)
}

// match is how near a placement must be to a launch.
type match uint8

const (
	equal match = iota
	containing
	anyOfRequest
)

// find returns -1 if none is that near.
func (m match) find(open []*books.Placement, l *books.Launch) int {
	switch m {
	case equal:
		return firstEqual(open, l)
	case containing:
		return smallestContaining(open, l)
	}
	return firstOfRequest(open, l)
}

// protect marks the launches of protected requests. It returns an error for one that cannot be so.
func protect(launches []books.Launch) error {
	for i := range launches {
		l := &launches[i]
		if l.Placement == nil || !l.Placement.IsProtected {
			continue
		}
		l.Protected = true
		if err := l.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func checkMatched(launches []books.Launch) error {
	for i := range launches {
		l := &launches[i]
		if l.Part != "" && l.Placement == nil {
			return fmt.Errorf("launch %q: %w: the offer has no placement left for a part %.80q",
				l.ID, check.ErrUnknownRequest, l.Part)
		}
		if l.Request != "" && l.Placement == nil {
			return fmt.Errorf("launch %q: %w %.80q: the offer has no placement left for it",
				l.ID, check.ErrUnknownRequest, l.Request)
		}
		if l.Placement == nil || l.Group == "" {
			continue
		}
		if r := Of(l.Placement); r.joinsGroup() && l.Group != r.ID {
			return check.Invalidf("launch",
				"%q is of the gang %q, which others may join, so its Group must be that or empty, not %.80q", l.ID, r.ID, l.Group)
		}
	}
	return nil
}

func mayServe(placed *books.Placement, l *books.Launch) bool {
	isOfRequest := l.Request == "" || l.Request == Of(placed).ID
	return isOfRequest && (l.Part == "" || l.Part == placed.Part)
}

func firstOfRequest(open []*books.Placement, l *books.Launch) int {
	return slices.IndexFunc(open, func(placed *books.Placement) bool { return mayServe(placed, l) })
}

func firstEqual(open []*books.Placement, l *books.Launch) int {
	return slices.IndexFunc(open, func(placed *books.Placement) bool {
		return mayServe(placed, l) && placed.Resources.Equal(l.Resources)
	})
}

// smallestContaining goes by amounts, so that a launch may take other ports of the offer than its placement has.
func smallestContaining(open []*books.Placement, l *books.Launch) int {
	best, bestSize := -1, 0.0
	counts := l.Resources.Counts()
	for i, placed := range open {
		has := placed.Resources.Counts()
		if !mayServe(placed, l) || !has.Contains(counts) {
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

// Complete marks the placements of matched launches as launched, and gives each launch what it takes from its request.
func Complete(launches []books.Launch) {
	for i := range launches {
		if l := &launches[i]; l.Placement != nil {
			Of(l.Placement).complete(l)
		}
	}
}

func (r *Request) complete(l *books.Launch) {
	l.Placement.IsLaunched = true
	if !r.isCancelled && (!r.Gang || !r.HasLaunched()) { // a gang has one run time, however many tasks
		l.Likeness = r.likeness()
	}
	if r.namesGroupOf(l) && !r.HasLaunched() {
		r.setPredecessorAside()
		r.all.Gangs.begin(r)
	}
	r.Launch()
	if h := r.History; h != nil {
		l.Run = books.Run{Job: h.Serial, IsResumed: h.Interruptions > 0, GuestOf: l.Placement.GuestOf}
	}
	TakeTerms(l)
}

// TakeTerms gives a matched launch the group and terms of its request, if it has one. It changes nothing else.
func TakeTerms(l *books.Launch) {
	if l.Placement == nil {
		return
	}
	r := Of(l.Placement)
	if r.namesGroupOf(l) {
		l.Group = r.ID
	}
	terms := r.termsOf(l.Placement.Part)
	terms.TimeLimit = r.timeLeft()
	l.FillIn(&terms)
}

func (r *Request) namesGroupOf(l *books.Launch) bool {
	// A gang with a MaxAway has said that it can go on without some of its tasks.
	isEvictedWhole := r.Gang && r.MaxAway == 0
	return r.joinsGroup() || isEvictedWhole && l.Group == ""
}
