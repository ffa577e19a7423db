package reclaim

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/timeline"
)

const (
	// mostSteps bounds the work of one look, and that of one cycle's recalls: see preempt.Cluster.Steps.
	mostSteps = 60_000
	// mostRequests is how many one look goes through.
	mostRequests = 2048
)

// turn is a role, with the requests that one look is about.
type turn struct {
	role     *books.Role
	requests []*job.Request
	// place is that of the role in fair order, and skipped how many of its requests earlier looks of the pass have had.
	place, skipped int
}

// look names victims for each role that can be helped, and holds room for those whose victims are too young. It goes on
// from where the last stopped, and notes where it stops itself. It reports false if a whole pass has needed no scene.
func (rc *Reclaimer) look() (hasCopied bool) {
	l := &rc.looks
	wasAmidPass := l.isAmidPass()
	s := &search{Reclaimer: rc, automatic: newSurvey(rc)}
	turns := s.nextTurns()
	for _, t := range turns {
		s.following = append(s.following, t.requests...)
	}
	var evictions []eviction
	var failed [][]*job.Request
	for _, t := range turns {
		s.searchFor(t.role, t.requests)
		evictions = append(evictions, s.evictions...)
		failed = append(failed, s.failed.Requests())
		if s.stoppedAt != nil {
			l.Role, l.Request = t.place, t.skipped+slices.Index(t.requests, s.stoppedAt)
			if s.stoppedAt == s.first && len(evictions) == 0 {
				l.Request++ // or each look would stop there
			}
			l.AgentsLeft = max(l.AgentsLeft, 1)
			break
		}
	}
	waits := s.searchAllAmongYoung(failed)
	s.scene.close()
	l.ChangesAt = min(l.ChangesAt, s.automatic.changesAt)
	if s.scene != nil {
		l.ChangesAt = min(l.ChangesAt, s.scene.firstAgedAt)
	}

	counts := &s.books.Counts
	recalls := counts.Recalls
	s.evict(evictions)
	counts.Preemptions += counts.Recalls - recalls
	for _, wait := range waits {
		s.planner.Holds.WhileVictimsAge(wait.request, wait.spots, wait.agedAt())
	}
	return s.scene != nil || wasAmidPass
}

// nextTurns returns those of one look, and moves the pass on to behind them.
func (s *search) nextTurns() (turns []turn) {
	l := &s.looks
	from, skipped := l.Role, l.Request
	l.Role, l.Request = 0, 0
	if len(s.automatic.lowest) == 0 {
		return nil
	}
	roles, room := s.planner.Lines.ListeningRoles(""), mostRequests
	for place := from; place < len(roles); place++ {
		t := turn{role: roles[place], place: place, skipped: skipped}
		skipped = 0
		seen := 0
		for r := range s.waitingOf(t.role) {
			if !s.automatic.hasWaited(r) {
				continue
			}
			if seen++; seen <= t.skipped {
				continue
			}
			if room == 0 {
				l.Role, l.Request = place, seen-1
				return append(turns, t)
			}
			t.requests = append(t.requests, r)
			room--
		}
		turns = append(turns, t)
	}
	return turns
}

// mustStopBefore reports whether the rest of a look, from a request on, is left to the next. Each look gets somewhere.
func (s *search) mustStopBefore(r *job.Request) bool {
	if s.automatic == nil || s.scene == nil {
		return false
	}
	return s.scene.Steps > mostSteps || !s.window.suits(r)
}

func (s *search) searchAllAmongYoung(failed [][]*job.Request) (waits []eviction) {
	if s.scene == nil {
		return nil
	}
	s.scene.allowSteps()
	mayGoOnUntil := s.scene.Steps + mostSteps/8
	for i := 0; i < len(failed) && s.scene.Steps < mayGoOnUntil; i++ {
		if wait, found := s.searchAmongYoung(failed[i]); found {
			waits = append(waits, wait)
		}
	}
	return waits
}

// maxAgingTries is how many of a role's requests searchAmongYoung tries.
const maxAgingTries = 8

// searchAmongYoung is for the requests of one role that have found no victims. It returns the first eviction that waiting
// would allow. Where short tasks come and go, one of them is always too young, and a request that needs it gone would
// never start. So the room is held while they age. A role has one such hold at a time.
func (s *search) searchAmongYoung(failed []*job.Request) (wait eviction, isFound bool) {
	mayHold := len(failed) > 0 && !s.books.Settings.NoHolds
	if !mayHold || s.scene.firstAgedAt == deadline.Never || s.awaitsAge(failed[0].Role()) {
		return wait, false
	}
	for _, r := range failed[:min(len(failed), maxAgingTries)] {
		if s.scene.IsHurried() {
			break
		}
		tries := s.termsFor(r)
		if len(tries) == 0 || r.IsGrowing() || r.WaitsOutItsDelay() && !tries[0].IsAssured {
			continue
		}
		terms := tries[len(tries)-1]
		terms.IgnoresAge = true
		in := s.scene.searchFor(r, r.Task(false))
		in.Due = s.dueOf(r.Role())
		if found, failure := in.Tasks(terms, r.AtOnce()); failure == preempt.Succeeded {
			wait = eviction{request: r, role: r.Role()}
			s.scene.translate(found, &wait)
			return wait, true
		}
	}
	return wait, false
}

func (s *search) awaitsAge(r *books.Role) bool {
	for st := range r.Seats() {
		if slices.ContainsFunc(s.plans.HoldsOf(st), func(pl *timeline.Plan) bool { return pl.AwaitsAge }) {
			return true
		}
	}
	return false
}
