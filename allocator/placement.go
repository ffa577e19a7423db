package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Placement is the part of an offer that is meant for one task of a request.
type Placement struct {
	Request   RequestID
	Resources resources.Resources
}

// Launch returns the launch that fills the placement.
func (p Placement) Launch(id AllocationID) Launch {
	return Launch{ID: id, Resources: p.Resources, Request: p.Request}
}

// placement is a task on offer.
type placement struct {
	request   *request
	resources resources.Resources
	// isBought says that others were evicted for it.
	isBought     bool
	isLaunched   bool
	isRecallable bool // see borrowing.go
	// isUnannounced hides it from the holds on its agent until its cycle ends: see planner.taskStarted.
	isUnannounced bool
}

func (p *placement) public() Placement {
	return Placement{Request: p.request.ID, Resources: p.resources}
}

func (p *planner) addPlacement(o *offer, placed placement) {
	r := placed.request
	r.Offer()
	o.placements = append(o.placements, placed)
	if placed.isRecallable {
		p.state.countRecallable(o.seat.role, placed.recallableCharge(), +1)
	}
	if r.set != nil {
		p.count(r.set, o.agent, offeredTask, +1)
	}
	p.agentChanged(o.agent)
	if r.Gang && (len(r.offers) == 0 || r.offers[len(r.offers)-1] != o.id) {
		r.offers = append(r.offers, o.id)
	}
}

// settlePlacements is for an offer that has ended, for a cause, or with none if it was answered.
func (p *planner) settlePlacements(o *offer, cause Cause) {
	for _, placed := range o.placements {
		r := placed.request
		r.EndOffer()
		if placed.isRecallable {
			p.state.countRecallable(o.seat.role, placed.recallableCharge(), -1)
		}
		if r.set != nil {
			p.count(r.set, o.agent, offeredTask, -1)
		}
		switch {
		case r.cancelled && !placed.isLaunched:
			p.countAway(r.set, -1)
		case r.cancelled:
		case !placed.isLaunched:
			p.putBack(placed, o, cause)
		case r.Unlaunched() == 0:
			p.forget(r)
		}
		if r.OnOffer() == 0 {
			r.offers = nil
		}
	}
}

// putBack has a task wait again.
func (p *planner) putBack(placed placement, o *offer, cause Cause) {
	r := placed.request
	if r.Gang && len(r.plans) > 0 && !r.plans[0].evicts {
		p.endPlan(r.plans[0]) // it was made for fewer tasks
	}
	if r.IsBroken() && !r.isToBeWithdrawn {
		r.isToBeWithdrawn = true
		p.brokenGangs = append(p.brokenGangs, r)
	}
	p.setWaiting(r, r.Waiting()+1)
	isBlameless := cause == HostRequest || cause == GangWithdrawn || cause == MaintenanceChanged
	switch role := r.seat.role; {
	case !placed.isBought:
	case cause == 0: // it has declined what others were evicted for
		role.proof.isAwaited = true
	case cause == TimedOut:
		p.state.pauseEvictions(role)
	case isBlameless && o.agent.active && !role.proof.isAwaited:
		loan := devices.Behind(placed.resources.Intersect(o.borrowed().AsRevocable()), o.borrowed())
		p.keepAgain(r, o.agent, behind(placed.resources, loan))
	}
}

// keepAgain is for room that others were evicted for, whose offer has ended through no fault of its framework.
func (p *planner) keepAgain(r *request, ag *agent, task resources.Resources) {
	startsAlone := !r.Gang || r.IsElastic() && r.HasLaunched()
	if startsAlone || len(r.plans) == 0 {
		p.openPlan(r.seat.role, r, planTerms{evicts: true})
	}
	pl := r.plans[len(r.plans)-1]
	p.keep(pl, ag, 1, place.Keep(task))
	p.doubt(pl)
}

// breakGangs rescinds the other offers of the gangs that have lost one.
func (p *planner) breakGangs() {
	s := p.state
	for len(p.brokenGangs) > 0 {
		var offers []*offer
		for _, r := range p.brokenGangs {
			r.isToBeWithdrawn = false
			for _, id := range r.offers {
				if o := s.offers.Get(uint64(id)); o != nil && !r.cancelled && !r.HasLaunched() {
					offers = append(offers, o)
				}
			}
		}
		p.brokenGangs = nil
		offers = slices.Compact(sortOffers(offers))
		for _, o := range offers {
			p.withdrawn = append(p.withdrawn, o.id)
		}
		s.rescindAll(offers, GangWithdrawn)
		slices.Sort(p.withdrawn)
	}
}

// withoutWithdrawn drops the ids of offers that have gone with their gangs since the last cycle.
// A framework that turns down a gang's offers one by one does no wrong, though the first takes the rest along.
func (p *planner) withoutWithdrawn(ids []OfferID) []OfferID {
	if len(p.withdrawn) == 0 {
		return ids
	}
	return slices.DeleteFunc(slices.Clone(ids), func(id OfferID) bool {
		_, found := slices.BinarySearch(p.withdrawn, id)
		return found
	})
}
