package referee

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator"
)

var (
	evictionsKeepBudgets = newCheck("budgets: an eviction keeps to one, unless it is for an owner", 15)
	breachIsLastResort   = newCheck("budgets: an owner breaks one only if no other victim would do", 1)
	budgetsDeferRequests = newCheck("budgets: a request is left waiting for one", 4)
	replicasGoOneByOne   = newCheck("budgets: no request waits that replicas could make room for one by one", 2)
)

// requested counts the tasks of a job's set that wait or are on offer. At least that many are away.
func (r *referee) requested(j *job) (tasks int) {
	for _, member := range r.jobs {
		if member.set() == j.set() {
			tasks += member.waiting() + r.count(member, onOffer)
		}
	}
	return tasks
}

func inSetOf(j *job, tasks []*task) []*task {
	return filter(tasks, func(t *task) bool { return t.job.set() == j.set() })
}

// breaksBudget reports whether too many of a job's set would be away with some victims.
func (r *referee) breaksBudget(j *job, victims []*task) bool {
	lost := inSetOf(j, victims)
	return j.MaxAway > 0 && slices.ContainsFunc(lost, isReady) && r.awayWith(j, lost) > j.MaxAway
}

// mayBreakBudget reports false if a task could surely go too. It counts all of its set that are not ready as away.
func (r *referee) mayBreakBudget(t *task) bool {
	away := 1
	for _, member := range r.jobs {
		if member.set() == t.job.set() {
			away += member.Count - len(filter(r.tasksOf(member, running), isReady))
		}
	}
	return t.job.MaxAway > 0 && away > t.job.MaxAway
}

// checkBudgets judges the victims of one event.
func (r *referee) checkBudgets(victims []*task) {
	for _, v := range filter(victims, hasBudget) {
		if !r.breaksBudget(v.job, victims) {
			r.verdicts.cases[evictionsKeepBudgets]++
			continue
		}
		// Those of the set that were within the budget may have gone for others.
		forOwners := filter(inSetOf(v.job, victims), func(t *task) bool { return len(r.ownersAgainst(t, victims)) > 0 })
		others := without(inSetOf(v.job, victims), forOwners)
		r.judge(evictionsKeepBudgets, len(others) == 0 || !r.breaksBudget(v.job, others),
			"%v are recalled (%v), with %d of at most %d away", others, v.cause, r.requested(v.job), v.job.MaxAway)
		if len(others) == 0 {
			r.checkBreach(v, victims)
		}
	}
}

// ownersAgainst returns the jobs that a victim may have gone for, and that have a guarantee or a reservation.
func (r *referee) ownersAgainst(v *task, victims []*task) []*job {
	if v.cause != allocator.LoanRecalled && v.cause != allocator.Reclaimed {
		return nil
	}
	return filter(r.claimants(v, victims), func(j *job) bool { return r.ownsAnything(j.Role) })
}

// checkBreach looks for a like task of the victim's role that has no budget, and would surely have done as well.
func (r *referee) checkBreach(v *task, victims []*task) {
	owners := r.ownersAgainst(v, victims)
	if !r.isPlain(v) || slices.ContainsFunc(owners, func(j *job) bool { return j.ruleCount() > 0 }) {
		return
	}
	standIns := filter(r.tasks, func(t *task) bool {
		j := t.job
		isAlike := j.Role == v.job.Role && r.holding(t).Amounts == r.holding(v).Amounts && r.isPlain(t)
		mayGo := t.phase == running && j.MaxAway == 0 && !j.Gang && !j.Protected && r.age(t) >= r.config.MinRunTime
		mayGo = mayGo && !r.isBooked(j) && !r.standsRecalled(t)
		return isAlike && mayGo && (t.agent == v.agent || len(victims) == 1 && r.wouldDoAlone(t, owners))
	})
	r.judge(breachIsLastResort, len(standIns) == 0, "%v goes beyond its budget, and %v would do", v, standIns)
}

// keepsBudgets reports whether some victims may all go, if only those of other roles may break theirs.
func (s *search) keepsBudgets(victims []*task) bool {
	return !slices.ContainsFunc(victims, func(v *task) bool {
		mayBreak := s.ground.breaksBudgets && v.job.Role != s.start.job.Role
		return !mayBreak && (s.breaksBudget(v.job, victims) || slices.ContainsFunc(inSetOf(v.job, s.tasks), isAwayTwice))
	})
}

// isAwayTwice reports whether a task has been recalled anew after its drain was called off. The host has replaced it
// only once, so the allocator takes its set to be short.
func isAwayTwice(t *task) bool {
	return t.phase == leaving && t.cause == allocator.AgentDrained && t.recalled > t.firstRecalled
}

func hasBudget(t *task) bool { return t.job.MaxAway > 0 }

// lookForWayOneByOne is for a job that has no victims on a ground. It has an answer if only budgets are why.
func (r *referee) lookForWayOneByOne(j *job, g ground) []answer {
	if !slices.ContainsFunc(r.tasks, hasBudget) {
		return nil
	}
	g.ignoresBudgets = true
	victims := r.findVictims(j, g)
	if victims == nil {
		return nil
	}
	r.verdicts.cases[budgetsDeferRequests]++
	a := answer{question: question{replicasGoOneByOne, j}}
	if !r.features.Has(quotas) && !r.grows(j) && r.couldAllRestart(j, victims) {
		a.way = fmt.Sprint("once these have gone one by one: ", victims)
	}
	return []answer{a}
}

// couldAllRestart reports whether the replicas among some victims surely fit in free room that a job can do without.
func (r *referee) couldAllRestart(j *job, victims []*task) bool {
	present := slices.Clone(r.tasks)
	for _, v := range filter(victims, hasBudget) {
		isRefuge := func(a *agent) bool {
			isCleared := slices.ContainsFunc(victims, func(t *task) bool { return t.agent == a })
			return !isCleared && !a.Devices && r.hasRoom(a, present, v.part)
		}
		i := slices.IndexFunc(r.agents, isRefuge)
		if i < 0 || v.agent.Devices || v.job.needsPorts() || v.job.ruleCount() > 0 || r.mayBreakBudget(v) {
			return false
		}
		restarted := *v
		restarted.agent = r.agents[i]
		present = append(present, &restarted)
	}
	return r.canStartSomehow(j, without(present, victims))
}
