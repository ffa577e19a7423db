package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/queue"
)

// reclaiming is one Reclaim, or one look of automatic preemption. It decides for whom and on what ground to search.
type reclaiming struct {
	planner *planner
	asked   Reclaim
	only    *request // nil unless one is named
	// automatic is nil if the host has asked.
	automatic *survey

	dues  dues   // nil until needed
	scene *scene // likewise

	// inHand is the search that like requests share, and searchedFor the first of those.
	inHand      *preempt.Search
	searchedFor *request

	// For the role in hand.
	evictions  []eviction
	hasEvicted bool // for fair share, which may then go on up to the due
	reason     Reason
	failed     failures // those that have grounds, and no victims
}

// serveFirstOf serves the first role that can be helped.
func (c *reclaiming) serveFirstOf(roles []*role) ReclaimPlan {
	s := c.planner.state
	empty := ReclaimPlan{Role: c.asked.Role, Reason: Reason{Obstacle: NoListener}}
	for i, r := range roles {
		c.search(r)
		result := ReclaimPlan{Role: r.name}
		if c.only != nil || c.asked.Role == r.name {
			for _, pl := range c.plansUnderWay(r) {
				result.describeLeft(s, pl)
			}
		}
		if len(c.evictions) > 0 || result.Room != nil {
			c.scene.close()
			c.carryOut(&result)
			return result
		}
		if i == 0 {
			empty.Reason = c.reason
			empty.Reason.Role = r.name
		}
	}
	c.scene.close()
	empty.Reason = s.worded("", empty.Reason)
	return empty
}

func (c *reclaiming) plansUnderWay(r *role) []*plan {
	return slices.DeleteFunc(listOf(c.planner.plans.evicting), func(pl *plan) bool {
		return pl.role != r || c.only != nil && pl.request != c.only
	})
}

func (c *reclaiming) carryOut(result *ReclaimPlan) {
	for _, e := range c.evictions {
		for _, spot := range e.spots {
			result.addRoom(spot.Agent, spot.Resources.Quantities())
		}
		for _, victim := range e.victims {
			if victim.offer != nil {
				result.Rescinded = append(result.Rescinded, victim.offer.id)
			}
			result.Victims = append(result.Victims, mapped(victim.allocations, c.planner.state.showLeaving)...)
		}
	}
	for i := range result.Victims {
		result.Victims[i].Recalled = cmp.Or(result.Victims[i].Recalled, Reclaimed)
	}
	slices.Sort(result.Rescinded)
	slices.SortFunc(result.Victims, func(a, b Allocation) int { return cmp.Compare(a.ID, b.ID) })
	result.Victims = slices.CompactFunc(result.Victims, func(a, b Allocation) bool { return a.ID == b.ID })
	if !c.asked.DryRun {
		c.planner.evict(c.evictions)
	}
}

// search fills c.evictions for a role, or else c.reason.
func (c *reclaiming) search(r *role) {
	c.evictions, c.hasEvicted = nil, false
	c.reason, c.failed = Reason{}, failuresToEvict()
	requests := c.requestsOf(r)
	switch {
	case len(requests) > 0:
		c.searchForRequests(requests)
	case c.automatic != nil:
	case c.only != nil:
		c.fail(NoListener)
	case r.plan != nil:
		c.fail(AwaitsVictims)
	case !c.asked.Shape.IsEmpty():
		c.searchForShape(r)
	}
	anyPiecesWillDo := c.automatic == nil && c.only == nil && c.asked.Shape.IsEmpty()
	isUnserved := len(c.evictions) == 0 && r.plan == nil
	if anyPiecesWillDo && isUnserved && r.own.IsListening() {
		c.searchForPieces(r)
	}
	if !slices.ContainsFunc(c.evictions, eviction.isNeeded) {
		// The tasks that fit anyway stay on the scene, as the next cycle will start them.
		if len(c.evictions) > 0 {
			c.reason = Reason{Obstacle: NotNeeded}
		}
		c.evictions = nil
	}
}

// fail notes a reason, unless there is an earlier one.
func (c *reclaiming) fail(obstacle Obstacle) {
	c.reason.Obstacle = cmp.Or(c.reason.Obstacle, obstacle)
}

// requestsOf returns the role's waiting requests that the Reclaim is about, in order.
func (c *reclaiming) requestsOf(r *role) (requests []*request) {
	if c.only != nil {
		if c.only.entries[firmLine] != nil {
			requests = append(requests, c.only)
		}
		return requests
	}
	for _, st := range c.planner.seatsInOrder(r) {
		for request := range st.waitingRequests {
			if c.isAbout(request) {
				requests = append(requests, request)
			}
		}
	}
	return requests
}

