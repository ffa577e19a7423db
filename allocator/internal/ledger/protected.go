package ledger

import (
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// What cannot be evicted must fit in a guarantee, or it could keep another role from its own for good. What can
// be evicted is not in its way, as it is then that which borrows. So the ledger has a third set of figures, worked
// out as if only protected tasks ran.
//
// Say a role is guaranteed 8 gpus and runs 12, of which 5 are protected. It may then protect 3 more.
type onlyProtected struct {
	charged         vector.Vector
	owed, owedBelow vector.Vector
}

func (a *Account) changeProtected(change func(sum, amount *vector.Vector), amount resources.Quantities) {
	if amount.IsEmpty() {
		return
	}
	for p := a; p != nil; p = p.parent {
		change(&p.protected.charged, vectorOf(&amount))
		p.updateOwedWithProtected()
	}
}

func (a *Account) updateOwedWithProtected() {
	own := &a.protected
	before := own.owed
	own.owed.Set(&a.guarantee)
	own.owed.Sub(&own.charged)
	own.owed.Raise(&own.owedBelow)
	raiseToModels(&own.owed)
	if a.parent != nil {
		a.parent.protected.owedBelow.Sub(&before)
		a.parent.protected.owedBelow.Add(&own.owed)
	}
}

// CoversBesideProtected is Covers for what protected tasks leave of the guarantees.
func (a *Account) CoversBesideProtected(charge resources.Quantities) bool {
	return a.covers(charge, nil, func(q *Account, sum *vector.Vector) {
		addDifference(sum, q.protected.owed, &q.protected.owedBelow)
	})
}

// CouldCover is Covers for a cluster in which nothing runs.
func (a *Account) CouldCover(charge resources.Quantities) bool {
	return a.covers(charge, nil, func(q *Account, sum *vector.Vector) {
		addDifference(sum, q.guarantee, vectorOf(&q.guaranteedBelow))
	})
}
