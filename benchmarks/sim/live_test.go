package sim_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/benchmarks/sim"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/kube"
	"github.com/allot/allot/mesos"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

func cpus(text string) resources.Quantities { return resources.MustParseQuantities("cpus:" + text) }

// liveCluster has ten cpus. A gang of batch holds four, batch's limit lets one more task in, which is on offer, and five more wait.
func liveCluster(t *testing.T) *allocator.Allocator {
	alloc := input.Must(allocator.New(allocator.Config{AgentOrder: allocator.IDOrder}))
	member := func(id allocator.AllocationID) []allocator.Allocation {
		return []allocator.Allocation{{ID: id, Framework: "etl", Role: "batch", Resources: resources.MustParse("cpus:2"), Group: "g"}}
	}
	for _, event := range []allocator.Event{
		allocator.AddFramework{Framework: allocator.Framework{ID: "etl", Roles: []string{"batch"}, OnRequest: true}},
		allocator.AddAgent{Agent: allocator.Agent{ID: "a", Resources: resources.MustParse("cpus:6")}, Running: member("g1")},
		allocator.AddAgent{Agent: allocator.Agent{ID: "off", Resources: resources.MustParse("cpus:4")}, Running: member("g2")},
		allocator.DeactivateAgent{Agent: "off"},
		allocator.SetQuota{Quotas: []quota.Quota{{Role: "batch", Limits: resources.MustParseLimits("cpus:5")}}},
		allocator.SetWeight{Role: "batch", Weight: 2},
		allocator.Request{ID: "more", Framework: "etl", Shape: cpus("1"), Count: 6},
	} {
		require.NoError(t, alloc.Apply(event))
	}
	require.Equal(t, 1, alloc.Allocate())
	return alloc
}

func TestWhatAChangeOfQuotaWouldDoToALiveCluster(t *testing.T) {
	alloc := liveCluster(t)
	before := input.Must(alloc.Snapshot())
	s := input.Must(sim.Scenario{}.WithAllocator(alloc))
	assert.Equal(t, before, input.Must(alloc.Snapshot()))
	assert.Equal(t, allocator.IDOrder, s.Settings.AgentOrder)

	for change, placed := range map[string]int{"default": 3, "limits:batch=cpus:7": 5, "limits:batch=none": 6, "limits:batch=cpus:1": 2, "weight:batch=2": 3} {
		r := play(t, s.With(input.Must(sim.ParseVariant(change, s.Settings))))
		assert.Equal(t, []int{8, 2, placed}, []int{r.Tasks, r.RunningAtStart, r.Placed}, change)
		assert.Equal(t, 2.0, r.Roles[0].Weight)
		assert.Equal(t, placed == 2, strings.Contains(strings.Join(r.Warnings, ""), "the quota is forced"), change)
		if placed > 2 {
			assert.Equal(t, gap, r.Wait.Median, "what already ran has no wait")
		}
	}
	for _, bad := range []string{"limit:batch=cpus:1", "weight:batch=0", "limits:a b=cpus:1", "guarantees:batch=cpus:-1"} {
		_, err := sim.ParseVariant(bad, s.Settings)
		assert.ErrorIs(t, err, sim.ErrInvalid, bad)
	}
}

func TestAScenarioAddsToALiveCluster(t *testing.T) {
	s := input.Must(parse(t, `
duration: 10m
roles: [{name: web, guarantees: "cpus:6"}, {name: batch}]
frameworks: [{name: web, mode: requests, reclaim_after: 1m, tasks: [{needs: "cpus:6", start: 1m}]}]
compare: [{name: as it is}, {name: no claim, roles: [{name: web, guarantees: "", weight: 0.01}]}]`).WithAllocator(liveCluster(t)))
	results, err := sim.Compare(t.Context(), s, sim.Options{CheckInvariants: true})
	require.NoError(t, err)
	assert.Equal(t, 1, results[0].Frameworks[0].Placed)
	assert.GreaterOrEqual(t, results[0].Frameworks[1].Evictions, 2, "the gang goes whole")
	assert.Equal(t, []int{0, 0}, []int{results[1].Frameworks[0].Placed, results[1].Evictions})
}

