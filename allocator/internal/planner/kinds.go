package planner

import (
	"time"

	"github.com/allot/allot/allocator/internal/job"
)

// Kinds sorts waiting requests by what they wait for. A backlog is mostly of a few kinds, so one search answers for many.
type Kinds map[kind][]*Kind

// Kind is requests of one seat that need the same of the same agents. They may differ in their time limits and priorities.
type Kind struct {
	first *job.Request
	// These are worked out when they are first asked for.
	readyAt *time.Duration
	fitsNow map[claimToHeldRoom]bool
}

// Of returns a request's kind.
func (all Kinds) Of(r *job.Request) *Kind {
	// Guests give way to some requests and not to others, and a watched set is kept off agents that others are not.
	if r.HeldSince != 0 || r.OwnSet().IsWatched() || r.AwaitsFirstLaunch() {
		return &Kind{first: r}
	}
	key := kind{r.Seat, r.Class, r.Size, r.AtOnce(), r.Revocable}
	known := all[key]
	for _, k := range known {
		if r.NeedsAllOf(k.first) && k.first.NeedsAllOf(r) {
			return k
		}
	}
	const mostForAKey = 8
	k := &Kind{first: r}
	all[key] = append(known[max(len(known)-mostForAKey+1, 0):], k)
	return k
}
