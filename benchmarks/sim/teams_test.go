package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/internal/input"
)

func TestAGangWaitsOnce(t *testing.T) {
	r := play(t, parse(t, `
agents: [{name: a, resources: "cpus:100"}]
frameworks:
  - name: f
    mode: requests
    tasks:
      - {needs: "cpus:1", count: 3, run_time: 100}
      - {needs: "cpus:1", count: 100, batch: 100, gang: true, start: 20, run_time: 1}`))
	want := sim.Waits{Mean: 20.0125, Median: gap, P99: 80.02, Worst: 80.02}
	assert.Equal(t, []sim.Waits{want, want, want, want}, []sim.Waits{r.Wait, r.Delay, r.Roles[0].Wait, r.Frameworks[0].Wait})
	assert.Equal(t, []int{4, 4, 103}, []int{r.Jobs, r.Roles[0].Jobs, r.Tasks})
	assert.Empty(t, r.Teams, "no role has a guarantee")
}

func TestTeamsAreSetAgainstTheirGuarantees(t *testing.T) {
	r := play(t, parse(t, `
duration: 240
agents: [{name: a, resources: "cpus:8;gpus:4"}]
roles: [{name: lab, guarantees: "cpus:2;gpus:2", limits: "gpus:2"}]
frameworks:
  - {name: lab/a, mode: requests, tasks: [{needs: "gpus:2", count: 2, run_time: 60}]}
  - {name: guest, mode: requests, tasks: [{needs: "gpus:1"}]}`))
	require.Len(t, r.Teams, 3)
	guest, lab := r.Teams[0], r.Teams[1]
	assert.Equal(t, []any{"gpus", 0.0, 1, 0}, []any{guest.Resource, guest.Guarantee, guest.Started, guest.Finished})
	assert.Equal(t, []any{"gpus", 2.0, 2, 2}, []any{lab.Resource, lab.Guarantee, lab.Started, lab.Finished})
	assert.InDeltaSlice(t, []float64{1, 1.5, 30}, []float64{lab.Allocated, lab.Wanted, lab.Wait.Mean}, 0.02)
	over := r.Timeline.Teams["lab"]
	assert.Equal(t, []float64{2, 2, 0}, []float64{over.Allocated[30], over.Allocated[90], over.Allocated[150]})
	assert.Equal(t, []float64{4, 2, 0}, []float64{over.Wanted[30], over.Wanted[90], over.Wanted[150]})
}

// The figures of each team are worked out again from the placements alone.
func TestPlacementsOfTeamsDoEachJobsWorkAndMatchTheReport(t *testing.T) {
	const checkpoint, restart = 30 * time.Minute, time.Minute
	type job struct {
		team             int
		gpus             int
		submit, duration time.Duration
	}
	random := rand.New(rand.NewPCG(1, 2))
	jobs := make([]job, 150)
	var file strings.Builder
	file.WriteString("job,team,submit,duration,gpus\n")
	for i := range jobs {
		j := job{
			team: random.IntN(3), gpus: 1 << random.IntN(5),
			submit: time.Duration(i) * 20 * time.Minute, duration: time.Duration(1+random.IntN(12_000)) * time.Second,
		}
		jobs[i] = j
		fmt.Fprintf(&file, "%d,t%d,%v,%v,%d\n", i, j.team, j.submit.Seconds(), j.duration.Seconds(), j.gpus)
	}
	s := withJobs(t, sim.Scenario{Settings: allocator.Batch()}, file.String(), "team,gpus\nt0,16\nt1,16\nt2,8")
	s = saving(s, checkpoint, restart)
	rows := placements(t, s)

	var lost, delays [3]float64
	var evictions [3]int
	for i, j := range jobs {
		name := fmt.Sprint(i)
		runs := slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return row[0] != name && row[0] != name+"/0" })
		require.NotEmpty(t, runs)
		left := j.duration
		var spent, end time.Duration
		for n, run := range runs {
			end = mustParseTime(t, run[4])
			length := end - mustParseTime(t, run[3])
			spent += length
			progress := max(length-time.Duration(min(n, 1))*restart, 0)
			if n < len(runs)-1 {
				progress = progress.Truncate(checkpoint)
			}
			left -= progress
		}
		assert.Zero(t, left, name)
		lost[j.team] += float64(j.gpus) * (spent - j.duration).Seconds()
		delays[j.team] += (end - j.submit - j.duration).Seconds()
		evictions[j.team] += len(runs) - 1
	}
	assert.Greater(t, slices.Max(evictions[:]), 3)
	for i, team := range play(t, s).Teams {
		assert.Equal(t, evictions[i], team.Evictions)
		assert.InDelta(t, lost[i], team.LostSeconds, 1e-3)
		assert.InDelta(t, delays[i]/float64(team.Jobs), team.Delay.Mean, 1e-3)
	}
}

func mustParseTime(t *testing.T, text string) time.Duration {
	t.Helper()
	d, err := input.ParseTime(text)
	require.NoError(t, err)
	return d
}
