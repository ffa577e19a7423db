package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/revocable"
)

func TestSlackIsLent(t *testing.T) {
	inEveryMode(t, `
duration: 100m
oversubscription: {estimator: slack, every: 1m}
agents: [{name: a, resources: "cpus:10"}]
frameworks:
  - {name: owner, tasks: [{needs: "cpus:10", usage: {cpus: 0.3}}]}
  - {name: guest, revocable: true, tasks: [{needs: "cpus:2", count: 9, start: 1s}]}`, func(t *testing.T, r *sim.Result) {
		assert.Equal(t, 3, r.Frameworks[1].Running, "seven cpus are unused")
		assert.InDelta(t, 0.6, r.Resources[0].Revocable, 0.01)
		assert.InDelta(t, 0.9, r.Resources[0].Used, 0.02)
		assert.Zero(t, r.Evictions+r.Overloads+r.Throttles)
	})
}

// crowded lends five cpus of an agent that has only 2.5 to spare.
const crowded = `
duration: 5h
oversubscription: {estimator: fixed, amount: "cpus:5", every: 1m}
agents: [{name: a, resources: "cpus:10"}]
frameworks:
  - {name: owner, tasks: [{needs: "cpus:10", usage: {cpus: 0.75}}]}
  - {name: guest, revocable: true, tasks: [{needs: "cpus:5", start: 1s, run_time: 1h}]}`

func TestControllers(t *testing.T) {
	scenario := parse(t, crowded)
	throttled := play(t, scenario)
	assert.Equal(t, []int{1, 0}, []int{throttled.Finished, throttled.Evictions})
	assert.Positive(t, throttled.Throttles)

	scenario.Oversubscription.NewController = func() revocable.Controller { return revocable.None{} }
	unchecked := play(t, scenario)
	assert.Equal(t, 60, unchecked.Overloads)
	assert.InDelta(t, 0.1, unchecked.Resources[0].Revocable, 1e-3, "half the cpus for one hour of five")
	assert.Greater(t, throttled.Resources[0].Revocable, 0.2, "at under half speed it takes over twice as long")

	scenario.Oversubscription.NewController, scenario.Oversubscription.Controller = nil, "load"
	evicted := play(t, scenario)
	assert.Zero(t, evicted.Finished)
	assert.Greater(t, evicted.EvictionCauses["high load"], 10)
}

func TestUsageFollowsTheDay(t *testing.T) {
	used := play(t, parse(t, `
duration: 1d
oversubscription: {estimator: none}
agents: [{name: a, resources: "cpus:10"}]
frameworks: [{name: f, tasks: [{needs: "cpus:10", usage: {cpus: 0.5, daily: 0.3, noise: 0.02}}]}]`)).Timeline.Used["cpus"]
	assert.InDeltaSlice(t, []float64{0.2, 0.5, 0.8}, []float64{used[2], used[60], used[120]}, 0.03)
}
