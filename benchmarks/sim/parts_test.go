package sim_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/resources"
)

// countOutlived counts the rows of placements whose task ended while another of its gang ran on.
func countOutlived(rows []string) (count int) {
	type run struct{ start, end float64 }
	byJob := map[string][]run{}
	for _, row := range rows {
		cells := strings.Split(row, ",")
		if cells[4] == "" {
			continue
		}
		job, _, _ := strings.Cut(cells[0], "/")
		start, end := input.Must(strconv.ParseFloat(cells[3], 64)), input.Must(strconv.ParseFloat(cells[4], 64))
		byJob[job] = append(byJob[job], run{start, end})
	}
	for _, runs := range byJob {
		for _, r := range runs {
			if slices.ContainsFunc(runs, func(other run) bool { return other.start < r.end && r.end < other.end }) {
				count++
			}
		}
	}
	return count
}

func TestGangsOfPartsCountAsTheirParts(t *testing.T) {
	s := parse(t, `
settings: {agent_order: id}
agents:
  - {name: cpu, resources: "cpus:2"}
  - {name: gpu, count: 2, resources: "cpus:1", devices: "gpus[A100]:2"}
roles: [{name: f, guarantees: "gpus:4"}]
frameworks:
  - name: f
    mode: requests
    tasks:
      - count: 2
        run_time: 100s
        parts:
          - {name: launcher, needs: "cpus:2"}
          - {name: workers, needs: "gpus:2", models: [A100], count: 2}`)
	assert.Equal(t, []string{
		"f.0.0/launcher/0,cpu,,0.01,100.01",
		"f.0.0/workers/0,gpu-1,0;1,0.01,100.01",
		"f.0.0/workers/1,gpu-2,0;1,0.01,100.01",
		"f.0.1/launcher/0,cpu,,100.02,200.02",
		"f.0.1/workers/0,gpu-1,0;1,100.02,200.02",
		"f.0.1/workers/1,gpu-2,0;1,100.02,200.02",
	}, placementsOf(t, s))

	r := play(t, s)
	assert.Equal(t, []int{2, 6, 6, 6}, []int{r.Jobs, r.Tasks, r.Placed, r.Finished})
	assert.InDelta(t, 0.5, r.Resources[0].Utilisation, 1e-3)
	assert.InDelta(t, 1, r.Resources[1].Utilisation, 1e-3)
	assert.InDelta(t, 6, r.Teams[0].Wanted, 1e-2, "eight GPUs for half the time, and four for the rest")
	assert.InDelta(t, 1, r.Roles[0].Entitlement, 1e-3)
	assert.Equal(t, "cpus:2 + 2 × gpus:2", r.LongestWaits[0].Needs)
	assert.Empty(t, r.Warnings)
}

func TestLostWorkIsThatOfThePartsThatRan(t *testing.T) {
	r := play(t, parse(t, `
agents: [{name: a, resources: "cpus:1;gpus:2", outages: [{at: 100.01s}]}]
roles: [{name: f, guarantees: "gpus:2"}]
frameworks:
  - name: f
    mode: requests
    tasks: [{parts: [{name: head, needs: "cpus:1"}, {name: workers, needs: "gpus:2", count: 9, min_count: 1}]}]`))
	assert.Equal(t, []float64{200, 200}, []float64{r.LostWork, r.Teams[0].LostSeconds}, "a head, and one worker")
}

func TestAPartThatFitsNowhereMakesItsGangTooLarge(t *testing.T) {
	r := play(t, parse(t, `
agents: [{name: a, resources: "cpus:4;gpus:2", attributes: "model:T4"}]
frameworks:
  - name: f
    mode: requests
    tasks:
      - {parts: [{name: head, needs: "cpus:1"}, {name: workers, needs: "gpus:1", count: 2, models: [T4]}]}
      - {parts: [{name: head, needs: "cpus:1"}, {name: workers, needs: "gpus:1", count: 2, models: [A100]}]}`))
	assert.Equal(t, []int{3, 3}, []int{r.Placed, r.TooLarge})
	assert.Equal(t, []string{
		`framework "f" has gangs of "cpus:1 + 2 × gpus:1" that would not fit even in the empty cluster`,
	}, r.Warnings)
}

