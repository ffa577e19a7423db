package allocator

import (
	"time"

	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/wire"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// image is a state as plain data, in a fixed order, without all that can be worked out again.
// Its code methods are the snapshot format: a change to them needs a new snapshotVersion.
// A time of zero stands for a timer that is not set, as none can be set to it.
type image struct {
	version            int // of the format that it was read from, or else zero
	settings           Config
	hasShare, hasRank  bool
	policy             string // the names of its functions
	paused, restricted bool
	now, lastCycleAt   time.Duration
	cycle, lastRequest uint64
	lastOffer          OfferID
	stats              Stats
	allowed            []AgentID
	awaited            int
	recoveryEnds       time.Duration
	planner            plannerImage
	beats              beats

	roles      []roleImage
	frameworks []frameworkImage
	seats      []seatImage
	agents     wire.Stream[agentImage]
	plans      wire.Stream[planImage]
}

func (im *image) code(c *wire.Coder) {
	codeSettings(c, &im.settings)
	wire.Flags(c, &im.hasShare, &im.hasRank, &im.paused, &im.restricted)
	wire.Int(c, &im.now)
	wire.Int(c, &im.lastCycleAt)
	wire.Uint(c, &im.lastOffer)
	t := &im.stats
	for _, counter := range []*uint64{
		&im.cycle, &im.lastRequest, &t.Offers, &t.Accepts, &t.Declines, &t.Rescinds, &t.InverseOffers, &t.Claims,
		&t.Launches, &t.Releases, &t.Ended, &t.Recalls,
	} {
		wire.Uint(c, counter)
	}
	wire.List(c, &im.allowed, wire.String)
	wire.Int(c, &im.awaited)
	wire.Int(c, &im.recoveryEnds)
	if c.Version >= 2 {
		codePlanner(c, &im.planner)
		wire.Uint(c, &t.Preemptions)
	}
	codeBeats(c, &im.beats)
	if c.Version >= 3 {
		wire.String(c, &im.policy)
	}
	wire.List(c, &im.roles, codeRole)
	wire.List(c, &im.frameworks, codeFramework)
	wire.List(c, &im.seats, codeSeat)
	wire.Later(c, &im.agents, codeAgent)
	wire.Later(c, &im.plans, codePlan)
}

func codeSettings(c *wire.Coder, s *Config) {
	for _, d := range []*time.Duration{&s.Interval, &s.CycleGap, &s.OfferTimeout, &s.HoldTimeout} {
		wire.Int(c, d)
	}
	wire.Uint(c, &s.AgentOrder)
	wire.Uint(c, &s.Fairness)
	wire.Uint(c, &s.Seed)
	wire.Text(c, &s.Minimum)
	wire.Text(c, &s.MaxGrant)
	wire.List(c, &s.FairnessExclude, wire.Name)
	codeDomain(c, &s.Domain)
	wire.Flags(c, &s.ReserveGPUAgents, &s.CutRanges, &s.TakeTurns, &s.NoHolds, &s.CountIdleReservations,
		&s.SeparateRevocable, &s.LendIdle, &s.StrictReservations, &s.StrictOperations)
	if c.Version >= 2 {
		wire.Uint(c, &s.QueueOrder)
		for _, d := range []*time.Duration{&s.HalfLife, &s.PreemptAfter, &s.MinRunTime} {
			wire.Int(c, d)
		}
		wire.Flags(c, &s.PreemptForGuarantee, &s.PreemptForFairShare, &s.PreemptForPriority, &s.LoansWithinLimits)
	}
}

func codeDomain(c *wire.Coder, d *domain.Domain) {
	wire.Name(c, &d.Region)
	wire.Name(c, &d.Zone)
}

func codeConstraints(c *wire.Coder, constraints *domain.Constraints) {
	wire.Through(c, constraints.MarshalJSON, constraints.UnmarshalJSON)
}

// grantCounts are a standing's counters.
type grantCounts struct{ firm, revocable uint64 }

func codeGrants(c *wire.Coder, g *grantCounts) {
	wire.Uint(c, &g.firm)
	wire.Uint(c, &g.revocable)
}

type roleImage struct {
	quota.Quota
	weight              float64
	awaitsProof         bool
	pauses              int
	pauseEnds           time.Duration
	churn               churn
	branch, own         grantCounts
	branchPast, ownPast pastUse
}

func codeRole(c *wire.Coder, r *roleImage) {
	wire.Name(c, &r.Role)
	wire.Text(c, &r.Guarantees)
	wire.Text(c, &r.Limits)
	wire.Float(c, &r.weight)
	wire.Flags(c, &r.awaitsProof)
	codeGrants(c, &r.branch)
	codeGrants(c, &r.own)
	if c.Version >= 2 {
		wire.Text(c, &r.Lends)
		codePastUse(c, &r.branchPast)
		codePastUse(c, &r.ownPast)
	}
	if c.Version >= 3 {
		wire.Int(c, &r.pauses)
		wire.Int(c, &r.pauseEnds)
		wire.Int(c, &r.churn.rounds)
		wire.Int(c, &r.churn.evicted)
		wire.Flags(c, &r.churn.hasLost)
	}
}

type frameworkImage struct {
	Framework
	registered, active bool
	requests           []requestImage
}

func codeFramework(c *wire.Coder, f *frameworkImage) {
	wire.Name(c, &f.ID)
	wire.Flags(c, &f.registered, &f.active, &f.OnRequest)
	wire.List(c, &f.Roles, wire.Name)
	wire.List(c, &f.Suppressed, wire.Name)
	wire.Uint(c, &f.Capabilities)
	wire.Map(c, &f.Minimums, func(c *wire.Coder, m *resources.Minimum) { wire.Text(c, m) })
	wire.Map(c, &f.MaxGrants, func(c *wire.Coder, l *resources.Limits) { wire.Text(c, l) })
	wire.Map(c, &f.Constraints, codeConstraints)
	wire.List(c, &f.requests, codeRequest)
}

type seatImage struct {
	framework   FrameworkID
	role        string
	grants      grantCounts
	hasDeclined bool
	past        pastUse
}

// seatPlace is an index in image.seats.
type seatPlace uint64

func codeSeat(c *wire.Coder, st *seatImage) {
	wire.Name(c, &st.framework)
	wire.Name(c, &st.role)
	codeGrants(c, &st.grants)
	if c.Version >= 2 {
		wire.Flags(c, &st.hasDeclined)
		codePastUse(c, &st.past)
	}
}

type agentImage struct {
	Agent
	activated, draining, inMaintenance bool
	drainEnds                          time.Duration
	window                             Window
	allocations                        []allocationImage
	offers                             []offerImage
	refusals                           []refusalImage
	inverses                           []inverseImage
}

func codeAgent(c *wire.Coder, a *agentImage) {
	wire.String(c, &a.ID)
	wire.String(c, &a.Hostname)
	wire.Resources(c, &a.Resources)
	wire.Text(c, &a.Attributes)
	codeDomain(c, &a.Domain)
	wire.Map(c, &a.Providers, codeDomain)
	wire.Flags(c, &a.activated, &a.draining, &a.inMaintenance)
	wire.Int(c, &a.drainEnds)
	wire.Int(c, &a.window.Start)
	wire.Int(c, &a.window.Duration)
	wire.List(c, &a.allocations, codeAllocation)
	wire.List(c, &a.offers, codeOffer)
	wire.List(c, &a.refusals, codeRefusal)
	wire.List(c, &a.inverses, codeInverse)
	if c.Version >= 2 {
		wire.Resources(c, &a.Failed)
	}
}

type allocationImage struct {
	Launch
	seat     seatPlace
	borrowed resources.Resources
	start    time.Duration
	recalled Cause
	likeness queue.Likeness

	isRecallable, isHung bool
	hangsAt              time.Duration
}

func codeAllocation(c *wire.Coder, a *allocationImage) {
	wire.String(c, &a.ID)
	wire.Uint(c, &a.seat)
	wire.Resources(c, &a.Resources)
	wire.Resources(c, &a.borrowed)
	wire.Int(c, &a.start)
	wire.Int(c, &a.Priority)
	wire.Name(c, &a.Group)
	wire.Flags(c, &a.Protected)
	wire.Uint(c, &a.recalled)
	if c.Version >= 2 {
		wire.Int(c, &a.TimeLimit)
		wire.Int(c, &a.MinCount)
		wire.Uint(c, &a.likeness)
		wire.Name(c, &a.Set)
		wire.Int(c, &a.MaxAway)
	}
	if c.Version >= 3 {
		wire.Flags(c, &a.isRecallable, &a.isHung)
		wire.Int(c, &a.hangsAt)
	}
}

// refusalImage has neither resources nor an end if it stands for a turn.
type refusalImage struct {
	seat    seatPlace
	refused resources.Resources
	ends    time.Duration
}

func codeRefusal(c *wire.Coder, r *refusalImage) {
	wire.Uint(c, &r.seat)
	wire.Resources(c, &r.refused)
	wire.Int(c, &r.ends)
}

type inverseImage struct {
	InverseState
	framework   FrameworkID
	refusalEnds time.Duration
}

func codeInverse(c *wire.Coder, inv *inverseImage) {
	wire.Name(c, &inv.framework)
	wire.Flags(c, &inv.Outstanding, &inv.Accepted)
	wire.Int(c, &inv.refusalEnds)
}

type offerImage struct {
	id                  OfferID
	seat                seatPlace
	resources, borrowed resources.Resources
	cycle               uint64
	madeAt              time.Duration
	placements          []placementImage
}

func codeOffer(c *wire.Coder, o *offerImage) {
	wire.Uint(c, &o.id)
	wire.Uint(c, &o.seat)
	wire.Resources(c, &o.resources)
	wire.Resources(c, &o.borrowed)
	wire.Uint(c, &o.cycle)
	wire.Int(c, &o.madeAt)
	wire.List(c, &o.placements, codePlacement)
}
