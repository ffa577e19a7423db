package planner

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/choose"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Round is one way to try the requests of a line.
type Round struct {
	Line Line
	// Borrows is for recallable tasks. They may have the room of particular
	// owners: their reservations, and what is held for their guarantees.
	Borrows bool
	// IgnoresTurns lets a seat have an agent on which it has had its turn.
	IgnoresTurns bool
}

// attempt looks for room for a request's next start. It changes nothing but itself, so the cycle and Explain both use it.
type attempt struct {
	choose.Start[*books.Agent]
	planner *Planner
	round   Round
	taker   timeline.Taker
	// lead is all the tasks, or the first part of a gang. Task is what each of those needs.
	lead job.Tasks
	task place.Task
	// plan is the one whose room the spots are in, or nil.
	plan *timeline.Plan
	// runsFor is how long an agent must stay up, or zero if none has a window.
	runsFor time.Duration
	// unbookedFor is how long an agent must have no booking, or zero if that does not matter.
	unbookedFor time.Duration
	// atBest leaves quota and turns aside, and counts on all that it could borrow.
	atBest bool
	// savesBudget has the agents with most of the role's reservations tried first, in place of the user's costs.
	savesBudget bool
	// wasTurnedAway says that a turn kept it off an agent.
	wasTurnedAway bool
	// mayLackQuota says that it has had a budget which is too small for its tasks, or for them on some model.
	mayLackQuota bool
}

// begin readies the attempt for another request, and reports false if the round is not for it.
func (a *attempt) begin(p *Planner, r *job.Request, in Round) bool {
	spots := a.Spots[:0]
	*a = attempt{planner: p, round: in}
	a.Spots = spots
	a.taker = timeline.ForRequest(r)
	a.lead = r.Lead()
	if p.books.Agents.AnyHasWindow() {
		a.runsFor = timeline.LimitOf(r)
	}
	a.task = a.lead.Task(in.Line == Revocable)
	a.Task, a.Tasks = &a.task, r.AtOnce()
	switch {
	case r.AwaitsFirstLaunch() || r.IsBooked():
		return false
	case in.Borrows:
		return a.borrow()
	case in.Line != Guaranteed:
		return true
	case !p.Plans.IsAssured(r):
		return false
	}
	a.task.Barred = ModelsBeyondGuarantee(r, &p.books.Totals)
	if p.Plans.EvictingFor(r) > 0 {
		a.taker.Spares = p.Plans.PatientHold() // which its victims may have been named to spare
	}
	return true
}

// ModelsBeyondGuarantee returns the models that a request's guarantee does not cover, as all that is left of it is for
// others. A gang that no one model covers needs a mix, of those that cover a task of it.
func ModelsBeyondGuarantee(r *job.Request, totals *books.Totals) []string {
	account := r.Role().Account
	if !totals.HasDevices() || amounts.Models(account.Unmet()).IsEmpty() {
		return nil
	}
	var forAll, forOne []string
	var isAnyEnough bool
	one := r.Lead()
	one.AtOnce = 1
	for name, amount := range amounts.Models(*totals.Firm()).All() {
		model := resources.Quantities{}.With(name, amount)
		if account.Covers(r.ClaimIfGiven(model), nil) {
			isAnyEnough = true
			continue
		}
		forAll = append(forAll, name)
		if !account.Covers(one.ClaimIfGiven(model), nil) {
			forOne = append(forOne, name)
		}
	}
	if isAnyEnough {
		return forAll
	}
	return forOne
}

// borrow widens the attempt as Round.Borrows says, and reports false if the request cannot have that.
func (a *attempt) borrow() bool {
	r := a.taker.Request
	if !r.IsRecallable() {
		return false
	}
	a.task = a.lead.BorrowingTask(true)
	a.taker.IsGuest, a.taker.MayBeRecalled = r.MayBeGuest(), true
	a.taker.IsBorrowing = a.atBest || !r.Role().Account.Covers(r.Claim(), nil)
	return true
}

// fits tries agents with a window ahead only after all others, if the tasks have no time limit.
// But once others have been evicted for them, they go where that has made room.
func (a *attempt) fits() bool {
	taker := a.taker
	if r := taker.Request; (r.Protected || r.HasRules()) && !a.planner.Agents.mayFit(a.leastNeed()) {
		return false // which spares these a look at the plans of their like
	}
	if a.runsFor == deadline.Never && a.planner.Plans.EvictsBeforeWindow(taker.Request) {
		a.runsFor = timeline.LeastRun(a.runsFor)
	}
	if a.fitsWhileUp() {
		return true
	}
	if a.runsFor != deadline.Never {
		return false
	}
	a.taker, a.runsFor = taker, timeline.LeastRun(a.runsFor)
	return a.fitsWhileUp()
}

// leastNeed is room for one task, kept or not.
func (a *attempt) leastNeed() *place.Need { return &place.Need{Size: *a.lead.Size, Far: true} }

