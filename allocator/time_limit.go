package allocator

import (
	"slices"
	"time"
)

// timeLimit is the longest that an allocation runs.
type timeLimit struct {
	length time.Duration
	expiry timer
}

// end returns when the allocation's time limit ends, or never.
func (al *allocation) end() time.Duration {
	if al.limit == nil {
		return never
	}
	return endOfWait(al.start, al.limit.length)
}

// setTimeLimit must also follow a change to the allocation's start. A length of zero is no limit.
func (s *state) setTimeLimit(al *allocation, length time.Duration) {
	if al.limit != nil {
		s.alarms.Stop(&al.limit.expiry)
		al.limit = nil
	}
	if length > 0 {
		al.limit = &timeLimit{length: length}
		s.watchTimeLimit(al)
	}
	if ag := al.agent; ag.view != nil {
		s.planner.judgeAge(al)
		s.planner.agentChanged(ag)
	}
}

// watchTimeLimit must follow any change to whether an allocation is recalled, as one that is needs no second reason.
func (s *state) watchTimeLimit(al *allocation) {
	switch {
	case al.limit == nil:
	case al.recalled != 0 || al.end() == never:
		s.alarms.Stop(&al.limit.expiry)
	default:
		// A task that ends at its very limit has kept to it.
		s.alarms.Set(&al.limit.expiry, max(al.end()+1, s.now), al)
	}
}

func (al *allocation) ring(s *state) { s.overdue = append(s.overdue, al) }

// recallOverdue is for the allocations whose limits have just passed.
func (s *state) recallOverdue() {
	if len(s.overdue) == 0 {
		return
	}
	hasEnded := func(al *allocation) bool { return s.allocations.Get(al.id) != al }
	overdue := slices.DeleteFunc(s.overdue, hasEnded)
	s.overdue = nil
	s.recallAll(overdue, OutOfTime)
}
