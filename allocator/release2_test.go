package allocator_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// The snapshots in testdata/release2 were written by commit c053537, with loans and plans in progress.
// They are never written again.

// recording is the JSON file beside a snapshot.
type recording struct {
	About   string
	Awaited awaitedTasks
	Shown   shown
}

// awaitedTasks are those that the work in progress is for.
type awaitedTasks struct {
	Framework allocator.FrameworkID
	Count     int
	// Request is set if the framework works on request, and Shape if it takes plain offers.
	Request allocator.RequestID
	Shape   string
}

func eachRecording(t *testing.T, check func(t *testing.T, snapshot []byte, recorded recording)) {
	t.Helper()
	files := os.DirFS("testdata/release2")
	eachFile(t, files, "*.snapshot", func(t *testing.T, name string, snapshot []byte) {
		text, err := fs.ReadFile(files, strings.TrimSuffix(name, ".snapshot")+".json")
		require.NoError(t, err)
		var recorded recording
		require.NoError(t, json.Unmarshal(text, &recorded))
		t.Log(recorded.About)
		check(t, snapshot, recorded)
	})
}

func TestSnapshotsOfTheSecondReleaseOpenWhole(t *testing.T) {
	eachRecording(t, func(t *testing.T, snapshot []byte, recorded recording) {
		recorded.Shown.forgetLoansToRequests()
		for range 2 { // as it was stored, and as this release stores it again
			a, err := allocator.Restore(snapshot, allocator.Config{})
			require.NoError(t, err)
			require.NoError(t, a.CheckInvariants())
			got := show(a)
			got.forgetLoansToRequests()
			require.Equal(t, recorded.Shown, got)
			snapshot = mustSnapshot(t, a)
		}
	})
}

func TestWorkInProgressInTheSecondReleaseComesToAStart(t *testing.T) {
	const patience = time.Hour
	eachRecording(t, func(t *testing.T, snapshot []byte, recorded recording) {
		a, err := allocator.Restore(snapshot, allocator.Config{})
		require.NoError(t, err)
		require.Positive(t, recorded.Awaited.Count)
		host := &resumingHost{t: t, a: a, awaited: recorded.Awaited}
		deadline := a.Now() + patience
		for !host.isDone() && a.Now() < deadline {
			host.step()
		}
		why, err := a.Explain(allocator.Question{Framework: host.awaited.Framework})
		require.NoError(t, err)
		require.Equal(t, host.awaited.Count, host.started, "%v", why)
		require.Empty(t, host.recalled())
	})
}

// resumingHost takes over a restored allocator. It ends what is recalled, and launches what is placed.
type resumingHost struct {
	t       *testing.T
	a       *allocator.Allocator
	awaited awaitedTasks
	// launched counts all tasks, and started the awaited ones.
	launched, started int
}

func (h *resumingHost) isDone() bool { return h.started >= h.awaited.Count && len(h.recalled()) == 0 }

func (h *resumingHost) recalled() (ids []allocator.AllocationID) {
	for _, task := range h.a.Allocations(allocator.Selector{}) {
		if task.Recalled != 0 {
			ids = append(ids, task.ID)
		}
	}
	return ids
}

func (h *resumingHost) step() {
	require.NoError(h.t, h.a.Release(h.recalled()...))
	h.a.Allocate()
	for _, offer := range h.a.Offers(allocator.Selector{}) {
		launches := slices.Concat(h.launchPlaced(offer), h.launchPlain(offer))
		require.NoError(h.t, h.a.Accept(offer.ID, allocator.DefaultRefusal, launches...))
	}
	require.NoError(h.t, h.a.Advance(5*time.Second))
	require.NoError(h.t, h.a.CheckInvariants())
}

func (h *resumingHost) launchPlaced(offer allocator.Offer) (launches []allocator.Operation) {
	for _, placement := range offer.Placements {
		launches = append(launches, placement.Launch(h.nextID()))
		if offer.Framework == h.awaited.Framework && placement.Request == h.awaited.Request {
			h.started++
		}
	}
	return launches
}

// launchPlain starts the awaited tasks of a framework that takes plain offers, on firm resources.
func (h *resumingHost) launchPlain(offer allocator.Offer) (launches []allocator.Operation) {
	if offer.Framework != h.awaited.Framework || h.awaited.Request != "" {
		return nil
	}
	left := offer.Resources.Firm()
	for h.started < h.awaited.Count {
		task, fits := left.Pick(resources.MustParseQuantities(h.awaited.Shape))
		if !fits {
			break
		}
		left = left.Sub(task)
		launches = append(launches, allocator.Launch{ID: h.nextID(), Resources: task})
		h.started++
	}
	return launches
}

func (h *resumingHost) nextID() allocator.AllocationID {
	h.launched++
	return allocator.AllocationID(fmt.Sprint("resumed-", h.launched))
}
