package oversubscribe

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
	"github.com/allot/allot/revocable"
)

func TestBadSettingsAreAllNamed(t *testing.T) {
	_, err := New(nil, Config{})
	require.ErrorIs(t, err, allocator.ErrInvalid)
	_, err = New(newHost(t, allocator.Config{}, Config{}).alloc, Config{Damping: math.NaN(), Silence: -1, Repeat: -1})
	require.ErrorIs(t, err, allocator.ErrInvalid)
	assert.Regexp(t, "(?s)Damping.*Silence.*Repeat", err)
}

func TestZeroConfigLendsOnlyMeasuredSlack(t *testing.T) {
	h := newHost(t, allocator.Config{}, Config{})
	h.addAgent("a", firm("measured", "cpus:8;mem:8000"), firm("unmeasured", "cpus:8;mem:8000"))
	used := usage{"measured": {CPUs: 2, Mem: 2000}, "gone": {CPUs: 99, Mem: 1}}
	h.observe("a", used)
	assert.Empty(t, h.total("a").String(), "too new to judge")
	h.watch("a", used)
	assert.InDelta(t, 5, h.cpus("a"), 1)
	assert.InDelta(t, 5000, h.total("a").Get("mem").Float64(), 1000)
}

func TestNoiseDoesNotChurnOffers(t *testing.T) {
	s, changes := lending("cpus:8"), 0
	h := newHost(t, allocator.Config{Observer: func(r allocator.Record) {
		if _, set := r.Event.(allocator.SetRevocable); set {
			changes++
		}
	}}, s.config())
	h.addAgent("a")
	h.addBatch()
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		s.estimate = s.estimate.With("cpus", 7800+resources.Scalar(random.IntN(400)))
		h.advance(time.Second)
		h.observe("a", nil)
		h.alloc.Allocate()
	}
	assert.LessOrEqual(t, changes, 2)
	assert.LessOrEqual(t, h.alloc.Stats().Rescinds, uint64(1))
}

func TestDamp(t *testing.T) {
	q := resources.MustParseQuantities
	for _, c := range [][3]string{ // current, estimate, total
		{"", "cpus:4", "cpus:4"},
		{"", "cpus:0.1", ""},
		{"cpus:10", "cpus:11", "cpus:10"},
		{"cpus:10", "cpus:11.1", "cpus:11.1"},
		{"cpus:10", "cpus:9.9", "cpus:9.4"},
		{"cpus:10", "cpus:5", "cpus:5"},
		{"cpus:0.1", "cpus:0.05", ""},
		{"cpus:10;mem:100", "cpus:10.5;gpus:1", "cpus:10;gpus:1"},
	} {
		assert.Equal(t, c[2], damp(q(c[0]), q(c[1]), q(machine), 0.1).String(), c)
	}
}

func TestDampNeverLendsAboveTheEstimateAndSettles(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(label string) resources.Quantities {
			return resources.Quantities{}.With("cpus", resources.Scalar(rapid.Int64Range(0, math.MaxInt64-1).Draw(t, label)))
		}
		current, estimate, firm, damping := draw("current"), draw("estimate"), draw("firm"), rapid.Float64Range(0.001, 1).Draw(t, "damping")
		total := damp(current, estimate, firm, damping)
		require.True(t, estimate.Contains(total))
		if damping <= 0.4 {
			require.Equal(t, total.String(), damp(total, estimate, firm, damping).String())
		}
	})
}

func TestTotalComesBackAfterTheHostUpdatesTheAgent(t *testing.T) {
	h := newHost(t, allocator.Config{}, lending("cpus:4").config())
	h.addAgent("a")
	h.observe("a", nil)
	require.NoError(t, h.alloc.UpdateAgent(allocator.Agent{ID: "a", Resources: resources.MustParse("cpus:32")}))
	h.observe("a", nil)
	assert.Equal(t, "cpus:4", h.total("a").String())
}

func TestARefusedEstimateLendsNothing(t *testing.T) {
	s := lending("cpus:4")
	h := newHost(t, allocator.Config{}, s.config())
	h.addAgent("a", borrower("b", "cpus:1"))
	h.observe("a", nil)
	s.estimate, s.corrections = s.estimate.With("cpus", resources.MaxScalar), []revocable.Correction{evict("b")}
	require.ErrorContains(t, h.loop.Observe(Sample{Agent: "a"}), `the estimate for agent "a"`)
	assert.Zero(t, h.cpus("a"))
	assert.Equal(t, []string{"evict b: test"}, h.told)
}

