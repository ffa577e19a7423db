package allocator

// This file gives devices to the launches that do not name theirs, in accepts and in claims.

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// planDevices readies an accept in which some launch does not name its devices. One that fills a placement gets
// that placement's, as the tightest device might be another's. The others will keep off those that are named.
func (d *draft) planDevices(ops []Operation) []Operation {
	isUnnamed := func(op Operation) bool {
		l, isLaunch := direct(op).(Launch)
		return isLaunch && !devices.Unnamed(l.Resources, d.total).IsEmpty()
	}
	if !d.agent.hasDevices || !slices.ContainsFunc(ops, isUnnamed) {
		return ops
	}
	var open []*placement
	for _, o := range d.offers {
		for i := range o.placements {
			open = append(open, &o.placements[i])
		}
	}
	ops = slices.Clone(ops)
	for _, unnamedOnes := range [...]bool{false, true} {
		for i, op := range ops {
			l, isLaunch := direct(op).(Launch)
			if !isLaunch || isUnnamed(op) != unnamedOnes {
				continue
			}
			unnamed := devices.Unnamed(l.Resources, d.total)
			if at := slices.IndexFunc(open, func(p *placement) bool { return p.hasDevicesFor(&l, unnamed) }); at >= 0 {
				if unnamedOnes {
					l.Resources = l.Resources.Sub(unnamed).Add(devices.Of(open[at].resources))
					ops[i] = l
				}
				open = removeAt(open, at)
			}
			d.named = d.named.Add(devices.Of(l.Resources))
		}
	}
	return ops
}

// hasDevicesFor reports whether the placement's devices are those that a launch names, or those that it means by unnamed.
func (p *placement) hasDevicesFor(l *Launch, unnamed resources.Resources) bool {
	has := devices.Of(p.resources)
	if unnamed.IsEmpty() {
		return p.mayServe(l) && has.Equal(devices.Of(l.Resources))
	}
	isMeant := l.Request == p.request.ID || l.Request == "" && p.resources.Pooled().Equal(l.Resources)
	return isMeant && has.Pooled().Equal(unnamed)
}

// giveDevices names the devices of a launch that is about to take its resources from the pool.
func (d *draft) giveDevices(l *Launch) error {
	room := d.pool.Sub(d.named)
	d.named = d.named.Sub(l.Resources)
	unnamed := devices.Unnamed(l.Resources, d.total)
	if unnamed.IsEmpty() {
		return nil
	}
	given, fits := devices.Give(unnamed, room)
	if !fits {
		return fmt.Errorf("launch: %.150q is %w: %v, as a task takes whole devices or a fraction of one, and %.150q is left in the offer",
			unnamed, ErrUnavailable, NoDevice, devices.Of(room))
	}
	l.Resources = l.Resources.Sub(unnamed).Add(given)
	return checkTaskDevices(l)
}

// deviceClaim gives devices to the tasks of a claim.
type deviceClaim struct {
	state       *state
	seat        *seat
	taker       taker
	takeOffered bool
	budget      ledger.Budget // what the tasks so far have left
}

// withDevices returns tasks, which are sorted by agent, with all their devices named.
func (e Claim) withDevices(s *state, st *seat, tasks []Task) ([]Task, error) {
	isUnnamed := func(t Task) bool {
		ag := s.agents.Get(t.Agent)
		return ag != nil && ag.hasDevices && !devices.Unnamed(t.Resources, ag.total).IsEmpty()
	}
	if s.deviceAgents == 0 || !slices.ContainsFunc(tasks, isUnnamed) {
		return tasks, nil
	}
	c := deviceClaim{state: s, seat: st, taker: taker{role: st.role, limit: longestLimit(tasks)}, takeOffered: e.TakeOffered}
	s.planner.fillBudget(&c.budget, &c.taker, ledger.Guaranteed)
	tasks = slices.Clone(tasks)
	for rest := tasks; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Agent == rest[0].Agent {
			n++
		}
		if slices.ContainsFunc(rest[:n], isUnnamed) {
			if err := c.giveOn(s.agents.Get(rest[0].Agent), rest[:n]); err != nil {
				return nil, err
			}
		}
		rest = rest[n:]
	}
	return tasks, nil
}

func (c *deviceClaim) giveOn(ag *agent, tasks []Task) error {
	var taken resources.Resources
	for _, t := range tasks {
		taken = taken.Add(devices.Of(t.Resources))
	}
	for i := range tasks {
		l := &tasks[i].Launch
		unnamed := devices.Unnamed(l.Resources, ag.total)
		if unnamed.IsEmpty() {
			continue
		}
		given, fits := c.give(ag, unnamed, taken)
		if !fits {
			if ag.unallocated().Sub(taken).Pooled().Contains(unnamed) {
				return &ConflictError{ag.id, NoDevice, unnamed}
			}
			return &ConflictError{ag.id, InUse, unnamed}
		}
		l.Resources = l.Resources.Sub(unnamed).Add(given)
		taken = taken.Add(given)
		c.budget.Amount = c.budget.Amount.Sub(given.PlainQuantities())
	}
	return nil
}

// give looks first where the claim would succeed. Failing that it takes any device
// that no task is on, so that the claim's own checks say what is in the way.
func (c *deviceClaim) give(ag *agent, unnamed, taken resources.Resources) (resources.Resources, bool) {
	s := c.state
	displaceable := ag.free.Resources
	for o := range ag.offers.All() {
		if c.takeOffered && s.mayDisplace(c.seat, o) {
			displaceable = displaceable.Add(o.booked())
		}
	}
	kept := s.planner.keptFromOffers(ag, &c.taker, c.budget.Entitled)
	isAffordable := func(item resources.Resource) bool {
		need := min(unnamed.Quantities().Get(item.Name()), resources.Unit)
		return !item.IsPlain() || c.budget.Amount.Contains(amounts.Models(amounts.ChargeOf(item, need)))
	}
	for _, room := range [...]resources.Resources{
		kept.Leaves(ag.free.Resources).Filter(isAffordable),
		kept.Leaves(displaceable).Filter(isAffordable),
		kept.Leaves(displaceable),
		displaceable,
		ag.unallocated(),
	} {
		if given, fits := devices.Give(unnamed, room.Sub(taken)); fits {
			return given, true
		}
	}
	return resources.Resources{}, false
}
