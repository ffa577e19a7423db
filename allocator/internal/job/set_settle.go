package job

import (
	"iter"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/place"
)

// This file is what follows, at the end of an event, from the changes to sets.

// HasChanged reports whether Settle has anything to do.
func (all *Sets) HasChanged() bool { return len(all.touched) > 0 }

// Settle ends each event. It lets drains go on, and calls wake for the requests whose rules may now say otherwise.
func (all *Sets) Settle(wake func(iter.Seq[*Request])) {
	for all.HasChanged() {
		touched := all.touched
		all.touched = nil
		for _, s := range touched {
			s.recallForDrains()
			s.wakeRequests(wake)
			s.moves = moves{}
			s.isTouched, s.isUnsettled = false, false
			if !s.isUsed() {
				all.byName.Delete(s.owned)
			}
		}
	}
}

// wakeRequests is for those whose rules may say otherwise after the event's moves.
func (s *Set) wakeRequests(wake func(iter.Seq[*Request])) {
	s.moves.balance()
	if s.isUnsettled || s.moves.concernOwnSet {
		wake(s.Requests())
	}
	if s.isUnsettled || s.moves.concernOthers {
		wake(s.Watchers())
	}
}

// moves says whether a set's tasks have changed, on the balance of each run of changes on one agent. So a launch,
// which only turns a task on offer into one that runs, concerns other sets alone.
type moves struct {
	concernOwnSet, concernOthers bool
	// These are of the run in progress.
	agent *books.Agent
	sum   place.Count
}

func (m *moves) add(ag *books.Agent, move place.Count) {
	if ag != m.agent {
		m.balance()
	}
	m.agent, m.sum = ag, m.sum.Plus(move, 1)
}

// balance ends the run in progress.
func (m *moves) balance() {
	m.concernOwnSet = m.concernOwnSet || m.sum != place.Count{Running: m.sum.Running}
	m.concernOthers = m.concernOthers || m.sum != place.Count{}
	m.sum = place.Count{}
}
