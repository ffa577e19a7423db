package allocator

// The books*.go files are the one door for the books. Every move between free and held, and
// every change of an agent's total, updates the agent, shares and quota together here.

import (
	"fmt"

	"github.com/allot/allot/allocator/internal/agenda"
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// portion is resources with the facts that the books and the cycle ask of them.
type portion struct {
	resources.Resources
	plain resources.Quantities
	// special says that some item is reserved, revocable, indivisible or a provider's.
	// If none is, the portion is the same to every role and framework, and all its scalars are plain.
	special bool
}

// counted returns what a portion that is not special adds to a share, in which models do not count.
func (p *portion) counted() resources.Quantities {
	if vec(&p.plain).HasCustom() {
		return p.Quantities()
	}
	return p.plain
}

// vec gives arithmetic in place, for the few spots where copying would show.
func vec(q *resources.Quantities) *vector.Vector { return (*vector.Vector)(q) }

// measure fills its result field by field, as the copies behind a literal would take longer than the sums.
func measure(r resources.Resources) (p portion) {
	if !r.IsEmpty() {
		p.Resources = r
		p.plain = r.PlainQuantities()
		p.special = r.Has(isSpecial)
	}
	return p
}

func isSpecial(item resources.Resource) bool {
	return item.Role() != "" || item.IsRevocable() || item.IsIndivisible() || item.Provider() != ""
}

func isVolume(item resources.Resource) bool  { return item.VolumeID() != "" }
func notShared(item resources.Resource) bool { return !item.IsShared() }

// booking is what an offer or an allocation holds.
type booking struct {
	agent *agent
	seat  *seat
	// resources is what the framework sees. The part that stands for loan is revocable.
	resources resources.Resources
	loan      *loan
	isLasting bool // see planner_lasting.go
}

// borrowed returns the firm resources that are lent to it.
func (h *booking) borrowed() resources.Resources {
	if h.loan == nil {
		return resources.Resources{}
	}
	return h.loan.source
}

// used returns what the booking counts as in its role's quota and share.
func (h *booking) used() resources.Resources {
	if h.loan != nil && h.loan.isUse {
		return h.booked()
	}
	return h.resources
}

// booked returns what the booking takes from its agent's total.
func (h *booking) booked() resources.Resources {
	if h.loan == nil {
		return h.resources
	}
	return behind(h.resources, h.loan.source)
}

// behind returns r with what stands for a loan replaced by the borrowed resources themselves.
func behind(r, borrowed resources.Resources) resources.Resources {
	if borrowed.IsEmpty() {
		return r
	}
	return r.Sub(borrowed.AsRevocable()).Add(borrowed)
}

// booked returns the sum of the agent's bookings, with one copy of each shared volume.
func (ag *agent) booked() resources.Resources { return oneCopyEach(resources.Sum(ag.bookedParts()...)) }

func (ag *agent) bookedParts() (parts []resources.Resources) {
	for h := range ag.bookings {
		parts = append(parts, h.booked())
	}
	return parts
}

func oneCopyEach(r resources.Resources) resources.Resources {
	var previous resources.Resource
	return r.Filter(func(item resources.Resource) bool {
		repeat := item.IsShared() && item.Equal(previous)
		previous = item
		return !repeat
	})
}

// book adds part to a booking that is already in its agent's list. Lent is behind as much of part as is marked as a loan.
func (s *state) book(h *booking, part *portion, lent loan, use ledger.Use, grants uint64) {
	ag, used := h.agent, part
	taken := behind(part.Resources, lent.source)
	if lent.isUse && !lent.source.IsEmpty() {
		unmarked := measure(taken)
		used = &unmarked
	}
	h.seat.role.account.Charge(use, used.plain)
	if used.special {
		s.addSpecialToShare(h, used.Resources, grants)
		taken = taken.Filter(notShared) // a shared volume stays free
	} else {
		s.order.Add(&h.seat.node, nil, used.counted(), grants)
	}
	h.resources = h.resources.Add(part.Resources)
	if !lent.source.IsEmpty() {
		s.lend(h, lent)
	}
	if !ag.frozen {
		s.setFree(ag, ag.free.Sub(taken))
	}
	if ag.maintenance != nil {
		s.reviewInverses(ag)
	}
}

// bookLaunches makes the allocations of an accept, on an agent that is frozen.
// Those that are not special are charged as one sum, as an accept may have many.
func (s *state) bookLaunches(st *seat, ag *agent, launches []draftLaunch) {
	var part portion
	var sum resources.Quantities
	for i := range launches {
		l := &launches[i]
		if !part.Equal(l.Resources) || part.special { // the tasks of one job are mostly alike
			part = measure(l.Resources)
		}
		al := s.openAllocation(st, ag, &l.Launch)
		al.likeness = l.likeness
		if part.special {
			s.book(&al.booking, &part, loan{l.borrowed, l.isRecallable}, ledger.Allocated, 0)
		} else {
			al.resources = l.Resources
			vec(&sum).Add(vec(&part.plain))
		}
		s.setRecallable(al, l.isRecallable)
		if l.TimeLimit > 0 {
			s.setTimeLimit(al, l.TimeLimit)
		}
	}
	if !vec(&sum).IsEmpty() {
		st.role.account.Charge(ledger.Allocated, sum)
		s.order.Add(&st.node, nil, amounts.WithoutModels(sum), 0)
	}
	if ag.maintenance != nil && len(launches) > 0 {
		s.reviewInverses(ag)
	}
}

// unbook frees all of a booking that has been taken out of its agent's list, and is not lasting.
func (s *state) unbook(h *booking, use ledger.Use) {
	ag, st, part := h.agent, h.seat, measure(h.used())
	st.role.account.Refund(use, part.plain)
	s.exhaustion.loosen(st.role)
	if part.special {
		s.removeSpecialFromShare(h)
	} else {
		s.order.Remove(&st.node, nil, part.counted())
	}
	freed := h.booked()
	if h.loan != nil {
		s.repay(h)
	}
	switch {
	case ag.frozen:
		s.work.changed = true
	case ag.needsRecount || part.special && part.Has(isVolume):
		// Counting anew also keeps each volume in free as the total describes it.
		s.recount(ag)
	default:
		s.setFree(ag, ag.free.Add(freed))
	}
	s.planner.agentFreed(ag)
	s.noteIfUnused(st)
}

// quantityOf returns nothing for ranges and sets.
func quantityOf(item resources.Resource) (q resources.Quantities) {
	if item.Kind() == resources.ScalarKind {
		q = q.With(item.Name(), item.Amount())
	}
	return q
}

// chargeOfItem is quantityOf as quota counts it.
func chargeOfItem(item resources.Resource) resources.Quantities {
	if item.IsDevice() {
		return amounts.ChargeOf(item, item.Amount())
	}
	return quantityOf(item)
}

// recount works out what is free from the total and the bookings.
func (s *state) recount(ag *agent) {
	held, disjoint := sumDisjoint(ag.bookedParts())
	held = oneCopyEach(held)
	s.setShort(ag, held.Sub(ag.total))
	ag.needsRecount = !disjoint || !ag.short.IsEmpty()
	s.setFree(ag, ag.total.Sub(held.Filter(notShared)).Sub(ag.withheld()))
}

// sumDisjoint returns the sum of parts, and whether no two of them share a member of ranges or a set.
func sumDisjoint(parts []resources.Resources) (resources.Resources, bool) {
	if len(parts) <= 1 {
		return resources.Sum(parts...), true
	}
	// By halves, as adding one at a time would take quadratic time.
	a, leftDisjoint := sumDisjoint(parts[:len(parts)/2])
	b, rightDisjoint := sumDisjoint(parts[len(parts)/2:])
	shareAMember := a.Has(hasMembers) && !a.Filter(hasMembers).Intersect(b).IsEmpty()
	return a.Add(b), leftDisjoint && rightDisjoint && !shareAMember
}

func hasMembers(item resources.Resource) bool { return item.Kind() != resources.ScalarKind }

func (s *state) setShort(ag *agent, short resources.Resources) {
	if ag.short.IsEmpty() && short.IsEmpty() {
		return
	}
	s.exposure = s.exposure.Sub(ag.short.Quantities()).Add(short.Quantities())
	ag.short = short
}

func (s *state) setFree(ag *agent, free resources.Resources) {
	if ag.active {
		s.countFree(ag, -1)
	}
	if free.IsEmpty() {
		ag.free, ag.meetsMinimum = portion{}, false
	} else {
		ag.free, ag.meetsMinimum = measure(free), s.config.Minimum.MetBy(free)
	}
	if ag.view != nil {
		s.planner.agentChanged(ag)
	}
	if s.config.CountIdleReservations {
		s.countIdle(ag)
	}
	s.work.changed = true
	if ag.active {
		s.countFree(ag, +1)
		s.wakeAgent(ag)
	}
}

// countFree adds what is free on an active agent to the cluster's figures (+1), or takes it off (-1).
func (s *state) countFree(ag *agent, change int) {
	if ag.free.special {
		s.work.specialAgents += change
	}
	if !ag.free.IsEmpty() {
		s.ledger.CountAvailable(&ag.free.plain, change)
	}
}

// setActive makes what is free or lent on an agent count as headroom, or stop counting.
func (s *state) setActive(ag *agent, active bool) {
	change := +1
	if !active {
		change = -1
		s.agenda.Shelve(&ag.ticket, agenda.Off)
	}
	s.countFree(ag, change)
	s.ledger.CountLent(ag.loans.plain(), change)
	ag.active, s.work.changed = active, true
	s.wakeAgent(ag)
	s.planner.agentActivityChanged(ag)
}

// freeze saves working out what is free after each of many moves on an agent. The
// caller ends it with thaw, or with setTotal if the total changes or the agent goes.
func (ag *agent) freeze() { ag.frozen = true }

// thaw is told what the moves have freed and taken, on balance.
func (s *state) thaw(ag *agent, freed, taken resources.Resources) {
	ag.frozen = false
	countsIdleVolumes := s.config.CountIdleReservations && ag.free.Has(isVolume)
	if ag.needsRecount || freed.Has(isVolume) || countsIdleVolumes {
		s.recount(ag)
	} else {
		s.setFree(ag, ag.free.Add(freed).Sub(taken.Filter(notShared)))
	}
}

// checkExposure returns an error if a sum would overflow with that total and those bookings on ag.
func (s *state) checkExposure(ag *agent, total, held resources.Resources) error {
	if !s.exposure.Add(total.Quantities()).Add(held.Quantities()).Overflowed() {
		return nil // even with nothing taken off
	}
	others := s.exposure.Sub(ag.total.Quantities()).Sub(ag.short.Quantities())
	for name, amount := range others.Add(total.Quantities()).Add(held.Sub(total).Quantities()).Max(held.Quantities()).All() {
		if amount == resources.MaxScalar {
			return fmt.Errorf("agent %q: the cluster's total of %s would be %w", ag.id, name, ErrOverflow)
		}
	}
	return nil
}

// setTotal changes an agent's total. It rescinds nothing: see resize.
func (s *state) setTotal(ag *agent, total resources.Resources) {
	before, after := ag.total.Quantities(), total.Quantities()
	s.setShort(ag, resources.Resources{})
	s.total = s.total.Sub(before).Add(after)
	s.exposure = s.exposure.Sub(amounts.WithModels(ag.total)).Add(amounts.WithModels(total))
	firmBefore, firmAfter := amounts.WithModels(ag.total.Firm()), amounts.WithModels(total.Firm())
	vec(&s.firmTotal).Sub(vec(&firmBefore))
	vec(&s.firmTotal).Add(vec(&firmAfter))
	if !firmBefore.Contains(firmAfter) {
		s.exhaustion.loosenAll()
	}
	if !firmAfter.Contains(firmBefore) {
		s.planner.clusterShrank()
	}
	hasNewTotal := !before.Equal(after) || !firmBefore.Equal(firmAfter)
	if hasNewTotal {
		s.accruePastUse()
	}
	if s.revocableOrder != nil {
		s.order.SetTotal(s.countedForFairness(s.firmTotal))
		s.revocableOrder.SetTotal(s.countedForFairness(s.total))
	} else {
		s.order.SetTotal(s.countedForFairness(s.total))
	}
	if hasNewTotal {
		s.planner.orderChanged()
	}
	s.countItems(ag.total, -1)
	s.countItems(total, +1)
	s.planner.countReservations(ag.total, -1)
	s.planner.countReservations(total, +1)
	previous := ag.total
	ag.total, ag.frozen = total, false
	s.noteDevices(ag)
	ag.keptForGPU = s.config.ReserveGPUAgents && after.Get("gpus") > 0
	s.recount(ag)
	s.planner.totalChanged(ag)
	s.planner.reservationsWent(previous)
}

func (s *state) noteDevices(ag *agent) {
	if ag.hasDevices {
		s.deviceAgents--
	}
	ag.hasDevices = ag.total.Has(resources.Resource.IsDevice)
	if ag.hasDevices {
		s.deviceAgents++
	}
}

func (s *state) countedForFairness(total resources.Quantities) resources.Quantities {
	total = amounts.WithoutModels(total)
	for _, name := range s.config.FairnessExclude {
		total = total.With(name, 0)
	}
	return total
}

// countItems books the reservations of a total that comes (+1) or goes (-1), and notes the names of its ranges and sets.
func (s *state) countItems(total resources.Resources, change int) {
	for item := range total.All() {
		if hasMembers(item) {
			s.exhaustion.countMembers(item.Name(), change)
		}
		if item.Role() == "" {
			continue
		}
		r := s.roleNamed(item.Role())
		r.reservations += change
		if change > 0 {
			r.account.Charge(ledger.Reserved, chargeOfItem(item))
			continue
		}
		r.account.Refund(ledger.Reserved, chargeOfItem(item))
		s.exhaustion.loosen(r)
		if r.reservations == 0 {
			s.unused.roles = append(s.unused.roles, r)
		}
	}
}
