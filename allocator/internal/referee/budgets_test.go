package referee

import (
	"slices"

	"github.com/allot/allot/allocator"
)

var (
	evictionsKeepBudgets = newCheck("budgets: an eviction keeps to one, unless it is for an owner", 15)
	breachIsLastResort   = newCheck("budgets: an owner breaks one only if no other victim would do", 3)
	budgetsDeferRequests = newCheck("budgets: a request is left waiting for one", 2)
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
	return j.MaxAway > 0 && r.requested(j)+len(inSetOf(j, victims)) > j.MaxAway
}

// mayBreakBudget reports false if a task could surely go too. It counts all of its set that do not run as away.
func (r *referee) mayBreakBudget(t *task) bool {
	away := 1
	for _, member := range r.jobs {
		if member.set() == t.job.set() {
			away += member.Count - r.count(member, running)
		}
	}
	return t.job.MaxAway > 0 && away > t.job.MaxAway
}

// checkBudgets judges the victims of one event.
func (r *referee) checkBudgets(victims []*task) {
	for _, v := range filter(victims, func(v *task) bool { return v.job.MaxAway > 0 }) {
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
		return isAlike && mayGo && (t.agent == v.agent || len(victims) == 1 && r.wouldDoAlone(t, owners))
	})
	r.judge(breachIsLastResort, len(standIns) == 0, "%v goes beyond its budget, and %v would do", v, standIns)
}

// keepsBudgets reports whether some victims may all go, if only those of other roles may break theirs.
func (s *search) keepsBudgets(victims []*task) bool {
	return !slices.ContainsFunc(victims, func(v *task) bool {
		mayBreak := s.ground.breaksBudgets && v.job.Role != s.start.job.Role
		return !mayBreak && s.breaksBudget(v.job, victims)
	})
}

// countDeferred counts a job that has no victims on a ground, and would have if there were no budgets.
func (r *referee) countDeferred(j *job, g ground) {
	g.ignoresBudgets = true
	hasBudget := func(t *task) bool { return t.job.MaxAway > 0 }
	if slices.ContainsFunc(r.tasks, hasBudget) && r.findVictims(j, g) != nil {
		r.verdicts.cases[budgetsDeferRequests]++
	}
}
