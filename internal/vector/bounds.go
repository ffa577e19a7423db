package vector

import "iter"

// Bounds holds upper bounds by name. The zero value bounds nothing.
type Bounds struct {
	// gap is Max minus each bound, which makes a missing name unbounded and keeps a bound of zero from being dropped.
	gap Vector
}

// Get returns the bound on a name: Max if there is none.
func (b *Bounds) Get(name string) int64 { return Max - b.gap.Get(name) }

// Put replaces the bound on a name.
func (b *Bounds) Put(name string, bound int64) { b.gap.Put(name, Max-bound) }

// All yields the bounded names in ascending order, with their bounds.
func (b Bounds) All() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for name, gap := range b.gap.All() {
			if !yield(name, Max-gap) {
				return
			}
		}
	}
}

// IsEmpty reports whether b bounds nothing.
func (b *Bounds) IsEmpty() bool { return b.gap.IsEmpty() }

// Equal reports whether b and x have the same bounds.
func (b *Bounds) Equal(x *Bounds) bool { return b.gap.Equal(&x.gap) }

// Set copies x.
func (b *Bounds) Set(x *Bounds) { b.gap.Set(&x.gap) }

// Tighten keeps the smaller of each two bounds.
func (b *Bounds) Tighten(x *Bounds) { b.gap.Raise(&x.gap) }

// Add raises each bound by v. Unbounded names stay so.
func (b *Bounds) Add(v *Vector) { b.gap.Sub(v) }

// Sub lowers each bound by v, stopping at zero. Unbounded names stay so.
func (b *Bounds) Sub(v *Vector) {
	g := &b.gap
	g.cpus, g.disk, g.gpus, g.mem = widen(g.cpus, v.cpus), widen(g.disk, v.disk), widen(g.gpus, v.gpus), widen(g.mem, v.mem)
	if g.custom != nil && v.custom != nil {
		g.custom = combine(g.custom, v.custom, widen)
	}
}

func widen(gap, amount int64) int64 {
	if gap == 0 {
		return 0
	}
	return plus(gap, amount)
}

// Clamp lowers each amount of v to its bound.
func (v *Vector) Clamp(b *Bounds) {
	g := &b.gap
	v.cpus, v.disk, v.gpus, v.mem = within(v.cpus, g.cpus), within(v.disk, g.disk), within(v.gpus, g.gpus), within(v.mem, g.mem)
	if v.custom != nil && g.custom != nil {
		v.custom = combine(v.custom, g.custom, within)
	}
}

func within(amount, gap int64) int64 { return min(amount, Max-gap) }

// KeepExcess leaves of each amount of v only what is above its bound.
func (v *Vector) KeepExcess(b *Bounds) {
	var allowed Vector
	allowed.Set(v)
	allowed.Clamp(b)
	v.Sub(&allowed)
}
