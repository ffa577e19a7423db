package benchmarks

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// addHalls adds empty agents in racks of 40, blocks of 25 racks and three zones, and a framework that works on request.
func (d *driver) addHalls(agents int) {
	for i := range agents {
		d.apply(allocator.AddAgent{Agent: allocator.Agent{
			ID: agentID(i), Resources: resources.MustParse("cpus:16;mem:65536;ports:[8000-9000]"),
			Attributes: domain.MustParseAttributes(fmt.Sprintf("rack:r%d;block:b%d", i/40, i/1000)),
			Domain:     domain.Domain{Region: "r", Zone: fmt.Sprint("z", 3*i/agents)},
		}})
	}
	d.apply(allocator.AddFramework{Framework: allocator.Framework{ID: "f", Roles: []string{"r"}, OnRequest: true}})
}

// One iteration is the whole life of a request: it is made, placed, launched and released. Every agent has room, which is
// the dearest case. A set "db" has 100 tasks running, and so has the request's own, unless it is to be together.
func BenchmarkRules(b *testing.B) {
	rack, block := domain.Attribute("rack"), domain.Attribute("block")
	for _, c := range []struct {
		name  string
		tasks int
		rules []domain.Rule
	}{
		{"none", 1, nil},
		{"gang", 32, nil},
		{"together", 32, []domain.Rule{{Kind: domain.Together, Over: rack}}},
		{"rack_then_block", 256, []domain.Rule{{Kind: domain.PreferTogether, Over: rack}, {Kind: domain.Together, Over: block}}},
		{"evenly_zones", 1, []domain.Rule{{Kind: domain.Evenly, Over: domain.Zone}}},
		{"evenly_racks", 1, []domain.Rule{{Kind: domain.Evenly, Over: rack}}},
		{"evenly_hosts", 1, []domain.Rule{{Kind: domain.Evenly}}},
		{"at_most", 1, []domain.Rule{{Kind: domain.AtMost, Count: 1}}},
		{"with", 1, []domain.Rule{{Kind: domain.With, Set: "db"}}},
		{"away_from", 1, []domain.Rule{{Kind: domain.AwayFrom, Over: rack, Set: "db"}}},
	} {
		b.Run(c.name, func(b *testing.B) {
			request := allocator.Request{
				ID: "q", Framework: "f", Shape: resources.MustParseQuantities("cpus:4;mem:1024"), Count: c.tasks, Gang: c.tasks > 1, Rules: c.rules,
			}
			d := build(b, allocator.Advised(), func(d *driver) {
				agents := scaled(10_000)
				d.addHalls(agents)
				d.apply(allocator.Request{ID: "db", Framework: "f", Shape: request.Shape, Count: agents / 100, Rules: []domain.Rule{{Kind: domain.Evenly, Over: rack}}})
				if running := request; !request.Gang {
					running.Count = agents / 100
					d.apply(running)
				}
				for range 2 {
					d.cycle()
					d.launchPlacements(d.takeOffers())
				}
			})
			for b.Loop() {
				d.apply(request)
				d.cycle()
				started := d.launchPlacements(d.takeOffers())
				if len(started) != c.tasks {
					b.Fatalf("%d tasks started: %v", len(started), d.err)
				}
				d.release(started)
			}
			must(b, d.err)
			d.report(b)
		})
	}
}

// One iteration drains an agent with a replica of a set that has one on every tenth agent, and replaces that.
func BenchmarkDrainWithinBudget(b *testing.B) {
	agents := scaled(10_000)
	web := allocator.Request{
		ID: "web", Framework: "f", Shape: resources.MustParseQuantities("cpus:4"), Exact: resources.MustParse("ports:[8080]"), Count: agents / 10, MaxAway: 1,
	}
	var running []allocator.AllocationID
	d := build(b, allocator.Advised(), func(d *driver) {
		d.addHalls(agents)
		d.apply(web)
		d.cycle()
		running = d.launchPlacements(d.takeOffers())
	})
	web.Count = 1
	for b.Loop() {
		oldest, err := d.Allocator.Allocation(running[0])
		must(b, err)
		d.apply(allocator.Drain{Agent: oldest.Agent})
		d.release(running[:1])
		d.apply(web)
		d.cycle()
		running = append(running[1:], d.launchPlacements(d.takeOffers())...)
		d.apply(allocator.ActivateAgent{Agent: oldest.Agent})
	}
	must(b, d.err)
	require.Len(b, running, agents/10)
}

func BenchmarkAgentsNeeded(b *testing.B) {
	agents := scaled(10_000)
	d := build(b, allocator.Advised(), func(d *driver) {
		d.addHalls(agents)
		d.apply(allocator.Request{ID: "q", Framework: "f", Shape: resources.MustParseQuantities("cpus:16"), Count: agents + agents/10})
		d.cycle()
		d.launchPlacements(d.takeOffers())
	})
	for b.Loop() {
		counts, err := d.Allocator.AgentsNeeded(allocator.Agent{Resources: resources.MustParse("cpus:16")})
		must(b, err)
		require.Equal(b, []int{agents / 10}, counts)
	}
}
