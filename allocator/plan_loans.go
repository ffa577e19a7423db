package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/queue"
)

// lendersCompared is how many agents a recall chooses among at first, beyond the number of tasks.
const lendersCompared = 128

// loanRecall is the search for victims that each cycle starts with, on the ground ForLoan alone. It is for the requests
// that are within their guarantee, or whose role's reservations are lent. It is the seeker of the searches for those.
type loanRecall struct {
	planner  *planner
	search   queue.Search[*standing, *request, quotaBound]
	line     lineKind
	failures failures
	// evictions are for the request that was tried last.
	evictions []eviction
}

func (lr *loanRecall) init(p *planner) {
	lr.planner = p
	lr.search.Seeker = lr
	lr.failures = failuresToFit()
	lr.search.States = queue.StatesOf(queue.Untried, queue.NoRoom)
}

// serve makes a plan for each request that does not fit, and would once some loans were back.
func (lr *loanRecall) serve() {
	lending := &lr.planner.state.lending
	if lending.isAnyOut() {
		lr.serveLine(guaranteedLine)
	}
	if len(lending.reserved) > 0 {
		lr.serveLine(firmLine)
	}
}

func (lr *loanRecall) serveLine(kind lineKind) {
	p := lr.planner
	lr.line = kind
	for p.lines[kind].Len() > 0 {
		p.redraw()
		_, found := lr.search.First(&p.lines[kind], quotaBound{}, nil)
		lr.failures.forget()
		if !found {
			break
		}
		p.evict(lr.evictions)
		p.letGoOfEndedPlans()
	}
	lr.evictions = nil
}

// Enter implements queue.Seeker.
func (lr *loanRecall) Enter(st *standing, a *quotaBound) bool {
	r := st.Value.role
	if lr.line == firmLine {
		return r.top.hasReserved && (st.Kind() == fair.Branch || r.ownsReservations())
	}
	if st.Kind() == fair.Own {
		*a = boundOfGuarantee(r)
	}
	return true
}

// Admits implements queue.Seeker.
func (lr *loanRecall) Admits(_ queue.State, need *queue.Need, a *quotaBound) bool {
	p := lr.planner
	return a.covers(need, p) && p.returning.All().MayFit(&need.Need, p.state.now)
}

// Try implements queue.Seeker.
func (lr *loanRecall) Try(r *request) bool {
	if _, isKnown := lr.failures.of(r); isKnown {
		return false
	}
	owner, isBlocked := lr.ownerFor(r)
	if isBlocked && lr.findVictims(owner) {
		return true
	}
	if isBlocked && owner.spares != nil {
		owner.spares = nil
		if !lr.fits(r, nil) && lr.findVictims(owner) {
			return true
		}
	}
	lr.failures.addUnplanned(r, queue.Untried)
	return false
}

// ownerFor returns the request as a taker, and reports whether it has a start that needs victims and may have them.
func (lr *loanRecall) ownerFor(r *request) (owner *taker, isBlocked bool) {
	p, role := lr.planner, r.seat.role
	if role.proof.isAwaited || r.evictingPlans() == r.Starts() || p.awaitsFirstLaunch(r) {
		return nil, false
	}
	owner = &taker{role: role, request: r, limit: orNever(r.TimeLimit), charge: p.claimOf(r)}
	if r.lacksOwnKeptQuota(owner.charge) {
		return nil, false
	}
	if lr.line == guaranteedLine {
		owner.isAssured, owner.spares = true, p.patientHold()
		return owner, p.isAssured(r) && !lr.fits(r, owner.spares)
	}
	// The gate hides only requests of which the line knows nothing, and a restored allocator knows nothing of any.
	_, isWithinLimits := p.gateFirm(&role.top.branch, queue.Untried, p.waitOf(r, firmLine, queue.Untried).Quota)
	return owner, isWithinLimits && !lr.fits(r, nil)
}

// fits reports whether the request's next start needs no more victims, if it spares a hold, which may be nil.
func (lr *loanRecall) fits(r *request, spared *plan) bool {
	if r.evictingPlans() > 0 {
		return false
	}
	p := lr.planner
	var a attempt
	a.begin(p, r, round{line: lr.line, ignoresTurns: true})
	a.taker.spares = spared
	if a.fits() {
		return true
	}
	borrowing := round{line: firmLine, borrows: true, ignoresTurns: true}
	return p.hasRoomToLend() && a.begin(p, r, borrowing) && a.fits()
}

