package allocator

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
)

// This file finds the agent for each task of a request with the rule Evenly.

// fewPlaces is how many places are worth looking into one by one, for the least crowded.
const fewPlaces = 64

// spreading looks for the least crowded agent that has room for one more task.
type spreading struct {
	attempt        *attempt
	best           *agent
	least, scratch []int
}

// look goes through agents in order, and stops as soon as none that follows can be better. They are all
// equally crowded by the first Evenly rules, as many as alike says: the agents of one zone are so by a rule over zones.
func (sp *spreading) look(agents iter.Seq[*agent], alike int) {
	for ag := range agents {
		sp.scratch = sp.attempt.Rules.Crowding(ag.asHost(), sp.scratch[:0])
		if sp.best != nil && slices.Compare(sp.scratch[:alike], sp.least[:alike]) > 0 {
			return // the best so far is in a less crowded place than all of these
		}
		isBetter := sp.best == nil || slices.Compare(sp.scratch, sp.least) < 0
		if isBetter && sp.attempt.hasRoomOn(ag) {
			sp.best = ag
			sp.least = append(sp.least[:0], sp.scratch...)
		}
		if sp.best != nil && slices.Equal(sp.scratch[:alike], sp.least[:alike]) && !slices.ContainsFunc(sp.least[alike:], isPositive) {
			return // these can at best tie with it
		}
	}
}

func isPositive(n int) bool { return n > 0 }

// lookByPlace saves going through all agents where there are few places, such as zones. It reports whether it has found one.
func (sp *spreading) lookByPlace(over domain.Subject, need *place.Need) bool {
	p := sp.attempt.planner
	if over == domain.Hostname {
		return false
	}
	values, areFew := p.now.Values(over, fewPlaces)
	if _, isOneRegion := p.now.Values(domain.Region, 1); !areFew || over == domain.Zone && !isOneRegion {
		return false
	}
	for _, value := range values {
		sp.look(func(yield func(*agent) bool) { p.now.Where(over, value).Each(need, p.state.now, 0, yield) }, 1)
	}
	return sp.best != nil
}
