package allocator_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/quota"
)

// The cluster is too large to be searched whole, so each recall looks at a few agents. Those must not be the same each time.
func TestALargeClusterRecallsAllLoansOfAnOwnerWithoutWaitingForALook(t *testing.T) {
	t.Parallel()
	onePerHost := []domain.Rule{{Kind: domain.AtMost, Count: 1}}
	for name, c := range map[string]struct {
		requests int
		each     job
	}{
		"one request":         {1, job{Count: 400}},
		"like requests":       {400, job{Count: 1}},
		"gangs":               {50, job{Count: 8, Gang: true}},
		"replicas, one apart": {100, job{Count: 1, Set: "service", Rules: onePerHost}},
	} {
		t.Run(name, func(t *testing.T) {
			a := lentGPUs(t)
			c.each.Framework, c.each.Shape = "owner", qty("gpus:1")
			for i := range c.requests {
				c.each.ID = allocator.RequestID(fmt.Sprint("job", i))
				require.NoError(t, a.Request(c.each))
			}
			tasks := uint64(c.requests * c.each.Count)
			for cycles := 0; cycles < 30 && a.Stats().Recalls < tasks; cycles++ {
				a.Allocate()
			}
			assert.Equal(t, tasks, a.Stats().Recalls)
			require.NoError(t, a.CheckInvariants())
		})
	}
}

// lentGPUs has 240 agents of 8 GPUs, with a recallable task on each GPU. The role "owner" is guaranteed 400.
func lentGPUs(t *testing.T) *allocator.Allocator {
	t.Helper()
	a, err := allocator.New(allocator.Batch())
	require.NoError(t, err)
	require.NoError(t, a.AddFramework(allocator.Framework{ID: "owner", Roles: []string{"owner"}, OnRequest: true}))
	for i := range 240 {
		agent := allocator.Agent{ID: allocator.AgentID(fmt.Sprint("a", i)), Resources: res("gpus:8")}
		loans := make([]allocator.Allocation, 8)
		for gpu := range loans {
			loans[gpu] = allocator.Allocation{
				ID: allocator.AllocationID(fmt.Sprint(agent.ID, "/", gpu)), Framework: "borrower", Role: "borrower",
				Resources: res("gpus:1"), Recallable: true,
			}
		}
		require.NoError(t, a.AddAgent(agent, loans...))
	}
	require.NoError(t, a.SetQuota(quota.Quota{Role: "owner", Guarantees: qty("gpus:400")}))
	return a
}
