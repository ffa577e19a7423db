package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/internal/input"
)

func TestATaskThatOverrunsItsLimitIsStoppedForGood(t *testing.T) {
	inEveryMode(t, `
agents: [{name: a, count: 2, resources: "cpus:4"}]
frameworks:
  - name: f
    tasks:
      - {needs: "cpus:1", run_time: 1h, time_limit: 1h}
      - {needs: "cpus:1", run_time: 3h, time_limit: 2h, count: 2, batch: 2, gang: true, protected: true}
      - {needs: "cpus:1", time_limit: 30m}`, func(t *testing.T, r *sim.Result) {
		assert.Equal(t, []int{1, 3, 0, 0}, []int{r.Finished, r.OutOfTime, r.Evictions, r.Running})
		assert.Equal(t, 7200+gap, r.Duration)
	})
}

func TestTheHighestQueuePriorityIsPlacedFirst(t *testing.T) {
	s := parse(t, `
agents: [{name: a, resources: "cpus:1"}]
frameworks:
  - name: f
    tasks:
      - {needs: "cpus:1", run_time: 1m, priority: 9}
      - {needs: "cpus:1", run_time: 1m, queue_priority: 1}
      - {needs: "cpus:1", run_time: 1m, queue_priority: 2, start: 1s}`)
	for _, mode := range modes {
		var order []string
		for _, row := range placementsOf(t, s.With(sim.Variant{Mode: mode})) {
			order = append(order, row[:len("f.0")])
		}
		assert.Equal(t, []string{"f.1", "f.2", "f.0"}, order, mode)
	}
}

func TestAShortJobUsesRoomThatIsHeld(t *testing.T) {
	assert.Contains(t, placementsOf(t, parse(t, `
agents: [{name: a, resources: "cpus:4"}]
frameworks:
  - name: f
    mode: requests
    tasks:
      - {needs: "cpus:3", run_time: 1h, time_limit: 1h}
      - {needs: "cpus:4", run_time: 1m, start: 1s}
      - {needs: "cpus:1", run_time: 1m, start: 2s, time_limit: 2m}`)), "f.2.0,a,,2.01,62.01")
}

func TestAnElasticGangGrowsAndShrinksAndKeepsItsProgress(t *testing.T) {
	s := parse(t, `
agents: [{name: a, resources: "cpus:2"}, {name: b, resources: "cpus:2", outages: [{at: 0s, for: 100s}, {at: 200s}]}]
frameworks: [{name: f, mode: requests, tasks: [{needs: "cpus:1", count: 4, batch: 4, gang: true, min_count: 2, run_time: 300s}]}]`)
	// It does 50 s of work at half strength, 100 s at full strength, and the last 150 s at half again.
	assert.ElementsMatch(t, []string{
		"f.0.0/0,a,,0.01,500.02", "f.0.0/1,a,,0.01,500.02", "f.0.0/2,b,,100.01,200", "f.0.0/3,b,,100.01,200",
	}, placementsOf(t, s))
	r := play(t, s)
	assert.Equal(t, []int{4, 2}, []int{r.Finished, r.Evictions})
	assert.Zero(t, r.LostWork)
	assert.Contains(t, play(t, s.With(sim.Variant{Mode: sim.ByOffers})).Warnings[0], "need all of their tasks")
}

func TestRandomScenariosUnderBatch(t *testing.T) {
	causes := map[string]int{}
	var outOfTime, shrunk int
	for seed := range uint64(6) {
		s := randomScenario(seed)
		s.Settings = allocator.Batch()
		s.Settings.PreemptAfter, s.Settings.MinRunTime = 5*time.Second, 10*time.Second
		for i := range s.Frameworks {
			f := &s.Frameworks[i]
			f.Mode = sim.ByRequests
			f.Tasks[0].Gang, f.Tasks[0].Batch = true, 3
			f.Tasks[0].MinCount = 1 + i%2
			f.Tasks[1].QueuePriority = 1
			f.Tasks[1].TimeLimit = 90 * time.Second
		}
		r := play(t, s)
		rows := placementsOf(t, s)
		assert.Len(t, rows, int(r.Launches), seed)
		shrunk += countOutlived(rows)
		for cause, n := range r.EvictionCauses {
			causes[cause] += n
		}
		outOfTime += r.OutOfTime

		s.NoWait = true
		for cause := range play(t, s).EvictionCauses {
			assert.NotContains(t, []string{"reclaimed", "outranked", "loan recalled"}, cause, seed)
		}
	}
	assert.Positive(t, causes["reclaimed"])
	assert.Positive(t, causes["outranked"])
	assert.Greater(t, outOfTime, 10)
	assert.Greater(t, shrunk, 10)
}

func TestBatchSettingsAndLendsInAFile(t *testing.T) {
	s := parse(t, `
settings: {preset: batch, min_run_time_seconds: 60}
agents: [{name: a, resources: "cpus:4"}]
roles: [{name: owner, guarantees: "cpus:4", lends: "cpus:1"}]
frameworks: [{name: guest, mode: requests, revocable: true, tasks: [{needs: "cpus:1", count: 4, kind: test}]}]`)
	want := allocator.Batch()
	want.MinRunTime = time.Minute
	assert.Equal(t, want, s.Settings)
	assert.Equal(t, 1, play(t, s).Placed)
	assert.Equal(t, 3, play(t, s.With(input.Must(sim.ParseVariant("lends:owner=cpus:3", s.Settings)))).Placed)
}
