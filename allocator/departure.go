package allocator

import "time"

// A task that has been recalled is leaving, and plans count on its room before they name any more victims. One that
// is still there after departureTimeout has hung. Nothing counts on it then, and other victims are named in its place.

// departure is a recall that has not yet taken too long.
type departure struct {
	allocation *allocation
	deadline   timer
}

// departureTimeout is long, as a task may take its time to stop. But a host may also decide to end no victim.
func (c *Config) departureTimeout() time.Duration { return max(c.HoldTimeout, time.Hour) }

// isLeaving reports whether plans can count on its room. One that waits for it does so until it gives up.
func (al *allocation) isLeaving() bool { return al.recalled != 0 && (!al.isHung || al.victimOf != nil) }

// isEvicted reports whether it has been recalled to make room.
func (al *allocation) isEvicted() bool {
	return al.recalled == LoanRecalled || al.recalled == Reclaimed || al.recalled == Outranked
}

// updateLeaving must follow any change to what isLeaving goes by.
func (s *state) updateLeaving(al *allocation) {
	switch {
	case !al.isLeaving():
		s.forgetDeparture(al)
	case s.leaving[al] == nil:
		d := &departure{allocation: al}
		s.leaving[al] = d
		if !al.isHung {
			s.alarms.Set(&d.deadline, later(s.now, s.config.departureTimeout()), d)
		}
	}
	s.planner.agentChanged(al.agent)
	if s.lending.isAnyOut() || s.config.preempts() {
		s.work.changed = true // what is leaving counts before anything more is recalled
	}
}

func (s *state) forgetDeparture(al *allocation) {
	if d := s.leaving[al]; d != nil {
		s.alarms.Stop(&d.deadline)
		delete(s.leaving, al)
	}
}

func (d *departure) ring(s *state) {
	d.allocation.isHung = true
	s.updateLeaving(d.allocation)
}

// takeBackRecall is for a cause that has passed.
func (s *state) takeBackRecall(al *allocation) {
	al.isHung = false
	s.setRecalled(al, 0)
}

// hangsAt returns when the allocation will count as hung if it stays, or zero.
func (s *state) hangsAt(al *allocation) time.Duration {
	if d := s.leaving[al]; d != nil {
		return endOf(&d.deadline)
	}
	return 0
}
