package planner

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
)

// Holds opens holds, and moves them to other agents: when a task's end has made one stale, or a review finds that it has stalled.
type Holds struct {
	*Planner
	nearest place.Nearest[*books.Agent]
	choices uint64 // so far; each marks the agents that it has considered
}

func (h *Holds) open(c *choice) {
	r := c.request
	isAssured := c.isAssured && !c.isOnUnguaranteedModels()
	pl := h.Plans.Open(r.Role(), r, timeline.Traits{IsAssured: isAssured, IsRevocable: c.isRevocable})
	pl.MoveTo(c.rooms, c.readyAt)
	pl.Lack = h.lackOf(pl)
}

// endBehind is for a request that has come ahead of others of its seat or scope.
// Their holds must not keep it waiting.
func (h *Holds) endBehind(r *job.Request) {
	for _, pl := range slices.Clone(h.Plans.HoldsOf(r.Seat)) {
		if r.IsAheadOf(pl.Request) && !pl.MayBePassedBy(r) {
			pl.End()
		}
	}
	if !r.Role().Scope.IsListed || h.Plans.Counts().Holds == 0 || !h.Lines.Has(r, Firm) {
		return
	}
	for _, pl := range h.Plans.Holds() {
		if pl.IsOutrankedBy(r) && !isCappedAgainst(r, pl.Role) && h.Possible.Has(r) {
			pl.End()
		}
	}
}

// isCappedAgainst reports whether a request waits for its own limit and not for another role, where a hold would cost
// others dear. In a listed scope a high priority stays ahead however much its role has, so a user at a cap would keep
// room idle for good. And a protected request's hold would keep a part of what its siblings may protect.
func isCappedAgainst(r *job.Request, other *books.Role) bool {
	return (r.Role().Scope.IsListed || r.Protected) && r.Role().IsLimitedAgainst(r.Claim(), other)
}

// EndUnwanted ends the holds that only earlier settings would have made, and has all plans judged by the present ones.
func (h *Holds) EndUnwanted(wasLendingIdle bool) {
	settings := &h.books.Settings
	loansEnded := wasLendingIdle && !settings.LendIdle
	for _, pl := range h.Plans.Holds() {
		mayCountOnLoans := pl.Request.TakesRevocable() && !pl.IsAssured
		if settings.NoHolds || loansEnded && mayCountOnLoans {
			pl.End()
		}
	}
	h.Plans.DoubtAll()
}

// WhileVictimsAge holds some spots for a request, whose victims there will be old enough at a time.
// If the request has a hold that will be ready later, that one moves.
func (h *Holds) WhileVictimsAge(r *job.Request, spots []Spot, agedAt time.Duration) {
	if agedAt <= h.books.Now() || h.Plans.EvictingFor(r) >= r.Starts() {
		return
	}
	var hold *timeline.Plan
	plans := h.Plans.Of(r)
	if i := slices.IndexFunc(plans, func(pl *timeline.Plan) bool { return !pl.Evicts }); i >= 0 {
		hold = plans[i]
	} else if len(plans) < r.Starts() {
		hold = h.Plans.Open(r.Role(), r, timeline.Traits{IsAssured: r.Role().Account.CoversBesideKept(r.Claim())})
	}
	if hold == nil || hold.ReadyAt <= agedAt {
		return
	}
	hold.AwaitsAge = true
	hold.MoveTo(place.Merge(list.Mapped(spots, place.ChoiceOf)), agedAt)
	hold.Lack = h.lackOf(hold)
}

func choiceFor(hold *timeline.Plan) choice {
	c := choiceOf(hold.Request)
	c.present, c.isAssured, c.isRevocable = hold, hold.IsAssured, hold.IsRevocable
	return c
}

// chooseAgain ends a hold that has nowhere to go on its terms, and reports whether it has moved.
func (h *Holds) chooseAgain(pl *timeline.Plan) (hasMoved bool) {
	c := choiceFor(pl)
	if pl.AwaitsAge {
		pl.AwaitsAge = false
		h.books.Work.Changed = true // so that a look may find it other victims to wait for
	}
	if !h.chooseForStart(&c) || pl.IsAssured && c.isOnUnguaranteedModels() {
		pl.End()
		return false
	}
	return pl.MoveTo(c.rooms, c.readyAt)
}

