package referee

import (
	"slices"

	"github.com/allot/allot/resources"
)

// ground is a reason to evict for a job. Each is stated so narrowly that any reading of the promises would grant it.
type ground struct {
	check *check
	// spares lets the spare tasks go of the role's elastic gangs that have the job's priority. Lower priorities always may.
	spares bool
	// breaksBudgets lets other roles lose more of a set than its MaxAway, and ignoresBudgets the job's own too.
	breaksBudgets, ignoresBudgets bool
	// permits reports whether tasks of other roles may go for a start, after which the remaining tasks are left.
	// It is nil if none may. More victims of other roles never turn its no into a yes.
	permits func(s start, victims, remaining []*task) bool
}

// grounds returns those that are worth trying for a job.
func (r *referee) grounds(j *job) (grounds []ground) {
	own := filter(r.tasks, func(t *task) bool { return t.job.Role == j.Role && t.job != j && !r.grows(j) })
	if slices.ContainsFunc(own, func(t *task) bool { return t.job.Priority < j.Priority }) {
		grounds = append(grounds, ground{check: priorityIsServed})
	}
	if slices.ContainsFunc(own, func(t *task) bool { return t.job.Priority == j.Priority && t.job.MinCount > 0 }) {
		grounds = append(grounds, ground{check: spareTasksYield, spares: true})
	}
	if r.features.Has(Reservations) {
		return grounds
	}
	hasGoneRound := r.hasGoneRound(j.Role)
	if !hasGoneRound && !r.grows(j) && slices.ContainsFunc(r.tasks, func(t *task) bool { return r.outranksOtherRole(j, t.job) }) {
		grounds = append(grounds, ground{check: scopeIsServed, spares: true, permits: r.scopePermits})
	}
	if r.ownsAnything(j.Role) {
		grounds = append(grounds, ground{
			check: guaranteeIsDelivered, spares: true, breaksBudgets: true, permits: r.guaranteePermits,
		})
	}
	if hasGoneRound {
		return grounds
	}
	return append(grounds, ground{check: dueIsDelivered, spares: true, permits: r.duePermits(r.alloc.Dues())})
}

// mostRounds is how often a role may lose tasks and take others while nothing else happens.
const mostRounds = 4

// hasGoneRound reports whether promise 7 may have left a role no ground against others but its guarantee.
func (r *referee) hasGoneRound(role string) bool {
	return slices.ContainsFunc(r.jobs, func(j *job) bool { return j.Role == role && r.evictions.sinceCalm[j] > mostRounds })
}

// scarceNames returns those of a need that the cluster can run out of, without models.
func (r *referee) scarceNames(need Amounts) []Name {
	return filter([]Name{CPUs, GPUs}, func(n Name) bool { return need[n] > 0 && (n == GPUs || r.features.Has(ScarceCPUs)) })
}

func (r *referee) guaranteePermits(s start, victims, remaining []*task) bool {
	for _, j := range jobsOf(victims) {
		if !r.staysWithinGuarantee(r.levelsApart(s.job.Role, j.Role)[0], s, remaining) {
			return false
		}
	}
	return r.areAboveGuarantees(s, victims, remaining)
}

// staysWithinGuarantee reports whether a start only takes what a level of its role is still owed.
func (r *referee) staysWithinGuarantee(level Role, s start, remaining []*task) bool {
	after := r.usageOf(remaining).add(s.job.Role, s.need)
	was, is := r.committed(level, r.usageOf(remaining)), r.committed(level, after)
	for _, n := range quotaNames {
		isOwed := is[n] == was[n] && (level.Name == s.job.Role || is[n] <= level.Guarantee[n])
		switch {
		case isOwed, s.need[n] == 0:
		case n == CPUs && s.need[GPUs] > 0 && r.gpusBringCPUs(after.under(level.Name)):
		case n != CPUs && n != GPUs && !r.hasQuotaOn(n):
		default:
			return false
		}
	}
	return true
}

// gpusBringCPUs reports whether a use has no larger part of the cpus than of the GPUs, and nobody is guaranteed cpus.
func (r *referee) gpusBringCPUs(use Amounts) bool {
	total := r.total()
	return !r.features.Has(ScarceCPUs) || !r.hasQuotaOn(CPUs) && use[CPUs]*total[GPUs] <= use[GPUs]*total[CPUs]
}

// areAboveGuarantees reports whether each role is above its guarantee of all that it loses, in whatever order it does.
func (r *referee) areAboveGuarantees(s start, victims, remaining []*task) bool {
	for _, j := range jobsOf(victims) {
		for _, level := range r.levelsApart(j.Role, s.job.Role) {
			least, _ := r.extremes(filter(victims, func(t *task) bool { return resources.RoleWithin(t.job.Role, level.Name) }))
			beforeLast := r.use(level.Name, notLeaving(remaining)).plus(least)
			for _, n := range quotaNames {
				if least[n] > 0 && beforeLast[n] <= level.Guarantee[n] {
					return false
				}
			}
			// Promise 15: a guarantee of GPUs brings cpus, which shields a task that has nothing else.
			brought := Amounts{CPUs: beforeLast[CPUs], GPUs: level.Guarantee[GPUs]}
			if shapeOf(j.parts)[GPUs] == 0 && r.features.Has(ScarceCPUs) && r.gpusBringCPUs(brought) {
				return false
			}
		}
	}
	return true
}

// duePermits lets a role take up to its due from roles that keep theirs, and that do not fall below it.
func (r *referee) duePermits(dues map[string]resources.Quantities) func(start, []*task, []*task) bool {
	past := map[string]float64{}
	for _, role := range r.roles {
		past[role.Name] = r.status(role.Name).PastShare
	}
	return func(s start, victims, remaining []*task) bool {
		takers, givers := r.usageOf(remaining).add(s.job.Role, s.need), r.usageOf(notLeaving(remaining))
		for _, j := range jobsOf(victims) {
			if r.outranks(j, s.job) {
				return false
			}
			mine, theirs := r.levelsApart(s.job.Role, j.Role), r.levelsApart(j.Role, s.job.Role)
			for _, n := range r.scarceNames(s.need) {
				isOver := func(level Role) bool { return takers.under(level.Name)[n] > dues[level.Name].Get(n.String()) }
				isUnder := func(level Role) bool { return givers.under(level.Name)[n] < dues[level.Name].Get(n.String()) }
				if slices.ContainsFunc(mine, isOver) || slices.ContainsFunc(theirs, isUnder) {
					return false
				}
			}
			taker, giver := mine[0], theirs[0]
			taken, kept := r.dominantShare(takers.under(taker.Name)), r.dominantShare(givers.under(giver.Name))
			fallsBelow := kept/giver.Weight < taken/taker.Weight
			if fallsBelow || (kept+past[giver.Name])/giver.Weight < (taken+past[taker.Name])/taker.Weight {
				return false
			}
		}
		return r.areAboveGuarantees(s, victims, remaining)
	}
}

func (r *referee) dominantShare(use Amounts) float64 {
	total := r.total()
	return max(float64(use[CPUs])/float64(total[CPUs]), float64(use[GPUs])/float64(total[GPUs]))
}
