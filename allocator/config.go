package allocator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Config holds an allocator's callbacks and settings. The zero value works, and
// follows Mesos's rules. [Advised] returns better ones for a new scheduler, and [Batch] those for a queue of jobs.
type Config struct {
	// OnOffers gets a cycle's offers to one framework. It may keep the slice.
	// Any callback may be nil. Offers are then still made, and [Allocator.Offers] lists them.
	OnOffers func(FrameworkID, []Offer)
	// OnRescind is told of an offer that the allocator has withdrawn.
	OnRescind func(Offer, Cause)
	// OnEnded is told of an allocation that the allocator has ended. Release does not call it.
	OnEnded func(Allocation, Cause)
	// OnRecall is told of an allocation that the host should end and release.
	OnRecall func(Allocation, Cause)
	// OnDrained is told of a draining agent that has no allocations left, or had none when it was drained.
	OnDrained func(AgentID)
	// OnInverseOffers gets a cycle's inverse offers to one framework.
	OnInverseOffers func(FrameworkID, []InverseOffer)
	// OnInverseRescind is told of an inverse offer that no longer needs an answer.
	OnInverseRescind func(InverseOffer, Cause)
	// OnBooking is told of a booking that has lost room and found no other, and again once it has all.
	OnBooking func(BookingStatus)
	// Observer is told of every event, refused ones too, in the order they were applied.
	Observer func(Record)

	// Interval is the shortest life of a filter, and how long what a cycle leaves
	// over waits for the next one if no event comes. Zero means one second.
	Interval time.Duration
	// CycleGap is how long Run gathers events before a cycle, and so the least time
	// between two. Zero means 10 ms.
	CycleGap time.Duration
	// OfferTimeout is how long an offer may go unanswered. Zero means for ever.
	OfferTimeout time.Duration
	// AgentOrder is the order in which a cycle visits agents, and in which requests are given them.
	AgentOrder AgentOrder
	// Seed decides every random choice.
	Seed uint64
	// Minimum is the least that is worth offering, unless a framework has its own.
	Minimum resources.Minimum
	// FairnessExclude lists resource names that do not count toward shares.
	FairnessExclude []string
	// ReserveGPUAgents keeps agents with gpus for frameworks with the [GPU] capability.
	ReserveGPUAgents bool
	// Domain is where the allocator is. What lies in another region goes only to [RegionAware] frameworks.
	Domain domain.Domain

	// MaxGrant caps each grant, so that several frameworks share an agent in one
	// cycle. A framework's grants on an agent still form one offer.
	MaxGrant resources.Limits
	// CutRanges cuts ranges and sets in proportion whenever scalars are cut.
	CutRanges bool
	// TakeTurns puts a framework that leaves an offer unused behind all others
	// on that agent, until they have had their turn or a task starts there. Without it, that
	// happens only once the host has cycled on a slow beat for 50 cycles, which could starve a framework.
	TakeTurns bool
	// HoldTimeout is how long room is first held for a request without its coming nearer to a start,
	// and how long room that a [Reclaim] has freed waits to be used. Zero means five minutes.
	//
	// It is also the first pause in evictions for a role that lets an offer of such room time out. Later ones double, up to
	// a day. A victim that is still there after HoldTimeout or an hour, whichever is longer, is passed over for another.
	HoldTimeout time.Duration
	// NoHolds never holds room for a request.
	NoHolds bool

	// QueueOrder is the order of a framework's requests, within a role and a priority.
	QueueOrder QueueOrder
	// PriorityScopes lists the roles within which priorities are compared across frameworks and descendant roles. The
	// empty name is the whole cluster. In such a scope a higher priority is served first whatever the shares, may have
	// lower ones of any role evicted under PreemptForPriority, and yields to no lower one for fair share.
	// Guarantees and limits still bind. If one listed role is below another, the higher counts.
	PriorityScopes []string
	// PreemptForGuarantee, PreemptForFairShare and PreemptForPriority have the allocator name victims by itself, as
	// [Allocator.Reclaim] would, for a request that stays within its role's guarantee, whose role is below its due, or
	// whose priority is above that of tasks of its own role or scope. One plan may combine these grounds. Victims go to
	// OnRecall, each with the cause of its own ground, and the host must end them.
	//
	// The first two also have tasks [Moved]. Under [ShortestFirst], the last has those that save their work [Displaced].
	PreemptForGuarantee, PreemptForFairShare, PreemptForPriority bool
	// PreemptAfter is how long a request waits before victims are named for it. They may
	// be named later by up to a quarter of that time, or by an Interval if that is longer.
	PreemptAfter time.Duration
	// MinRunTime is how long a task runs before it can be a victim, of [Allocator.Reclaim] too. Automatic preemption
	// holds room while victims age. What is lent is recalled for its owner at any age: see [Allocation.Recallable].
	MinRunTime time.Duration

	// HalfLife, if above zero, adds a holder's past share to its present one in fair order. What it held
	// that long ago counts half as much as what it has just held.
	HalfLife time.Duration
	// Fairness is how roles and frameworks are put in order.
	Fairness Fairness
	// CountIdleReservations counts what is reserved to a role, but not held, toward its share.
	CountIdleReservations bool
	// SeparateRevocable gives revocable resources a fair order of their own, and
	// checks filters against the firm and the revocable part of an offer apart.
	SeparateRevocable bool
	// LendIdle lets others use idle guarantees and reservations. What a Revocable [Request] borrows counts as its role's use,
	// and only a reservation is marked as revocable. In a plain offer, every loan is so marked.
	//
	// An owner that works on request has tasks recalled as its requests need the room, from roles that are then above their
	// guarantees. One that takes plain offers lends only while it does not listen. docs/quota.md has an example.
	LendIdle bool
	// LoansWithinLimits counts loans to plain offers, reservations too, against the limits of
	// the role and its ancestors. What a request borrows always counts against them.
	LoansWithinLimits bool
	// StrictReservations refuses a reservation made without an offer if it would
	// take a role over a limit, or use headroom that another role needs.
	StrictReservations bool
	// StrictOperations refuses the operations that Mesos does, and that the allocator
	// otherwise accepts, such as the creation of a read-only volume. docs/mesos.md lists them.
	StrictOperations bool

	// Share, if set, replaces the weighted dominant share: the lowest goes first.
	// It runs under the allocator's lock, so it must be pure and must not call the allocator.
	Share func(Holder) float64
	// RankAgent, if set, replaces AgentOrder: the lowest goes first, and ties go by id.
	// The rules for Share apply to it too. It suits plain offers. For requests, [Policy.AgentCost] sees more, and keeps packing on.
	RankAgent func(AgentLoad) float64
	// Policy adjusts the order of requests, the choice of victims and the choice of a request's agents.
	Policy Policy
}

