package referee

import (
	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

var (
	protectedNeverBorrows = newCheck("protected requests: one starts only within its role's guarantee", 10)
	launchesAreProtected  = newCheck("protected requests: every launch for one is protected", 10)
	guaranteeIsExplained  = newCheck("protected requests: Explain says whether one is beyond the guarantee", 10)
	oversizedHoldsNothing = newCheck("protected requests: one that exceeds the whole guarantee holds nothing", 10)
)

func onlyProtected(tasks []*task) []*task {
	return filter(tasks, func(t *task) bool { return t.job.Protected })
}

// isSurelyAssured reports whether a start and its role's protected tasks are within the role's own guarantee.
func (r *referee) isSurelyAssured(s start, present []*task) bool {
	levels := r.levels(s.job.Role)
	isPlain := !r.features.Has(Reservations) && !s.job.needsPorts()
	return isPlain && r.staysWithinGuarantee(levels[len(levels)-1], s, onlyProtected(present))
}

// ownedBy returns all that a job's role can draw on: its guarantee, what those above it have beside their children's,
// and its reservations.
func (r *referee) ownedBy(j *job, of Name) resources.Scalar {
	owned := r.reserved(j.Role)[of]
	for _, level := range r.levels(j.Role) {
		owned += level.Guarantee[of]
		for _, child := range r.children(level.Name) {
			owned -= child.Guarantee[of]
		}
	}
	return owned
}

// isSurelyBeyond reports whether some more GPUs would take the protected tasks of a job's role beyond that.
// Where they have too many of one guaranteed model already, the guarantee of another still stands.
func (r *referee) isSurelyBeyond(j *job, more Amounts, present []*task) bool {
	used := r.use(j.Role, onlyProtected(present))
	hasTooMany := func(model Name) bool { return r.hasQuotaOn(model) && used[model] > r.ownedBy(j, model) }
	return more[GPUs] > 0 && used[GPUs]+more[GPUs] > r.ownedBy(j, GPUs) && !hasTooMany(A100s) && !hasTooMany(T4s)
}

// isOversized reports whether a job asks for protection that its role could never give it.
func (r *referee) isOversized(j *job) bool {
	return j.AsksProtection && r.isSurelyBeyond(j, shapeOf(r.nextStart(j)), nil)
}

func (r *referee) checkProtection(o outcome) {
	earlier := filter(notLeaving(without(r.tasks, o.offered)), func(t *task) bool { return r.bookingOf(t) == nil })
	for _, j := range jobsOf(o.offered) {
		b := r.booking(j.Booking)
		isCovered := b != nil && r.endsWithin(b, j)
		if own := filter(o.offered, func(t *task) bool { return t.job == j }); j.AsksProtection && !isCovered {
			r.judge(protectedNeverBorrows, !r.isSurelyBeyond(j, r.use(j.Role, own), earlier),
				"%v are offered to %v, beside %v", own, j, onlyProtected(earlier))
		}
	}
	if _, isAccept := o.Event.(allocator.AcceptAll); !isAccept {
		return
	}
	for _, t := range r.tasks {
		if t.job.AsksProtection && t.phase == running && t.started == r.now {
			r.judge(launchesAreProtected, r.allocation(t).Protected, "%v is not protected", t)
		}
	}
}

// checkProtectedWaiters is called when all has settled.
func (r *referee) checkProtectedWaiters() {
	for _, j := range filter(r.waiters(), func(j *job) bool { return j.AsksProtection }) {
		why := r.explain(j)
		if why.Has(allocator.NoAgents) {
			continue
		}
		if r.isOversized(j) {
			hasPlan := why.Has(allocator.AwaitsRoom) || why.Has(allocator.AwaitsVictims)
			r.judge(oversizedHoldsNothing, !hasPlan, "%v", why)
		}
		isBeyond := r.isSurelyBeyond(j, shapeOf(r.nextStart(j)), notLeaving(r.tasks))
		isUnclear := func(s start) bool { return !r.isSurelyAssured(s, r.tasks) }
		if isBeyond || len(filter(r.starts(j), isUnclear)) == 0 {
			r.judge(guaranteeIsExplained, why.Has(allocator.BeyondGuarantee) == isBeyond, "%v", why)
		}
	}
}
