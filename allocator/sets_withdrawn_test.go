package allocator_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
)

func TestTasksThatTheAllocatorWithdrawsAreNoLongerAway(t *testing.T) {
	for name, withdraw := range map[string]func(*rig, []allocator.AllocationID){
		"their gang has ended": func(r *rig, gang []allocator.AllocationID) { r.ok(r.Release(gang...)) },
		"their role is left": func(r *rig, gang []allocator.AllocationID) {
			r.ok(r.UpdateFramework(allocator.Framework{ID: "f", Roles: []string{"other"}, OnRequest: true}))
			r.ok(r.Release(gang...))
		},
	} {
		r := newRig(t, allocator.Config{})
		replica := runs("web", "f", "r", "cpus:1")
		replica.Set, replica.MaxAway = "s", 1
		r.agent("a", "cpus:2", replica)
		r.requester("f", "r")
		r.ok(r.Request(allocator.Request{
			ID: "g", Framework: "f", Role: "r", Shape: qty("cpus:1"), Gang: true, Count: 3, MinCount: 1, Set: "s",
		}))
		withdraw(r, r.take(r.offer("f a cpus:1")))

		status, err := r.Set("f", "s")
		r.ok(err)
		assert.Equal(t, allocator.SetStatus{Size: 1, Running: 1, Ready: 1}, status, name)
		r.ok(r.Drain("a", 0))
		assert.Contains(t, r.told, toldRecall("web", allocator.AgentDrained), name)
	}
}
