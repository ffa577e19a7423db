package timeline

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// A request that cannot borrow may need more quota back than its plan keeps, as all loans must end before it has any.
// This file keeps others from undoing that while its victims leave.

// MayAwaitQuota reports whether an eviction for a request, which may be nil, can add to AwaitedQuota.
func MayAwaitQuota(r *job.Request) bool { return r != nil && !r.IsRecallable() }

func (pl *Plan) isFirm() bool { return pl.Evicts && MayAwaitQuota(pl.Request) }

// AwaitedQuota returns what the requests that cannot borrow have victims leaving for. Nobody may borrow in those names.
func (tl *Timeline) AwaitedQuota() (awaited resources.Quantities) {
	for role, charge := range tl.firm.sums().charges {
		awaited = awaited.Add(AwaitedFor(role, charge))
	}
	return awaited
}

// AwaitedFor returns what a role's firm plans with some charge add to AwaitedQuota.
func AwaitedFor(role *books.Role, charge resources.Quantities) resources.Quantities {
	var firm ledger.Budget
	role.Account.FillBudgetBeforeLimits(&firm, ledger.Firm)
	return charge.Sub(firm.Amount)
}

// CouldTakeOf reports whether a request's next start could be charged in the names of some quota, on any model.
func CouldTakeOf(quota resources.Quantities, r *job.Request) bool {
	return !quota.IsEmpty() && amounts.Overlap(quota, r.ClaimIfGiven(amounts.Models(quota)))
}

// TaskUpdated must be told of each allocation that the host has changed.
func (tl *Timeline) TaskUpdated(al *books.Allocation) {
	if pl := tl.planAwaiting(al); pl != nil {
		tl.firm.changed(pl)
	}
}

// firmPlans sums up the plans of such requests. Each budget reads the sums, and there may be thousands of both.
//
// Invariant: the total is the sum of counted. That has the stakes of each plan that is not in uncounted.
type firmPlans struct {
	total     firmStakes
	counted   map[*Plan]firmStakes
	uncounted map[*Plan]bool
}

// firmStakes is what some firm plans keep, and what their victims count as recallable.
type firmStakes struct{ charges, ofVictims byRole }

// byRole has no empty amounts.
type byRole map[*books.Role]resources.Quantities

func newFirmPlans() firmPlans {
	return firmPlans{firmStakes{byRole{}, byRole{}}, map[*Plan]firmStakes{}, map[*Plan]bool{}}
}

// changed must follow any change to a plan's room, victims or request, and its end.
func (f *firmPlans) changed(pl *Plan) {
	if !pl.Evicts {
		return
	}
	f.total.change(resources.Quantities.Sub, f.counted[pl])
	delete(f.counted, pl)
	delete(f.uncounted, pl)
	if !pl.hasEnded {
		f.uncounted[pl] = true
	}
}

func (f *firmPlans) sums() firmStakes {
	if len(f.uncounted) == 0 {
		return f.total
	}
	for pl := range f.uncounted {
		f.counted[pl] = pl.firmStakes()
		f.total.change(resources.Quantities.Add, f.counted[pl])
	}
	f.uncounted = map[*Plan]bool{}
	return f.total
}

// setVictimsAside keeps a budget from counting on the recall of those victims, as what they give back is spoken for.
func (f *firmPlans) setVictimsAside(trial *ledger.Trial) {
	for role, recallable := range f.sums().ofVictims {
		trial.Free(role.Account, ledger.Recallable, recallable, resources.Quantities{})
	}
}

func (pl *Plan) firmStakes() (stakes firmStakes) {
	if !pl.isFirm() {
		return stakes
	}
	stakes = firmStakes{byRole{}, byRole{}}
	stakes.charges.change(resources.Quantities.Add, pl.Role, pl.Charge())
	for _, al := range pl.victims {
		stakes.ofVictims.change(resources.Quantities.Add, al.Seat.Role, al.Charged().Recallable)
	}
	return stakes
}

type addOrSub func(sum, amount resources.Quantities) resources.Quantities

func (s firmStakes) change(by addOrSub, other firmStakes) {
	for role, amount := range other.charges {
		s.charges.change(by, role, amount)
	}
	for role, amount := range other.ofVictims {
		s.ofVictims.change(by, role, amount)
	}
}

func (sums byRole) change(by addOrSub, role *books.Role, amount resources.Quantities) {
	if sums[role] = by(sums[role], amount); sums[role].IsEmpty() {
		delete(sums, role)
	}
}
