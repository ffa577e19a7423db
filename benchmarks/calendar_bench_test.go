package benchmarks

import (
	"fmt"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
)

// One operation is a request for one task, its cycle, its launch and its release. With windows,
// every agent has one, and those of a tenth of them are late enough for a task with a time limit.
func BenchmarkWindows(b *testing.B) {
	agents := scaled(10_000)
	for _, limit := range []time.Duration{0, 1000 * time.Hour} {
		for _, hasWindows := range []bool{false, true} {
			b.Run(fmt.Sprintf("limit=%v/windows=%t/agents=%d", limit, hasWindows, agents), func(b *testing.B) {
				d := build(b, allocator.Batch(), func(d *driver) {
					d.addDemandCluster(agents)
					for i := 0; i < agents && hasWindows; i++ {
						d.apply(allocator.SetMaintenance{Agent: agentID(i), Window: windowOf(i)})
					}
				})
				request := allocator.Request{ID: "job", Framework: frameworkID(0), Shape: smallTask.Quantities(), TimeLimit: limit}
				live := func() {
					d.apply(request)
					d.cycleAfter(cycleGap)
					started := d.launchPlacements(d.takeOffers())
					if d.release(started); len(started) != 1 {
						b.Fatalf("placed %d tasks (error: %v)", len(started), d.err)
					}
				}
				d.untimed(live) // the first request builds the indexes
				for b.Loop() {
					live()
				}
			})
		}
	}
}

func windowOf(agent int) allocator.Window {
	if agent%10 == 9 {
		return allocator.Window{Start: 5000 * time.Hour, Duration: time.Hour}
	}
	return allocator.Window{Start: 900 * time.Hour, Duration: time.Hour}
}
