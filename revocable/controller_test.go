package revocable_test

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/allot/allot/revocable"
)

func texts(corrections []revocable.Correction) []string {
	var all []string
	for _, c := range corrections {
		all = append(all, c.String())
	}
	return all
}

func named(corrections []revocable.Correction) []string {
	var ids []string
	for _, c := range corrections {
		ids = append(ids, c.Allocation)
	}
	return ids
}

// borrower is revocable work that uses all it has.
func borrower(id string, cpus, mem float64, priority int) revocable.Allocation {
	return revocable.Allocation{
		ID: id, Resources: amounts(cpus, mem), Used: revocable.Usage{CPUs: cpus, Mem: mem}, Revocable: true, Priority: priority,
	}
}

func with(s revocable.Sample, more ...revocable.Allocation) revocable.Sample {
	s.Allocations = append(s.Allocations, more...)
	return s
}

// machine has 100 cpus, shares them in proportion to demand, and obeys corrections.
type machine struct {
	controller revocable.PressureController
	now        time.Duration
	borrowers  []revocable.Allocation
	limits     map[string]float64
	deaf       bool // to throttles
	firmShort  bool
}

func newMachine(borrowers ...revocable.Allocation) *machine {
	return &machine{borrowers: borrowers, limits: map[string]float64{}}
}

// run lets firm work want some cpus for some minutes, with a sample each minute.
func (m *machine) run(minutes int, firm float64) (all []revocable.Correction) {
	for range minutes {
		m.now += time.Minute
		s := with(using(m.now, firm), m.borrowers...)
		var demand float64
		for i, a := range s.Allocations {
			if limit, found := m.limits[a.ID]; found && !m.deaf {
				s.Allocations[i].Used.CPUs = min(limit, a.Used.CPUs)
			}
			demand += s.Allocations[i].Used.CPUs
		}
		for i := range s.Allocations {
			s.Allocations[i].Used = revocable.Usage{CPUs: s.Allocations[i].Used.CPUs * min(100/demand, 1), Mem: 1}
		}
		m.firmShort = demand > 100
		for _, c := range m.controller.Correct(s) {
			all = append(all, c)
			switch c.Action {
			case revocable.Throttle:
				m.limits[c.Allocation] = c.CPUs.Float64()
			case revocable.Unthrottle:
				delete(m.limits, c.Allocation)
			case revocable.Evict:
				m.borrowers = slices.DeleteFunc(m.borrowers, func(a revocable.Allocation) bool { return a.ID == c.Allocation })
			}
		}
	}
	return all
}

func TestThrottlesTheLeastValuableAndLiftsAfterCalm(t *testing.T) {
	m := newMachine(borrower("low", 20, 0, 0), borrower("high", 20, 0, 1))
	assert.Empty(t, m.run(10, 55))
	assert.Equal(t, []string{"throttle low to 14 cpus: cpu pressure"}, texts(m.run(1, 56)))
	assert.Empty(t, m.run(59, 56))
	assert.Empty(t, m.run(5, 20))
	assert.Equal(t, []string{"unthrottle low: pressure eased"}, texts(m.run(60, 20)))
}

func TestSaturationGivesFirmWorkEverythingForOneSample(t *testing.T) {
	m := newMachine(borrower("b", 60, 0, 0))
	assert.Equal(t, []string{"throttle b to 0.01 cpus: cpu pressure"}, texts(m.run(1, 70)))
	assert.Equal(t, []string{"throttle b to 20 cpus: pressure eased"}, texts(m.run(1, 70)))
	assert.Empty(t, m.run(60, 70))
}

func TestEvictsOnlyWhenThrottlingIsNotEnough(t *testing.T) {
	m := newMachine(borrower("low", 30, 0, 0), borrower("high", 30, 0, 1))
	var evicted []string
	for _, c := range m.run(30, 91) { // leaves 4 cpus, and each needs 3
		if c.Action == revocable.Evict {
			evicted = append(evicted, c.String())
		}
	}
	assert.Equal(t, []string{"evict low: cpu pressure"}, evicted)

	m = newMachine(borrower("b", 30, 0, 0))
	m.run(1, 100)
	m.run(30, 20)
	assert.Len(t, m.borrowers, 1, "a spike of one sample")
	assert.Empty(t, m.limits)
}

