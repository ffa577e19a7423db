package resources

import (
	"iter"

	"github.com/allot/allot/internal/vector"
)

// Quantities are scalars by name, with identity dropped. A missing name is zero.
//
// Arithmetic on cpus, disk, gpus and mem alone does not allocate.
type Quantities vector.Vector

func (q *Quantities) vector() *vector.Vector { return (*vector.Vector)(q) }

// Get returns the amount of a name.
func (q Quantities) Get(name string) Scalar { return Scalar(q.vector().Get(name)) }

// With returns q with the amount of a name replaced. A negative amount counts as zero.
func (q Quantities) With(name string, amount Scalar) Quantities {
	q.vector().Put(name, int64(max(amount, 0)))
	return q
}

// All yields the names that are not zero, in ascending order, with their amounts.
func (q Quantities) All() iter.Seq2[string, Scalar] { return asScalars(vector.Vector(q).All()) }

func asScalars(amounts iter.Seq2[string, int64]) iter.Seq2[string, Scalar] {
	return func(yield func(string, Scalar) bool) {
		amounts(func(name string, amount int64) bool { return yield(name, Scalar(amount)) })
	}
}

// IsEmpty reports whether every amount is zero.
func (q Quantities) IsEmpty() bool { return q.vector().IsEmpty() }

// Equal reports whether q and other have the same amounts.
func (q Quantities) Equal(other Quantities) bool { return q.vector().Equal(other.vector()) }

// Contains reports whether q has at least as much as other of every name.
func (q Quantities) Contains(other Quantities) bool { return q.vector().Contains(other.vector()) }

// Add returns the sum for each name, stopping at [MaxScalar].
func (q Quantities) Add(other Quantities) Quantities {
	q.vector().Add(other.vector())
	return q
}

// Sub returns the difference for each name, stopping at zero.
func (q Quantities) Sub(other Quantities) Quantities {
	q.vector().Sub(other.vector())
	return q
}

// Min returns the smaller amount for each name.
func (q Quantities) Min(other Quantities) Quantities {
	q.vector().Lower(other.vector())
	return q
}

// Max returns the larger amount for each name.
func (q Quantities) Max(other Quantities) Quantities {
	q.vector().Raise(other.vector())
	return q
}

// Times returns n times each amount, stopping at [MaxScalar]. A negative n counts as zero.
func (q Quantities) Times(n int) Quantities {
	q.vector().Scale(int64(max(n, 0)))
	return q
}

// DominantShare returns the largest fraction that q is of total, over the names that total has.
func (q Quantities) DominantShare(total Quantities) float64 {
	return q.vector().LargestFraction(total.vector())
}

// Overflowed reports whether a sum has stopped at [MaxScalar].
func (q Quantities) Overflowed() bool { return q.vector().Reaches() }
