package allocator_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/alloctest"
	"github.com/allot/allot/allocator/trace"
	"github.com/allot/allot/domain"
)

func batchWith(policy allocator.Policy) allocator.Config {
	config := allocator.Batch()
	config.Policy = policy
	return config
}

func addQueue(c *alloctest.Cluster, role string, script alloctest.Script) {
	framework := allocator.Framework{ID: allocator.FrameworkID(role), Roles: []string{role}, OnRequest: true}
	c.AddFramework(framework, script)
}

func agentsOfTasks(c *alloctest.Cluster, framework allocator.FrameworkID) (agents []allocator.AgentID) {
	for _, al := range c.Running(framework) {
		agents = append(agents, al.Agent)
	}
	return agents
}

func TestRequestOrderLetsARequestPassAndEvictsNobody(t *testing.T) {
	var seen []allocator.Arrival
	newestFirst := func(r allocator.Arrival) time.Duration {
		seen = append(seen, r)
		return -r.Arrived
	}
	c := alloctest.New(t, batchWith(allocator.Policy{RequestOrder: newestFirst}))
	c.AddAgent("a", "cpus:4")
	addQueue(c, "team", alloctest.Tasks(
		alloctest.Task{Shape: "cpus:4", Runs: time.Hour},
		alloctest.Task{Shape: "cpus:3", At: time.Minute, Kind: "old"},
		alloctest.Task{Shape: "cpus:4", At: 2 * time.Minute, Kind: "new", TimeLimit: 9 * time.Hour},
	))
	c.RunLive(2 * time.Hour)
	c.WantAllocated("team", "cpus:4")
	c.WantLostWorkAtMost(0)

	require.Len(t, seen, 3)
	assert.Equal(t, "new", seen[2].Kind)
	assert.Greater(t, seen[2].Default, seen[2].Arrived+time.Hour, "ShortestFirst delays a long job")
}

func TestAPriorityGoesBeforeAnyRequestOrder(t *testing.T) {
	extremes := func(r allocator.Arrival) time.Duration {
		if r.Priority > 0 {
			return math.MaxInt64
		}
		return math.MinInt64
	}
	c := alloctest.New(t, batchWith(allocator.Policy{RequestOrder: extremes}))
	addQueue(c, "team", alloctest.Tasks(alloctest.Task{Shape: "cpus:3"}, alloctest.Task{Shape: "cpus:4", QueuePriority: 1}))
	c.RunLive(time.Minute)
	c.AddAgent("a", "cpus:4")
	c.RunLive(time.Minute)
	c.WantAllocated("team", "cpus:4")
}

// survivorUnder returns which of a team's two tasks another's guarantee spares. The younger is on agent "b".
func survivorUnder(t *testing.T, cost func(allocator.Victim) float64) []allocator.AgentID {
	c := alloctest.New(t, batchWith(allocator.Policy{VictimCost: cost}))
	c.AddAgent("a", "cpus:1")
	addQueue(c, "team", alloctest.Tasks(alloctest.Task{Shape: "cpus:1", Count: 2}))
	c.RunLive(time.Hour)
	c.AddAgent("b", "cpus:1")
	c.RunLive(time.Hour)
	c.SetQuota("owner", "cpus:1", "")
	addQueue(c, "owner", alloctest.Tasks(alloctest.Task{Shape: "cpus:1"}))
	c.RunLive(5 * time.Minute)
	c.WantGuaranteeMet("owner")
	return agentsOfTasks(c, "team")
}

func TestVictimCostChoosesTheVictimAndCannotSaveAll(t *testing.T) {
	dearOnB := func(v allocator.Victim) float64 {
		assert.InEpsilon(t, (v.Now-v.Tasks[0].Start).Seconds()/2, v.Default, 1e-9, "half of the cluster, for as long as it has run")
		if v.Tasks[0].Agent == "b" {
			return 10 * v.Default
		}
		return v.Default
	}
	assert.Equal(t, []allocator.AgentID{"a"}, survivorUnder(t, nil))
	assert.Equal(t, []allocator.AgentID{"b"}, survivorUnder(t, dearOnB))
	for _, odd := range []float64{math.Inf(1), math.NaN(), -1} {
		assert.Equal(t, []allocator.AgentID{"a"}, survivorUnder(t, func(allocator.Victim) float64 { return odd }), "the youngest goes at %v", odd)
	}
}

// avoiding makes agents with an attribute dear for requests of the kind "service".
func avoiding(name, value string) allocator.Policy {
	return allocator.Policy{AgentCost: func(c allocator.Candidate) float64 {
		if has, _ := c.Agent.Site.Get(domain.Attribute(name)); has == value && c.Request.Kind == "service" {
			return c.Default + 1000
		}
		return c.Default
	}}
}

// addRack adds agents with ids such as "r1-0".
func addRack(c *alloctest.Cluster, rack string, totals ...string) {
	for i, total := range totals {
		id := allocator.AgentID(fmt.Sprint(rack, "-", i))
		agent := allocator.Agent{ID: id, Resources: res(total), Attributes: domain.MustParseAttributes("rack:" + rack)}
		c.Apply(allocator.AddAgent{Agent: agent})
	}
}

