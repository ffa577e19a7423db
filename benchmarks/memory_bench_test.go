package benchmarks

import (
	"flag"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

var huge = flag.Bool("huge", false, "run BenchmarkTenTimes, which needs some gigabytes of memory")

// liveHeap collects twice, as pools and interned values outlast one collection.
func liveHeap() float64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// loadAndOffer returns a cluster with a task and an offer on each agent, the time
// inside the allocator that making it took, and the bytes that it keeps alive.
func loadAndOffer(b *testing.B, agents, frameworks int) (d *driver, took time.Duration, heap float64) {
	before := liveHeap()
	d = build(b, allocator.Config{}, func(d *driver) {
		d.addLargeCluster(agents, frameworks)
		require.Equal(b, agents, d.cycle())
		d.delivered, took = nil, d.CycleTime+d.EventTime
	})
	return d, took, liveHeap() - before
}

// The live heap of a loaded cluster, and what is left of it once all agents and frameworks are gone.
func BenchmarkHeap(b *testing.B) {
	agents, frameworks := scaled(50_000), scaled(6000)
	b.Run(fmt.Sprintf("agents=%d/frameworks=%d", agents, frameworks), func(b *testing.B) {
		var loaded, left float64
		for b.Loop() {
			before := liveHeap()
			d, _, heap := loadAndOffer(b, agents, frameworks)
			for i := range agents {
				d.apply(allocator.RemoveAgent{Agent: agentID(i)})
			}
			for i := range frameworks {
				d.apply(allocator.RemoveFramework{Framework: frameworkID(i)})
			}
			d.cycle()
			d.rescinded = nil
			loaded, left = heap, liveHeap()-before
			require.NoError(b, d.err)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(loaded/float64(agents), "live-B/agent")
		b.ReportMetric(left/float64(agents), "left-B/agent")
	})
}

// How much the live heap grows over a million rounds of offer, decline and revive.
func BenchmarkHeapOverRounds(b *testing.B) {
	rounds := scaled(1_000_000)
	b.Run(fmt.Sprint("rounds=", rounds), func(b *testing.B) {
		d := build(b, allocator.Config{}, func(d *driver) { d.addLargeCluster(4, 1) })
		play := func(rounds int) {
			for range rounds {
				d.declineRounds(1, forGood)
				d.apply(allocator.Revive{Framework: frameworkID(0)})
			}
		}
		play(100)
		before := liveHeap()
		for b.Loop() {
			play(rounds)
		}
		b.ReportMetric(liveHeap()-before, "grown-B")
		require.NoError(b, d.err)
		require.Equal(b, 4*d.Cycles, d.Offers)
	})
}

// Loading a cluster and offering all of it, against the same with a tenth of the agents and frameworks.
func BenchmarkTenTimes(b *testing.B) {
	if !*huge {
		b.Skip("needs -huge")
	}
	agents, frameworks := scaled(50_000), scaled(6000)
	b.Run(fmt.Sprintf("agents=%d/frameworks=%d", 10*agents, 10*frameworks), func(b *testing.B) {
		var tenthTime, fullTime time.Duration
		var tenthHeap, fullHeap float64
		for b.Loop() {
			_, took, heap := loadAndOffer(b, agents, frameworks)
			tenthTime, tenthHeap = tenthTime+took, tenthHeap+heap
			_, took, heap = loadAndOffer(b, 10*agents, 10*frameworks)
			fullTime, fullHeap = fullTime+took, fullHeap+heap
		}
		b.ReportMetric(float64(fullTime)/float64(b.N), "ns/op")
		b.ReportMetric(fullHeap/float64(b.N), "live-B")
		b.ReportMetric(float64(fullTime)/float64(tenthTime), "time-ratio")
		b.ReportMetric(fullHeap/tenthHeap, "memory-ratio")
	})
}
