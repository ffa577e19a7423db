package timeline

import (
	"time"

	"github.com/allot/allot/allocator/internal/books"
)

// A hold is stale when other agents may now serve it sooner. The next cycle then chooses for it again.

// MarkStaleOn is for a task on an agent that was to end at a time, and has ended or may now end at another.
// The holds there may be ready sooner, and the oldest sooner elsewhere.
// A hold that is ready only after that time waits for other tasks, and stays as it is.
func (tl *Timeline) MarkStaleOn(ag *books.Agent, end time.Duration) {
	if oldest := tl.oldestHold(); oldest != nil && (!oldest.HasTime() || oldest.ReadyAt <= end) {
		oldest.markStale()
	}
	for _, pt := range tl.On(ag) {
		if pl := pt.Plan; pl.HasTime() && pl.ReadyAt <= end {
			pl.markStale()
		}
	}
}

// MarkDelayedStale is for a request's task that starts on an agent.
// It may have taken a hold's room there, and may keep it too long.
func (tl *Timeline) MarkDelayedStale(ag *books.Agent, t *Taker) {
	for _, pt := range tl.On(ag) {
		pl := pt.Plan
		if pl.Evicts || t.owns(pl) {
			continue
		}
		if !t.endsBy(pl.ReadyAt, tl.books.Now()) && (t.IsAssured || pl.MayBePassedBy(t.Request)) {
			pl.markStale()
		}
	}
}

// markHoldsBehindStale is for a plan that has ended. The holds that were to come after it may be ready sooner.
func (pl *Plan) markHoldsBehindStale() {
	for _, pt := range pl.plots {
		for _, other := range pl.timeline.On(pt.Agent) {
			if behind := other.Plan; !behind.hasEnded && behind.HasTime() {
				behind.markStale()
			}
		}
	}
}

func (pl *Plan) markStale() {
	if pl.IsStale || pl.AwaitsAge {
		return
	}
	if pl.Request.Gang || pl.HasTime() {
		pl.IsStale = true
		pl.timeline.stale = append(pl.timeline.stale, pl)
	}
}

// HasStale reports whether ReviseStale has anything to do.
func (tl *Timeline) HasStale() bool { return len(tl.stale) > 0 }

// ReviseStale calls revise for each stale hold, oldest first. Those that become stale meanwhile wait for the next call.
func (tl *Timeline) ReviseStale(revise func(*Plan)) {
	stale := sortByAge(tl.stale)
	tl.stale = nil
	for _, pl := range stale {
		pl.IsStale = false
		if !pl.hasEnded && !pl.AwaitsAge {
			revise(pl)
		}
	}
}