// fitsWhileUp looks in the room of the request's plans, and then anywhere.
func (a *attempt) fitsWhileUp() bool {
	if a.planner.IsBarredByGuarantee(a.taker.Request) {
		return false
	}
	if a.fitsAsTaker() {
		return true
	}
	if a.round.Line != Guaranteed || a.planner.Plans.Counts().Holds == 0 {
		return false
	}
	a.claimGuarantee() // only now, so that holds yield no more than they must
	return a.fitsAsTaker()
}

// fitsInAny tries a request in each of some rounds whose line it is in.
func (a *attempt) fitsInAny(p *Planner, r *job.Request, rounds []*Round) bool {
	return slices.ContainsFunc(rounds, func(in *Round) bool {
		return p.Lines.Has(r, in.Line) && a.begin(p, r, *in) && a.fits()
	})
}

// claimGuarantee lets the attempt into the room of holds that yield to its guarantee.
func (a *attempt) claimGuarantee() {
	a.taker.IsAssured = true
	a.taker.Charge = a.taker.Request.Claim()
}

func (a *attempt) fitsAsTaker() bool {
	// Plans that evict come first. A task that took their room in the name of a hold would leave them standing for nothing.
	for _, evicts := range [...]bool{true, false} {
		for _, pl := range a.planner.Plans.Of(a.taker.Request) {
			if pl.Evicts == evicts && a.fitsIn(pl) {
				return true
			}
		}
	}
	a.plan = nil
	return a.fitsClearOfBookings() || a.fitsAnywhere()
}

// fitsClearOfBookings looks for agents from which no booking would have the tasks recalled. A request's own preferences go first.
func (a *attempt) fitsClearOfBookings() bool {
	if a.planner.Plans.Calendar.IsEmpty() || hasPreference(a.taker.Request) {
		return false
	}
	a.unbookedFor = a.taker.Limit
	defer func() { a.unbookedFor = 0 }()
	return a.fitsAnywhere()
}

// hasPreference reports whether a request, or any part of it, has a rule that only chooses among agents.
func hasPreference(r *job.Request) bool {
	for rule := range r.EachRule {
		if rule.Kind == domain.Evenly || rule.Kind == domain.PreferTogether {
			return true
		}
	}
	return false
}

// fitsIn lets a gang make up on other agents for what is not yet free of its room.
func (a *attempt) fitsIn(pl *timeline.Plan) bool {
	r, plots := a.taker.Request, pl.Plots()
	if !r.StartsAsGang() && len(plots) > 0 && !a.planner.Agents.boundsOf(plots[0].Agent).MayFit(a.leastNeed(), 0) {
		return false
	}
	a.plan = pl
	if !a.restart() {
		return false
	}
	if r.HasParts() {
		a.fillAsPlanned(pl)
	} else {
		a.fillAgentsOf(pl)
	}
	if r.StartsAsGang() && !a.IsComplete() {
		if r.HasRules() || r.HasParts() {
			a.restart() // the rest may not suit the agents so far
		}
		a.fillFromIndex()
	}
	return a.IsComplete()
}

// fillAgentsOf puts as many tasks on each of a plan's agents as fit. But a gang that has had others evicted keeps to
// its plan if it can: the search for victims may have counted another request into the rest of those agents.
func (a *attempt) fillAgentsOf(pl *timeline.Plan) {
	if pl.Evicts && a.taker.Request.StartsAsGang() {
		if a.fillAsPlanned(pl); a.IsComplete() {
			return
		}
		a.restart()
	}
	for _, pt := range pl.Plots() {
		a.fill(pt.Agent)
	}
}

// fitsAnywhere goes by the usual choice of agents, and then by what they cost its budget.
func (a *attempt) fitsAnywhere() bool {
	if !a.restart() {
		return false
	}
	if a.fillFromIndex(); a.IsComplete() || !a.mayNeedReservations() {
		return a.IsComplete()
	}
	a.restart()
	a.savesBudget = true
	a.fillFromIndex()
	a.savesBudget = false
	return a.IsComplete()
}

// mayNeedReservations reports whether a gang may have spent its budget on agents where it had no need to.
func (a *attempt) mayNeedReservations() bool {
	r := a.taker.Request
	return r.AtOnce() > 1 && a.Budget.Bounded && a.mayLackQuota && a.planner.reserved.isInTree(r.Role())
}

// fitsOn tries for one task, of any part, on one agent.
func (a *attempt) fitsOn(ag *books.Agent) bool {
	a.plan, a.runsFor = a.planner.Plans.OwnPlanOn(ag, &a.taker), timeline.LeastRun(a.runsFor)
	if a.round.Line == Guaranteed {
		a.claimGuarantee()
	}
	if a.planner.IsBarredByGuarantee(a.taker.Request) {
		return false
	}
	for a.lead = range a.taker.Request.Next {
		a.restart()
		a.Tasks, a.Task, a.Rules = 1, a.taskOf(a.lead), a.Rules.OfPart(a.lead.Name)
		if a.fill(ag); a.IsComplete() {
			return true
		}
	}
	return false
}

