package planner

import (
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/timeline"
)

// Kind is requests of one seat that need the same of the same agents. They may differ in their priorities,
// and in their time limits where there are no windows. A backlog is mostly of a few kinds, so one search answers for many requests.
type Kind struct {
	first *job.Request
	// These are worked out when they are first asked for.
	readiness *likeReadiness
	tried     []triedLimits
}

// KindOf returns a request's kind.
func (f *Forecast) KindOf(r *job.Request) *Kind {
	if f.isUnlikeAnyOther(r) {
		return &Kind{first: r}
	}
	key := kind{r.Seat, r.Class, *r.Lead().Size, r.AtOnce(), r.Revocable}
	for _, k := range f.kinds[key] {
		meetsSameWindows := timeline.MeetsWindowsOf(r, k.first) && timeline.MeetsWindowsOf(k.first, r)
		if meetsSameWindows && r.NeedsAllOf(k.first) && k.first.NeedsAllOf(r) {
			return k
		}
	}
	k := &Kind{first: r}
	f.kinds[key] = appendRecent(f.kinds[key], k)
	return k
}

// isUnlikeAnyOther reports whether a request may have guests that give way to it alone, is kept
// off agents for another set's sake, must not grow until its first tasks are launched, or has only some of its parts waiting.
func (p *Planner) isUnlikeAnyOther(r *job.Request) bool {
	mayHaveGuests := r.HeldSince != 0 && p.requests.HasSavers()
	return mayHaveGuests || r.OwnSet().IsWatched() || r.AwaitsFirstLaunch() || r.IsPartlyServed() || r.Booking != ""
}

// appendRecent drops the oldest of a list that is searched from end to end, so that it stays short.
func appendRecent[T any](recent []T, newest T) []T {
	const most = 8
	return append(recent[max(len(recent)-most+1, 0):], newest)
}