func TestEvictsWorkThatIgnoresItsThrottle(t *testing.T) {
	m := newMachine(borrower("b", 40, 0, 0))
	m.deaf = true
	assert.Equal(t, []string{"throttle b to 34 cpus: cpu pressure", "evict b: cpu pressure"}, texts(m.run(10, 56)))
}

func TestDoesNotFlap(t *testing.T) {
	m, random := newMachine(borrower("b", 40, 0, 0)), rand.New(rand.NewPCG(1, 1))
	var corrections []revocable.Correction
	for range 600 {
		corrections = append(corrections, m.run(1, 54+3*random.Float64())...)
	}
	assert.Len(t, corrections, 1, "noise around the threshold")

	m = newMachine(borrower("b", 40, 0, 0))
	for round := range 50 {
		if corrections = append(m.run(1, 56), m.run(11, 20)...); round >= 5 {
			assert.Empty(t, corrections, "a pulse just slower than the calm period")
		}
	}
	m.run(180, 20)
	assert.Empty(t, m.limits)
}

func TestWorkThatBurstsIsFreedOnlyWhenItsBurstFits(t *testing.T) {
	b := borrower("b", 50, 0, 0)
	b.Used.CPUs = 70
	m := newMachine(b)
	assert.Equal(t, []string{"throttle b to 50 cpus: cpu pressure"}, texts(m.run(120, 26)))
	assert.Equal(t, []string{"unthrottle b: pressure eased"}, texts(m.run(120, 10)))
}

func TestFirmWorkIsNeverShortTwiceForOneRise(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine()
		for i := range rapid.IntRange(1, 6).Draw(t, "borrowers") {
			b := borrower(fmt.Sprint(i), rapid.Float64Range(1, 50).Draw(t, "cpus"), 0, rapid.IntRange(0, 2).Draw(t, "priority"))
			b.Used.CPUs *= rapid.Float64Range(0, 1).Draw(t, "busy")
			b.Protected = rapid.Bool().Draw(t, "protected")
			m.borrowers = append(m.borrowers, b)
		}
		for range 10 {
			firm := rapid.Float64Range(0, 99).Draw(t, "firm")
			require.NotContains(t, named(m.run(1, firm)), "firm")
			for range rapid.IntRange(1, 20).Draw(t, "minutes") {
				require.NotContains(t, named(m.run(1, firm)), "firm")
				require.False(t, m.firmShort)
			}
		}
	})
}

// shortOfMemory is a sample that is over the threshold of 950 by excess.
func shortOfMemory(now time.Duration, excess float64, borrowers ...revocable.Allocation) revocable.Sample {
	s := with(using(now, 0), borrowers...)
	s.Allocations[0].Used.Mem = 950 + excess
	for _, b := range borrowers {
		s.Allocations[0].Used.Mem -= b.Used.Mem
	}
	return s
}

func TestVictims(t *testing.T) {
	type work = []revocable.Allocation
	b := func(id string, mem float64, priority int) revocable.Allocation { return borrower(id, 1, mem, priority) }
	grouped := func(a revocable.Allocation) revocable.Allocation { a.Group = "g"; return a }
	newer, protected, firm := b("newer", 50, 0), b("protected", 50, 0), b("other", 50, 0)
	newer.Start, protected.Protected, firm.Revocable = time.Second, true, false
	for name, c := range map[string]struct {
		excess float64
		work   work
		want   []string
	}{
		"none at the threshold":       {0, work{b("a", 50, 0)}, nil},
		"the smallest that is enough": {20, work{b("a", 10, 0), b("b", 10, 0), b("c", 90, 0), b("d", 30, 0)}, []string{"d"}},
		"the newest":                  {20, work{b("a", 50, 0), newer}, []string{"newer"}},
		"low priority first":          {20, work{b("a", 10, 0), b("b", 10, 0), b("c", 90, 1)}, []string{"a", "b"}},
		"nobody in vain":              {20, work{b("a", 10, 0), b("c", 90, 1)}, []string{"c"}},
		"few of high priority":        {70, work{b("a", 10, 0), b("b", 60, 1), b("c", 60, 1)}, []string{"a", "b"}},
		"a group together":            {20, work{grouped(b("a", 30, 0)), grouped(b("b", 1, 0))}, []string{"a", "b"}},
		"one before a group":          {20, work{grouped(b("a", 90, 0)), grouped(b("b", 90, 0)), b("c", 20, 0)}, []string{"c"}},
		"no protected work":           {20, work{protected, b("a", 5, 9)}, []string{"a"}},
		"no group with firm work":     {20, work{grouped(firm), grouped(b("a", 30, 0))}, nil},
	} {
		got := new(revocable.PressureController).Correct(shortOfMemory(time.Hour, c.excess, c.work...))
		assert.ElementsMatch(t, c.want, named(got), name)
	}
}

