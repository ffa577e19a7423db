package benchmarks

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

// Every agent has a task, a filter and an offer.
func BenchmarkSnapshot(b *testing.B) {
	agents := scaled(50_000)
	original := build(b, allocator.Config{}, func(d *driver) {
		d.addLargeCluster(agents, scaled(6000))
		d.declineRounds(1, forGood)
		d.cycle()
		d.takeOffers()
	}).Allocator
	snapshot, err := original.Snapshot()
	require.NoError(b, err)

	b.Run(fmt.Sprint("way=save/agents=", agents), func(b *testing.B) {
		for b.Loop() {
			_, err := original.Snapshot()
			must(b, err)
		}
		b.ReportMetric(float64(len(snapshot))/float64(agents), "snapshot-B/agent")
	})
	b.Run(fmt.Sprint("way=restore/agents=", agents), func(b *testing.B) {
		var restored *allocator.Allocator
		for b.Loop() {
			restored, err = allocator.Restore(snapshot, allocator.Config{})
			must(b, err)
		}
		require.Equal(b, agents, restored.Stats().OutstandingOffers)
	})
}
