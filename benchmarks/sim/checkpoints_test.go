package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
)

// interrupted has a gang of two that needs 1,000 s. It runs for 250 s, for 30 s, and then to its end.
func interrupted(t *testing.T, fields string) sim.Scenario {
	return parse(t, `
agents: [{name: a, resources: "cpus:4", outages: [{at: 250.01, for: 49.99}, {at: 330.01, for: 69.99}]}]
frameworks:
  - {name: f, mode: requests, tasks: [{needs: "cpus:2", count: 2, batch: 2, gang: true, run_time: 1000, `+fields+`}]}`)
}

func TestEvictedWorkResumesFromItsLastCheckpoint(t *testing.T) {
	for fields, want := range map[string]struct{ lastRun, lost float64 }{
		"":                             {1000, 250 + 30},
		"restart: 60":                  {60 + 1000, 250 + 30 + 60},
		"checkpoint: 100":              {800, 50 + 30},
		"checkpoint: 100, restart: 60": {60 + 800, 50 + 30 + 60},
		"checkpoint: 125, restart: 60": {60 + 750, 30 + 60},
		"checkpoint: 20, restart: 5":   {5 + 740, 10 + 10 + 5},
	} {
		r := play(t, interrupted(t, fields))
		assert.InDelta(t, 400+gap+want.lastRun, r.Duration, 1e-6, fields)
		assert.InDelta(t, 2*want.lost, r.LostWork, 1e-6, fields)
		assert.InDelta(t, want.lost/(1000+want.lost), r.Resources[0].Lost, 1e-6, fields)
		assert.InDelta(t, r.Duration-1000, r.Delay.Mean, 1e-6, fields)
		assert.Equal(t, []int{4, 2}, []int{r.Evictions, r.MostEvictions}, fields)
	}
}

// saving gives all tasks of a scenario a checkpoint and a cost of restarts, in place.
func saving(s sim.Scenario, every, restart time.Duration) sim.Scenario {
	for _, f := range s.Frameworks {
		for i := range f.Tasks {
			f.Tasks[i].Checkpoint, f.Tasks[i].Restart = every, restart
		}
	}
	return s
}

func TestANegativeCheckpointOrRestartIsRefused(t *testing.T) {
	for _, bad := range []sim.Scenario{saving(interrupted(t, ""), -1, 0), saving(interrupted(t, ""), 0, -1)} {
		_, err := sim.Run(t.Context(), bad, sim.Options{})
		assert.ErrorIs(t, err, sim.ErrInvalid)
	}
}

func TestWorkThatNeverEndsLosesOnlyWhatItHasNotSaved(t *testing.T) {
	r := play(t, interrupted(t, "checkpoint: 100, restart: 60").NeverEnding())
	assert.InDelta(t, 2*(50+30+60), r.LostWork, 0.1)
}

func TestASlowJobSavesByItsProgress(t *testing.T) {
	// With one task of two it has done 125 s of work when its agent goes, of which it has saved 100.
	r := play(t, parse(t, `
agents: [{name: a, resources: "cpus:1", outages: [{at: 250.01, for: 49.99}]}]
frameworks:
  - name: f
    mode: requests
    tasks: [{needs: "cpus:1", count: 2, batch: 2, gang: true, min_count: 1, run_time: 300, checkpoint: 100}]`))
	assert.InDelta(t, 300+gap+400, r.Duration, 1e-6)
	assert.InDelta(t, 50, r.LostWork, 1e-6)
}

// The allocator keeps a job's age, and room for one that it moves, only if the same id comes back in time.
func TestAnEvictedJobIsRequestedAgainUnderItsIDBeforeTheNextCycle(t *testing.T) {
	s := withJobs(t, sim.Scenario{Settings: allocator.Batch()},
		"job,team,user,submit,duration,gpus\nwide,a,ann,0,9000,16\nowner,b,bob,2000,100,8", "team,gpus\na,8\nb,8")
	var requests []allocator.Request
	var isAway bool
	s.Settings.Observer = func(record allocator.Record) {
		switch e := record.Event.(type) {
		case allocator.Request:
			requests = append(requests, e)
			isAway = false
		case allocator.Allocate, allocator.Advance:
			assert.False(t, isAway)
		}
		isAway = isAway || len(record.Recalled) > 0
	}
	r := play(t, saving(s, 30*time.Minute, time.Minute))
	require.Len(t, requests, 3)
	assert.Equal(t, requests[0], requests[2])
	assert.Equal(t, allocator.Request{
		ID: "0", Framework: "a", Role: "a", Shape: requests[1].Shape, Count: 2, Gang: true, Revocable: true, Kind: "ann",
		SaveEvery: 30 * time.Minute, RestartCost: time.Minute,
	}, requests[0])
	assert.Equal(t, 3, r.Finished)
}

func TestOwnSchedulerKeepsIDsOnlyIfItAsks(t *testing.T) {
	for keeps, want := range map[bool]string{false: "0.0 0.1 0.2", true: "0 0 0"} {
		s := interrupted(t, "checkpoint: 100")
		var ids []string
		s.Settings.Observer = func(record allocator.Record) {
			if request, is := record.Event.(allocator.Request); is {
				ids = append(ids, string(request.ID))
			}
		}
		s.Frameworks[0].NewScheduler = requesting
		s.Frameworks[0].KeepIDs = keeps
		assert.InDelta(t, 400+gap+800, play(t, s).Duration, 1e-6)
		assert.Equal(t, want, strings.Join(ids, " "))
	}
}
