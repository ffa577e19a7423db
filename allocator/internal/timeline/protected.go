package timeline

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// A protected request starts only within what other protected tasks leave of its guarantee: see ledger/protected.go.
// The plan of such a request keeps its part of that too. Otherwise small ones would keep a large one
// waiting for ever, and two could both have victims named for a start that only one of them may make.

// Step is what a protected request is about to get. That decides which plans count against it.
type Step uint8

// The steps.
const (
	NextStart       Step = iota // which takes the place of a plan of its own
	FurtherEviction             // which takes the place of a hold
	FurtherHold
)

// IsBeyondGuarantee reports whether a request is protected, and too little is left of its guarantee for a step.
func (tl *Timeline) IsBeyondGuarantee(r *job.Request, step Step) bool {
	if !r.Protected {
		return false
	}
	defer tl.chargeProtectedPlans(r, step).RollBack()
	return !r.IsWithin(r.Role().Account.Protectable())
}

// WithinGuarantee cuts the models of a protected request's budget to what is left of their guarantees for a step.
func (tl *Timeline) WithinGuarantee(r *job.Request, step Step, budget resources.Quantities) resources.Quantities {
	if !r.Protected || !tl.books.Totals.HasDevices() {
		return budget
	}
	defer tl.chargeProtectedPlans(r, step).RollBack()
	return r.Role().Account.Protectable().CutModels(budget)
}

// chargeProtectedPlans counts those that go before a step as if they had started.
func (tl *Timeline) chargeProtectedPlans(r *job.Request, step Step) *ledger.Trial {
	var highest *Plan
	for _, pl := range tl.Of(r) {
		if highest == nil || pl.Outranks(highest) {
			highest = pl
		}
	}
	passesHolds := r.IsReplacing() || r.IsBooked()
	goesFirst := func(pl *Plan) bool {
		switch {
		case step == FurtherHold, step == FurtherEviction && pl.Evicts:
			return true
		case pl.Request == r, pl.MayBePassedBy(r), passesHolds && !pl.Evicts:
			return false
		}
		return highest == nil || pl.Outranks(highest)
	}
	return tl.chargeProtected(r.Role(), goesFirst)
}

// CeilingFor is for the protected requests of a role that have no plan, and may pass none.
func (tl *Timeline) CeilingFor(role *books.Role) *ledger.Ceiling {
	defer tl.chargeProtected(role, func(*Plan) bool { return true }).RollBack()
	return role.Account.Protectable().Ceiling()
}

// chargeProtected charges those of the plans that could bear on a role's guarantees.
func (tl *Timeline) chargeProtected(role *books.Role, counts func(*Plan) bool) *ledger.Trial {
	trial := tl.books.Ledger.Try()
	for _, pl := range tl.protected {
		if pl.Role.Top == role.Top && counts(pl) {
			trial.Take(pl.Role.Account, ledger.Protected, pl.protectedCharge(), resources.Quantities{})
		}
	}
	return trial
}

// protectedCharge returns what its tasks will count for, on reservations too.
func (pl *Plan) protectedCharge() resources.Quantities { return pl.Charge().Max(pl.Request.Claim()) }