func TestVictimsAreAsFewAsBruteForceFinds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(1, 100), 1, 8).Draw(t, "sizes")
		excess := rapid.IntRange(1, 300).Draw(t, "excess")
		var work []revocable.Allocation
		for i, size := range sizes {
			work = append(work, borrower(fmt.Sprint(i), 1, float64(size), 0))
		}
		fewest := len(sizes)
		for set := range uint(1) << len(sizes) {
			freed := 0
			for i, size := range sizes {
				freed += size * int(set>>i&1)
			}
			if freed >= excess {
				fewest = min(fewest, bits.OnesCount(set))
			}
		}
		require.Len(t, new(revocable.PressureController).Correct(shortOfMemory(0, float64(excess), work...)), fewest)
	})
}

func TestAVictimHasTimeToLeave(t *testing.T) {
	var c revocable.PressureController
	at := func(now time.Duration) []string {
		return texts(c.Correct(shortOfMemory(now, 10, borrower("a", 1, 50, 0), borrower("b", 1, 50, 0))))
	}
	assert.Equal(t, []string{"evict a: memory pressure"}, at(0))
	assert.Empty(t, at(30*time.Second))
	assert.Equal(t, []string{"evict a: memory pressure"}, at(time.Minute))
}

func TestUnknownUseThrottlesButNeverEvicts(t *testing.T) {
	var c revocable.PressureController
	var all []revocable.Correction
	for now := time.Duration(0); now < time.Hour; now += step {
		b := borrower("b", 20, 500, 0)
		if now > 0 {
			b.Used.CPUs = 0.01
		}
		all = append(all, c.Correct(with(using(now, math.NaN()), b))...)
	}
	assert.Equal(t, []string{"throttle b to 0.01 cpus: cpu pressure"}, texts(all))
	assert.Empty(t, c.Correct(shortOfMemory(0, 10, borrower("b", 1, 50, 0))), "a late sample")
}

func TestLoadController(t *testing.T) {
	protected := borrower("protected", 1, 1, 0)
	protected.Protected = true
	s := with(using(0, 1), borrower("a", 1, 1, 0), protected, borrower("b", 1, 1, 9))
	for _, c := range []struct {
		controller    revocable.LoadController
		load5, load15 float64
		want          []string
	}{
		{revocable.LoadController{Load5: 6, Load15: 4}, 6, 4, nil},
		{revocable.LoadController{Load5: 6, Load15: 4}, 6.1, 0, []string{"evict a: high load", "evict b: high load"}},
		{revocable.LoadController{Load15: 4}, 0, 4.1, []string{"evict a: high load", "evict b: high load"}},
		{revocable.LoadController{Load15: 4}, 99, math.NaN(), nil},
	} {
		s.Load5, s.Load15 = c.load5, c.load15
		assert.Equal(t, c.want, texts(c.controller.Correct(s)))
		assert.Empty(t, revocable.None{}.Correct(s))
	}
}

func BenchmarkCorrect(b *testing.B) {
	s := using(0, 60)
	for i := range 50 {
		s = with(s, borrower(fmt.Sprint(i), 0.72, 1, i%3))
	}
	b.ReportAllocs()
	for b.Loop() {
		new(revocable.PressureController).Correct(s)
	}
}
