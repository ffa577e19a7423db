package allocator

import (
	"math"
	"slices"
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
	// hasPriorities says that some request or task has had a priority other than zero.
	hasPriorities bool
}

// notePriority must be told the priority of each request and each task.
func (pr *preemption) notePriority(priority int) {
	pr.hasPriorities = pr.hasPriorities || priority != 0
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
		c.automatic.couldBorrow = p.findBorrowers(c.automatic)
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
	// lowest has the lowest priority among the tasks of each role that could be victims. Offers and tasks that are leaving have none.
	lowest map[*role]int
	// couldBorrow has the requests that only holds keep from a loan. Victims for their fair share would lose their work and at once take that loan.
	couldBorrow map[*request]bool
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
				if al.recalled == 0 && !al.isProtected() && v.hasPassed(al.start, s.config.MinRunTime) {
					lowest, hasAny = min(lowest, al.priority), true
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

// findBorrowers must come before the scene, which changes the ledger.
func (p *planner) findBorrowers(v *survey) map[*request]bool {
	s, line := p.state, &p.lines[revocableLine]
	s.lending.measure(s)
	if !s.config.PreemptForFairShare || s.mostToLend().IsEmpty() || p.plans.holds.Len() == 0 {
		return nil
	}
	borrowers := map[*request]bool{}
	var a attempt
	for st := range line.Seats {
		var tried []*request
		for r := range st.inLines.holders[revocableLine].Requests {
			if !v.admits(r) {
				continue
			}
			if at := slices.IndexFunc(tried, r.isLike); at >= 0 {
				borrowers[r] = borrowers[tried[at]]
				continue
			}
			a.begin(p, r, round{line: revocableLine, borrows: true, ignoresTurns: true})
			a.taker.ignoresHolds, a.taker.limit = true, 0
			borrowers[r] = a.fitsAnywhere()
			if len(tried) < maxFailures {
				tried = append(tried, r)
			}
		}
	}
	return borrowers
}

// hasPassed reports whether a wait is over, and otherwise notes when it will be.
func (v *survey) hasPassed(since, wait time.Duration) bool {
	if wait == 0 || since <= v.now-wait {
		return true
	}
	// An agent may report a start from before the clock began, and later takes no negative time.
	v.changesAt = min(v.changesAt, later(max(since, 0), wait+min(since, 0)))
	return false
}

// allows reports whether the settings let a request take victims on some ground, and there could be any.
func (v *survey) allows(ground preempt.Ground, r *request) bool {
	lowest, hasOwn := v.lowest[r.seat.role]
	hasOthers := len(v.lowest) > 1 || !hasOwn
	switch ground {
	case preempt.ForGuarantee:
		return v.config.PreemptForGuarantee && hasOthers
	case preempt.ForFairShare:
		return v.config.PreemptForFairShare && hasOthers
	default:
		return v.config.PreemptForPriority && hasOwn && lowest < r.Priority
	}
}

// admits reports whether a look is for a request at all.
func (v *survey) admits(r *request) bool {
	mayTake := v.allows(preempt.ForGuarantee, r) || v.allows(preempt.ForFairShare, r) || v.allows(preempt.ForPriority, r)
	return mayTake && !r.isGrowing() && v.hasPassed(r.arrived, v.config.PreemptAfter)
}

// serveAll names victims for each role that can be helped. Elastic gangs go whole only if shrinking them has helped nobody.
func (c *reclaiming) serveAll(roles []*role) {
	var evictions []eviction
	for _, r := range roles {
		c.search(r)
		evictions = append(evictions, c.evictions...)
	}
	c.scene.close()
	if len(evictions) == 0 && c.retryWithWholeGangs() {
		c.serveAll(roles)
		return
	}
	p := c.planner
	recalls := p.state.stats.Recalls
	p.evict(evictions, Reclaimed)
	p.state.stats.Preemptions += p.state.stats.Recalls - recalls
}
