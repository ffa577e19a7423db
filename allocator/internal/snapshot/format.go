package snapshot

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/wire"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Each function here both writes and reads one kind of image, in every version that has been released.

// Code writes the image or reads it. When it reads, agents and plans are left for Restore to take from c one by one.
func (im *Image) Code(c *wire.Coder) {
	if c.Version < 3 {
		im.isBeforeVersion3 = true
	}
	b, counts := &im.books, &im.books.Counts
	wire.Flags(c, &im.HasShare, &im.HasRank, &b.IsPaused, &b.IsRestricted)
	wire.Int(c, &b.Now)
	wire.Int(c, &b.LastCycleAt)
	for _, counter := range []*uint64{
		&b.LastOffer, &b.Cycle, &im.requests.LastSerial,
		&counts.Offers, &counts.Accepts, &counts.Declines, &counts.Rescinds, &counts.InverseOffers, &counts.Claims,
		&counts.Launches, &counts.Releases, &counts.Ended, &counts.Recalls,
	} {
		wire.Uint(c, counter)
	}
	wire.List(c, &b.Allowed, wire.String)
	wire.Int(c, &b.AwaitedAgents)
	wire.Int(c, &b.RecoveryEnds)
	if c.Version >= 2 {
		im.codePlanning(c)
		wire.Uint(c, &counts.Preemptions)
	}
	codeBeat(c, &b.Beat)
	codeBeat(c, &b.RevocableBeat)
	if c.Version >= 3 {
		wire.String(c, &im.Policy)
		wire.Uint(c, &counts.Replacements)
		wire.Uint(c, &counts.GangsNotReplaced)
		wire.Uint(c, &b.SlowCycles)
		wire.List(c, &b.FailedOfRemoved, codeFailed)
	}
	wire.List(c, &im.roles, codeRole)
	wire.List(c, &im.frameworks, codeFramework)
	wire.List(c, &im.seats, codeSeat)
	wire.Later(c, &im.agents, codeAgent)
	wire.Later(c, &im.plans, codePlan)
}

func codeFailed(c *wire.Coder, failed *books.FailedImage) {
	wire.String(c, &failed.Agent)
	wire.Resources(c, &failed.Devices)
}

// CodeDomain is for the settings too.
func CodeDomain(c *wire.Coder, d *domain.Domain) {
	wire.Name(c, &d.Region)
	wire.Name(c, &d.Zone)
}

func codeConstraints(c *wire.Coder, constraints *domain.Constraints) {
	wire.Through(c, constraints, (*domain.Constraints).MarshalJSON, (*domain.Constraints).UnmarshalJSON)
}

func codeBeat(c *wire.Coder, beat *fair.Beat) {
	if c.Version < 3 {
		beat.IsSet = true // ticks began with the clock
		return
	}
	wire.Flags(c, &beat.IsSet)
	wire.Int(c, &beat.Lead)
}

func codeGrants(c *wire.Coder, s *books.StandingImage) {
	wire.Uint(c, &s.Grants.Firm)
	wire.Uint(c, &s.Grants.Revocable)
}

func codePastUse(c *wire.Coder, s *books.StandingImage) {
	for _, past := range []*fair.Past{&s.Past, &s.RevocablePast} {
		wire.Float(c, &past.Share)
		wire.Int(c, &past.AsOf)
	}
}

func codeRole(c *wire.Coder, r *roleImage) {
	wire.Name(c, &r.Role)
	wire.Text(c, &r.Guarantees)
	wire.Text(c, &r.Limits)
	wire.Float(c, &r.weight)
	wire.Flags(c, &r.restraint.OwesProof)
	codeGrants(c, &r.branch)
	codeGrants(c, &r.own)
	if c.Version >= 2 {
		wire.Text(c, &r.Lends)
		codePastUse(c, &r.branch)
		codePastUse(c, &r.own)
	}
	if c.Version >= 3 {
		wire.Int(c, &r.restraint.Pauses)
		wire.Int(c, &r.restraint.PauseEnds)
		wire.Int(c, &r.restraint.Churn.Rounds)
		wire.Int(c, &r.restraint.Churn.Evicted)
		wire.Flags(c, &r.restraint.Churn.HasLost)
	}
}

