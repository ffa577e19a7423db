package allocator_test

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/trace"
)

// firstRelease opens what commit d109ecc wrote under random settings and events: snapshots, each with
// the text that contentsOf gave for it there, and exhaustive traces. ALLOT_RELEASE_FILES names a larger set.
func firstRelease(t *testing.T) fs.FS {
	t.Helper()
	files, err := zip.OpenReader(cmp.Or(os.Getenv("ALLOT_RELEASE_FILES"), "testdata/release1.zip"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = files.Close() })
	return files
}

func eachFile(t *testing.T, files fs.FS, pattern string, check func(t *testing.T, name string, data []byte)) {
	t.Helper()
	names, err := fs.Glob(files, pattern)
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(names), 10)
	for _, name := range names {
		data, err := fs.ReadFile(files, name)
		require.NoError(t, err)
		t.Run(name, func(t *testing.T) { check(t, name, data) })
	}
}

// contentsOf prints all that a host of the first release could read of an allocator.
func contentsOf(a *allocator.Allocator) string {
	var text strings.Builder
	line := func(values ...any) { fmt.Fprintln(&text, values...) }
	c, n := a.Config(), a.Stats()
	line(c.Interval, c.CycleGap, c.OfferTimeout, c.AgentOrder, c.Seed, c.Minimum, c.FairnessExclude, c.ReserveGPUAgents, c.Domain, c.MaxGrant,
		c.CutRanges, c.TakeTurns, c.HoldTimeout, c.NoHolds, c.Fairness, c.CountIdleReservations, c.SeparateRevocable, c.LendIdle, c.StrictReservations)
	line(a.Now(), a.Total(), a.Headroom(), n.Cycles, n.Offers, n.Accepts, n.Declines, n.Rescinds, n.InverseOffers, n.Claims,
		n.Launches, n.Releases, n.Ended, n.Recalls, n.Filters, n.HeldAgents)
	for _, ag := range a.Agents() {
		line("agent", ag.ID, ag.Hostname, ag.Resources, ag.Attributes, ag.Domain, ag.Providers, ag.Active, ag.Draining,
			ag.Free, ag.Offered, ag.Allocated, ag.Overcommitted, ag.Lent, ag.HeldRoom, windowAsReleased(ag.Maintenance), ag.InverseOffers)
	}
	for _, f := range a.Frameworks() {
		line("framework", f.ID, f.Roles, f.Suppressed, f.Capabilities, f.Minimums, f.MaxGrants, f.Constraints, f.OnRequest, f.Registered, f.Active, f.Held, f.Share)
		for _, r := range f.Waiting {
			line("request", r.ID, r.Role, r.Shape, r.Count, r.Constraints, r.Gang, r.Revocable)
		}
	}
	for _, r := range a.Roles() {
		line("role", r.Role, r.Guarantees, r.Limits, r.Weight, r.Share, r.FairShare, r.Held, r.Offered, r.Allocated, r.Reserved, r.Consumed, r.Owed, r.Room)
	}
	for _, o := range a.Offers(allocator.Selector{}) {
		line(o)
		for _, p := range o.Placements {
			line("placement", p.Request, p.Resources)
		}
	}
	for _, al := range a.Allocations(allocator.Selector{}) {
		line("allocation", al.ID, al.Framework, al.Role, al.Agent, al.Resources, al.Start, al.Priority, al.Group, al.Protected, al.Borrowed)
	}
	return text.String()
}

func TestSnapshotsOfTheFirstReleaseOpenWithTheSameContents(t *testing.T) {
	files := firstRelease(t)
	eachFile(t, files, "*.snapshot", func(t *testing.T, name string, data []byte) {
		want, err := fs.ReadFile(files, name+".txt")
		require.NoError(t, err)
		for range 2 { // as it was stored, and as this release stores it again
			a, err := allocator.Restore(data, allocator.Config{})
			require.NoError(t, err)
			require.Equal(t, string(want), contentsOf(a))
			require.NoError(t, a.CheckInvariants())
			data = mustSnapshot(t, a)
			a.Allocate()
			require.NoError(t, a.CheckInvariants())
		}
	})
}

// These are the traces without requests, reclaims or loans.
func TestPlainTracesOfTheFirstReleaseReplayExactly(t *testing.T) {
	eachFile(t, firstRelease(t), "plain-*.jsonl", func(t *testing.T, _ string, data []byte) {
		_, err := trace.Replay(strings.NewReader(string(data)), trace.Options{CheckInvariants: true})
		require.NoError(t, err)
	})
}

// windowAsReleased prints a window as the first release did. One that drains, as none of those does, shows whole.
func windowAsReleased(w *allocator.Window) string {
	if w == nil || w.Drains || w.Grace != 0 {
		return fmt.Sprint(w)
	}
	return fmt.Sprintf("&{%v %v}", w.Start, w.Duration)
}