func TestLoansOfALiveClusterStayLoans(t *testing.T) {
	alloc := input.Must(allocator.New(allocator.Config{LendIdle: true}))
	require.NoError(t, alloc.AddAgent(allocator.Agent{ID: "a", Resources: resources.MustParse("cpus(web):4")}))
	require.NoError(t, alloc.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}, Capabilities: allocator.Revocable}))
	require.Equal(t, 1, alloc.Allocate())
	offer := alloc.Offers(allocator.Selector{})[0]
	require.NoError(t, alloc.Accept(offer.ID, allocator.NoFilter, allocator.Launch{ID: "loan", Resources: offer.Resources}))
	s := input.Must(sim.Scenario{Duration: time.Minute}.WithAllocator(alloc))
	r := play(t, s)
	assert.Equal(t, []int{1, 1}, []int{r.Placed, r.RunningAtStart})
	assert.Equal(t, 1.0, r.Timeline.Agents[0].Lent[10])
	assert.Equal(t, 1, play(t, s.With(sim.Variant{Settings: &allocator.Config{}})).Evictions, "settings that lend nothing recall it")

	s.Frameworks[0].Tasks[0].Running = nil
	assert.Equal(t, 1, play(t, s).Placed, "a task that fits only in another's reservation can borrow that")
}

func TestRecallableTasksOfALiveClusterStaySo(t *testing.T) {
	alloc := input.Must(allocator.New(allocator.Config{LendIdle: true}))
	require.NoError(t, alloc.AddAgent(allocator.Agent{ID: "a", Resources: resources.MustParse("cpus:4")}))
	require.NoError(t, alloc.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}, OnRequest: true, Capabilities: allocator.Revocable}))
	require.NoError(t, alloc.Request(allocator.Request{ID: "job", Framework: "f", Shape: resources.MustParseQuantities("cpus:4"), Revocable: true}))
	require.Equal(t, 1, alloc.Allocate())
	offer := alloc.Offers(allocator.Selector{})[0]
	require.NoError(t, alloc.Accept(offer.ID, allocator.NoFilter, offer.Placements[0].Launch("task")))
	s := input.Must(parse(t, `
duration: 10m
roles: [{name: web, guarantees: "cpus:4"}]
frameworks: [{name: web, mode: requests, tasks: [{needs: "cpus:4", start: 1m}]}]`).WithAllocator(alloc))
	r := play(t, s)
	assert.Equal(t, []int{1, 1}, []int{r.Frameworks[0].Placed, r.Evictions}, "the new guarantee recalls it")
}

func TestAProtectedTaskDoesNotBorrow(t *testing.T) {
	s := parse(t, `
duration: 10m
settings: {lend_idle: true}
agents: [{name: a, resources: "cpus:4"}]
roles: [{name: idle, guarantees: "cpus:2"}]
frameworks: [{name: f, mode: requests, revocable: true, tasks: [{needs: "cpus:1", count: 4, protected: true}]}]`)
	assert.Equal(t, 2, play(t, s).Placed)
}

func TestTasksOfALiveClusterKeepTheirLimitsAndPriorities(t *testing.T) {
	alloc := input.Must(allocator.New(allocator.Config{}))
	running := allocator.Allocation{ID: "old", Framework: "f", Role: "r", Resources: resources.MustParse("cpus:1"), TimeLimit: time.Hour}
	for _, event := range []allocator.Event{
		allocator.AddFramework{Framework: allocator.Framework{ID: "f", Roles: []string{"r"}, OnRequest: true}},
		allocator.AddAgent{Agent: allocator.Agent{ID: "a", Resources: resources.MustParse("cpus:1")}, Running: []allocator.Allocation{running}},
		allocator.Request{ID: "low", Framework: "f", Shape: cpus("1")},
		allocator.Request{ID: "high", Framework: "f", Shape: cpus("1"), Priority: 1, TimeLimit: time.Minute},
		allocator.Advance{By: 50 * time.Minute},
	} {
		require.NoError(t, alloc.Apply(event))
	}
	assert.Equal(t, []string{"old,a,,0,600", "high,a,,600.01,660.01", "low,a,,660.02,"}, placementsOf(t, input.Must(sim.Scenario{}.WithAllocator(alloc))))
}

