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

// Protectable is the guarantees that a role draws on, as far as protected tasks may still have them.
type Protectable struct {
	account   *Account
	addUnused func(*Account, *vector.Vector)
}

// Protectable returns what the protected tasks so far leave. It follows later changes to the ledger.
func (a *Account) Protectable() Protectable {
	return Protectable{a, func(q *Account, sum *vector.Vector) {
		addDifference(sum, q.protected.owed, &q.protected.owedBelow)
	}}
}

// ProtectableIfEmpty is Protectable for a cluster in which nothing runs.
func (a *Account) ProtectableIfEmpty() Protectable {
	return Protectable{a, func(q *Account, sum *vector.Vector) {
		addDifference(sum, q.guarantee, vectorOf(&q.guaranteedBelow))
	}}
}

// Covers is as [Account.Covers].
func (p Protectable) Covers(charge resources.Quantities) bool {
	return p.account.covers(charge, nil, p.addUnused)
}

// Ceiling is a quick test of many charges, as things stood when it was made.
type Ceiling struct {
	// names are those of the nearest guarantee, which all above it have too. It is empty if there is none.
	names, unused vector.Vector
}

// Ceiling returns one for what is protectable now.
func (p Protectable) Ceiling() *Ceiling {
	var c Ceiling
	for q := p.account; q != nil; q = q.parent {
		p.addUnused(q, &c.unused)
		if c.names.IsEmpty() {
			c.names = q.guarantee
		}
	}
	return &c
}

// Bars reports true only if no charge of at least that much is covered.
func (c *Ceiling) Bars(least resources.Quantities) bool {
	vectorOf(&least).KeepNamesOf(&c.names)
	return c.names.IsEmpty() || !c.unused.Contains(vectorOf(&least))
}

// CutModels cuts each model of an amount to what it has of that model, and of no model in particular.
// It leaves the models of a name that is not guaranteed as they are.
func (p Protectable) CutModels(amount resources.Quantities) resources.Quantities {
	var unused vector.Vector
	top := p.account
	for q := p.account; q != nil; q = q.parent {
		p.addUnused(q, &unused)
		top = q
	}
	assured, models := assuredOf(vector.Vector(amount), &unused), vectorOf(&amount).Models()
	for counted := range models.Custom() {
		if name, _ := vector.SplitModel(counted); top.guarantee.Get(name) > 0 {
			amount = amount.With(counted, resources.Scalar(assured.Get(counted)))
		}
	}
	return amount
}
