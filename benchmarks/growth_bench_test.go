package benchmarks

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// Growth times each call, with the cycle after it, on a contended cluster and on one of ten times the agents and
// requests. Each call is a unit of its own. Compare the sizes with benchstat -col /agents.
// AgentsNeeded, which serves the whole backlog several times over, has its own benchmark.
func BenchmarkGrowth(b *testing.B) {
	for _, agents := range []int{scaled(500), 10 * scaled(500)} {
		b.Run(fmt.Sprint("agents=", agents), func(b *testing.B) {
			c := newContended(b, agents)
			for _, trip := range roundTrips {
				b.Run("calls="+trip.name, func(b *testing.B) {
					c.b, c.spent = b, map[string]time.Duration{}
					for i := 0; b.Loop(); i++ {
						trip.run(c, i*7919%agents)
					}
					b.ReportMetric(0, "ns/op")
					for call, spent := range c.spent {
						b.ReportMetric(float64(spent)/float64(b.N), "ns/"+call)
					}
				})
			}
		})
	}
}

var (
	someDisk    = resources.MustParse("disk:1")
	diskRequest = allocator.Request{ID: "job", Framework: visitor, Shape: someDisk.Quantities(), Set: "web"}
	gpuRequest  = allocator.Request{ID: "job", Framework: frameworkID(0), Shape: resources.MustParseQuantities("gpus:4")}
)

