package reclaim

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file tells package preempt what a search is for: which tasks, on which agents, and whom it must spare.

// searchFor returns a search for a request's next start.
func (sc *scene) searchFor(r *job.Request) *preempt.Search {
	return sc.searchLike(r, r.Lead().Task(false))
}

// searchLike is searchFor with the kinds of room that one of its tasks may have.
func (sc *scene) searchLike(r *job.Request, task place.Task) *preempt.Search {
	in := sc.searchForRole(r.Role(), []*books.Seat{r.Seat}, task)
	in.Reach, in.Priority = r.Reach(), r.Priority
	in.MayNotBorrow = timeline.CouldTakeOf(sc.awaited, r)
	in.HasGoneRound = sc.restraint.HasGoneRound(r.Role())
	if r.HasRules() {
		sc.ListAll() // as the order of areas, and what the rules count, rest on all victims
	}
	if r.Protected {
		in.WithinGuarantee = func(budget resources.Quantities) resources.Quantities {
			besideBookings := sc.plans.Calendar.LimitsIfProtected(r) // which falls with each task that gets room
			return sc.plans.WithinGuarantee(r, timeline.FurtherEviction, besideBookings.Clamp(budget))
		}
	}
	in.Waiter = sc.waiterOf(r)
	in.Rules, in.Replicas = sc.rulesFor(r), sc.replicasFor(r)
	sc.spareLenders(in, r, &task)
	sc.spareGrowingGangs(in, r)
	sc.spareThoseThatAgeTooLate(in, r)

	evictor := timeline.ForRequest(r)
	evictor.Means, evictor.Served = timeline.ByEviction, sc.served
	taker := func() *timeline.Taker {
		evictor.IsAssured = in.Terms().IsAssured
		return &evictor
	}
	// For an owner, promisedOn has seen to all holds.
	mindsHolds := sc.owner == nil
	patient, isBesideAvoided := sc.plans.PatientHold(), sc.plans.BesideAvoided(r)
	isOpen := func(ag *books.Agent) bool {
		if !sc.plans.StaysOpenForVictims(r, ag) {
			return false
		}
		if ag.Refusals.HasFilterOf(r.Seat) || sc.plans.IsKeptAwayFrom(r, ag) || isBesideAvoided(ag) {
			return false
		}
		hasPatientHold := mindsHolds && patient != nil && patient.PlotOn(ag) != nil
		return !hasPatientHold || taker().MayEvictBeside(patient)
	}
	in.Parts = nil
	for tasks := range r.Next {
		allows := func(copied *preempt.Agent) bool {
			ag := sc.agents[copied.Number]
			return tasks.Allows(ag) && isOpen(ag)
		}
		part := preempt.Part{Task: tasks.TaskLike(task), Count: tasks.AtOnce, Model: tasks.Model(), Allows: allows}
		in.Parts = append(in.Parts, part)
	}
	in.Held = func(copied *preempt.Agent) place.Kept {
		if ag := sc.agents[copied.Number]; mindsHolds && sc.plans.KeepsRoomOn(ag) {
			return sc.plans.KeptFrom(ag, taker())
		}
		return place.Kept{}
	}
	return in
}

// searchForRole returns a search for room that any of a role's seats could have. The role's placements stay.
func (sc *scene) searchForRole(r *books.Role, seats []*books.Seat, task place.Task) *preempt.Search {
	in := &preempt.Search{Claimant: preempt.Claimant{Cluster: &sc.Cluster, Role: sc.role(r)}, Reach: ledger.Guaranteed}
	allows := func(copied *preempt.Agent) bool { return firstAdmitting(seats, sc.agents[copied.Number]) != nil }
	in.Parts = preempt.Parts{{Task: task, Count: 1, Allows: allows}}
	in.Usable = func(copied *preempt.Agent, room resources.Resources) resources.Resources {
		ag := sc.agents[copied.Number]
		return cmp.Or(firstAdmitting(seats, ag), seats[0]).UsableFor(&task, ag, room)
	}
	// The role's own offer may be in the way of a whole task, unless it has one.
	in.Spares = func(copied *preempt.Victim) bool {
		o := sc.victims[copied.Number].offer
		if o == nil || o.Seat.Role != r {
			return false
		}
		return len(o.Placements()) > 0 || task.Shape.IsEmpty() || task.Count(o.Resources(), 1) > 0
	}
	return in
}

func firstAdmitting(seats []*books.Seat, ag *books.Agent) *books.Seat {
	for _, st := range seats {
		if st.Admits(ag) == obstacle.None {
			return st
		}
	}
	return nil
}

// rulesFor returns a request's rules, with the evictions that the scene has found so far counted.
func (sc *scene) rulesFor(r *job.Request) (rules place.Rules[*preempt.Agent]) {
	if !r.HasRules() {
		return rules
	}
	rules.Arrangement = sc.plans.RulesWithPlans(r, r.RulesLater(), sc.counts).Arrangement
	rules.HostOf = func(copied *preempt.Agent) place.Host { return sc.agents[copied.Number].AsHost() }
	for _, spot := range sc.planned[r.OwnSet()] {
		rules.Plan(spot.Agent.AsHost(), spot.Part)
	}
	return rules
}