func TestRefreshWithdrawsTheSlackOfEndedWork(t *testing.T) {
	h := newHost(t, allocator.Config{}, Config{})
	h.addAgent("a", firm("x", "cpus:8"), firm("y", "cpus:8"))
	require.NoError(t, h.loop.Refresh("a"), "no sample yet")
	h.watch("a", usage{"x": {CPUs: 1}, "y": {CPUs: 1}})
	require.Greater(t, h.cpus("a"), 10.0)
	require.NoError(t, h.alloc.Release("y"))
	require.NoError(t, h.loop.Refresh("a"))
	assert.InDelta(t, 5, h.cpus("a"), 2)
	assert.ErrorIs(t, h.loop.Refresh("nobody"), allocator.ErrUnknownAgent)
}

func TestASilentAgentStopsLendingAndKeepsItsHistory(t *testing.T) {
	h := newHost(t, allocator.Config{}, Config{})
	h.addAgent("quiet", firm("x", "cpus:16"))
	h.addAgent("other")
	h.addBatch()
	used := usage{"x": {CPUs: 2}}
	h.watch("quiet", used)
	h.alloc.Allocate()
	h.advance(15*time.Minute - 1)
	h.observe("other", nil)
	require.Len(t, h.alloc.Offers(allocator.Selector{Agent: "quiet"}), 1)

	h.advance(1)
	h.observe("other", nil)
	require.NoError(t, h.loop.Refresh("quiet"))
	assert.Zero(t, h.cpus("quiet"))
	assert.Empty(t, h.alloc.Offers(allocator.Selector{Agent: "quiet"}))

	h.observe("quiet", used)
	assert.Greater(t, h.cpus("quiet"), 10.0)
}

func TestRemovedAgentsLeaveNothingBehind(t *testing.T) {
	s := &script{corrections: []revocable.Correction{evict("b")}}
	h := newHost(t, allocator.Config{}, s.config())
	for _, id := range []allocator.AgentID{"reports", "silent", "silent-first"} {
		h.addAgent(id, borrower("b", "cpus:1"))
		h.observe(id, nil)
		if id == "silent-first" {
			h.advance(time.Hour)
			require.NoError(t, h.loop.Sweep())
		}
		require.NoError(t, h.alloc.RemoveAgent(id))
		if id == "reports" {
			require.ErrorIs(t, h.loop.Observe(Sample{Agent: id}), allocator.ErrUnknownAgent)
			require.Empty(t, h.loop.agents)
		}
	}
	h.advance(15 * time.Minute)
	require.NoError(t, h.loop.Sweep())
	assert.Empty(t, h.loop.agents)
	assert.Empty(t, h.loop.evictions)
	assert.Zero(t, h.loop.byCheck.Len())
}

func TestForget(t *testing.T) {
	s := lending("cpus:4")
	s.corrections = []revocable.Correction{limit("b", 1)}
	h := newHost(t, allocator.Config{}, s.config())
	h.addAgent("a", borrower("b", "cpus:2"))
	h.advance(time.Minute)
	h.observe("a", nil)
	status, _ := h.loop.Status("a")
	assert.Equal(t, Status{s.estimate, time.Minute, map[allocator.AllocationID]resources.Scalar{"b": resources.Unit}}, status)

	require.NoError(t, h.loop.Forget("a"))
	assert.Equal(t, []string{"unthrottle b: agent forgotten"}, h.told)
	assert.Zero(t, h.cpus("a"))
	_, known := h.loop.Status("a")
	assert.False(t, known)
}

func TestRunSweepsOnTheWallClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, allocator.Config{}, lending("cpus:4").config())
		h.addAgent("a")
		h.observe("a", nil)
		ctx, cancel := context.WithTimeout(t.Context(), 17*time.Minute)
		defer cancel()
		go func() { assert.NoError(t, h.alloc.Run(ctx)) }()
		require.NoError(t, h.loop.Run(ctx))
		assert.Zero(t, h.cpus("a"))
	})
}

func TestLoansAreBookedApartFromTheEstimate(t *testing.T) {
	s := lending("cpus:2")
	h := newHost(t, allocator.Config{LendIdle: true}, s.config())
	h.addAgent("a")
	require.NoError(t, h.alloc.SetQuota(quota.Quota{Role: "prod", Guarantees: resources.MustParseQuantities(machine)}))
	h.addBatch()
	h.observe("a", nil)
	require.Equal(t, 1, h.alloc.Allocate())
	offer := h.alloc.Offers(allocator.Selector{})[0]
	require.NoError(t, h.alloc.Accept(offer.ID, allocator.NoFilter, allocator.Launch{ID: "b", Resources: offer.Resources}))

	s.estimate, s.corrections = resources.Quantities{}, []revocable.Correction{limit("b", 9)}
	assert.Equal(t, []string{"throttle b to 9 cpus: test"}, h.observe("a", nil))
	assert.Equal(t, machine, s.seen.Total.String())
	status, err := h.alloc.Agent("a")
	require.NoError(t, err)
	assert.Equal(t, machine, status.Lent.String())
	assert.Equal(t, "cpus:2", status.Overcommitted.Quantities().String())
}

