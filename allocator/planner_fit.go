package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/allocator/internal/pack"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

type (
	fitting = place.Fitting[*agent]
	spot    = place.Spot[*agent]
)

// round is one way to try requests.
type round struct {
	line lineKind
	// borrows lets tasks take loans, and ignoresTurns lets a seat have an agent on which it has had its turn.
	borrows, ignoresTurns bool
}

// attempt looks for room for a request's next start. It changes nothing but itself, so the cycle and Explain both use it.
type attempt struct {
	fitting
	planner *planner
	round   round
	taker   taker
	task    place.Task
	// plan is the one whose room the spots are in, or nil.
	plan *plan
	// atBest leaves quota and turns aside, and counts as free what is lent or being left.
	atBest bool
	// wasTurnedAway says that a turn kept it off an agent.
	wasTurnedAway bool
	// chosen is what package pack says of the agent in hand, or zero.
	chosen pack.Choice[*agent]
}

// begin readies the attempt for another request, and reports false if the round is not for it.
func (a *attempt) begin(p *planner, r *request, in round) bool {
	*a = attempt{planner: p, round: in, fitting: fitting{Spots: a.Spots[:0]}}
	a.taker = taker{role: r.seat.role, request: r, limit: orNever(r.TimeLimit)}
	a.task = r.task(in.line == revocableLine)
	a.Task, a.Tasks = &a.task, r.atOnce()
	return in.line != guaranteedLine || p.isAssured(r)
}

// isAssured reports whether a request's next start stays within its role's guarantee, beside what is kept for others.
func (p *planner) isAssured(r *request) bool {
	account, charge := r.seat.role.account, p.chargeOf(r)
	if len(r.plans) == 0 || !account.Covers(charge, nil) {
		return account.CoversBesideKept(charge)
	}
	if slices.ContainsFunc(r.plans, func(pl *plan) bool { return pl.isAssured }) {
		return true
	}
	// Its plan was made while the guarantee was in use, and must not now count against it.
	trial := p.state.ledger.Try()
	defer trial.RollBack()
	trial.Free(account, ledger.Kept, r.plans[0].charge(), resources.Quantities{})
	return account.CoversBesideKept(charge)
}

// fits looks in the room of the request's plans, and then anywhere.
func (a *attempt) fits() bool {
	if a.fitsAsTaker() {
		return true
	}
	if a.round.line != guaranteedLine || a.planner.plans.holds.Len() == 0 {
		return false
	}
	a.taker.isAssured = true // only now, so that holds yield no more than they must
	a.taker.charge = a.planner.chargeOf(a.taker.request)
	return a.fitsAsTaker()
}

func (a *attempt) fitsAsTaker() bool {
	// Plans that evict come first. A task that took their room in the name of a hold would leave them standing, with nothing to come.
	for _, evicts := range [...]bool{true, false} {
		for _, pl := range a.taker.request.plans {
			if pl.evicts == evicts && a.fitsIn(pl) {
				return true
			}
		}
	}
	a.plan = nil
	return a.fitsAnywhere()
}

// fitsIn lets a gang make up on other agents for what is not yet free of its room.
func (a *attempt) fitsIn(pl *plan) bool {
	p, r := a.planner, a.taker.request
	need := place.Need{Size: r.size, Far: true}
	if !r.isWhole() && len(pl.parts) > 0 && !p.now.BoundsOf(&pl.parts[0].agent.view.now).MayFit(&need, 0) {
		return false
	}
	a.plan = pl
	if !a.restart() {
		return false
	}
	for _, pt := range pl.parts {
		a.fill(pt.agent)
	}
	if r.isWhole() && !a.IsComplete() {
		if len(r.Rules) > 0 {
			a.restart() // the rest may not suit the agents so far
		}
		a.fillFromIndex()
	}
	return a.IsComplete()
}

func (a *attempt) fitsAnywhere() bool {
	if a.restart() {
		a.fillFromIndex()
	}
	return a.IsComplete()
}

// fitsOn tries for one task on one agent.
func (a *attempt) fitsOn(ag *agent) bool {
	a.plan = a.taker.ownPlanOn(ag)
	a.taker.isAssured = a.round.line == guaranteedLine
	a.restart()
	a.Tasks = 1
	a.fill(ag)
	return a.IsComplete()
}

// fitsAtBest reports false only if the request cannot start in this line, nor have a loan recalled, until an agent is freed.
func (a *attempt) fitsAtBest() bool {
	s := a.planner.state
	mayLend := s.config.LendIdle && (a.round.line == revocableLine || a.taker.role.top.hasReserved) || !s.lending.agents.IsEmpty()
	if s.ledger.IsEmpty() && !mayLend && !a.wasTurnedAway {
		return false // that is just what has been tried
	}
	a.atBest, a.plan = true, nil
	a.taker.charge = resources.Quantities{} // as the role's own guarantee may come to cover it
	a.taker.isAssured = a.round.line == guaranteedLine
	if a.fitsAnywhere() {
		return true
	}
	// Rules count the tasks of its plans as placed, and so may have kept that search out of the plans' own room.
	r := a.taker.request
	return len(r.Rules) > 0 && slices.ContainsFunc(r.plans, a.fitsIn)
}

