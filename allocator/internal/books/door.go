package books

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// This file is the one door for moves between free and held. Each updates the agent, shares and quota together.

// book adds part to a holding that is already in its agent's list. Lent is behind as much of part as is marked as a loan.
func (held *Holding) book(part *Portion, lent Loan, use ledger.Use, grants uint64) {
	ag, used := held.Agent, part
	taken := items.Behind(part.Resources, lent.Source)
	if lent.IsUse && !lent.Source.IsEmpty() {
		unmarked := Measure(taken)
		used = &unmarked
	}
	held.Seat.Role.Account.Charge(use, used.Plain)
	if used.IsSpecial {
		held.addSpecialToShare(used.Resources, grants)
		taken = taken.Filter(items.NotShared)
	} else {
		ag.books.Order.Add(&held.Seat.Node, nil, used.counted(&resources.Quantities{}), grants)
	}
	held.resources = held.resources.Add(part.Resources)
	if !lent.Source.IsEmpty() {
		held.lend(lent)
	}
	if !ag.isFrozen {
		ag.setFree(ag.free.Sub(taken))
	}
	if ag.maintenance != nil {
		ag.maintenance.review()
	}
}

// bookLaunches makes the allocations of an accept, on an agent that is frozen.
// Those that are not special are charged as one sum, as an accept may have many.
func (st *Seat) bookLaunches(ag *Agent, launches []Launch) {
	var part Portion
	var sum resources.Quantities
	for i := range launches {
		l := &launches[i]
		if !part.Equal(l.Resources) || part.IsSpecial { // the tasks of one job are mostly alike
			part.Set(l.Resources)
		}
		al := st.openAllocation(ag, l)
		if part.IsSpecial {
			al.book(&part, l.Loan, ledger.Allocated, 0)
		} else {
			al.resources = l.Resources
			amounts.InPlace(&sum).Add(amounts.InPlace(&part.Plain))
		}
		al.finishLaunch(l)
	}
	if !amounts.InPlace(&sum).IsEmpty() {
		st.Role.Account.Charge(ledger.Allocated, sum)
		ag.books.Order.Add(&st.Node, nil, new(amounts.WithoutModels(sum)), 0)
	}
	if ag.maintenance != nil && len(launches) > 0 {
		ag.maintenance.review()
	}
}

// unbook frees all of a holding that has been taken out of its agent's list.
func (held *Holding) unbook(use ledger.Use) {
	ag, st, b := held.Agent, held.Seat, held.Agent.books
	var part Portion
	part.Set(held.Used())
	st.Role.Account.Refund(use, part.Plain)
	if part.IsSpecial {
		held.removeSpecialFromShare()
	} else {
		b.Order.Remove(&st.Node, nil, part.counted(&resources.Quantities{}))
	}
	freed := held.Booked()
	if held.loan != nil {
		held.repay()
	}
	switch {
	case ag.isFrozen:
		b.Work.Changed = true
	case ag.needsRecount || part.IsSpecial && part.Has(items.IsVolume):
		// Counting anew also keeps each volume in free as the total describes it.
		ag.recount()
	default:
		ag.setFree(ag.free.Add(freed))
	}
	b.watcher.Freed(held)
	st.noteIfUnused()
}

// recount works out what is free from the total and the holdings.
func (ag *Agent) recount() {
	held, areDisjoint := items.SumDisjoint(bookedParts(ag.Holdings))
	held = items.OneCopyEach(held)
	ag.setShort(held.Sub(ag.total))
	ag.needsRecount = !areDisjoint || !ag.short.IsEmpty()
	ag.setFree(ag.total.Sub(held.Filter(items.NotShared)).Sub(ag.withheld()))
}

func (ag *Agent) setShort(short resources.Resources) {
	if ag.short.IsEmpty() && short.IsEmpty() {
		return
	}
	totals := &ag.books.Totals
	totals.exposure = totals.exposure.Sub(ag.short.Quantities()).Add(short.Quantities())
	ag.short = short
}

func (ag *Agent) setFree(free resources.Resources) {
	b := ag.books
	if ag.isActive {
		ag.countFree(-1)
	}
	ag.free.Set(free)
	ag.meetsMinimum = !free.IsEmpty() && b.Settings.Minimum.MetBy(free)
	if b.Settings.CountIdleReservations {
		ag.countIdle()
	}
	if ag.isActive {
		ag.countFree(+1)
	}
	b.tellFreeChanged(ag)
}

func (b *Books) tellFreeChanged(ag *Agent) {
	b.Work.Changed = true
	b.watcher.FreeChanged(ag)
}

// countFree adds what is free on an active agent to the cluster's figures (+1), or takes it off (-1).
func (ag *Agent) countFree(change int) {
	if ag.free.IsSpecial {
		ag.books.Agents.special += change
	}
	if !ag.free.IsEmpty() {
		ag.books.Ledger.CountAvailable(&ag.free.Plain, change)
	}
}

// setActive makes what is free or lent on an agent count as headroom, or stop counting.
func (ag *Agent) setActive(isActive bool) {
	b, change := ag.books, -1
	if isActive {
		change = +1
	}
	ag.countFree(change)
	b.Ledger.CountLent(ag.Lent().PlainQuantities(), change)
	ag.isActive = isActive
	b.Work.Changed = true
	b.watcher.ActivityChanged(ag)
}

// Freeze saves working out what is free after each of many moves on an agent. The caller ends it with Thaw or SetTotal.
func (ag *Agent) Freeze() { ag.isFrozen = true }

// TakeHeadroom keeps the headroom, and the plain scalars of Free, up to date for a grant on a frozen agent.
func (ag *Agent) TakeHeadroom(given *Portion) {
	ag.free.Plain = ag.free.Plain.Sub(given.Plain)
	ag.books.Ledger.CountAvailable(&given.Plain, -1)
}

// Thaw is told what the moves since Freeze have freed and taken, on balance.
func (ag *Agent) Thaw(freed, taken resources.Resources) {
	ag.isFrozen = false
	countsIdleVolumes := ag.books.Settings.CountIdleReservations && ag.free.Has(items.IsVolume)
	switch {
	case ag.needsRecount || freed.Has(items.IsVolume) || countsIdleVolumes:
		ag.recount()
	case freed.IsEmpty() && taken.IsEmpty():
		ag.books.tellFreeChanged(ag) // an offer may have become a task
	default:
		ag.setFree(ag.free.Add(freed).Sub(taken.Filter(items.NotShared)))
	}
}

// withheld returns what is in an agent's total and booked to nobody, but may be in use all the same.
// A task can hold something that the total now describes in another way, and it is then not to be given out twice.
func (ag *Agent) withheld() (withheld resources.Resources) {
	if ag.short.IsEmpty() {
		return withheld
	}
	held := items.OneCopyEach(resources.Sum(list.Mapped(ag.allocations.Members(), (*Allocation).Booked)...))
	left := ag.total.Sub(held)
	for item := range held.Sub(ag.total).All() {
		under := devices.StandingFor(item, left, ag.total)
		if items.IsVolume(item) {
			under = items.DiskUnder(item, left)
		}
		withheld, left = withheld.Add(under), left.Sub(under)
	}
	return withheld
}

// overdrawn returns what must leave an agent's offers for them to fit beside its tasks.
func (ag *Agent) overdrawn() resources.Resources {
	if withheld := ag.withheld(); !withheld.IsEmpty() {
		return ag.booked().Add(withheld).Sub(ag.total)
	}
	return ag.short
}
