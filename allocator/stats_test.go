package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/alloctest"
)

func TestStatsCountReplacementsAndKeepThemInSnapshots(t *testing.T) {
	c := alloctest.New(t, allocator.Config{})
	want := func(waiting, made, gangsEnded uint64) {
		t.Helper()
		snapshot, err := c.Allocator().Snapshot()
		require.NoError(t, err)
		restored, err := allocator.Restore(snapshot, allocator.Config{})
		require.NoError(t, err)
		for _, stats := range []allocator.Stats{c.Allocator().Stats(), restored.Stats()} {
			got := []uint64{uint64(stats.WaitingReplacements), stats.Replacements, stats.GangsNotReplaced}
			assert.Equal(t, []uint64{waiting, made, gangsEnded}, got)
		}
	}
	c.AddAgents(4, "gpus:8")
	c.AddFramework(allocator.Framework{ID: "ml", Roles: []string{"ml"}, OnRequest: true},
		alloctest.Tasks(alloctest.Task{Shape: "gpus:8", Count: 4, Gang: true, ReplaceWithin: time.Hour}))
	c.Settle()
	want(0, 0, 0)
	c.Apply(allocator.RemoveAgent{Agent: "a1"}, allocator.RemoveAgent{Agent: "a2"})
	want(2, 0, 0)
	c.AddAgent("spare", "gpus:8")
	c.Settle()
	want(1, 1, 0)
	c.RunLive(2 * time.Hour)
	want(0, 1, 1)
	c.AddAgent("another", "gpus:8")
	c.Settle()
	c.WantRunning("ml", 4)
	want(0, 1, 1) // a new start replaces nothing
}
