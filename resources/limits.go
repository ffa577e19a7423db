package resources

import (
	"iter"

	"github.com/allot/allot/internal/vector"
)

// Limits are upper bounds on scalars by name. A missing name is unbounded, and
// zero means none. The zero value bounds nothing.
type Limits vector.Bounds

func (l *Limits) bounds() *vector.Bounds { return (*vector.Bounds)(l) }

// LimitsOf returns limits that bound the names of q at their amounts.
func LimitsOf(q Quantities) Limits {
	var b vector.Builder
	for name, amount := range q.All() {
		b.AddBound(name, int64(amount))
	}
	return Limits(b.Bounds())
}

// Get returns the bound on a name, and false if there is none.
func (l Limits) Get(name string) (Scalar, bool) {
	bound := Scalar(l.bounds().Get(name))
	return bound, bound != MaxScalar
}

// With returns l with the bound on a name replaced. A negative bound counts as zero.
func (l Limits) With(name string, bound Scalar) Limits {
	l.bounds().Put(name, int64(max(bound, 0)))
	return l
}

// All yields the bounded names in ascending order, with their bounds.
func (l Limits) All() iter.Seq2[string, Scalar] { return asScalars(vector.Bounds(l).All()) }

// IsEmpty reports whether l bounds nothing.
func (l Limits) IsEmpty() bool { return l.bounds().IsEmpty() }

// Equal reports whether l and other have the same bounds.
func (l Limits) Equal(other Limits) bool { return l.bounds().Equal(other.bounds()) }

// Excess returns how far q is above each bound.
func (l Limits) Excess(q Quantities) Quantities {
	q.vector().KeepExcess(l.bounds())
	return q
}

// Clamp returns q with each amount lowered to its bound.
func (l Limits) Clamp(q Quantities) Quantities {
	q.vector().Clamp(l.bounds())
	return q
}

// Min returns the tighter bound for each name.
func (l Limits) Min(other Limits) Limits {
	l.bounds().Tighten(other.bounds())
	return l
}

// Sub lowers each bound by q, stopping at zero. Unbounded names stay so.
func (l Limits) Sub(q Quantities) Limits {
	l.bounds().Sub(q.vector())
	return l
}

// Add raises each bound by q. Unbounded names stay so.
func (l Limits) Add(q Quantities) Limits {
	l.bounds().Add(q.vector())
	return l
}
