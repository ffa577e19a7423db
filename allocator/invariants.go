package allocator

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// CheckInvariants works the books out from scratch, and returns an error for each
// figure that the allocator has wrong. An error is a fault in this package, or [ErrHalted]. It takes
// time in proportion to the whole state, so it is meant for tests.
func (a *Allocator) CheckInvariants() error {
	s := a.read()
	defer a.mu.Unlock()
	if err := a.halt.err(); err != nil {
		return err
	}
	return s.audit()
}

// audit is the books as they should be.
type audit struct {
	*state
	problems []error

	total, firmTotal, exposure, available, lent        resources.Quantities
	held, heldRevocable                                map[*standing]resources.Quantities
	charged                                            map[*role]*[ledger.Reserved + 1]resources.Quantities // each role's own, by use
	reservations                                       map[*role]int
	offers, allocations, filters, special, withDevices int
}

func (s *state) audit() error {
	a := audit{
		state: s, held: map[*standing]resources.Quantities{}, heldRevocable: map[*standing]resources.Quantities{},
		charged: map[*role]*[ledger.Reserved + 1]resources.Quantities{}, reservations: map[*role]int{},
	}
	for r := range s.roles.Values() {
		a.charged[r] = &[ledger.Reserved + 1]resources.Quantities{}
	}
	for ag := range s.agents.Values() {
		a.checkAgent(ag)
	}
	for fw := range s.frameworks.Values() {
		a.checkFramework(fw)
	}
	var required resources.Quantities
	for top := range s.topRoles.All() {
		charged, committed := a.checkRole(top)
		required = required.Add(committed.Sub(charged[ledger.Offered].Add(charged[ledger.Allocated]).Add(charged[ledger.Reserved])))
	}
	a.checkBorrowing()
	a.checkPlans()
	a.checkTasks()
	const cluster = "the cluster"
	expect(&a, cluster, "total", s.total, a.total)
	expect(&a, cluster, "firm total", s.firmTotal, a.firmTotal)
	expect(&a, cluster, "exposure", s.exposure, a.exposure)
	expect(&a, cluster, "available headroom", s.ledger.Available(), a.available)
	expect(&a, cluster, "required headroom", s.ledger.Required(), required)
	expect(&a, cluster, "lent", s.ledger.Lent(), a.lent)
	a.require(s.offers.Len() == a.offers && s.allocations.Len() == a.allocations, cluster, "an offer or allocation is on no agent")
	a.require(s.stats.Filters == a.filters && s.work.specialAgents == a.special, cluster, "the count of filters or of special agents is off")
	a.require(s.deviceAgents == a.withDevices, cluster, "the count of agents with devices is off")
	return errors.Join(a.problems...)
}

func (a *audit) require(holds bool, where, problem string) {
	if !holds {
		a.problems = append(a.problems, fmt.Errorf("%s: %s", where, problem))
	}
}

func expect[T interface{ Equal(T) bool }](a *audit, where, what string, kept, actual T) {
	if !kept.Equal(actual) {
		a.problems = append(a.problems, fmt.Errorf("%s: %s is kept as [%v], but is [%v]", where, what, kept, actual))
	}
}

