package filter_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/filter"
	"github.com/allot/allot/resources"
)

var res = resources.MustParse

func TestOneEntryMustContainTheWholeOffer(t *testing.T) {
	var s filter.Set[int]
	s.Add(&filter.Entry[int]{Seat: 1, Refused: res("cpus:2"), Value: 1})
	s.Add(&filter.Entry[int]{Seat: 1, Refused: res("mem:2"), Value: 2})
	assert.True(t, s.Refuses(1, res("cpus:1")))
	assert.True(t, s.Refuses(1, res("mem:2")))
	assert.False(t, s.Refuses(1, res("cpus:1;mem:1")))
	assert.False(t, s.Refuses(2, res("cpus:1")))
	for entry := range s.Of(1) {
		s.Remove(entry)
	}
	assert.Zero(t, s.Len())
}

func TestBitIsKeptUntilMoreIsFreeOrTheEntryGoes(t *testing.T) {
	var s filter.Set[int]
	first := &filter.Entry[int]{Seat: 1, Refused: res("cpus:2")}
	s.Add(first)
	s.Learn(1, res("cpus:2"))
	s.Add(&filter.Entry[int]{Seat: 200, Refused: res("cpus:3")})
	s.Rebase(res("cpus:1"))
	bits := func() []bool { return []bool{s.RefusesAll(1), s.RefusesAll(65), s.RefusesAll(200)} }
	assert.Equal(t, []bool{true, false, true}, bits())
	s.Remove(first)
	assert.Equal(t, []bool{false, false, true}, bits())
	s.Rebase(res("cpus:4"))
	assert.Equal(t, []bool{false, false, false}, bits())
}

func TestSetAgreesWithAListAndItsBitsNeverLie(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	some := func() resources.Resources {
		return res(fmt.Sprintf("cpus:%d;mem:%d", 1+random.IntN(3), random.IntN(3)))
	}
	seats := []filter.Seat{0, 1, 63, 64, 65, 1000}
	var s filter.Set[int]
	var want []*filter.Entry[int]
	free, hits := some(), 0
	for step := range 5000 {
		switch i := random.IntN(16); {
		case i < len(want):
			s.Remove(want[i])
			want = slices.Delete(want, i, i+1)
		case i < 13:
			want = append(want, &filter.Entry[int]{Seat: seats[random.IntN(len(seats))], Refused: some(), Value: step})
			s.Add(want[len(want)-1])
		default:
			free = some()
		}
		require.Equal(t, len(want), s.Len())
		require.ElementsMatch(t, want, slices.Collect(s.All))
		s.Rebase(free)
		for _, seat := range seats {
			own := slices.DeleteFunc(slices.Clone(want), func(e *filter.Entry[int]) bool { return e.Seat != seat })
			require.True(t, slices.Equal(own, slices.Collect(s.Of(seat))), "step %d", step)
			require.Equal(t, len(own) > 0, s.Has(seat))
			refuses := slices.ContainsFunc(want, func(e *filter.Entry[int]) bool { return e.Seat == seat && e.Refused.Contains(free) })
			require.Equal(t, refuses, s.Refuses(seat, free))
			if s.RefusesAll(seat) {
				require.True(t, refuses, "step %d", step)
				hits++
			} else if refuses {
				s.Learn(seat, free)
			}
		}
	}
	assert.Greater(t, hits, 1000)
}

func TestSeatsThatShareABitOrAWordStayApart(t *testing.T) {
	var s filter.Seats
	members := func() []bool { return []bool{s.Has(1), s.Has(2), s.Has(65), s.Has(129)} }
	s.Add(65)
	s.Add(1)
	s.Add(2)
	assert.Equal(t, []bool{true, true, true, false}, members())
	s.Remove(1)
	assert.Equal(t, []bool{false, true, true, false}, members())
}
