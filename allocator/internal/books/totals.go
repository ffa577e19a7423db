package books

import (
	"fmt"
	"iter"
	"maps"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// Totals are the sums over all agents, active or not.
type Totals struct {
	all, firm, exposure resources.Quantities
	deviceAgents        int
	members             map[string]int // for each name of ranges or sets, the items in agents' totals
}

// All returns all scalars, reserved and revocable ones too. The caller must not change them.
func (t *Totals) All() *resources.Quantities { return &t.all }

// Firm returns those that are not revocable. It counts devices by model too, as quota does.
func (t *Totals) Firm() *resources.Quantities { return &t.firm }

// Exposure returns All, by model too, with what is held beyond it. That is the bound on every other sum.
func (t *Totals) Exposure() resources.Quantities { return t.exposure }

// HasDevices reports whether any agent has some.
func (t *Totals) HasDevices() bool { return t.deviceAgents > 0 }

// MemberNames yields the names of which some agent has ranges or a set.
func (t *Totals) MemberNames() iter.Seq[string] { return maps.Keys(t.members) }

// HasMembers reports whether there is any such name.
func (t *Totals) HasMembers() bool { return len(t.members) > 0 }

// IsMemberName reports whether that is one.
func (t *Totals) IsMemberName(name string) bool { return t.members[name] > 0 }

// ScalarsOf returns the part of a shape that is sure to be scalars, as quota ignores ranges and sets.
func (t *Totals) ScalarsOf(shape resources.Quantities) resources.Quantities {
	for name := range amounts.InPlace(&shape).Custom() {
		if t.all.Get(name) == 0 {
			shape = shape.With(name, 0)
		}
	}
	for name := range t.members {
		shape = shape.With(name, 0)
	}
	return shape
}

// checkExposure returns an error if a sum would overflow with that total and those holdings on ag.
func (t *Totals) checkExposure(ag *Agent, total, held resources.Resources) error {
	if !t.exposure.Add(total.Quantities()).Add(held.Quantities()).Overflowed() {
		return nil // even with nothing taken off
	}
	others := t.exposure.Sub(ag.total.Quantities()).Sub(ag.short.Quantities())
	after := others.Add(total.Quantities()).Add(held.Sub(total).Quantities())
	for name, amount := range after.Max(held.Quantities()).All() {
		if amount == resources.MaxScalar {
			return fmt.Errorf("agent %q: the cluster's total of %s would be %w", ag.ID, name, check.ErrOverflow)
		}
	}
	return nil
}

// SetTotal changes an agent's total, and ends a Freeze. It rescinds nothing, and checks nothing.
func (ag *Agent) SetTotal(total resources.Resources) {
	b, t := ag.books, &ag.books.Totals
	before, after := ag.total.Quantities(), total.Quantities()
	firmBefore, firmAfter := amounts.WithModels(ag.total.Firm()), amounts.WithModels(total.Firm())
	change := TotalChange{
		Agent: ag, Previous: ag.total,
		FirmGrew: !firmBefore.Contains(firmAfter), FirmShrank: !firmAfter.Contains(firmBefore),
		MovesShares: !before.Equal(after) || !firmBefore.Equal(firmAfter),
	}
	ag.setShort(resources.Resources{})
	t.all = t.all.Sub(before).Add(after)
	t.exposure = t.exposure.Sub(amounts.WithModels(ag.total)).Add(amounts.WithModels(total))
	amounts.InPlace(&t.firm).Sub(amounts.InPlace(&firmBefore))
	amounts.InPlace(&t.firm).Add(amounts.InPlace(&firmAfter))
	if change.MovesShares {
		b.accruePastUse()
	}
	b.setTotalsOfOrders()
	b.removeItems(ag.total)
	change.HasSoleMembers = b.addItems(total)

	if ag.hasDevices {
		t.deviceAgents--
	}
	ag.total, ag.isFrozen = total, false
	ag.hasDevices = total.Has(resources.Resource.IsDevice)
	if ag.hasDevices {
		t.deviceAgents++
	}
	ag.isKeptForGPU = b.Settings.ReserveGPUAgents && after.Get("gpus") > 0
	ag.recount()
	b.watcher.TotalChanged(change)
}

func (b *Books) setTotalsOfOrders() {
	counted := func(total resources.Quantities) resources.Quantities {
		total = amounts.WithoutModels(total)
		for _, name := range b.Settings.FairnessExclude {
			total = total.With(name, 0)
		}
		return total
	}
	if b.RevocableOrder == nil {
		b.Order.SetTotal(counted(b.Totals.all))
		return
	}
	b.Order.SetTotal(counted(b.Totals.firm))
	b.RevocableOrder.SetTotal(counted(b.Totals.all))
}

// addItems books the reservations of a total, and notes the names of its ranges and sets. It reports whether any name is new.
func (b *Books) addItems(total resources.Resources) (hasNewName bool) {
	for item := range total.All() {
		if items.HasMembers(item) {
			hasNewName = hasNewName || !b.Totals.IsMemberName(item.Name())
			b.Totals.members[item.Name()]++
		}
		if items.IsReserved(item) {
			r := b.roleNamed(item.Role())
			r.reservations++
			r.Account.Charge(ledger.Reserved, items.ChargeOf(item))
		}
	}
	return hasNewName
}

// removeItems undoes addItems.
func (b *Books) removeItems(total resources.Resources) {
	for item := range total.All() {
		if items.HasMembers(item) {
			countName(b.Totals.members, item.Name(), -1)
		}
		if items.IsReserved(item) {
			r := b.Roles.Get(item.Role())
			r.reservations--
			r.Account.Refund(ledger.Reserved, items.ChargeOf(item))
			if r.reservations == 0 {
				r.mayBeUnused()
			}
		}
	}
}

// countName keeps no name whose count is zero.
func countName(counts map[string]int, name string, change int) {
	counts[name] += change
	if counts[name] == 0 {
		delete(counts, name)
	}
}