// findVictims looks at the first agents that could have room. It looks at all if there are more, or if quota is what is lacking.
func (lr *loanRecall) findVictims(owner *taker) bool {
	p, r := lr.planner, owner.request
	most := lendersCompared + r.Waiting()
	lenders, slots := p.lendersTo(r, most)
	if slots < r.AtOnce() {
		return false
	}
	terms := sceneTerms{owner: owner, dues: p.dues(), isAutomatic: true}
	failure := lr.searchIn(p.newScene(lenders, terms))
	if !lr.hasFound() && (len(lenders) == most || failure == preempt.NoQuota) {
		lr.searchIn(p.wholeScene(terms))
	}
	if owner.isAssured && slices.ContainsFunc(lr.evictions, p.mayTakeTooHighAPriority) {
		lr.evictions = nil
	}
	return lr.hasFound()
}

// mayTakeTooHighAPriority reports whether a victim's role has a lower priority that no recall can take, and preemption can.
// The choice is then left to preemption, as the victim would otherwise come back and evict that task too.
func (p *planner) mayTakeTooHighAPriority(e eviction) bool {
	s := p.state
	if !s.config.PreemptForGuarantee || !p.preemption.hasPriorities {
		return false
	}
	outranksFirmTask := func(victim *allocation) bool {
		for al := range victim.seat.allocations.All() {
			isOldEnough := al.start <= s.now-s.config.MinRunTime
			mayBePreempted := isOldEnough && al.recalled == 0 && !al.isProtected()
			if al.priority < victim.priority && mayBePreempted && !al.mayBeRecalled() {
				return true
			}
		}
		return false
	}
	return slices.ContainsFunc(e.victims, func(c candidate) bool {
		return len(c.allocations) > 0 && !c.allocations[0].isLeaving() && outranksFirmTask(c.allocations[0])
	})
}

func (lr *loanRecall) hasFound() bool { return slices.ContainsFunc(lr.evictions, eviction.isNeeded) }

// lendersTo returns at most that many agents on which a task would fit once the loans there were back, and how many tasks in all.
func (p *planner) lendersTo(r *request, most int) (lenders []*agent, slots int) {
	s, task := p.state, r.task(false)
	isLent := func(al *allocation) bool { return al.borrowsFrom(r.seat.role) }
	r.agentsIn(&p.returning).Each(&place.Need{Size: r.size}, s.now, 0, func(ag *agent) bool {
		if !r.allows(ag) {
			return true
		}
		if fit := task.Count(s.usable(r.seat, ag, ag.freeWithout(isLent)), r.AtOnce()); fit > 0 {
			lenders = append(lenders, ag)
			slots += fit
		}
		return len(lenders) < most
	})
	return lenders, slots
}

// searchIn makes plans for as many starts as it can, and closes the scene. It returns why it made no more.
func (lr *loanRecall) searchIn(sc *scene) (failure preempt.Failure) {
	defer sc.close()
	owner, r := sc.owner, sc.owner.request
	lr.evictions = nil
	search := sc.searchFor(r, r.task(false))
	tries := []preempt.Terms{{Grounds: preempt.ForLoan}}
	// Where a look may take any task for a guarantee, it is for the look to find out that only a hung one would do.
	if !lr.planner.state.config.PreemptForGuarantee {
		tries = sc.withHung(tries)
	}
	// A hold's quota is the request's own, so its tasks do not count against what is left.
	holds := len(r.plans) - r.evictingPlans()
	for starts := range min(r.Starts()-r.evictingPlans(), maxReclaimCount) {
		if owner.isAssured && starts >= holds && !owner.role.account.CoversBesideKept(owner.charge) {
			break
		}
		if owner.isAssured && sc.takesFromSiblings(owner) {
			break
		}
		if starts > 0 && len(r.Rules) > 0 {
			search = sc.searchFor(r, r.task(false))
		}
		var found preempt.Plan
		if found, failure = firstPlan(search, tries, r.AtOnce()); failure != preempt.Succeeded {
			break
		}
		e := eviction{role: owner.role, request: r}
		sc.translate(found, &e)
		lr.evictions = append(lr.evictions, e)
	}
	sc.trim(search, lr.evictions)
	return failure
}

// takesFromSiblings reports whether an owner's next start would go beyond its due of a guarantee that it shares with others. It would
// soon lose that task to them for their fair share. So that is left to preemption, by when they have had loans recalled too.
func (sc *scene) takesFromSiblings(owner *taker) bool {
	r := owner.role
	if !sc.planner.state.config.PreemptForGuarantee || r.parent == nil || r.account.Covers(owner.charge, r.parent.account) {
		return false
	}
	guarded := amounts.WithoutModels(r.account.Guarded(owner.charge))
	after := amounts.InNamesOf(sc.role(r).OwnHeld.Add(guarded), guarded)
	return !sc.dues.of(&r.own).Contains(after)
}
