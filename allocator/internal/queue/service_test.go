package queue

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhoYieldsToWhom(t *testing.T) {
	const hour = 3600
	fresh, day, week := Service{}, Service{Had: 24 * hour}, Service{Had: 200 * hour}
	starved := Service{Had: 200 * hour, Waited: 100 * time.Hour}
	assert.False(t, Service{Had: hour / 2}.YieldsTo(fresh))
	assert.True(t, day.YieldsTo(fresh))
	assert.True(t, week.YieldsTo(day))
	assert.False(t, starved.YieldsTo(day))
	assert.True(t, day.YieldsTo(starved))
	assert.True(t, starved.YieldsTo(fresh))
}

func TestNoTwoYieldToEachOtherAndNoDelayPassesItsBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() Service {
		return Service{Had: math.Pow(10, 7*random.Float64()), Waited: time.Duration(random.IntN(300)) * time.Hour}
	}
	var yields, implied int
	for range 2000 {
		a, b, victim := draw(), draw(), draw()
		if a.YieldsTo(b) {
			yields++
			assert.False(t, b.YieldsTo(a))
			assert.InDelta(t, 24, a.Delay().Hours(), 14)
		}
		if a.IsNoMoreThan(b) && victim.YieldsTo(b) {
			implied++
			assert.True(t, victim.YieldsTo(a))
		}
	}
	assert.Greater(t, yields, 500)
	assert.Greater(t, implied, 100)
}
