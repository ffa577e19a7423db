package referee

import (
	"math"
	"slices"
	"time"
)

var (
	pastCountsAllUse = newCheck("promise 12: past use counts all that ran", 50)
	duesAreFair      = newCheck("promise 12: dues follow guarantees, limits, weights, demand and past use", 10)
)

// pastUse is each role's past share up to a time, by the referee's own count.
type pastUse struct {
	until  time.Duration
	shares map[string]float64
}

// pastShareAt returns what a role's past share comes to, if it keeps what it has until some time.
func (r *referee) pastShareAt(role string, at time.Duration) float64 {
	kept := math.Exp2(-float64(at-r.past.until) / float64(r.config.HalfLife))
	return kept*r.past.shares[role] + (1-kept)*r.dominantShare(r.use(role, r.tasks))
}

func (r *referee) canCountPastUse() bool { return !r.features.Has(Reservations | AgentFailures) }

// countPastUse is called as the clock moves, which is before anything happens at the new time.
func (r *referee) countPastUse() {
	if !r.canCountPastUse() || r.now == 0 {
		return
	}
	for _, role := range r.roles {
		r.past.shares[role.Name] = r.pastShareAt(role.Name, r.now)
	}
	r.past.until = r.now
}

// checkPastUse is called when all has settled. The allocator's figure may be as old as a 64th of the half-life.
func (r *referee) checkPastUse() {
	if !r.canCountPastUse() {
		return
	}
	for _, role := range r.roles {
		fresh, stale := r.past.shares[role.Name], r.pastShareAt(role.Name, r.now-r.config.HalfLife/64)
		if got := r.status(role.Name).PastShare; fresh > 0 {
			ok := got > 0.97*min(fresh, stale)-1e-4 && got < 1.03*max(fresh, stale)+1e-4
			r.judge(pastCountsAllUse, ok, "%s has a past share of %.4f, want %.4f to %.4f", role.Name, got, stale, fresh)
		}
	}
}

// claim is what decides a role's due, as parts of all GPUs.
type claim struct{ least, most, past, weight float64 }

// dueAt returns the role's due if all are raised to one level of weighted share, past use included.
func (c claim) dueAt(level float64) float64 { return min(c.most, max(c.least, level*c.weight-c.past)) }

// checkDues works the dues out where that is plain: roles side by side that compete for GPUs alone, and may all borrow.
func (r *referee) checkDues() {
	const unclear = NestedRoles | ScarceCPUs | Reservations | Models | PortNeeds | PlacementRules | HungVictims
	isFirm := func(j *job) bool { return !j.Revocable && r.features.Has(Guarantees) }
	isOut := func(a *agent) bool { return !a.isActive() || a.hasWindowAhead(r.now) }
	isPlain := !r.features.Has(unclear) && !slices.ContainsFunc(r.jobs, isFirm) && !slices.ContainsFunc(r.agents, isOut)
	if !isPlain || len(r.waiters()) == 0 {
		return
	}
	var claims []claim
	for _, role := range r.roles {
		if limit := role.Limit[GPUs]; limit > 0 && r.use(role.Name, r.tasks)[GPUs] > limit {
			return
		}
		claims = append(claims, r.claimOf(role))
	}
	level, dues := fairLevel(claims), r.alloc.Dues()
	for i, role := range r.roles {
		got, want := dues[role.Name].Get("gpus").Float64(), claims[i].dueAt(level)*r.total()[GPUs].Float64()
		r.judge(duesAreFair, math.Abs(got-want) < 0.05, "%s is due %v GPUs, want %.3f", role.Name, got, want)
	}
}

func (r *referee) claimOf(role Role) claim {
	demand := r.use(role.Name, r.tasks)[GPUs]
	for _, j := range r.waiters() {
		if j.Role == role.Name && r.canStartSomehow(j, nil) {
			for _, p := range j.parts {
				demand += p.Shape.times(p.waiting)[GPUs]
			}
		}
	}
	if role.Limit[GPUs] > 0 {
		demand = min(demand, role.Limit[GPUs])
	}
	total := float64(r.total()[GPUs])
	return claim{float64(role.Guarantee[GPUs]) / total, float64(demand) / total, r.status(role.Name).PastShare, role.Weight}
}

// fairLevel returns the highest level at which the dues add up to no more than the whole.
func fairLevel(claims []claim) float64 {
	level := 0.0
	for step := 4.0; step > 1e-9; step /= 2 {
		sum := 0.0
		for _, c := range claims {
			sum += c.dueAt(level + step)
		}
		if sum <= 1+1e-9 {
			level += step
		}
	}
	return level
}
