package resources

import "iter"

// Limits are upper bounds on scalars by name. A missing name is unbounded, and
// zero means none. The zero value bounds nothing.
type Limits struct {
	// gap is MaxScalar minus each bound, which makes a missing name unbounded
	// and keeps a bound of zero from being dropped.
	gap Quantities
}

// LimitsOf returns limits that bound the names of q at their amounts.
func LimitsOf(q Quantities) Limits {
	var gap tally
	for name, amount := range q.All() {
		gap.add(slotOf(name), name, MaxScalar-amount)
	}
	return Limits{gap.sum()}
}

// Get returns the bound on a name, and false if there is none.
func (l Limits) Get(name string) (Scalar, bool) {
	gap := l.gap.Get(name)
	return MaxScalar - gap, gap != 0
}

// With returns l with the bound on a name replaced. A negative bound counts as zero.
func (l Limits) With(name string, bound Scalar) Limits {
	return Limits{l.gap.With(name, MaxScalar-max(bound, 0))}
}

// All yields the bounded names in ascending order, with their bounds.
func (l Limits) All() iter.Seq2[string, Scalar] {
	return func(yield func(string, Scalar) bool) {
		for name, gap := range l.gap.All() {
			if !yield(name, MaxScalar-gap) {
				return
			}
		}
	}
}

// IsEmpty reports whether l bounds nothing.
func (l Limits) IsEmpty() bool { return l.gap.IsEmpty() }

// Equal reports whether l and other have the same bounds.
func (l Limits) Equal(other Limits) bool { return l.gap.Equal(other.gap) }

// Excess returns how far q is above each bound.
func (l Limits) Excess(q Quantities) Quantities {
	over := func(amount, gap Scalar) Scalar { return amount.minus(MaxScalar - gap) }
	var custom *customAmounts
	if q.custom != nil && l.gap.custom != nil {
		custom = combine(q.custom, l.gap.custom, over)
	}
	return Quantities{over(q.cpus, l.gap.cpus), over(q.disk, l.gap.disk), over(q.gpus, l.gap.gpus), over(q.mem, l.gap.mem), custom}
}

// Clamp returns q with each amount lowered to its bound.
func (l Limits) Clamp(q Quantities) Quantities { return q.Sub(l.Excess(q)) }

// Min returns the tighter bound for each name.
func (l Limits) Min(other Limits) Limits { return Limits{l.gap.Max(other.gap)} }

// Sub lowers each bound by q, stopping at zero. Unbounded names stay so.
func (l Limits) Sub(q Quantities) Limits {
	lower := func(gap, amount Scalar) Scalar {
		if gap == 0 {
			return 0
		}
		return gap.plus(amount)
	}
	custom := l.gap.custom
	if custom != nil && q.custom != nil {
		custom = combine(custom, q.custom, lower)
	}
	return Limits{Quantities{lower(l.gap.cpus, q.cpus), lower(l.gap.disk, q.disk), lower(l.gap.gpus, q.gpus), lower(l.gap.mem, q.mem), custom}}
}

// Add raises each bound by q. Unbounded names stay so.
func (l Limits) Add(q Quantities) Limits { return Limits{l.gap.Sub(q)} }