// Each of roundTrips leaves the cluster much as it found it. It is given the number of some agent.
var roundTrips = []struct {
	name string
	run  func(c *contended, agent int)
}{
	{"waiting", func(c *contended, _ int) {
		c.sendEach(gpuRequest, allocator.CancelRequest{Framework: gpuRequest.Framework, Request: gpuRequest.ID})
	}},
	{"turnover", func(c *contended, agent int) {
		for _, al := range c.Allocator.Allocations(allocator.Selector{Agent: agentID(agent)}) {
			c.sendEach(allocator.Release{Allocations: []allocator.AllocationID{al.ID}})
			break
		}
	}},
	{"recall", func(c *contended, agent int) {
		c.apply(allocator.DeactivateAgent{Agent: agentID(agent)}) // so that nothing is known of what is possible
		c.apply(allocator.ActivateAgent{Agent: agentID(agent)})
		c.sendEach(allocator.Request{ID: "job", Framework: owner, Shape: resources.MustParseQuantities("gpus:1")})
		tasks := c.Allocator.Allocations(allocator.Selector{Framework: owner})
		require.Len(c.b, tasks, 1)
		c.sendEach(allocator.Release{Allocations: []allocator.AllocationID{tasks[0].ID}})
	}},
	{"offers", func(c *contended, _ int) {
		c.send(diskRequest)
		c.send(allocator.Rescind{Offers: []allocator.OfferID{c.takeOffers()[0].ID}})
		c.send(allocator.Decline{Offers: []allocator.OfferID{c.takeOffers()[0].ID}, Refusal: allocator.NoFilter})
		offer := c.takeOffers()[0]
		c.sendEach(allocator.Accept{
			Offers: []allocator.OfferID{offer.ID}, Operations: []allocator.Operation{offer.Placements[0].Launch("task")},
		})
		c.sendEach(allocator.Scale{Framework: visitor, Set: diskRequest.Set})
	}},
	{"replicas", func(c *contended, _ int) {
		r := replicaRequest
		r.Shape = someDisk.Quantities()
		c.send(r)
		c.sendEach(allocator.Release{Allocations: c.launchPlacements(c.takeOffers())})
	}},
	{"tasks", func(c *contended, agent int) {
		launch, ids := allocator.Launch{ID: "task", Resources: someDisk}, []allocator.AllocationID{"task"}
		c.sendEach(allocator.Claim{Framework: visitor, Tasks: []allocator.Task{{Agent: agentID(agent), Launch: launch}}})
		task, err := c.Allocator.Allocation(launch.ID)
		must(c.b, err)
		task.Priority++
		c.sendEach(allocator.UpdateAllocation{Allocation: task}, allocator.ReportSave{Allocations: ids},
			allocator.ReportReady{Allocations: ids}, allocator.Release{Allocations: ids})
	}},
	{"agents", func(c *contended, agent int) {
		a := gpuAgentAt(agent)
		c.sendEach(allocator.DeactivateAgent{Agent: a.ID}, allocator.ActivateAgent{Agent: a.ID},
			allocator.RelabelAgent{Agent: a.ID, Site: domain.Site{Hostname: a.Hostname}},
			allocator.UpdateAgent{Agent: a},
			allocator.ReregisterAgent{Agent: a, Running: c.Allocator.Allocations(allocator.Selector{Agent: a.ID})},
			allocator.Drain{Agent: a.ID}, allocator.RemoveAgent{Agent: a.ID}, allocator.AddAgent{Agent: a})
	}},
	{"resources", func(c *contended, agent int) {
		id, provider := agentID(agent), allocator.Provider{ID: "disks", Resources: someDisk}
		c.sendEach(allocator.SetDeviceFailed{Agent: id, Name: "gpus", Device: "0", Failed: true},
			allocator.SetDeviceFailed{Agent: id, Name: "gpus", Device: "0"},
			allocator.SetRevocable{Agent: id, Resources: someDisk.AsRevocable()}, allocator.SetRevocable{Agent: id},
			allocator.AddProvider{Agent: id, Provider: provider},
			allocator.UpdateProvider{Agent: id, Provider: provider},
			allocator.RemoveProvider{Agent: id, Provider: provider.ID})
	}},
	{"reservations", func(c *contended, agent int) {
		reserved := resources.MustParse("disk(visitors, ops):1")
		c.sendEach(allocator.Operate{Agent: agentID(agent), Operation: allocator.Reserve{Resources: reserved}},
			allocator.Operate{Agent: agentID(agent), Operation: allocator.Unreserve{Resources: reserved}})
	}},
	{"calendar", func(c *contended, agent int) {
		booking, window := bookingAt(c.agents), allocator.Window{Start: 1000 * time.Hour, Duration: time.Hour}
		id := agentID(agent / 10 * 10) // which has no window yet
		c.sendEach(booking, allocator.CancelBooking{Booking: booking.ID},
			allocator.SetMaintenance{Agent: id, Window: window}, allocator.ClearMaintenance{Agent: id})
	}},
	{"frameworks", func(c *contended, _ int) {
		f := requester("extra", "extras")
		c.sendEach(allocator.AddFramework{Framework: f}, allocator.UpdateFramework{Framework: f},
			allocator.Suppress{Framework: f.ID}, allocator.Unsuppress{Framework: f.ID},
			allocator.DeactivateFramework{Framework: f.ID}, allocator.ActivateFramework{Framework: f.ID},
			allocator.RemoveFramework{Framework: f.ID})
	}},
	{"team", func(c *contended, _ int) {
		team := requester(frameworkID(0), flatRoles(contendedTeams)(0))
		c.sendEach(allocator.Revive{Framework: team.ID}, allocator.UpdateFramework{Framework: team})
	}},
	{"settings", func(c *contended, agent int) {
		limits := resources.MustParseLimits(fmt.Sprint("gpus:", agent))
		c.sendEach(allocator.SetQuota{Quotas: []quota.Quota{{Role: "visitors", Limits: limits}}},
			allocator.SetWeight{Role: "visitors", Weight: float64(1 + agent)}, allocator.Pause{}, allocator.Resume{})
	}},
	{"clock", func(c *contended, _ int) { c.sendEach(allocator.Advance{By: cycleGap}) }},
	{"look", func(c *contended, _ int) {
		c.apply(allocator.SetWeight{Role: "visitors", Weight: 1}) // as there is no look without news
		c.sendEach(allocator.Advance{By: time.Minute})
	}},
	{"lookups", func(c *contended, agent int) {
		a := c.Allocator
		c.measure("Agent", func() error { return errorOf(a.Agent(agentID(agent))) })
		c.measure("Framework", func() error { return errorOf(a.Framework(visitor)) })
		c.measure("Role", func() error { return errorOf(a.Role("visitors")) })
		c.measure("Set", func() error { return errorOf(a.Set(frameworkID(0), "service0")) })
		c.list("Allocations", func() { a.Allocations(allocator.Selector{Agent: agentID(agent)}) })
		c.list("Offers", func() { a.Offers(allocator.Selector{Framework: visitor}) })
		c.list("Stats", func() { a.Stats() })
		c.list("Headroom", func() { a.Headroom() })
		c.list("NextDue", func() { a.NextDue() })
		c.list("Roles", func() { a.Roles() })
		c.list("Dues", func() { a.Dues() })
	}},
	{"questions", func(c *contended, _ int) {
		a, team, id := c.Allocator, gpuRequest.Framework, gpuRequest.ID
		c.apply(gpuRequest)
		question := allocator.Question{Framework: team, Request: id}
		reclaim := allocator.Reclaim{Framework: team, Request: id, DryRun: true}
		c.measure("Explain", func() error { return errorOf(a.Explain(question)) })
		c.measure("Reclaim", func() error { return errorOf(a.Reclaim(reclaim)) })
		c.measure("View", func() error { return errorOf(a.View(visitor, "visitors")) })
		c.apply(allocator.CancelRequest{Framework: team, Request: id})
	}},
	{"everything", func(c *contended, _ int) {
		a := c.Allocator
		c.list("Agents", func() { a.Agents() })
		c.list("Frameworks", func() { a.Frameworks() })
		c.list("Bookings", func() { a.Bookings() })
		c.list("Waiting", func() { a.Waiting() })
		c.measure("Snapshot", func() error { return errorOf(a.Snapshot()) })
		c.measure("Clone", func() error { return errorOf(a.Clone(a.Config())) })
		c.measure("CheckInvariants", a.CheckInvariants)
		c.sendEach(allocator.AllowAllAgents{})
	}},
}

func errorOf[T any](_ T, err error) error { return err }

// list is measure for a call that cannot fail.
func (c *contended) list(name string, call func()) {
	c.measure(name, func() error {
		call()
		return nil
	})
}
