package plain

import (
	"errors"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// onOffers calls do for each offer, or for none unless all are outstanding.
func (p *Allocator) onOffers(ids []allocator.OfferID, do func(*Offer)) error {
	var offers []*Offer
	for _, ag := range p.agents {
		for _, o := range ag.offers {
			if slices.Contains(ids, o.ID) {
				offers = append(offers, o)
			}
		}
	}
	if len(offers) != len(ids) {
		return allocator.ErrUnknownOffer
	}
	for _, o := range offers {
		do(o)
	}
	return nil
}

func sumOf(offers []*Offer) (sum resources.Resources) {
	for _, o := range offers {
		sum = sum.Add(o.Resources)
	}
	return sum
}

// answer ends offers of one framework, role and agent, and leaves their filter.
func (p *Allocator) answer(offers []*Offer, remainder resources.Resources, refusal allocator.Refusal) {
	first := offers[0]
	ag := p.agents[first.Agent]
	ag.offers = slices.DeleteFunc(ag.offers, func(o *Offer) bool { return slices.Contains(offers, o) })
	if refused := remainder.Sub(remainder.Sub(sumOf(offers))); refusal.Duration() > 0 && !refused.IsEmpty() {
		ag.filters = append(ag.filters, filter{first.Framework, first.Role, refused, p.now + max(refusal.Duration(), p.config.Interval)})
	}
}

func (p *Allocator) accept(e allocator.Accept) error {
	var offers []*Offer
	if err := p.onOffers(e.Offers, func(o *Offer) { offers = append(offers, o) }); err != nil || len(offers) == 0 {
		return allocator.ErrUnknownOffer
	}
	first := offers[0]
	if slices.ContainsFunc(offers, func(o *Offer) bool {
		return o.Framework != first.Framework || o.Role != first.Role || o.Agent != first.Agent
	}) {
		return errors.New("the offers do not belong together")
	}
	ag := p.agents[first.Agent]
	trial := &agent{Agent: ag.Agent, allocations: slices.Clone(ag.allocations)}
	trial.offers = slices.DeleteFunc(slices.Clone(ag.offers), func(o *Offer) bool { return slices.Contains(offers, o) })
	pool := sumOf(offers)
	for _, operation := range e.Operations {
		var err error
		switch op := operation.(type) {
		case allocator.Launch:
			again := slices.ContainsFunc(trial.allocations, func(al allocator.Allocation) bool { return al.ID == op.ID })
			if again || !p.canLaunch(op.ID, op.Resources) || !pool.Contains(op.Resources) {
				return errors.New("bad launch")
			}
			pool = pool.Sub(op.Resources)
			trial.allocations = append(trial.allocations, allocator.Allocation{ID: op.ID, Framework: first.Framework, Role: first.Role, Resources: op.Resources})
			continue
		case allocator.Reserve:
			if op.Resources.Has(func(item resources.Resource) bool { return item.Role() != first.Role }) {
				return errors.New("a reservation to another role")
			}
		}
		if pool, err = trial.convert(pool, operation); err != nil {
			return err
		}
	}
	ag.Resources, ag.allocations = trial.Resources, trial.allocations
	p.answer(offers, pool, e.Refusal)
	return nil
}

func (p *Allocator) operate(ag *agent, operation allocator.Operation) error {
	_, err := ag.convert(ag.free(), operation)
	return err
}

// convert applies an operation other than a launch to pool, and to the agent's total.
func (ag *agent) convert(pool resources.Resources, operation allocator.Operation) (resources.Resources, error) {
	c, err := ag.conversionOf(operation)
	if err != nil {
		return pool, err
	}
	if !pool.Contains(c.Takes) {
		return pool, allocator.ErrUnavailable
	}
	for volume := range c.Takes.Filter(resources.Resource.IsShared).All() {
		if slices.ContainsFunc(ag.holdings(), func(h allocator.Allocation) bool { return h.Resources.Has(volume.Equal) }) {
			return pool, errors.New("the volume is in use")
		}
		pool = pool.Filter(func(item resources.Resource) bool { return !item.Equal(volume) })
	}
	ag.Resources = ag.Resources.Sub(c.Takes).Add(c.Gives)
	return pool.Sub(c.Takes).Add(c.Gives), nil
}

func (ag *agent) conversionOf(operation allocator.Operation) (resources.Conversion, error) {
	switch op := operation.(type) {
	case allocator.Reserve:
		return resources.Reserve(op.Resources)
	case allocator.Unreserve:
		return resources.Unreserve(op.Resources)
	case allocator.CreateVolume:
		for volume := range op.Volumes.All() {
			if ag.Resources.Add(ag.short()).Has(sameVolume(volume)) {
				return resources.Conversion{}, allocator.ErrExists
			}
		}
		return resources.CreateVolumes(op.Volumes)
	case allocator.DestroyVolume:
		return resources.DestroyVolumes(ag.current(op.Volumes))
	case allocator.GrowVolume:
		return resources.GrowVolume(ag.current(op.Volume), op.By)
	case allocator.ShrinkVolume:
		return resources.ShrinkVolume(ag.current(op.Volume), op.By)
	}
	return resources.Conversion{}, errors.New("bad operation")
}

func sameVolume(volume resources.Resource) func(resources.Resource) bool {
	return func(item resources.Resource) bool {
		return item.VolumeID() != "" && item.VolumeID() == volume.VolumeID() && item.Role() == volume.Role()
	}
}

// current finds volumes by role and id.
func (ag *agent) current(described resources.Resources) (volumes resources.Resources) {
	for volume := range described.All() {
		found := ag.Resources.Filter(sameVolume(volume))
		if found.Len() != 1 {
			found = resources.Of(volume)
		}
		volumes = volumes.Add(found)
	}
	return volumes
}

func (p *Allocator) canLaunch(id allocator.AllocationID, wanted resources.Resources) bool {
	shared := slices.Collect(wanted.Filter(resources.Resource.IsShared).All())
	for i, volume := range shared {
		if slices.ContainsFunc(shared[:i], volume.Equal) {
			return false
		}
	}
	return id != "" && !p.isRunning(id) && !wanted.IsEmpty()
}

func (p *Allocator) isRunning(id allocator.AllocationID) bool {
	for _, ag := range p.agents {
		if slices.ContainsFunc(ag.allocations, func(al allocator.Allocation) bool { return al.ID == id }) {
			return true
		}
	}
	return false
}

func (p *Allocator) release(ids []allocator.AllocationID) error {
	if hasRepeats(ids) || slices.ContainsFunc(ids, func(id allocator.AllocationID) bool { return !p.isRunning(id) }) {
		return allocator.ErrUnknownAllocation
	}
	for _, ag := range p.agents {
		ag.allocations = slices.DeleteFunc(ag.allocations, func(al allocator.Allocation) bool { return slices.Contains(ids, al.ID) })
	}
	return nil
}
