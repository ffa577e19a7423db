package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/preempt"
)

// Where short tasks come and go, one of them is always too young to be evicted, and a request that needs it gone would never
// start. So a look holds the room for which it would name victims if they were older. A role has one such hold at a time.

// maxAgingTries is how many of a role's requests a look tries that for.
const maxAgingTries = 8

// searchAmongYoung is for the requests of one role that have found no victims. It returns the first plan that waiting would allow.
func (c *reclaiming) searchAmongYoung(failed []*request) (wait eviction, isFound bool) {
	mayHold := len(failed) > 0 && !c.planner.state.config.NoHolds
	if !mayHold || !c.scene.hasYoung || failed[0].seat.role.awaitsAge() {
		return wait, false
	}
	for _, r := range failed[:min(len(failed), maxAgingTries)] {
		tries := c.termsFor(r)
		if len(tries) == 0 || r.IsGrowing() {
			continue
		}
		terms := tries[len(tries)-1]
		terms.IgnoresAge = true
		search := c.scene.searchFor(r, r.task(false))
		search.Due = c.dueOf(r.seat.role)
		if found, failure := search.Tasks(terms, r.AtOnce()); failure == preempt.Succeeded {
			wait = eviction{request: r, role: r.seat.role}
			c.scene.translate(found, &wait)
			return wait, true
		}
	}
	return wait, false
}

func (r *role) awaitsAge() bool {
	for st := range r.present.All() {
		if slices.ContainsFunc(st.holds, func(pl *plan) bool { return pl.awaitsAge }) {
			return true
		}
	}
	return false
}

// agedAt returns when all its victims will be old enough.
func (e eviction) agedAt() (at time.Duration) {
	for _, victim := range e.victims {
		if victim.ground != preempt.ForLoan {
			at = max(at, victim.agedAt)
		}
	}
	return at
}

// holdWhileVictimsAge holds the room of a plan. If the request has a hold that will be ready later, that one moves.
func (p *planner) holdWhileVictimsAge(e eviction) {
	r := e.request
	c := choice{request: r, readyAt: e.agedAt()}
	if c.readyAt <= p.state.now || r.evictingPlans() == r.Starts() {
		return
	}
	var hold *plan
	if i := slices.IndexFunc(r.plans, func(pl *plan) bool { return !pl.evicts }); i >= 0 {
		hold = r.plans[i]
	} else if len(r.plans) < r.Starts() {
		hold = p.openPlan(e.role, r, planTerms{isAssured: e.role.account.CoversBesideKept(p.claimOf(r))})
	}
	if hold == nil || hold.readyAt <= c.readyAt {
		return
	}
	for _, spot := range e.spots {
		i := slices.IndexFunc(c.rooms, func(room place.Choice[*agent]) bool { return room.Agent == spot.Agent })
		if i < 0 {
			i = len(c.rooms)
			c.rooms = append(c.rooms, place.Choice[*agent]{Agent: spot.Agent})
		}
		c.rooms[i].Tasks++
		c.rooms[i].Room = c.rooms[i].Room.Plus(place.Keep(spot.Resources))
	}
	hold.awaitsAge = true
	p.moveTo(hold, &c)
	hold.lack = p.lackOf(hold)
}
