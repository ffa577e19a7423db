package reclaim

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// RecallLoans makes a plan for each request that does not fit, and would once some loans were back.
// Each cycle starts with it.
func (rc *Reclaimer) RecallLoans() {
	rc.loans.steps = 0
	rc.loans.hasRecalled, rc.loans.isUnfinished = false, false
	rc.loans.hasMetBudgets = false
	if rc.books.Lending.IsAnyOut() {
		rc.loans.serve(planner.Guaranteed)
	}
	if rc.books.Lending.HasOwners() {
		rc.loans.serve(planner.Firm)
	}
}

// loanRecall is the search for victims on the ground ForLoan alone. It is for the requests
// that are within their guarantee, or whose role's reservations are lent.
type loanRecall struct {
	*Reclaimer
	line     planner.Line
	failures planner.Failures
	// evictions are for the request that was tried last, and for like ones behind it.
	evictions []eviction
	// breaksBudget says that one of them does.
	breaksBudget bool
	// steps are those of the cycle so far.
	steps                     int
	hasRecalled, isUnfinished bool
	// hasMetBudgets says that a search of the last cycle had replicas among its victims.
	hasMetBudgets bool
}

func (lr *loanRecall) serve(line planner.Line) {
	lr.line = line
	for !lr.mustStop() && lr.planner.FirstOwner(line, lr.try) {
		lr.failures.Forget()
		lr.hasRecalled = lr.hasRecalled || len(lr.evictions) > 0
		lr.evict(lr.evictions)
		lr.plans.LetGoOfEnded()
	}
	if lr.mustStop() && lr.hasRecalled {
		lr.isUnfinished = true
	}
	lr.failures.Forget()
	lr.evictions = nil
}

// mustStop reports whether the cycle has done its share. The next goes on if this one has got somewhere. Otherwise
// it would only fail on the same requests, so the rest are left to the looks, if there are any that serve owners.
func (lr *loanRecall) mustStop() bool {
	return lr.steps > mostSteps && (lr.hasRecalled || lr.books.Settings.PreemptForGuarantee)
}

// HasLoansToRecall reports whether RecallLoans has left some to the next cycle.
func (rc *Reclaimer) HasLoansToRecall() bool { return rc.loans.isUnfinished }

// noteNews is for a change by the host.
// One that moves no resources, such as a replica's being ready, may still free a budget.
func (lr *loanRecall) noteNews() {
	if lr.hasMetBudgets && lr.planner.IsWaiting() {
		lr.books.Work.Changed = true
	}
}

// try reports whether it has found evictions for a request, or must stop.
func (lr *loanRecall) try(r *job.Request) bool {
	if lr.mustStop() {
		lr.evictions = nil
		return true
	}
	if _, isKnown := lr.failures.Of(r); isKnown {
		return false
	}
	owner, isBlocked := lr.ownerFor(r)
	if isBlocked && lr.findVictims(owner) {
		return true
	}
	if isBlocked && owner.Spares != nil {
		owner.Spares = nil
		if !lr.fits(owner) && lr.findVictims(owner) {
			return true
		}
	}
	if !lr.plans.Has(r) {
		lr.failures.Add(r, queue.Untried)
	}
	return false
}

// ownerFor returns the request as a taker, and reports whether it has a start that needs victims and may have them.
func (lr *loanRecall) ownerFor(r *job.Request) (owner *timeline.Taker, isBlocked bool) {
	needsNoVictims := lr.plans.EvictingFor(r) >= r.Starts() || r.AwaitsFirstLaunch() || r.IsBooked()
	if needsNoVictims || lr.restraint.IsBarred(r.Role()) {
		return nil, false
	}
	owner = new(timeline.ForRequest(r))
	owner.Means, owner.Charge = timeline.ByRecall, r.Claim()
	if lr.plans.LacksOwnKeptQuota(r, owner.Charge) || lr.plans.IsBeyondGuarantee(r, timeline.FurtherEviction) {
		return nil, false
	}
	if lr.line == planner.Guaranteed {
		owner.IsAssured, owner.Spares = true, lr.plans.PatientHold()
		return owner, lr.plans.IsAssured(r) && !lr.losesGuaranteeToReplacements(r) && !lr.fits(owner)
	}
	// The line's own test of limits hides only the requests that it has not tried, which in a
	// restored allocator is all.
	return owner, lr.planner.Lines.IsWithinLimits(r) && !lr.fits(owner)
}

