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
		edit     editLoan
	}{
		"one request":                   {requests: 1, each: job{Count: 400}},
		"like requests":                 {requests: 400, each: job{Count: 1}},
		"gangs":                         {requests: 50, each: job{Count: 8, Gang: true}},
		"replicas, one for each host":   {requests: 100, each: job{Count: 1, Set: "service", Rules: onePerHost}},
		"past a set that can spare one": {requests: 1, each: job{Count: 400}, edit: withBudgetButOnEachFourth},
		"reservations":                  {requests: 1, each: job{Count: 480}, edit: reservedOnEachFourth},
	} {
		t.Run(name, func(t *testing.T) {
			a := lentGPUs(t, c.edit)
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

// editLoan changes a task of the nth agent, and perhaps that agent.
type editLoan func(nth int, agent *allocator.Agent, loan *allocator.Allocation)

func withBudgetButOnEachFourth(nth int, _ *allocator.Agent, loan *allocator.Allocation) {
	if nth%4 > 0 {
		loan.Set, loan.MaxAway = "service", 1
	}
}

func reservedOnEachFourth(nth int, agent *allocator.Agent, loan *allocator.Allocation) {
	if nth%4 == 0 {
		agent.Resources = res("gpus(owner):8")
		loan.Resources, loan.Borrowed = res("gpus{REV}:1"), res("gpus(owner):1")
	}
}

// lentGPUs has 240 agents of 8 GPUs, with a recallable task on each GPU. The role "owner" is guaranteed 400.
func lentGPUs(t *testing.T, edit editLoan) *allocator.Allocator {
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
			if edit != nil {
				edit(i, &agent, &loans[gpu])
			}
		}
		require.NoError(t, a.AddAgent(agent, loans...))
	}
	require.NoError(t, a.SetQuota(quota.Quota{Role: "owner", Guarantees: qty("gpus:400")}))
	return a
}