// restart drops the spots so far and takes a fresh budget. It reports false if that is sure to be too small.
func (a *attempt) restart() bool {
	p, s := a.planner, a.planner.state
	a.Spots = a.Spots[:0]
	a.Budget = place.Budget{}
	a.Rules = a.taker.request.rulesForStart(a.plan)
	switch {
	case a.atBest:
		a.Budget.Loans = s.exposure
		return true
	case s.ledger.IsEmpty():
		return true
	}
	var b ledger.Budget
	if a.plan != nil {
		p.fillBudgetOf(&b, a.plan)
	} else {
		p.fillBudget(&b, &a.taker, true)
	}
	a.Budget = place.Budget{Bounded: true, Amount: b.Amount, Entitled: b.Entitled}
	if a.round.borrows {
		a.Budget.Loans = loansWithin(p.loanAllowance(a.taker.role, a.plan), p.chargeOf(a.taker.request), p.loanPoolOf(&a.taker, a.plan))
	}
	return s.work.specialAgents > 0 || b.Amount.Add(a.Budget.Loans).Contains(p.chargeOf(a.taker.request))
}

// fillFromIndex goes through the agents in order, apart from those of the plan in hand.
func (a *attempt) fillFromIndex() {
	p, r := a.planner, a.taker.request
	need := place.Need{Size: r.size, Tasks: int32(a.Tasks - len(a.Spots)), Limit: a.taker.limit}
	need.Far = a.atBest && a.round.line != revocableLine // where what is lent counts as free
	if a.atBest || a.taker.isAssured || a.round.borrows || r.seat.role.plan != nil || r.mayPassAny() {
		need.ReachKeptRoom(p.state.now)
	}
	agents, now := r.agentsIn(&p.now), p.state.now
	if !agents.MayFit(&need, now) || a.mayPack() && a.fillPacked(agents, &need) {
		return
	}
	if len(r.Rules) > 0 {
		a.fillByRules(agents, &need)
		return
	}
	var start uint64
	if config := &p.state.config; config.isShuffled() {
		start = mix.Pair(mix.Pair(config.Seed, r.serial), uint64(r.waiting))
	}
	agents.Each(&need, now, start, func(ag *agent) bool {
		a.fillUnplanned(ag)
		return !a.IsComplete()
	})
}

// fillUnplanned leaves out the room that the request's plans have on ag.
func (a *attempt) fillUnplanned(ag *agent) {
	if a.plan == nil && (a.atBest || a.taker.ownPlanOn(ag) == nil) || a.plan != nil && a.plan.partOn(ag) == nil {
		a.fill(ag)
	} else if a.plan == nil {
		a.fillAsOutsider(ag)
	}
}

// fillAsOutsider is for a task beyond those that the request's plans on ag are for.
func (a *attempt) fillAsOutsider(ag *agent) {
	outsider := a.taker
	outsider.request = nil
	a.fillFor(ag, &outsider)
}

func (a *attempt) fill(ag *agent) { a.fillFor(ag, &a.taker) }

func (a *attempt) fillFor(ag *agent, t *taker) {
	if a.IsComplete() || !a.mayUse(ag) {
		return
	}
	room := a.roomOn(ag, t)
	if a.chosen.Tasks == 0 {
		a.Fill(ag, room)
		return
	}
	a.task.Device = deviceLike(a.chosen.From, room.Resources)
	a.FillUpTo(ag, room, a.chosen.Tasks)
}

// mayUse reports whether constraints, filters and turns let the request onto an agent.
func (a *attempt) mayUse(ag *agent) bool {
	r := a.taker.request
	if !r.allows(ag) || ag.refusesTask(r.seat, r.Shape) {
		return false
	}
	if !a.round.ignoresTurns && !a.atBest && ag.hadTurn(r.seat) {
		a.wasTurnedAway = true
		return false
	}
	return true
}

func (a *attempt) roomOn(ag *agent, t *taker) place.Room {
	p, s := a.planner, a.planner.state
	room := place.Room{Resources: p.openTo(ag, t)}
	var returning resources.Resources
	if a.atBest && a.round.line != revocableLine {
		returning = p.returningOn(ag)
	}
	if !returning.IsEmpty() {
		room.Resources = p.keptFrom(ag, t).Leaves(ag.free.Add(returning))
	}
	if ag.free.special || !returning.IsEmpty() {
		room.Resources = s.usable(a.taker.request.seat, ag, room.Resources)
	}
	if a.round.borrows || a.atBest && a.round.line == revocableLine && s.config.LendIdle {
		room.Lendable = s.lendable(ag, *t)
	}
	return room
}

// refusesTask reports whether the seat has a filter on ag that a task would fit in. Which ports or
// reservations it would get does not count, so that less room never gets a task past a filter.
func (ag *agent) refusesTask(st *seat, shape resources.Quantities) bool {
	if ag.refusals.Len() == 0 {
		return false
	}
	for _, entry := range ag.refusals.Of(st.number) {
		if entry.Refused.Counts().Contains(shape) {
			return true
		}
	}
	return false
}
