package referee

import (
	"fmt"
	"strings"

	"github.com/allot/allot/resources"
)

// Name is a resource name. A GPU that has a model counts under GPUs, and again under its model.
type Name int

// The names that scenarios use.
const (
	CPUs Name = iota
	GPUs
	A100s
	T4s
	Ports
	nameCount
)

const unit = resources.Unit

var modelNames = map[string]Name{"A100": A100s, "T4": T4s}

func (n Name) String() string {
	return [nameCount]string{"cpus", "gpus", "gpus[A100]", "gpus[T4]", "ports"}[n]
}

// Amounts has an amount of each name.
type Amounts [nameCount]resources.Scalar

func (a Amounts) plus(b Amounts) Amounts {
	for n := range a {
		a[n] += b[n]
	}
	return a
}

// String returns text that the resources package can parse.
func (a Amounts) String() string {
	var parts []string
	for n, amount := range a {
		if amount != 0 {
			parts = append(parts, fmt.Sprintf("%v:%v", Name(n), amount))
		}
	}
	return strings.Join(parts, ";")
}
