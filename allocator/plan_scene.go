package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/resources"
)

// scene is the copy of the cluster that package preempt searches, with what leads back from it to the books.
// It has a trial open on the ledger, so it must be closed before anything else happens.
type scene struct {
	preempt.Cluster
	sceneTerms
	planner *planner

	roles   map[*role]*preempt.Role
	copies  map[*agent]*preempt.Agent
	agents  []*agent    // by number
	victims []candidate // likewise

	hasYoung, hasHung bool
	groupsSeen        map[*group]bool
	// replicas has the victims that are in each set.
	replicas map[*set][]preempt.Replica

	// served has the requests that a plan has been found for, which takes the place of their holds.
	served map[*request]bool
	// planned has the agent of each task that room has been made for in the scene, by its set.
	planned map[*set][]*agent
}

// sceneTerms say what a scene is for.
type sceneTerms struct {
	// owner is set if loans are to be recalled for it. The scene then has no other victims, and its agents leave holds their room.
	owner *taker
	// dues is for any other scene.
	dues dues
	// isAutomatic is false if the host has asked. The youngest then go first, and not those that lose least work.
	isAutomatic bool
}

// wholeScene has every active agent, and the victims on all.
func (p *planner) wholeScene(terms sceneTerms) *scene {
	return p.newScene(p.state.sortedAgents(), terms)
}

// newScene has some agents, and stands as it will be once all that is leaving has left and all plans that evict are served.
func (p *planner) newScene(agents []*agent, terms sceneTerms) *scene {
	s := p.state
	sc := &scene{
		Cluster:    preempt.Cluster{Total: s.order.Total(), Trial: s.ledger.Try()},
		sceneTerms: terms, planner: p,
		roles: map[*role]*preempt.Role{}, copies: make(map[*agent]*preempt.Agent, len(agents)), groupsSeen: map[*group]bool{},
		replicas: map[*set][]preempt.Replica{}, served: map[*request]bool{}, planned: map[*set][]*agent{},
	}
	if terms.isAutomatic {
		sc.Idle = s.ledger.Available().Sub(s.ledger.Lent()).Sub(p.plans.idle)
	}
	sc.copyAgents(slices.DeleteFunc(slices.Clone(agents), func(ag *agent) bool { return !ag.active }))
	for al := range s.leaving {
		stake := sc.stakeIn(al.asDebt())
		sc.Lose(&stake)
	}
	for _, pl := range listOf(p.plans.evicting) {
		if !pl.isPartial() {
			sc.countPlan(pl)
		}
	}
	for _, ag := range agents {
		sc.addVictimsOn(ag)
	}
	return sc
}

func (sc *scene) copyAgents(agents []*agent) {
	sc.agents = agents
	copies := make([]preempt.Agent, len(agents))
	for i, ag := range agents {
		copies[i] = preempt.Agent{Number: i, Free: ag.free.Resources, Promised: sc.promisedOn(ag), Short: ag.short}
		for al := range ag.allocations.All() {
			if al.victimOf != nil {
				copies[i].Free = copies[i].Free.Add(al.booked().Filter(notShared))
			}
		}
		sc.copies[ag] = &copies[i]
		sc.Agents = append(sc.Agents, &copies[i])
	}
}

// countPlan books the tasks that victims have been named for.
func (sc *scene) countPlan(pl *plan) {
	charge := pl.plainCharge()
	stake := preempt.Stake{Role: sc.role(pl.role), Use: ledger.Offered, Charge: charge, Headroom: charge, OnLoan: pl.charge().Sub(charge)}
	for _, pt := range pl.parts {
		stake.Counted = stake.Counted.Add(pt.room.Quantities())
	}
	if pl.request != nil && pl.request.isRecallable() {
		stake.Recallable = ledger.RecallablePart(charge)
	}
	sc.Trial.Free(pl.role.account, ledger.Kept, pl.charge(), resources.Quantities{})
	sc.Plan(&stake)
}

// close does nothing if sc is nil.
func (sc *scene) close() {
	if sc != nil {
		sc.Trial.RollBack()
	}
}

func (sc *scene) role(r *role) *preempt.Role {
	if r == nil {
		return nil
	}
	if sc.roles[r] == nil {
		copied := &preempt.Role{Name: r.name, Parent: sc.role(r.parent), Account: r.account, Weight: r.branch.Weight()}
		copied.Held, copied.OwnHeld = r.branch.Held(), r.own.Held()
		copied.Due = sc.dues.of(&r.own).DominantShare(sc.Total)
		copied.HasClaim = func(stop *ledger.Account) bool { return sc.planner.hasClaim(r, stop) }
		sc.roles[r] = copied
	}
	return sc.roles[r]
}

