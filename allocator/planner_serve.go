package allocator

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// serving takes the next request in fair order that fits, and grants it. It is the seeker of those searches.
type serving struct {
	planner *planner
	search  queue.Search[*standing, *request, quotaBound]
	draw    draw
	attempt attempt
	round   round
	// remembered is the round whose failures each line remembers.
	remembered [lineCount]*round
	// anyTurnedAway says that a turn has kept some request off an agent in this cycle.
	anyTurnedAway bool
	ahead         queue.Position
	failures      failures
}

// quotaBound is the most quota that the requests below a holder could have.
type quotaBound struct {
	isBounded bool
	// amount is for any request, and brief for one that ends within the backfill window.
	amount, brief resources.Quantities
}

func (sv *serving) init(p *planner) {
	sv.planner = p
	sv.search.Seeker = sv
	sv.search.Remember = true
	sv.failures = failuresToFit()
}

func (sv *serving) reset() {
	sv.remembered = [lineCount]*round{}
	sv.anyTurnedAway = false
}

// serve grants the requests of a round, until none fits. If rival is not nil, they are only
// those that are ahead of it in fair order. It reports whether it has granted any.
func (sv *serving) serve(in *round, rival *seat) (hasGranted bool) {
	p := sv.planner
	for p.lines[in.line].Len() > 0 && (!in.borrows || p.hasRoomToLend()) {
		r, found := sv.next(in, rival)
		if !found {
			break
		}
		// Those that r is about to overtake may have room held, and r must then look again.
		if !p.holding.holdAheadOf(r.seat, r, in, sv.attempt.Spots) {
			p.grantTasks(r, &sv.attempt)
		}
		hasGranted = true
	}
	return hasGranted
}

// next returns the first request that Try accepts.
func (sv *serving) next(in *round, rival *seat) (*request, bool) {
	p, s := sv.planner, sv.planner.state
	line := &p.lines[in.line]
	if sv.remembered[in.line] != in {
		sv.remembered[in.line] = in
		line.Retry()
	}
	sv.round = *in
	defer sv.failures.forget()
	p.redraw()
	var ahead queue.Position
	if rival != nil {
		sv.ahead = p.positionOf(&rival.standing, nil, in.line, sv.ahead[:0])
		ahead = sv.ahead
	}
	sv.search.States = queue.StatesOf(queue.Untried, queue.NoRoom)
	if in.line == revocableLine && s.work.specialAgents == 0 {
		// Nothing revocable is free, so whatever could start here has started in the firm line. The requests that had
		// no room are still tried on the freed agents, as they would otherwise not hear of those again.
		sv.search.States = queue.StatesOf(queue.NoRoom)
	}
	first, ahead := sv.firstParked(ahead)
	if r, found := sv.search.First(line, sv.boundAtTop(), ahead); found || first == nil {
		return r, found
	}
	return first, sv.Try(first) // again, as the search has used the attempt for others
}

// firstParked returns the first of the few parked requests that Try accepts, or
// nil. It also returns the position that any better one must be ahead of.
func (sv *serving) firstParked(ahead queue.Position) (first *request, _ queue.Position) {
	p := sv.planner
	for _, c := range p.freed.parked {
		mayFit := c.line == sv.round.line && p.mayFitParked(c)
		if mayFit && p.isAhead(c.request, c.line, ahead) && sv.Try(c.request) {
			first = c.request
			ahead = p.positionOf(&first.seat.standing, first, c.line, nil)
		}
	}
	return first, ahead
}

func (sv *serving) boundAtTop() quotaBound {
	p, s := sv.planner, sv.planner.state
	if s.ledger.IsEmpty() || sv.round.line == guaranteedLine || sv.takesSpecial() {
		return quotaBound{}
	}
	a := quotaBound{isBounded: true, brief: s.ledger.Surplus().Add(s.ledger.Lendable())}
	a.amount = a.brief
	if p.plans.forRoles == 0 && !p.plans.isEmpty() {
		a.amount = s.ledger.SurplusBesideKept(p.plans.idle).Add(s.ledger.Lendable())
	}
	return a
}

