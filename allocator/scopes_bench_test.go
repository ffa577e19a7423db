package allocator_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

// BenchmarkTurnoverInATeam is the end of one job, the arrival of another and a cycle, with a backlog. The team has 100
// users on 1,000 agents of 8 gpus, and is guaranteed half of those. Every tenth user has a cap of 8.
func BenchmarkTurnoverInATeam(b *testing.B) {
	for _, c := range []teamCase{
		{name: "NoScope", priorities: 3},
		{name: "Scope", priorities: 3, scopes: []string{"team"}},
		{name: "ScopeOfDistinctPriorities", priorities: 1 << 30, scopes: []string{"team"}},
		{name: "Protected", priorities: 3, isProtected: true},
	} {
		for _, waiting := range []int{2_000, 20_000} {
			b.Run(fmt.Sprint(c.name, "/", waiting), func(b *testing.B) { c.turnOver(b, waiting) })
		}
	}
}

type teamCase struct {
	name        string
	priorities  int
	scopes      []string
	isProtected bool
}

func (c teamCase) turnOver(b *testing.B, waiting int) {
	const agents, users = 1000, 100
	q := &backlog{tb: b, random: rand.New(rand.NewPCG(1, 0))}
	config := allocator.Batch()
	config.PriorityScopes = c.scopes
	config.OnOffers = func(_ allocator.FrameworkID, offers []allocator.Offer) { q.offers = append(q.offers, offers...) }
	var err error
	q.Allocator, err = allocator.New(config)
	require.NoError(b, err)
	q.addAgents(agents)
	require.NoError(b, q.SetQuota(quotaFor("team", "gpus:4000", "")))
	for i := range users {
		role := fmt.Sprint("team/u", i)
		user := allocator.Framework{ID: allocator.FrameworkID(fmt.Sprint("u", i)), Roles: []string{role}, OnRequest: true}
		require.NoError(b, q.AddFramework(user))
		if i%10 == 0 {
			require.NoError(b, q.SetQuota(quotaFor(role, "", "gpus:8")))
		}
	}
	shape := qty("cpus:32;gpus:4")
	submit := func() {
		q.jobs++
		require.NoError(b, q.Request(allocator.Request{
			ID: allocator.RequestID(fmt.Sprint("j", q.jobs)), Shape: shape, Protected: c.isProtected,
			Framework: allocator.FrameworkID(fmt.Sprint("u", q.random.IntN(users))), Priority: q.random.IntN(c.priorities),
		}))
	}
	var running []allocator.AllocationID
	launch := func() {
		before := q.tasks
		q.launch()
		for _, o := range q.offers {
			for _, p := range o.Placements {
				before++
				running = append(running, allocator.AllocationID(fmt.Sprint(p.Request, "/", before)))
			}
		}
	}
	for range 2*agents + waiting {
		submit()
	}
	launch()
	for b.Loop() {
		require.NoError(b, q.Release(running[0]))
		running = running[1:]
		submit()
		launch()
	}
}
