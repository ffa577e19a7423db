package reclaim

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/timeline"
)

// nextLook says when the allocator looks for victims by itself. A look copies the cluster, so it does not follow
// every event: it comes only as the clock passes a multiple of the period, and only if requests wait.
//
// Invariant: a look before the timer's time would find nothing. So a restored
// allocator, which looks at the first chance, names the same victims.
type nextLook struct {
	timer books.Timer
	isDue bool
}

// Ring implements books.Alarm.
func (n *nextLook) Ring() { n.isDue = true }

// lookPeriod is the time from one chance of a look to the next.
func (rc *Reclaimer) lookPeriod() time.Duration {
	return max(rc.books.Settings.PreemptAfter/4, rc.books.Settings.Interval)
}

// hasRivals is false if there is one role and one priority, as nobody can then be evicted for another.
func (rc *Reclaimer) hasRivals() bool { return rc.requests.HasPriorities() || rc.books.Roles.Len() > 1 }

// PlanLook ends each event. Whatever calls for a cycle may have given a request grounds, too.
func (rc *Reclaimer) PlanLook() {
	switch b := rc.books; {
	case !b.Settings.Preempts():
	case !rc.planner.IsWaiting() || !rc.hasRivals():
		b.Alarms.Stop(&rc.nextLook.timer)
	case b.Work.Changed || b.Work.Leftover:
		rc.lookBy(b.Now())
	}
}

// lookBy has a look come at the last chance up to a time, or else at the next.
func (rc *Reclaimer) lookBy(at time.Duration) {
	now, period, timer := rc.books.Now(), rc.lookPeriod(), &rc.nextLook.timer
	lastChance, nextChance := at-at%period, deadline.After(now-now%period, period)
	at = max(lastChance, nextChance)
	if !timer.IsSet() || at < timer.At() {
		rc.books.Alarms.Set(timer, at, &rc.nextLook)
	}
}

// LookIfDue is automatic preemption: a search for every role in turn, in one scene. The clock has just moved on from since.
func (rc *Reclaimer) LookIfDue(since time.Duration) {
	isDue := rc.nextLook.isDue || rc.hasChangedInStep(since)
	rc.nextLook.isDue = false
	if !isDue || !rc.planner.IsWaiting() || !rc.books.Admission.IsOpen() {
		return
	}
	rc.planner.Tidy() // the offers that have just timed out may have broken gangs
	rc.PlanLook()
	s := &search{Reclaimer: rc, automatic: newSurvey(rc.books)}
	if len(s.automatic.lowest) > 0 {
		s.serveAll(rc.planner.Lines.ListeningRoles(""))
	}
	if at := s.automatic.changesAt; at != deadline.Never {
		rc.lookBy(at)
	}
}

// hasChangedInStep reports whether a step of the clock has passed a chance of a look, and may itself have given a request
// grounds, as by timing an offer out. The timer knows nothing of that yet, but a look that came anyway would see it.
func (rc *Reclaimer) hasChangedInStep(since time.Duration) bool {
	if !rc.books.Settings.Preempts() || !rc.hasRivals() || !rc.books.Work.Changed {
		return false
	}
	period := rc.lookPeriod()
	return since/period < rc.books.Now()/period
}

// serveAll names victims for each role that can be helped, and holds room for those whose victims are too young.
func (s *search) serveAll(roles []*books.Role) {
	var evictions, waits []eviction
	var failed [][]*job.Request
	for _, r := range roles {
		s.searchFor(r)
		evictions = append(evictions, s.evictions...)
		failed = append(failed, s.failed.Requests())
	}
	for _, requests := range failed {
		if wait, found := s.searchAmongYoung(requests); found {
			waits = append(waits, wait)
		}
	}
	s.scene.close()

	counts := &s.books.Counts
	recalls := counts.Recalls
	s.evict(evictions)
	counts.Preemptions += counts.Recalls - recalls
	for _, wait := range waits {
		s.planner.Holds.WhileVictimsAge(wait.request, wait.spots, wait.agedAt())
	}
}

// maxAgingTries is how many of a role's requests searchAmongYoung tries.
const maxAgingTries = 8

// searchAmongYoung is for the requests of one role that have found no victims. It returns the first eviction that waiting
// would allow. Where short tasks come and go, one of them is always too young, and a request that needs it gone would
// never start. So the room is held while they age. A role has one such hold at a time.
func (s *search) searchAmongYoung(failed []*job.Request) (wait eviction, isFound bool) {
	mayHold := len(failed) > 0 && !s.books.Settings.NoHolds
	if !mayHold || !s.scene.hasYoung || s.awaitsAge(failed[0].Role()) {
		return wait, false
	}
	for _, r := range failed[:min(len(failed), maxAgingTries)] {
		tries := s.termsFor(r)
		if len(tries) == 0 || r.IsGrowing() {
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