// losesGuaranteeToReplacements reports whether a request is within its guarantee only as its role has just lost tasks.
// Their replacements go first, but have neither an offer nor a hold yet.
func (lr *loanRecall) losesGuaranteeToReplacements(r *job.Request) bool {
	var lost resources.Quantities
	for _, other := range lr.requests.Gangs.Replacing() {
		if !r.IsReplacing() && other.Role() == r.Role() && !lr.plans.Has(other) {
			lost = lost.Add(other.Claim().Times(other.Starts()))
		}
	}
	return !lost.IsEmpty() && !r.Role().Account.Covers(r.Claim().Add(lost), nil)
}

// fits reports whether the owner's next start needs no victims.
func (lr *loanRecall) fits(owner *timeline.Taker) bool {
	return lr.fitsAsItIs(owner.Request, lr.line, owner.Spares)
}

// findVictims looks at the first agents that could have room.
// It looks at all if there are more, or if quota is what is lacking.
func (lr *loanRecall) findVictims(owner *timeline.Taker) bool {
	r := owner.Request
	// In a large cluster, what is not near at hand is left to the looks.
	mayStopShort := !lr.isSmall() && lr.books.Settings.PreemptForGuarantee
	most := lendersCompared + r.Waiting()
	if mayStopShort {
		most = lendersCompared/4 + 2*r.AtOnce()
	}
	lenders, areEnough := lr.lendersTo(owner, most, mayStopShort)
	if !areEnough {
		return false
	}
	forOwner := purpose{owner: owner, dues: lr.Dues(), isAutomatic: true}
	// Where a look may take any task for a guarantee, it is for the look to find out that no other victim would do.
	// This is asked before there is a scene, as it makes a trial of its own on the ledger.
	mayBreakBudgets := !lr.books.Settings.PreemptForGuarantee || !lr.plans.IsAssured(r)
	failure := lr.searchIn(lr.newScene(lenders, forOwner), mayBreakBudgets)
	mayDoBetter := len(lenders) >= most || failure == preempt.NoQuota
	// Other loans may do in place of a replica: on agents that were not reached, or on any if they free quota.
	forOwner.isThorough = lr.breaksBudget
	if lr.breaksBudget || !lr.hasFound() && mayDoBetter && !mayStopShort {
		lr.searchIn(lr.wholeScene(forOwner), mayBreakBudgets)
	}
	if owner.IsAssured && slices.ContainsFunc(lr.evictions, lr.mayTakeTooHighAPriority) {
		lr.evictions = nil
	}
	return lr.hasFound()
}

func (lr *loanRecall) hasFound() bool { return slices.ContainsFunc(lr.evictions, lr.isNeeded) }

// mayTakeTooHighAPriority reports whether a victim's scope has a lower priority that no recall can take, and
// preemption can. The choice is then left to that, as the victim would otherwise come back and evict that task too.
func (lr *loanRecall) mayTakeTooHighAPriority(e eviction) bool {
	b := lr.books
	if !b.Settings.PreemptForGuarantee || !lr.requests.HasPriorities() {
		return false
	}
	lr.Census.start(b)
	outranksFirmTaskOf := func(taken *books.Allocation, r *books.Role) bool {
		for entry := range lr.Census.tasksOf(r) {
			al := entry.task
			if entry.outrankedAbove >= taken.Terms().Priority {
				break
			}
			isOldEnough := al.Start() <= b.Now()-b.Settings.MinRunTime
			mayBePreempted := isOldEnough && al.Recalled() == 0 && !al.MustStay()
			if al.Terms().Priority < taken.Terms().Priority && mayBePreempted && !al.MayBeRecalled() {
				return true
			}
		}
		return false
	}
	return slices.ContainsFunc(e.victims, func(v victim) bool {
		if len(v.allocations) == 0 || v.allocations[0].IsLeaving() {
			return false
		}
		taken := v.allocations[0]
		return slices.ContainsFunc(lr.Census.rolesIn(taken.Seat.Role), func(r *books.Role) bool {
			couldYield := r == taken.Seat.Role || r != e.role && !r.AboveGuarantee().IsEmpty()
			return couldYield && outranksFirmTaskOf(taken, r)
		})
	})
}

