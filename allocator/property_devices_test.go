package allocator_test

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// This is the part of the safety property that is about devices, and about what a request names.

type propDevice struct {
	agent    allocator.AgentID
	name, id string
}

// deviceLoads sums what is held of each device, whatever its model and reservations. A loan counts as what it is behind.
func (s propSight) deviceLoads() map[propDevice]resources.Scalar {
	loads := map[propDevice]resources.Scalar{}
	for id, ag := range s.agents {
		for _, held := range []resources.Resources{ag.Offered, ag.Allocated, s.lentAsRevocable(id)} {
			for item := range held.Firm().Filter(resources.Resource.IsDevice).All() {
				loads[propDevice{id, item.Name(), item.Device().ID}] += item.Amount()
			}
		}
	}
	return loads
}

// noDeviceIsOverfilled lets only an agent's report of its tasks do that.
func (c propChange) noDeviceIsOverfilled() error {
	switch c.Event.(type) {
	case allocator.AddAgent, allocator.ReregisterAgent:
		return nil
	}
	before := c.before.deviceLoads()
	for device, load := range c.after.deviceLoads() {
		if load > max(before[device], resources.Unit) {
			return fmt.Errorf("%v has a load of %v, and had %v", device, load, before[device])
		}
	}
	return nil
}

// propSuits checks a placement against the devices, members and volumes that its request asks for.
func propSuits(r allocator.Part, task resources.Resources) error {
	loads := map[string]resources.Scalar{}
	for item := range task.Filter(resources.Resource.IsDevice).All() {
		loads[item.Device().ID] += item.Amount()
		if len(r.Models) > 0 && !slices.Contains(r.Models, item.Device().Model) {
			return fmt.Errorf("%v is not of the models %v", item, r.Models)
		}
	}
	for _, load := range loads {
		if load > resources.Unit || load < resources.Unit && len(loads) > 1 {
			return fmt.Errorf("%q is neither whole devices nor a fraction of one", task)
		}
	}
	if len(r.Models) > 0 && len(loads) == 0 {
		return fmt.Errorf("%q has no device of the models %v", task, r.Models)
	}
	var members resources.Resources // whoever they are reserved to
	for item := range task.All() {
		if spec := item.Spec(); item.Kind() != resources.ScalarKind {
			plain, _ := resources.New(resources.Spec{Name: spec.Name, Ranges: spec.Ranges, Set: spec.Set})
			members = members.Add(plain)
		}
	}
	if !task.Add(members).Contains(r.Exact) {
		return fmt.Errorf("%q lacks %q", task, r.Exact)
	}
	return nil
}
