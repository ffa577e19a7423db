package planner

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// Serve grants the requests of a round in fair order, until none fits.
func (p *Planner) Serve(in *Round) { p.serving.serve(in, nil) }

// GoFirst lets the requests that are ahead of a seat have their say on an agent that
// it is about to be offered. It reports whether any has been granted, or has had room held.
func (p *Planner) GoFirst(rival *books.Seat, ag *books.Agent, rounds []*Round) bool {
	for _, in := range rounds {
		if p.serving.serve(in, rival) {
			return true
		}
	}
	for _, in := range rounds {
		if p.overtaking.holdAheadOf(rival, nil, in, []Spot{{Agent: ag}}) {
			return true
		}
	}
	return false
}

// HasTurnedAway reports whether a turn has kept some request off an agent in this cycle.
func (p *Planner) HasTurnedAway() bool { return p.serving.hasTurnedAway }

// serving takes the next request in fair order that fits, and grants it. It is the seeker of those searches.
type serving struct {
	*Planner
	search  lineSearch
	attempt attempt
	round   Round
	// remembered is the round whose failures each line remembers.
	remembered    [lineCount]*Round
	hasTurnedAway bool
	// hasLackedQuota says that a request may have been passed over for quota since the last retry.
	hasLackedQuota bool
	// hasServedFirst says that the last request to be served was first in its line. The next then mostly fits too.
	hasServedFirst bool
	ahead          queue.Position
	failed         failedTries
}

// quotaBound is the most quota that the requests below a holder could have.
type quotaBound struct {
	isBounded bool
	// amount is for any request, and brief for one that ends within the backfill window.
	amount, brief resources.Quantities
	// role is set once they are all of one, and ceiling when it is first needed after that.
	role    *books.Role
	ceiling *ledger.Ceiling
	// guarantee is the account that the amount is unmet of, beside what is kept. It is nil in other lines.
	guarantee *ledger.Account
}

func (sv *serving) init(p *Planner) {
	sv.Planner = p
	sv.search.Seeker = sv
	sv.search.Remember = true
	sv.failed.init(p)
}

func (sv *serving) reset() {
	sv.remembered = [lineCount]*Round{}
	sv.hasTurnedAway, sv.hasLackedQuota = false, false
	sv.failed.forget()
}

// retry forgets all that has failed in the cycle in progress.
func (sv *serving) retry() {
	sv.Lines.retry()
	sv.failed.forget()
}

// retryForQuota is retry for when there may be more quota, but no more room. A cycle may open
// thousands of holds, so it must not look at every agent again for what has failed for want of room.
func (sv *serving) retryForQuota() {
	if !sv.hasLackedQuota {
		return
	}
	sv.hasLackedQuota = false
	sv.Lines.retry()
	sv.failed.forgetThoseOfQuota()
}

// serve grants the requests of a round, until none fits. If rival is not nil, they are only
// those that are ahead of it in fair order. It reports whether it has granted any.
func (sv *serving) serve(in *Round, rival *books.Seat) (hasGranted bool) {
	sv.hasServedFirst = false
	for sv.Lines.queues[in.Line].Len() > 0 && (!in.Borrows || sv.hasRoomToLend()) {
		r, found := sv.next(in, rival)
		if !found {
			break
		}
		// Those that r is about to overtake may have room held, and r must then look again.
		if !sv.overtaking.holdAheadOf(r.Seat, r, in, sv.attempt.Spots) {
			sv.grantFound(r)
		}
		hasGranted = true
	}
	return hasGranted
}

// grantFound is for the request that the attempt has room for. One that uses up a guarantee makes borrowers of the
// others that drew on it. They may then have room that is held for other guarantees, so they are tried again.
func (sv *serving) grantFound(r *job.Request) {
	sv.failed.beforeChangeOf(r)
	if !sv.round.Borrows {
		sv.grant(&sv.attempt)
		return
	}
	unmet := r.Role().Account.Unmet()
	sv.grant(&sv.attempt)
	if !amounts.InNamesOf(unmet, r.Role().Account.Unmet()).Equal(unmet) {
		sv.retry()
	}
}

// next returns the first request that Try accepts.
func (sv *serving) next(in *Round, rival *books.Seat) (*job.Request, bool) {
	if sv.remembered[in.Line] != in {
		sv.remembered[in.Line] = in
		sv.Lines.queues[in.Line].Retry()
		sv.failed.forget()
	}
	if sv.round != *in {
		sv.failed.forget()
	}
	sv.round = *in
	first := sv.Lines.firstIn(in.Line)
	if sv.hasServedFirst && sv.mayTryWithoutSearch(first, rival) && sv.Try(first) {
		return first, true
	}
	r, found := sv.searchAhead(in, rival)
	sv.hasServedFirst = r == first
	return r, found
}

// mayTryWithoutSearch is for the first of the round's line, which may be nil.
func (sv *serving) mayTryWithoutSearch(first *job.Request, rival *books.Seat) bool {
	if first == nil || rival != nil || sv.round.Line == Revocable {
		return false
	}
	return sv.Lines.entryOf(first, sv.round.Line).State() == queue.Untried
}

// searchAhead is next by a search of the line.
func (sv *serving) searchAhead(in *Round, rival *books.Seat) (*job.Request, bool) {
	var ahead queue.Position
	if rival != nil {
		sv.ahead = sv.Lines.positionOf(&rival.Standing, nil, in.Line, sv.ahead[:0])
		ahead = sv.ahead
	}
	sv.search.States = queue.StatesOf(queue.Untried, queue.NoRoom)
	if in.Line == Revocable && !sv.books.Agents.AnyHasSpecialFree() {
		// Nothing revocable is free, so whatever could start here has started in the firm line. The requests that had
		// no room are still tried on the freed agents, as they would otherwise not hear of those again.
		sv.search.States = queue.StatesOf(queue.NoRoom)
	}
	first, ahead := sv.firstParked(ahead)
	if r, found := sv.search.First(&sv.Lines.queues[in.Line], sv.boundAtTop(), ahead); found || first == nil {
		return r, found
	}
	return first, sv.Try(first) // again, as the search has used the attempt for others
}