// searchIn finds evictions for as many starts as it can, and closes the scene. It returns why it found no more.
func (lr *loanRecall) searchIn(sc *scene, mayBreakBudgets bool) (failure preempt.Failure) {
	defer sc.close()
	if lr.books.Settings.PreemptForGuarantee {
		sc.allowSteps()
	}
	owner, r := sc.owner, sc.owner.Request
	lr.evictions, lr.breaksBudget = nil, false
	in := sc.searchFor(r)
	tries := []preempt.Terms{{Grounds: preempt.ForLoan}}
	// Where a look may take any task for a guarantee, it is for the look to find out that only a hung one would do.
	if !lr.books.Settings.PreemptForGuarantee {
		tries = sc.withHung(tries)
	}
	if mayBreakBudgets {
		tries = append(tries, sc.triesBeyondBudgets(tries[0])...)
	}
	// A hold's quota is the request's own, so its tasks do not count against what is left.
	holds := len(lr.plans.Of(r)) - lr.plans.EvictingFor(r)
	for starts, r := range lr.startsFrom(r) {
		if owner.IsAssured && starts >= holds && !owner.Role.Account.CoversBesideKept(owner.Charge) {
			break
		}
		if lr.plans.IsBeyondGuarantee(r, timeline.FurtherEviction) {
			break
		}
		hasDoneItsShare := starts > 0 && lr.steps+sc.Steps > mostSteps
		if hasDoneItsShare || owner.IsAssured && sc.takesFromSiblings() {
			break
		}
		if starts > 0 && (r.HasRules() || r.HasParts()) {
			in = sc.searchFor(r)
		}
		var found preempt.Plan
		if found, failure = firstPlan(in, tries); failure != preempt.Succeeded {
			break
		}
		lr.breaksBudget = lr.breaksBudget || in.Terms().BreaksBudgets
		e := eviction{role: owner.Role, request: r}
		sc.translate(found, &e)
		lr.evictions = append(lr.evictions, e)
	}
	sc.trim(in, lr.evictions)
	lr.steps += sc.Steps
	lr.hasMetBudgets = lr.hasMetBudgets || sc.hasBudgets
	return failure
}

// startsFrom numbers a request's starts that have no victims yet, and then those of the like requests
// behind it. They share one scene, as each costs a look at all plans that evict.
func (lr *loanRecall) startsFrom(first *job.Request) iter.Seq2[int, *job.Request] {
	return func(yield func(int, *job.Request) bool) {
		like := lr.planner.Lines.LikeAfter(first, lr.line, lendersCompared)
		starts := 0
		for _, r := range slices.Insert(like, 0, first) {
			for range r.Starts() - lr.plans.EvictingFor(r) {
				if starts == MaxCount || !yield(starts, r) {
					return
				}
				starts++
			}
		}
	}
}

// takesFromSiblings reports whether the owner's next start would go beyond its due of a guarantee
// that it shares with others. It would soon lose that task to them for their fair share. So that is
// left to preemption, by when they have recalled loans too.
func (sc *scene) takesFromSiblings() bool {
	r, charge := sc.owner.Role, sc.owner.Charge
	if !sc.books.Settings.PreemptForGuarantee || r.Parent == nil || r.Account.Covers(charge, r.Parent.Account) {
		return false
	}
	guarded := amounts.WithoutModels(r.Account.Guarded(charge))
	after := amounts.InNamesOf(sc.role(r).OwnHeld.Add(guarded), guarded)
	return !sc.dues.of(&r.Own).Contains(after)
}
