package reclaim

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// scene is the copy of the cluster that package preempt searches, with what leads back from it to the books.
// It has a trial open on the ledger, so it must be closed before anything else happens.
type scene struct {
	preempt.Cluster
	purpose
	*Reclaimer

	roles   map[*books.Role]*preempt.Role
	scopes  map[books.Scope]*preempt.Scope // the listed ones
	copies  map[*books.Agent]*preempt.Agent
	agents  []*books.Agent // by number
	victims []victim       // likewise

	// firstAgedAt is when the first victim that is young will have aged, or deadline.Never.
	firstAgedAt time.Duration
	hasHung     bool
	hasBudgets  bool
	sets        preempt.Sets[*job.Set]
	// unlisted has the tasks of each role that are left out until a search asks for them.
	unlisted map[*books.Role][]*books.Allocation
	// groups has the victim that is the whole of each group.
	groups map[*books.Group]*preempt.Victim
	// replicas has the victims that are in each set.
	replicas map[*job.Set][]preempt.Replica
	// aboutToGrow has the gangs of the scene for whose next tasks others have made room, which is now free or on offer.
	aboutToGrow map[*books.Group]bool
	// served has the requests that an eviction has been found for, which takes the place of their holds.
	served map[*job.Request]bool
	// awaited is [timeline.Timeline.AwaitedQuota], and all that the scene's own evictions may add to that.
	awaited resources.Quantities
	// planned has the spot of each task that room has been made for in the scene, by its set.
	planned map[*job.Set][]planner.Spot
}

// purpose says what a scene is for.
type purpose struct {
	// owner is set if loans are to be recalled for it. The scene then has no other victims.
	owner *timeline.Taker
	dues  Dues
	// isAutomatic is false if the host has asked. The youngest then go first, and not those that lose least work.
	isAutomatic bool
	// isThorough says that its searches take as many steps as they need, as a budget may break on their word.
	isThorough bool
	// inPlaceOf, if set, is a plan that the scene is without, as another is to take its place.
	inPlaceOf *timeline.Plan
}

// wholeScene has every active agent, and the victims on all.
func (rc *Reclaimer) wholeScene(why purpose) *scene {
	return rc.newScene(rc.books.Agents.Sorted(), why)
}

// newScene has some agents, and stands as it will be once all that is leaving has left and all
// plans that evict are served.
func (rc *Reclaimer) newScene(agents []*books.Agent, why purpose) *scene {
	b := rc.books
	sc := &scene{
		Cluster: preempt.Cluster{Total: b.Order.Total(), Trial: b.Ledger.Try()}, purpose: why,
		Reclaimer: rc, firstAgedAt: deadline.Never,
		roles: map[*books.Role]*preempt.Role{}, copies: make(map[*books.Agent]*preempt.Agent, len(agents)),
		sets:        preempt.Sets[*job.Set]{},
		scopes:      map[books.Scope]*preempt.Scope{},
		aboutToGrow: map[*books.Group]bool{},
		unlisted:    map[*books.Role][]*books.Allocation{},
		groups:      map[*books.Group]*preempt.Victim{}, replicas: map[*job.Set][]preempt.Replica{},
		served: map[*job.Request]bool{}, planned: map[*job.Set][]planner.Spot{},
	}
	sc.List = sc.list
	sc.awaited = rc.plans.AwaitedQuota() // before the trial has changed anything
	if why.isAutomatic {
		sc.Idle = b.Ledger.Available().Sub(b.Ledger.Lent()).Sub(rc.plans.Idle())
	}
	sc.copyAgents(slices.DeleteFunc(slices.Clone(agents), func(ag *books.Agent) bool { return !ag.IsActive() }))
	for al := range b.Allocations.Leaving() {
		stake := sc.stakeIn(al.Charged())
		sc.Lose(&stake)
	}
	for _, pl := range rc.plans.Evicting() {
		if sc.counts(pl) {
			sc.countPlan(pl)
		}
	}
	rc.plans.Calendar.ChargeBookings(sc.Trial)
	if pl := why.inPlaceOf; pl != nil {
		sc.Trial.Free(pl.Role.Account, ledger.Kept, pl.Charge(), resources.Quantities{})
	}
	for _, ag := range agents {
		sc.addVictimsOn(ag)
	}
	slices.SortFunc(sc.Unlisted, func(a, b *preempt.Role) int { return cmp.Compare(a.Name, b.Name) })
	return sc
}

func (sc *scene) copyAgents(agents []*books.Agent) {
	sc.agents = agents
	copies := make([]preempt.Agent, len(agents))
	for i, ag := range agents {
		copies[i] = preempt.Agent{Number: i, Free: ag.Free().Resources, Promised: sc.promisedOn(ag), Short: ag.Short()}
		for al := range ag.Allocations() {
			if al.IsAwaited() {
				copies[i].Free = copies[i].Free.Add(al.Taken())
			}
		}
		sc.copies[ag] = &copies[i]
		sc.Agents = append(sc.Agents, &copies[i])
	}
}

// promisedOn returns the room on an agent that no search in the scene may have.
func (sc *scene) promisedOn(ag *books.Agent) place.Kept {
	if sc.owner != nil {
		return sc.plans.KeptFrom(ag, sc.owner)
	}
	booked, _ := sc.plans.Calendar.LiveRoom(ag, new(timeline.Anybody()))
	return booked.Plus(sc.plans.PaidFor(ag, sc.inPlaceOf))
}

