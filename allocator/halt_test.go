package allocator_test

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

// withPolicy returns a config in which one policy function, by name, calls visit before it answers.
func withPolicy(name string, visit func()) allocator.Config {
	preempting := allocator.Config{PreemptForFairShare: true}
	switch name {
	case "Policy.RequestOrder":
		preempting.Policy.RequestOrder = func(r allocator.Arrival) time.Duration { visit(); return r.Default }
		return preempting
	case "Policy.VictimCost":
		preempting.Policy.VictimCost = func(v allocator.Victim) float64 { visit(); return v.Default }
		return preempting
	case "Policy.AgentCost":
		preempting.Policy.AgentCost = func(c allocator.Candidate) float64 { visit(); return c.Default }
		return preempting
	case "Share":
		return allocator.Config{AgentOrder: allocator.IDOrder, Share: func(h allocator.Holder) float64 {
			visit()
			return h.Held.DominantShare(h.Total)
		}}
	}
	return allocator.Config{RankAgent: func(load allocator.AgentLoad) float64 {
		visit()
		return load.Free.Quantities().Get("cpus").Float64()
	}}
}

func busyEvents() (events []allocator.Event) {
	for i := range 3 {
		id := allocator.FrameworkID(fmt.Sprint("f", i))
		events = append(events,
			allocator.AddAgent{Agent: allocator.Agent{ID: allocator.AgentID(fmt.Sprint("a", i)), Resources: res("cpus:4")}},
			allocator.AddFramework{Framework: allocator.Framework{ID: id, Roles: []string{"org/" + string(id)}, OnRequest: i > 0}})
	}
	return append(events,
		claimOf("f0", taskOn("a0", "t", "cpus:1")),
		allocator.Request{ID: "gang", Framework: "f1", Shape: qty("cpus:2"), Count: 2, Gang: true},
		allocator.Request{ID: "many", Framework: "f2", Shape: qty("cpus:1"), Count: 20},
		allocator.Advance{By: time.Minute},
		allocator.Allocate{}, allocator.Release{Allocations: []allocator.AllocationID{"t"}}, allocator.Allocate{},
		allocator.RemoveFramework{Framework: "f1"}, allocator.Allocate{})
}

// Each call of the function in turn is the one that panics.
func TestAPanicInAPolicyHaltsWithTheBooksWhole(t *testing.T) {
	leastCalls := map[string]int{"Share": 8, "RankAgent": 8, "Policy.RequestOrder": 2, "Policy.VictimCost": 1, "Policy.AgentCost": 3}
	for name, least := range leastCalls {
		panics := 0
		for fatal := 1; panics == fatal-1; fatal++ {
			calls := 0
			var last allocator.Record
			config := withPolicy(name, func() {
				if calls++; calls == fatal {
					panic("no such team")
				}
			})
			config.Observer = func(r allocator.Record) { last = r }
			a, err := allocator.New(config)
			require.NoError(t, err)
			for _, event := range busyEvents() {
				if raised := raisedBy(func() { require.NoError(t, a.Apply(event)) }); raised != nil {
					require.Equal(t, "no such team", raised)
					panics++
					checkHalted(t, a, name)
					require.ErrorIs(t, last.Err, allocator.ErrHalted)
					break
				}
			}
		}
		assert.GreaterOrEqual(t, panics, least, name)
	}
}

func raisedBy(call func()) (value any) {
	defer func() { value = recover() }()
	call()
	return nil
}

func checkHalted(t *testing.T, a *allocator.Allocator, name string) {
	t.Helper()
	require.ErrorIs(t, a.Err(), allocator.ErrHalted)
	require.EqualError(t, a.AddAgent(oneCPU("new")), "the allocator has halted: Config."+name+" panicked: no such team")
	require.ErrorIs(t, a.Apply(allocator.Allocate{}), allocator.ErrHalted)
	require.ErrorIs(t, a.Run(t.Context()), allocator.ErrHalted)
	_, isDue := a.NextDue()
	require.False(t, isDue, "a host's loop must not spin")

	mended, err := a.Clone(withPolicy(name, func() {}))
	require.NoError(t, err)
	require.NoError(t, mended.CheckInvariants())
	require.Equal(t, fmt.Sprint(a.Agents()), fmt.Sprint(mended.Agents()))
	require.NoError(t, mended.AddAgent(oneCPU("new")))
	require.NoError(t, mended.AddFramework(allocator.Framework{ID: "new", Roles: []string{"new"}}))
	require.Positive(t, mended.Allocate())
}

func TestAPanicInAQuestionHaltsToo(t *testing.T) {
	isBroken := false
	a := newWithFramework(t, withPolicy("Share", func() {
		if isBroken {
			panic("no such team")
		}
	}))
	isBroken = true
	a.Roles()
	checkHalted(t, a, "Share")
}

func TestRunEndsWhenAnotherCallHaltsTheAllocator(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newWithFramework(t, withPolicy("RankAgent", func() { panic("no such team") }))
		done := make(chan error)
		go func() { done <- a.Run(t.Context()) }()
		synctest.Wait()
		assert.Panics(t, func() {
			_ = a.AddAgent(oneCPU("a"))
			a.Allocate()
		})
		assert.ErrorIs(t, <-done, allocator.ErrHalted)
	})
}

func TestHalfAnEventIsNeitherBuiltOnNorSaved(t *testing.T) {
	a := newWithFramework(t, withPolicy("RankAgent", runtime.Goexit))
	var caller sync.WaitGroup
	caller.Go(func() {
		_ = a.AddAgent(oneCPU("a"))
		a.Allocate()
	})
	caller.Wait()
	require.ErrorIs(t, a.AddAgent(oneCPU("b")), allocator.ErrHalted)
	_, err := a.Snapshot()
	assert.ErrorContains(t, err, "cut short")
}