func TestAgentCostSeesTheRequestAndKeepsPackingOn(t *testing.T) {
	for kind, want := range map[string]allocator.AgentID{"batch": "r1-0", "service": "r2-1"} {
		c := alloctest.New(t, batchWith(avoiding("rack", "r1")))
		addRack(c, "r1", "cpus:2")
		addRack(c, "r2", "cpus:8;gpus:2", "cpus:8")
		addQueue(c, "training", alloctest.Tasks(alloctest.Task{Shape: "cpus:4;gpus:1", Count: 2, Runs: time.Minute}))
		addQueue(c, "team", alloctest.Tasks(alloctest.Task{Shape: "cpus:2", Kind: kind, At: 2 * time.Minute}))
		c.RunLive(time.Hour)
		assert.Equal(t, []allocator.AgentID{want}, agentsOfTasks(c, "team"), "cpus beside idle gpus stay free, for %s", kind)
	}
}

func TestAgentCostChoosesWithinTheRules(t *testing.T) {
	rack := domain.Attribute("rack")
	cases := map[string]struct {
		kind  string
		count int
		rule  domain.Rule
		want  []allocator.AgentID
	}{
		"the tightest rack by default": {"batch", 2, domain.Rule{Kind: domain.Together, Over: rack}, []allocator.AgentID{"r2-0", "r2-1"}},
		"the cheapest rack":            {"service", 2, domain.Rule{Kind: domain.Together, Over: rack}, []allocator.AgentID{"r1-0", "r1-1"}},
		"spread all the same":          {"service", 2, domain.Rule{Kind: domain.Evenly, Over: rack}, []allocator.AgentID{"r1-0", "r2-0"}},
		"a dear agent if it must":      {"service", 4, domain.Rule{Kind: domain.AtMost, Count: 1}, []allocator.AgentID{"r1-0", "r1-1", "r1-2", "r2-0"}},
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			c := alloctest.New(t, batchWith(avoiding("rack", "r2")))
			addRack(c, "r1", "cpus:1", "cpus:1", "cpus:1")
			addRack(c, "r2", "cpus:1", "cpus:1")
			addQueue(c, "team", alloctest.Tasks(alloctest.Task{Shape: "cpus:1", Count: test.count, Gang: true, Kind: test.kind}).Obeying(test.rule))
			c.RunLive(time.Minute)
			assert.ElementsMatch(t, test.want, agentsOfTasks(c, "team"))
		})
	}
}

func TestASnapshotOrATraceNeedsItsPolicyAgain(t *testing.T) {
	policy := avoiding("rack", "r1")
	var text bytes.Buffer
	recorder, err := trace.NewRecorder(&text, batchWith(policy))
	require.NoError(t, err)
	a, err := allocator.New(recorder.Config())
	require.NoError(t, err)
	for _, event := range busyEvents() {
		require.NoError(t, a.Apply(event))
	}
	require.NoError(t, recorder.Close())

	_, err = allocator.Restore(mustSnapshot(t, a), allocator.Config{})
	assert.ErrorContains(t, err, `functions of the first allocator, "AgentCost"`)
	_, err = allocator.Restore(mustSnapshot(t, a), allocator.Config{Policy: policy})
	assert.NoError(t, err)
	clone, err := a.Clone(allocator.Config{})
	require.NoError(t, err)
	assert.Equal(t, "AgentCost", clone.Config().Policy.String())

	_, err = trace.Replay(bytes.NewReader(text.Bytes()), trace.Options{})
	assert.ErrorContains(t, err, `a Policy of "AgentCost"`)
	_, err = trace.Replay(bytes.NewReader(text.Bytes()), trace.Options{Policy: policy, RestoreEvery: 1})
	assert.NoError(t, err)
}

func TestAnAgentOrderThatRankAgentWouldReplaceIsRefused(t *testing.T) {
	rank := func(allocator.AgentLoad) float64 { return 0 }
	_, err := allocator.New(allocator.Config{AgentOrder: allocator.EmptiestFirst, RankAgent: rank})
	assert.ErrorContains(t, err, `the order "emptiest" would have no effect`)
	for _, preset := range []allocator.Config{{}, allocator.Advised(), allocator.Batch()} {
		preset.RankAgent = rank
		_, err := allocator.New(preset)
		assert.NoError(t, err)
	}
	stored, err := os.ReadFile("testdata/snapshot.v2-ranked")
	require.NoError(t, err)
	restored, err := allocator.Restore(stored, allocator.Config{RankAgent: rank})
	require.NoError(t, err, "a snapshot with both, which the second release wrote, still opens")
	assert.Len(t, restored.Agents(), 1)
	recorded := `{"op":"configure","version":1,"agent_order":"emptiest","own_rank_agent":true}`
	_, err = trace.Replay(bytes.NewBufferString(recorded), trace.Options{RankAgent: rank})
	assert.NoError(t, err, "a trace with both still opens")
}
