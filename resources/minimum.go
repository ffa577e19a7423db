package resources

import "slices"

// Minimum says which offers are large enough to be worth making. The zero value
// is the default: any scalar that is not a shared volume.
type Minimum struct {
	listed       bool
	alternatives []Quantities
}

// MinimumOf returns the minimum that is met by meeting one alternative in every
// name. Ranges and sets count their members. With no alternatives it is [NoMinimum].
func MinimumOf(alternatives ...Quantities) Minimum {
	if len(alternatives) == 0 || slices.ContainsFunc(alternatives, Quantities.IsEmpty) {
		return NoMinimum()
	}
	return Minimum{listed: true, alternatives: slices.Clone(alternatives)}
}

// NoMinimum returns the minimum that any resources meet.
func NoMinimum() Minimum { return Minimum{listed: true} }

// IsDefault reports whether m is the zero value.
func (m Minimum) IsDefault() bool { return !m.listed }

// Alternatives returns what was given to [MinimumOf].
func (m Minimum) Alternatives() []Quantities { return slices.Clone(m.alternatives) }

// Equal reports whether m and other list the same alternatives in the same order.
func (m Minimum) Equal(other Minimum) bool {
	return m.listed == other.listed && slices.EqualFunc(m.alternatives, other.alternatives, Quantities.Equal)
}

// MetBy reports whether r meets the minimum. Empty resources meet none.
func (m Minimum) MetBy(r Resources) bool {
	if !m.listed {
		return r.Has(func(item Resource) bool { return !item.has(membersTrait | sharedTrait) })
	}
	if len(m.alternatives) == 0 {
		return !r.IsEmpty()
	}
	// Ranges and sets have custom names, which allocate when summed, so they are counted only on demand.
	scalars := r.Quantities()
	for i := range m.alternatives {
		if need := m.alternatives[i].vector(); scalars.vector().Contains(need) || need.HasCustom() && r.Counts().Contains(m.alternatives[i]) {
			return true
		}
	}
	return false
}
