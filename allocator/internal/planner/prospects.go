package planner

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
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
		return new(attempt).fitsInAny(p, r, rounds)
	}
	tried, limit := k.triedLike(r), r.Limit()
	if p.Plans.IsEmpty() {
		limit = deadline.Never // as nothing is kept, its own makes no difference
	}
	switch {
	case limit <= tried.fitsUpTo || limit > tried.mayFitUpTo:
	case new(attempt).fitsInAny(p, r, rounds):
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

// LeftOut reports whether some tasks are to do without an agent.
type LeftOut func(job.Tasks, *books.Agent) bool

// FreeSpots returns where a request's next start would go with some agents left out, if
// quota, kept room and placement rules did not count. It returns nil if too little is free there.
func (p *Planner) FreeSpots(r *job.Request, isLeftOut LeftOut) []Spot {
	lead := r.Lead()
	need := place.Need{Size: *lead.Size, Tasks: int32(lead.AtOnce), Far: true}
	if !r.AgentsIn(&p.Agents.now.Free).MayFit(&need, p.books.Now()) {
		return nil
	}
	gang := gangIn(&p.Agents.now.Free, r, freeUnless(isLeftOut))
	spots, _ := gang.Fit()
	return spots
}

func freeUnless(isLeftOut LeftOut) roomFor {
	return func(tasks job.Tasks, ag *books.Agent) resources.Resources {
		if isLeftOut(tasks, ag) {
			return resources.Resources{}
		}
		return ag.Free().Resources
	}
}

// RulesAllowFreeRoom reports whether a request's next start could obey its
// rules with some agents left out, if quota and kept room did not count.
func (p *Planner) RulesAllowFreeRoom(r *job.Request, isLeftOut LeftOut) bool {
	if !r.HasRules() {
		return true
	}
	gang := gangIn(&p.Agents.now.Free, r, freeUnless(isLeftOut))
	gang.Rules = p.Plans.RulesForStart(r, nil)
	_, fits := gang.Fit()
	return fits
}
