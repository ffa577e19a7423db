package sim_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/resources"
)

const overloaded = "more than 1000000 tasks are requested or run at one time"

func scenarioOnRequest(agent, tasks string) (sim.Scenario, error) {
	const file = "version: 1\nagents: [{name: a, resources: %q}]\nframeworks: [{name: f, mode: requests, tasks: [%s]}]"
	return sim.ReadScenario(strings.NewReader(fmt.Sprintf(file, agent, tasks)), "f")
}

// The gangs have parts, and one task that starts them, so that the test need not place a million.
func TestOnlyTheWorkOfOneMomentIsBounded(t *testing.T) {
	const gangs = `{count: 60, run_time: 1, %s,
		parts: [{name: head, needs: "cpus:1"}, {name: rest, needs: "slots:1", count: 20000, min_count: 1}]}`
	run := func(arrivals string) error {
		s, err := scenarioOnRequest("cpus:1;slots:1", fmt.Sprintf(gangs, arrivals))
		require.NoError(t, err)
		_, err = sim.Run(t.Context(), s, sim.Options{})
		return err
	}
	require.NoError(t, run("every: 24h"))
	for _, arrivals := range []string{"batch: 60", "every: 1"} {
		err := run(arrivals)
		assert.ErrorIs(t, err, sim.ErrInvalid, arrivals)
		assert.ErrorContains(t, err, overloaded, arrivals)
	}
}

func TestGangsCannotPassTheBoundOnTasksByNeedingANameEach(t *testing.T) {
	var names, streams []string
	for i := range 30 {
		names = append(names, fmt.Sprintf("r%d:200000", i))
		streams = append(streams, fmt.Sprintf(`{needs: "r%d:1", count: 200000, batch: 100000, gang: true}`, i))
	}
	_, err := scenarioOnRequest(strings.Join(names, ";"), strings.Join(streams, ","))
	assert.ErrorContains(t, err, "more than 5000000 tasks")
}

func TestASmallSnapshotCannotAskForMillionsOfJobs(t *testing.T) {
	alloc, err := allocator.New(allocator.Config{})
	require.NoError(t, err)
	require.NoError(t, alloc.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}, OnRequest: true}))
	for _, id := range []allocator.RequestID{"a", "b"} {
		require.NoError(t, alloc.Request(allocator.Request{
			ID: id, Framework: "f", Role: "r", Shape: resources.MustParseQuantities("cpus:1"), Count: 500_001,
		}))
	}
	_, err = sim.Scenario{}.WithAllocator(alloc)
	assert.ErrorIs(t, err, sim.ErrInvalid)
	assert.ErrorContains(t, err, overloaded)
}
