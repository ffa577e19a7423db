package fair_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/resources"
)

// The model fades a mean in steps of one second.
func TestPastShareIsAFadingMean(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	const halfLife = 640 * time.Second
	var tree fair.Tree[string]
	tree.SetHalfLife(halfLife)
	tree.SetTotal(resources.MustParseQuantities("cpus:100"))
	var role fair.Node[string]
	tree.Init(&role, nil, fair.Branch, "a", "a")

	var held resources.Quantities
	var now time.Duration
	mean, fade := 0.0, math.Exp2(-1/halfLife.Seconds())
	for range 300 {
		tree.Remove(&role, nil, &held)
		percent := random.IntN(2) * random.IntN(101)
		held = resources.Quantities{}.With("cpus", resources.Scalar(percent)*resources.Unit)
		tree.Add(&role, nil, &held, 0)
		for range 1 + random.IntN(1<<random.IntN(12)) {
			now += time.Second
			mean = mean*fade + float64(percent)/100*(1-fade)
		}
		tree.SetNow(now)
		require.InDelta(t, mean, tree.PastShareOf(&role), 0.015, "at %v", now) // it may lag by a tick, a 64th of the half-life
	}
	tree.Remove(&role, nil, &held)
	tree.SetNow(now + 30*halfLife)
	assert.Zero(t, tree.PastShareOf(&role))
}
