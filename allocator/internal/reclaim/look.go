package reclaim

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/planner"
)

const (
	// mostSteps bounds the work of one look, and that of one cycle's recalls: see preempt.Cluster.Steps.
	mostSteps = 60_000
	// mostRequests is how many one look goes through.
	mostRequests = 2048
)

// turn is a planner.Band, with the requests that one look is about.
type turn struct {
	role     *books.Role
	requests []*job.Request
	// place is that of the band in line, and places has that of each request among all of the band's.
	place  int
	places []int
}

// look names victims for each role that can be helped, and holds room for those whose victims are too young. It goes on
// from where the last stopped, and notes where it stops itself. It reports false if a whole pass has needed no scene.
func (rc *Reclaimer) look() (hasCopied bool) {
	l := &rc.looks
	wasAmidPass := l.isAmidPass()
	rc.goOnOneByOne()
	if !rc.books.Settings.Preempts() {
		return false
	}
	s := &search{Reclaimer: rc, automatic: newSurvey(rc)}
	turns := s.nextTurns()
	for _, t := range turns {
		s.following = append(s.following, t.requests...)
	}
	var found [][]eviction // for each turn that has any
	var failed, putOff [][]*job.Request
	for _, t := range turns {
		stepsBefore := s.steps()
		s.searchFor(t.role, t.requests)
		if len(s.evictions) > 0 {
			found = append(found, s.evictions)
		}
		if s.needsWholeCluster {
			putOff = append(putOff, t.requests)
		} else {
			failed = append(failed, s.failed.Requests())
		}
		if s.stoppedAt != nil {
			l.Role, l.Request = t.place, t.places[slices.Index(t.requests, s.stoppedAt)]
			if s.stoppedAt == s.first && len(found) == 0 {
				l.Request++ // it alone takes a whole look, so the next must begin behind it
			}
			l.AgentsLeft = max(l.AgentsLeft, 1)
			break
		}
		s.rest(t.requests, s.steps()-stepsBefore)
	}
	s.carryOut(found, failed)
	for _, requests := range putOff {
		rc.lookAtWholeCluster(requests)
	}
	return s.scene != nil || wasAmidPass
}

// carryOut ends the search of a look. It is given the evictions of each turn, and the requests of each that have
// found none.
func (s *search) carryOut(found [][]eviction, failed [][]*job.Request) {
	l := &s.looks
	var waits []eviction
	if e, isFound := s.beginOneByOne(failed); isFound {
		found = append(found, []eviction{e})
	} else {
		waits = s.searchAllAmongYoung(failed)
	}
	s.scene.close()
	l.ChangesAt = min(l.ChangesAt, s.automatic.changesAt)
	if s.scene != nil {
		l.ChangesAt = min(l.ChangesAt, s.scene.firstAgedAt)
	}

	s.preempt(slices.Concat(list.Mapped(found, s.notLeftToCycle)...))
	for _, wait := range waits {
		s.planner.Holds.WhileVictimsAge(wait.request, wait.spots, wait.agedAt())
	}
}

// notLeftToCycle returns those of a turn's evictions that need a plan. A look may see room before any cycle has,
// as when a task has just ended. Requests that need nothing else must wait for the cycle, which serves guarantees first.
func (rc *Reclaimer) notLeftToCycle(evictions []eviction) []eviction {
	if slices.ContainsFunc(evictions, func(e eviction) bool { return len(e.victims) > 0 }) {
		return evictions
	}
	return slices.DeleteFunc(evictions, func(e eviction) bool { return rc.fitsAsItIs(e.request, planner.Firm, nil) })
}

// preempt is evict for what a look has found.
func (rc *Reclaimer) preempt(evictions []eviction) {
	counts := &rc.books.Counts
	recalls := counts.Recalls
	rc.evict(evictions)
	if rc.books.Settings.Preempts() { // or else it is the rest of a Reclaim
		counts.Preemptions += counts.Recalls - recalls
	}
}

// nextTurns returns those of one look, and moves the pass on to behind them.
func (s *search) nextTurns() (turns []turn) {
	l := &s.looks
	from, skipped := l.Role, l.Request
	l.Role, l.Request = 0, 0
	if len(s.automatic.lowest) == 0 {
		return nil
	}
	bands, room := s.planner.Lines.Bands(), mostRequests
	for place := from; place < len(bands); place++ {
		t, at := turn{role: bands[place].Role, place: place}, -1
		for r := range bands[place].Requests {
			if at++; at < skipped || !s.automatic.hasWaited(r) {
				continue
			}
			if room == 0 {
				l.Role, l.Request = place, at
				return append(turns, t)
			}
			t.requests, t.places = append(t.requests, r), append(t.places, at)
			room--
		}
		skipped = 0
		turns = append(turns, t)
	}
	return turns
}

// setScene does nothing if there is one. The request is the first that it is for, and may be nil in an Ask.
func (s *search) setScene(r *job.Request) {
	if s.scene != nil {
		return
	}
	why := purpose{dues: s.duesNow(), isAutomatic: s.automatic != nil}
	if s.automatic == nil || s.isSmall() {
		s.scene = s.wholeScene(why)
		return
	}
	s.window = s.windowFor(r, s.following[slices.Index(s.following, r):], why.dues)
	s.scene = s.newScene(s.window.agents(), why)
}

// setSceneFor reports false if the rest of a look, from a request on, must be left to the next.
// Each look gets somewhere.
func (s *search) setSceneFor(r *job.Request) bool {
	s.setScene(r)
	isOutOfSteps := s.automatic != nil && s.first != nil && !s.scene.isThorough && s.scene.Steps > mostSteps
	if isOutOfSteps || !s.window.suits(r) {
		s.stoppedAt = r
		return false
	}
	s.first = cmp.Or(s.first, r)
	s.scene.allowSteps()
	return true
}
