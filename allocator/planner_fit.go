package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/choose"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/mix"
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
	// borrows is for recallable tasks. They may have the room of particular owners: their reservations, and what is held for their guarantees.
	borrows bool
	// ignoresTurns lets a seat have an agent on which it has had its turn.
	ignoresTurns bool
}

// attempt looks for room for a request's next start. It changes nothing but itself, so the cycle and Explain both use it.
type attempt struct {
	choose.Start[*agent]
	planner *planner
	round   round
	taker   taker
	task    place.Task
	// plan is the one whose room the spots are in, or nil.
	plan *plan
	// atBest leaves quota and turns aside, and counts on all that it could borrow.
	atBest bool
	// wasTurnedAway says that a turn kept it off an agent.
	wasTurnedAway bool
}

// begin readies the attempt for another request, and reports false if the round is not for it.
func (a *attempt) begin(p *planner, r *request, in round) bool {
	spots := a.Spots[:0]
	*a = attempt{planner: p, round: in}
	a.Spots = spots
	a.taker = taker{role: r.seat.role, request: r, limit: orNever(r.TimeLimit)}
	a.task = r.task(in.line == revocableLine)
	a.Task, a.Tasks = &a.task, r.AtOnce()
	switch {
	case p.awaitsFirstLaunch(r):
		return false
	case in.borrows:
		return a.borrow()
	case in.line != guaranteedLine:
		return true
	case !p.isAssured(r):
		return false
	}
	a.task.Barred = p.modelsBeyondGuarantee(r)
	if r.evictingPlans() > 0 {
		a.taker.spares = p.patientHold() // which its victims may have been named to spare
	}
	return true
}

// borrow widens the attempt as round.borrows says, and reports false if the request cannot have that.
func (a *attempt) borrow() bool {
	r := a.taker.request
	if !r.isRecallable() {
		return false
	}
	a.task = r.borrowingTask(true)
	a.taker.isBorrowing = a.atBest || !r.seat.role.account.Covers(a.planner.claimOf(r), nil)
	return true
}

// isAssured reports whether a request's next start stays within its role's guarantee, beside what is kept for others.
func (p *planner) isAssured(r *request) bool {
	account, charge := r.seat.role.account, p.claimOf(r)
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
	a.claimGuarantee() // only now, so that holds yield no more than they must
	return a.fitsAsTaker()
}

// claimGuarantee lets the attempt into the room of holds that yield to its guarantee.
func (a *attempt) claimGuarantee() {
	a.taker.isAssured = true
	a.taker.charge = a.planner.claimOf(a.taker.request)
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
	if !r.StartsAsGang() && len(pl.parts) > 0 && !p.agents.BoundsOf(&pl.parts[0].agent.view.now).MayFit(&need, 0) {
		return false
	}
	a.plan = pl
	if !a.restart() {
		return false
	}
	for _, pt := range pl.parts {
		a.fill(pt.agent)
	}
	if r.StartsAsGang() && !a.IsComplete() {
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
	if a.round.line == guaranteedLine {
		a.claimGuarantee()
	}
	a.restart()
	a.Tasks = 1
	a.fill(ag)
	return a.IsComplete()
}

// fitsAtBest reports false only if the request cannot start in this line until an agent is freed.
func (a *attempt) fitsAtBest() bool {
	s, r := a.planner.state, a.taker.request
	mayBorrow := a.round.line == firmLine && r.isRecallable()
	isWatched := r.set != nil && !r.set.watchers.IsEmpty() // see isKeptAwayFrom
	mayHaveBeenBarred := !s.ledger.IsEmpty() || a.wasTurnedAway || isWatched
	mayReachFurther := mayBorrow && a.planner.hasRoomToLend()
	if !mayHaveBeenBarred && !mayReachFurther {
		return false // that is just what has been tried
	}
	a.atBest, a.plan = true, nil
	a.task.Barred, a.taker.spares = nil, nil
	if mayBorrow {
		a.borrow()
	}
	a.taker.charge = resources.Quantities{} // as the role's own guarantee may come to cover it
	a.taker.isAssured = a.round.line == guaranteedLine
	if a.fitsAnywhere() {
		return true
	}
	// Rules count the tasks of its plans as placed, and so may have kept that search out of the plans' own room.
	return len(r.Rules) > 0 && slices.ContainsFunc(r.plans, a.fitsIn)
}

// hasRoomToLend reports false if a round that borrows could start nobody that the others have not.
func (p *planner) hasRoomToLend() bool {
	s := p.state
	return s.work.specialAgents > 0 || p.plans.holds.Len() > 0 && !s.ledger.OwesNothing()
}

// restart drops the spots so far and takes a fresh budget. It reports false if that is sure to be too small.
func (a *attempt) restart() bool {
	p, s, r := a.planner, a.planner.state, a.taker.request
	a.Spots = a.Spots[:0]
	a.Budget = place.Budget{}
	a.Rules = r.rulesForStart(a.plan)
	if a.atBest || s.ledger.IsEmpty() {
		return true
	}
	var b ledger.Budget
	var kept resources.Quantities
	if a.plan != nil {
		p.fillBudgetOf(&b, a.plan)
		kept = a.plan.charge()
	} else {
		p.fillBudget(&b, &a.taker, r.reach())
	}
	a.Budget = place.Budget{Bounded: true, Amount: b.Amount}
	if a.round.borrows && s.work.specialAgents > 0 {
		a.Budget.Limits = r.seat.role.loanAllowance(kept)
	}
	return s.work.specialAgents > 0 || b.Amount.Contains(p.chargeOf(r))
}

// fillFromIndex has package choose find agents for the tasks that have none.
func (a *attempt) fillFromIndex() {
	p, r := a.planner, a.taker.request
	config := &p.state.config
	a.Trial, a.Among, a.Now = a, r.agentsIn(&p.agents.Free), p.state.now
	a.Need = place.Need{Size: r.size, Tasks: int32(a.Tasks - len(a.Spots)), Limit: a.taker.limit}
	if a.mayUseKeptRoom() {
		a.Need.ReachKeptRoom(a.Now)
	}
	if config.isShuffled() {
		a.From = mix.Pair(mix.Pair(config.Seed, r.Serial), uint64(r.Waiting()))
	}
	// At best, all that counts is whether they fit.
	a.MayPack = !a.atBest
	a.AsksCosts = !a.atBest && config.Policy.AgentCost != nil
	p.agents.Fill(&a.Start)
}

// mayUseKeptRoom reports false if no plan but its own could leave the request any room.
func (a *attempt) mayUseKeptRoom() bool {
	r := a.taker.request
	role := r.seat.role
	mayHaveLent := a.planner.state.config.LendIdle && role.ownsReservations()
	isOwner := a.taker.isAssured || mayHaveLent || role.plan != nil
	mayUseOthers := a.round.borrows || r.mayPassAny()
	return a.atBest || isOwner || mayUseOthers
}

// fill puts as many tasks on an agent as fit.
func (a *attempt) fill(ag *agent) {
	if a.IsComplete() {
		return
	}
	if room, mayUse := a.RoomOn(ag); mayUse {
		a.Fill(ag, room)
	}
}
