package allocator

import (
	"slices"
	"time"
)

// Stats holds an allocator's counters. Keeping them costs next to nothing.
// Shares, quota and headroom come from [Allocator.Roles] and [Allocator.Headroom].
type Stats struct {
	// Cycles counts every cycle, and BusyCycles those that had anything to look at.
	Cycles, BusyCycles uint64
	// CycleTime is the wall-clock time of all busy cycles, without their callbacks. LastCycleTime
	// and LongestCycleTime are of single ones. A restored allocator starts these, and BusyCycles, from zero.
	CycleTime, LastCycleTime, LongestCycleTime time.Duration

	// Offers counts those made. Each ends as one of Accepts, Declines or Rescinds.
	Offers, Accepts, Declines, Rescinds uint64
	InverseOffers, Claims               uint64
	// Launches counts allocations made by accepts and claims. Releases counts those
	// that the host ended, and Ended and Recalls those that the allocator ended or recalled.
	Launches, Releases, Ended, Recalls uint64
	// Preemptions counts the recalls that automatic preemption has made.
	Preemptions uint64
	// Replacements counts the launches that took the place of a lost task, under [Request.ReplaceWithin].
	// GangsNotReplaced counts the gangs that got none, and were recalled as [NotReplaced].
	Replacements, GangsNotReplaced uint64

	// The rest say how many there are now.
	Agents, Frameworks, Roles, OutstandingOffers, Allocations, Filters, HeldAgents int
	// Holds are the tasks and gangs for which room is held. Reclaims are those, and the roles, for which it is being taken back.
	Holds, Reclaims int
	// WaitingReplacements are the lost tasks of gangs that run on, for which none has been launched yet.
	WaitingReplacements int
	// WaitingCallbacks are queued and have not begun. It grows without bound if callbacks cannot keep up.
	WaitingCallbacks int
}

// Stats returns the counters, in a time that grows only with the gangs that await a replacement.
func (a *Allocator) Stats() Stats {
	s := a.read()
	defer a.mu.Unlock()
	b, counts, plans := s.Books, &s.Books.Counts, s.Plans.Counts()
	return Stats{
		Cycles: b.Cycle() - 1, BusyCycles: s.cycles.BusyCycles, CycleTime: s.cycles.CycleTime,
		LastCycleTime: s.cycles.LastCycleTime, LongestCycleTime: s.cycles.LongestCycleTime,
		Offers: counts.Offers, Accepts: counts.Accepts, Declines: counts.Declines, Rescinds: counts.Rescinds,
		InverseOffers: counts.InverseOffers, Claims: counts.Claims, Launches: counts.Launches, Releases: counts.Releases,
		Ended: counts.Ended, Recalls: counts.Recalls, Preemptions: counts.Preemptions,
		Replacements: counts.Replacements, GangsNotReplaced: counts.GangsNotReplaced,
		WaitingReplacements: s.Requests.Gangs.Lacking(),
		Agents:              b.Agents.Len(), Frameworks: b.Frameworks.Len(), Roles: b.Roles.Len(), OutstandingOffers: b.Offers.Len(),
		Allocations: b.Allocations.Len(), Filters: b.Agents.Filters(),
		HeldAgents: plans.Agents, Holds: plans.Holds, Reclaims: plans.Evicting, WaitingCallbacks: s.outbox.len(),
	}
}

// CauseStats is the part of some counters of [Stats] that has one cause.
type CauseStats struct {
	Cause                    Cause
	Rescinds, Ended, Recalls uint64
}

// StatsByCause returns an entry for every cause, in their order. A restored allocator counts from zero.
func (a *Allocator) StatsByCause() []CauseStats {
	s := a.read()
	defer a.mu.Unlock()
	return slices.Clone(s.byCause[1:]) // zero is no cause
}

func newCauseStats() []CauseStats {
	all := make([]CauseStats, len(causes))
	for cause := range all {
		all[cause].Cause = Cause(cause)
	}
	return all
}

func (s *Stats) countCycle(took time.Duration) {
	s.BusyCycles++
	s.CycleTime, s.LastCycleTime, s.LongestCycleTime = s.CycleTime+took, took, max(s.LongestCycleTime, took)
}
