package benchmarks

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// Each event is timed on two clusters, one with ten times the agents, frameworks and roles
// of the other. Every agent has a task, a filter and an offer, so what an event touches is the
// same in both. Compare them with benchstat -col /agents.
func BenchmarkEvent(b *testing.B) {
	agent := allocator.Agent{ID: "extra", Resources: usualAgent}
	task := allocator.Allocation{ID: "extra", Framework: frameworkID(0), Role: "r00000", Resources: usualTask}
	addAgent := allocator.AddAgent{Agent: agent, Running: []allocator.Allocation{task}}
	removeAgent := allocator.RemoveAgent{Agent: agent.ID}
	addFramework := allocator.AddFramework{Framework: allocator.Framework{ID: "extra", Roles: []string{"extra"}}}
	removeFramework := allocator.RemoveFramework{Framework: "extra"}
	setQuota := allocator.SetQuota{Quotas: []quota.Quota{{
		Role: "r00000", Guarantees: resources.MustParseQuantities("cpus:1"), Limits: resources.MustParseLimits("cpus:1000000"),
	}}}

	for _, c := range []struct {
		name                 string
		before, timed, after allocator.Event
	}{
		{"add-agent", nil, addAgent, removeAgent},
		{"remove-agent", addAgent, removeAgent, nil},
		{"add-framework", nil, addFramework, removeFramework},
		{"remove-framework", addFramework, removeFramework, nil},
		{"set-quota", nil, setQuota, allocator.SetQuota{Quotas: []quota.Quota{{Role: "r00000"}}}},
		{"set-weight", nil, allocator.SetWeight{Role: "r00000", Weight: 2}, allocator.SetWeight{Role: "r00000", Weight: 1}},
	} {
		atTwoSizes(b, c.name, func(b *testing.B, agents int) {
			d := build(b, allocator.Config{}, func(d *driver) {
				d.addLargeCluster(agents, agents*3/25)
				d.declineRounds(1, forGood)
				d.cycle()
			})
			for b.Loop() {
				if c.before != nil {
					must(b, d.Allocator.Apply(c.before))
				}
				d.apply(c.timed)
				if c.after != nil {
					must(b, d.Allocator.Apply(c.after))
				}
			}
			require.NoError(b, d.err)
			b.ReportMetric(float64(d.EventTime)/float64(b.N), "ns/op")
		})
	}
	atTwoSizes(b, "revive", benchmarkRevive)
}

func atTwoSizes(b *testing.B, event string, benchmark func(b *testing.B, agents int)) {
	for _, agents := range []int{scaled(5000), 10 * scaled(5000)} {
		b.Run(fmt.Sprintf("event=%s/agents=%d", event, agents), func(b *testing.B) { benchmark(b, agents) })
	}
}

// benchmarkRevive revives each framework in turn, when it has some eight filters to drop.
func benchmarkRevive(b *testing.B, agents int) {
	frameworks := agents * 3 / 25
	d := build(b, allocator.Config{}, func(d *driver) { d.addLargeCluster(agents, frameworks) })
	var spent time.Duration
	for i := 0; b.Loop(); i++ {
		if i%frameworks == 0 {
			d.declineRounds(1, forGood)
		}
		id, began := frameworkID(i%frameworks), time.Now()
		must(b, d.Allocator.Revive(id))
		spent += time.Since(began)
	}
	require.NoError(b, d.err)
	b.ReportMetric(float64(spent)/float64(b.N), "ns/op")
}
