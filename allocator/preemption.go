package allocator

import (
	"math"
	"time"

	"github.com/allot/allot/allocator/internal/preempt"
)

// preemption says when the allocator looks for victims by itself. A look copies the cluster, so it does not follow
// every event: it comes only as the clock passes a multiple of the period, and only if requests wait.
//
// Invariant: a look before the timer's time would find nothing. So a restored
// allocator, which looks at the first chance, names the same victims.
type preemption struct {
	timer timer
	isDue bool
	// hasPriorities says that some request or task has had a priority other than zero, or was of an elastic gang.
	hasPriorities bool
}

// notePriority must be told of each request and each task.
func (pr *preemption) notePriority(priority, minCount int) {
	pr.hasPriorities = pr.hasPriorities || priority != 0 || minCount > 0
}

// hasRivals is false if there is one role and one priority, as nobody can then be evicted for another.
func (p *planner) hasRivals() bool { return p.preemption.hasPriorities || p.state.roles.Len() > 1 }

func (pr *preemption) ring(*state) { pr.isDue = true }

// preempts reports whether any kind of automatic preemption is on.
func (c *Config) preempts() bool {
	return c.PreemptForGuarantee || c.PreemptForFairShare || c.PreemptForPriority
}

// lookPeriod is the time from one chance of a look to the next.
func (c *Config) lookPeriod() time.Duration { return max(c.PreemptAfter/4, c.Interval) }

// planNextLook ends each event. Whatever calls for a cycle may have given a request grounds, too.
func (p *planner) planNextLook() {
	s := p.state
	switch {
	case !s.config.preempts():
	case !p.isWaiting() || !p.hasRivals():
		s.alarms.Stop(&p.preemption.timer)
	case s.work.changed || s.work.leftover:
		p.lookBy(s.now)
	}
}

// lookBy has a look come at the last chance up to a time, or else at the next.
func (p *planner) lookBy(at time.Duration) {
	s, timer := p.state, &p.preemption.timer
	period := s.config.lookPeriod()
	lastChance, nextChance := at-at%period, later(s.now-s.now%period, period)
	at = max(lastChance, nextChance)
	if !timer.IsSet() || at < timer.At() {
		s.alarms.Set(timer, at, &p.preemption)
	}
}

// preemptIfDue is the look. It is a Reclaim for every role in turn, in one scene. The clock has just moved on from since.
func (p *planner) preemptIfDue(since time.Duration) {
	s := p.state
	isDue := p.preemption.isDue || p.hasChangedInStep(since)
	p.preemption.isDue = false
	if !isDue || !p.isWaiting() || !s.mayGrant() {
		return
	}
	p.tidy() // the offers that have just timed out may have broken gangs
	c := &reclaiming{planner: p, automatic: p.newSurvey()}
	if len(c.automatic.lowest) > 0 {
		c.serveAll(p.listeningRoles(""))
	}
	if at := c.automatic.changesAt; at != never {
		p.lookBy(at)
	}
}

// hasChangedInStep reports whether a step of the clock has passed a chance of a look, and may itself have given a request
// grounds, as by timing an offer out. The timer knows nothing of that yet, but a look that came anyway would see it.
func (p *planner) hasChangedInStep(since time.Duration) bool {
	s := p.state
	if !s.config.preempts() || !p.hasRivals() || !s.work.changed {
		return false
	}
	period := s.config.lookPeriod()
	return since/period < s.now/period
}

// survey is what a look knows without a scene. It saves making one where nobody could be evicted.
type survey struct {
	config *Config
	now    time.Duration
	// lowest has the lowest priority among the tasks of each role that could be victims, now or once they have aged.
	// Offers and tasks that are leaving have none, and a task of an elastic gang counts as one lower.
	lowest map[*role]int
	// changesAt is when the clock alone may next change what a look finds.
	changesAt time.Duration
}

func (p *planner) newSurvey() *survey {
	s := p.state
	v := &survey{config: &s.config, now: s.now, lowest: map[*role]int{}, changesAt: never}
	for r := range s.roles.Values() {
		lowest, hasAny := math.MaxInt, false
		for st := range r.present.All() {
			hasAny = hasAny || !st.offers.IsEmpty()
			for al := range st.allocations.All() {
				if !al.isLeaving() && (!al.isProtected() || al.mayBeRecalled()) {
					v.hasPassed(al.start, s.config.MinRunTime)
					lowest, hasAny = min(lowest, al.outrankedAbove()), true
				}
			}
		}
		if hasAny {
			v.lowest[r] = lowest
		}
	}
	if wait := s.order.NextTick(); wait > 0 && len(v.lowest) > 0 && s.roles.Len() > 1 {
		v.changesAt = min(v.changesAt, later(s.now, wait)) // dues follow past use
	}
	return v
}

// outrankedAbove returns the priority that a request of its role must exceed to have any hope of taking it.
func (al *allocation) outrankedAbove() int {
	if al.member != nil && al.member.minCount > 0 && al.priority > math.MinInt {
		return al.priority - 1
	}
	return al.priority
}

// hasPassed reports whether a wait is over, and otherwise notes when it will be.
func (v *survey) hasPassed(since, wait time.Duration) bool {
	if wait == 0 || since <= v.now-wait {
		return true
	}
	v.changesAt = min(v.changesAt, endOfWait(since, wait))
	return false
}

// endOfWait is later for a start that may be from before the clock began, as an agent can report.
func endOfWait(since, wait time.Duration) time.Duration {
	if since < 0 {
		return since + wait
	}
	return later(since, wait)
}

// groundsOf returns those on which the settings let a request take victims, and there could be any.
func (v *survey) groundsOf(r *request) (grounds preempt.Grounds) {
	lowest, hasOwn := v.lowest[r.seat.role]
	hasOthers := len(v.lowest) > 1 || !hasOwn
	if v.config.PreemptForGuarantee && hasOthers {
		grounds |= preempt.ForGuarantee
	}
	if v.config.PreemptForFairShare && hasOthers {
		grounds |= preempt.ForFairShare
	}
	outranksAny := hasOwn && lowest < r.Priority && !r.IsGrowing()
	if v.config.PreemptForPriority && outranksAny {
		grounds |= preempt.ForPriority
	}
	if v.config.LendIdle && grounds != 0 {
		grounds |= preempt.ForLoan // which alone needs no look
	}
	return grounds
}

// admits reports whether a look is for a request at all.
func (v *survey) admits(r *request) bool {
	return v.groundsOf(r) != 0 && v.hasPassed(r.Arrived, v.config.PreemptAfter)
}

// serveAll names victims for each role that can be helped, and holds room for those whose victims are too young.
func (c *reclaiming) serveAll(roles []*role) {
	var evictions []eviction
	var failed [][]*request
	for _, r := range roles {
		c.search(r)
		evictions = append(evictions, c.evictions...)
		failed = append(failed, c.failed.requests)
	}
	var waits []eviction
	for _, requests := range failed {
		if wait, found := c.searchAmongYoung(requests); found {
			waits = append(waits, wait)
		}
	}
	c.scene.close()
	p := c.planner
	recalls := p.state.stats.Recalls
	p.evict(evictions)
	p.state.stats.Preemptions += p.state.stats.Recalls - recalls
	for _, wait := range waits {
		p.holdWhileVictimsAge(wait)
	}
}
