package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Trim ends a search that has made several plans.
// Each was made without knowing the next, so a large victim of a later one may free enough for an earlier one too.
// Trim spares those that the plans can do without as a whole, and returns all plans anew, in their order.
// It returns nil if they stand as they are. No other search may have run since the first of them.
func (s *Search) Trim() []Plan {
	plans := s.plans
	s.plans = nil
	s.victims, s.spots = nil, nil
	var quota resources.Quantities
	planOf := map[*Victim]int{}
	for i, plan := range plans {
		s.victims = append(s.victims, plan.Victims...)
		s.spots = append(s.spots, plan.Spots...)
		for _, v := range plan.Victims {
			planOf[v] = i
		}
		for _, spot := range plan.Spots {
			quota = quota.Add(spot.Resources.PlainQuantities())
		}
	}
	if len(plans) < 2 || len(planOf) < 2 {
		return nil
	}
	s.Count = len(s.spots) // all plans are now taken as one
	s.spareUnneeded(quota)
	isNew := func(v *Victim) bool {
		_, isPlanned := planOf[v]
		return !isPlanned
	}
	if len(s.victims) == len(planOf) && !slices.ContainsFunc(s.victims, isNew) {
		return nil
	}
	return s.divide(plans, planOf)
}

// divide deals the spots in hand out to plans like those before. A victim goes to
// the first that needs its room. One that only frees quota stays with its plan.
func (s *Search) divide(before []Plan, planOf map[*Victim]int) []Plan {
	for _, spot := range s.spots {
		spot.Agent.taken = spot.Agent.taken.Sub(place.UsedUp(spot.Resources))
	}
	for _, v := range s.victims {
		v.isTaken = false
	}
	plans := make([]Plan, len(before))
	spots := s.spots
	for i := range plans {
		tasks := len(before[i].Spots)
		plans[i].Spots = slices.Clip(spots[:tasks])
		spots = spots[tasks:]
		for _, spot := range plans[i].Spots {
			ag := spot.Agent
			for _, p := range ag.plots {
				if p.victim.isTaken || !slices.Contains(s.victims, p.victim) {
					continue
				}
				if lack := spot.Resources.Sub(s.roomOn(ag, nil)); amounts.Overlap(p.counts, lack.Counts()) {
					p.victim.isTaken = true
					planOf[p.victim] = i
				}
			}
			ag.taken = ag.taken.Add(place.UsedUp(spot.Resources))
		}
	}
	for _, v := range s.victims {
		v.isTaken = true
		plans[planOf[v]].Victims = append(plans[planOf[v]].Victims, v)
	}
	return plans
}
