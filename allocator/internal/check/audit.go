package check

import (
	"errors"
	"fmt"
)

// Audit gathers the invariants that do not hold. The zero value has found none.
type Audit struct{ problems []error }

// Require notes a problem unless something holds.
func (a *Audit) Require(holds bool, where, problem string) {
	if !holds {
		a.problems = append(a.problems, fmt.Errorf("%s: %s", where, problem))
	}
}

// Same notes a problem unless a figure that is kept up to date equals the one worked out from scratch.
func Same[T interface{ Equal(T) bool }](a *Audit, where, what string, kept, actual T) {
	if !kept.Equal(actual) {
		a.problems = append(a.problems, fmt.Errorf("%s: %s is kept as [%v], but is [%v]", where, what, kept, actual))
	}
}

// Err returns all the problems, or nil.
func (a *Audit) Err() error { return errors.Join(a.problems...) }