func (a *audit) checkAgent(ag *agent) {
	where := "agent " + string(ag.id)
	free, allocated := ag.total, resources.Resources{}
	var lent resources.Resources
	for al := range ag.allocations.All() {
		a.allocations++
		a.require(a.state.allocations.Get(al.id) == al, where, "an allocation is not in the index")
		allocated = allocated.Add(al.booked())
		a.charge(al.seat.role, ledger.Allocated, al.used().PlainQuantities())
	}
	free = free.Sub(allocated.Filter(notShared)).Sub(ag.withheld())
	for o := range ag.offers.All() {
		a.offers++
		a.require(ag.active && o.seat.subscribed && o.seat.framework.active, where, "an offer is on an inactive agent, or to somebody who cannot answer")
		a.require(free.Contains(oneCopyEach(o.booked())), where, "an offer holds what is missing, or is held twice")
		free = free.Sub(o.booked().Filter(notShared))
		a.charge(o.seat.role, ledger.Offered, o.used().PlainQuantities())
	}
	for h := range ag.bookings {
		a.require(!h.resources.IsEmpty(), where, "a booking is empty")
		if h.loan != nil {
			a.require(h.resources.Contains(h.loan.source.AsRevocable()), where, "a loan is larger than its booking")
			lent = lent.Add(h.loan.apart())
		}
	}
	short := ag.booked().Sub(ag.total)
	expect(a, where, "free", ag.free.Resources, free)
	expect(a, where, "free plain scalars", ag.free.plain, free.PlainQuantities())
	expect(a, where, "overcommitted", ag.short, short)
	expect(a, where, "lent", ag.loans.plain(), lent.PlainQuantities())
	a.require(ag.needsRecount || short.IsEmpty(), where, "it is overcommitted, but not marked so")
	a.require(ag.active == (ag.activated && ag.drain == nil && a.admission.allows(ag.id)), where, "it is active or not for no reason")

	a.total, a.firmTotal = a.total.Add(ag.total.Quantities()), a.firmTotal.Add(amounts.WithModels(ag.total.Firm()))
	a.exposure = a.exposure.Add(amounts.WithModels(ag.total)).Add(short.Quantities())
	if ag.active {
		a.lent = a.lent.Add(lent.PlainQuantities())
		a.available = a.available.Add(free.PlainQuantities()).Add(lent.PlainQuantities())
		if free.Has(isSpecial) {
			a.special++
		}
	}
	a.filters += ag.refusals.Len() - ag.turns
	for item := range ag.total.Filter(isReserved).All() {
		r := a.roles.Get(item.Role())
		a.reservations[r]++
		a.charge(r, ledger.Reserved, chargeOfItem(item))
	}
	a.addShares(ag, free)
	a.checkDevices(ag, where)
}

func (a *audit) checkDevices(ag *agent, where string) {
	a.require(ag.hasDevices == ag.total.Has(resources.Resource.IsDevice), where, "it has devices or not for no reason")
	a.require(devices.CheckTotal(ag.total) == nil, where, "its devices are not valid")
	a.require(devices.Among(ag.total, ag.host.failed).IsEmpty(), where, "a failed device is in its total")
	for o := range ag.offers.All() {
		for _, placed := range o.placements {
			a.require(devices.CheckTask(placed.resources) == nil, where, "a placement has parts of several devices")
		}
	}
	if ag.hasDevices {
		a.withDevices++
	}
}

func (a *audit) charge(r *role, use ledger.Use, amount resources.Quantities) {
	if own := a.charged[r]; own != nil {
		own[use] = own[use].Add(amount)
	} else {
		a.require(false, "the cluster", "a role is in use, but has been dropped")
	}
}

// addShares sums what each holder has on ag before dropping identity, so that a shared volume counts once.
func (a *audit) addShares(ag *agent, free resources.Resources) {
	onAgent := map[*standing]resources.Resources{}
	addFrom := func(r *role, held resources.Resources) {
		onAgent[&r.own] = onAgent[&r.own].Add(held)
		for ; r != nil; r = r.parent {
			onAgent[&r.branch] = onAgent[&r.branch].Add(held)
		}
	}
	for h := range ag.bookings {
		onAgent[&h.seat.standing] = onAgent[&h.seat.standing].Add(h.used())
		addFrom(h.seat.role, h.used())
	}
	if a.config.CountIdleReservations {
		for item := range free.Filter(isReserved).All() {
			if r := a.roles.Get(item.Role()); r != nil && (!item.IsShared() || !ag.isBooked(item)) {
				addFrom(r, resources.Of(item))
			}
		}
	}
	for holder, held := range onAgent {
		if a.config.SeparateRevocable {
			a.heldRevocable[holder], held = a.heldRevocable[holder].Add(held.Revocable().Quantities()), held.Firm()
		}
		a.held[holder] = a.held[holder].Add(held.Quantities())
	}
}

