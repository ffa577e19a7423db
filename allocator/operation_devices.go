package allocator

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// This file gives devices to the launches that do not name theirs, in accepts and in claims.

// planDevices readies an accept in which some launch does not name its devices. One that fills a placement gets
// that placement's, as the tightest device might be another's. The others will keep off those that are named.
func (d *draft) planDevices(ops []Operation) []Operation {
	isUnnamed := func(op Operation) bool {
		l, isLaunch := direct(op).(Launch)
		return isLaunch && !devices.Unnamed(l.Resources, d.Total).IsEmpty()
	}
	if !d.Agent.HasDevices() || !slices.ContainsFunc(ops, isUnnamed) {
		return ops
	}
	open := job.PlacementsOf(d.Offers)
	ops = slices.Clone(ops)
	for _, unnamedOnes := range [...]bool{false, true} {
		for i, op := range ops {
			l, isLaunch := direct(op).(Launch)
			if !isLaunch || isUnnamed(op) != unnamedOnes {
				continue
			}
			unnamed := devices.Unnamed(l.Resources, d.Total)
			if at := slices.IndexFunc(open, func(p *books.Placement) bool { return hasDevicesFor(p, &l, unnamed) }); at >= 0 {
				if unnamedOnes {
					l.Resources = l.Resources.Sub(unnamed).Add(devices.Of(open[at].Resources))
					ops[i] = l
				}
				open = list.Without(open, at)
			}
			d.named = d.named.Add(devices.Of(l.Resources))
		}
	}
	return ops
}

// giveDevices names the devices of a launch that is about to take its resources from the pool.
func (d *draft) giveDevices(l *books.Launch) error {
	room := d.Left.Sub(d.named)
	d.named = d.named.Sub(l.Resources)
	unnamed := devices.Unnamed(l.Resources, d.Total)
	if unnamed.IsEmpty() {
		return nil
	}
	given, fits := devices.Give(unnamed, room)
	if !fits {
		return fmt.Errorf("launch: %.150q is %w: %v, as a task takes whole devices or a fraction of one, and %.150q is left in the offer",
			unnamed, ErrUnavailable, NoDevice, devices.Of(room))
	}
	l.Resources = l.Resources.Sub(unnamed).Add(given)
	return d.state.Books.CheckGiven(l.ID, l.Resources)
}

// hasDevicesFor reports whether a placement's devices are those that a launch names, or those that it means by unnamed.
func hasDevicesFor(placed *books.Placement, l *Launch, unnamed resources.Resources) bool {
	has, isNamed := devices.Of(placed.Resources), string(l.Request) == job.Of(placed).ID
	if unnamed.IsEmpty() {
		return (isNamed || l.Request == "") && has.Equal(devices.Of(l.Resources))
	}
	isMeant := isNamed || l.Request == "" && placed.Resources.Pooled().Equal(l.Resources)
	return isMeant && has.Pooled().Equal(unnamed)
}
