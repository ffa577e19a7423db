package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file is the part of an inquiry that is about limits, guarantees and kept room.

// noteQuota notes what limits, headroom and plans take from usable, and returns what is left.
func (x *inquiry) noteQuota(st *books.Seat, ag *books.Agent, usable resources.Resources) resources.Resources {
	allowed := usable.CutPlain(x.noteLimitsAndGuarantees(st, ag, usable.PlainQuantities()))
	t, hasPlan := timeline.ForRole(st.Role), false
	if r := x.requestOf(st); r != nil {
		t, hasPlan = timeline.ForRequest(r), x.Plans.Has(r)
	}
	var budget ledger.Budget
	x.Plans.FillBudget(&budget, &t, x.reachOf(st))
	left := x.Plans.KeptFromOffers(ag, &t, budget.Entitled).Leaves(usable).Intersect(allowed)
	if !x.Books.Ledger.IsEmpty() && !hasPlan {
		left = left.CutPlain(budget.Amount)
	}
	if held := allowed.Sub(left); !held.IsEmpty() {
		x.note(st, ag, x.whyKept(ag, &t, held.Quantities()))
	}
	return left
}

// whyKept names the booking or the plan that keeps an amount from a taker, on an agent or as quota.
func (s *state) whyKept(ag *books.Agent, t *timeline.Taker, amount resources.Quantities) Reason {
	_, b := s.Plans.Calendar.BookedFrom(ag, t)
	pl := s.Plans.InTheWay(ag, t)
	if live := s.Plans.Calendar.Live(); b == nil && pl == nil && len(live) > 0 {
		b = live[0]
	}
	switch {
	case b != nil:
		return Reason{Obstacle: HeldForBooking, Amount: amount, Name: b.ID, OtherRole: b.Role, Until: b.End}
	case pl != nil:
		return Reason{Obstacle: HeldForOther, Amount: amount, OtherRole: pl.Role.Name, Until: pl.NextReview()}
	}
	return Reason{}
}

// noteLimitsOnLoan is for a reservation that a request could borrow.
func (x *inquiry) noteLimitsOnLoan(st *books.Seat, ag *books.Agent, loan resources.Quantities) {
	for r := st.Role; r != nil; r = r.Parent {
		if over := r.Account.UnusedLimits().Excess(loan); !over.IsEmpty() {
			x.note(st, ag, Reason{Obstacle: AtLimit, Amount: over, OtherRole: r.Name})
		}
	}
}

func (x *inquiry) reachOf(st *books.Seat) ledger.Reach {
	if r := x.requestOf(st); r != nil {
		return r.Reach()
	}
	return ledger.Guaranteed
}

// noteLimitsAndGuarantees returns as much of plain as they allow.
func (x *inquiry) noteLimitsAndGuarantees(st *books.Seat, ag *books.Agent, plain resources.Quantities) resources.Quantities {
	r, reach := st.Role, x.reachOf(st)
	for limiter := r; limiter != nil; limiter = limiter.Parent {
		if over := r.Account.AllowanceUnder(limiter.Account, reach).Excess(plain); !over.IsEmpty() {
			x.note(st, ag, Reason{Obstacle: AtLimit, Amount: over, OtherRole: limiter.Name})
		}
	}
	allowed := plain.Min(r.Budget(reach))
	if short := r.Account.AllowanceFor(reach).Clamp(plain).Sub(allowed); !short.IsEmpty() {
		x.noteGuarantees(st, ag, short)
	}
	return allowed
}

// noteGuarantees names the role with the largest unused guarantee, in the names that are short, that the seat cannot draw on.
func (x *inquiry) noteGuarantees(st *books.Seat, ag *books.Agent, short resources.Quantities) {
	if x.guaranteed == nil {
		x.guaranteed = slices.DeleteFunc(x.Books.Roles.Sorted(), func(r *books.Role) bool { return r.Account.Owed().IsEmpty() })
	}
	var whose *books.Role
	var largest float64
	for _, r := range x.guaranteed {
		unused := r.Account.Unmet()
		if x.reachOf(st) == ledger.Borrowing {
			unused = unused.Min(r.Account.Withheld())
		}
		if r.Parent != nil {
			unused = unused.Sub(r.Parent.Account.Unmet())
		}
		if size := unused.DominantShare(short); size > largest && !st.Role.IsWithin(r) {
			whose, largest = r, size
		}
	}
	if whose != nil {
		x.note(st, ag, Reason{Obstacle: HeldForGuarantee, Amount: short, OtherRole: whose.Name})
	}
}
