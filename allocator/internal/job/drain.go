package job

import (
	"github.com/allot/allot/allocator/internal/books"
)

// A drain recalls a task with a MaxAway only while fewer than that of its set are away. One is away from when it is
// recalled, or the allocator ends it, or it is requested, until a task of the set is launched or the request is withdrawn.
// A task that the host releases unasked is not, unless it requests another: the set may have been meant to shrink.

func (s *Set) countAway(change int) {
	if s != nil {
		s.away = max(s.away+change, 0)
		s.Touch()
	}
}

// GiveUp says that the host no longer wants that many of the tasks that wait, so that they do not count as away.
func (r *Request) GiveUp(tasks int) { r.set.countAway(-tasks) }

// recallForDrains recalls as many of the set's tasks on draining agents as may go now, in order of id.
func (s *Set) recallForDrains() {
	var requested int
	for r := range s.Requests() {
		requested += r.Unlaunched()
	}
	s.away = max(s.away, requested)
	if !s.all.books.Agents.AnyIsDraining() {
		return
	}
	var due []*books.Allocation
	for at := range s.spots {
		if !at.agent.IsDraining() {
			continue
		}
		for _, al := range at.agent.Unprotected() {
			if al.Terms().MaxAway > 0 && s.all.Of(al) == s && spotOf(al) == at {
				due = append(due, al)
			}
		}
	}
	for _, al := range books.SortByID(due) {
		if al.Recalled() == 0 && s.away < al.Terms().MaxAway {
			books.RecallAll([]*books.Allocation{al}, books.AgentDrained)
		}
	}
}
