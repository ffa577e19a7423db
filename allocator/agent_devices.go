package allocator

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/resources"
)

// SetDeviceFailed is the event of [Allocator.SetDeviceFailed].
type SetDeviceFailed struct {
	Agent AgentID
	// Name is that of the resource, such as "gpus", and Device the id of the device.
	Name, Device string
	Failed       bool
}

// SetDeviceFailed takes one device out of an agent's total, or puts it back with the reservations that it had.
// A failure rescinds the offers that have the device, and recalls the allocations, protected ones too.
// Those that are still there when it comes back may stay. Repeating the call changes nothing.
func (a *Allocator) SetDeviceFailed(agent AgentID, name, device string, failed bool) error {
	return commit(a, SetDeviceFailed{agent, name, device, failed})
}

func (e SetDeviceFailed) apply(s *state) error {
	return s.redescribe(e.Agent, func(spec *books.AgentSpec) error {
		parts := spec.Resources.Add(spec.Failed).Filter(func(item resources.Resource) bool {
			return item.IsDevice() && item.Name() == e.Name && item.Device().ID == e.Device
		})
		if parts.IsEmpty() {
			return check.Invalidf("device", "agent %q has no device %.80q of %.80q", spec.ID, e.Device, e.Name)
		}
		spec.Resources, spec.Failed = spec.Resources.Sub(parts), spec.Failed.Sub(parts)
		if e.Failed {
			spec.Failed = spec.Failed.Add(parts)
		} else {
			spec.Resources = spec.Resources.Add(parts)
		}
		return nil
	})
}
