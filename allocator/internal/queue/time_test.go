package queue_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
)

func TestPatienceLearnsFromATaskThatItGaveUpOn(t *testing.T) {
	var p queue.Patience
	assert.False(t, p.IsLasting(0), "before any stall")

	require.True(t, p.Stalled(time.Hour, 5*time.Minute))
	assert.True(t, p.IsLasting(55*time.Minute))
	assert.False(t, p.IsLasting(56*time.Minute))
	assert.False(t, p.Stalled(time.Hour+time.Minute, 5*time.Minute), "too soon to look again")

	p.Ended(0, 2*time.Hour)
	assert.False(t, p.Stalled(3*time.Hour, 5*time.Minute), "the patience is now four hours")
	require.True(t, p.Stalled(7*time.Hour, 5*time.Minute))
	assert.Equal(t, 3*time.Hour, p.Cutoff)

	require.True(t, p.Stalled(11*time.Hour, 5*time.Minute))
	assert.Equal(t, 11*time.Hour-5*time.Minute, p.Cutoff, "no such run has ended for over eight hours")
}

// The model moves the clock on one step at a time.
func TestForecastAgreesWithARun(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	const horizon = 100
	waits := 0
	for range 1000 {
		free := random.IntN(5)
		pool := queue.Pool{Names: cpus(1), Free: cpus(free)}
		returns := map[time.Duration]int{}
		for range random.IntN(5) {
			at, amount := time.Duration(1+random.IntN(9)), 1+random.IntN(3)
			returns[at] += amount
			list := &pool.Returns[random.IntN(2)]
			*list = queue.SortReturns(append(*list, queue.Return{At: at, Amount: cpus(amount)}))
		}
		var now, forecast time.Duration
		for range 1 + random.IntN(5) {
			needs, limit := 1+random.IntN(4), []time.Duration{1, 3, 8, place.Never}[random.IntN(4)]
			forecast = pool.Start(queue.Job{Needs: cpus(needs).With("mem", 1), Limit: limit})
			for free < needs && now < horizon {
				now++
				free += returns[now]
			}
			free -= needs
			if limit != place.Never {
				returns[now+limit] += needs
			}
		}
		if now == horizon {
			now = place.Never
		} else if now > 0 {
			waits++
		}
		require.Equal(t, now, forecast)
	}
	assert.Greater(t, waits, 200)
}

func TestDelayGrowsWithTimeAndSizeUpToABound(t *testing.T) {
	assert.Less(t, queue.Delay(time.Minute, 0.5), queue.Delay(time.Hour, 0.5))
	assert.LessOrEqual(t, queue.Delay(time.Hour, 0.01), queue.Delay(time.Hour, 0.5))
	assert.Less(t, queue.Delay(place.Never, 1), 7*24*time.Hour)
	assert.GreaterOrEqual(t, queue.Delay(place.Never, 1), queue.Delay(time.Hour, 1))
}
