package books

import (
	"time"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/deadline"
)

// This file drains an agent while its window is open, if the window says so, and clears such a window when it ends.
// It goes by where the clock stands, not by what the clock has passed. So a window that is jumped over drains nothing.

// Validate returns an error for a window that no agent can have.
func (w *Window) Validate() error {
	if err := check.Duration(w.Duration); err != nil {
		return check.Invalid("maintenance window", err)
	}
	if err := check.Duration(w.Grace); err != nil {
		return check.Invalid("grace period", err)
	}
	if w.Grace > 0 && !w.Drains {
		return check.Invalidf("maintenance window", "it has a Grace of %v, but Drains is not set", w.Grace)
	}
	return nil
}

// drainsAt and hasDrainedBy are false for a nil window.

func (w *Window) drainsAt(now time.Duration) bool {
	return w != nil && w.Drains && w.Start <= now && now < w.End()
}

func (w *Window) hasDrainedBy(now time.Duration) bool {
	return w != nil && w.Drains && w.End() <= now
}

func (ag *Agent) isDrainedByWindow() bool { return ag.drain != nil && ag.drain.byWindow.stands() }

// followWindow must follow any change to the agent's window, and each time at which that starts or ends.
func (ag *Agent) followWindow() {
	now := ag.books.now
	if ag.profile.Window.hasDrainedBy(now) {
		ag.endMaintenance(MaintenanceChanged)
	}
	switch window := ag.profile.Window; {
	case window.drainsAt(now) == ag.isDrainedByWindow():
	case window.drainsAt(now):
		ag.orderDrain(&ag.openDrain().byWindow, window.Grace)
	default:
		ag.withdrawOrder(&ag.drain.byWindow)
		ag.updateActive(AgentDrained)
	}
	ag.awaitWindow()
}

// awaitWindow sets the timer for the next start or end of a window that drains.
func (ag *Agent) awaitWindow() {
	window := ag.profile.Window
	if window == nil || !window.Drains {
		return
	}
	next := window.Start
	if next <= ag.books.now {
		next = window.End()
	}
	if next != deadline.Never {
		ag.books.Alarms.Set(&ag.maintenance.drainChanges, next, (*drainingWindow)(ag))
	}
}

// drainingWindow is the alarm of an agent whose window starts or ends.
type drainingWindow Agent

// Ring implements Alarm.
func (w *drainingWindow) Ring() { w.books.dueWindows = append(w.books.dueWindows, (*Agent)(w)) }

// followDueWindows takes those that start first. A group with tasks on an agent that
// comes back and on one that goes thus stays recalled, and is not recalled twice.
func (b *Books) followDueWindows() {
	if len(b.dueWindows) == 0 {
		return
	}
	due := SortAgents(b.dueWindows)
	b.dueWindows = nil
	for _, starts := range [...]bool{true, false} {
		for _, ag := range due {
			if ag.profile.Window.drainsAt(b.now) == starts {
				ag.followWindow()
			}
		}
	}
}
