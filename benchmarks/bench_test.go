package benchmarks

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

var scale = flag.Float64("scale", 1, "multiply the cluster sizes of all benchmarks but Workload and AgentOrder")

// scaled keeps enough of a size for every benchmark to make sense.
func scaled(n int) int { return max(20, int(float64(n)**scale)) }

// build returns the driver of a cluster that setUp has made, with nothing counted or timed yet.
func build(b *testing.B, config allocator.Config, setUp func(*driver)) *driver {
	b.Helper()
	d, err := newDriver(config)
	require.NoError(b, err)
	setUp(d)
	require.NoError(b, d.err)
	d.Result = Result{Allocator: d.Allocator}
	return d
}

// must is require.NoError without its cost, for timed loops.
func must(b *testing.B, err error) {
	if err != nil {
		b.Helper()
		b.Fatal(err)
	}
}

func BenchmarkWorkload(b *testing.B) {
	for _, w := range Standard() {
		b.Run(w.Name(), func(b *testing.B) { w.Benchmark(b, allocator.Config{}) })
	}
}

// Compare the two with benchstat -col /order.
func BenchmarkAgentOrder(b *testing.B) {
	for _, w := range Standard() {
		for _, order := range []allocator.AgentOrder{allocator.IDOrder, allocator.RandomOrder} {
			b.Run(fmt.Sprintf("%s/order=%v", w.Name(), order), func(b *testing.B) {
				w.Benchmark(b, allocator.Config{AgentOrder: order})
			})
		}
	}
}

// A cycle in which nothing has changed, for three reasons to have nothing to offer.
func BenchmarkIdleCycle(b *testing.B) {
	const frameworks = 100
	agents, role := scaled(50_000), flatRoles(frameworks)
	for _, c := range []struct {
		why   string
		setUp func(*driver)
	}{
		{"all-offered", func(*driver) {}},
		{"all-refused", func(d *driver) { d.declineRounds(frameworks, forGood) }},
		{"all-at-limit", func(d *driver) {
			for i := range frameworks {
				status, err := d.Allocator.Role(role(i))
				require.NoError(b, err)
				var limits resources.Limits
				for name := range usualAgent.Quantities().All() {
					limits = limits.With(name, status.Consumed.Get(name))
				}
				d.apply(allocator.SetQuota{Quotas: []quota.Quota{{Role: role(i), Limits: limits}}})
			}
		}},
	} {
		b.Run(fmt.Sprintf("why=%s/agents=%d", c.why, agents), func(b *testing.B) {
			d := build(b, allocator.Config{}, func(d *driver) {
				d.addUsualCluster(agents, frameworks, role)
				c.setUp(d)
				d.cycle()
				d.cycleAfter(0) // which ends the turns of a slow beat
				d.cycleAfter(0)
			})
			require.Equal(b, c.why == "all-offered", d.Allocator.Stats().OutstandingOffers > 0)
			b.ReportAllocs()
			for b.Loop() {
				if d.Allocator.Allocate() != 0 {
					b.Fatal("an idle cycle made offers")
				}
			}
		})
	}
}
