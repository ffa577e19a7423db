package allocator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

func ExampleAllocator_Waiting() {
	alloc := newCluster(allocator.Config{}, "cpus:8")
	joinOnRequest(alloc, "etl", "train")
	startMany(alloc, "etl", 3, "cpus:2")
	askFor(alloc, "train", "big", "cpus:6")
	askFor(alloc, "train", "bigger", "cpus:6")
	askFor(alloc, "train", "typo", "cpu:1")
	askFor(alloc, "etl", "next", "cpus:2")
	alloc.Allocate()

	for _, w := range alloc.Waiting() {
		fmt.Println(w.Framework, w.Place, w.Request, "-", w.Reason.Text)
	}
	// Output:
	// train 1 big - cpus:6 is held for "big" as tasks end
	// train 2 bigger - "big" of train is ahead in fair order
	// train 3 typo - no agent has a resource named "cpu"; did you mean "cpus"?
	// etl 1 next - cpus:2 is held for a task of train, to be reviewed at 5m3s
}

// listed returns a line for each waiting request, with its place, main reason and start.
func (r *rig) listed() (lines []string) {
	for _, w := range r.Waiting() {
		line := fmt.Sprintf("%s %d: %v", w.Request, w.Place, w.Reason.Obstacle)
		if w.HasStart {
			line += fmt.Sprint(", at ", w.Start)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestWaitingEstimatesStartsInTheOrderOfWeights(t *testing.T) {
	r := queueOn(t, allocator.Config{NoHolds: true}, 1, "cpus:1", "f", "heavy", "light")
	r.ok(r.SetWeight("heavy", 2.5))
	r.runJob("running", "cpus:1", job{TimeLimit: time.Hour})
	for _, id := range []allocator.RequestID{"h1", "h2", "h3", "h4"} {
		r.send(id, "cpus:1", job{Framework: "heavy", TimeLimit: time.Hour})
	}
	r.send("l1", "cpus:1", job{Framework: "light", TimeLimit: time.Hour})
	r.send("l2", "cpus:1", job{Framework: "light", TimeLimit: time.Hour})
	assert.Equal(t, []string{
		"h1 1: in use, at 1h0m0s", "h2 2: others ahead, at 3h0m0s", "h3 3: others ahead, at 4h0m0s",
		"h4 4: others ahead, at 6h0m0s", "l1 1: others ahead, at 2h0m0s", "l2 2: others ahead, at 5h0m0s",
	}, r.listed())
}

func TestWaitingPutsALimitBeforeALackOfRoom(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 1, "cpus:2", "f", "g")
	r.quota("f", "", "cpus:1")
	r.runJob("own", "cpus:1", job{TimeLimit: 2 * time.Hour})
	r.runJob("other", "cpus:1", job{Framework: "g", TimeLimit: time.Hour})
	r.send("next", "cpus:1", job{})
	assert.Equal(t, []string{"next 1: at limit, at 2h0m0s"}, r.listed())
}

func TestWaitingTellsWhatFitsFromWhatIsBehindIt(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 1, "cpus:2", "f")
	for _, id := range []allocator.RequestID{"a", "b", "c"} {
		r.send(id, "cpus:1", job{TimeLimit: time.Hour})
	}
	assert.Equal(t, []string{"a 1: none, at 0s", "b 2: none, at 0s", "c 3: others ahead, at 1h0m0s"}, r.listed())
	r.starts("a/0 b/0")
}

func TestWaitingListsThoseOfADeactivatedFrameworkLast(t *testing.T) {
	r := queueOn(t, allocator.Config{}, 1, "cpus:1", "f", "g")
	r.send("low", "cpus:1", job{})
	r.send("high", "cpus:1", job{Priority: 1})
	r.send("heard", "cpus:2", job{Framework: "g"})
	r.ok(r.DeactivateFramework("f"))
	assert.Equal(t, []string{"heard 1: impossible", "high 0: framework inactive", "low 0: framework inactive"}, r.listed())
}

// The backlog has many requests that are alike, and so share one search, and some that are nearly so.
func TestWaitingAgreesWithExplainOnABacklogAndChangesNothing(t *testing.T) {
	q, unasked := newBacklog(t, 1, 40, 200), newBacklog(t, 1, 40, 200)
	reasons := map[allocator.Obstacle]int{}
	for range 3 {
		listing := q.Waiting()
		require.Len(t, listing, len(q.questions()))
		for _, w := range listing {
			why, err := q.Explain(allocator.Question{Framework: w.Framework, Request: w.Request})
			require.NoError(t, err)
			require.Equal(t, []any{why.Place, why.HasStart, why.Start}, []any{w.Place, w.HasStart, w.Start}, w.Request)
			if w.Reason.Obstacle != allocator.OthersAhead { // which is said both of those that fit and of those that do not
				require.Equal(t, w.Reason.Obstacle == 0, len(why.Openings) > 0, w.Request)
			}
			reasons[w.Reason.Obstacle]++
		}
		q.runFor(2 * time.Hour)
		unasked.runFor(2 * time.Hour)
		require.NotEmpty(t, q.offers)
		require.Equal(t, unasked.offers, q.offers)
	}
	assert.GreaterOrEqual(t, len(reasons), 5, reasons)
}

// runFor lets time pass, ends the tasks that are over or recalled, and starts others.
func (q *backlog) runFor(length time.Duration) {
	require.NoError(q.tb, q.Advance(length))
	for _, al := range q.Allocations(allocator.Selector{}) {
		if al.Recalled != 0 || al.Start+al.TimeLimit <= q.Now() {
			require.NoError(q.tb, q.Release(al.ID))
		}
	}
	q.launch()
}

// A listing this long takes several stretches, between which its requests, agents and roles go away.
func TestWaitingOutlastsWhatItLists(t *testing.T) {
	q := newBacklog(t, 2, 100, 3000)
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := range backlogTeams {
			for j := range 5 {
				assert.NoError(t, q.RemoveAgent(allocator.AgentID(fmt.Sprint("a", 5*i+j))))
			}
			assert.NoError(t, q.RemoveFramework(allocator.FrameworkID(fmt.Sprint("t", i))))
		}
	}()
	for listing := q.Waiting(); len(listing) > 0; listing = q.Waiting() {
		for _, w := range listing {
			require.NotEmpty(t, w.Reason.Text)
		}
	}
	<-done
	assert.NoError(t, q.CheckInvariants())
}
