package allocator_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// heapAfterCollecting returns the live heap. Interned identities go in a cleanup after one
// collection, and their table entries in the next, so it collects until the heap stops falling.
func heapAfterCollecting() int64 {
	var stats runtime.MemStats
	least := int64(1 << 62)
	for unchanged := 0; unchanged < 3; unchanged++ {
		runtime.GC()
		runtime.Gosched()
		if runtime.ReadMemStats(&stats); int64(stats.HeapAlloc) < least {
			least, unchanged = int64(stats.HeapAlloc), 0
		}
	}
	return least
}

func TestMemoryReturnsWhenAgentsRolesAndLabelsGo(t *testing.T) {
	const agents = 4000
	a, err := allocator.New(allocator.Config{})
	require.NoError(t, err)
	empty := heapAfterCollecting()
	for i := range agents {
		name := fmt.Sprint("n", i)
		reserved, err := resources.MustParse("cpus:1").ReservedTo(resources.Reservation{
			Role: "org/" + name, Dynamic: true, Labels: []resources.Label{{Key: "id", Value: name}},
		})
		require.NoError(t, err)
		require.NoError(t, a.AddAgent(allocator.Agent{ID: allocator.AgentID(name), Resources: reserved.Add(resources.MustParse("mem:1"))}))
		if i%20 == 0 {
			require.NoError(t, a.AddFramework(allocator.Framework{ID: allocator.FrameworkID(name), Roles: []string{"org/" + name}}))
		}
	}
	require.GreaterOrEqual(t, a.Allocate(), agents)
	full := heapAfterCollecting()

	for _, agent := range a.Agents() {
		require.NoError(t, a.RemoveAgent(agent.ID))
	}
	for _, framework := range a.Frameworks() {
		require.NoError(t, a.RemoveFramework(framework.ID))
	}
	assert.Less(t, heapAfterCollecting()-empty, (full-empty)/50)
	assert.Empty(t, a.Roles())
}

func TestCycleWithNothingChangedDoesNotAllocate(t *testing.T) {
	for name, settle := range map[string]func(*testing.T, *allocator.Allocator){
		"all on offer": func(t *testing.T, a *allocator.Allocator) { require.Equal(t, 20, a.Allocate()) },
		"all refused": func(t *testing.T, a *allocator.Allocator) {
			for a.Allocate() > 0 {
				for _, offer := range a.Offers(allocator.Selector{}) {
					require.NoError(t, a.Decline(allocator.RefuseFor(time.Hour), offer.ID))
				}
			}
		},
		"all at their limit": func(t *testing.T, a *allocator.Allocator) {
			require.NoError(t, a.SetQuota(quota.Quota{Role: "org", Limits: resources.MustParseLimits("cpus:3")}))
			a.Allocate()
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, err := allocator.New(allocator.Config{})
			require.NoError(t, err)
			for i := range 20 {
				name := fmt.Sprint("n", i)
				require.NoError(t, a.AddAgent(allocator.Agent{ID: allocator.AgentID(name), Resources: resources.MustParse("cpus:2;ports:[1-9]")}))
				require.NoError(t, a.AddFramework(allocator.Framework{ID: allocator.FrameworkID(name), Roles: []string{"org/" + name}}))
			}
			settle(t, a)
			offers := 0
			assert.Zero(t, testing.AllocsPerRun(10, func() { offers += a.Allocate() }))
			assert.Zero(t, offers)
		})
	}
}
