package sim_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/benchmarks/sim"
)

func TestWaitsBySize(t *testing.T) {
	r := play(t, parse(t, `
agents: [{name: a, count: 10, resources: "cpus:10;mem:100"}]
frameworks:
  - name: f
    mode: requests
    tasks:
      - {needs: "cpus:1", count: 3, run_time: 1m}
      - {needs: "cpus:1;mem:30", run_time: 1m}
      - {needs: "cpus:10", count: 10, batch: 10, gang: true, start: 10s, run_time: 1m}
      - {needs: "cpus:1000"}`))
	waits := func(seconds float64) sim.Waits {
		return sim.Waits{Mean: seconds, Median: seconds, P99: seconds, Worst: seconds}
	}
	assert.Equal(t, []sim.SizeResult{
		{UpTo: 0.01, Largest: "cpus:1", Jobs: 3, Tasks: 3, Placed: 3, Wait: waits(gap)},
		{UpTo: 0.03, Largest: "cpus:1;mem:30", Jobs: 1, Tasks: 1, Placed: 1, Wait: waits(gap)},
		{UpTo: 1, Largest: "cpus:1000", Jobs: 2, Tasks: 11, Placed: 10, Wait: waits(50.02)},
	}, r.Sizes)
}

func TestLongestWaitsAreThoseOfThePlacements(t *testing.T) {
	s := parse(t, `
agents: [{name: a, count: 4, resources: "cpus:4"}]
frameworks:
  - {name: f, tasks: [{needs: "cpus:1", count: 200, every: 30s, run_time: exp(8m)}]}
  - {name: g, tasks: [{needs: "cpus:3", count: 200, every: 30s, run_time: exp(2m)}]}`)
	for _, mode := range modes {
		s := s.With(sim.Variant{Mode: mode})
		var want, got []float64
		for _, row := range placementsOf(t, s) {
			cells := strings.Split(row, ",")
			number, _ := strconv.Atoi(strings.Split(cells[0], ".")[2])
			start, _ := strconv.ParseFloat(cells[3], 64)
			want = append(want, start-30*float64(number))
		}
		require.Len(t, want, 400)
		slices.Sort(want)
		slices.Reverse(want)
		for _, wait := range play(t, s).LongestWaits {
			got = append(got, wait.Wait)
			assert.NotEmpty(t, wait.Reasons, mode)
		}
		assert.InDeltaSlice(t, want[:10], got, 1e-5, mode)
	}
}

func TestALongWaitHasTheReasonOfItsLaterPart(t *testing.T) {
	r := play(t, parse(t, `
duration: 1h
agents: [{name: a, resources: "cpus:4"}]
roles: [{name: late, limits: "cpus:1"}]
frameworks:
  - {name: first, mode: requests, tasks: [{needs: "cpus:4", run_time: 1m}]}
  - {name: late, mode: requests, tasks: [{needs: "cpus:2", start: 1s}]}`))
	require.Len(t, r.LongestWaits, 1)
	wait := r.LongestWaits[0]
	assert.Contains(t, wait.Reasons[0], "limit of late")
	wait.Reasons = nil
	assert.Equal(t, sim.LongWait{Job: "late.0.0", Framework: "late", Needs: "cpus:2", Arrival: 1, Wait: 3599}, wait)
}

func TestAgentsOverTime(t *testing.T) {
	r := play(t, parse(t, `
duration: 240s
agents:
  - {name: gpu, resources: "cpus:4;gpus:4;ssd:1"}
  - {name: cpu, resources: "cpus:4", outages: [{at: 120s}]}
frameworks: [{name: f, mode: requests, tasks: [{needs: "cpus:4;gpus:1"}]}]`))
	at := func(b sim.AgentBand, i int) []float64 {
		return []float64{b.Running[i], b.Lent[i], b.Held[i], b.Stranded[i], b.Down[i]}
	}
	assert.Equal(t, []float64{0.25, 0, 0, 0.75, 0}, at(r.Timeline.Agents[0], 60))
	assert.Equal(t, []float64{0, 0, 0, 0, 1}, at(r.Timeline.Agents[1], 180))

	r = play(t, parse(t, `
duration: 240s
agents: [{name: a, resources: "cpus:4"}]
frameworks:
  - {name: small, mode: requests, tasks: [{needs: "cpus:3", run_time: 200s}, {needs: "cpus:1", start: 20s}]}
  - {name: large, mode: requests, tasks: [{needs: "cpus:4", start: 10s}]}`))
	assert.Equal(t, []float64{0.75, 0, 0, 0, 0}, at(r.Timeline.Agents[0], 5))
	assert.Equal(t, []float64{0.75, 0, 0.25, 0, 0}, at(r.Timeline.Agents[0], 100))

	r = play(t, parse(t, "agents: [{name: a, count: 100, resources: \"cpus:1\"}]\nframeworks: [{name: f, tasks: [{needs: \"cpus:1\", count: 37}]}]"))
	running := 0.0
	for _, band := range r.Timeline.Agents {
		running += float64(band.Count) * band.Running[10]
	}
	assert.Len(t, r.Timeline.Agents, 32)
	assert.InDelta(t, 37, running, 1e-3)
}

func TestReclaimMakesRoomForTheWholeGang(t *testing.T) {
	s := parse(t, `
duration: 10m
agents: [{name: a, count: 6, resources: "cpus:4"}]
roles: [{name: gang, weight: 10}]
frameworks:
  - {name: filler, mode: requests, tasks: [{needs: "cpus:2", count: 12}]}
  - {name: gang, mode: requests, reclaim_after: 1m, tasks: [{needs: "cpus:4", count: 3, batch: 3, gang: true, start: 1m}]}`)
	for _, way := range []sim.Framework{{Mode: sim.ByRequests}, {Mode: sim.ByOffers}, {NewScheduler: requesting}} {
		s.Frameworks[1].Mode, s.Frameworks[1].NewScheduler = way.Mode, way.NewScheduler
		r := play(t, s)
		assert.Equal(t, 3, r.Frameworks[1].Placed, way.Mode)
		assert.InDelta(t, 60, r.Frameworks[1].Wait.Worst, 1, way.Mode)
		assert.Equal(t, 6, r.Evictions, way.Mode)
	}
}

func TestTheReasonsOfALongWaitAreThoseOfItsOwnRequest(t *testing.T) {
	r := play(t, parse(t, `
duration: 1h
agents: [{name: a, resources: "cpus:4;mem:4"}]
frameworks: [{name: f, mode: requests, tasks: [{needs: "cpus:3;mem:3"}, {needs: "cpus:2", start: 1s}, {needs: "mem:2", start: 2s}]}]`))
	require.Len(t, r.LongestWaits, 2)
	assert.Contains(t, strings.Join(r.LongestWaits[1].Reasons, "\n"), "the job needs mem:2")
	assert.Equal(t, "its place in the framework's line is 2", r.LongestWaits[1].Reasons[0])
}
