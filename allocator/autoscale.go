package allocator

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// AgentsNeeded is for an autoscaler. It returns how many more agents of each kind would let the waiting requests start.
// A kind is an agent as it would be added; its id and hostname are ignored. Give the cheapest kind first: each
// gets the requests that those before it cannot serve. For the kinds as alternatives, ask about one at a time.
//
// It adds agents to a copy of the allocator and runs cycles there, so every rule counts. What fits as things
// are, what quota forbids and what fits no kind need no agent. A gang gets agents of one kind only.
// The counts are enough, but need not be the least or the cheapest. It costs as much as a few calls of [Allocator.Clone].
func (a *Allocator) AgentsNeeded(kinds ...Agent) ([]int, error) {
	for i, kind := range kinds {
		kind.ID = "kind"
		if err := kind.validate(); err != nil {
			return nil, fmt.Errorf("kind %d: %w", i+1, err)
		}
	}
	im, err := a.capture()
	if err != nil {
		return nil, err
	}
	config := im.forScaling(a.Config())
	// Agents that come one by one are filled more tightly than those that are there
	// together. So each count is tried on a fresh copy, until that needs no more.
	counts := make([]int, len(kinds))
	for {
		trial, err := im.open(config)
		if err != nil {
			return nil, err
		}
		scale := scaling{state: trial.state, allocator: trial}
		hasRaised, err := scale.raise(counts, kinds)
		if err != nil {
			return nil, err
		}
		if !hasRaised {
			return counts, nil
		}
	}
}

// forScaling takes out of an image what would spread tasks over more agents than they need, and returns the settings that go with it.
func (im *image) forScaling(own Config) Config {
	im.paused = false
	im.awaited, im.recoveryEnds = 0, 0
	for i := range im.frameworks {
		f := &im.frameworks[i]
		if !f.OnRequest {
			f.Suppressed = f.Roles
		}
		for j := range f.requests {
			r := &f.requests[j]
			r.Rules = slices.DeleteFunc(r.Rules, func(rule domain.Rule) bool { return rule.Kind == domain.Evenly })
		}
	}
	config := own.withoutCallbacks()
	if config.AgentOrder != LeastStranding {
		config.AgentOrder = FullestFirst
	}
	config.RankAgent, config.Policy = nil, Policy{}
	config.NoHolds = true
	return config
}

func (c Config) withoutCallbacks() Config {
	c.OnOffers, c.OnRescind = nil, nil
	c.OnEnded, c.OnRecall = nil, nil
	c.OnInverseOffers, c.OnInverseRescind = nil, nil
	c.Observer = nil
	return c
}

// scaling is a copy of an allocator that agents are added to. Its offers are never answered.
type scaling struct {
	*state
	allocator *Allocator
	added     int
}

// raise adds that many agents of each kind, and then raises the counts by what is still needed. It reports whether anything was.
func (sc *scaling) raise(counts []int, kinds []Agent) (hasRaised bool, err error) {
	sc.planner.endHoldsOf(&sc.config)
	for i, kind := range kinds {
		if _, err := sc.add(kind, counts[i]); err != nil {
			return false, fmt.Errorf("kind %d: %w", i+1, err)
		}
	}
	if err := sc.settle(); err != nil {
		return false, err
	}
	for i, kind := range kinds {
		more, err := sc.addWhileUsed(kind)
		if err != nil {
			return false, fmt.Errorf("kind %d: %w", i+1, err)
		}
		counts[i] += more
		hasRaised = hasRaised || more > 0
	}
	return hasRaised, nil
}

func (sc *scaling) settle() error {
	for sc.allocator.Allocate() > 0 {
		continue
	}
	return sc.allocator.Err()
}

// batchesInCount says that a batch of new agents is at most that part of those so far. Packing
// spreads tasks over all the agents that it is given, so the last batch is what the count may be too high by.
const batchesInCount = 32

// addWhileUsed adds agents in small batches, and returns how many have stayed. A batch of which
// none is used is doubled, for as long as a gang or the headroom for guarantees may need more.
func (sc *scaling) addWhileUsed(kind Agent) (count int, err error) {
	for batch := 1; sc.planner.isWaiting(); {
		required := sc.ledger.Required()
		agents, err := sc.add(kind, batch)
		if err != nil {
			return 0, err
		}
		available := sc.ledger.Available()
		if err := sc.settle(); err != nil {
			return 0, err
		}
		unguaranteed := available.Sub(sc.ledger.Available()).Sub(required.Sub(sc.ledger.Required()))
		kept, err := sc.removeUnused(agents, unguaranteed)
		count += kept
		switch {
		case err != nil:
			return 0, err
		case kept > 0:
			batch = max(count/batchesInCount, 1)
		case batch < sc.largestGang() || sc.mayLackHeadroom(kind, batch):
			batch *= 2
		default:
			return count, nil
		}
	}
	return count, nil
}

// maxScalingBatch bounds the agents that are added in vain.
const maxScalingBatch = 1 << 15

// mayLackHeadroom reports whether guarantees would use up that many agents of a kind, and leave no gang's worth for others.
func (sc *scaling) mayLackHeadroom(kind Agent, batch int) bool {
	short := sc.ledger.Required().Sub(sc.ledger.Available())
	each := kind.Resources.PlainQuantities()
	return batch <= maxScalingBatch && !each.Times(batch-sc.largestGang()).Contains(amounts.InNamesOf(short, each))
}

// largestGang leaves out those that are too large to be worth trying.
func (sc *scaling) largestGang() int {
	largest := 1
	for fw := range sc.frameworks.Values() {
		for r := range fw.requests.Values() {
			if r.AtOnce() <= maxScalingBatch {
				largest = max(largest, r.AtOnce())
			}
		}
	}
	return largest
}

func (sc *scaling) add(kind Agent, count int) (agents []*agent, err error) {
	for len(agents) < count {
		sc.added++
		// They sort last, so that the agents which are there go first among equals.
		kind.ID = AgentID(fmt.Sprintf("~new-%08d", sc.added))
		kind.Hostname = string(kind.ID)
		if sc.agents.Get(kind.ID) != nil {
			continue
		}
		if sc.admission.allowed != nil {
			sc.admission.allowed[kind.ID] = true
		}
		if err := sc.allocator.AddAgent(kind); err != nil {
			return nil, err
		}
		agents = append(agents, sc.agents.Get(kind.ID))
	}
	return agents, nil
}

// removeUnused returns how many agents it has left. One that has no task stays if it is
// the headroom for a guarantee, without which tasks beyond their own would not have started.
func (sc *scaling) removeUnused(agents []*agent, unguaranteed resources.Quantities) (kept int, err error) {
	for _, ag := range agents {
		short := sc.ledger.Required().Sub(sc.ledger.Available().Sub(ag.free.plain))
		if !ag.offers.IsEmpty() || amounts.Overlap(short.Min(ag.free.plain), unguaranteed) {
			kept++
		} else if err := sc.allocator.RemoveAgent(ag.id); err != nil {
			return 0, err
		}
	}
	return kept, nil
}
