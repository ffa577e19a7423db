package claim

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// Viewer shows one seat what it could claim. It stays valid while the books change.
type Viewer struct {
	desk   *Desk
	seat   *books.Seat
	taker  timeline.Taker
	budget ledger.Budget
}

// NewViewer returns nil if the seat can claim nothing.
func (d *Desk) NewViewer(st *books.Seat) *Viewer {
	if d.bars(st) != obstacle.None {
		return nil
	}
	v := &Viewer{desk: d, seat: st, taker: timeline.ForRole(st.Role)}
	d.plans.FillBudget(&v.budget, &v.taker, ledger.Guaranteed)
	return v
}

// Budget returns the most plain scalars that one claim could have when the view began.
func (v *Viewer) Budget() resources.Quantities { return v.budget.Amount }

// Look returns what a claim could take of an agent, and what more by rescinding
// offers. That is nothing if the agent or the seat has gone since the view began.
func (v *Viewer) Look(ag *books.Agent) (free, offered resources.Resources) {
	st := v.seat
	if !st.IsSubscribed() || !ag.IsActive() || st.Admits(ag) != obstacle.None {
		return free, offered
	}
	if kept := v.desk.plans.KeptFromOffers(ag, &v.taker, v.budget.Entitled); !kept.IsEmpty() {
		return st.Usable(ag, kept.Leaves(ag.Free().Resources)), offered
	}
	for o := range ag.Offers() {
		if mayDisplace(st, o) {
			offered = offered.Add(st.Usable(ag, o.Taken()))
		}
	}
	return st.Usable(ag, ag.Free().Resources), offered
}