// counts reports whether the scene takes a plan as served.
func (sc *scene) counts(pl *timeline.Plan) bool { return pl.IsPaidFor() && pl != sc.inPlaceOf }

// countPlan books the tasks that victims have been named for.
func (sc *scene) countPlan(pl *timeline.Plan) {
	charge := pl.PlainCharge()
	stake := preempt.Stake{Role: sc.role(pl.Role), Use: ledger.Offered, Charge: charge, Headroom: charge}
	stake.OnLoan = pl.Charge().Sub(charge)
	for _, pt := range pl.Plots() {
		stake.Counted = stake.Counted.Add(pt.Room().Quantities())
	}
	if pl.Request != nil && pl.Request.IsRecallable() {
		stake.Recallable = ledger.RecallablePart(charge)
	}
	sc.Trial.Free(pl.Role.Account, ledger.Kept, pl.Charge(), resources.Quantities{})
	sc.Plan(&stake)
}

// allowSteps has the searches that follow hurry once they have taken their share.
// Only those that nobody has asked for do, in a large cluster.
func (sc *scene) allowSteps() {
	if sc.isAutomatic && !sc.isThorough && !sc.isSmall() {
		sc.HurriesAt = sc.Steps + mostSteps/4
	}
}

// close does nothing if sc is nil.
func (sc *scene) close() {
	if sc != nil {
		sc.Trial.RollBack()
	}
}

func (sc *scene) role(r *books.Role) *preempt.Role {
	if r == nil {
		return nil
	}
	if sc.roles[r] == nil {
		copied := &preempt.Role{Name: r.Name, Parent: sc.role(r.Parent), Account: r.Account, Weight: r.Branch.Weight()}
		copied.HasChildren = r.HasSeatsBelow()
		copied.Held, copied.OwnHeld = r.Branch.Held(), r.Own.Held()
		copied.Due = sc.dues.of(&r.Own).DominantShare(sc.Total)
		copied.HasClaim = func(stop *ledger.Account) bool { return sc.hasClaim(r, stop) }
		sc.roles[r] = copied
		copied.Scope = sc.scope(r.Scope)
	}
	return sc.roles[r]
}

// scope is asked once for each role.
func (sc *scene) scope(s books.Scope) *preempt.Scope {
	if !s.IsListed {
		return &preempt.Scope{}
	}
	if sc.scopes[s] == nil {
		copied := &preempt.Scope{IsListed: true}
		sc.scopes[s] = copied
		if root := s.Root(); root != nil {
			copied.Root, copied.Due = sc.role(root), sc.dues.Of(root).DominantShare(sc.Total)
		}
	}
	return sc.scopes[s]
}

// hasClaim reports whether one of a role's first requests could run, and is within a guarantee
// below stop, which may be nil.
func (sc *scene) hasClaim(r *books.Role, stop *ledger.Account) bool {
	if r.Account.Unmet().IsEmpty() {
		return false
	}
	lines := &sc.planner.Lines
	for st := range r.Seats() {
		var looks int
		for request := range lines.Waiting(st) {
			if looks++; looks > planner.MaxFailures {
				break
			}
			isCovered := lines.Has(request, planner.Guaranteed) && r.Account.Covers(request.Claim(), stop)
			if isCovered && sc.planner.Possible.Has(request) && !sc.planner.IsBarredByGuarantee(request) {
				return true
			}
		}
	}
	return false
}

// trim ends a search, which may be nil, and spares whom its plans can do without. They are the last of evictions.
func (sc *scene) trim(in *preempt.Search, evictions []eviction) {
	if in == nil {
		return
	}
	plans := in.Trim()
	for i, found := range plans {
		e := &evictions[len(evictions)-len(plans)+i]
		sc.forgetSpots(e)
		*e = eviction{role: e.role, request: e.request, opensWhole: e.opensWhole}
		sc.translate(found, e)
	}
}

// forgetSpots takes an eviction's tasks out of those that are planned for their set.
func (sc *scene) forgetSpots(e *eviction) {
	if e.request == nil || e.request.OwnSet() == nil {
		return
	}
	set := e.request.OwnSet()
	for _, spot := range e.spots {
		at := slices.IndexFunc(sc.planned[set], func(other planner.Spot) bool {
			return other.Agent == spot.Agent && other.Part == spot.Part
		})
		sc.planned[set] = slices.Delete(sc.planned[set], at, at+1)
	}
}

// translate fills an eviction in from what a search has found.
func (sc *scene) translate(found preempt.Plan, e *eviction) {
	sc.served[e.request] = true
	for _, placed := range found.Spots {
		spot := planner.Spot{Agent: sc.agents[placed.Agent.Number], Resources: placed.Resources, Part: placed.Part}
		e.spots = append(e.spots, spot)
		if timeline.MayAwaitQuota(e.request) && len(found.Victims) > 0 {
			sc.awaited = sc.awaited.Add(spot.Resources.PlainQuantities())
		}
		if r := e.request; r != nil && r.OwnSet() != nil {
			sc.planned[r.OwnSet()] = append(sc.planned[r.OwnSet()], spot)
		}
	}
	for _, copied := range found.Victims {
		v := sc.victims[copied.Number]
		v.ground = copied.Ground
		e.isReminder = e.isReminder || sc.isAutomatic && copied.Tier == preempt.Hung
		e.victims = append(e.victims, v)
	}
}
