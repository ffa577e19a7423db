package allocator

import (
	"math"

	"github.com/allot/allot/allocator/internal/agenda"
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/allocator/internal/tree"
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

func (ag *agent) load() AgentLoad {
	return AgentLoad{ID: ag.id, Site: ag.host.site, Total: ag.total, Free: ag.free.Resources}
}

// rank returns a number that sorts the agent as the agent order says.
func (s *state) rank(ag *agent) uint64 {
	var rank float64
	switch {
	case s.agenda.Order != agenda.ByRank:
		return 0
	case s.config.RankAgent != nil:
		rank = orderable(s.config.RankAgent(ag.load()))
	default:
		total := ag.total.Firm().Quantities()
		rank = total.Sub(ag.free.Firm().Quantities()).DominantShare(total)
		if s.config.AgentOrder != EmptiestFirst {
			rank = -rank
		}
	}
	return tree.Ordinal(rank)
}

// orderable puts NaN last, as it would break any sort.
func orderable(x float64) float64 {
	if math.IsNaN(x) {
		return math.Inf(1)
	}
	return x
}

// ranking is a fair order, with what its policy knows of the agent in hand.
type ranking struct {
	fair.Tree[holder]
	draw
	// shareOfDraw is nil unless shares depend on a draw.
	shareOfDraw func(*node, *draw) float64
	// goesByHoldings is false if shares are random, or the user's.
	goesByHoldings bool
}

// draw is what some kinds of fairness rank by, apart from the holders themselves.
type draw struct {
	salt    uint64               // for WeightedRandom
	atStake resources.Quantities // for SaturationAware: the total of the names that are to be had
}

// shareIn returns what a node is ranked by in a draw other than the ranking's own.
func (r *ranking) shareIn(n *node, d *draw) float64 {
	if r.shareOfDraw != nil {
		return r.shareOfDraw(n, d)
	}
	return r.ShareOf(n)
}

// holder is the value of a node in a ranking. The seat is nil above the leaves.
type holder struct {
	role *role
	seat *seat
}

type node = fair.Node[holder]

func newRanking(config *Config) *ranking {
	r := &ranking{goesByHoldings: config.Share == nil && config.Fairness != WeightedRandom}
	r.SetHalfLife(config.HalfLife)
	switch {
	case config.Share != nil:
		r.Share = func(n *node) float64 {
			h := Holder{Role: n.Value.role.name, Held: n.Held(), Total: r.Total(), Weight: n.Weight(), Grants: n.Grants()}
			h.PastShare = r.PastShareOf(n)
			if st := n.Value.seat; st != nil {
				h.Framework = st.framework.id
			}
			return orderable(config.Share(h))
		}
	case config.Fairness == WeightedRandom:
		r.shareOfDraw = randomShare
	case config.Fairness == SaturationAware:
		r.shareOfDraw = r.saturationAwareShare
	}
	if r.shareOfDraw != nil {
		r.Share = func(n *node) float64 { return r.shareOfDraw(n, &r.draw) }
	}
	return r
}

// randomShare draws an exponential variable whose rate is the weight. The least
// of several such is each one's with a chance in proportion to its rate.
func randomShare(n *node, d *draw) float64 {
	identity := mix.Pair(mix.Text(n.Value.role.name), uint64(n.Kind()))
	if st := n.Value.seat; st != nil {
		identity ^= mix.Text(string(st.framework.id))
	}
	uniform := float64(mix.Pair(d.salt, identity)>>11+1) / (1 << 53)
	return -math.Log(uniform) / n.Weight()
}

func (r *ranking) saturationAwareShare(n *node, d *draw) float64 {
	total := r.Total()
	if n.Kind() == fair.Branch && n.Value.role.hasSeatsBelow() {
		total = d.atStake
	}
	return (n.Held().DominantShare(total) + r.PastShareOf(n)) / n.Weight()
}

// shareInWanted is what a role with descendants is ranked by among requests. It goes by the names that those wait for, or one
// of them would lose its due of a name because its sibling has all of another. Nobody can be waiting behind it for a name that it has all of.
func (r *ranking) shareInWanted(n *node, wanted resources.Quantities) float64 {
	total, held := r.Total(), n.Held()
	atStake := amounts.InNamesOf(amounts.InNamesOf(total, wanted), total.Sub(held))
	whole := held.DominantShare(total)
	if atStake.IsEmpty() || whole == 0 {
		return r.DominantShareOf(n)
	}
	// Past use does not say of which names it was, so it is taken to be like the present.
	return r.DominantShareOf(n) * (held.DominantShare(atStake) / whole)
}

// settleFor brings r up to date for a walk on ag, or on no agent in particular if
// ag is nil. The number tells apart several walks on one agent in one cycle.
func (s *state) settleFor(r *ranking, ag *agent, number uint64) {
	switch s.config.Fairness {
	case WeightedRandom:
		r.salt = mix.Pair(mix.Pair(s.config.Seed, s.cycle), number)
		if ag != nil {
			r.salt ^= mix.Text(string(ag.id))
		}
		r.Invalidate()
	case SaturationAware:
		if s.nestedSeats == 0 {
			break // no role is ranked by what the agent has
		}
		atStake := r.Total()
		if ag != nil {
			atStake = amounts.InNamesOf(atStake, ag.free.Quantities())
		}
		if !atStake.Equal(r.atStake) {
			r.atStake = atStake
			r.Invalidate()
		}
	}
	r.Settle()
}

// shareOf returns the share that is reported, and by which claims and reclaims compare holders.
// It is the weighted dominant share, unless the user's function replaces that.
func (s *state) shareOf(n *node) float64 {
	if s.config.Share != nil {
		return s.order.ShareOf(n)
	}
	return s.order.DominantShareOf(n)
}
