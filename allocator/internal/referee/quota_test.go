package referee

import (
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

var quotaNames = []Name{CPUs, GPUs, A100s, T4s}

// levels returns a role and its ancestors, from the top down.
func (r *referee) levels(role string) []Role {
	return filter(r.roles, func(level Role) bool { return resources.RoleWithin(role, level.Name) })
}

// levelsApart returns the levels of a role that do not contain another role. The first is where the two compete.
func (r *referee) levelsApart(role, other string) []Role {
	return filter(r.levels(role), func(level Role) bool { return !resources.RoleWithin(other, level.Name) })
}

func (r *referee) children(parent string) []Role {
	return filter(r.roles, func(role Role) bool {
		above, _ := resources.ParentRole(role.Name)
		return above == parent
	})
}

func (r *referee) status(role string) allocator.RoleStatus {
	status, _ := r.alloc.Role(role) // any valid name has one
	return status
}

// use returns what a role and its descendants have of some tasks.
func (r *referee) use(role string, tasks []*task) (use Amounts) {
	for _, t := range tasks {
		if resources.RoleWithin(t.job.Role, role) {
			use = use.plus(r.holding(t).Amounts)
		}
	}
	return use
}

// reserved returns what is reserved to a role and its descendants. It counts against their quota, used or not.
func (r *referee) reserved(role string) (sum Amounts) {
	for _, a := range r.agents {
		if a.Owner != "" && resources.RoleWithin(a.Owner, role) {
			sum = sum.plus(Amounts{CPUs: units(a.ReservedCPUs), GPUs: units(a.ReservedGPUs)}.withModel(a.Model))
		}
	}
	return sum
}

// total returns what the agents have that are not gone.
func (r *referee) total() (sum Amounts) {
	for _, a := range r.agents {
		if !a.gone {
			sum = sum.plus(a.total())
		}
	}
	return sum
}

// usage is what each role without children uses, in fact or in a trial.
type usage map[string]Amounts

func (r *referee) usageOf(tasks []*task) usage {
	u := usage{}
	for _, t := range tasks {
		u.add(t.job.Role, r.holding(t).Amounts)
	}
	return u
}

func (u usage) add(role string, more Amounts) usage {
	u[role] = u[role].plus(more)
	return u
}

// under returns the use of a role with its descendants.
func (u usage) under(role string) (sum Amounts) {
	for leaf, use := range u {
		if resources.RoleWithin(leaf, role) {
			sum = sum.plus(use)
		}
	}
	return sum
}

// committed returns what a role uses, plus what it and its descendants are still owed. The zero Role is the cluster.
func (r *referee) committed(role Role, u usage) Amounts {
	sum := u[role.Name]
	for _, child := range r.children(role.Name) {
		sum = sum.plus(r.committed(child, u))
	}
	for _, model := range modelNames { // what is owed of a model is owed of GPUs too, whatever other models are in use
		sum[GPUs] += max(0, role.Guarantee[model]-sum[model])
	}
	for n, guarantee := range role.Guarantee {
		sum[n] = max(sum[n], guarantee)
	}
	return sum
}

func (r *referee) hasQuotaOn(n Name) bool {
	return slices.ContainsFunc(r.roles, func(role Role) bool { return role.Guarantee[n]+role.Limit[n] > 0 })
}

// start is some tasks of a job that are to start at once, and what they would use.
type start struct {
	job    *job
	wishes []wish
	need   Amounts
}

// wish is one task of a start. If it has a model, it is to get that one.
type wish struct {
	part  *part
	model string
}

func (s start) with(w wish) start {
	s.wishes = append(slices.Clip(s.wishes), w)
	s.need = s.need.plus(w.part.Shape.withModel(w.model))
	return s
}

// starts returns the ways to try for a job's next start. Where quota names models, there is one for each mix of them.
func (r *referee) starts(j *job) []start {
	starts := []start{{job: j}}
	for _, p := range r.nextStart(j) {
		var longer []start
		for _, s := range starts {
			for _, model := range r.modelsToTry(p) {
				last := len(s.wishes) - 1
				if isRepeat := last >= 0 && s.wishes[last].part == p && s.wishes[last].model > model; !isRepeat {
					longer = append(longer, s.with(wish{p, model}))
				}
			}
		}
		starts = longer
	}
	return starts
}

func (r *referee) modelsToTry(p *part) []string {
	if p.Model == "" && p.Shape[GPUs] > 0 && (r.hasQuotaOn(A100s) || r.hasQuotaOn(T4s)) {
		return []string{"A100", "T4"}
	}
	return []string{p.Model}
}

// canStart reports whether there is surely room and quota for a start beside the present tasks.
func (r *referee) canStart(s start, present []*task) bool {
	return r.fits(s, present) && r.hasQuota(s, present)
}

func (r *referee) hasQuota(s start, present []*task) bool {
	if s.job.AsksProtection && !r.isSurelyAssured(s, present) {
		return false
	}
	return r.withinLimits(s, present) && (s.job.Revocable || r.leavesGuarantees(s, present))
}

func (r *referee) canStartSomehow(j *job, present []*task) bool {
	return slices.ContainsFunc(r.starts(j), func(s start) bool { return r.canStart(s, present) })
}

// withinLimits counts reservations twice where they are in use, which errs toward no.
func (r *referee) withinLimits(s start, present []*task) bool {
	return r.withinLimitsOf(r.levels(s.job.Role), s, present)
}

func (r *referee) withinLimitsOf(levels []Role, s start, present []*task) bool {
	after := r.usageOf(present).add(s.job.Role, s.need)
	for _, level := range levels {
		use := after.under(level.Name)
		if !s.job.Revocable { // it must leave what others under the limit are guaranteed
			use = r.committed(level, after)
		}
		use = use.plus(r.reserved(level.Name))
		for n, limit := range level.Limit {
			if limit > 0 && s.need[n] > 0 && use[n] > limit {
				return false
			}
		}
	}
	return true
}

// leavesGuarantees reports whether a start surely needs nothing that is guaranteed to another role.
func (r *referee) leavesGuarantees(s start, present []*task) bool {
	if r.features.Has(Reservations) {
		return !r.features.Has(Guarantees)
	}
	before, after := r.usageOf(present), r.usageOf(present).add(s.job.Role, s.need)
	levels := r.levels(s.job.Role)
	own := levels[len(levels)-1]
	ownBefore, ownAfter := r.committed(own, before), r.committed(own, after)
	all, supply := r.committed(Role{}, after), r.supply(present)
	for _, n := range quotaNames {
		if ownAfter[n] > ownBefore[n] && all[n] > supply[n] {
			return false
		}
	}
	return true
}

// supply returns what the active agents have, and what the present tasks have on the others.
func (r *referee) supply(present []*task) (sum Amounts) {
	for _, a := range r.agents {
		if a.isActive() {
			sum = sum.plus(a.total())
		}
	}
	for _, t := range present {
		if !t.agent.isActive() {
			sum = sum.plus(r.holding(t).Amounts)
		}
	}
	return sum
}
