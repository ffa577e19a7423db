package books

import (
	"time"

	"github.com/allot/allot/allocator/internal/deadline"
)

// End returns when it is over, or deadline.Never if that is not known.
func (w Window) End() time.Duration { return deadline.After(w.Start, deadline.OrNever(w.Duration)) }

// WindowAhead returns the times of the agent's maintenance window, unless it has none or that is over.
func (ag *Agent) WindowAhead() (start, end time.Duration, has bool) {
	if w := ag.profile.Window; w != nil && w.End() > ag.books.now {
		return max(w.Start, 0), w.End(), true
	}
	return 0, 0, false
}

// AnyHasWindow reports false if no agent has a maintenance window.
func (all *Agents) AnyHasWindow() bool { return all.withWindow > 0 }

// windowEnd is the alarm of a window that is over.
type windowEnd struct {
	agent *Agent
	timer Timer
}

// Ring implements Alarm.
func (e *windowEnd) Ring() { e.agent.books.watcher.WindowChanged(e.agent) }

// watch must follow any change to the agent's window.
func (e *windowEnd) watch(ag *Agent) {
	e.agent = ag
	ag.books.Alarms.Stop(&e.timer)
	if _, end, has := ag.WindowAhead(); has && end != deadline.Never {
		ag.books.Alarms.Set(&e.timer, end, e)
	}
	ag.books.watcher.WindowChanged(ag)
}
