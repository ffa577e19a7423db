package sim_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/resources"
)

// ownScheduler is made of functions.
type ownScheduler struct {
	callbacks allocator.Config
	submit    func(allocator.Request) error
}

func (s ownScheduler) Callbacks(allocator.Config) allocator.Config { return s.callbacks }
func (s ownScheduler) Submit(job allocator.Request) error          { return s.submit(job) }

// requesting does what a scripted framework does by requests.
func requesting(host sim.Host) (sim.Scheduler, error) {
	serial := 0
	s := ownScheduler{submit: host.Allocator.Request}
	s.callbacks.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) {
		var accepts []allocator.Accept
		for _, offer := range offers {
			var launches []allocator.Operation
			for _, p := range offer.Placements {
				serial++
				id := allocator.AllocationID(fmt.Sprint(p.Request, "/", serial))
				launches = append(launches, allocator.Launch{ID: id, Resources: p.Resources, Group: string(p.Request), Request: p.Request})
			}
			accepts = append(accepts, allocator.Accept{Offers: []allocator.OfferID{offer.ID}, Operations: launches, Refusal: allocator.NoFilter})
		}
		host.Fail(host.Allocator.AcceptAll(accepts...))
	}
	host.Framework.OnRequest = true
	return s, host.Allocator.AddFramework(host.Framework)
}

func TestOwnSchedulerGetsTheResultsOfAScriptThatDoesTheSame(t *testing.T) {
	scripted := parse(t, `
duration: 6h
settings: {agent_order: id} # a random order would follow the ids of the requests, which differ
agents: [{name: a, count: 5, resources: "cpus:4", fail_after: exp(2h), repair_time: 5m}]
frameworks:
  - name: mine
    mode: requests
    tasks:
      - {needs: "cpus:1", count: 100, every: exp(3m), run_time: exp(20m)}
      - {needs: "cpus:3", count: 60, batch: 3, gang: true, every: exp(15m), run_time: exp(10m)}
  - {name: other, mode: requests, tasks: [{needs: "cpus:2", count: 50, every: exp(5m), run_time: exp(20m)}]}`)
	own := scripted
	own.Frameworks = slices.Clone(scripted.Frameworks)
	own.Frameworks[0].NewScheduler = requesting
	own.Frameworks[0].KeepIDs = true

	require.Equal(t, placementsOf(t, scripted), placementsOf(t, own))
	want, got := play(t, scripted), play(t, own)
	require.Greater(t, want.Frameworks[0].Evictions, 10)
	want.Frameworks[0].Mode = "own"
	assert.Equal(t, want.Frameworks, got.Frameworks)
	assert.Equal(t, want.Roles, got.Roles)
	assert.Equal(t, want.Resources, got.Resources)
	assert.Equal(t, want.EvictionCauses, got.EvictionCauses)

	own.Variants = []sim.Variant{{Name: "first"}, {Name: "second"}}
	results, err := sim.Compare(t.Context(), own, sim.Options{})
	require.NoError(t, err)
	assert.Equal(t, got.Frameworks, results[1].Frameworks, "each run gets a new scheduler")
}

// claiming returns a scenario whose scheduler hands each job, a gang of two that runs for a minute, to submit.
func claiming(t *testing.T, submit func(sim.Host, allocator.Request) error) sim.Scenario {
	s := parse(t, `
agents: [{name: a, count: 2, resources: "cpus:4"}, {name: b, resources: "cpus:4"}]
frameworks:
  - name: mine
    tasks: [{needs: "cpus:2", count: 2, batch: 2, gang: true, run_time: 1m, constraints: [[{on: hostname, test: not_equals, value: b}]]}]`)
	s.Frameworks[0].NewScheduler = func(host sim.Host) (sim.Scheduler, error) {
		host.Framework.Suppressed = host.Framework.Roles
		return ownScheduler{submit: func(job allocator.Request) error { return submit(host, job) }}, host.Allocator.AddFramework(host.Framework)
	}
	return s
}

func claim(host sim.Host, id allocator.RequestID, agent allocator.AgentID, amount string) error {
	launch := allocator.Launch{ID: allocator.AllocationID(id), Resources: resources.MustParse(amount)}
	return host.Allocator.Claim(allocator.Claim{Framework: host.Framework.ID, Tasks: []allocator.Task{{Agent: agent, Launch: launch}}})
}

