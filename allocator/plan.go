package allocator

import (
	"cmp"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// plan keeps room, and the quota for it, for tasks that do not fit yet: one task of a request, a gang, or what a
// Reclaim wants for a role. A hold is a plan that waits for tasks to end. A reclaim and a recalled loan evict.
//
// Plans may share an agent. Those that evict come first, and then the older, so two never wait for each other.
type plan struct {
	planTerms
	role    *role
	request *request // nil if it is for the role
	parts   []*part
	victims []*allocation // that have not left yet
	// review rings when it is time to ask whether the plan is getting anywhere.
	review timer

	hasEnded, isInDoubt bool
	mayBorrow           bool // its request is Revocable, under Config.LendIdle
}

// planTerms is the part of a plan that is plain data.
type planTerms struct {
	serial uint64
	began  time.Duration
	evicts bool
	// opensWhole says that a role gets an agent's room only once all of it is free.
	opensWhole bool
	// isAssured says that it is within the role's guarantee.
	isAssured bool

	// The rest is for holds.
	isRevocable bool          // it counts on revocable resources
	awaitsAge   bool          // it waits for victims to have run long enough, which is by readyAt
	readyAt     time.Duration // when time limits say that all its room is free, or place.Never
	lack        float64       // how far it was from starting at the last review
	isStale     bool          // a task has ended since its agents were chosen
}

// part is a plan's room on one agent.
type part struct {
	plan  *plan
	agent *agent
	tasks int
	room  place.Kept
}

// keptRoom is the parts on one agent.
type keptRoom struct {
	parts []*part // oldest plan first
	// idle is the plain scalars of their room that are available: free or lent.
	idle resources.Quantities
}

// plans is all of them.
type plans struct {
	holds, evicting *btree.BTreeG[*plan] // by age
	lastSerial      uint64
	agents          int // with kept room
	holdParts       int
	holdingSeats    int
	forRoles        int
	idle            resources.Quantities // over all agents

	// These wait for the end of the event, or the start of the next cycle.
	ended, inDoubt, stale, toReview []*plan
	quotaChanged                    bool
	startedOn                       []*agent
}

func (ps *plans) init() {
	isOlder := func(a, b *plan) bool { return a.serial < b.serial }
	ps.holds = btree.NewG(16, isOlder)
	ps.evicting = btree.NewG(16, isOlder)
}

func (ps *plans) isEmpty() bool { return ps.agents == 0 }

func (ps *plans) like(pl *plan) *btree.BTreeG[*plan] {
	if pl.evicts {
		return ps.evicting
	}
	return ps.holds
}

// all returns the plans, oldest first.
func (ps *plans) all() []*plan {
	return sortByAge(append(listOf(ps.holds), listOf(ps.evicting)...))
}

func listOf(tree *btree.BTreeG[*plan]) (list []*plan) {
	tree.Ascend(func(pl *plan) bool {
		list = append(list, pl)
		return true
	})
	return list
}

func sortByAge(list []*plan) []*plan {
	slices.SortFunc(list, func(a, b *plan) int { return cmp.Compare(a.serial, b.serial) })
	return list
}

// oldestHold returns nil if there is none.
func (ps *plans) oldestHold() *plan {
	oldest, _ := ps.holds.Min()
	return oldest
}

func (ag *agent) parts() []*part {
	if ag.kept == nil {
		return nil
	}
	return ag.kept.parts
}

// hasPlan leaves out the plans that have ended in the cycle in progress.
func (ag *agent) hasPlan() bool {
	return slices.ContainsFunc(ag.parts(), func(pt *part) bool { return !pt.plan.hasEnded })
}

func (pl *plan) outranks(other *plan) bool {
	if pl.evicts != other.evicts {
		return pl.evicts
	}
	return pl.serial < other.serial
}

func (pl *plan) partOn(ag *agent) *part {
	for _, pt := range ag.parts() {
		if pt.plan == pl {
			return pt
		}
	}
	return nil
}

// charge returns the quota that it keeps. That is for its plain scalars, and for the reservations that it borrows, as those count against limits.
func (pl *plan) charge() (charge resources.Quantities) {
	for _, pt := range pl.parts {
		charge = charge.Add(pt.charge())
	}
	return charge
}

func (pt *part) charge() resources.Quantities {
	if pt.room.Exact.IsEmpty() {
		return pt.room.Plain
	}
	borrower := place.Task{Borrower: pt.plan.role.name}
	return pt.room.Charge().Add(amounts.WithModels(borrower.Loan(pt.room.Exact)))
}

// plainCharge leaves those reservations out.
func (pl *plan) plainCharge() (charge resources.Quantities) {
	for _, pt := range pl.parts {
		charge = charge.Add(pt.room.Charge())
	}
	return charge
}

// openPlan starts a plan that keeps no room yet. It is for a request, or for the role if that is nil.
func (p *planner) openPlan(role *role, r *request, terms planTerms) *plan {
	p.plans.lastSerial++
	terms.serial = p.plans.lastSerial
	terms.began = p.state.now
	terms.readyAt = place.Never
	pl := &plan{planTerms: terms, role: role, request: r}
	p.addPlan(pl, later(p.state.now, p.state.config.HoldTimeout))
	return pl
}

func (p *planner) addPlan(pl *plan, reviewAt time.Duration) {
	p.plans.like(pl).ReplaceOrInsert(pl)
	p.retryAll()
	p.state.alarms.Set(&pl.review, reviewAt, pl)
	r := pl.request
	if r == nil {
		pl.role.plan = pl
		p.plans.forRoles++
		p.roleChanged(pl.role)
		return
	}
	r.plans = append(r.plans, pl)
	pl.mayBorrow = r.Revocable && p.state.config.LendIdle
	if !pl.evicts {
		if len(r.seat.holds) == 0 {
			p.plans.holdingSeats++
		}
		r.seat.holds = append(r.seat.holds, pl)
	}
	p.requestChanged(r)
}

func (p *planner) waitFor(pl *plan, victim *allocation) {
	victim.victimOf = pl
	pl.victims = append(pl.victims, victim)
	p.state.updateLeaving(victim)
}

// keep adds room for some tasks to a plan.
func (p *planner) keep(pl *plan, ag *agent, tasks int, room place.Kept) {
	pt := pl.partOn(ag)
	if pt == nil {
		pt = p.openPart(pl, ag)
	}
	pt.tasks += tasks
	p.setRoom(pt, pt.room.Plus(room))
}

func (p *planner) openPart(pl *plan, ag *agent) *part {
	if ag.kept == nil {
		ag.kept = &keptRoom{}
		p.plans.agents++
	}
	pt := &part{plan: pl, agent: ag}
	pl.parts = append(pl.parts, pt)
	at, _ := slices.BinarySearchFunc(ag.kept.parts, pl.serial, func(pt *part, serial uint64) int { return cmp.Compare(pt.plan.serial, serial) })
	ag.kept.parts = slices.Insert(ag.kept.parts, at, pt)
	if !pl.evicts {
		p.plans.holdParts++
	}
	p.planGainedRoom(pl)
	return pt
}

// setRoom is the one place where kept room, and the quota that is kept with it, change.
func (p *planner) setRoom(pt *part, room place.Kept) {
	pl := pt.plan
	before := pt.charge()
	pt.room = room
	after := pt.charge()
	pl.role.account.Refund(ledger.Kept, before)
	pl.role.account.Charge(ledger.Kept, after)
	if !pl.evicts {
		for st := &pl.request.seat.standing; st != nil; st = st.parent() {
			in := st.watched()
			in.held = in.held.Sub(before).Add(after)
		}
	}
	p.agentChanged(pt.agent)
}

func (p *planner) countIdle(ag *agent) {
	if ag.free.IsEmpty() && ag.loans == nil && ag.kept.idle.IsEmpty() {
		return // as for most agents of a hold
	}
	idle := ag.idleRoom()
	p.plans.idle = p.plans.idle.Sub(ag.kept.idle).Add(idle)
	ag.kept.idle = idle
}

func (ag *agent) idleRoom() resources.Quantities {
	var kept resources.Quantities
	var exact resources.Resources
	for i, pt := range ag.parts() {
		if pt.awaitsLargeTask(i) {
			continue
		}
		room := pt.room
		// A borrower can have the quota that comes with the room, whoever frees it.
		if pl := pt.plan; i == 0 && pl.readyAt != place.Never && pl.mayBorrow {
			room = pt.roomBeyondComing()
		}
		kept = kept.Add(room.Charge())
		exact = exact.Add(room.Exact)
	}
	if ag.hasDevices {
		// What is free on other devices is not part of it.
		available := ag.free.Add(ag.lent())
		awaited := devices.Of(place.Kept{Exact: exact}.MovedInto(available).Exact).Sub(available)
		kept = kept.Sub(awaited.PlainQuantities())
	}
	return kept.Min(ag.free.plain.Add(ag.loans.plain()))
}

// letGo gives a part's room back to everybody. The caller takes it out of its plan.
func (p *planner) letGo(pt *part) {
	ag := pt.agent
	p.setRoom(pt, place.Kept{})
	ag.kept.parts = slices.DeleteFunc(ag.kept.parts, func(other *part) bool { return other == pt })
	if len(ag.kept.parts) == 0 {
		p.countIdle(ag)
		ag.kept = nil
		p.plans.agents--
	}
	if pl := pt.plan; !pl.evicts && !pl.hasEnded {
		p.plans.holdParts--
	}
	p.roomOpened(ag)
}

// roomOpened is for an agent on which less is kept from somebody than before.
func (p *planner) roomOpened(ag *agent) {
	p.agentChanged(ag)
	if !ag.free.IsEmpty() || ag.loans != nil {
		p.agentFreed(ag)
		p.state.wakeAgent(ag)
	}
	p.state.work.budgetsLoosened()
}

// endPlan ends a plan at once, but keeps its room until the end of the event: see planner.finish.
func (p *planner) endPlan(pl *plan) {
	pl.hasEnded = true
	p.plans.like(pl).Delete(pl)
	p.retryAll()
	p.plans.ended = append(p.plans.ended, pl)
	p.state.alarms.Stop(&pl.review)
	for _, victim := range pl.victims {
		victim.victimOf = nil
		p.state.updateLeaving(victim)
	}
	for _, pt := range pl.parts {
		p.later.Changed(&pt.agent.view.later)
	}
	p.markHoldsBehindStale(pl)
	if !pl.evicts {
		p.plans.holdParts -= len(pl.parts)
		st := pl.request.seat
		st.holds = slices.DeleteFunc(st.holds, func(other *plan) bool { return other == pl })
		if len(st.holds) == 0 {
			p.plans.holdingSeats--
		}
	}
	if r := pl.request; r != nil {
		r.plans = slices.DeleteFunc(r.plans, func(other *plan) bool { return other == pl })
		if r.set != nil && pl.evicts {
			p.rulesChanged(&r.set.requests) // which counted its tasks
		}
		p.requestChanged(r)
		return
	}
	pl.role.plan = nil
	p.roleChanged(pl.role)
	p.plans.forRoles--
	p.state.unused.roles = append(p.state.unused.roles, pl.role)
}

func (p *planner) letGoOfEndedPlans() {
	for _, pl := range p.plans.ended {
		for _, pt := range pl.parts {
			p.letGo(pt)
		}
	}
	p.plans.ended = nil
}

// useRoom notes that a request's task, or anything for a role, has been given out of a part.
func (p *planner) useRoom(pt *part, given resources.Resources) {
	p.setRoom(pt, pt.room.After(given))
	pl := pt.plan
	if pl.request == nil {
		p.state.work.budgetsLoosened()
		if !slices.ContainsFunc(pl.parts, func(pt *part) bool { return !pt.room.IsEmpty() }) {
			p.endPlan(pl)
		}
	}
}
