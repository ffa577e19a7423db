package referee

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator"
)

var (
	windowsStayClear     = newCheck("windows: no task is offered in one, or with a time limit that ends after it begins", 50)
	windowIsLastResort   = newCheck("windows: a task with no limit goes before one only if it fits nowhere else", 10)
	agentReturnsToUse    = newCheck("windows: tasks are offered on an agent whose window is over", 20)
	windowsBarEvictions  = newCheck("windows: no victim is named for a start that one would bar", 1)
	holdsAwaitWindows    = newCheck("windows: room is held at one that ends only for a start that it allows", 5)
	closedAgentsHoldNone = newCheck("windows: no room is held for starts that one would bar", 20)
)

// hasWindowAhead reports whether an agent has one that is not over at a time.
func (a *agent) hasWindowAhead(at time.Duration) bool {
	w := a.window
	return w != nil && (w.Duration == 0 || at < w.Start+w.Duration)
}

// isOpen reports whether a task may start on an agent at a time. Its time limit may be zero, for none.
func (a *agent) isOpen(at, limit time.Duration) bool {
	return !a.hasWindowAhead(at) || at < a.window.Start && at+limit <= a.window.Start
}

// leastLimit returns the shortest that a waiting job's next task could have. One that joins a gang has what is left.
func (r *referee) leastLimit(j *job) time.Duration {
	if j.Gang && r.count(j, running) > 0 && j.TimeLimit > 0 {
		return max(j.began+j.TimeLimit-r.now, 1)
	}
	return j.TimeLimit
}

// awaitsWindows reports whether any is still to be announced.
func (r *referee) awaitsWindows() bool {
	isToCome := func(m Mishap) bool { return m.Kind == WindowIsSet && m.At >= r.now }
	return slices.ContainsFunc(r.scenario.Mishaps, isToCome)
}

// fitsClearOfWindows is fits on the agents that have no window ahead.
func (r *referee) fitsClearOfWindows(s start, present []*task) bool {
	f := r.fittingOf(s, present)
	for i, a := range r.agents {
		if a.hasWindowAhead(r.now) {
			clear(f.rooms[i])
		}
	}
	return f.place(0, 0, slices.Clip(present))
}

// canStartClearOfWindows is canStartSomehow for any time from now on.
func (r *referee) canStartClearOfWindows(j *job, present []*task) bool {
	return slices.ContainsFunc(r.starts(j), func(s start) bool {
		return r.fitsClearOfWindows(s, present) && r.hasQuota(s, present)
	})
}

func (r *referee) checkWindows(o outcome) {
	for _, t := range o.offered {
		switch a := t.agent; {
		case a.hasWindowAhead(r.now):
			r.judge(windowsStayClear, a.isOpen(r.startOf(t.job), r.leastLimit(t.job)),
				"%v meets the window %v", t, *a.window)
			r.checkLastResort(t, o)
		case a.window != nil:
			r.verdicts.cases[agentReturnsToUse]++
		}
	}
	r.checkVictimsAtWindows(victimsOf(o))
	if _, isCycle := o.Event.(allocator.Allocate); isCycle {
		r.checkHoldsAtWindows()
	}
}

// checkLastResort looks for room that is still free after the cycle, on agents with no window.
// It passes over any case in which that room might not be the job's to take.
func (r *referee) checkLastResort(t *task, o outcome) {
	j := t.job
	mayBeKeptOut := keepsRoom(r.statsBefore) || keepsRoom(r.alloc.Stats()) || r.statsBefore.Filters > 0
	hasQuotaOnRoom := r.features.Has(Reservations) || r.hasQuotaOn(A100s) || r.hasQuotaOn(T4s)
	mayHaveHadTurn := r.features.Has(LostOffers) || r.statsBefore.Declines > 0
	if j.TimeLimit > 0 || mayBeKeptOut || r.bookingsBind(j) || hasQuotaOnRoom || mayHaveHadTurn {
		return
	}
	together := []*task{t}
	if j.Gang {
		together = filter(o.offered, func(other *task) bool { return other.job == j })
	}
	s := start{job: j}
	for _, member := range together {
		s.wishes = append(s.wishes, wish{part: member.part})
	}
	r.judge(windowIsLastResort, !r.fitsClearOfWindows(s, without(r.tasks, together)),
		"%v would fit on agents with no window", together)
}

// checkVictimsAtWindows is for single tasks that can only have gone for their room, as no quota or rule is in play.
func (r *referee) checkVictimsAtWindows(victims []*task) {
	needsMoreThanRoom := func(j *job) bool { return j.ruleCount() > 0 || !j.Revocable && r.features.Has(Guarantees) }
	if r.features.Has(Limits|Reservations) || slices.ContainsFunc(r.waiters(), needsMoreThanRoom) {
		return
	}
	if (&eviction{victims: victims}).hasSeveralCauses() && r.features.Has(Guarantees) {
		return
	}
	for _, v := range filter(victims, func(v *task) bool { return !v.job.Gang && v.agent.hasWindowAhead(r.now) }) {
		mayStartThere := func(j *job) bool { return v.agent.isOpen(r.now, r.leastLimit(j)) }
		r.judge(windowsBarEvictions, slices.ContainsFunc(r.claimants(v, victims), mayStartThere),
			"%v is recalled (%v), and the window %v bars all who wait", v, v.cause, *v.agent.window)
	}
}

// checkHoldsAtWindows is called after a cycle. Room may be held for when a window is over, if it has an end.
func (r *referee) checkHoldsAtWindows() {
	for _, a := range r.agents {
		if !a.hasWindowAhead(r.now) || len(r.waiters()) == 0 {
			continue
		}
		if a.window.Duration > 0 {
			r.checkHeldStarts(a)
			continue
		}
		mayStartThere := func(j *job) bool { return a.isOpen(r.now, r.leastLimit(j)) }
		if !slices.ContainsFunc(r.jobs, func(j *job) bool { return j.finished < j.Count && mayStartThere(j) }) {
			r.judge(closedAgentsHoldNone, !r.hasHeldRoom(a), "room is held on %s, with the window %v", a.Name, *a.window)
		}
	}
}

// checkHeldStarts compares a window with the expected starts of the requests that have room held on its agent.
func (r *referee) checkHeldStarts(a *agent) {
	if r.now != r.lastChange || !r.hasHeldRoom(a) {
		return
	}
	isHeldHere := func(reason allocator.Reason) bool {
		return reason.Obstacle == allocator.AwaitsRoom && slices.Contains(reason.Agents, allocator.AgentID(a.Name))
	}
	for _, j := range filter(r.waiters(), func(j *job) bool { return r.count(j, running) == 0 }) {
		if why := r.explain(j); why.HasStart && slices.ContainsFunc(why.Reasons, isHeldHere) {
			at := why.Start - r.scenario.Start
			r.judge(holdsAwaitWindows, a.isOpen(at, j.TimeLimit),
				"%v has room held on %s to start at %v, with the window %v", j, a.Name, at, *a.window)
		}
	}
}