// revise is for a hold that is stale.
func (h *Holds) revise(pl *timeline.Plan) {
	if pl.HasTime() || pl.Request.HasRules() || pl.Request.HasParts() {
		h.chooseAgain(pl)
	} else {
		h.takeUpFreeRoom(pl)
	}
}

// takeUpFreeRoom moves a gang's hold from agents that it still waits for to any that have
// room now. It then waits for the first tasks to end anywhere, and not for particular ones.
func (h *Holds) takeUpFreeRoom(pl *timeline.Plan) {
	r, c, now := pl.Request, choiceFor(pl), h.books.Now()
	need := place.Need{Size: *c.tasks.Size, Limit: deadline.Never, RunsFor: deadline.Never}
	candidates := r.AgentsIn(&h.Agents.now.Free)
	if !candidates.MayFit(&need, now) {
		return
	}
	f := fitting{Task: c.task()}
	tasksThatFit := func(pt *timeline.Plot) int {
		return f.Task.Count(r.Seat.UsableFor(f.Task, pt.Agent, pt.Agent.Free().Resources), pt.Tasks())
	}
	awaited := slices.DeleteFunc(slices.Clone(pl.Plots()), (*timeline.Plot).IsFree)
	for _, pt := range awaited {
		f.Tasks += max(pt.Tasks()-tasksThatFit(pt), 1)
	}
	candidates.Each(&need, now, 0, func(ag *books.Agent) bool {
		if c.mayUse(ag) && !slices.Contains(awaited, pl.PlotOn(ag)) {
			f.Fill(ag, r.Seat.UsableFor(f.Task, ag, h.Plans.OpenToAll(ag)))
		}
		return !f.IsComplete()
	})
	for _, spot := range f.Spots {
		last := awaited[len(awaited)-1]
		last.DropTask()
		if last.Tasks() == 0 || len(awaited) > 1 && tasksThatFit(last) == last.Tasks() {
			awaited = awaited[:len(awaited)-1]
		}
		pl.Keep(place.ChoiceOf(spot))
	}
}

// lackOf returns a measure of how far a hold is from starting, in room and in quota.
func (h *Holds) lackOf(pl *timeline.Plan) (lack float64) {
	r := pl.Request
	task := r.Lead().BorrowingTask(pl.IsRevocable)
	for _, pt := range pl.Plots() {
		need := pt.Room().Counts()
		lack += need.Sub(r.Seat.UsableFor(&task, pt.Agent, pt.Agent.Unallocated().Add(guestsOf(r, pt.Agent))).Counts()).DominantShare(need)
	}
	if !h.books.Ledger.IsEmpty() {
		charge := pl.PlainCharge()
		lack += charge.Sub(pl.Role.Budget(r.Reach())).DominantShare(charge)
	}
	return lack
}

// waitsForGuests reports whether a hold counts on any.
func waitsForGuests(pl *timeline.Plan) bool {
	return slices.ContainsFunc(pl.Plots(), func(pt *timeline.Plot) bool {
		return !pt.IsFree() && !guestsOf(pl.Request, pt.Agent).IsEmpty()
	})
}

// Review lets a hold that has come nearer go on. One that has stalled chooses again, and does without the tasks that seem to last.
func (h *Holds) Review(pl *timeline.Plan) {
	now, wait := h.books.Now(), h.books.Settings.HoldTimeout
	switch lack := h.lackOf(pl); {
	case !pl.HeedsWindows():
		if h.chooseAgain(pl); pl.HasEnded() {
			return
		}
		pl.Lack = h.lackOf(pl)
	case pl.HasTime() && now < pl.ReadyAt:
		wait = deadline.After(wait, pl.ReadyAt-now)
	case lack < pl.Lack && !pl.AwaitsAge:
		pl.Lack = lack
	case lack == 0 && !pl.AwaitsAge && waitsForGuests(pl):
		// The looks since the last review have not had them go. A new hold will not count on them.
		pl.Request.HeldSince = 0
		pl.End()
		return
	default:
		if h.outlook.patience.Stalled(now, wait) {
			h.outlook.judgeAll()
		}
		if h.chooseAgain(pl) {
			// Each move gets as long as all before it, so that moving cannot keep it from ever starting.
			wait = max(wait, now-pl.Began)
		}
		if pl.HasEnded() {
			return
		}
		pl.Lack = h.lackOf(pl)
	}
	pl.ReviewAt(h.books.In(wait))
}