// firstParked returns the first of the few parked requests that Try accepts, or
// nil. It also returns the position that any better one must be ahead of.
func (sv *serving) firstParked(ahead queue.Position) (first *job.Request, _ queue.Position) {
	for _, c := range sv.freed.parked {
		mayFit := c.line == sv.round.Line && sv.freed.mayFitParked(c)
		if mayFit && sv.Lines.isAhead(c.request, c.line, ahead) && sv.Try(c.request) {
			first = c.request
			ahead = sv.Lines.positionOf(&first.Seat.Standing, first, c.line, nil)
		}
	}
	return first, ahead
}

func (sv *serving) boundAtTop() quotaBound {
	l := &sv.books.Ledger
	if l.IsEmpty() || sv.round.Line == Guaranteed || sv.takesSpecial() {
		return quotaBound{}
	}
	bound := quotaBound{isBounded: true, brief: l.Surplus().Add(l.Lendable())}
	bound.amount = bound.brief
	if !sv.Plans.IsEmpty() && sv.Plans.Counts().ForRoles == 0 {
		bound.amount = l.SurplusBesideKept(sv.Plans.Idle()).Add(l.Lendable())
	}
	return bound
}

// takesSpecial reports whether tasks may find revocable resources or others' reservations, which no budget bounds.
func (sv *serving) takesSpecial() bool {
	return (sv.round.Line == Revocable || sv.round.Borrows) && sv.books.Agents.AnyHasSpecialFree()
}

// Enter implements queue.Seeker.
func (sv *serving) Enter(s *books.Standing, bound *quotaBound) bool {
	switch r := s.Value.Role; {
	case sv.books.Ledger.IsEmpty() || sv.takesSpecial():
	case s.Kind() == fair.Own:
		*bound = sv.boundOf(r)
	case s.IsTopLevel() && bound.isBounded:
		// At the top, the bound is what no guarantee needs. Below it, the role's own guarantee and reservations count too.
		own := r.Account.Owed().Add(sv.reserved.inReachOf(r))
		bound.amount, bound.brief = bound.amount.Add(own), bound.brief.Add(own)
	}
	bound.noteRole(s)
	return true
}

func (sv *serving) boundOf(r *books.Role) quotaBound {
	if sv.round.Line == Guaranteed {
		return boundOfGuarantee(r)
	}
	var budget ledger.Budget
	r.Account.FillBudget(&budget, ledger.Borrowing)
	extra := sv.reserved.inReachOf(r.Top)
	bound := quotaBound{isBounded: true, brief: budget.Amount.Add(extra)}
	if !sv.Plans.IsEmpty() && sv.Plans.OfRole(r) == nil {
		r.Account.LeaveKept(&budget, sv.Plans.Idle())
	}
	bound.amount = budget.Amount.Add(extra)
	return bound
}

func boundOfGuarantee(r *books.Role) quotaBound {
	unmet := r.Account.UnmetBesideKept()
	return quotaBound{isBounded: true, amount: unmet, brief: unmet, guarantee: r.Account}
}

func (b *quotaBound) covers(need *queue.Need, plans *timeline.Timeline) bool {
	charge := amounts.InPlace(&need.Quota)
	if !b.isBounded || amounts.InPlace(&b.amount).Contains(charge) {
		return true
	}
	if need.HasPlan {
		return b.guarantee.Unmet().Contains(need.Quota)
	}
	return need.Limit != deadline.Never && amounts.InPlace(&b.brief).Contains(charge) && need.Limit <= plans.BackfillWindow()
}

// Admits implements queue.Seeker.
func (sv *serving) Admits(state queue.State, need *queue.Need, bound *quotaBound) bool {
	if state == queue.NoRoom {
		return sv.freed.mayFit(need)
	}
	if bound.barsProtected(need, sv.Plans) {
		return false
	}
	if sv.round.Borrows {
		bound = &quotaBound{isBounded: bound.isBounded, amount: bound.brief} // as a guest may use quota that is kept
	}
	if !bound.covers(need, sv.Plans) {
		// No plan of another request adds to what is left of a guarantee.
		sv.hasLackedQuota = sv.hasLackedQuota || sv.round.Line != Guaranteed
		return false
	}
	return sv.Agents.mayFit(&need.Need)
}

// Try implements queue.Seeker. A request that fails learns what it waits for.
func (sv *serving) Try(r *job.Request) bool {
	if sv.round.Borrows && !r.IsRecallable() {
		return false
	}
	isWoken := sv.Lines.entryOf(r, sv.round.Line).State() == queue.Untried
	if !isWoken && sv.failed.foundNoRoom(r) {
		return false
	}
	state, isKnown := sv.failed.stateOfLike(r)
	if a := &sv.attempt; !isKnown && a.begin(sv.Planner, r, sv.round) {
		if a.fits() {
			return true
		}
		sv.hasTurnedAway = sv.hasTurnedAway || a.wasTurnedAway
		sv.hasLackedQuota = sv.hasLackedQuota || a.mayLackQuota
		if !a.fitsAtBest() {
			state = queue.NoRoom
		}
		sv.failed.add(r, outcome{state, a.mayLackQuota && state != queue.NoRoom})
	}
	if sv.Lines.entryOf(r, sv.round.Line).State() != state {
		sv.Lines.setState(r, sv.round.Line, state)
	}
	return false
}
