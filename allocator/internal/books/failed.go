package books

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// A device that has failed stays out until the host says that it works. What its agent reports does not say that:
// an agent lists what it was built with, or leaves out what it cannot see today.

// withKnownFailures adds to an agent's description the failed devices that it has had, also before it was removed.
// It leaves out those of a name that is no longer made of devices.
func (b *Books) withKnownFailures(spec AgentSpec) AgentSpec {
	known := b.Agents.failedOfRemoved[spec.ID].Devices
	if ag := b.Agents.Get(spec.ID); ag != nil {
		known = ag.profile.failed
	}
	known = known.Sub(devices.Among(known, spec.Failed)).Filter(func(device resources.Resource) bool {
		isPooled := func(item resources.Resource) bool {
			return item.Name() == device.Name() && !item.IsDevice() && !item.IsRevocable()
		}
		return !spec.Resources.Has(isPooled)
	})
	spec.Failed = spec.Failed.Add(known)
	return spec.withFailedApart()
}

// SetDeviceFailed takes one of its devices out of service, or puts it back.
func (ag *Agent) SetDeviceFailed(name, id string, hasFailed bool) error {
	spec := ag.Spec()
	parts := spec.Resources.Add(spec.Failed).Filter(func(item resources.Resource) bool {
		return item.IsDevice() && item.Name() == name && item.Device().ID == id
	})
	if parts.IsEmpty() {
		return check.Invalidf("device", "agent %q has no device %.80q of %.80q", ag.ID, id, name)
	}
	spec.Resources, spec.Failed = spec.Resources.Sub(parts), spec.Failed.Sub(parts)
	if hasFailed {
		spec.Failed = spec.Failed.Add(parts)
	} else {
		spec.Resources = spec.Resources.Add(parts)
	}
	return ag.update(spec)
}

// mostRemoved is of how many removed agents the failed devices are remembered. The earliest make way, as
// the ids of a cloud's machines never come again.
const mostRemoved = 1000

// removal is what is remembered of one. Its serial gives the order in which they went.
type removal struct {
	FailedImage
	serial uint64
}

func earliestRemoved(a, b removal) int { return cmp.Compare(a.serial, b.serial) }

func (all *Agents) rememberFailed(agent string, failed resources.Resources) {
	if failed.IsEmpty() {
		return
	}
	if all.failedOfRemoved == nil {
		all.failedOfRemoved = map[string]removal{}
	}
	all.removals++
	all.failedOfRemoved[agent] = removal{FailedImage{agent, failed}, all.removals}
	if len(all.failedOfRemoved) > mostRemoved {
		earliest := slices.MinFunc(slices.Collect(maps.Values(all.failedOfRemoved)), earliestRemoved)
		delete(all.failedOfRemoved, earliest.Agent)
	}
}

// FailedImage is the failed devices of an agent that has been removed.
type FailedImage struct {
	Agent   string
	Devices resources.Resources
}

func (all *Agents) saveFailed() []FailedImage {
	inOrder := slices.SortedFunc(maps.Values(all.failedOfRemoved), earliestRemoved)
	return list.Mapped(inOrder, func(r removal) FailedImage { return r.FailedImage })
}

func (all *Agents) restoreFailed(images []FailedImage) error {
	for _, im := range images {
		if err := (AgentSpec{ID: im.Agent, Failed: im.Devices}).Validate(); err != nil {
			return err
		}
		all.rememberFailed(im.Agent, im.Devices)
	}
	return nil
}
