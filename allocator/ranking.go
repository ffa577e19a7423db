package allocator

import (
	"math"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// AgentOrder is the order in which a cycle visits agents. It is fixed when the cycle starts.
type AgentOrder uint8

// The agent orders. An agent is as full as the most used of its firm scalars. Ties go by id.
const (
	RandomOrder   AgentOrder = iota // by a hash of the seed, the cycle's number and the id
	IDOrder                         // by id, in bytes
	FullestFirst                    // packs tasks, which keeps whole agents free
	EmptiestFirst                   // spreads tasks
	// LeastStranding gives each task of a request the agent and the device where it leaves the least that the shapes
	// asked for so far could not use. Plain offers go as under FullestFirst. docs/placement.md has the rule.
	LeastStranding
)

var agentOrders = enum[AgentOrder]{"random", "id", "fullest", "emptiest", "least_stranding"}

// String returns "random", "id", "fullest", "emptiest" or "least_stranding".
func (o AgentOrder) String() string { return agentOrders.name(o) }

// MarshalText returns what String does.
func (o AgentOrder) MarshalText() ([]byte, error) { return []byte(o.String()), agentOrders.check(o) }

// UnmarshalText reads what String returns.
func (o *AgentOrder) UnmarshalText(text []byte) error {
	return agentOrders.parse("agent order", text, o)
}

// Fairness is a way to put roles and frameworks in order.
type Fairness uint8

// The kinds of fairness. All but the first may sort siblings anew for each agent, which costs in proportion to their number.
const (
	// DominantShare is weighted dominant resource fairness at each level of the role tree.
	DominantShare Fairness = iota
	// WeightedRandom shuffles each level anew for every agent. The chance to come first is in proportion to weight.
	WeightedRandom
	// SaturationAware is DominantShare, except that a role with descendants is
	// ranked only on the names that the agent in hand has free. So a child that
	// has used up one resource does not starve its sibling of another.
	SaturationAware
)

var fairnesses = enum[Fairness]{"dominant_share", "weighted_random", "saturation_aware"}

// String returns "dominant_share", "weighted_random" or "saturation_aware".
func (f Fairness) String() string { return fairnesses.name(f) }

// MarshalText returns what String does.
func (f Fairness) MarshalText() ([]byte, error) { return []byte(f.String()), fairnesses.check(f) }

// UnmarshalText reads what String returns.
func (f *Fairness) UnmarshalText(text []byte) error { return fairnesses.parse("fairness", text, f) }

// Holder is what [Config.Share] ranks among its siblings: a role with its
// descendants, a role's own frameworks together, or one framework in a role.
type Holder struct {
	Role string
	// Framework is empty unless the holder is one framework.
	Framework FrameworkID
	// Held is what the holder has on offer and in allocations.
	Held resources.Quantities
	// Total is the cluster's scalars, less the names excluded from fairness.
	Total resources.Quantities
	// Weight is 1 for all but a role.
	Weight float64
	// Grants counts the holder's grants so far.
	Grants uint64
	// PastShare is the mean of its dominant share over time, under [Config.HalfLife]. It is not divided by Weight.
	PastShare float64
}

// AgentLoad is an agent as [Config.RankAgent] and [Policy.AgentCost] see it.
type AgentLoad struct {
	ID          AgentID
	Site        domain.Site
	Total, Free resources.Resources
}

// orderable puts NaN last, as it would break any sort.
func orderable(x float64) float64 {
	if math.IsNaN(x) {
		return math.Inf(1)
	}
	return x
}

func loadOf(ag *books.Agent) AgentLoad {
	return AgentLoad{ID: AgentID(ag.ID), Site: *ag.Site(), Total: ag.Total(), Free: ag.Free().Resources}
}

// rankOfAgents returns Config.RankAgent, which may be nil, as the books call it.
func rankOfAgents(rank func(AgentLoad) float64) func(*books.Agent) float64 {
	if rank == nil {
		return nil
	}
	return func(ag *books.Agent) float64 { return orderable(rank(loadOf(ag))) }
}

// shareOfNodes does the same for Config.Share.
func shareOfNodes(share func(Holder) float64) func(*books.Ranking, *books.Node) float64 {
	if share == nil {
		return nil
	}
	return func(order *books.Ranking, n *books.Node) float64 {
		h := Holder{Role: n.Value.Role.Name, Held: n.Held(), Total: order.Total(), Weight: n.Weight(), Grants: n.Grants()}
		h.PastShare = order.PastShareOf(n)
		if st := n.Value.Seat; st != nil {
			h.Framework = FrameworkID(st.Framework.ID)
		}
		return orderable(share(h))
	}
}
