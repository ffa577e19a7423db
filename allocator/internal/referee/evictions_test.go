package referee

import (
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
)

var (
	evictionBuysStart = newCheck("promise 3: every eviction buys a start", 50)
	noVictimIsSpare   = newCheck("promise 3: no victim could be spared", 10)
	gangShrinksFirst  = newCheck("promise 17: an elastic gang loses no more tasks than it must", 1)
	evictionsEnd      = newCheck("promise 7: evictions end", 20)
)

const (
	// startGrace is how long after its last victim has left a request may take to start. It allows for others to age.
	startGrace = 15 * time.Minute
	// hangGrace is how long a recalled task that does not leave may be waited for.
	hangGrace = 75 * time.Minute
	// moveGrace is how soon a task must be offered room again to count as moved.
	moveGrace = time.Minute
	// mostEvictions is how often a job may be evicted for each of its tasks, while no job comes or ends.
	// It is above one because past use shifts dues for as long as a run lasts.
	mostEvictions = 8
)

// eviction is the victims that one event has named. It is followed until what they have bought is known.
type eviction struct {
	at      time.Duration
	victims []*task
	present []*task // all that ran or were on offer then
	// waiters are the jobs that waited then, and gain is the tasks that each job has been offered since, less those it has lost.
	waiters []*job
	gain    map[*job]int
	choices []wrongVictim
	// left says that the victims have all left, and leftAt when.
	left   bool
	leftAt time.Duration
	bought bool
	// unmoved are the victims that were to be moved, and have not been offered room in time.
	unmoved []*task
	// upset says that a mishap has come between, and mixed that other room has come free or was about to.
	upset, mixed bool
	// restsOnOthers says that other tasks were leaving, whose room the plan may count on.
	restsOnOthers bool
}

type evictionHistory struct {
	open []*eviction
	// sinceCalm counts how often each job has been evicted since the last event that no eviction led to.
	sinceCalm map[*job]int
	// jobs and finished are the numbers of jobs and finished tasks at that event.
	jobs, finished int
	total          int
}

// followEvictions opens an eviction for an event's victims, and judges those whose time has come.
func (r *referee) followEvictions(o outcome) {
	history := &r.evictions
	history.open = slices.DeleteFunc(history.open, r.conclude)
	victims := victimsOf(o)
	for _, e := range history.open {
		e.upset = e.upset || isUpset(o) || r.diary.hasTakenRoom || r.hasOutstayedWindow(e)
		e.mixed = e.mixed || len(o.recalled) > 0 || e.releasesOthers(o) || r.diary.hasGivenRoom
		e.mixed = e.mixed || len(o.offered) > 0 && e.awaitsVictims() // what starts before they have all gone has found other room
		r.follow(e, o)
	}
	r.countEvictions(o, victims)
	if len(victims) == 0 {
		return
	}
	e := &eviction{at: r.now, victims: victims, present: slices.Clone(r.tasks), waiters: r.waiters(), gain: map[*job]int{}, choices: r.judgeChoice(victims)}
	e.unmoved = filter(victims, isMoved)
	e.restsOnOthers = len(r.tasks)-len(notLeaving(r.tasks)) > len(victims)
	e.mixed = e.restsOnOthers || len(o.Rescinded) > 0
	for _, v := range victims {
		e.gain[v.job]--
	}
	e.upset = slices.ContainsFunc(r.tasks, func(t *task) bool { // a plan may count on it
		return t.phase == leaving && t.job.Hangs && r.now-t.recalled < hangGrace
	})
	history.open = append(history.open, e)
}

func (e *eviction) awaitsVictims() bool {
	return slices.ContainsFunc(e.victims, func(v *task) bool { return v.phase != gone })
}

// hasOutstayedWindow reports whether a window has begun while victims were slower to leave than any plan allows for.
func (r *referee) hasOutstayedWindow(e *eviction) bool {
	hasJustBegun := func(a *agent) bool {
		return a.hasWindowAhead(r.now) && e.at+holdTimeout <= a.window.Start && a.window.Start <= r.now
	}
	return !e.left && slices.ContainsFunc(r.agents, hasJustBegun)
}

// isUpset reports whether an event may rightly undo a plan.
func isUpset(o outcome) bool {
	switch o.Event.(type) {
	case allocator.RemoveAgent, allocator.Drain, allocator.SetQuota, allocator.CancelRequest, allocator.SetMaintenance:
		return true
	case allocator.Booking, allocator.Scale:
		return o.Err == nil
	}
	return o.hasClosed
}

func (e *eviction) releasesOthers(o outcome) bool {
	switch event := o.Event.(type) {
	case allocator.AddAgent, allocator.ActivateAgent, allocator.ClearMaintenance:
		return true
	case allocator.Release:
		return !slices.ContainsFunc(e.victims, func(v *task) bool { return v.id == event.Allocations[0] })
	}
	return len(o.Rescinded) > 0 || len(o.Ended) > 0 || o.hasOpened
}

