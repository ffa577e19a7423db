package ledger

import "github.com/allot/allot/resources"

// Trial changes a ledger to see what would follow, and then puts it back. It is the one way to do that.
//
//	trial := ledger.Try()
//	defer trial.RollBack()
type Trial struct {
	ledger *Ledger
	steps  []step
}

// step is one change, with what it takes to undo it.
type step struct {
	account   *Account
	use       Use
	amount    resources.Quantities
	isRefund  bool
	available resources.Quantities // before it
}

// Try starts a trial. Nothing else may change the ledger until it has been rolled back.
func (l *Ledger) Try() *Trial { return &Trial{ledger: l} }

// Take charges a role, and takes some available headroom.
func (t *Trial) Take(a *Account, use Use, charge, headroom resources.Quantities) {
	t.steps = append(t.steps, step{a, use, charge, false, t.ledger.Available()})
	a.Charge(use, charge)
	t.ledger.CountAvailable(&headroom, -1)
}

// Free refunds part of what a role is charged, and adds some available headroom.
func (t *Trial) Free(a *Account, use Use, refund, headroom resources.Quantities) {
	refund = refund.Min(a.Charged(use)) // or rolling it back would charge more than there was
	t.steps = append(t.steps, step{a, use, refund, true, t.ledger.Available()})
	a.Refund(use, refund)
	t.ledger.CountAvailable(&headroom, +1)
}

// Mark is a point in a trial.
type Mark int

// Mark returns the present point.
func (t *Trial) Mark() Mark { return Mark(len(t.steps)) }

// RollBackTo undoes the changes since a mark.
func (t *Trial) RollBackTo(mark Mark) {
	for len(t.steps) > int(mark) {
		last := &t.steps[len(t.steps)-1]
		if last.isRefund {
			last.account.Charge(last.use, last.amount)
		} else {
			last.account.Refund(last.use, last.amount)
		}
		t.ledger.available = *vectorOf(&last.available)
		t.steps = t.steps[:len(t.steps)-1]
	}
}

// RollBack undoes all changes.
func (t *Trial) RollBack() { t.RollBackTo(0) }