// fitsAtBest reports false only if the request cannot start in this line until an agent is freed.
func (a *attempt) fitsAtBest() bool {
	p, r := a.planner, a.taker.Request
	if p.IsBarredByGuarantee(r) {
		return true // it waits for quota, by which a search can pass it over
	}
	mayBorrow := a.round.Line == Firm && r.IsRecallable()
	// A set that others must be away from is kept off the agents of their plans.
	mayHaveBeenBarred := !p.books.Ledger.IsEmpty() || a.wasTurnedAway || r.OwnSet().IsWatched()
	mayReachFurther := mayBorrow && p.hasRoomToLend()
	if !mayHaveBeenBarred && !mayReachFurther && !r.HasParts() {
		return false // that is just what has been tried
	}
	a.atBest, a.plan = true, nil
	a.task.Barred, a.taker.Spares = nil, nil
	if mayBorrow {
		a.borrow()
	}
	a.taker.Charge = resources.Quantities{} // as the role's own guarantee may come to cover it
	a.taker.IsAssured = a.round.Line == Guaranteed
	if a.fitsAnywhere() {
		return true
	}
	// Rules count the tasks of its plans as placed, and so may have kept that search out of the plans' own room.
	return r.HasRules() && slices.ContainsFunc(p.Plans.Of(r), a.fitsIn)
}

// hasRoomToLend reports false if a round that borrows could start nobody that the others have not.
func (p *Planner) hasRoomToLend() bool {
	mayLendHeldRoom := !p.books.Ledger.OwesNothing() || p.requests.HasSavers()
	return p.books.Agents.AnyHasSpecialFree() || p.Plans.Counts().Holds > 0 && mayLendHeldRoom || p.Plans.Calendar.Lends()
}

// restart drops the spots so far and takes a fresh budget. It reports false if that is sure to be too small.
func (a *attempt) restart() bool {
	p, r := a.planner, a.taker.Request
	a.Spots, a.Tasks = a.Spots[:0], r.AtOnce()
	a.Budget = place.Budget{}
	a.Rules = p.Plans.RulesForStart(r, a.plan)
	if a.atBest || p.books.Ledger.IsEmpty() {
		return true
	}
	var budget ledger.Budget
	var kept resources.Quantities
	if a.plan != nil {
		a.plan.FillBudget(&budget)
		kept = a.plan.Charge()
	} else {
		p.Plans.FillBudget(&budget, &a.taker, r.Reach())
	}
	a.Budget = place.Budget{Bounded: true, Amount: p.Plans.WithinGuarantee(r, timeline.NextStart, budget.Amount)}
	lacksModel := len(modelsBeyond(a.Budget.Amount, r.Charge(), &p.books.Totals)) > 0
	a.mayLackQuota = a.mayLackQuota || lacksModel || !a.Budget.Amount.Contains(r.Charge())
	mayFindSpecial := p.books.Agents.AnyHasSpecialFree() // which no budget bounds
	if a.round.Borrows && mayFindSpecial {
		a.Budget.Limits = r.Role().LoanAllowance(kept)
		if a.plan != nil && a.plan.MayHaveKeptQuota() {
			a.Budget.Limits = r.Role().Account.AllowanceFor(r.Reach())
		}
		a.Budget.Limits = a.Budget.Limits.Min(p.Plans.Calendar.LimitsBesideBookings(r.Role()))
	}
	return mayFindSpecial || budget.Amount.Contains(r.Charge())
}

// fillFromIndex has package choose find agents for the tasks that have none.
func (a *attempt) fillFromIndex() {
	p, r := a.planner, a.taker.Request
	settings := &p.books.Settings
	a.Trial, a.Among, a.Now = a, r.AgentsIn(&p.Agents.now.Free), p.books.Now()
	a.Need = place.Need{Size: *a.lead.Size, Tasks: int32(a.Tasks - len(a.Spots)), Limit: a.taker.Limit, RunsFor: a.runsFor}
	a.Need.UnbookedFor = a.unbookedFor
	mayHaveLent := settings.LendIdle && r.Role().OwnsReservations()
	isOwner := a.taker.IsAssured || mayHaveLent
	mayUseOwnPlan := a.plan != nil && len(a.Spots) == 0 // or else it has taken that room already
	if mayUseOwnPlan || p.Plans.MayUseOthers(r, a.atBest || isOwner || a.round.Borrows) {
		a.Need.ReachKeptRoom(a.Now)
	}
	if settings.IsShuffled() {
		a.From = mix.Pair(mix.Pair(settings.Seed, r.Serial), uint64(r.Waiting()))
	}
	// At best, all that counts is whether they fit.
	a.MayPack = !a.atBest
	a.AsksCosts = a.savesBudget || !a.atBest && p.Policy.AgentCosts != nil
	if r.HasParts() {
		a.fillParts()
	} else {
		p.Agents.now.Fill(&a.Start)
	}
}

// fill puts as many tasks on an agent as fit.
func (a *attempt) fill(ag *books.Agent) {
	if a.IsComplete() {
		return
	}
	if room, mayUse := a.RoomOn(ag); mayUse {
		a.Fill(ag, room)
	}
}
