package allocator

import (
	"time"

	"github.com/allot/allot/allocator/internal/choose"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/resources"
)

// agentView is what the planner keeps of an agent.
type agentView struct {
	now              choose.Member[*agent]
	later, returning place.Member[*agent]
	freedAt          int    // its place in planner.freed, counted from 1; or zero
	markedIn         uint64 // the last value of planner.choices with which it has been marked
	// firstEnd is when the first time limit there ends, as planner.later has last measured it. It is zero if nothing runs.
	firstEnd time.Duration

	// lasting is what its lasting bookings take, and lastingLent the part of that which is in agent.lent.
	lasting, lastingLent resources.Resources
	// laterBounds has the prospect as Near, and the whole agent as Far.
	laterBounds place.Bounds
	// These are as the planner last counted them: into the outlook's headroom, and into role.reservedInReach.
	countedProspect, countedLent resources.Quantities
	countedReserved              resources.Resources
}

// prospect returns what would be free once all but the lasting bookings have ended.
func (ag *agent) prospect() resources.Resources { return ag.total.Sub(ag.view.lasting) }

// unallocated returns what is free or only on offer.
func (ag *agent) unallocated() resources.Resources {
	room := ag.free.Resources
	for o := range ag.offers.All() {
		room = room.Add(o.booked().Filter(notShared))
	}
	return room
}

// measureNow orders agents as Config.AgentOrder says. Near is what any request may take, and Far is with the room that is kept.
func (p *planner) measureNow(ag *agent, facts *place.Facts) {
	facts.Bounds = place.Bounds{}
	if ag.free.IsEmpty() {
		return // no search finds it, so it may as well stay where it is
	}
	facts.Far = place.SizeOfRoom(ag.free.Resources)
	facts.Near = facts.Far
	if ag.kept != nil {
		facts.Near = place.SizeOfRoom(p.openTo(ag, &anybody))
	}
	for _, pt := range ag.parts() {
		facts.Until = max(facts.Until, place.HasKeptRoom)
		if pt.plan.readyAt != place.Never {
			facts.Until = max(facts.Until, pt.plan.readyAt)
		}
	}
	facts.Major = p.placeInOrder(ag)
}

func (p *planner) placeInOrder(ag *agent) uint64 {
	s := p.state
	if s.config.isShuffled() {
		return mix.Pair(s.config.Seed, mix.Text(string(ag.id)))
	}
	return s.rank(ag)
}

// measureReturning has what is free, leaving or recallable.
func (p *planner) measureReturning(ag *agent, facts *place.Facts) {
	room := place.SizeOfRoom(ag.freeWithout((*allocation).mayBeRecalled))
	facts.Bounds = place.Bounds{Near: room, Far: room}
	facts.Major = p.placeInOrder(ag)
}

// freeWithout returns what would be free without some allocations, those that are leaving, and the offers that may be recalled.
func (ag *agent) freeWithout(goes func(*allocation) bool) resources.Resources {
	parts := []resources.Resources{ag.free.Resources}
	for o := range ag.offers.All() {
		if o.mayBeRecalled() {
			parts = append(parts, o.booked())
		}
	}
	for al := range ag.allocations.All() {
		if al.isLeaving() || goes(al) {
			parts = append(parts, al.booked())
		}
	}
	return resources.Sum(parts...)
}

// measureLater orders agents by how well they would serve a hold: those that no plan has, then by the
// first time limit that ends there, then the emptiest.
func (p *planner) measureLater(ag *agent, facts *place.Facts) {
	v := ag.view
	facts.Bounds = v.laterBounds
	firstEnd := place.Never
	for al := range ag.allocations.All() {
		firstEnd = min(firstEnd, al.end())
	}
	if ag.allocations.IsEmpty() {
		firstEnd = 0
	}
	v.firstEnd = max(firstEnd, 0)
	facts.Major = uint64(v.firstEnd)
	if ag.hasPlan() {
		facts.Major |= 1 << 63 // beyond any time
	}
	total := ag.total.Counts()
	facts.Minor = tree.Ordinal(total.Sub(ag.unallocated().Counts()).DominantShare(total))
}

func (p *planner) agentAdded(ag *agent) {
	if p.isStarted {
		ag.view = &agentView{}
	}
}

// agentActivityChanged must follow any change to whether an agent is active, or to its site.
func (p *planner) agentActivityChanged(ag *agent) {
	if ag.view == nil {
		return
	}
	p.agents.Leave(&ag.view.now)
	p.later.Leave(&ag.view.later)
	p.returning.Leave(&ag.view.returning)
	if ag.active {
		p.agents.Join(&ag.view.now, ag, string(ag.id), &ag.host.site)
		p.later.Join(&ag.view.later, ag, string(ag.id), &ag.host.site)
		p.returning.Join(&ag.view.returning, ag, string(ag.id), &ag.host.site)
	} else {
		p.freed.remove(ag)
	}
	p.totalChanged(ag)
}

// totalChanged must follow any change to an agent's total.
func (p *planner) totalChanged(ag *agent) {
	if ag.view == nil {
		return
	}
	p.totalsChanged++
	p.forgetChurn()
	p.namesMayHaveChanged()
	p.countProspect(ag)
	p.doubtPlansOn(ag)
	p.agentChanged(ag)
	p.agentFreed(ag)
}

// countProspect keeps the outlook's headroom. As in the real ledger, what is lent counts as available.
func (p *planner) countProspect(ag *agent) {
	v := ag.view
	var prospect, lent resources.Quantities
	if ag.active {
		prospect, lent = ag.prospect().PlainQuantities(), v.lastingLent.PlainQuantities()
	}
	p.outlook.ReplaceAvailable(v.countedProspect, prospect)
	p.outlook.CountLent(v.countedLent, -1)
	p.outlook.CountLent(lent, +1)
	v.countedProspect, v.countedLent = prospect, lent
	v.laterBounds = place.Bounds{Near: place.SizeOfRoom(ag.prospect()), Far: place.SizeOfRoom(ag.total)}
	p.later.Changed(&v.later)
}

// countReservations books the reservations of a total that comes (+1) or goes (-1) in the outlook.
func (p *planner) countReservations(total resources.Resources, change int) {
	if !p.isStarted {
		return
	}
	for item := range total.Filter(isReserved).All() {
		r := p.state.roles.Get(item.Role())
		r.top.reservedItems += change
		p.reservedItems += change
		if change > 0 {
			r.outlook.Charge(ledger.Reserved, chargeOfItem(item))
		} else {
			r.outlook.Refund(ledger.Reserved, chargeOfItem(item))
		}
		p.reservationsChanged(r)
	}
}

// countReservedInReach keeps each tree's sum of the reservations that are free or lent, which a task may take beyond its budget.
func (p *planner) countReservedInReach(ag *agent) {
	v := ag.view
	var reserved resources.Resources
	if ag.active {
		reserved = ag.free.Filter(isReserved).Add(ag.lent().Filter(isReserved).Intersect(ag.total))
	}
	count := func(items resources.Resources, change func(sum, amount resources.Quantities) resources.Quantities) {
		for item := range items.All() {
			top := p.state.roles.Get(item.Role()).top
			top.reservedInReach = change(top.reservedInReach, quantityOf(item))
			holderChanged(&top.branch.node)
		}
	}
	count(v.countedReserved.Sub(reserved), resources.Quantities.Sub)
	count(reserved.Sub(v.countedReserved), resources.Quantities.Add)
	v.countedReserved = reserved
}
