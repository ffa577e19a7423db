package claim

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// deviceClaim gives devices to the tasks of a claim that do not name theirs.
type deviceClaim struct {
	plans        *timeline.Timeline
	seat         *books.Seat
	taker        *timeline.Taker
	takesOffered bool
	budget       ledger.Budget // what the tasks so far have left
}

// giveDevices names the devices of tasks that are sorted by agent.
func (d *Desk) giveDevices(st *books.Seat, taker *timeline.Taker, tasks []Task, takesOffered bool) error {
	isUnnamed := func(t Task) bool {
		ag := d.books.Agents.Get(t.Agent)
		return ag != nil && ag.HasDevices() && !devices.Unnamed(t.Resources, ag.Total()).IsEmpty()
	}
	if !d.books.Totals.HasDevices() || !slices.ContainsFunc(tasks, isUnnamed) {
		return nil
	}
	c := deviceClaim{plans: d.plans, seat: st, taker: taker, takesOffered: takesOffered}
	d.plans.FillBudget(&c.budget, taker, ledger.Guaranteed)
	for rest := tasks; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Agent == rest[0].Agent {
			n++
		}
		if slices.ContainsFunc(rest[:n], isUnnamed) {
			if err := c.giveOn(d.books.Agents.Get(rest[0].Agent), rest[:n]); err != nil {
				return err
			}
		}
		rest = rest[n:]
	}
	return nil
}

func (c *deviceClaim) giveOn(ag *books.Agent, tasks []Task) error {
	var taken resources.Resources
	for i := range tasks {
		taken = taken.Add(devices.Of(tasks[i].Resources))
	}
	for i := range tasks {
		l := &tasks[i].Launch
		unnamed := devices.Unnamed(l.Resources, ag.Total())
		if unnamed.IsEmpty() {
			continue
		}
		given, fits := c.give(ag, unnamed, taken)
		if !fits {
			if ag.Unallocated().Sub(taken).Pooled().Contains(unnamed) {
				return &Conflict{ag.ID, obstacle.NoDevice, unnamed}
			}
			return &Conflict{ag.ID, obstacle.InUse, unnamed}
		}
		l.Resources = l.Resources.Sub(unnamed).Add(given)
		taken = taken.Add(given)
		c.budget.Amount = c.budget.Amount.Sub(given.PlainQuantities())
	}
	return nil
}

// give looks first where the claim would succeed. Failing that it takes any device
// that no task is on, so that the claim's own checks say what is in the way.
func (c *deviceClaim) give(ag *books.Agent, unnamed, taken resources.Resources) (resources.Resources, bool) {
	displaceable := ag.Free().Resources
	for o := range ag.Offers() {
		if c.takesOffered && mayDisplace(c.seat, o) {
			displaceable = displaceable.Add(o.Booked())
		}
	}
	kept := c.plans.KeptFromOffers(ag, c.taker, c.budget.Entitled)
	isAffordable := func(item resources.Resource) bool {
		need := min(unnamed.Quantities().Get(item.Name()), resources.Unit)
		return !item.IsPlain() || c.budget.Amount.Contains(amounts.Models(amounts.ChargeOf(item, need)))
	}
	for _, room := range [...]resources.Resources{
		kept.Leaves(ag.Free().Resources).Filter(isAffordable),
		kept.Leaves(displaceable).Filter(isAffordable),
		kept.Leaves(displaceable),
		displaceable,
		ag.Unallocated(),
	} {
		if given, fits := devices.Give(unnamed, room.Sub(taken)); fits {
			return given, true
		}
	}
	return resources.Resources{}, false
}
