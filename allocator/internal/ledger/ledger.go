// Package ledger keeps the consumption and headroom of quota current. It takes
// quantities, not resources, as quota ignores everything else about them.
//
// What a request borrows of a guarantee is charged to its role like any other use. The ledger also knows how much of
// the idle guarantees may be lent, and how much recalls would bring back. A [Reach] says which a budget may count on.
package ledger

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// Ledger keeps the consumption and headroom of a tree of roles current as
// resources move. It is not safe for concurrent use. The zero value is empty.
type Ledger struct {
	withQuota           map[string]*Account
	limited             list.List[string]    // the roles with limits
	guaranteed          resources.Quantities // by the top-level roles
	required, available vector.Vector

	// The figures of lending.go are worked out only if it lends, or once something has been recallable.
	lends, hasRecallable       bool
	lendable, returnable, lent vector.Vector

	// The figures of kept.go are worked out only once something has been kept.
	hasKept          bool
	requiredWithKept vector.Vector
}

// Open returns a new account for role. The parent is nil for a top-level role.
// An account with no quota and no charges needs no closing.
func (l *Ledger) Open(role string, parent *Account) *Account {
	return &Account{ledger: l, parent: parent, role: role}
}

// IsEmpty reports whether no role has a quota.
func (l *Ledger) IsEmpty() bool { return len(l.withQuota) == 0 }

// Limited yields the roles that have limits.
func (l *Ledger) Limited() iter.Seq[string] { return l.limited.All() }

// Guaranteed returns the sum of the top-level guarantees.
func (l *Ledger) Guaranteed() resources.Quantities { return l.guaranteed }

// Required returns the headroom that unmet guarantees need.
func (l *Ledger) Required() resources.Quantities { return resources.Quantities(l.required) }

// OwesNothing reports whether every guarantee is met.
func (l *Ledger) OwesNothing() bool { return l.required.IsEmpty() }

// Available returns the headroom that there is.
func (l *Ledger) Available() resources.Quantities { return resources.Quantities(l.available) }

// Needs reports whether unmet guarantees need any of the names in q.
func (l *Ledger) Needs(q resources.Quantities) bool { return l.required.Overlaps(vectorOf(&q)) }

// CountAvailable adds an amount to the available headroom (+1), or takes it off (-1).
func (l *Ledger) CountAvailable(amount *resources.Quantities, change int) {
	if change > 0 {
		l.available.Add(vectorOf(amount))
	} else {
		l.available.Sub(vectorOf(amount))
	}
}

// ReplaceAvailable changes one contribution to the available headroom, such as an agent's.
func (l *Ledger) ReplaceAvailable(before, after resources.Quantities) {
	l.CountAvailable(&before, -1)
	l.CountAvailable(&after, +1)
}

// Check returns an error unless the tree would be valid with all of changes made.
// Otherwise it returns the sum that the top-level guarantees would then have.
//
// A guarantee must cover the sum of its children's and stay within its own
// limit. It is then also within the limit of every ancestor.
func (l *Ledger) Check(changes ...quota.Quota) (resources.Quantities, error) {
	var none resources.Quantities
	const root = ""
	guarantee := map[string]resources.Quantities{}
	below := map[string]resources.Quantities{root: l.guaranteed}
	for _, change := range changes {
		if err := change.Validate(); err != nil {
			return none, err
		}
		if _, repeated := guarantee[change.Role]; repeated {
			return none, fmt.Errorf("%w: role %q is given twice", quota.ErrInvalid, change.Role)
		}
		guarantee[change.Role] = change.Guarantees
		parent, _ := resources.ParentRole(change.Role)
		for _, role := range [...]string{change.Role, parent} {
			if _, seen := below[role]; !seen {
				below[role] = l.peek(role).guaranteedBelow
			}
		}
		below[parent] = below[parent].Sub(l.peek(change.Role).Quota().Guarantees)
	}
	for _, change := range changes {
		parent, _ := resources.ParentRole(change.Role)
		below[parent] = below[parent].Add(change.Guarantees)
	}
	if below[root].Overflowed() {
		return none, fmt.Errorf("%w: the sum of the guarantees is too large", quota.ErrInvalid)
	}
	for _, role := range slices.Sorted(maps.Keys(below))[1:] {
		has, changed := guarantee[role]
		if !changed {
			has = l.peek(role).Quota().Guarantees
		}
		if !has.Contains(below[role]) {
			return none, fmt.Errorf("%w: the children of %q are guaranteed %q, but it is guaranteed only %q",
				quota.ErrInvalid, role, below[role], has)
		}
	}
	return below[root], nil
}

// peek returns the account of a role with quota, or an empty one.
func (l *Ledger) peek(role string) *Account {
	if account := l.withQuota[role]; account != nil {
		return account
	}
	return &Account{}
}
