package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
)

// UpdateAllocation is the event of [Allocator.UpdateAllocation].
type UpdateAllocation struct{ Allocation }

// UpdateAllocation gives a running allocation the Resources, Priority, Protected and TimeLimit of the one with its ID
// that is passed. Read it with [Allocator.Allocation], change it, and pass it back; its other fields are ignored.
//
// What it gains must be free on its agent, and is checked as a [Claim] is, with a [*ConflictError] if it cannot
// be had. One with a loan that is marked as revocable cannot be resized, and none can be protected with what others
// are guaranteed. The time limit counts from its start, and a later one takes back a recall for [OutOfTime].
// Any other recall stands.
func (a *Allocator) UpdateAllocation(changed Allocation) error {
	return commit(a, UpdateAllocation{changed})
}

func (e UpdateAllocation) apply(s *state) error {
	al, err := s.Books.Allocations.Find(string(e.ID))
	if err != nil {
		return err
	}
	to := books.Launch{ID: al.ID, Resources: e.Resources, Protected: e.Protected}
	to.Priority, to.TimeLimit = e.Priority, e.TimeLimit
	return showConflict(s.Claims.Update(al, &to))
}

// ReportSave is the event of [Allocator.ReportSave].
type ReportSave struct{ Allocations []AllocationID }

// ReportSave says that tasks have just saved their work, so that evicting them would lose only what they do from now on.
// From a task's first report on, its [Request.SaveEvery] is no longer counted on. Tasks that have ended are skipped.
func (a *Allocator) ReportSave(ids ...AllocationID) error { return commit(a, ReportSave{ids}) }

func (e ReportSave) clone() Event { return ReportSave{slices.Clone(e.Allocations)} }

func (e ReportSave) apply(s *state) error {
	for _, id := range e.Allocations {
		if al := s.Books.Allocations.Get(string(id)); al != nil {
			al.NoteSave()
		}
	}
	return nil
}
