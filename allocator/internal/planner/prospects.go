package planner

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
)

// This file has the questions that tell what a request waits for. Each goes by the indexes, and changes nothing.

// triedLimits is what is known of the requests of one kind that are guests of one priority, or are no
// guests. They differ only in their time limits, and a shorter one is let into all the room that a longer one is.
type triedLimits struct {
	guest guestClaim
	// Those up to fitsUpTo fit now, and those beyond mayFitUpTo do not.
	fitsUpTo, mayFitUpTo time.Duration
}

type guestClaim struct {
	isGuest  bool
	priority int
}

// FitsNow reports whether one of some rounds would start a request of some kind, if it came first.
func (p *Planner) FitsNow(r *job.Request, k *Kind, rounds []*Round) bool {
	if p.Plans.Has(r) || p.Plans.MayPassAny(r) {
		return p.fitsInAny(r, rounds)
	}
	tried, limit := k.triedLike(r), r.Limit()
	if p.Plans.IsEmpty() {
		limit = deadline.Never // as nothing is kept, its own makes no difference
	}
	switch {
	case limit <= tried.fitsUpTo || limit > tried.mayFitUpTo:
	case p.fitsInAny(r, rounds):
		tried.fitsUpTo = limit
	default:
		tried.mayFitUpTo = limit - 1
	}
	return limit <= tried.fitsUpTo
}

func (k *Kind) triedLike(r *job.Request) *triedLimits {
	var guest guestClaim
	if r.MayBeGuest() {
		guest = guestClaim{true, r.Priority}
	}
	i := slices.IndexFunc(k.tried, func(tried triedLimits) bool { return tried.guest == guest })
	if i < 0 {
		k.tried = appendRecent(k.tried, triedLimits{guest: guest, mayFitUpTo: deadline.Never})
		i = len(k.tried) - 1
	}
	return &k.tried[i]
}

func (p *Planner) fitsInAny(r *job.Request, rounds []*Round) bool {
	var a attempt
	return slices.ContainsFunc(rounds, func(in *Round) bool {
		return p.Lines.Has(r, in.Line) && a.begin(p, r, *in) && a.fits()
	})
}

// FreeSpots returns where a request's next start would go with some agents left out, if
// quota, kept room and placement rules did not count. It returns nil if too little is free there.
func (p *Planner) FreeSpots(r *job.Request, isLeftOut func(*books.Agent) bool) []Spot {
	task := r.BorrowingTask(r.TakesRevocable())
	f := fitting{Task: &task, Tasks: r.AtOnce()}
	need := place.Need{Size: r.Size, Tasks: int32(f.Tasks), Far: true}
	if candidates := r.AgentsIn(&p.agents.now.Free); candidates.MayFit(&need, p.books.Now()) {
		candidates.Each(&need, p.books.Now(), 0, func(ag *books.Agent) bool {
			if r.Allows(ag) && !isLeftOut(ag) {
				f.Fill(ag, r.Seat.UsableFor(&task, ag, ag.Free().Resources))
			}
			return !f.IsComplete()
		})
	}
	if !f.IsComplete() {
		return nil
	}
	return f.Spots
}

// RulesAllowFreeRoom reports whether a request's next start could obey its
// rules with some agents left out, if quota and kept room did not count.
func (p *Planner) RulesAllowFreeRoom(r *job.Request, isLeftOut func(*books.Agent) bool) bool {
	if len(r.Rules) == 0 {
		return true
	}
	task, rules := r.BorrowingTask(r.TakesRevocable()), p.Plans.RulesForStart(r, nil)
	candidates := r.AllowedAmong(r.AgentsIn(&p.agents.now.Free), &place.Need{Size: r.Size, Far: true})
	candidates = slices.DeleteFunc(candidates, isLeftOut)
	_, widest := rules.Levels()
	return slices.ContainsFunc(rules.Areas(widest, candidates, nil), func(area place.Area[*books.Agent]) bool {
		rules.Restart()
		f := fitting{Task: &task, Tasks: r.AtOnce(), Rules: rules}
		for _, ag := range area.Agents {
			f.Fill(ag, r.Seat.UsableFor(&task, ag, ag.Free().Resources))
		}
		return f.IsComplete()
	})
}