// Advised returns the settings that suit most new schedulers: nobody starves,
// nothing stays on offer for good, and large tasks find room. Add callbacks to it.
func Advised() Config {
	return Config{
		OfferTimeout:          30 * time.Second,
		AgentOrder:            FullestFirst,
		CutRanges:             true,
		TakeTurns:             true,
		CountIdleReservations: true,
		SeparateRevocable:     true,
		StrictReservations:    true,
	}
}

func (c Config) withDefaults() Config {
	c.Interval = cmp.Or(c.Interval, time.Second)
	c.CycleGap = cmp.Or(c.CycleGap, 10*time.Millisecond)
	c.HoldTimeout = cmp.Or(c.HoldTimeout, 5*time.Minute)
	c.FairnessExclude = slices.Clone(c.FairnessExclude)
	c.PriorityScopes = slices.Clone(c.PriorityScopes)
	return c
}

// validate reports all problems at once.
func (c Config) validate() error {
	var problems []error
	note := func(field string, err error) {
		if err != nil {
			problems = append(problems, check.Invalid("Config."+field, err))
		}
	}
	note("Interval", check.Duration(c.Interval))
	note("CycleGap", check.Duration(c.CycleGap))
	note("OfferTimeout", check.Duration(c.OfferTimeout))
	note("HoldTimeout", check.Duration(c.HoldTimeout))
	note("PreemptAfter", check.Duration(c.PreemptAfter))
	note("MinRunTime", check.Duration(c.MinRunTime))
	note("HalfLife", check.Duration(c.HalfLife))
	note("QueueOrder", queueOrders.check(c.QueueOrder))
	note("AgentOrder", agentOrders.check(c.AgentOrder))
	note("Fairness", fairnesses.check(c.Fairness))
	note("Domain", c.Domain.Validate())
	note("MaxGrant", check.MaxGrant(c.MaxGrant))
	note("Minimum", check.Quantities(c.Minimum.Alternatives()...))
	for _, name := range c.FairnessExclude {
		note("FairnessExclude", resources.ValidateName(name))
	}
	for _, role := range c.PriorityScopes {
		if role != "" {
			note("PriorityScopes", resources.ValidateRole(role))
		}
	}
	if c.Share != nil && c.Fairness != DominantShare {
		note("Share", errors.New("it replaces Fairness, so only one of them can be set"))
	}
	if c.hasIdleAgentOrder() {
		note("RankAgent", fmt.Errorf("it replaces AgentOrder, so the order %q would have no effect", c.AgentOrder))
	}
	return errors.Join(problems...)
}

// hasIdleAgentOrder reports whether an order has been chosen that RankAgent replaces. The
// other orders are those of the presets, to which one may add a RankAgent and change nothing else.
func (c *Config) hasIdleAgentOrder() bool {
	return c.RankAgent != nil && (c.AgentOrder == IDOrder || c.AgentOrder == EmptiestFirst)
}

// settings returns what the inner packages go by.
func (c *Config) settings() books.Settings {
	return books.Settings{
		Interval: c.Interval, OfferTimeout: c.OfferTimeout, HoldTimeout: c.HoldTimeout,
		PreemptAfter: c.PreemptAfter, MinRunTime: c.MinRunTime, HalfLife: c.HalfLife,
		Seed: c.Seed, AgentOrder: books.AgentOrder(c.AgentOrder), Fairness: books.Fairness(c.Fairness),
		Minimum: c.Minimum, MaxGrant: c.MaxGrant, FairnessExclude: c.FairnessExclude, Domain: c.Domain,
		ReserveGPUAgents: c.ReserveGPUAgents, CutRanges: c.CutRanges, TakeTurns: c.TakeTurns, NoHolds: c.NoHolds,
		ShortestFirst: c.QueueOrder == ShortestFirst, CountIdleReservations: c.CountIdleReservations,
		SeparateRevocable: c.SeparateRevocable, StrictOperations: c.StrictOperations,
		LendIdle: c.LendIdle, LoansWithinLimits: c.LoansWithinLimits, PreemptForGuarantee: c.PreemptForGuarantee,
		PreemptForFairShare: c.PreemptForFairShare, PreemptForPriority: c.PreemptForPriority,
		PriorityScopes: c.PriorityScopes,
		Share:          shareOfNodes(c.Share), RankAgent: rankOfAgents(c.RankAgent),
	}
}
