package benchmarks

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
)

// A borrower has the whole cluster, and its owner makes one request for each agent. So there are as many plans at once.
func BenchmarkManyPlans(b *testing.B) {
	onePerHost := []domain.Rule{{Kind: domain.AtMost, Count: 1}}
	for _, kind := range []struct {
		name    string
		request allocator.Request
	}{
		{"plain", allocator.Request{}},
		{"unlike", allocator.Request{Kind: "each its own"}},
		{"protected", allocator.Request{Protected: true}},
		{"one-set", allocator.Request{Set: "service", Rules: onePerHost}},
	} {
		for _, agents := range []int{scaled(200), 10 * scaled(200)} {
			b.Run(fmt.Sprintf("requests=%s/agents=%d", kind.name, agents), func(b *testing.B) {
				benchmarkPlans(b, agents, kind.request)
			})
		}
	}
}

// benchmarkPlans reports three steps apart: the cycles that recall all loans, a listing, and the cycle that starts all.
func benchmarkPlans(b *testing.B, agents int, like allocator.Request) {
	spent := map[string]time.Duration{}
	step := func(name string, do func()) {
		began := time.Now()
		do()
		spent[name] += time.Since(began)
	}
	for b.Loop() {
		d, loans := lentCluster(b, agents, like)
		step("recall", func() { d.recallAll(b, agents) })
		step("list", func() { require.Len(b, d.Allocator.Waiting(), agents) })
		d.release(loans)
		step("start", func() { require.Equal(b, agents, d.cycle()) })
	}
	for name, total := range spent {
		b.ReportMetric(1000*total.Seconds()/float64(b.N), "ms/"+name)
	}
}

// lentCluster has a loan on each agent, and as many requests of their owner that are like one.
// If that has a Kind, each gets another.
func lentCluster(b *testing.B, agents int, like allocator.Request) (_ *driver, loans []allocator.AllocationID) {
	borrower := allocator.Framework{ID: "borrower", Roles: []string{"borrower"}, OnRequest: true, Capabilities: allocator.Revocable}
	owner := allocator.Framework{ID: "owner", Roles: []string{"owner"}, OnRequest: true}
	like.Framework, like.Shape = owner.ID, fullAgent.Quantities()
	d := build(b, allocator.Batch(), func(d *driver) {
		d.addEmptyAgents(agents, fullAgent)
		d.apply(allocator.SetQuota{Quotas: []quota.Quota{{Role: "owner", Guarantees: like.Shape.Times(agents)}}})
		d.apply(allocator.AddFramework{Framework: borrower})
		d.apply(allocator.AddFramework{Framework: owner})
		d.apply(allocator.Request{ID: "job", Framework: borrower.ID, Shape: like.Shape, Count: agents, Revocable: true})
		d.cycle()
		loans = d.launchPlacements(d.takeOffers())
		for i := range agents {
			like.ID = allocator.RequestID(fmt.Sprint("task", i))
			if like.Kind != "" {
				like.Kind = string(like.ID)
			}
			d.apply(like)
		}
	})
	return d, loans
}

// recallAll runs cycles until that many tasks have been recalled.
func (d *driver) recallAll(b *testing.B, tasks int) {
	for i := 0; i < tasks && d.Allocator.Stats().Recalls < uint64(tasks); i++ {
		d.cycle()
	}
	require.NoError(b, d.err)
	require.EqualValues(b, tasks, d.Allocator.Stats().Recalls)
}