// takesSpecial reports whether tasks may find revocable resources or others' reservations, which no budget bounds.
func (sv *serving) takesSpecial() bool {
	return (sv.round.line == revocableLine || sv.round.borrows) && sv.planner.state.work.specialAgents > 0
}

// Enter implements queue.Seeker.
func (sv *serving) Enter(st *standing, a *quotaBound) bool {
	p, r := sv.planner, st.Value.role
	switch {
	case p.state.ledger.IsEmpty() || sv.takesSpecial():
	case st.Kind() == fair.Own:
		*a = sv.boundOf(r)
	case st.isTopLevel() && a.isBounded:
		// At the top, the bound is what no guarantee needs. Below it, the role's own guarantee and reservations count too.
		own := r.account.Owed().Add(r.reservedInReach)
		a.amount, a.brief = a.amount.Add(own), a.brief.Add(own)
	}
	return true
}

func (sv *serving) boundOf(r *role) quotaBound {
	p := sv.planner
	if sv.round.line == guaranteedLine {
		return boundOfGuarantee(r)
	}
	var b ledger.Budget
	r.account.FillBudget(&b, ledger.Borrowing)
	extra := r.top.reservedInReach
	a := quotaBound{isBounded: true, brief: b.Amount.Add(extra)}
	if !p.plans.isEmpty() && r.plan == nil {
		r.account.LeaveKept(&b, p.plans.idle)
	}
	a.amount = b.Amount.Add(extra)
	return a
}

func boundOfGuarantee(r *role) quotaBound {
	unmet := r.account.UnmetBesideKept()
	return quotaBound{isBounded: true, amount: unmet, brief: unmet}
}

func (a *quotaBound) covers(need *queue.Need, p *planner) bool {
	quota := amounts.InPlace(&need.Quota)
	if !a.isBounded || amounts.InPlace(&a.amount).Contains(quota) {
		return true
	}
	return need.Limit != place.Never && amounts.InPlace(&a.brief).Contains(quota) && need.Limit <= p.backfillWindow()
}

// Admits implements queue.Seeker.
func (sv *serving) Admits(state queue.State, need *queue.Need, a *quotaBound) bool {
	p := sv.planner
	if state == queue.NoRoom {
		return p.mayFitFreed(need)
	}
	return a.covers(need, p) && p.agents.Free.All().MayFit(&need.Need, p.state.now)
}

// mayFitFreed reports false only if the tasks of need do not all fit, or none does on a freed agent.
func (p *planner) mayFitFreed(need *queue.Need) bool {
	const few = 8 // more are not worth asking one by one
	switch {
	case need.Classes&p.freed.classes == 0:
		return false
	case len(p.freed.agents) > few:
		return p.agents.Free.All().MayFit(&need.Need, p.state.now)
	}
	for _, ag := range p.freed.agents {
		if ag != nil && p.agents.BoundsOf(&ag.view.now).MayFit(&need.Need, p.state.now) {
			return need.Tasks == 1 || p.agents.Free.All().MayFit(&need.Need, p.state.now)
		}
	}
	return false
}

// Try implements queue.Seeker. A request that fails learns what it waits for.
func (sv *serving) Try(r *request) bool {
	p, a := sv.planner, &sv.attempt
	if sv.round.borrows && !r.isRecallable() {
		return false
	}
	state, isKnown := sv.failures.of(r)
	if !isKnown && a.begin(p, r, sv.round) {
		if a.fits() {
			return true
		}
		sv.anyTurnedAway = sv.anyTurnedAway || a.wasTurnedAway
		if !a.fitsAtBest() {
			state = queue.NoRoom
		}
		sv.failures.addUnplanned(r, state)
	}
	if e := r.entries[sv.round.line]; e.Wait().State != state {
		e.SetWait(p.waitOf(r, sv.round.line, state))
	}
	return false
}

// goFirst lets the requests that are ahead of a seat have their say on an agent that
// it is about to be offered. It reports whether any has been granted, or has had room held.
func (p *planner) goFirst(rival *seat, ag *agent, rounds []*round) bool {
	for _, in := range rounds {
		if p.serving.serve(in, rival) {
			return true
		}
	}
	for _, in := range rounds {
		if p.holding.holdAheadOf(rival, nil, in, []spot{{Agent: ag}}) {
			return true
		}
	}
	return false
}
