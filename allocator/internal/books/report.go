package books

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// Report is a task that an agent says is running on it.
type Report struct {
	Launch
	Framework, Role string
	// Agent may be empty.
	Agent string
	Start time.Duration
}

// ReportedLoan returns the loan of a task whose report has that as Borrowed: as much as its revocable resources can stand for.
func ReportedLoan(held, borrowed resources.Resources, isRecallable bool) Loan {
	if borrowed.IsEmpty() {
		return Loan{IsUse: isRecallable}
	}
	lent := borrowed.Filter(items.CanBeLent)
	// Only a recallable task can show Borrowed with no revocable resources.
	showsBorrowing := !held.Has(resources.Resource.IsRevocable)
	return Loan{devices.Behind(lent.AsRevocable().Intersect(held), lent), isRecallable || showsBorrowing}
}

// sumOf returns what the tasks take from their agent's total.
func sumOf(reports []Report) resources.Resources {
	parts := make([]resources.Resources, len(reports))
	for i := range reports {
		parts[i] = items.Behind(reports[i].Resources, reports[i].Loan.Source)
	}
	return resources.Sum(parts...)
}

func idsOf(reports []Report) []string {
	return list.Mapped(reports, func(r Report) string { return r.ID })
}

// checkRunning checks the tasks that an agent reports, and returns their sum. An id may be in use only on that agent itself.
func (b *Books) checkRunning(agent string, running []Report) (resources.Resources, error) {
	for i := range running {
		if err := b.checkReported(agent, &running[i]); err != nil {
			return resources.Resources{}, fmt.Errorf("agent %q: %w", agent, err)
		}
	}
	if twice, found := check.RepeatedBy(running, func(r *Report) string { return r.ID }); found {
		return resources.Resources{}, fmt.Errorf("agent %q: allocation %q %w", agent, twice, check.ErrExists)
	}
	return items.OneCopyEach(sumOf(running)), nil
}

func (b *Books) checkReported(agent string, r *Report) error {
	if err := cmp.Or(r.Validate(), check.ID("framework", r.Framework), b.checkRole(r.Role)); err != nil {
		return err
	}
	if known := b.Allocations.Get(r.ID); known != nil && known.Agent.ID != agent {
		return fmt.Errorf("allocation %q %w on agent %q", r.ID, check.ErrExists, known.Agent.ID)
	}
	if r.Agent != "" && r.Agent != agent {
		return check.Invalidf("allocation", "%q names agent %.80q", r.ID, r.Agent)
	}
	return nil
}

// adopt books checked reports. They count one grant for each framework and role.
func (ag *Agent) adopt(running []Report) {
	counted := make(map[*Seat]bool, len(running))
	for i := range running {
		r := &running[i]
		st := ag.books.frameworkNamed(r.Framework).seatIn(r.Role)
		grants := uint64(1)
		if counted[st] {
			grants = 0
		}
		counted[st] = true
		st.allocateSince(min(r.Start, ag.books.now), ag, &r.Launch, grants)
	}
}

// Reconciliation is allocator.Reconciliation.
type Reconciliation struct {
	New, Moved                           bool
	Gained, Lost, Dropped, Overcommitted resources.Resources
	Adopted, Ended                       []string
}

// Reregister brings the books in line with what an agent reports on coming back, and activates it. It adds one that is not known.
func (b *Books) Reregister(spec AgentSpec, running []Report) (Reconciliation, error) {
	ag := b.Agents.Get(spec.ID)
	if ag == nil {
		if err := b.AddAgent(spec, running); err != nil {
			return Reconciliation{}, err
		}
		ag = b.Agents.Get(spec.ID)
		return Reconciliation{New: true, Gained: ag.total, Adopted: idsOf(running), Overcommitted: ag.short}, nil
	}
	if err := spec.Validate(); err != nil {
		return Reconciliation{}, err
	}
	reported, err := b.checkRunning(ag.ID, running)
	if err != nil {
		return Reconciliation{}, err
	}
	result := Reconciliation{Moved: ag.hasMovedTo(spec)}
	spec, result.Dropped = ag.carryOverTo(spec)
	unknown, outdated, missing := ag.compareWith(running)
	mostHeld := items.OneCopyEach(reported.Add(ag.booked().Sub(reported)).Add(sumOf(unknown)))
	if err := b.Totals.checkExposure(ag, spec.Resources, mostHeld); err != nil {
		return Reconciliation{}, err
	}
	result.Gained, result.Lost = spec.Resources.Sub(ag.total), ag.total.Sub(spec.Resources)
	result.Adopted = idsOf(unknown)

	if len(unknown) > 0 {
		RescindAll(ag.offers.Members(), AgentChanged) // they may hold what turns out to be in use
	}
	ag.Freeze()
	for _, al := range outdated {
		al.likeness = 0 // it goes on in another form, so its time so far is no run time
		al.release(0)
	}
	ag.adopt(unknown)
	result.Ended = list.Mapped(SortByID(append(RestOfGroups(missing, NotReported), missing...)), (*Allocation).Key)
	endAll(missing, NotReported)
	ag.SetTotal(ag.total)
	ag.redescribe(spec)
	ag.isActivated = true
	ag.updateActive(AgentDeactivated)
	if ag.drain != nil {
		ag.recallForDrain()
	}
	result.Overcommitted = ag.short
	return result, nil
}

// compareWith returns the reported tasks that the books lack, those in the books that they replace, and those not reported.
func (ag *Agent) compareWith(running []Report) (unknown []Report, outdated, missing []*Allocation) {
	isReported := make(map[string]bool, len(running))
	for _, r := range running {
		isReported[r.ID] = true
		al := ag.books.Allocations.Get(r.ID)
		hasSameOwner := al != nil && al.Seat.Framework.ID == r.Framework && al.Seat.Role.Name == r.Role
		if hasSameOwner && al.resources.Equal(r.Resources) {
			continue
		}
		unknown = append(unknown, r)
		if al != nil {
			outdated = append(outdated, al)
		}
	}
	missing = slices.DeleteFunc(ag.allocations.Members(), func(al *Allocation) bool { return isReported[al.ID] })
	return unknown, outdated, missing
}
