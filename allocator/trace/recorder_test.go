package trace_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/trace"
	"github.com/allot/allot/resources"
)

// TestRandomEventsReplay also feeds a replica through MarshalEvent, refused events too.
func TestRandomEventsReplay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		config := randomConfig(t)
		var text bytes.Buffer
		recorder := must(trace.NewRecorder(&text, config))
		live, replica := must(allocator.New(recorder.Config())), must(allocator.New(config))
		events := randomEvents{t: t, alloc: live}
		for range 80 {
			event := events.next()
			liveErr, replicaErr := live.Apply(event), replica.Apply(must(trace.UnmarshalEvent(must(trace.MarshalEvent(event)))))
			require.Equal(t, fmt.Sprint(liveErr), fmt.Sprint(replicaErr))
		}
		require.NoError(t, recorder.Close())

		result, err := replay(text.String(), trace.Options{RestoreEvery: rapid.SampledFrom([]int{0, 7}).Draw(t, "restore")})
		require.NoError(t, err, text.String())
		want := must(live.Snapshot())
		require.True(t, bytes.Equal(want, must(result.Allocator.Snapshot())), "the replay ends in another state:\n%s", &text)
		require.True(t, bytes.Equal(want, must(replica.Snapshot())), "the replica ends in another state:\n%s", &text)
	})
}

func TestARunningAllocatorReplays(t *testing.T) {
	const agents = 20
	var (
		text     bytes.Buffer
		alloc    *allocator.Allocator
		launched sync.WaitGroup
	)
	launched.Add(agents)
	recorder := must(trace.NewRecorder(&text, allocator.Config{
		CycleGap: time.Microsecond,
		OnOffers: func(_ allocator.FrameworkID, offers []allocator.Offer) {
			for _, o := range offers {
				assert.NoError(t, alloc.Accept(o.ID, allocator.DefaultRefusal, allocator.Launch{ID: allocator.AllocationID(o.Agent), Resources: o.Resources}))
				launched.Done()
			}
		},
	}))
	alloc = must(allocator.New(recorder.Config()))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, alloc.Run(ctx)) })
	for i := range agents {
		running.Go(func() {
			assert.NoError(t, alloc.AddAgent(allocator.Agent{ID: allocator.AgentID(fmt.Sprint(i)), Resources: resources.MustParse("cpus:1")}))
			assert.NoError(t, alloc.AddFramework(allocator.Framework{ID: allocator.FrameworkID(fmt.Sprint(i)), Roles: []string{"r"}}))
		})
	}
	launched.Wait()
	stop()
	running.Wait()
	require.NoError(t, alloc.Flush(t.Context()))
	require.NoError(t, recorder.Close())

	result, err := trace.Replay(&text, trace.Options{})
	require.NoError(t, err)
	assert.Equal(t, agents, result.Offers)
	assert.Equal(t, alloc.Allocations(allocator.Selector{}), result.Allocator.Allocations(allocator.Selector{}))
}

func TestRecorderLeavesOutRefusedEventsAndThoseAfterClose(t *testing.T) {
	var text strings.Builder
	observed := 0
	recorder := must(trace.NewRecorder(&text, allocator.Config{Observer: func(allocator.Record) { observed++ }}))
	alloc := must(allocator.New(recorder.Config()))
	require.Error(t, alloc.RemoveAgent("a"))
	require.Error(t, alloc.Advance(-1))
	alloc.Pause()
	require.NoError(t, recorder.Close())
	alloc.Resume()
	assert.Equal(t, `{"op":"configure","version":1,"default_min_offer":true,"exhaustive":true}`+"\n"+`{"op":"pause"}`+"\n", text.String())
	assert.Equal(t, 4, observed)
}

// failing fails its write number at, and counts them all.
type failing struct{ writes, at int }

func (w *failing) Write(p []byte) (int, error) {
	if w.writes++; w.writes == w.at {
		return 0, os.ErrClosed
	}
	return len(p), nil
}

func TestRecorderStopsAtTheFirstError(t *testing.T) {
	_, err := trace.NewRecorder(&failing{at: 1}, allocator.Config{})
	assert.ErrorIs(t, err, os.ErrClosed)

	w := &failing{at: 2}
	recorder := must(trace.NewRecorder(w, allocator.Config{}))
	alloc := must(allocator.New(recorder.Config()))
	assert.NoError(t, recorder.Err())
	assert.NoError(t, alloc.Advance(1))
	assert.NoError(t, alloc.Advance(1))
	assert.ErrorIs(t, recorder.Err(), os.ErrClosed)
	assert.ErrorIs(t, recorder.Close(), os.ErrClosed)
	assert.Equal(t, 2, w.writes, "a trace with a gap would mislead")
}

func TestRecorderRefusesAnAllocatorWithAPast(t *testing.T) {
	old := must(allocator.New(allocator.Config{}))
	require.NoError(t, old.Advance(time.Hour))
	recorder := must(trace.NewRecorder(io.Discard, allocator.Config{}))
	must(old.Clone(recorder.Config())).Allocate()
	assert.ErrorContains(t, recorder.Close(), "from its start")
}

func TestPolicyFunctionsMustBeGivenAgain(t *testing.T) {
	share := func(h allocator.Holder) float64 { return -float64(len(h.Framework)) }
	rank := func(a allocator.AgentLoad) float64 { return -float64(len(a.ID)) }
	var text strings.Builder
	recorder := must(trace.NewRecorder(&text, allocator.Config{Share: share, RankAgent: rank}))
	alloc := must(allocator.New(recorder.Config()))
	require.NoError(t, alloc.AddAgent(allocator.Agent{ID: "a", Resources: resources.MustParse("cpus:1")}))
	require.NoError(t, alloc.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}}))
	require.NoError(t, alloc.AddFramework(allocator.Framework{ID: "longest", Roles: []string{"r"}}))
	require.Equal(t, 1, alloc.Allocate())

	_, err := replay(text.String(), trace.Options{RankAgent: rank})
	assert.ErrorContains(t, err, "recorded with a Share function")
	_, err = replay(text.String(), trace.Options{Share: share})
	assert.ErrorContains(t, err, "recorded with a RankAgent function")
	_, err = replay(text.String(), trace.Options{Share: share, RankAgent: rank, RestoreEvery: 1})
	assert.NoError(t, err)
}