func (c *reclaiming) isAbout(r *request) bool {
	if c.automatic != nil {
		return c.automatic.admits(r)
	}
	return c.asked.Shape.IsEmpty() || c.asked.Shape.Equal(r.Shape)
}

// seatsInOrder returns a role's listeners of both kinds.
func (p *planner) seatsInOrder(r *role) []*seat {
	seats := slices.DeleteFunc(collect(&r.present), func(st *seat) bool { return !st.IsListening() && st.firstRequest() == nil })
	slices.SortFunc(seats, func(a, b *seat) int {
		if x, y := p.keyOf(&a.standing, firmLine), p.keyOf(&b.standing, firmLine); x.Before(&y) {
			return -1
		}
		return +1
	})
	return seats
}

func (c *reclaiming) searchForRequests(requests []*request) {
	tasksLeft := maxReclaimCount
	if !c.asked.Shape.IsEmpty() {
		tasksLeft = max(c.asked.Count, 1)
	}
	for _, r := range requests {
		planned := r.evictingPlans()
		if planned > 0 {
			c.fail(AwaitsVictims)
		}
		if !c.asked.Shape.IsEmpty() {
			tasksLeft -= planned*r.AtOnce() + r.OnOffer()
		}
		for range r.Starts() - planned {
			if tasksLeft <= 0 || c.failed.isFull() || !c.searchForStart(r) {
				break
			}
			tasksLeft -= r.AtOnce()
		}
	}
	c.endSearch()
}

// searchForStart reports whether it has made room for a request's next start.
func (c *reclaiming) searchForStart(r *request) bool {
	tries := c.termsFor(r)
	if len(tries) == 0 {
		return false
	}
	if _, isKnown := c.failed.of(r); isKnown {
		return false
	}
	if c.searchedFor == nil || !r.maySearchWith(c.searchedFor) {
		c.endSearch()
		c.inHand, c.searchedFor = c.scene.searchFor(r, r.task(false)), r
	}
	e := eviction{request: r, role: r.seat.role}
	if c.makeRoom(c.inHand, tries, r.AtOnce(), e) || c.makeRoomOnReservations(tries[len(tries)-1], e) {
		return true
	}
	c.failed.add(r, queue.Untried)
	return false
}

// maySearchWith reports whether the search for another request's victims can go on for r. One with rules makes a single plan.
func (r *request) maySearchWith(other *request) bool {
	isPeer := other.seat == r.seat && other.Priority == r.Priority
	return isPeer && len(r.Rules) == 0 && other.hasSameTasks(&r.Request)
}

// endSearch spares whom the plans of the search in hand can do without.
func (c *reclaiming) endSearch() {
	c.scene.trim(c.inHand, c.evictions)
	c.inHand, c.searchedFor = nil, nil
}

// makeRoomOnReservations is for a request that may borrow those of others. Its guarantee gives it no claim to them.
func (c *reclaiming) makeRoomOnReservations(terms preempt.Terms, e eviction) bool {
	r := e.request
	terms = preempt.Terms{Grounds: terms.Grounds & (preempt.ForFairShare | preempt.ForPriority)}
	if terms.Grounds == 0 || !r.isRecallable() || !c.planner.mayLendReservations() {
		return false
	}
	c.endSearch()
	return c.makeRoom(c.scene.searchFor(r, r.borrowingTask(false)), []preempt.Terms{terms}, r.AtOnce(), e)
}

// setScene does nothing if there is one.
func (c *reclaiming) setScene() {
	if c.scene == nil {
		c.scene = c.planner.wholeScene(sceneTerms{dues: c.duesNow(), isAutomatic: c.automatic != nil})
	}
}

// makeRoom searches on each of some terms in turn, for that many tasks.
func (c *reclaiming) makeRoom(search *preempt.Search, tries []preempt.Terms, tasks int, e eviction) bool {
	search.Due = c.dueOf(e.role)
	found, failure := firstPlan(search, c.scene.withHung(tries), tasks)
	if failure == preempt.Succeeded {
		c.add(e, found)
		return true
	}
	amount := search.Task.Shape.Times(tasks)
	isAtLimit := failure == preempt.NoQuota && !e.role.account.AllowanceFor(search.Reach).Excess(amount).IsEmpty()
	if isAtLimit && c.reason.Obstacle == noObstacle {
		c.reason = Reason{Obstacle: AtLimit, Amount: amount, OtherRole: e.role.limiterOf(amount, search.Reach).name}
	}
	c.fail(NoVictims)
	return false
}

func (c *reclaiming) add(e eviction, found preempt.Plan) {
	c.scene.translate(found, &e)
	c.hasEvicted = c.hasEvicted || slices.ContainsFunc(e.victims, func(v candidate) bool { return v.ground == preempt.ForFairShare })
	c.evictions = append(c.evictions, e)
}
