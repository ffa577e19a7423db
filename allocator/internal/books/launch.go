package books

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// Terms are what a task asks for beside resources. A request, a launch and an allocation each have them.
// Package allocator says what they mean, at Launch.
type Terms struct {
	Priority               int
	TimeLimit              time.Duration
	MinCount               int
	Set                    string
	MaxAway                int
	SaveEvery, RestartCost time.Duration
	ReplaceWithin          time.Duration
	// AwaitsReady is cleared in the terms of a task once that is ready.
	AwaitsReady bool
	Booking     string
	// Part is empty in the terms of a request. A task's MinCount is that of its part.
	Part string
}

// FillIn takes each of the terms that is zero from others.
func (t *Terms) FillIn(others *Terms) {
	fillIn(&t.Priority, others.Priority)
	fillIn(&t.TimeLimit, others.TimeLimit)
	fillIn(&t.MinCount, others.MinCount)
	fillIn(&t.Set, others.Set)
	fillIn(&t.MaxAway, others.MaxAway)
	fillIn(&t.SaveEvery, others.SaveEvery)
	fillIn(&t.RestartCost, others.RestartCost)
	fillIn(&t.ReplaceWithin, others.ReplaceWithin)
	fillIn(&t.AwaitsReady, others.AwaitsReady)
	fillIn(&t.Booking, others.Booking)
	fillIn(&t.Part, others.Part)
}

func fillIn[T comparable](term *T, other T) {
	var zero T
	if *term == zero {
		*term = other
	}
}

// Launch is a task that is about to become an allocation.
type Launch struct {
	ID        string
	Resources resources.Resources
	Group     string
	Protected bool
	Terms
	// Loan is behind as much of Resources as is marked as one. The task is recallable if that counts as use, even if it is empty.
	Loan Loan
	// Request is the one that the host has named, if any. Placement is the one that it fills, or nil.
	Request   string
	Placement *Placement
	// Likeness is that of the tasks which its run time says something about, or zero.
	Likeness queue.Likeness
	Run      Run
}

// Validate returns an error for a task that no cluster would accept.
func (l *Launch) Validate() error {
	if err := check.ID("allocation", l.ID); err != nil {
		return err
	}
	if err := check.Text(l.Group); err != nil {
		return check.Invalid("group", err)
	}
	if err := check.Text(l.Set); err != nil {
		return check.Invalid("set", err)
	}
	if err := check.Text(l.Part); err != nil {
		return check.Invalid("part", err)
	}
	switch {
	case l.Resources.IsEmpty():
		return check.Invalidf("allocation", "%q has no resources", l.ID)
	case l.TimeLimit < 0:
		return check.Invalidf("allocation", "%q has a negative time limit, %v", l.ID, l.TimeLimit)
	case l.MaxAway < 0:
		return check.Invalidf("allocation", "%q has a negative MaxAway, %d", l.ID, l.MaxAway)
	case l.MaxAway > 0 && l.Set == "":
		return check.Invalidf("allocation", "%q has a MaxAway, but no Set", l.ID)
	case l.MinCount < 0:
		return check.Invalidf("allocation", "%q has a negative MinCount, %d", l.ID, l.MinCount)
	case l.MinCount > 0 && l.Group == "":
		return check.Invalidf("allocation", "%q has a MinCount, but no Group", l.ID)
	case l.Protected && l.Resources.Has(resources.Resource.IsRevocable):
		return check.Invalidf("allocation", "%q is revocable, so it cannot be protected", l.ID)
	}
	if err := l.CheckSaving(); err != nil {
		return check.Invalidf("allocation", "%q has %v", l.ID, err)
	}
	return check.Copies(l.Resources)
}

// CheckLaunch returns an error unless the task is valid, its id is not in use, and it may be given its resources.
func (b *Books) CheckLaunch(l *Launch) error {
	if b.Allocations.Get(l.ID) != nil {
		return fmt.Errorf("allocation %q %w", l.ID, check.ErrExists)
	}
	if err := l.Validate(); err != nil {
		return err
	}
	return b.CheckGiven(l.ID, l.Resources)
}

// CheckGiven has the rules for what a task is given, which one that an agent reports may have broken.
func (b *Books) CheckGiven(id string, given resources.Resources) error {
	if b.Settings.StrictOperations {
		if err := checkUnmixed(id, given); err != nil {
			return err
		}
	}
	if !b.Totals.HasDevices() {
		return nil
	}
	if err := devices.CheckTask(given); err != nil {
		return check.Invalid("allocation", fmt.Errorf("%q: %w", id, err))
	}
	return nil
}

// checkUnmixed returns an error for a task with both firm and revocable resources of one name.
func checkUnmixed(id string, given resources.Resources) error {
	if !given.Has(resources.Resource.IsRevocable) {
		return nil
	}
	firm := given.Firm().Counts()
	for item := range given.Revocable().All() {
		if name := item.Name(); firm.Get(name) > 0 {
			return check.Invalidf("allocation", "%q has both firm and revocable %s, which StrictOperations refuses", id, name)
		}
	}
	return nil
}

// Allocate books a checked launch out of what is free. It counts as that many grants.
func (st *Seat) Allocate(ag *Agent, l *Launch, grants uint64) *Allocation {
	al, part := st.openAllocation(ag, l), Measure(l.Resources)
	al.book(&part, l.Loan, ledger.Allocated, grants)
	al.finishLaunch(l)
	return al
}

// allocateSince is Allocate for a task that has been running since start.
func (st *Seat) allocateSince(start time.Duration, ag *Agent, l *Launch, grants uint64) *Allocation {
	al := st.Allocate(ag, l, grants)
	al.start = start
	al.retime()
	return al
}

// noTerms is shared by the many tasks that have none.
var noTerms Terms

// openAllocation returns a new allocation that holds nothing yet.
func (st *Seat) openAllocation(ag *Agent, l *Launch) *Allocation {
	b, al := ag.books, new(Allocation)
	al.Agent, al.Seat = ag, st
	al.ID, al.start = l.ID, b.now
	al.isProtected, al.likeness = l.Protected, l.Likeness
	al.terms = &noTerms
	if l.Terms != noTerms {
		al.terms = new(l.Terms)
	}
	al.setRun(l.Run)
	b.Allocations.byID.Add(al)
	ag.allocations.Push(&al.onAgent, al)
	st.allocations.Push(&al.onSeat, al)
	if l.Group != "" {
		al.join(l.Group)
	}
	b.watcher.Launched(al)
	return al
}

// finishLaunch is for an allocation that has been given its resources.
func (al *Allocation) finishLaunch(l *Launch) {
	al.setRecallable(l.Loan.IsUse)
	al.countProtected(+1)
	if l.TimeLimit > 0 {
		al.retime()
	}
}
