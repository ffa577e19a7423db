package referee

import (
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

var (
	higherIsServedFirst = newCheck("scopes: a higher priority is served before a lower one of another role", 3)
	scopeIsServed       = newCheck("scopes: no request waits that lower priorities of its scope could make room for", 5)
	scopeGivesCause     = newCheck("scopes: a task goes to no lower priority of its scope but an owner", 10)
	scopeYieldsLowest   = newCheck("scopes: a scope yields its lowest priority to an outsider", 1)
)

// scopeOf returns the highest scope that has a role, or else the role itself.
func (s Scenario) scopeOf(role string) string {
	for _, scope := range s.Scopes {
		if scope == "" || resources.RoleWithin(role, scope) {
			role = scope
		}
	}
	return role
}

// shareScope reports whether the priorities of two jobs are compared, as they always are within a role.
func (r *referee) shareScope(a, b *job) bool {
	return r.scenario.scopeOf(a.Role) == r.scenario.scopeOf(b.Role)
}

func (r *referee) outranks(a, b *job) bool { return r.shareScope(a, b) && a.Priority > b.Priority }

// outranksOtherRole is outranks where only a scope makes it so.
func (r *referee) outranksOtherRole(a, b *job) bool { return a.Role != b.Role && r.outranks(a, b) }

// scopePermits lets lower priorities go as far as their roles keep their guarantees.
func (r *referee) scopePermits(s start, victims, remaining []*task) bool {
	for _, v := range victims {
		if !r.outranks(s.job, v.job) || !r.keepsGuarantees(v, s.job.Role, remaining) {
			return false
		}
	}
	return true
}

// keepsGuarantees reports whether the remaining tasks fill the guarantees that shield a task from another role.
func (r *referee) keepsGuarantees(v *task, other string, remaining []*task) bool {
	for _, level := range r.levelsApart(v.job.Role, other) {
		use := r.use(level.Name, notLeaving(remaining))
		if slices.ContainsFunc(quotaNames, func(n Name) bool { return use[n] < level.Guarantee[n] }) {
			return false
		}
	}
	return true
}

// checkScopeOrder is about a cycle that has served one of two rivals, and in which either could have started.
func (r *referee) checkScopeOrder(o outcome) {
	_, isCycle := o.Event.(allocator.Allocate)
	if !isCycle || len(o.offered) == 0 || r.statsBefore.Reclaims > 0 || r.features.Has(LostOffers) {
		return
	}
	before := without(r.tasks, o.offered)
	for _, j := range r.waiters() {
		isAboveIt := func(t *task) bool { return r.outranksOtherRole(t.job, j) }
		if slices.ContainsFunc(o.offered, isAboveIt) && r.canStartSomehow(j, before) {
			r.verdicts.cases[higherIsServedFirst]++
		}
		lower := filter(o.offered, func(t *task) bool {
			mayGoFirst := r.ownsAnything(t.job.Role) || t.job.awaitsReplacement() || r.isBooked(t.job)
			mayBeGuest := t.job.Revocable && t.job.SaveEvery > 0 && r.hasHeldRoom(t.agent)
			return r.outranksOtherRole(j, t.job) && !mayGoFirst && !mayBeGuest
		})
		if len(lower) > 0 && !r.grows(j) && r.statsBefore.Holds == 0 && !r.bookingsBind(j) {
			r.judge(higherIsServedFirst, !r.canStartSomehow(j, without(r.tasks, lower)),
				"%v are offered, and %v waits", lower, j)
		}
	}
}

// mayStandIn reports whether a task's role is one that could have yielded in place of a victim's.
func (r *referee) mayStandIn(t, v *task, victims []*task, claimants []*job) bool {
	if t.job.Role == v.job.Role {
		return true
	}
	if !r.shareScope(t.job, v.job) || r.features.Has(Limits|Reservations) { // what was short may have been quota
		return false
	}
	remaining := without(without(r.tasks, victims), []*task{t})
	return !slices.ContainsFunc(claimants, func(j *job) bool {
		return r.shareScope(j, v.job) || !r.keepsGuarantees(t, j.Role, remaining)
	})
}