func TestAGangStartsWithItsLastTask(t *testing.T) {
	r := play(t, claiming(t, func(host sim.Host, job allocator.Request) error {
		host.After(time.Minute, func() { host.Fail(host.Allocator.Release(allocator.AllocationID(job.ID + "/early"))) })
		host.After(2*time.Minute, func() { host.Fail(claim(host, job.ID+"/x", "a-1", "cpus:2")) })
		host.After(time.Hour, func() { host.Fail(claim(host, job.ID+"/y", "a-2", "cpus:2")) })
		return claim(host, job.ID+"/early", "a-1", "cpus:2")
	}))
	assert.Equal(t, []float64{3600, 3660}, []float64{r.Wait.Worst, r.Duration})
	assert.Equal(t, []int{2, 0}, []int{r.Finished, r.Evictions})
}

func TestAReleaseByTheSchedulerIsAnEviction(t *testing.T) {
	var ids []allocator.RequestID
	r := play(t, claiming(t, func(host sim.Host, job allocator.Request) error {
		if ids = append(ids, job.ID); len(ids) == 1 {
			host.After(10*time.Second, func() { host.Fail(host.Allocator.Release(allocator.AllocationID(job.ID))) })
		}
		return errors.Join(claim(host, job.ID, "a-1", "cpus:2"), claim(host, job.ID+"/2", "a-1", "cpus:2"))
	}))
	assert.Equal(t, map[string]int{"released by a scheduler": 2}, r.EvictionCauses)
	assert.Equal(t, []float64{20, 70}, []float64{r.LostWork, r.Duration})
	assert.NotEqual(t, ids[0], ids[1])
}

func TestMistakesOfASchedulerEndTheRun(t *testing.T) {
	type job = allocator.Request
	for want, submit := range map[string]func(sim.Host, job) error{
		`the scheduler of "mine": no way`:         func(sim.Host, job) error { return errors.New("no way") },
		`"task", which is not a job that waits`:   func(h sim.Host, _ job) error { return claim(h, "task", "a-1", "cpus:2") },
		`with "cpus:1", but the job needs`:        func(h sim.Host, j job) error { return claim(h, j.ID, "a-1", "cpus:1") },
		`on "b", where the job may not run`:       func(h sim.Host, j job) error { return claim(h, j.ID, "b", "cpus:2") },
		"has moved the allocator's clock":         func(h sim.Host, _ job) error { return h.Allocator.Advance(time.Second) },
		`"more", which is not its Host.Framework`: func(h sim.Host, _ job) error { return h.Allocator.AddFramework(allocator.Framework{ID: "more"}) },
		"time cannot pass": func(h sim.Host, j job) error {
			var again func()
			again = func() { h.After(0, again) }
			again()
			return claim(h, j.ID, "a-1", "cpus:2")
		},
	} {
		_, err := sim.Run(t.Context(), claiming(t, submit), sim.Options{})
		assert.ErrorContains(t, err, want)
	}
	s := claiming(t, nil)
	s.Frameworks[0].NewScheduler = func(sim.Host) (sim.Scheduler, error) { return ownScheduler{}, nil }
	_, err := sim.Run(t.Context(), s, sim.Options{})
	assert.ErrorContains(t, err, "must register Host.Framework")
	s.NoWait = true
	_, err = sim.Run(t.Context(), s, sim.Options{})
	assert.ErrorContains(t, err, "NoWait")
}

func TestALimitThatTheSchedulerSetsStopsAJobForGood(t *testing.T) {
	r := play(t, claiming(t, func(host sim.Host, job allocator.Request) error {
		task := func(id allocator.RequestID) allocator.Task {
			return allocator.Task{Agent: "a-1", Launch: allocator.Launch{ID: allocator.AllocationID(id), Resources: resources.MustParse("cpus:2"), TimeLimit: time.Second}}
		}
		return host.Allocator.Claim(allocator.Claim{Framework: host.Framework.ID, Tasks: []allocator.Task{task(job.ID), task(job.ID + "/2")}})
	}))
	assert.Equal(t, []int{2, 0, 0}, []int{r.OutOfTime, r.Finished, r.Evictions})
}

func TestATaskThatTheSchedulerResizesCountsAtItsNewSize(t *testing.T) {
	resizing := func(to string) sim.Scenario {
		return claiming(t, func(host sim.Host, job allocator.Request) error {
			host.After(30*time.Second, func() {
				host.Fail(host.Allocator.UpdateAllocation(allocator.Allocation{ID: allocator.AllocationID(job.ID), Resources: resources.MustParse(to)}))
			})
			return errors.Join(claim(host, job.ID, "a-1", "cpus:2"), claim(host, job.ID+"/2", "a-2", "cpus:2"))
		})
	}
	use := play(t, resizing("cpus:4")).Resources[0]
	assert.InDelta(t, 5.0/12, use.Utilisation, 1e-5)
	assert.Zero(t, use.AllocatedAtEnd)
	_, err := sim.Run(t.Context(), resizing("cpus:1"), sim.Options{})
	assert.ErrorContains(t, err, `but the job needs "cpus:2"`)
}
