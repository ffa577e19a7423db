package planner

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
)

// This file is what package reclaim asks of the lines.

// FirstOwner calls try for the requests of a line that a recall of loans might let start, in fair order, until it
// returns true. In the guaranteed line those are within their guarantee. In the firm line their role has reservations.
func (p *Planner) FirstOwner(line Line, try func(*job.Request) bool) (isFound bool) {
	o, q := &p.owners, &p.Lines.queues[line]
	if q.Len() == 0 {
		return false
	}
	o.line, o.try = line, try
	p.Lines.redraw()
	_, isFound = o.search.First(q, quotaBound{}, nil)
	return isFound
}

// LikeAfter returns the requests that directly follow one in a line, up to that many,
// and that need just what it needs. None of them is a gang, or has a plan.
func (ls *Lines) LikeAfter(r *job.Request, line Line, most int) (like []*job.Request) {
	if r.Gang || ls.plans.Has(r) {
		return nil
	}
	for next := range ls.entryOf(r, line).Following {
		isLike := next.HasSameTasks(r) && next.Priority == r.Priority && !ls.plans.Has(next)
		if !isLike || len(like) == most {
			break
		}
		like = append(like, next)
	}
	return like
}

// owners is the seeker of those searches.
type owners struct {
	*Planner
	search lineSearch
	line   Line
	try    func(*job.Request) bool
}

func (o *owners) init(p *Planner) {
	o.Planner = p
	o.search.Seeker = o
	o.search.States = queue.StatesOf(queue.Untried, queue.NoRoom)
}

// Enter implements queue.Seeker.
func (o *owners) Enter(s *books.Standing, bound *quotaBound) bool {
	r := s.Value.Role
	if o.line == Guaranteed && s.Kind() == fair.Own {
		*bound = boundOfGuarantee(r)
	}
	bound.noteRole(s)
	return o.line != Firm || o.reserved.isInTree(r) && (s.Kind() == fair.Branch || r.OwnsReservations())
}

// Admits implements queue.Seeker.
func (o *owners) Admits(_ queue.State, need *queue.Need, bound *quotaBound) bool {
	if bound.barsProtected(need, o.Plans) {
		return false
	}
	return bound.covers(need, o.Plans) && o.Agents.returning.read().All().MayFit(&need.Need, o.books.Now())
}

// Try implements queue.Seeker.
func (o *owners) Try(r *job.Request) bool { return o.try(r) }

// Fits reports whether a request's next start needs no victims, in a line or in any round of the firm one.
// It spares a hold, which may be nil.
func (p *Planner) Fits(r *job.Request, line Line, spared *timeline.Plan) bool {
	var a attempt
	a.begin(p, r, Round{Line: line, IgnoresTurns: true})
	a.taker.Spares = spared
	if a.fits() {
		return true
	}
	fitsFirm := func(borrows bool) bool {
		return a.begin(p, r, Round{Line: Firm, Borrows: borrows, IgnoresTurns: true}) && a.fits()
	}
	return line != Firm && fitsFirm(false) || p.hasRoomToLend() && fitsFirm(true)
}