// replicasFor returns the victims that a request's rules count.
func (sc *scene) replicasFor(r *job.Request) (replicas []preempt.Replica) {
	var seen []string
	for rule := range r.EachRule {
		if slices.Contains(seen, rule.Set) {
			continue
		}
		seen = append(seen, rule.Set)
		for _, replica := range sc.replicas[r.SetNamed(rule.Set)] {
			replica.Set = rule.Set
			replicas = append(replicas, replica)
		}
	}
	return replicas
}

// spareGrowingGangs keeps a task that would join a gang from ending it. Nor does a gang end that is about to grow:
// its new room would then have done instead, and once it has grown, shrinking may. Either gang may still shrink
// now.
func (sc *scene) spareGrowingGangs(in *preempt.Search, r *job.Request) {
	var own *books.Group
	if r.AddsToGang() {
		own = r.Seat.Framework.Group(r.ID)
	}
	spares := in.Spares
	in.Spares = func(copied *preempt.Victim) bool {
		if own == nil && len(sc.aboutToGrow) == 0 {
			return spares(copied)
		}
		gang := sc.groupEndedWith(copied)
		return gang != nil && (gang == own || sc.aboutToGrow[gang]) || spares(copied)
	}
}

// groupEndedWith returns nil unless a victim is the whole of a group.
func (sc *scene) groupEndedWith(copied *preempt.Victim) *books.Group {
	tasks := sc.victims[copied.Number].allocations
	if copied.Gang != nil || len(tasks) == 0 || tasks[0].Recalled() != 0 {
		return nil
	}
	return tasks[0].Group()
}

// isAboutToGrow reports whether others have made room for more tasks of a task's gang, and that is now free or on
// offer.
func (sc *scene) isAboutToGrow(al *books.Allocation) bool {
	r := sc.requests.Get(al.Seat.Framework, al.Group().Name())
	if r == nil || !r.AddsToGang() {
		return false
	}
	isBought := func(placed books.Placement) bool { return placed.IsBought && job.Of(&placed) == r }
	for o := range r.Seat.Offers() {
		if slices.ContainsFunc(o.Placements(), isBought) {
			return true
		}
	}
	return slices.ContainsFunc(sc.plans.Of(r), func(pl *timeline.Plan) bool { return pl.Evicts && pl.IsFree() })
}

// spareLenders keeps a borrower from evicting those whose reservations it has. They can recall those at
// any time, so it may lose as much as it has gained, as soon as their task is requested again.
func (sc *scene) spareLenders(in *preempt.Search, r *job.Request, task *place.Task) {
	toGang, toSeat := r.LentToGang(), borrowedReservations(r.Seat)
	if task.Borrower == "" && toSeat.IsEmpty() {
		return
	}
	spares := in.Spares
	in.Spares = func(copied *preempt.Victim) bool {
		v := sc.victims[copied.Number]
		// A guarantee is worth trading a borrowed task for.
		isMereTrade := !in.Terms().IsAssured && v.wouldFitIn(toSeat)
		return spares(copied) || isMereTrade || v.wouldRecall(task, toGang)
	}
}

// wouldRecall reports whether its role, having lost it, would at once take a reservation back from those that it went
// for: one that their gang has on loan already, or one beside it that their task would borrow.
func (v victim) wouldRecall(task *place.Task, lent resources.Resources) bool {
	owns := func(held *books.Holding) bool { return task.Loan(held.Agent.Total()).Add(lent).Has(usableBy(held)) }
	if v.offer != nil {
		return owns(&v.offer.Holding)
	}
	return slices.ContainsFunc(v.allocations, func(al *books.Allocation) bool {
		return owns(&al.Holding) && !al.IsLeaving()
	})
}

// wouldFitIn reports whether it is one task, whose role could start it again by recalling some of those loans.
func (v victim) wouldFitIn(lent resources.Resources) bool {
	if len(v.allocations) != 1 || v.allocations[0].IsLeaving() {
		return false
	}
	al := v.allocations[0]
	return amounts.Overlap(lent.Filter(usableBy(&al.Holding)).Quantities(), al.Resources().Quantities())
}

// usableBy returns a test for the items that a holding's role may have.
func usableBy(held *books.Holding) func(resources.Resource) bool {
	return func(item resources.Resource) bool { return item.AllocatableTo(held.Seat.Role.Name) }
}

func borrowedReservations(st *books.Seat) (lent resources.Resources) {
	if st.Role.Loans().IsEmpty() {
		return lent
	}
	for al := range st.Allocations() {
		lent = lent.Add(al.Borrowed().Filter(items.IsReserved))
	}
	return lent
}
