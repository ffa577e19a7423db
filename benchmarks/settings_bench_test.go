package benchmarks

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// One iteration offers the whole cluster and declines it. The cluster has 1,000 frameworks
// in 100 nested roles, and on every tenth agent a reservation and some revocable cpus.
func BenchmarkSetting(b *testing.B) {
	agents, frameworks, role := scaled(10_000), scaled(1000), nestedRoles(100)
	quarter := resources.MustParseLimits("cpus:2;mem:521;disk:768")
	for _, c := range []struct {
		name   string
		config allocator.Config
	}{
		{"none", allocator.Config{}},
		{"max-grant", allocator.Config{MaxGrant: quarter}},
		{"cut-ranges", allocator.Config{MaxGrant: quarter, CutRanges: true}},
		{"take-turns", allocator.Config{TakeTurns: true}},
		{"weighted-random", allocator.Config{Fairness: allocator.WeightedRandom}},
		{"saturation-aware", allocator.Config{Fairness: allocator.SaturationAware}},
		{"count-idle-reservations", allocator.Config{CountIdleReservations: true}},
		{"separate-revocable", allocator.Config{SeparateRevocable: true}},
		{"fullest-first", allocator.Config{AgentOrder: allocator.FullestFirst}},
		{"emptiest-first", allocator.Config{AgentOrder: allocator.EmptiestFirst}},
		{"own-share", allocator.Config{Share: func(h allocator.Holder) float64 { return h.Held.Get("cpus").Float64() / h.Weight }}},
		{"own-agent-rank", allocator.Config{RankAgent: func(a allocator.AgentLoad) float64 { return a.Free.Quantities().Get("mem").Float64() }}},
		{"observer", allocator.Config{Observer: func(allocator.Record) {}}},
		{"advised", allocator.Advised()},
	} {
		b.Run(fmt.Sprintf("setting=%s/agents=%d", c.name, agents), func(b *testing.B) {
			d := build(b, c.config, func(d *driver) {
				for i := range frameworks {
					f := role.framework(i)
					f.Capabilities = allocator.Revocable
					d.apply(allocator.AddFramework{Framework: f})
				}
				extra := resources.MustParse("cpus:2")
				for i := range agents {
					total := usualAgent
					if i%10 == 0 {
						reserved, err := extra.ReservedTo(resources.Reservation{Role: role(i / 10 % frameworks)})
						require.NoError(b, err)
						total = resources.Sum(total, reserved, extra.AsRevocable())
					}
					d.addAgent(i, total, d.newTask(i%frameworks, role, usualTask))
				}
				d.declineRounds(1, allocator.NoFilter)
			})
			for b.Loop() {
				d.declineRounds(1, allocator.NoFilter)
			}
			require.NoError(b, d.err)
			require.GreaterOrEqual(b, d.Offers, b.N*agents)
			d.report(b)
		})
	}
}