// hasClaim reports whether one of a role's first requests could run, and is within a guarantee below stop, which may be nil.
func (p *planner) hasClaim(r *role, stop *ledger.Account) bool {
	if r.account.Unmet().IsEmpty() {
		return false
	}
	for st := range r.present.All() {
		var looks int
		for request := range st.waitingRequests {
			if looks++; looks > maxFailures {
				break
			}
			if request.entries[guaranteedLine] != nil && r.account.Covers(p.claimOf(request), stop) && p.isPossible(request) {
				return true
			}
		}
	}
	return false
}

// searchFor returns a search for a request's tasks.
func (sc *scene) searchFor(r *request, task place.Task) *preempt.Search {
	search := sc.searchForRole(r.seat.role, []*seat{r.seat}, task)
	search.Model, search.Reach = sc.planner.modelOf(r), r.reach()
	search.Priority = r.Priority
	sc.spareLenders(search, r)
	search.Rules, search.Replicas = sc.rulesFor(r), sc.replicasFor(r)
	search.Allows = func(copied *preempt.Agent) bool {
		ag := sc.agents[copied.Number]
		wantsAgent := r.allows(ag) && !ag.hasFilterOf(r.seat)
		return wantsAgent && !r.isKeptAwayFrom(ag) && !sc.isLeftToHold(ag, r, search.Terms())
	}
	search.Held = func(copied *preempt.Agent) place.Kept {
		return sc.gatheredOn(sc.agents[copied.Number], r, search.Terms())
	}
	return search
}

// searchForRole returns a search for room that any of a role's seats could have. The role's placements stay.
func (sc *scene) searchForRole(r *role, seats []*seat, task place.Task) *preempt.Search {
	s := sc.planner.state
	search := &preempt.Search{Cluster: &sc.Cluster, Role: sc.role(r), Task: task, Reach: ledger.Guaranteed}
	search.Allows = func(copied *preempt.Agent) bool { return firstAdmitting(seats, sc.agents[copied.Number]) != nil }
	search.Usable = func(copied *preempt.Agent, room resources.Resources) resources.Resources {
		ag := sc.agents[copied.Number]
		return s.usableFor(&task, cmp.Or(firstAdmitting(seats, ag), seats[0]), ag, room)
	}
	// The role's own offer may be in the way of a whole task, unless it has one.
	search.Spares = func(v *preempt.Victim) bool {
		o := sc.victims[v.Number].offer
		if o == nil || o.seat.role != r {
			return false
		}
		return len(o.placements) > 0 || task.Shape.IsEmpty() || task.Count(o.resources, 1) > 0
	}
	return search
}

func firstAdmitting(seats []*seat, ag *agent) *seat {
	for _, st := range seats {
		if st.admits(ag) == noObstacle {
			return st
		}
	}
	return nil
}

// trim ends a search, which may be nil, and spares whom its plans can do without. They are the last of evictions.
func (sc *scene) trim(search *preempt.Search, evictions []eviction) {
	if search == nil {
		return
	}
	plans := search.Trim()
	for i, found := range plans {
		e := &evictions[len(evictions)-len(plans)+i]
		sc.forgetSpots(e)
		*e = eviction{role: e.role, request: e.request, opensWhole: e.opensWhole}
		sc.translate(found, e)
	}
}

// forgetSpots takes an eviction's tasks out of those that are planned for their set.
func (sc *scene) forgetSpots(e *eviction) {
	if e.request == nil || e.request.set == nil {
		return
	}
	set := e.request.set
	for _, spot := range e.spots {
		at := slices.Index(sc.planned[set], spot.Agent)
		sc.planned[set] = slices.Delete(sc.planned[set], at, at+1)
	}
}

// translate fills an eviction in from what a search has found.
func (sc *scene) translate(found preempt.Plan, e *eviction) {
	sc.served[e.request] = true
	for _, placed := range found.Spots {
		ag := sc.agents[placed.Agent.Number]
		e.spots = append(e.spots, spot{Agent: ag, Resources: placed.Resources})
		if r := e.request; r != nil && r.set != nil {
			sc.planned[r.set] = append(sc.planned[r.set], ag)
		}
	}
	for _, v := range found.Victims {
		c := sc.victims[v.Number]
		c.ground = v.Ground
		e.isReminder = e.isReminder || sc.isAutomatic && v.Tier == preempt.Hung
		e.victims = append(e.victims, c)
	}
}
