// Package quota holds the guarantees and limits of roles, and reads them and role
// weights as Mesos spells them.
//
// Quota is about plain scalars: those that are neither reserved nor revocable.
// It holds at every level of the role tree, so a role draws on the guarantees of
// its ancestors and obeys their limits.
//
// A name with a model, such as "gpus[A100]", is about the devices of that model. They count under "gpus" too.
package quota

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// ErrInvalid matches every error for a malformed or contradictory quota or weight.
// It is the same value as [resources.ErrInvalid].
var ErrInvalid = resources.ErrInvalid

// ErrUnsatisfiable matches the error for a valid quota that the cluster cannot
// meet at present. Forcing the change overrides it.
var ErrUnsatisfiable = errors.New("unsatisfiable")

// Quota is what a role, with its descendants, is promised and allowed.
// With nothing but a role, it is the same as no quota.
type Quota struct {
	Role string `json:"role"`
	// Guarantees are kept free for the role, however much others want them, or else lent on terms that let it have them back.
	Guarantees resources.Quantities `json:"guarantees,omitzero"`
	// Limits bound what the role is offered, with what its requests borrow.
	Limits resources.Limits `json:"limits,omitzero"`
	// Lends bounds how much of its idle guarantees is lent to others, where the allocator lends. The rest is kept free.
	// Of a name that it bounds, none of the role's reservations are lent.
	Lends resources.Limits `json:"lends,omitzero"`
}

// Validate checks q by itself, without regard to the quota of other roles.
func (q Quota) Validate() error {
	if err := resources.ValidateRole(q.Role); err != nil {
		return fmt.Errorf("%w quota: %w", ErrInvalid, err)
	}
	if err := q.checkAmounts(); err != nil {
		return fmt.Errorf("%w quota for role %q: %w", ErrInvalid, q.Role, err)
	}
	return nil
}

func (q Quota) checkAmounts() error {
	for name := range q.Limits.All() {
		if err := checkName(name); err != nil {
			return err
		}
	}
	for name := range q.Lends.All() {
		if err := checkName(name); err != nil {
			return err
		}
	}
	for name, guarantee := range q.Guarantees.All() {
		if err := checkName(name); err != nil {
			return err
		}
		if guarantee == resources.MaxScalar {
			return fmt.Errorf("the guarantee of %s is too large", name)
		}
		if limit, bounded := q.Limits.Get(name); bounded && guarantee > limit {
			return fmt.Errorf("the guarantee of %s, %v, is above the limit, %v", name, guarantee, limit)
		}
	}
	return q.checkModelGuarantees()
}

// checkModelGuarantees keeps two roles from being promised one device: one by its model, and one by its name.
func (q Quota) checkModelGuarantees() error {
	var sums resources.Quantities
	for counted, guarantee := range q.Guarantees.All() {
		if name, model := vector.SplitModel(counted); model != "" {
			sums = sums.Add(resources.Quantities{}.With(name, guarantee))
		}
	}
	for name, sum := range sums.All() {
		if has := q.Guarantees.Get(name); has < sum {
			return fmt.Errorf("the guarantees of models of %s add up to %v, so that of %s must be at least as much, not %v", name, sum, name, has)
		}
	}
	return nil
}

func checkName(counted string) error {
	name, model := vector.SplitModel(counted)
	if model != "" {
		return cmp.Or(resources.ValidateName(name), resources.ValidateModel(model))
	}
	return resources.ValidateName(name)
}
