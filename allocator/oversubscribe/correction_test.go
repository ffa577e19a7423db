package oversubscribe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

func TestDefaultThrottlesLiftsAndEvicts(t *testing.T) {
	h := newHost(t, allocator.Config{}, Config{})
	h.addAgent("a", firm("x", machine), borrower("b", "cpus:8;mem:4000"))
	assert.Equal(t, []string{"throttle b to 6.9 cpus: cpu pressure"}, h.observe("a", usage{"x": {CPUs: 7.5}, "b": {CPUs: 8}}))
	var told []string
	for range 3 {
		h.advance(5 * time.Minute)
		told = append(told, h.observe("a", usage{"x": {CPUs: 1}, "b": {CPUs: 6.9}})...)
	}
	assert.Equal(t, []string{"unthrottle b: pressure eased"}, told)
	assert.Equal(t, []string{"evict b: memory pressure"}, h.observe("a", usage{"x": {CPUs: 1, Mem: 12000}, "b": {CPUs: 1, Mem: 4000}}))
}

func TestOnlyAllowedAndNewCorrectionsAreReported(t *testing.T) {
	mixed := firm("mixed", "cpus:1")
	mixed.Resources = mixed.Resources.Add(resources.MustParse("mem:1").AsRevocable())
	s := &script{corrections: []revocable.Correction{
		evict("x"), limit("x", 1), evict("unknown"), evict("elsewhere"), limit("b", 0), limit("b", -1),
		{Allocation: "b", Action: "pause"}, {Allocation: "b", Action: revocable.Unthrottle},
		limit("b", 1), limit("b", 1), evict("mixed"), evict("mixed"),
	}}
	h := newHost(t, allocator.Config{}, s.config())
	h.addAgent("a", firm("x", "cpus:4"), borrower("b", "cpus:2"), mixed)
	h.addAgent("other", borrower("elsewhere", "cpus:2"))
	assert.Equal(t, []string{"throttle b to 1 cpus: test", "evict mixed: test"}, h.observe("a", nil))
}

func TestAnUnheededEvictionIsRepeatedSlowly(t *testing.T) {
	h := newHost(t, allocator.Config{}, Config{
		NewController: func(allocator.AgentID) revocable.Controller { return revocable.LoadController{Load5: 10} },
	})
	h.addAgent("a", borrower("b", "cpus:1"))
	var times []time.Duration
	h.react = func(Correction) { times = append(times, h.alloc.Now()) }
	for range 12 {
		require.NoError(t, h.loop.Observe(Sample{Agent: "a", Load5: 11}))
		h.advance(time.Minute)
	}
	assert.Equal(t, []time.Duration{0, 5 * time.Minute, 10 * time.Minute}, times)
}

func TestAGroupIsEvictedOnAllAgentsOnce(t *testing.T) {
	s := &script{corrections: []revocable.Correction{evict("here"), evict("there")}}
	h := newHost(t, allocator.Config{}, s.config())
	valuable := grouped("batch", borrower("there", "cpus:1"))
	valuable.Priority = 7
	h.addAgent("a", grouped("batch", borrower("here", "cpus:1")), grouped("rival", borrower("namesake", "cpus:1")))
	h.addAgent("b", valuable)
	assert.Equal(t, []string{"evict here: test", "evict there: group evicted"}, h.observe("a", nil))
	here, namesake := s.seen.Allocations[0], s.seen.Allocations[1]
	assert.Equal(t, 7, here.Priority, "a group is as valuable as its best member")
	assert.NotEqual(t, here.Group, namesake.Group)
	assert.Empty(t, h.observe("b", nil))
}

func TestAGroupWithFirmWorkElsewhereIsThrottledButNotEvicted(t *testing.T) {
	s := &script{corrections: []revocable.Correction{evict("worker"), limit("worker", 1)}}
	h := newHost(t, allocator.Config{}, s.config())
	h.addAgent("a", grouped("batch", borrower("worker", "cpus:2")))
	h.addAgent("b", grouped("batch", firm("driver", "cpus:1")))
	assert.Equal(t, []string{"throttle worker to 1 cpus: test"}, h.observe("a", nil))
	assert.True(t, s.seen.Allocations[0].Protected)

	require.NoError(t, h.alloc.Release("driver"))
	assert.Equal(t, []string{"evict worker: test"}, h.observe("a", nil))
}

func TestAReusedIDIsCorrectedAnew(t *testing.T) {
	s := lending("cpus:4")
	s.corrections = []revocable.Correction{limit("b", 1), evict("b")}
	h := newHost(t, allocator.Config{}, s.config())
	h.addAgent("a", borrower("b", "cpus:2"))
	h.addBatch()
	first := h.observe("a", nil)

	h.advance(time.Second)
	require.NoError(t, h.alloc.Release("b"))
	again := allocator.Task{Agent: "a", Launch: allocator.Launch{ID: "b", Resources: borrower("b", "cpus:2").Resources}}
	require.NoError(t, h.alloc.Claim(allocator.Claim{Framework: "batch", Tasks: []allocator.Task{again}}))
	s.corrections = s.corrections[1:]
	assert.Equal(t, first, h.observe("a", nil))

	require.NoError(t, h.alloc.Release("b"))
	h.observe("a", nil)
	assert.Empty(t, h.loop.agents["a"].throttles)
}