func (r *referee) follow(e *eviction, o outcome) {
	for _, t := range o.offered {
		e.gain[t.job]++
		hasLostItsLike := slices.ContainsFunc(e.victims, func(v *task) bool { return v.part == t.part })
		e.bought = e.bought || slices.Contains(e.waiters, t.job) && !hasLostItsLike
		if !e.left || r.now <= e.leftAt+moveGrace {
			e.excuseMove(t.job)
			e.noteRestart(t.job)
		}
	}
	for _, t := range o.recalled {
		e.gain[t.job]--
	}
	e.bought = e.bought || slices.ContainsFunc(e.waiters, func(j *job) bool { return e.gain[j] > 0 })
	for j, gain := range e.gain {
		mayTakeTheRoom := gain > 0 && j.Arrives >= e.at && r.features.Has(Guarantees|Priorities|Reservations)
		e.upset = e.upset || mayTakeTheRoom
	}
	for _, j := range e.waiters {
		hasStoppedWaiting := j.withdrawn || j.finished == j.Count
		e.upset = e.upset || hasStoppedWaiting && !slices.Contains(jobsOf(e.victims), j)
	}
	_, isCycle := o.Event.(allocator.Allocate)
	if isCycle && !e.left && !e.awaitsVictims() {
		e.left, e.leftAt = true, r.now
		if e.bought && !e.upset && !e.mixed {
			r.checkSpare(e)
		}
	}
}

// excuseMove withdraws the complaints about the victims of a job, once it has got back all that it lost.
func (e *eviction) excuseMove(j *job) {
	for i, choice := range e.choices {
		if choice.victim.job == j && e.gain[j] >= 0 {
			e.choices[i].text = ""
		}
	}
}

// conclude gives the verdicts on an eviction and reports true, if its time is up.
func (r *referee) conclude(e *eviction) bool {
	if !e.left || r.now <= e.leftAt+startGrace {
		return false
	}
	for _, c := range e.choices {
		r.judge(c.check, c.text == "",
			"%v of %s was recalled at %v (%v), but %s", c.victim, c.victim.job.Role, e.at, c.victim.cause, c.text)
	}
	r.checkMoves(e)
	if e.bought || !e.upset {
		r.judge(evictionBuysStart, e.bought,
			"%v were recalled at %v (%v), and none of %v has started", e.victims, e.at, e.victims[0].cause, e.waiters)
	}
	return true
}

// checkSpare is called when the victims have left, and nothing else has. If one of them would then fit back where
// it was, beside all that has started, it need not have gone.
func (r *referee) checkSpare(e *eviction) {
	if r.features.Has(Reservations) || r.alloc.Stats().Reclaims > 0 || e.hasSeveralCauses() || slices.ContainsFunc(e.victims, isMoved) {
		return
	}
	for _, j := range e.waiters {
		needsMoreThanRoom := j.ruleCount() > 0 || !j.Revocable && r.features.Has(Guarantees)
		if e.gain[j] > 0 && needsMoreThanRoom {
			return
		}
	}
	for _, j := range jobsOf(e.victims) {
		lost := filter(e.victims, func(t *task) bool { return t.job == j })
		if slices.ContainsFunc(lost, func(t *task) bool { return !r.isPlain(t) || r.hasKeptRoom(t.agent) }) {
			continue
		}
		if slices.ContainsFunc(r.liveBookings(), func(b *booking) bool { return r.shareLimit(b.Role, j.Role) }) {
			continue // what the limit has left may be kept for the booking
		}
		others := filter(r.tasks, func(t *task) bool { return t.job != j || t.phase != leaving && e.hasOutlived(t) })
		kept := filter(others, func(t *task) bool { return t.job == j })
		c := noVictimIsSpare
		if j.MinCount > 0 && len(kept)+len(lost) > j.MinCount {
			c = gangShrinksFirst
		}
		back := r.fitBack(lost, others)
		r.judge(c, len(back) == 0 || !j.canGoOnWith(slices.Concat(kept, back)),
			"%v were recalled at %v (%v), and %v could have stayed", e.victims, e.at, lost[0].cause, back)
	}
}

// hasOutlived reports whether a task was there before the eviction, if only on offer.
func (e *eviction) hasOutlived(t *task) bool { return slices.Contains(e.present, t) }

// hasSeveralCauses reports whether a role's own tasks went along with others'. They may have gone to give it a ground.
func (e *eviction) hasSeveralCauses() bool {
	own := len(filter(e.victims, func(t *task) bool { return t.cause == allocator.Outranked }))
	return own > 0 && own < len(filter(e.victims, isEvicted))
}

// fitBack returns those of a job's victims that there is room for where they were, within its limits.
func (r *referee) fitBack(victims, present []*task) (back []*task) {
	for _, v := range victims {
		s := start{job: v.job, need: r.holding(v).Amounts}
		here := []*part{v.part}
		for _, t := range back {
			if t.agent == v.agent {
				here = append(here, t.part)
			}
		}
		if r.hasRoom(v.agent, present, here...) && r.withinLimits(s, slices.Concat(present, back)) {
			back = append(back, v)
		}
	}
	return back
}

func (r *referee) countEvictions(o outcome, victims []*task) {
	history := &r.evictions
	finished := 0
	for _, j := range r.jobs {
		finished += j.finished
	}
	isMishap := isUpset(o) && len(history.open) == 0
	hasNewWork := history.jobs != len(r.jobs) || history.finished != finished
	if history.sinceCalm == nil || isMishap || hasNewWork {
		history.sinceCalm, history.jobs, history.finished = map[*job]int{}, len(r.jobs), finished
	}
	for _, j := range jobsOf(victims) {
		history.sinceCalm[j]++
		history.total++
	}
}

func (r *referee) checkEvictionsEnd(settled bool) {
	history := r.evictions
	if history.total == 0 {
		return
	}
	churned := filter(r.jobs, func(j *job) bool { return !settled && history.sinceCalm[j] > mostEvictions*j.Count })
	r.judge(evictionsEnd, len(churned) == 0,
		"%v are evicted again and again: %v times", churned, slices.Sorted(maps.Values(history.sinceCalm)))
}
