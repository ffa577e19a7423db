package referee

import (
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

var (
	drainBudgetsHold = newCheck("recalls: a drain keeps to its budget", 12)
	protectedStay    = newCheck("recalls: a protected task stays", 10)
	groupsStayWhole  = newCheck("promise 17: a gang keeps its minimum, or goes whole", 20)
	partsStayWhole   = newCheck("parts: each keeps its minimum, or the gang goes whole", 5)
	causeIsTrue      = newCheck("recalls: a request waits that could have given that cause", 70)
	guaranteeShields = newCheck("promise 13: a role within its guarantee loses nothing", 25)
	lowestGoesFirst  = newCheck("promise 13: a lower priority goes before a higher", 3)

	minimumOutranksPeers = newCheck("promise 17: an elastic gang does not go whole for its own priority", 2)
)

func isEvicted(t *task) bool {
	return isTakenByStanding(t) || t.cause == allocator.Displaced || t.cause == allocator.Moved
}

// isTakenByStanding is for the causes that rest on a guarantee, a due or a priority.
func isTakenByStanding(t *task) bool {
	return t.cause == allocator.LoanRecalled || t.cause == allocator.Reclaimed || t.cause == allocator.Outranked
}

// victimsOf returns the tasks that an event has recalled for another's sake, with the rest of their groups.
func victimsOf(o outcome) []*task {
	jobs := jobsOf(filter(o.recalled, isEvicted))
	return filter(o.recalled, func(t *task) bool {
		return isEvicted(t) || t.cause == allocator.GroupEnded && slices.Contains(jobs, t.job)
	})
}

// checkRecalls judges what can be judged of an event's recalls at once.
func (r *referee) checkRecalls(o outcome) {
	for _, j := range jobsOf(o.recalled) {
		own := filter(o.recalled, func(t *task) bool { return t.job == j })
		if slices.ContainsFunc(r.jobs, func(other *job) bool { return other.Protected }) {
			mayGo := !j.Protected || own[0].cause == allocator.NotReplaced || own[0].cause == allocator.HostRequest
			r.judge(protectedStay, mayGo, "%v are recalled: %v", own, own[0].cause)
		}
		r.checkStaysWhole(j, own)
		r.checkDrainBudget(j, o.recalled)
		r.checkGoesWhole(j, own)
	}
	victims := victimsOf(o)
	r.checkBudgets(victims)
	for _, v := range filter(victims, isEvicted) {
		r.judge(r.checkOfCause(v, victims), len(r.claimants(v, victims)) > 0, "%v, %v old, is recalled: %v", v, r.age(v), v.cause)
	}
}

// isReprieved is for a task whose recall was taken back as a drain ended, although this host goes on ending it.
func isReprieved(t *task) bool { return t.cause == allocator.AgentDrained && t.agent.isActive() }

// checkStaysWhole lets a gang fall below its minimum only by losses that it can have replaced.
func (r *referee) checkStaysWhole(j *job, recalled []*task) {
	mayBeReplaced := j.ReplaceWithin > 0 && !slices.ContainsFunc(recalled, isEvicted)
	if !j.Gang || mayBeReplaced || slices.ContainsFunc(r.tasksOf(j, leaving), isReprieved) {
		return
	}
	c, left := groupsStayWhole, r.tasksOf(j, running)
	if len(j.Parts) > 0 {
		c = partsStayWhole
	}
	wasNeeded := func(t *task) bool {
		isReplaced := j.ReplaceWithin > 0 && t.cause == allocator.AgentDrained
		return !isReplaced && len(t.part.among(left)) < t.part.minimum()
	}
	r.judge(c, len(left) == 0 || !slices.ContainsFunc(recalled, wasNeeded), "%v is left with %v", j, left)
}

// checkDrainBudget counts as away the tasks of a job's set that a drain has just recalled, and all that are requested
// or not ready. To take one that is not ready costs nothing.
func (r *referee) checkDrainBudget(j *job, recalled []*task) {
	drained := filter(recalled, func(t *task) bool { return t.job.set() == j.set() && t.cause == allocator.AgentDrained })
	if !slices.ContainsFunc(drained, isReady) || j.MaxAway == 0 {
		return
	}
	away := r.awayWith(j, drained)
	r.judge(drainBudgetsHold, away <= j.MaxAway, "with %v, %d are away, of at most %d", drained, away, j.MaxAway)
}

// checkGoesWhole is for an elastic gang that loses all its tasks to evictions. Only its spare ones yield to a peer.
func (r *referee) checkGoesWhole(j *job, lost []*task) {
	evicted := filter(lost, isEvicted)
	rest := filter(lost, func(t *task) bool { return t.cause == allocator.GroupEnded })
	if j.MinCount == 0 || r.count(j, running) > 0 || len(evicted) == 0 || len(evicted)+len(rest) < len(lost) {
		return
	}
	hasGround := slices.ContainsFunc(evicted, func(v *task) bool {
		return slices.ContainsFunc(r.claimants(v, lost), func(claimant *job) bool { return !arePeers(claimant, j) })
	})
	r.judge(minimumOutranksPeers, hasGround,
		"%v are all recalled (%v), and only spare tasks could be claimed", lost, evicted[0].cause)
}

// arePeers reports whether two jobs have the same role and priority.
func arePeers(a, b *job) bool { return a != b && a.Role == b.Role && a.Priority == b.Priority }

// claimants returns the waiting jobs that a victim may have been named for, to judge by its cause.
// The allocator does not say which it was, so a check fails only if it fails for all of them.
func (r *referee) claimants(v *task, victims []*task) []*job {
	age := r.age(v)
	for _, t := range victims {
		if t.job == v.job && v.job.Gang { // a gang that has grown is as old as its oldest task
			age = max(age, r.age(t))
		}
	}
	// A task that is moved may have others evicted for its own guarantee.
	moved := jobsOf(filter(victims, func(t *task) bool { return t.cause == allocator.Moved && t.job != v.job }))
	// An owner may start at once in what a booking lends, and its victim then goes so that the booking has its room.
	inLentRoom := jobsOf(filter(r.tasks, func(t *task) bool {
		return t.phase == onOffer && t.job.since == r.now && v.cause == allocator.LoanRecalled && r.hasKeptRoom(t.agent)
	}))
	return filter(slices.Concat(r.waiters(), moved, inLentRoom), func(j *job) bool {
		isTime := age >= r.config.MinRunTime && r.now-j.since >= r.config.PreemptAfter
		isForOwner := v.job.Revocable && j.Role != v.job.Role && r.ownsAnything(j.Role)
		switch {
		case r.isOversized(j):
			return false
		case v.cause == allocator.LoanRecalled:
			return isForOwner
		case v.cause == allocator.Moved:
			return isTime && r.mayMove(v, j)
		case v.cause == allocator.Displaced:
			return isTime && r.mayDisplace(v, j) || r.mayBeGuestOf(v, j)
		case v.job.MinCount > 0 && arePeers(j, v.job): // either of the other causes would be apt for a spare task
			return isTime
		case v.cause == allocator.Outranked && j == v.job: // one part's spare task may yield to another's replacement
			return isTime && j.awaitsReplacement()
		case v.cause == allocator.Outranked:
			return isTime && r.outranks(j, v.job)
		}
		hasGround := r.ownsAnything(j.Role) || !r.outranks(v.job, j)
		return isForOwner || isTime && j.Role != v.job.Role && hasGround
	})
}

func (r *referee) ownsAnything(role string) bool {
	top := r.levels(role)[0]
	return top.Guarantee != Amounts{} || r.reserved(role) != Amounts{}
}

// wrongVictim is a verdict on the choice of a victim. It stands unless the task turns out to be moved and not lost.
type wrongVictim struct {
	check  *check
	victim *task
	text   string // empty if the choice is right
}

// judgeChoice returns the verdicts on the victims of one cycle.
func (r *referee) judgeChoice(victims []*task) (verdicts []wrongVictim) {
	for _, v := range filter(victims, isEvicted) {
		if v.cause == allocator.Moved {
			continue // it is held to starting again
		}
		claimants := r.claimants(v, victims)
		isOnReservation := func(t *task) bool { return t.job == v.job && t.agent.Owner != "" } // which may take its gang along
		if len(claimants) == 0 || slices.ContainsFunc(victims, isOnReservation) {
			continue
		}
		isOfItsRole := func(j *job) bool { return j.Role == v.job.Role }
		mayYieldToOwn := v.cause == allocator.Outranked || v.cause == allocator.Displaced
		mayBeForOwnRole := mayYieldToOwn && slices.ContainsFunc(claimants, isOfItsRole)
		if !mayBeForOwnRole && r.levels(v.job.Role)[0].Guarantee != (Amounts{}) {
			verdict := wrongVictim{check: guaranteeShields, victim: v}
			if !slices.ContainsFunc(claimants, func(j *job) bool { return !r.isShielded(v, j, victims) }) {
				verdict.text = "its role, or one above it, is within its guarantee"
			}
			verdicts = append(verdicts, verdict)
		}
		if others := r.standIns(v, victims, claimants); len(others) > 0 && isTakenByStanding(v) {
			verdict := wrongVictim{check: lowestGoesFirst, victim: v}
			if slices.ContainsFunc(others, func(t *task) bool { return t.job.Role != v.job.Role }) {
				verdict.check = scopeYieldsLowest
			}
			if i := slices.IndexFunc(others, func(t *task) bool { return t.job.Priority < v.job.Priority }); i >= 0 {
				verdict.text = others[i].String() + " has a lower priority, and would do"
			}
			verdicts = append(verdicts, verdict)
		}
	}
	return append(verdicts, r.judgeGangChoice(victims)...)
}

// isShielded reports whether a victim is under a role that is within its guarantee of all that a claimant could lack.
// Where the role loses several tasks, it is judged as it stood before the last, which is taken to be the largest.
func (r *referee) isShielded(v *task, claimant *job, victims []*task) bool {
	if claimant.needsPorts() {
		return false
	}
	return slices.ContainsFunc(r.levelsApart(v.job.Role, claimant.Role), func(level Role) bool {
		lost := filter(victims, func(t *task) bool { return t.cause == v.cause && t.job.Role == v.job.Role })
		_, largest := r.extremes(lost)
		use := r.use(level.Name, without(r.tasks, lost)).plus(largest).plus(r.reserved(level.Name))
		if v.job.Gang { // the rest of its group has another cause
			use = r.use(level.Name, r.tasks).plus(r.reserved(level.Name))
		}
		use = use.plus(r.keptForBookings(level.Name))
		return !slices.ContainsFunc(r.mayLack(claimant), func(n Name) bool { return use[n] > level.Guarantee[n] })
	})
}

// extremes returns the least and the most, of each name, that one eviction takes. A gang's tasks go as one.
func (r *referee) extremes(victims []*task) (least, most Amounts) {
	for _, v := range victims {
		size := r.holding(v).Amounts
		if v.job.Gang {
			size = r.use(v.job.Role, filter(victims, func(t *task) bool { return t.job == v.job }))
		}
		for n, amount := range size {
			most[n] = max(most[n], amount)
			if one := r.holding(v).Amounts[n]; one > 0 && (least[n] == 0 || one < least[n]) {
				least[n] = one
			}
		}
	}
	return least, most
}

// mayLack returns the names that could be short for a job.
func (r *referee) mayLack(j *job) (names []Name) {
	if r.features.Has(ScarceCPUs) {
		names = append(names, CPUs)
	}
	if shapeOf(j.parts)[GPUs] == 0 {
		return names
	}
	names = append(names, GPUs)
	for _, model := range []Name{A100s, T4s} {
		if r.hasQuotaOn(model) {
			names = append(names, model)
		}
	}
	return names
}

// standIns returns the tasks of a victim's scope, but of another priority, which would surely have done as well.
func (r *referee) standIns(v *task, victims []*task, claimants []*job) []*task {
	hasRules := slices.ContainsFunc(claimants, func(j *job) bool { return j.ruleCount() > 0 })
	if hasRules || v.job.Gang || !r.isPlain(v) {
		return nil
	}
	return filter(r.tasks, func(t *task) bool {
		isAlike := t.job.Priority != v.job.Priority && r.holding(t).Amounts == r.holding(v).Amounts
		if !isAlike || t.phase != running || t.job.Gang || t.job.Protected || r.isBooked(t.job) || !r.isPlain(t) {
			return false
		}
		if r.standsRecalled(t) || !r.mayStandIn(t, v, victims, claimants) || r.mayBreakBudget(t) {
			return false
		}
		if isOnlyLent := r.isRecallable(t) && !r.isRecallable(v); isOnlyLent && r.needsFirmQuota(claimants) {
			return false
		}
		mayGo := r.age(t) >= r.config.MinRunTime
		if v.cause == allocator.LoanRecalled {
			mayGo = r.isRecallable(t)
		}
		if t.agent.Devices && r.features.Has(Fractions) && r.hasKeptRoom(t.agent) {
			return false // a part of its very device may be kept
		}
		return mayGo && (t.agent == v.agent || len(victims) == 1 && r.wouldDoAlone(t, claimants))
	})
}

// needsFirmQuota reports whether one of some jobs cannot borrow, and may lack what only the end of a firm task frees.
func (r *referee) needsFirmQuota(claimants []*job) bool {
	isFirm := func(j *job) bool { return !j.Revocable && !r.isSurelyWithinGuarantee(j) }
	return r.features.Has(Guarantees) && slices.ContainsFunc(claimants, isFirm)
}

// isSurelyWithinGuarantee is about a job's next start, beside all that runs.
func (r *referee) isSurelyWithinGuarantee(j *job) bool {
	levels := r.levels(j.Role)
	isBeyond := func(s start) bool { return !r.staysWithinGuarantee(levels[len(levels)-1], s, r.tasks) }
	return !slices.ContainsFunc(r.starts(j), isBeyond)
}

// wouldDoAlone reports whether each of the claimants could start in the room of one task.
func (r *referee) wouldDoAlone(t *task, claimants []*job) bool {
	return !r.hasKeptRoom(t.agent) && !slices.ContainsFunc(claimants, func(j *job) bool {
		if !t.agent.isOpen(r.now+holdTimeout, j.TimeLimit) { // the task would need time to leave
			return true
		}
		next := r.nextStart(j)
		return len(next) != 1 || !r.hasRoom(t.agent, without(r.tasks, []*task{t}), next...)
	})
}

func (r *referee) hasHeldRoom(a *agent) bool { return !heldRoom(r.alloc, a).IsEmpty() }

// hasKeptRoom reports whether room is held on an agent, or kept for a booking.
func (r *referee) hasKeptRoom(a *agent) bool {
	isHere := func(b *booking) bool { return r.entry(b).rooms[a] != Amounts{} }
	return r.hasHeldRoom(a) || slices.ContainsFunc(r.liveBookings(), isHere)
}

// isPlain reports whether what a task has is as good as any other of the same amount on its agent.
func (r *referee) isPlain(t *task) bool {
	h := r.holding(t)
	return t.agent.Owner == "" && h.Amounts[Ports] == 0 && (h.Amounts[GPUs]%resources.Unit == 0 || !t.agent.Devices)
}
