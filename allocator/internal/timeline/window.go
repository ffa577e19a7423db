package timeline

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
)

// A maintenance window is room that nobody has. This file is the rule for requests' tasks: one may
// start on an agent if it ends before the window begins, which is backfill, or once the window is over.
//
// A task with no time limit may end at any time. So it goes before a window too, but only as a last resort.

// ClosesAt returns when the window that lies ahead on an agent begins, or deadline.Never.
func ClosesAt(ag *books.Agent) time.Duration {
	if start, _, has := ag.WindowAhead(); has {
		return start
	}
	return deadline.Never
}

// ClosureOf returns what an agent's window means for a task with a time limit, which may be deadline.Never.
func ClosureOf(ag *books.Agent, limit time.Duration) place.Closure {
	start, end, has := ag.WindowAhead()
	if !has {
		return place.Closure{}
	}
	return place.Closure{After: start - LeastRun(limit), Until: end}
}

// LeastRun returns how long an agent must stay up for a task with a time limit, as a last resort.
func LeastRun(limit time.Duration) time.Duration {
	if limit == deadline.Never {
		return 1
	}
	return limit
}

// LimitOf returns the time limit of a request's next start, as far as windows can depend on it.
func LimitOf(r *job.Request) time.Duration {
	if !r.Seat.Books().Agents.AnyHasWindow() {
		return r.Limit() // which saves looking at a gang's tasks
	}
	return r.TimeLeft()
}

// MeetsWindowsOf reports whether every window that bars another request bars this one too.
func MeetsWindowsOf(r, other *job.Request) bool {
	return !r.Seat.Books().Agents.AnyHasWindow() || LeastRun(LimitOf(r)) >= LeastRun(LimitOf(other))
}

// StaysOpenForVictims reports whether a request's tasks could start on an agent now, and still once
// victims have had time to leave.
func (tl *Timeline) StaysOpenForVictims(r *job.Request, ag *books.Agent) bool {
	return tl.StaysOpenForVictimsAt(r, ag, tl.books.Now())
}

// StaysOpenForVictimsAt is StaysOpenForVictims for those that cannot be recalled before some time.
func (tl *Timeline) StaysOpenForVictimsAt(r *job.Request, ag *books.Agent, recalledAt time.Duration) bool {
	if ClosesAt(ag) == deadline.Never {
		return true
	}
	return ClosureOf(ag, LimitOf(r)).After >= deadline.After(recalledAt, tl.books.Settings.HoldTimeout)
}

// WatchWindows must follow any change to a hold's agents, or to their windows.
func (pl *Plan) WatchWindows() {
	if pl.review.IsSet() && pl.closesAt() < pl.NextReview() {
		pl.ReviewAt(pl.NextReview())
	}
	pl.timeline.books.Alarms.Stop(&pl.closing) // which may be for an agent that it has left
	for _, pt := range pl.plots {
		pl.watchClosing(pt)
	}
}

// watchClosing is for a plan that may be late: its victims, or the tasks whose time limits it
// counts on, may be slow to go.
func (pl *Plan) watchClosing(pt *Plot) {
	b := pl.timeline.books
	if pl.Request == nil || ClosesAt(pt.Agent) == deadline.Never {
		return
	}
	last := ClosureOf(pt.Agent, LimitOf(pl.Request)).After
	if last >= b.Now() && (!pl.closing.IsSet() || last < pl.closing.At()) {
		b.Alarms.Set(&pl.closing, last+1, closingAlarm{pl})
	}
}

type closingAlarm struct{ plan *Plan }

// Ring implements books.Alarm.
func (a closingAlarm) Ring() {
	if !a.plan.HeedsWindows() {
		a.plan.Doubt()
	}
	for _, pt := range a.plan.plots {
		a.plan.watchClosing(pt)
	}
}

// closesAt returns when a window will first bar a hold that cannot tell when it is ready, or deadline.Never.
func (pl *Plan) closesAt() time.Duration {
	first := deadline.Never
	if pl.Evicts || pl.HasTime() || !pl.timeline.books.Agents.AnyHasWindow() {
		return first
	}
	limit := LimitOf(pl.Request)
	for _, pt := range pl.plots {
		closure := ClosureOf(pt.Agent, limit)
		if closure != (place.Closure{}) && closure.After >= pl.timeline.books.Now() {
			first = min(first, closure.After+1)
		}
	}
	return first
}

// HeedsWindows reports whether the tasks of a request's plan could start on its agents when they are expected to.
func (pl *Plan) HeedsWindows() bool {
	start := pl.timeline.books.Now()
	if pl.HasTime() {
		start = max(start, pl.ReadyAt)
	}
	return !pl.IsClosedAt(start)
}

// IsClosedAt reports whether a window bars the start of a request's plan at some time.
func (pl *Plan) IsClosedAt(start time.Duration) bool {
	limit := LimitOf(pl.Request)
	return slices.ContainsFunc(pl.plots, func(pt *Plot) bool { return ClosureOf(pt.Agent, limit).Bars(start) })
}

// EvictsBeforeWindow reports whether a request has had others evicted on an agent that has a window ahead.
func (tl *Timeline) EvictsBeforeWindow(r *job.Request) bool {
	closes := func(pt *Plot) bool { return ClosesAt(pt.Agent) != deadline.Never }
	return slices.ContainsFunc(tl.Of(r), func(pl *Plan) bool { return pl.Evicts && slices.ContainsFunc(pl.plots, closes) })
}
