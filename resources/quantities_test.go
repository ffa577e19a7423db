package resources_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/allot/allot/resources"
)

// amounts is the slow twin of Quantities and Limits, in whole units.
type amounts map[string]int

var (
	names       = []string{"a", "cpus", "disk", "fpgas", "gpus", "mem", "nics", "ports"}
	someAmounts = rapid.Map(rapid.MapOf(rapid.SampledFrom(names), rapid.IntRange(0, 9)), func(m map[string]int) amounts { return m })
)

func (a amounts) quantities() (q resources.Quantities) {
	for name, n := range a {
		q = q.With(name, resources.Scalar(n)*resources.Unit)
	}
	return q
}

func (a amounts) limits() (l resources.Limits) {
	for name, n := range a {
		l = l.With(name, resources.Scalar(n)*resources.Unit)
	}
	return l
}

// combine applies op to the names that a has.
func (a amounts) combine(other amounts, op func(x, y int) int) amounts {
	out := amounts{}
	for name, n := range a {
		out[name] = op(n, other[name])
	}
	return out
}

// filled gives every missing name a value.
func (a amounts) filled(value int) amounts {
	out := amounts{}
	for _, name := range names {
		out[name] = value
	}
	maps.Copy(out, a)
	return out
}

func TestQuantitiesAgainstTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x, y := someAmounts.Draw(t, "x").filled(0), someAmounts.Draw(t, "y").filled(0)
		a, b := x.quantities(), y.quantities()
		require.Equal(t, x.combine(y, plus).quantities(), a.Add(b))
		require.Equal(t, x.combine(y, minus).quantities(), a.Sub(b))
		require.Equal(t, x.combine(y, least).quantities(), a.Min(b))
		require.Equal(t, x.combine(y, func(x, y int) int { return max(x, y) }).quantities(), a.Max(b))
		require.Equal(t, a.Add(a).Add(a), a.Times(3))
		require.Zero(t, a.Times(-1))
		require.Equal(t, maps.Equal(x.combine(y, least), y), a.Contains(b))
		require.Equal(t, maps.Equal(x, y), a.Equal(b))

		var share float64
		var present, yielded []string
		for _, name := range names {
			require.Equal(t, float64(x[name]), a.Get(name).Float64())
			require.Equal(t, x.combine(amounts{name: 9}, minus).quantities(), a.With(name, 0))
			if y[name] > 0 {
				share, present = max(share, float64(x[name])/float64(y[name])), append(present, name)
			}
		}
		for name := range b.All() {
			yielded = append(yielded, name)
		}
		require.Equal(t, present, yielded)
		require.Equal(t, share, a.DominantShare(b))
		assertSurvives(t, a)
	})
}

func TestLimitsAgainstTwin(t *testing.T) {
	const unbounded = 1000
	rapid.Check(t, func(t *rapid.T) {
		x, y := someAmounts.Draw(t, "x"), someAmounts.Draw(t, "y")
		l, q := x.limits(), y.quantities()
		require.Equal(t, x.combine(y, plus).limits(), l.Add(q))
		require.Equal(t, x.combine(y, minus).limits(), l.Sub(q))
		require.Equal(t, y.combine(x.filled(unbounded), minus).quantities(), l.Excess(q))
		require.Equal(t, y.combine(x.filled(unbounded), least).quantities(), l.Clamp(q))
		tighter := x.filled(unbounded).combine(y.filled(unbounded), least)
		maps.DeleteFunc(tighter, func(_ string, n int) bool { return n == unbounded })
		require.Equal(t, tighter.limits(), l.Min(y.limits()))
		require.Equal(t, maps.Equal(x, y), l.Equal(y.limits()))
		require.Equal(t, slices.Sorted(maps.Keys(x)), slices.Sorted(maps.Keys(maps.Collect(l.All()))))
		assertSurvives(t, l)
	})
}

func TestSumsStopAtMaxScalar(t *testing.T) {
	for _, name := range []string{"cpus", "x"} {
		large := quantities(name + ":9e15")
		assert.False(t, large.Overflowed())
		for _, sum := range []resources.Quantities{large.Add(large), large.Times(math.MaxInt), parse(name + ":9e15").Add(parse(name + ":9e15")).Quantities()} {
			assert.True(t, sum.Overflowed())
			assert.Equal(t, resources.MaxScalar, sum.Get(name))
		}
	}
}

func TestRoles(t *testing.T) {
	for _, role := range []string{"*", "a", "eng/web", "a.b/c-d", "é"} {
		assert.NoError(t, resources.ValidateRole(role))
	}
	for _, role := range []string{"", "/a", "a/", "a//b", ".", "a/..", "a/*", "-a", "a/-b", "a b", "a\x7f", "\xff"} {
		assert.ErrorIs(t, resources.ValidateRole(role), resources.ErrInvalid, role)
	}
	for item := range parse("cpus(a/b):1").All() {
		for role, allowed := range map[string]bool{"a/b": true, "a/b/c": true, "a": false, "a/bc": false, "*": false} {
			assert.Equal(t, allowed, item.AllocatableTo(role), role)
		}
	}
}
