package books

import (
	"fmt"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// audit is the books as they should be.
type audit struct {
	*check.Audit
	books *Books

	total, firmTotal, exposure, available, lent resources.Quantities
	held, heldRevocable                         map[*Standing]resources.Quantities
	charged                                     map[*Role]*charges // each role's own
	recallable, onLoan, protected               map[*Role]resources.Quantities
	reservations                                map[*Role]int
	staying                                     map[*Group]int
	counted                                     counted
}

// charges has an amount for each use that a role's quota counts.
type charges [ledger.Reserved + 1]resources.Quantities

func (c *charges) sum() resources.Quantities {
	return c[ledger.Offered].Add(c[ledger.Allocated]).Add(c[ledger.Reserved])
}

// counted has the counts that the books keep up to date.
type counted struct {
	offers, allocations, recallable, leaving, filters, special, withDevices, draining int
}

// Audit works the books out from scratch, and reports each figure that they have wrong.
func (b *Books) Audit(report *check.Audit) {
	a := audit{
		Audit: report, books: b,
		held: map[*Standing]resources.Quantities{}, heldRevocable: map[*Standing]resources.Quantities{},
		recallable: map[*Role]resources.Quantities{}, onLoan: map[*Role]resources.Quantities{},
		protected: map[*Role]resources.Quantities{},
		charged:   map[*Role]*charges{}, reservations: map[*Role]int{}, staying: map[*Group]int{},
	}
	for r := range b.Roles.Values() {
		a.charged[r] = &charges{}
	}
	for ag := range b.Agents.Values() {
		a.checkAgent(ag)
	}
	for fw := range b.Frameworks.Values() {
		a.checkFramework(fw)
	}
	for g, members := range a.staying {
		a.Require(g.staying == members, "group "+g.name, "the count of members that stay is off")
	}
	var required resources.Quantities
	for top := range b.Roles.Top() {
		charged, committed := a.checkRole(top)
		required = required.Add(committed.Sub(charged.sum()))
	}
	const cluster = "the cluster"
	check.Same(report, cluster, "total", b.Totals.all, a.total)
	check.Same(report, cluster, "firm total", b.Totals.firm, a.firmTotal)
	check.Same(report, cluster, "exposure", b.Totals.exposure, a.exposure)
	check.Same(report, cluster, "available headroom", b.Ledger.Available(), a.available)
	check.Same(report, cluster, "required headroom", b.Ledger.Required(), required)
	check.Same(report, cluster, "lent", b.Ledger.Lent(), a.lent)
	kept := counted{
		offers: b.Offers.Len(), allocations: b.Allocations.Len(), recallable: b.Lending.recallable,
		leaving: len(b.Allocations.leaving), filters: b.Agents.filters, special: b.Agents.special,
		withDevices: b.Totals.deviceAgents, draining: b.Agents.draining,
	}
	if kept != a.counted {
		a.Require(false, cluster, fmt.Sprintf("the counts are kept as %+v, but are %+v", kept, a.counted))
	}
}

// countIf adds one to a count if something holds.
func countIf(holds bool, count *int) {
	if holds {
		*count++
	}
}

func (a *audit) checkAgent(ag *Agent) {
	where := "agent " + ag.ID
	var allocated, lent resources.Resources
	for al := range ag.Allocations() {
		a.checkAllocation(al)
		allocated = allocated.Add(al.Booked())
	}
	free := ag.total.Sub(allocated.Filter(items.NotShared)).Sub(ag.withheld())
	for o := range ag.Offers() {
		a.checkOffer(o, where)
		a.Require(free.Contains(items.OneCopyEach(o.Booked())), where, "an offer holds what is missing, or is held twice")
		free = free.Sub(o.Taken())
	}
	for held := range ag.Holdings {
		a.Require(!held.resources.IsEmpty(), where, "a holding is empty")
		a.Require(held.resources.Contains(held.Borrowed().AsRevocable()), where, "a loan is larger than its holding")
		lent = lent.Add(held.loan.Apart())
	}
	short := ag.booked().Sub(ag.total)
	check.Same(a.Audit, where, "free", ag.free.Resources, free)
	check.Same(a.Audit, where, "free plain scalars", ag.free.Plain, free.PlainQuantities())
	check.Same(a.Audit, where, "overcommitted", ag.short, short)
	check.Same(a.Audit, where, "lent", ag.Lent().PlainQuantities(), lent.PlainQuantities())
	a.Require(ag.needsRecount || short.IsEmpty(), where, "it is overcommitted, but not marked so")
	a.Require(ag.isActive == ag.shouldBeActive(), where, "it is active or not for no reason")
	a.Require(ag.hasDevices == ag.total.Has(resources.Resource.IsDevice), where, "it has devices or not for no reason")
	a.Require(devices.CheckTotal(ag.total) == nil, where, "its devices are not valid")
	a.Require(devices.Among(ag.total, ag.profile.failed).IsEmpty(), where, "a failed device is in its total")

	a.total = a.total.Add(ag.total.Quantities())
	a.firmTotal = a.firmTotal.Add(amounts.WithModels(ag.total.Firm()))
	a.exposure = a.exposure.Add(amounts.WithModels(ag.total)).Add(short.Quantities())
	if ag.isActive {
		a.lent = a.lent.Add(lent.PlainQuantities())
		a.available = a.available.Add(free.PlainQuantities()).Add(lent.PlainQuantities())
		countIf(free.Has(items.IsSpecial), &a.counted.special)
	}
	countIf(ag.hasDevices, &a.counted.withDevices)
	countIf(ag.IsDraining(), &a.counted.draining)
	a.counted.filters += ag.Refusals.set.Len()
	for item := range ag.total.Filter(items.IsReserved).All() {
		r := a.books.Roles.Get(item.Role())
		a.reservations[r]++
		a.charge(r, ledger.Reserved, items.ChargeOf(item))
	}
	a.addShares(ag, free)
}

func (a *audit) checkAllocation(al *Allocation) {
	all, where := &a.books.Allocations, "allocation "+al.ID
	a.Require(all.Get(al.ID) == al, where, "it is not in the index")
	a.Require((all.leaving[al] != nil) == al.IsLeaving(), where, "it counts as leaving or not for no reason")
	a.counted.allocations++
	countIf(al.isRecallable, &a.counted.recallable)
	countIf(al.IsLeaving(), &a.counted.leaving)
	if g := al.Group(); g != nil {
		a.staying[g] += 1 - al.recalled.Leaving()
	}
	a.chargeHolding(al.Charged())
}

func (a *audit) checkOffer(o *Offer, where string) {
	canAnswer := o.Seat.isSubscribed && o.Seat.Framework.isActive
	a.Require(o.Agent.isActive && canAnswer, where, "an offer is on an inactive agent, or to somebody who cannot answer")
	a.counted.offers++
	for _, placed := range o.placements {
		a.Require(devices.CheckTask(placed.Resources) == nil, where, "a placement has parts of several devices")
		countIf(placed.IsRecallable, &a.counted.recallable)
	}
	a.chargeHolding(o.Charged())
}

func (a *audit) chargeHolding(c Charged) {
	r := c.Seat.Role
	a.charge(r, c.Use, c.Used().PlainQuantities())
	a.recallable[r] = a.recallable[r].Add(c.Recallable)
	for ; r != nil; r = r.Parent {
		a.onLoan[r] = a.onLoan[r].Add(c.LoanCharge())
		a.protected[r] = a.protected[r].Add(c.Protected)
	}
}

func (a *audit) charge(r *Role, use ledger.Use, amount resources.Quantities) {
	own := a.charged[r]
	a.Require(own != nil, "the cluster", "a role is in use, but has been dropped")
	if own != nil {
		own[use] = own[use].Add(amount)
	}
}

// addShares sums what each holder has on ag before dropping identity, so that a shared volume counts once.
func (a *audit) addShares(ag *Agent, free resources.Resources) {
	settings := &a.books.Settings
	onAgent := map[*Standing]resources.Resources{}
	addFrom := func(s *Standing, held resources.Resources) {
		for ; s != nil; s = s.Above() {
			onAgent[s] = onAgent[s].Add(held)
		}
	}
	for held := range ag.Holdings {
		addFrom(&held.Seat.Standing, held.Used())
	}
	for item := range free.Filter(items.IsReserved).All() {
		isInUse := item.IsShared() && ag.IsBooked(item)
		if r := a.books.Roles.Get(item.Role()); r != nil && settings.CountIdleReservations && !isInUse {
			addFrom(&r.Own, resources.Of(item))
		}
	}
	for s, held := range onAgent {
		if settings.SeparateRevocable {
			a.heldRevocable[s] = a.heldRevocable[s].Add(held.Revocable().Quantities())
			held = held.Firm()
		}
		a.held[s] = a.held[s].Add(held.Quantities())
	}
}

func (a *audit) checkStanding(where string, s *Standing) {
	check.Same(a.Audit, where, "held", s.Held(), a.held[s])
	if s.Revocable != nil {
		check.Same(a.Audit, where, "held revocable", s.Revocable.Held(), a.heldRevocable[s])
	}
}

func (a *audit) checkFramework(fw *Framework) {
	a.Require(fw.isRegistered || len(fw.seats) > 0, "framework "+fw.ID, "it is kept for no reason")
	for st := range fw.Seats() {
		where := "framework " + fw.ID + " in " + st.Role.Name
		a.checkStanding(where, &st.Standing)
		a.Require(!st.isUnused(), where, "it is present for no reason")
		shouldListen := st.WouldListen() && !st.subscription.OnRequest
		a.Require(st.IsListening() == shouldListen, where, "it listens or not for no reason")
	}
}

// checkRole returns what a role and its descendants are charged and committed, by the formulas of the rules.
func (a *audit) checkRole(r *Role) (charged charges, committed resources.Quantities) {
	where := "role " + r.Name
	charged = *a.charged[r]
	inner, seatsBelow := charged.sum(), r.seats
	for child := range r.Children() {
		childCharged, childCommitted := a.checkRole(child)
		for use := range charged {
			charged[use] = charged[use].Add(childCharged[use])
		}
		inner, seatsBelow = inner.Add(childCommitted), seatsBelow+child.seatsBelow
	}
	for use, name := range [...]string{"offered", "allocated", "reserved"} {
		check.Same(a.Audit, where, name, r.Account.Charged(ledger.Use(use)), charged[use])
	}
	check.Same(a.Audit, where, "recallable", r.Account.Charged(ledger.Recallable), a.recallable[r])
	check.Same(a.Audit, where, "on loan", r.Account.Charged(ledger.OnLoan), a.onLoan[r])
	check.Same(a.Audit, where, "protected", r.Account.Charged(ledger.Protected), a.protected[r])
	a.checkStanding(where, &r.Branch)
	a.checkStanding(where+"/.", &r.Own)
	a.Require(r.seatsBelow == seatsBelow, where, "the count of frameworks is off")
	a.Require(r.reservations == a.reservations[r], where, "the count of reservations is off")
	a.Require(r.isUsed() || a.books.Order.PastShareOf(&r.Branch.Node) > 0, where, "it is kept for no reason")

	committed = inner.Max(r.Account.Quota().Guarantees)
	// A role that is owed a model is owed its name too.
	var byModel resources.Quantities
	for model, amount := range amounts.Models(committed.Sub(charged.sum())).All() {
		byModel = byModel.Add(amounts.ByName(resources.Quantities{}.With(model, amount)))
	}
	return charged, committed.Max(charged.sum().Add(byModel))
}
