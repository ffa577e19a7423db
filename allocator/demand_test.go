package allocator_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// A copy remembers no verdict on what is possible, so its dues are those from scratch.
func TestDuesFollowEachChangeOfAnAgent(t *testing.T) {
	random, changes := rand.New(rand.NewPCG(1, 0)), 0
	r := newRig(t, allocator.Advised())
	for i := range 6 {
		r.agent(allocator.AgentID(fmt.Sprint("a", i)), "cpus:8")
	}
	for name, request := range map[string]allocator.Request{
		"large":  {Shape: qty("cpus:9")},
		"pinned": {Shape: qty("cpus:2"), Constraints: constraintOn(t, domain.Hostname, domain.Equals, "h")},
		"apart":  {Shape: qty("cpus:2"), Gang: true, Count: 3, Rules: []domain.Rule{onePerHost}},
	} {
		request.ID, request.Framework = "q", allocator.FrameworkID(name)
		r.requester(request.Framework, name)
		r.ok(r.Request(request))
	}
	before := r.Dues()
	for step := range 500 {
		agent := allocator.Agent{
			ID:        allocator.AgentID(fmt.Sprint("a", random.IntN(6))),
			Hostname:  drawFrom(random, "h", "", "", ""),
			Resources: res(drawFrom(random, "cpus:1", "cpus:8", "cpus:8", "cpus:16")),
		}
		r.ok(r.Apply(drawFrom[allocator.Event](random, allocator.UpdateAgent{Agent: agent},
			allocator.DeactivateAgent{Agent: agent.ID}, allocator.ActivateAgent{Agent: agent.ID})))
		fresh, err := r.Clone(allocator.Config{})
		r.ok(err)
		dues := r.Dues()
		require.True(t, maps.EqualFunc(fresh.Dues(), dues, resources.Quantities.Equal), "step %d", step)
		if !maps.EqualFunc(before, dues, resources.Quantities.Equal) {
			changes++
		}
		before = dues
	}
	assert.Greater(t, changes, 100, "steps that change a due")
}
