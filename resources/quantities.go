package resources

import (
	"iter"
	"slices"
	"strings"
)

// Quantities are scalars by name, with identity dropped. A missing name is zero.
//
// Arithmetic on cpus, disk, gpus and mem alone does not allocate.
type Quantities struct {
	cpus, disk, gpus, mem Scalar
	custom                *customAmounts // nil if there are none
}

// customAmounts holds the other names, sorted, without zeros.
type customAmounts []namedAmount

type namedAmount struct {
	name   string
	amount Scalar
}

// slot says which field of Quantities holds a name.
type slot uint8

const (
	customSlot slot = iota
	cpusSlot
	diskSlot
	gpusSlot
	memSlot
)

func slotOf(name string) slot {
	switch name {
	case "cpus":
		return cpusSlot
	case "disk":
		return diskSlot
	case "gpus":
		return gpusSlot
	case "mem":
		return memSlot
	}
	return customSlot
}

// Get returns the amount of a name.
func (q Quantities) Get(name string) Scalar {
	switch slotOf(name) {
	case cpusSlot:
		return q.cpus
	case diskSlot:
		return q.disk
	case gpusSlot:
		return q.gpus
	case memSlot:
		return q.mem
	}
	return q.custom.get(name)
}

// With returns q with the amount of a name replaced. A negative amount counts as zero.
func (q Quantities) With(name string, amount Scalar) Quantities {
	amount = max(amount, 0)
	switch slotOf(name) {
	case cpusSlot:
		q.cpus = amount
	case diskSlot:
		q.disk = amount
	case gpusSlot:
		q.gpus = amount
	case memSlot:
		q.mem = amount
	default:
		q.custom = q.custom.with(name, amount)
	}
	return q
}

// All yields the names that are not zero, in ascending order, with their amounts.
func (q Quantities) All() iter.Seq2[string, Scalar] {
	return func(yield func(string, Scalar) bool) {
		common := [...]namedAmount{{"cpus", q.cpus}, {"disk", q.disk}, {"gpus", q.gpus}, {"mem", q.mem}}
		for a, b := common[:], q.custom.list(); len(a)+len(b) > 0; {
			var next namedAmount
			if len(b) == 0 || len(a) > 0 && a[0].name < b[0].name {
				next, a = a[0], a[1:]
			} else {
				next, b = b[0], b[1:]
			}
			if next.amount != 0 && !yield(next.name, next.amount) {
				return
			}
		}
	}
}

// IsEmpty reports whether every amount is zero.
func (q Quantities) IsEmpty() bool { return q.cpus|q.disk|q.gpus|q.mem == 0 && q.custom == nil }

// Equal reports whether q and other have the same amounts.
func (q Quantities) Equal(other Quantities) bool {
	return q.cpus == other.cpus && q.disk == other.disk && q.gpus == other.gpus && q.mem == other.mem &&
		slices.Equal(q.custom.list(), other.custom.list())
}

// Contains reports whether q has at least as much as other of every name.
func (q Quantities) Contains(other Quantities) bool {
	return q.cpus >= other.cpus && q.disk >= other.disk && q.gpus >= other.gpus && q.mem >= other.mem &&
		(other.custom == nil || q.custom.contains(other.custom))
}

// Add returns the sum for each name, stopping at [MaxScalar].
func (q Quantities) Add(other Quantities) Quantities {
	custom := q.custom
	if custom == nil {
		custom = other.custom
	} else if other.custom != nil {
		custom = combine(custom, other.custom, Scalar.plus)
	}
	return Quantities{q.cpus.plus(other.cpus), q.disk.plus(other.disk), q.gpus.plus(other.gpus), q.mem.plus(other.mem), custom}
}

// Sub returns the difference for each name, stopping at zero.
func (q Quantities) Sub(other Quantities) Quantities {
	custom := q.custom
	if custom != nil && other.custom != nil {
		custom = combine(custom, other.custom, Scalar.minus)
	}
	return Quantities{q.cpus.minus(other.cpus), q.disk.minus(other.disk), q.gpus.minus(other.gpus), q.mem.minus(other.mem), custom}
}

// Min returns the smaller amount for each name.
func (q Quantities) Min(other Quantities) Quantities {
	var custom *customAmounts
	if q.custom != nil && other.custom != nil {
		custom = combine(q.custom, other.custom, func(a, b Scalar) Scalar { return min(a, b) })
	}
	return Quantities{min(q.cpus, other.cpus), min(q.disk, other.disk), min(q.gpus, other.gpus), min(q.mem, other.mem), custom}
}