func TestCallbacksMayCallBack(t *testing.T) {
	s := lending("cpus:8")
	var h *host
	h = newHost(t, allocator.Config{OnRescind: func(allocator.Offer, allocator.Cause) {
		s.estimate = resources.MustParseQuantities("cpus:3")
		assert.NoError(t, h.loop.Observe(Sample{Agent: "a"}))
	}}, s.config())
	h.addAgent("a", borrower("b", "cpus:1"), borrower("c", "cpus:1"))
	h.addBatch()
	h.observe("a", nil)
	h.alloc.Allocate()
	h.react = func(Correction) {
		assert.NoError(t, h.alloc.Release("b", "c"))
		assert.NoError(t, h.loop.Refresh("a"))
	}
	s.estimate, s.corrections = resources.MustParseQuantities("cpus:5"), []revocable.Correction{evict("b"), evict("c")}
	assert.Equal(t, []string{"evict b: test"}, h.observe("a", nil), "c had ended by its turn")
	assert.Equal(t, "cpus:3", h.total("a").String(), "the later estimate wins")
}

func TestAPanicKeepsTheRestOfTheQueue(t *testing.T) {
	h := newHost(t, allocator.Config{}, (&script{corrections: []revocable.Correction{evict("b"), evict("c")}}).config())
	h.addAgent("a", borrower("b", "cpus:1"), borrower("c", "cpus:1"))
	h.react = func(Correction) { panic("host fault") }
	require.Panics(t, func() { h.observe("a", nil) })
	h.react = nil
	require.NoError(t, h.loop.Sweep())
	assert.Equal(t, []string{"evict b: test", "evict c: test"}, h.told)
}

func TestConcurrentUse(t *testing.T) {
	h := newHost(t, allocator.Config{}, Config{NewEstimator: func(allocator.AgentID) revocable.Estimator { return lending("cpus:4") }})
	h.react = func(c Correction) { assert.NoError(t, h.alloc.Release(c.Allocation.ID)) }
	h.addBatch()
	var group sync.WaitGroup
	for i := range 8 {
		agent, task := allocator.AgentID(fmt.Sprint("a", i)), allocator.AllocationID(fmt.Sprint("b", i))
		h.addAgent(agent, borrower(task, "mem:1000"))
		group.Go(func() {
			for step := range 100 {
				assert.NoError(t, h.alloc.Advance(time.Millisecond))
				assert.NoError(t, h.loop.Observe(Sample{Agent: agent, Used: usage{task: {Mem: float64(200 * step)}}}))
				h.alloc.Allocate()
				_, err := h.loop.Snapshot()
				assert.NoError(t, err)
			}
		})
	}
	group.Wait()
	assert.Len(t, h.told, 8)
	assert.Equal(t, "cpus:160;mem:128000", h.alloc.Total().String())
	assert.NoError(t, h.alloc.CheckInvariants())
}

func BenchmarkObserve(b *testing.B) {
	h := newHost(b, allocator.Config{}, Config{})
	sample, running := Sample{Agent: "a", Used: usage{}}, []allocator.Allocation{}
	for i := range 16 {
		id := allocator.AllocationID(fmt.Sprint("t", i))
		sample.Used[id], running = revocable.Usage{CPUs: 0.2, Mem: 300}, append(running, firm(id, "cpus:1;mem:1000"))
	}
	h.addAgent("a", running...)
	for b.Loop() {
		h.advance(5 * time.Minute)
		require.NoError(b, h.loop.Observe(sample))
	}
}

func TestSeparateRevocableKeepsFirmResourcesFilteredWhenTheEstimateRises(t *testing.T) {
	for separate, wantFirm := range map[bool]string{false: machine, true: ""} {
		s := lending("cpus:2")
		h := newHost(t, allocator.Config{SeparateRevocable: separate}, s.config())
		h.addAgent("a")
		h.addBatch()
		h.observe("a", nil)
		require.Equal(t, 1, h.alloc.Allocate())
		require.NoError(t, h.alloc.Decline(allocator.RefuseFor(time.Hour), 1))
		s.estimate = resources.MustParseQuantities("cpus:4")
		h.observe("a", nil)
		require.Equal(t, 1, h.alloc.Allocate())
		assert.Equal(t, wantFirm, h.alloc.Offers(allocator.Selector{})[0].Resources.Firm().String())
	}
}
