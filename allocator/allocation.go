package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/resources"
)

// AllocationID names an allocation, among all of the allocator's.
type AllocationID string

// Allocation is resources that a task uses until the host releases them.
type Allocation struct {
	ID        AllocationID
	Framework FrameworkID
	Role      string
	// Agent may be left empty in an allocation that an agent reports.
	Agent     AgentID
	Resources resources.Resources
	// Start is when it was launched, on the allocator's clock.
	Start time.Duration
	// Priority, Group and Protected are those of its [Launch].
	Priority  int
	Group     string
	Protected bool
	// Borrowed is the firm resources that are lent to it, under [Config.LendIdle]. Those of a plain offer, and another
	// role's reservations, are marked as revocable in Resources. What a role uses above its guarantee is not: it shows
	// here in the role's Recallable tasks, lowest priority and youngest first, and so changes as others start and end.
	// Keep it with the task: in what an agent reports, it is how a loan stays a loan.
	Borrowed resources.Resources
	// Recalled is why the host has been asked to end it, or zero. It is ignored in what an agent reports.
	Recalled Cause
	// TimeLimit, MinCount, Set, MaxAway and Part are those of its [Launch] too. The time limit counts from Start.
	TimeLimit time.Duration
	MinCount  int
	Set       string
	MaxAway   int
	Part      string
	// AwaitsReady is that of its Launch, until [Allocator.ReportReady] is called for it.
	AwaitsReady bool
	// Booking is that of its [Request].
	Booking BookingID
	// Recallable says that it is for a Revocable request under [Config.LendIdle]. Unless it is protected,
	// an owner may have it ended at any age for what its role is not guaranteed. Keep this with the task too.
	Recallable bool
	// SaveEvery and RestartCost are those of its [Request]. SavedAt is the time of its last [Allocator.ReportSave], or zero.
	SaveEvery, RestartCost, SavedAt time.Duration
}

// IsRevocable reports whether any part of the allocation is revocable or borrowed, which makes all of it so.
func (a Allocation) IsRevocable() bool {
	return a.Resources.Has(resources.Resource.IsRevocable) || !a.Borrowed.IsEmpty()
}

// Release is the event of [Allocator.Release].
type Release struct {
	Allocations []AllocationID
	// Lost says that the tasks have failed, and not finished. Their jobs keep their age if they are
	// requested again, and a gang with a [Request.ReplaceWithin] gets replacements.
	Lost bool
}

// Release frees the resources of allocations whose tasks have ended. The rest of a group stays.
// It skips any that is gone, as the allocator may end an allocation at any moment.
func (a *Allocator) Release(ids ...AllocationID) error { return commit(a, Release{Allocations: ids}) }

func (e Release) clone() Event { return Release{slices.Clone(e.Allocations), e.Lost} }

func (e Release) apply(s *state) error {
	for _, id := range e.Allocations {
		al := s.Books.Allocations.Get(string(id))
		if al == nil {
			continue
		}
		if e.Lost {
			al.ReleaseLost()
		} else {
			al.Release()
		}
	}
	return nil
}

// reportsOf returns the allocations that an agent has reported, as the books take them. It uses room if that is large enough.
func reportsOf(running []Allocation, room []books.Report) []books.Report {
	reports := slices.Grow(room[:0], len(running))[:len(running)]
	for i := range running {
		running[i].copyTo(&reports[i])
	}
	return reports
}

// copyTo fills in a blank report.
func (a *Allocation) copyTo(r *books.Report) {
	r.Framework, r.Role, r.Agent, r.Start = string(a.Framework), a.Role, string(a.Agent), a.Start
	r.ID, r.Resources, r.Group, r.Protected = string(a.ID), a.Resources, a.Group, a.Protected
	r.Terms = books.Terms{
		Priority: a.Priority, TimeLimit: a.TimeLimit, MinCount: a.MinCount, Set: a.Set, MaxAway: a.MaxAway,
		SaveEvery: a.SaveEvery, RestartCost: a.RestartCost, Part: a.Part, AwaitsReady: a.AwaitsReady,
		Booking: string(a.Booking),
	}
	r.Run.SavedAt = a.SavedAt
	r.Loan = books.ReportedLoan(a.Resources, a.Borrowed, a.Recallable)
}

func showAllocation(al *books.Allocation) Allocation { return showWith(al, al.ShownAsBorrowed(false)) }

// showLeaving is for one that is recalled or ended, or is about to be.
func showLeaving(al *books.Allocation) Allocation { return showWith(al, al.ShownAsBorrowed(true)) }

func showWith(al *books.Allocation, borrowed resources.Resources) Allocation {
	t := al.Terms()
	return Allocation{
		ID: AllocationID(al.ID), Framework: ownerOf(&al.Holding), Role: al.Seat.Role.Name, Agent: AgentID(al.Agent.ID),
		Resources: al.Resources(), Start: al.Start(), Group: al.Group().Name(), Protected: al.IsProtected(),
		Borrowed: borrowed, Recalled: Cause(al.Recalled()), Recallable: al.IsRecallable(),
		Priority: t.Priority, TimeLimit: t.TimeLimit, MinCount: t.MinCount, Set: t.Set, MaxAway: t.MaxAway,
		SaveEvery: t.SaveEvery, RestartCost: t.RestartCost, Part: t.Part, SavedAt: al.Run().SavedAt,
		AwaitsReady: t.AwaitsReady,
		Booking:     BookingID(t.Booking),
	}
}

func ownerOf(held *books.Holding) FrameworkID { return FrameworkID(held.Seat.Framework.ID) }
