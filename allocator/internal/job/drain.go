package job

import (
	"github.com/allot/allot/allocator/internal/books"
)

// A drain recalls a task with a MaxAway only while fewer than that of its set are away: missing, or not yet ready.
//
// A task is missing from when it is recalled, or the allocator ends it, or it is requested, until a task of the set is
// launched or the request is withdrawn. One that the host releases unasked is not: the set may have been meant to
// shrink. But it is if it was never ready, or if the set is then below the size that the host has given it.

func (s *Set) countAway(change int) {
	if s != nil {
		s.away = max(s.away+change, 0)
		s.Touch()
	}
}

// GiveUp says that the host no longer wants that many of the tasks that wait, so that they do not count as away.
func (r *Request) GiveUp(tasks int) { r.set.countAway(-tasks) }

// Requested returns how many of its tasks wait, and how many are on offer, in requests that stand.
func (s *Set) Requested() (waiting, onOffer int) { return s.waiting, s.offered }

func (s *Set) countRequested(waiting, offered int) {
	s.waiting += waiting
	s.offered += offered
}

// Missing returns how many more tasks it should have than run.
func (s *Set) Missing() int {
	waiting, onOffer := s.Requested()
	return max(s.lacking(), waiting+onOffer)
}

// lacking is Missing once away has caught up with the requests, as it does at the end of each event.
func (s *Set) lacking() int { return max(s.away, s.leastSize-s.running) }

// Running returns how many of its tasks run and are not recalled, and how many of those are not yet ready.
func (s *Set) Running() (tasks, unready int) { return s.running, s.unready }

// countUnready notes that a task has begun (+1) or ceased (-1) to stay, if it is not yet ready.
func (s *Set) countUnready(al *books.Allocation, change int) {
	if s != nil && al.Terms().AwaitsReady {
		s.unready += change
		s.Touch()
	}
}

// TaskReadying must be told of each that is about to stop awaiting its report.
func (all *Requests) TaskReadying(al *books.Allocation) {
	if al.Recalled() == 0 {
		all.Sets.Of(al).countUnready(al, -1)
	}
}

// onAgents returns its tasks on those agents that pass a test, by id.
func (s *Set) onAgents(passes func(*books.Agent) bool) (tasks []*books.Allocation) {
	for at := range s.spots {
		if !passes(at.agent) {
			continue
		}
		for al := range at.agent.Allocations() {
			if s.all.Of(al) == s && spotOf(al) == at {
				tasks = append(tasks, al)
			}
		}
	}
	return books.SortByID(tasks)
}

// onDrainingAgents goes through those or through the set's own, whichever are fewer.
func (s *Set) onDrainingAgents() (tasks []*books.Allocation) {
	draining, count := s.all.books.Agents.Draining()
	if count > len(s.spots) {
		return s.onAgents((*books.Agent).IsDraining)
	}
	for ag := range draining {
		for al := range ag.Allocations() {
			if s.all.Of(al) == s {
				tasks = append(tasks, al)
			}
		}
	}
	return books.SortByID(tasks)
}

// recallForDrains recalls as many of the set's tasks on draining agents as may go now, in order of id.
func (s *Set) recallForDrains() {
	waiting, onOffer := s.Requested()
	s.away = max(s.away, waiting+onOffer)
	for _, al := range s.onDrainingAgents() {
		isDue := al.Terms().MaxAway > 0 && al.Recalled() == 0 && !al.MustStay()
		if isDue && (goesForNothing(al) || s.lacking()+s.unready < al.Terms().MaxAway) {
			books.RecallAll([]*books.Allocation{al}, books.AgentDrained)
		}
	}
}

// goesForNothing reports whether a drain can take a task with no more being away: it has hung or is not ready,
// and takes no other.
func goesForNothing(al *books.Allocation) bool {
	return al.IsAway() && (al.Group() == nil || al.IsReplacedAfter(books.AgentDrained))
}

// Away returns how many of its tasks count against a MaxAway now.
func (s *Set) Away() int { return s.Missing() + s.unready }
