package books

import (
	"time"

	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Settings are those of allocator.Config that the inner packages go by, with the defaults filled in. They never change.
type Settings struct {
	Interval, OfferTimeout, HoldTimeout, PreemptAfter, MinRunTime, HalfLife time.Duration

	Seed            uint64
	AgentOrder      AgentOrder
	Fairness        Fairness
	Minimum         resources.Minimum
	MaxGrant        resources.Limits
	FairnessExclude []string
	PriorityScopes  []string
	Domain          domain.Domain

	ReserveGPUAgents, CutRanges, TakeTurns, NoHolds, ShortestFirst bool
	CountIdleReservations, SeparateRevocable, StrictOperations     bool
	LendIdle, LoansWithinLimits                                    bool
	PreemptForGuarantee, PreemptForFairShare, PreemptForPriority   bool

	// Share and RankAgent are the user's, or nil. They do not panic, and never return NaN.
	Share     func(*Ranking, *Node) float64
	RankAgent func(*Agent) float64
}

// AgentOrder is allocator.AgentOrder.
type AgentOrder uint8

// The agent orders, with the values that package allocator gives them.
const (
	RandomOrder AgentOrder = iota
	IDOrder
	FullestFirst
	EmptiestFirst
	LeastStranding
)

// Fairness is allocator.Fairness.
type Fairness uint8

// The kinds of fairness, with the values that package allocator gives them.
const (
	DominantShare Fairness = iota
	WeightedRandom
	SaturationAware
)

// IsShuffled reports whether agents go in a random order.
func (s *Settings) IsShuffled() bool { return s.AgentOrder == RandomOrder && s.RankAgent == nil }

// IsRanked reports whether agents go by [Agent.Rank].
func (s *Settings) IsRanked() bool { return !s.IsShuffled() && s.AgentOrder != IDOrder }

// Packs reports whether the tasks of requests go where they strand least.
func (s *Settings) Packs() bool { return s.AgentOrder == LeastStranding && s.RankAgent == nil }

// Preempts reports whether any kind of automatic preemption is on.
func (s *Settings) Preempts() bool {
	return s.PreemptForGuarantee || s.PreemptForFairShare || s.PreemptForPriority
}

// DepartureTimeout is how long a recalled task may stay before it counts as hung. That is long, as a task may take its time to stop.
func (s *Settings) DepartureTimeout() time.Duration { return max(s.HoldTimeout, time.Hour) }
