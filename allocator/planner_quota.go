package allocator

import (
	"time"

	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// A plan keeps the quota for its room too. This file says what that leaves to each taker.

// fillBudget works out what a taker may be given of plain scalars.
func (p *planner) fillBudget(b *ledger.Budget, t *taker, reach ledger.Reach) {
	t.role.account.FillBudget(b, reach)
	if !p.plans.isEmpty() && t.role.plan == nil && t.limit > p.backfillWindow() {
		p.leaveKept(b, t.role, t.passedCharge())
	}
}

// passedCharge returns the quota that is kept by the holds which the taker may pass, and by its own if its start would end that.
func (t *taker) passedCharge() (charge resources.Quantities) {
	r := t.request
	if r == nil {
		return charge
	}
	for _, pl := range r.seat.holds {
		if r.mayPass(pl) {
			charge = charge.Add(pl.charge())
		}
	}
	if len(r.plans) > 0 && len(r.plans) == r.Starts() {
		charge = charge.Add(r.leastNeededPlan().charge())
	}
	return charge
}

// lacksOwnKeptQuota reports whether a request's own limit has room for a charge only if it takes what holds keep for those ahead
// of it in its seat. A plan that evicts would take that, but no victim of another role can make up for it.
func (r *request) lacksOwnKeptQuota(charge resources.Quantities) bool {
	var kept resources.Quantities
	for _, pl := range r.seat.holds {
		if pl.request.isAheadOf(r) {
			kept = kept.Add(pl.charge())
		}
	}
	return !kept.IsEmpty() && !r.seat.role.account.UnusedLimits().Sub(kept).Excess(charge).IsEmpty()
}

// leaveKept narrows a role's budget by what plans keep, apart from some of its own.
func (p *planner) leaveKept(b *ledger.Budget, r *role, own resources.Quantities) {
	if !own.IsEmpty() {
		trial := p.state.ledger.Try()
		defer trial.RollBack()
		trial.Free(r.account, ledger.Kept, own, resources.Quantities{})
	}
	r.account.LeaveKept(b, p.plans.idle.Sub(own))
}

// backfillWindow returns how long a task may run if it takes quota that is kept. That goes by the
// oldest hold alone, which is enough: each hold becomes the oldest in its turn.
func (p *planner) backfillWindow() time.Duration {
	if oldest := p.plans.oldestHold(); oldest != nil && oldest.readyAt != place.Never && p.plans.evicting.Len() == 0 {
		return oldest.readyAt - p.state.now
	}
	return 0
}

// fillBudgetOf is fillBudget for the tasks of a plan. A hold must leave the others their quota, unless it outranks them all.
func (p *planner) fillBudgetOf(b *ledger.Budget, pl *plan) {
	account := pl.role.account
	account.FillBudget(b, pl.request.reach())
	if pl.evicts || pl == p.plans.oldestHold() && p.plans.evicting.Len() == 0 {
		return
	}
	p.leaveKept(b, pl.role, pl.charge())
}
