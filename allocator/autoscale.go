package allocator

import (
	"fmt"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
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
		if err := kind.spec().Validate(); err != nil {
			return nil, fmt.Errorf("kind %d: %w", i+1, err)
		}
	}
	im, err := a.capture()
	if err != nil {
		return nil, err
	}
	im.KeepOnlyDemand()
	config := a.Config().forScaling()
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

func (c Config) withoutCallbacks() Config {
	c.OnOffers, c.OnRescind = nil, nil
	c.OnEnded, c.OnRecall = nil, nil
	c.OnInverseOffers, c.OnInverseRescind = nil, nil
	c.OnDrained, c.OnBooking, c.Observer = nil, nil, nil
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
	sc.AdoptSettings(sc.config.LendIdle)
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
	for batch := 1; sc.Planner.IsWaiting(); {
		required := sc.Books.Ledger.Required()
		agents, err := sc.add(kind, batch)
		if err != nil {
			return 0, err
		}
		available := sc.Books.Ledger.Available()
		if err := sc.settle(); err != nil {
			return 0, err
		}
		unguaranteed := available.Sub(sc.Books.Ledger.Available()).Sub(required.Sub(sc.Books.Ledger.Required()))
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
	short := sc.Books.Ledger.Required().Sub(sc.Books.Ledger.Available())
	each := kind.Resources.PlainQuantities()
	return batch <= maxScalingBatch && !each.Times(batch-sc.largestGang()).Contains(amounts.InNamesOf(short, each))
}

// largestGang leaves out those that are too large to be worth trying.
func (sc *scaling) largestGang() int {
	largest := 1
	for r := range sc.Requests.Values() {
		if r.AtOnce() <= maxScalingBatch {
			largest = max(largest, r.AtOnce())
		}
	}
	return largest
}

func (sc *scaling) add(kind Agent, count int) (agents []*books.Agent, err error) {
	for len(agents) < count {
		sc.added++
		// They sort last, so that the agents which are there go first among equals.
		id := fmt.Sprintf("~new-%08d", sc.added)
		if sc.Books.Agents.Get(id) != nil {
			continue
		}
		sc.Books.Admission.AllowToo(id)
		kind.ID, kind.Hostname = AgentID(id), id
		if err := sc.allocator.AddAgent(kind); err != nil {
			return nil, err
		}
		agents = append(agents, sc.Books.Agents.Get(id))
	}
	return agents, nil
}

// removeUnused returns how many agents it has left. One that has no task stays if it is
// the headroom for a guarantee, without which tasks beyond their own would not have started.
func (sc *scaling) removeUnused(agents []*books.Agent, unguaranteed resources.Quantities) (kept int, err error) {
	for _, ag := range agents {
		free := ag.Free().Plain
		short := sc.Books.Ledger.Required().Sub(sc.Books.Ledger.Available().Sub(free))
		if ag.HasOffers() || amounts.Overlap(short.Min(free), unguaranteed) {
			kept++
		} else if err := sc.allocator.RemoveAgent(AgentID(ag.ID)); err != nil {
			return 0, err
		}
	}
	return kept, nil
}

// forScaling returns the settings without what would spread tasks over more agents than they need.
func (c Config) forScaling() Config {
	config := c.withoutCallbacks()
	if config.AgentOrder != LeastStranding {
		config.AgentOrder = FullestFirst
	}
	config.RankAgent, config.Policy = nil, Policy{}
	config.NoHolds = true
	return config
}