func TestMistakesInPartsAreNamed(t *testing.T) {
	const head = `{name: head, needs: "cpus:1"}`
	read := func(text string) error {
		_, err := sim.ReadScenario(strings.NewReader("version: 1\n"+text), "f")
		return err
	}
	for tasks, want := range map[string]string{
		`needs: "cpus:1", parts: [HEAD]`:                                 "tasks[0].parts: needs, models",
		`gang: true, batch: 1, parts: [HEAD]`:                            "tasks[0].gang: leave it out",
		`parts: [HEAD, HEAD]`:                                            `parts[1].name: the name "head" is used twice`,
		`parts: [{needs: "cpus:1"}]`:                                     "parts[0].name: the name is missing",
		`parts: [{name: w}]`:                                             "parts[0].needs: a task must need something",
		`parts: [HEAD, {name: w, needs: "cpus:1", count: 100000}]`:       "parts[1].count: 100000 is negative, or makes",
		`parts: [{name: w, needs: "cpus:1", min_count: 2}]`:              "parts[0].min_count: it must be from 1",
		`parts: [{name: w, needs: "cpus:1", rules: [{kind: at_most}]}]`:  "parts[0].rules[0]: invalid rule",
		`count: 9000, parts: [{name: w, needs: "cpus:1", count: 10000}]`: "makes more than 5000000 tasks",
		`parts: [` + strings.Repeat("HEAD, ", 16) + `HEAD]`:              "there are 17, which is more than 16",
		`needs: "cpus:1", replace_within: 1m`:                            "replace_within: it needs a gang",
	} {
		tasks = strings.ReplaceAll(tasks, "HEAD", head)
		assert.ErrorContains(t, read("frameworks: [{name: f, mode: requests, tasks: [{"+tasks+"}]}]"), want)
	}
	const framework = "frameworks: [{name: f, mode: %s, tasks: [{parts: [" + head + "]}]}]\n"
	assert.ErrorContains(t, read(fmt.Sprintf(framework, "claims")), `[0].mode: framework "f" has gangs of parts`)
	compared := fmt.Sprintf(framework, "requests") + "compare: [{name: v, mode: offers}]"
	assert.ErrorContains(t, read(compared), "compare[0].mode")
}

// losing has a gang of two that needs 100 s. One of its agents is down for a while, from when it has done 40.
func losing(t *testing.T, downFor string) sim.Scenario {
	return parse(t, `
agents:
  - {name: a, resources: "cpus:1"}
  - {name: b, resources: "cpus:2", outages: [{at: 40.01s, for: `+downFor+`}]}
frameworks:
  - name: f
    mode: requests
    tasks:
      - run_time: 100s
        replace_within: 1h
        parts: [{name: head, needs: "cpus:1"}, {name: worker, needs: "cpus:2"}]`)
}

func TestAGangStandsStillUntilItsLostTaskIsReplaced(t *testing.T) {
	s := losing(t, "30s")
	assert.Equal(t, []string{
		"f.0.0/worker/0,b,,0.01,40.01", "f.0.0/head/0,a,,0.01,130.02", "f.0.0/worker/0,b,,70.02,130.02",
	}, placementsOf(t, s))
	r := play(t, s)
	assert.Equal(t, []int{2, 1, 1, 0}, []int{r.Finished, r.Evictions, r.Replacements, r.MostEvictions})
	assert.Zero(t, r.LostWork)
}

func TestAGangThatGetsNoReplacementStartsOver(t *testing.T) {
	r := play(t, losing(t, "2h"))
	assert.Equal(t, map[string]int{"agent removed": 1, "not replaced": 1}, r.EvictionCauses)
	assert.Equal(t, []int{2, 0, 1}, []int{r.Finished, r.Replacements, r.MostEvictions})
	assert.InDelta(t, 40+7200+100, r.Duration, 0.1)

	r = play(t, losing(t, "0s"))
	assert.Zero(t, r.Running, "a run with no duration waits for the gang to be given up")
}

