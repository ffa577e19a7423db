package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// An operation costs in proportion to the draft's pool, and may make the pool larger, so many in a row
// would take quadratic time. This file applies them by halves, each to only the part that it can touch.

// reach is what an operation can take from a pool, or look at in a total.
type reach struct {
	takes resources.Resources
	// volumes are found by id, so their descriptions may differ from what is taken.
	volumes []items.VolumeKey
}

// reachOf may fall short for an operation that is invalid, or that describes a volume's disk wrongly.
func reachOf(op Operation) reach {
	if isNil(op) {
		return reach{}
	}
	var c resources.Conversion
	var volumes resources.Resources
	// Errors are left for the operation itself to report.
	switch op := direct(op).(type) {
	case Launch:
		c.Takes = op.Resources
	case Reserve:
		c, _ = resources.Reserve(op.Resources)
	case Unreserve:
		c.Takes = op.Resources
	case CreateVolume:
		c, _ = resources.CreateVolumes(op.Volumes)
		volumes = op.Volumes
	case DestroyVolume:
		volumes = op.Volumes
	case GrowVolume:
		c, _ = resources.GrowVolume(op.Volume, op.By)
		volumes = op.Volume
	case ShrinkVolume:
		volumes = op.Volume
	case ConvertDisk:
		c.Takes = op.Disk
	}
	return reach{c.Takes, list.Mapped(slices.Collect(volumes.All()), items.KeyOf)}
}

// applyMany applies operations in order, up to the first that fails, and returns how many it has applied.
// That one may only have lacked something beyond its reach, so the caller tries it again on the whole draft.
func (d *draft) applyMany(ops []Operation, reaches []reach) (applied int) {
	pool, total := d.Left, d.Total
	d.narrowTo(reaches)
	pool, total = pool.Sub(d.Left), total.Sub(d.Total)
	if half := len(ops) / 2; len(ops) > smallBatch {
		applied = d.applyMany(ops[:half], reaches[:half])
		if applied == half {
			applied += d.applyMany(ops[half:], reaches[half:])
		}
	} else {
		for applied < len(ops) && d.apply(ops[applied]) == nil {
			applied++
		}
	}
	d.Left, d.Total = pool.Add(d.Left), total.Add(d.Total)
	return applied
}

// smallBatch is how many operations are not worth halving again.
const smallBatch = 16

// narrowTo leaves in the pool and the total only what some operations can reach.
func (d *draft) narrowTo(reaches []reach) {
	takes := resources.Sum(list.Mapped(reaches, func(r reach) resources.Resources { return r.takes })...)
	volumes := map[items.VolumeKey]bool{}
	for _, r := range reaches {
		for _, key := range r.volumes {
			volumes[key] = true
		}
	}
	// Which devices a launch is given, and how much of it is a loan, depends on all that there is of those.
	isNeededWhole := func(item resources.Resource) bool {
		isNamedVolume := items.IsVolume(item) && volumes[items.KeyOf(item)]
		return item.IsDevice() || item.IsRevocable() || isNamedVolume
	}
	narrow := func(r resources.Resources) resources.Resources {
		whole := r.Filter(isNeededWhole)
		return r.Sub(whole).Intersect(takes).Add(whole)
	}
	d.Left, d.Total = narrow(d.Left), narrow(d.Total)
}