// Max returns the larger amount for each name.
func (q Quantities) Max(other Quantities) Quantities { return q.Add(other.Sub(q)) }

// Times returns n times each amount, stopping at [MaxScalar]. A negative n counts as zero.
func (q Quantities) Times(n int) Quantities {
	factor := int64(max(n, 0))
	custom := q.custom
	if custom != nil {
		custom = combine(custom, nil, func(a, _ Scalar) Scalar { return a.times(factor) })
	}
	return Quantities{q.cpus.times(factor), q.disk.times(factor), q.gpus.times(factor), q.mem.times(factor), custom}
}

// DominantShare returns the largest fraction that q is of total, over the names that total has.
func (q Quantities) DominantShare(total Quantities) float64 {
	var share float64
	consider := func(part, whole Scalar) {
		if whole != 0 {
			if fraction := float64(part) / float64(whole); fraction > share {
				share = fraction
			}
		}
	}
	consider(q.cpus, total.cpus)
	consider(q.disk, total.disk)
	consider(q.gpus, total.gpus)
	consider(q.mem, total.mem)
	for _, entry := range q.custom.list() {
		consider(entry.amount, total.custom.get(entry.name))
	}
	return share
}

// Overflowed reports whether a sum has stopped at [MaxScalar].
func (q Quantities) Overflowed() bool {
	return max(q.cpus, q.disk, q.gpus, q.mem) == MaxScalar ||
		slices.ContainsFunc(q.custom.list(), func(entry namedAmount) bool { return entry.amount == MaxScalar })
}

// tally builds Quantities from amounts that come in ascending order of name.
type tally struct {
	bySlot [memSlot + 1]Scalar
	custom []namedAmount
}

func (t *tally) add(in slot, name string, amount Scalar) {
	if in != customSlot {
		t.bySlot[in] = t.bySlot[in].plus(amount)
	} else if last := len(t.custom) - 1; last >= 0 && t.custom[last].name == name {
		t.custom[last].amount = t.custom[last].amount.plus(amount)
	} else if amount != 0 {
		t.custom = append(t.custom, namedAmount{name, amount})
	}
}

func (t *tally) sum() Quantities {
	return Quantities{t.bySlot[cpusSlot], t.bySlot[diskSlot], t.bySlot[gpusSlot], t.bySlot[memSlot], customOf(t.custom)}
}

func customOf(list []namedAmount) *customAmounts {
	if len(list) == 0 {
		return nil
	}
	custom := customAmounts(list)
	return &custom
}

func (c *customAmounts) list() []namedAmount {
	if c == nil {
		return nil
	}
	return *c
}

func search(list []namedAmount, name string) (int, bool) {
	return slices.BinarySearchFunc(list, name, func(entry namedAmount, name string) int { return strings.Compare(entry.name, name) })
}

func (c *customAmounts) get(name string) Scalar {
	if i, found := search(c.list(), name); found {
		return (*c)[i].amount
	}
	return 0
}

func (c *customAmounts) with(name string, amount Scalar) *customAmounts {
	if c.get(name) == amount {
		return c
	}
	list := slices.Clone(c.list())
	switch i, found := search(list, name); {
	case !found:
		list = slices.Insert(list, i, namedAmount{name, amount})
	case amount == 0:
		list = slices.Delete(list, i, i+1)
	default:
		list[i].amount = amount
	}
	return customOf(list)
}

func (c *customAmounts) contains(other *customAmounts) bool {
	for _, entry := range other.list() {
		if c.get(entry.name) < entry.amount {
			return false
		}
	}
	return true
}

// combine applies op to the two amounts of each name that either side has.
func combine(left, right *customAmounts, op func(a, b Scalar) Scalar) *customAmounts {
	var out []namedAmount
	for a, b := left.list(), right.list(); len(a)+len(b) > 0; {
		var next namedAmount
		switch {
		case len(b) == 0 || len(a) > 0 && a[0].name < b[0].name:
			next, a = namedAmount{a[0].name, op(a[0].amount, 0)}, a[1:]
		case len(a) == 0 || b[0].name < a[0].name:
			next, b = namedAmount{b[0].name, op(0, b[0].amount)}, b[1:]
		default:
			next, a, b = namedAmount{a[0].name, op(a[0].amount, b[0].amount)}, a[1:], b[1:]
		}
		if next.amount != 0 {
			out = append(out, next)
		}
	}
	return customOf(out)
}