func codeFramework(c *wire.Coder, f *frameworkImage) {
	wire.Name(c, &f.ID)
	wire.Flags(c, &f.isRegistered, &f.isActive, &f.OnRequest)
	wire.List(c, &f.Roles, wire.Name)
	wire.List(c, &f.Suppressed, wire.Name)
	wire.Uint(c, &f.Capabilities)
	wire.Map(c, &f.Minimums, func(c *wire.Coder, m *resources.Minimum) { wire.Text(c, m) })
	wire.Map(c, &f.MaxGrants, func(c *wire.Coder, l *resources.Limits) { wire.Text(c, l) })
	wire.Map(c, &f.Constraints, codeConstraints)
	wire.List(c, &f.requests, codeRequest)
}

func codeSeat(c *wire.Coder, st *books.SeatImage) {
	wire.Name(c, &st.Framework)
	wire.Name(c, &st.Role)
	codeGrants(c, &st.StandingImage)
	if c.Version >= 2 {
		wire.Flags(c, &st.HasDeclined)
		codePastUse(c, &st.StandingImage)
	}
}

func codeAgent(c *wire.Coder, a *agentImage) {
	wire.String(c, &a.ID)
	wire.String(c, &a.Site.Hostname)
	wire.Resources(c, &a.Resources)
	wire.Text(c, &a.Site.Attributes)
	CodeDomain(c, &a.Site.Domain)
	wire.Map(c, &a.Providers, CodeDomain)
	wire.Flags(c, &a.IsActivated, &a.IsDraining, &a.HasWindow)
	wire.Int(c, &a.DrainEnds)
	wire.Int(c, &a.Window.Start)
	wire.Int(c, &a.Window.Duration)
	wire.List(c, &a.allocations, codeAllocation)
	wire.List(c, &a.offers, codeOffer)
	wire.List(c, &a.refusals, codeRefusal)
	wire.List(c, &a.Inverses, codeInverse)
	if c.Version >= 2 {
		wire.Resources(c, &a.Failed)
	}
	if c.Version >= 3 && a.HasWindow {
		wire.Flags(c, &a.Window.Drains)
		wire.Int(c, &a.Window.Grace)
		wire.Int(c, &a.WindowDrainEnds)
	}
}

func codeAllocation(c *wire.Coder, a *allocationImage) {
	wire.String(c, &a.ID)
	wire.Uint(c, &a.seat)
	wire.Resources(c, &a.Resources)
	wire.Resources(c, &a.Loan.Source)
	wire.Int(c, &a.Start)
	wire.Int(c, &a.Priority)
	wire.Name(c, &a.Group)
	wire.Flags(c, &a.Protected)
	wire.Uint(c, &a.Recalled)
	if c.Version >= 2 {
		wire.Int(c, &a.TimeLimit)
		wire.Int(c, &a.MinCount)
		wire.Uint(c, &a.Likeness)
		wire.Name(c, &a.Set)
		wire.Int(c, &a.MaxAway)
	}
	if c.Version >= 3 {
		wire.Flags(c, &a.Loan.IsUse, &a.IsHung, &a.Run.IsResumed)
		wire.Int(c, &a.HangsAt)
		codeLaterTerms(c, &a.Terms)
		wire.Uint(c, &a.Run.Job)
		wire.Int(c, &a.Run.SavedAt)
		wire.Uint(c, &a.Run.GuestOf)
	}
}

func codeRefusal(c *wire.Coder, r *refusalImage) {
	wire.Uint(c, &r.seat)
	wire.Resources(c, &r.Refused)
	wire.Int(c, &r.Ends)
}

func codeInverse(c *wire.Coder, inv *books.InverseImage) {
	wire.Name(c, &inv.Framework)
	wire.Flags(c, &inv.Outstanding, &inv.Accepted)
	wire.Int(c, &inv.RefusalEnds)
}

func codeOffer(c *wire.Coder, o *offerImage) {
	wire.Uint(c, &o.ID)
	wire.Uint(c, &o.seat)
	wire.Resources(c, &o.Resources)
	wire.Resources(c, &o.Borrowed)
	wire.Uint(c, &o.Cycle)
	wire.Int(c, &o.MadeAt)
	wire.List(c, &o.placements, codePlacement)
}
