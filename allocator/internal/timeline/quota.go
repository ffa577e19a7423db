package timeline

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// A plan keeps the quota for its room too. This file says what that leaves to each taker.

// FillBudget works out what a taker may be given of plain scalars.
func (tl *Timeline) FillBudget(b *ledger.Budget, t *Taker, reach ledger.Reach) {
	t.Role.Account.FillBudget(b, tl.reachNow(t.Request, reach))
	if !tl.IsEmpty() && tl.OfRole(t.Role) == nil && !tl.givesBackInTime(t) {
		tl.leaveKept(b, t.Role, tl.passedBy(t.Request)...)
	}
	tl.Calendar.leaveBooked(b, t)
}

// givesBackInTime reports whether a taker may have quota that plans keep.
func (tl *Timeline) givesBackInTime(t *Taker) bool {
	return t.Limit <= tl.BackfillWindow() || t.IsGuest && tl.evicting.Len() == 0
}

// reachNow returns how much of its reach a request has for a start now. R may be nil.
func (tl *Timeline) reachNow(r *job.Request, reach ledger.Reach) ledger.Reach {
	if reach == ledger.Borrowing && r != nil && tl.evicting.Len() > 0 && CouldTakeOf(tl.AwaitedQuota(), r) {
		return reach.WithoutBorrowing()
	}
	return reach
}

// FillBudget is for the tasks of a request's plan.
func (pl *Plan) FillBudget(b *ledger.Budget) {
	tl := pl.timeline
	reach := pl.Request.Reach()
	if !pl.Evicts { // as the search for victims has seen to that
		reach = tl.reachNow(pl.Request, reach)
	}
	pl.Role.Account.FillBudget(b, reach)
	defer tl.Calendar.leaveBooked(b, new(ForRequest(pl.Request)))
	if !pl.MayHaveKeptQuota() {
		tl.leaveKept(b, pl.Role, pl)
	}
}

// MayHaveKeptQuota is false for a hold, which must leave other plans theirs, unless it outranks them all.
func (pl *Plan) MayHaveKeptQuota() bool {
	return pl.Evicts || pl == pl.timeline.oldestHold() && pl.timeline.evicting.Len() == 0
}

// passedBy returns the holds that a request may pass, and the plan that its start would end.
func (tl *Timeline) passedBy(r *job.Request) (passed []*Plan) {
	if r == nil {
		return nil
	}
	for _, pl := range tl.holdsBefore(r) {
		if pl.MayBePassedBy(r) {
			passed = append(passed, pl)
		}
	}
	if own := tl.EndedByStart(r); own != nil {
		passed = append(passed, own)
	}
	return passed
}

// leaveKept narrows a role's budget by what plans keep, apart from some that it may draw on.
func (tl *Timeline) leaveKept(b *ledger.Budget, r *books.Role, open ...*Plan) {
	trial, idle := tl.books.Ledger.Try(), tl.idle
	defer trial.RollBack()
	for _, pl := range open {
		trial.Free(pl.Role.Account, ledger.Kept, pl.Charge(), resources.Quantities{})
		idle = idle.Sub(pl.Charge())
	}
	if b.Reach() != ledger.Borrowing {
		tl.firm.setVictimsAside(trial)
	}
	r.Account.LeaveKept(b, idle)
}

// BackfillWindow returns how long a task may run if it takes quota that is kept. That goes by the
// oldest hold alone, which is enough: each hold becomes the oldest in its turn.
func (tl *Timeline) BackfillWindow() time.Duration {
	if oldest := tl.oldestHold(); oldest != nil && oldest.HasTime() && tl.evicting.Len() == 0 {
		return oldest.ReadyAt - tl.books.Now()
	}
	return 0
}

// LacksOwnKeptQuota reports whether a request's own limit has room for a charge only if it takes what holds keep for
// those ahead of it in its seat. A plan that evicts would take that, but no victim of another role can make up for it.
func (tl *Timeline) LacksOwnKeptQuota(r *job.Request, charge resources.Quantities) bool {
	unused := r.Role().Account.UnusedLimits()
	if unused.IsEmpty() {
		return false // it has no limit
	}
	var kept resources.Quantities
	for _, pl := range tl.HoldsOf(r.Seat) {
		if pl.Request.IsAheadOf(r) {
			kept = kept.Add(pl.Charge())
		}
	}
	return !kept.IsEmpty() && !unused.Sub(kept).Excess(charge).IsEmpty()
}

// IsAssured reports whether a request's next start stays within its role's guarantee, beside what is kept for others.
func (tl *Timeline) IsAssured(r *job.Request) bool {
	account, charge, plans := r.Role().Account, r.Claim(), tl.Of(r)
	if len(plans) == 0 || !account.Covers(charge, nil) {
		return account.CoversBesideKept(charge)
	}
	if slices.ContainsFunc(plans, func(pl *Plan) bool { return pl.IsAssured }) {
		return true
	}
	// Its plan was made while the guarantee was in use, and must not now count against it.
	trial := tl.books.Ledger.Try()
	defer trial.RollBack()
	trial.Free(account, ledger.Kept, plans[0].Charge(), resources.Quantities{})
	return account.CoversBesideKept(charge)
}

// MayLoosenBudgets reports whether others may have more quota than before, now that a request's plan has begun or ended.
func (tl *Timeline) MayLoosenBudgets(pl *Plan) bool {
	// What a guarantee lacks is left free for it. Once a plan keeps room for that, it need not be left free again.
	standsForGuarantee := !pl.hasEnded && !pl.Role.Account.Unmet().IsEmpty()
	oldest := tl.oldestHold()
	isFirst := pl.Evicts || oldest == nil || pl.Serial <= oldest.Serial
	setsBackfillWindow := isFirst && tl.evicting.Len() == 0
	// One that evicts has barred loans if it is firm. Otherwise its start is a loan, which firm budgets count on.
	hasEvicted := pl.hasEnded && pl.Evicts
	return standsForGuarantee || setsBackfillWindow || hasEvicted
}
