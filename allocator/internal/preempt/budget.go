package preempt

import (
	"math"
	"slices"
)

// This file is the rule for disruption budgets. A victim with a MaxAway goes only if, with all its tasks, no more than
// that are away from its set. Only an owner may break that, on terms that say so, and takes all other victims first.

// Set is the replicas of one service.
type Set struct {
	// Away counts those that are away already, and those that the cluster has taken.
	Away int
}

// Sets has the Set that stands for each of the caller's.
type Sets[S interface {
	comparable
	Away() int
}] map[S]*Set

// Of makes it when it is first asked for.
func (sets Sets[S]) Of(original S) *Set {
	if sets[original] == nil {
		sets[original] = &Set{Away: original.Away()}
	}
	return sets[original]
}

// absence is what a set loses with a victim.
type absence struct {
	set   *Set
	tasks int
	// maxAway is the least that any of them has, or math.MaxInt.
	maxAway int
}

// AddReplica notes that one of a victim's tasks would be newly away from a set. Its MaxAway may be zero, for none.
func (v *Victim) AddReplica(set *Set, maxAway int) {
	if maxAway == 0 {
		maxAway = math.MaxInt
	}
	v.absences = addAbsence(v.absences, absence{set, 1, maxAway})
}

func addAbsence(all []absence, more absence) []absence {
	i := slices.IndexFunc(all, func(known absence) bool { return known.set == more.set })
	if i < 0 {
		return append(all, more)
	}
	all[i].tasks += more.tasks
	all[i].maxAway = min(all[i].maxAway, more.maxAway)
	return all
}

// addAbsences adds what sets lose with a victim, beyond those of its tasks that are gone already.
func addAbsences(all []absence, v *Victim) []absence {
	for _, task := range v.members {
		all = addAbsences(all, task)
	}
	if len(v.members) > 0 || v.isGone() {
		return all
	}
	for _, lost := range v.absences {
		all = addAbsence(all, lost)
	}
	return all
}

// BreachOf returns how many tasks would go beyond their budgets, if some victims went next.
func BreachOf(victims ...*Victim) (tasks int) {
	var few [2]absence
	all := few[:0]
	for _, v := range victims {
		if len(v.absences) > 0 {
			all = addAbsences(all, v)
		}
	}
	for _, lost := range all {
		tasks += lost.breach()
	}
	return tasks
}

// breach returns how many of its tasks go beyond the budget.
func (lost absence) breach() int {
	return min(max(lost.set.Away+lost.tasks-lost.maxAway, 0), lost.tasks)
}

func (v *Victim) breaksBudget() bool { return len(v.absences) > 0 && BreachOf(v) > 0 }

// isLargerThanBudget reports whether it would break one even if nobody else were away.
func (v *Victim) isLargerThanBudget() bool {
	return slices.ContainsFunc(v.absences, func(lost absence) bool { return lost.tasks > lost.maxAway })
}

// groundsWithinBudget returns those of some grounds that a victim's budget leaves.
func (c *Claimant) groundsWithinBudget(v *Victim, open Grounds) Grounds {
	switch {
	case c.terms.TakesOneByOne && (v.isLargerThanBudget() || !c.MayRestart(v)):
		return 0
	case c.terms.TakesOneByOne || !v.breaksBudget():
		return open
	case c.terms.BreaksBudgets:
		return open & forOwners
	}
	return 0
}

// WithinBudgets returns those of some victims that may go together now. None of them must be taken.
func WithinBudgets(victims []*Victim) (within []*Victim) {
	for _, v := range victims {
		if BreachOf(append(within, v)...) == 0 {
			within = append(within, v)
		}
	}
	return within
}

// countAway tells a victim's sets that it has gone (+1) or come back (-1).
func (v *Victim) countAway(change int) {
	for _, lost := range v.absences {
		lost.set.Away += change * lost.tasks
	}
}
