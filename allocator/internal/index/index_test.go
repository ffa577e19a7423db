package index_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/index"
)

func TestMapKeepsItsEntriesAsItShrinks(t *testing.T) {
	var m index.Map[int, int]
	assert.Nil(t, m.Get(0))
	m.Delete(0)
	for i := range 5000 {
		m.Put(i, &i)
	}
	m.Reserve(10)
	for i := range 5000 {
		if i%1000 != 0 {
			m.Delete(i)
		}
	}
	var left []int
	for value := range m.Values() {
		assert.Same(t, value, m.Get(*value))
		left = append(left, *value)
	}
	assert.ElementsMatch(t, []int{0, 1000, 2000, 3000, 4000}, left)
	assert.Equal(t, 5, m.Len())
}

func TestTrimMovesOnlyWhatIsFarTooLarge(t *testing.T) {
	large := append(make([]int, 0, 4096), 1, 2, 3)
	trimmed := index.Trim(large, 0)
	assert.Equal(t, large, trimmed)
	assert.Less(t, cap(trimmed), 16)
	assert.Equal(t, 4096, cap(index.Trim(large, 1000)))
	assert.Equal(t, 4096, cap(index.Trim(large[:1000], 0)))
	assert.Equal(t, 100, cap(index.Trim(large[:0:100], 0)))
}

func TestSerialAgreesWithASortedSlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var s index.Serial[uint64]
	var want []uint64
	var last uint64
	for step := range 4000 {
		growing := step/200%2 == 0
		if len(want) == 0 || growing == (random.IntN(5) > 0) {
			last += 1 + random.Uint64N(2)*random.Uint64N(40)
			key := last
			s.Append(key, &key)
			want = append(want, key)
		} else {
			i := random.IntN(len(want))
			s.Delete(want[i])
			want = slices.Delete(want, i, i+1)
		}
		var got []uint64
		for value := range s.Values() {
			got = append(got, *value)
		}
		require.True(t, slices.Equal(want, got), "step %d", step)
		require.Equal(t, len(want), s.Len())
		probe := last - random.Uint64N(100)
		require.Equal(t, slices.Contains(want, probe), s.Get(probe) != nil)
	}
}

func TestSerialLoopMayDeleteTheCurrentKeyOrStop(t *testing.T) {
	var s index.Serial[uint64]
	for key := range uint64(200) {
		s.Append(key, &key)
	}
	for key := range s.Values() {
		if s.Delete(*key); *key == 149 {
			break
		}
	}
	assert.Equal(t, 50, s.Len())
	assert.Nil(t, s.Get(149))
	assert.NotNil(t, s.Get(150))
}
