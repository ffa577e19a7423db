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
	if isUnlikeAnyOther(r) {
		return &Kind{first: r}
	}
	key := kind{r.Seat, r.Class, r.Size, r.AtOnce(), r.Revocable}
	for _, k := range all[key] {
		if r.NeedsAllOf(k.first) && k.first.NeedsAllOf(r) {
			return k
		}
	}
	k := &Kind{first: r}
	all[key] = appendRecent(all[key], k)
	return k
}

// isUnlikeAnyOther reports whether a request has guests that give way to it alone, is kept
// off agents for another set's sake, or must not grow until its first tasks are launched.
func isUnlikeAnyOther(r *job.Request) bool {
	return r.HeldSince != 0 || r.OwnSet().IsWatched() || r.AwaitsFirstLaunch()
}

// appendRecent drops the oldest of a list that is searched from end to end, so that it stays short.
func appendRecent[T any](recent []T, newest T) []T {
	const most = 8
	return append(recent[max(len(recent)-most+1, 0):], newest)
}
