package benchmarks

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// One iteration plans room for 200 tasks, each of half an agent, in a full cluster with eight tasks on each agent.
func BenchmarkReclaim(b *testing.B) {
	agents := scaled(2000)
	tasks := agents / 10
	shape := quarterTask.Quantities().Times(2)
	for _, c := range []struct {
		name                     string
		isGuaranteed, isGang     bool
		groupSize, hopelessRoles int
	}{
		{name: "guarantee", isGuaranteed: true},
		{name: "fair-share"},
		{name: "gang", isGuaranteed: true, isGang: true},
		{name: "groups", isGuaranteed: true, groupSize: agents / 4},
		{name: "gang-among-groups", isGuaranteed: true, isGang: true, groupSize: agents / 4},
		{name: "hopeless-roles", isGuaranteed: true, hopelessRoles: agents / 20},
	} {
		b.Run(fmt.Sprintf("case=%s/agents=%d", c.name, agents), func(b *testing.B) {
			d := build(b, allocator.Advised(), func(d *driver) {
				d.addVictims(agents, c.groupSize)
				// Each agent has tasks that a guarantee protects, so no whole one can be had.
				for i := range c.hopelessRoles {
					d.addClaimant(fmt.Sprint("hopeless", i), allocator.Request{Shape: fullAgent.Quantities(), Count: 1}, true)
				}
				d.addClaimant("needy", allocator.Request{Shape: shape, Count: tasks, Gang: c.isGang}, c.isGuaranteed)
				d.cycle()
			})
			var plan allocator.ReclaimPlan
			for b.Loop() {
				plan, d.err = d.Allocator.Reclaim(allocator.Reclaim{DryRun: true})
				must(b, d.err)
			}
			var room resources.Quantities
			for _, kept := range plan.Room {
				room = room.Add(kept)
			}
			require.Equal(b, shape.Times(tasks).String(), room.String(), plan.Reason)
			b.ReportMetric(float64(len(plan.Victims)), "victims")
		})
	}
}

// One iteration is a borrower's request and its cycle, while an owner waits for a loan to leave each of the other agents.
// The free agent is not lent meanwhile, and each budget of the cycle must find that out from all those plans.
func BenchmarkBorrowBesideRecalls(b *testing.B) {
	atATenthToo(b, "owner=firm", func(b *testing.B, agents int) {
		borrower := allocator.Framework{ID: "borrower", Roles: []string{"borrower"}, OnRequest: true, Capabilities: allocator.Revocable}
		whole := allocator.Request{ID: "job", Framework: borrower.ID, Shape: fullAgent.Quantities(), Count: agents, Revocable: true}
		d := build(b, allocator.Batch(), func(d *driver) {
			d.addEmptyAgents(agents, fullAgent)
			d.apply(allocator.AddFramework{Framework: borrower})
			d.apply(whole)
			d.cycle()
			d.launchPlacements(d.takeOffers())
			d.addClaimant("owner", allocator.Request{Shape: whole.Shape, Count: agents}, true)
			for i := 0; i < agents && d.Allocator.Stats().Recalls < uint64(agents); i++ {
				d.cycle()
			}
			d.addAgent(agents, smallTask)
		})
		small := allocator.Request{ID: "small", Framework: borrower.ID, Shape: smallTask.Quantities(), Revocable: true}
		for b.Loop() {
			d.apply(small)
			d.cycleAfter(0)
			d.apply(allocator.CancelRequest{Framework: borrower.ID, Request: small.ID})
		}
		require.NoError(b, d.err)
		require.Zero(b, d.Offers)
		require.EqualValues(b, agents, d.Allocator.Stats().Recalls)
	})
}

// addVictims fills agents with the tasks of four roles, the first of which is guaranteed all that it has.
// If groupSize is above zero, each group has a task on that many agents.
func (d *driver) addVictims(agents, groupSize int) {
	const frameworks, tasksPerAgent = 4, 8
	role, eighth := flatRoles(frameworks), resources.MustParse("cpus:2;mem:8192")
	d.addRequesters(role, 0, frameworks)
	for i := range agents {
		tasks := make([]allocator.Allocation, tasksPerAgent)
		for j := range tasks {
			tasks[j] = d.newTask(j%frameworks, role, eighth)
			if groupSize > 0 {
				tasks[j].Group = fmt.Sprint("group", j, "-", i/groupSize)
			}
		}
		d.addAgent(i, fullAgent, tasks...)
	}
	held := eighth.Quantities().Times(agents * tasksPerAgent / frameworks)
	d.apply(allocator.SetQuota{Quotas: []quota.Quota{{Role: role(0), Guarantees: held}}})
}

// addClaimant adds a role with one framework and one request.
func (d *driver) addClaimant(role string, request allocator.Request, isGuaranteed bool) {
	request.ID, request.Framework = "job", allocator.FrameworkID(role)
	if isGuaranteed {
		d.apply(allocator.SetQuota{Quotas: []quota.Quota{{Role: role, Guarantees: request.Shape.Times(request.Count)}}})
	}
	d.apply(allocator.AddFramework{Framework: allocator.Framework{ID: request.Framework, Roles: []string{role}, OnRequest: true}})
	d.apply(request)
}