func (a *audit) checkStanding(where string, st *standing) {
	expect(a, where, "held", st.Held(), a.held[st])
	if st.revocable != nil {
		expect(a, where, "held revocable", st.revocable.Held(), a.heldRevocable[st])
	}
}

func (a *audit) checkFramework(fw *framework) {
	a.require(fw.registered || len(fw.seats) > 0, "framework "+string(fw.id), "it is kept for no reason")
	for r := range fw.requests.Values() {
		a.checkRequest(r)
	}
	for _, st := range fw.seats {
		where := "framework " + string(fw.id) + " in " + st.role.name
		a.checkStanding(where, &st.standing)
		a.require(!st.isUnused(), where, "it is present for no reason")
		a.require(st.IsListening() == (st.wouldListen() && !st.onRequest), where, "it listens or not for no reason")
	}
}

// checkRole returns what a role and its descendants are charged and committed, by the formulas of the rules.
func (a *audit) checkRole(r *role) (charged [ledger.Reserved + 1]resources.Quantities, committed resources.Quantities) {
	where := "role " + r.name
	charged = *a.charged[r]
	inner := charged[ledger.Offered].Add(charged[ledger.Allocated]).Add(charged[ledger.Reserved])
	seatsBelow := r.seats
	for child := range r.children.All() {
		childCharged, childCommitted := a.checkRole(child)
		for use := range charged {
			charged[use] = charged[use].Add(childCharged[use])
		}
		inner, seatsBelow = inner.Add(childCommitted), seatsBelow+child.seatsBelow
	}
	for use, amount := range charged {
		expect(a, where, [...]string{"offered", "allocated", "reserved"}[use], r.account.Charged(ledger.Use(use)), amount)
	}
	a.checkStanding(where, &r.branch)
	a.checkStanding(where+"/.", &r.own)
	a.require(r.seatsBelow == seatsBelow && r.reservations == a.reservations[r], where, "the count of frameworks or reservations is off")
	a.require(r.isUsed() || a.order.PastShareOf(&r.branch.node) > 0, where, "it is kept for no reason")
	all := charged[ledger.Offered].Add(charged[ledger.Allocated]).Add(charged[ledger.Reserved])
	committed = inner.Max(r.account.Quota().Guarantees)
	// A role that is owed a model is owed its name too.
	var byModel resources.Quantities
	for counted, amount := range amounts.Models(committed.Sub(all)).All() {
		byModel = byModel.Add(amounts.ByName(resources.Quantities{}.With(counted, amount)))
	}
	return charged, committed.Max(all.Add(byModel))
}

// checkBorrowing works out again what each role is charged for being recallable and for loans.
func (a *audit) checkBorrowing() {
	recallable, onLoan := map[*role]resources.Quantities{}, map[*role]resources.Quantities{}
	var tasks, leaving int
	add := func(d debt) {
		recallable[d.seat.role] = recallable[d.seat.role].Add(d.recallable)
		for r := d.seat.role; r != nil; r = r.parent {
			onLoan[r] = onLoan[r].Add(a.chargeOfLoan(d.loan))
		}
	}
	for ag := range a.agents.Values() {
		for o := range ag.offers.All() {
			add(o.asDebt())
			tasks += len(slices.DeleteFunc(slices.Clone(o.placements), func(placed placement) bool { return !placed.isRecallable }))
		}
		for al := range ag.allocations.All() {
			add(al.asDebt())
			if al.isRecallable {
				tasks++
			}
			if al.isLeaving() {
				leaving++
			}
			a.require((a.leaving[al] != nil) == al.isLeaving(), "allocation "+string(al.id), "it counts as leaving or not for no reason")
		}
	}
	for r := range a.roles.Values() {
		expect(a, "role "+r.name, "recallable", r.account.Charged(ledger.Recallable), recallable[r])
		expect(a, "role "+r.name, "on loan", r.account.Charged(ledger.OnLoan), onLoan[r])
	}
	a.require(tasks == a.lending.recallable && leaving == len(a.leaving), "the cluster", "the count of recallable or of leaving tasks is off")
}