func TestMesosTasksCountAsPlacedAndKeepTheirRoom(t *testing.T) {
	state, _, err := mesos.ReadState(strings.NewReader(text(t, "../../mesos/testdata/state.json")))
	require.NoError(t, err)
	// Of the active agents' 24 firm cpus, 9.1 are in use, in such a way that 14 more fit.
	s := input.Must(parse(t, `frameworks: [{name: new, tasks: [{needs: "cpus:1", count: 30}]}, {name: training, tasks: [{needs: "cpus:1"}]}]`).WithMesos(state))
	r := play(t, s)
	assert.Equal(t, []int{5, 5 + 14}, []int{r.RunningAtStart, r.Placed})
	var names []string
	for _, f := range r.Frameworks {
		names = append(names, f.Name+" in "+f.Role)
	}
	assert.Equal(t, []string{"new in new", "training in ml", "services (web) in web", "services (web/cache) in web/cache"}, names)
	assert.Equal(t, []int{3, 2}, []int{r.Frameworks[1].Tasks, r.Frameworks[1].Placed}, "it is inactive")
}

func kubeCluster(t *testing.T) ([]kube.Node, []kube.Pod) {
	nodes, _, err := kube.ReadNodes(strings.NewReader(text(t, "../../kube/testdata/nodes.json")))
	require.NoError(t, err)
	pods, _, err := kube.ReadPods(strings.NewReader(text(t, "../../kube/testdata/pods.json")))
	require.NoError(t, err)
	return nodes, pods
}

func placementsOf(t *testing.T, s sim.Scenario) (rows []string) {
	var out strings.Builder
	_, err := sim.Run(t.Context(), s, sim.Options{Placements: &out, CheckInvariants: true})
	require.NoError(t, err)
	return strings.Fields(out.String())[1:]
}

func TestPodsAreReplayedOrLeftWhereTheyAre(t *testing.T) {
	nodes, pods := kubeCluster(t)
	for i := range pods {
		pods[i].Created = time.Unix(int64(1000+i), 0)
	}
	cluster := sim.Scenario{}.WithNodes(nodes)
	assert.ElementsMatch(t, []string{
		"ml/prepare,general,,1000.01,1090.01", "ml/train,gpu,0;1,1001.01,", "web/cache,general,,1002.01,", "web/front,general,,1003.01,",
	}, placementsOf(t, cluster.WithPods(pods)))
	pods[3].Node = "old" // which is cordoned, and too small
	assert.ElementsMatch(t, []string{"ml/train,gpu,0;1,0.01,", "web/cache,general,,0.01,", "web/front,old,,0,"}, placementsOf(t, cluster.WithBoundPods(pods)))
	pods[1].Node = "gpu"
	assert.Contains(t, placementsOf(t, cluster.WithBoundPods(pods)), "ml/train,gpu,0;1,0,")
}

func TestKubernetesGoesWithATable(t *testing.T) {
	nodes, pods := kubeCluster(t)
	s := sim.Scenario{Agents: input.Must(sim.ReadNodes(strings.NewReader("sn,cpu_milli,memory_mib,gpu\nn,64000,65536,8\n"), "nodes"))}
	for i := range pods {
		pods[i].Constraints = kube.Pod{}.Constraints
	}
	r := play(t, s.WithPods(pods))
	assert.Equal(t, 4, r.Placed)
	assert.Len(t, r.Warnings, 2)

	s = sim.Scenario{}.WithNodes(nodes)
	s.Frameworks = input.Must(sim.ReadPods(strings.NewReader(
		"name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,creation_time,deletion_time\nt4,1,1,1,1000,Tesla-T4,q,0,\na10,1,1,1,1000,A10,q,0,\n"), "pods"))
	assert.Equal(t, []string{"t4,gpu,0,0.01,"}, placementsOf(t, s))
	assert.Contains(t, play(t, s).Warnings[0], `on the models ["A10"] that would not fit`)
}

func TestRunningTasksAreChecked(t *testing.T) {
	s := parse(t, "agents: [{name: a, resources: \"cpus:1\"}]\nframeworks: [{name: f, tasks: [{needs: \"cpus:1\"}]}]")
	for want, running := range map[string][]allocator.Allocation{`there is no agent "b"`: {{Agent: "b"}}, "one entry for each task": {{Agent: "a"}, {Agent: "a"}}} {
		s.Frameworks[0].Tasks[0].Running = running
		_, err := sim.Run(t.Context(), s, sim.Options{})
		assert.ErrorIs(t, err, sim.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