func TestAGuaranteedTaskStartsOnlyWithinTheGuarantee(t *testing.T) {
	const file = `
settings: batch
duration: 1h
agents: [{name: a, resources: "cpus:4"}]
roles: [{name: f, guarantees: "cpus:2"}]
frameworks: [{name: f, mode: requests, revocable: true, tasks: [{needs: "cpus:1", count: 4, %s: true}]}]`
	s := parse(t, fmt.Sprintf(file, "guaranteed"))
	r := play(t, s)
	assert.Equal(t, 2, r.Placed)
	assert.Contains(t, strings.Join(r.LongestWaits[0].Reasons, "\n"), "guarantee")
	assert.Equal(t, 4, play(t, parse(t, fmt.Sprintf(file, "protected"))).Placed)
	assert.Contains(t, play(t, s.With(sim.Variant{Mode: sim.ByOffers})).Warnings[0], "beyond the guarantee")
}

func TestPriorityScopesInAFile(t *testing.T) {
	const file = `
settings: {preset: batch, priority_scopes: [%s]}
agents: [{name: a, resources: "cpus:1"}]
frameworks:
  - {name: ann, role: lab/ann, mode: requests, tasks: [{needs: "cpus:1", run_time: 10h}]}
  - {name: bob, role: lab/bob, mode: requests, tasks: [{needs: "cpus:1", run_time: 1h, start: 1h, queue_priority: 1}]}`
	outranked := allocator.Outranked.String()
	for scopes, want := range map[string]int{"": 0, "lab/bob": 0, "lab": 1, `""`: 1} {
		assert.Equal(t, want, play(t, parse(t, fmt.Sprintf(file, scopes))).EvictionCauses[outranked], scopes)
	}
}

func TestALiveClusterKeepsItsParts(t *testing.T) {
	alloc := input.Must(allocator.New(allocator.Config{AgentOrder: allocator.IDOrder}))
	require.NoError(t, alloc.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}, OnRequest: true}))
	running := func(part, held string) allocator.Allocation {
		return allocator.Allocation{
			ID: allocator.AllocationID(part), Framework: "f", Role: "r", Resources: resources.MustParse(held),
			Group: "old", Part: part, TimeLimit: time.Minute,
		}
	}
	require.NoError(t, alloc.Apply(allocator.AddAgent{
		Agent:   allocator.Agent{ID: "a", Resources: resources.MustParse("cpus:3")},
		Running: []allocator.Allocation{running("head", "cpus:1"), running("worker", "cpus:2")},
	}))
	one := resources.MustParseQuantities("cpus:1")
	require.NoError(t, alloc.Request(allocator.Request{
		ID: "new", Framework: "f", Parts: []allocator.Part{{Name: "x", Shape: one}, {Name: "y", Shape: one, Count: 2}},
	}))
	assert.Equal(t, []string{
		"old/head/0,a,,0,60", "old/worker/0,a,,0,60", "new/x/0,a,,60.01,", "new/y/0,a,,60.01,", "new/y/1,a,,60.01,",
	}, placementsOf(t, input.Must(sim.Scenario{}.WithAllocator(alloc))))
}

func TestEveryLaunchOfAPartIsAccountedFor(t *testing.T) {
	var replacements, notReplaced, outranked int
	for seed := range uint64(4) {
		s := randomScenario(seed)
		s.Settings = allocator.Batch()
		s.Settings.PreemptAfter, s.Settings.MinRunTime = 5*time.Second, 10*time.Second
		s.Settings.PriorityScopes = []string{"r"}
		for i := range s.Frameworks {
			f := &s.Frameworks[i]
			f.Mode = sim.ByRequests
			gangs, others := &f.Tasks[0], &f.Tasks[1]
			gangs.Parts = []sim.Part{{Name: "head", Needs: others.Needs}, {Name: "rest", Needs: gangs.Needs, Count: 2}}
			gangs.Needs, gangs.Gang, gangs.Batch, gangs.Count = resources.Quantities{}, false, 1, 4
			gangs.ReplaceWithin = 5 * time.Second
			others.Count, others.QueuePriority, others.Guaranteed = 6, i, i == 2
		}
		r := play(t, s)
		assert.Equal(t, int(r.Launches), r.Finished+r.Running+r.Evictions, seed)
		assert.Len(t, placementsOf(t, s), int(r.Launches), seed)
		replacements += r.Replacements
		notReplaced += r.EvictionCauses[allocator.NotReplaced.String()]
		outranked += r.EvictionCauses[allocator.Outranked.String()]
	}
	assert.Greater(t, replacements, 3)
	assert.Greater(t, notReplaced, 3)
	assert.Positive(t, outranked)
}
