package deadline_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/deadline"
)

func TestQueueAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var q deadline.Queue[int]
	var timers [50]deadline.Timer[int]
	want := map[int]time.Duration{}
	for range 10_000 {
		i, at := random.IntN(len(timers)), time.Duration(random.IntN(100))
		switch random.IntN(4) {
		case 0:
			q.Stop(&timers[i])
			delete(want, i)
		case 1:
			next, found := q.Next()
			due, popped := q.PopDue(at)
			require.Equal(t, found && next <= at, popped)
			if popped {
				require.Equal(t, next, want[due])
				require.Equal(t, next, timers[due].At())
				delete(want, due)
			}
		default:
			q.Set(&timers[i], at, i)
			want[i] = at
		}
		_, set := want[i]
		require.Equal(t, set, timers[i].IsSet())
		next, found := q.Next()
		require.Equal(t, len(want) > 0, found)
		if found {
			require.Equal(t, slices.Min(slices.Collect(maps.Values(want))), next)
		}
	}
}

func TestLargeQueueEmptiesInOrder(t *testing.T) {
	var q deadline.Queue[int]
	timers := make([]deadline.Timer[int], 5000)
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(len(timers)) {
		q.Set(&timers[i], time.Duration(i), i)
	}
	for i := range timers {
		got, found := q.PopDue(time.Duration(i))
		require.True(t, found)
		require.Equal(t, i, got)
	}
	_, found := q.PopDue(math.MaxInt64)
	assert.False(t, found)
}
