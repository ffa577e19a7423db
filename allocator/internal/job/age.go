package job

import (
	"math"
	"time"

	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/tree"
)

// Age is what a job is ordered by, among those of one priority. It lasts as long as the job's [History].
type Age struct {
	// Serial numbers jobs in the order of their arrival.
	Serial  uint64
	Arrived time.Duration
	// Delay is how much later than that it counts as having come. It may be negative.
	Delay time.Duration
}

// farthest bounds the times that jobs are ordered by, on both sides of zero, so that a key has a bit to spare. It is 146 years.
const farthest time.Duration = 1 << 62

func withinFarthest(t time.Duration) time.Duration { return min(max(t, -farthest), farthest-1) }

// CountsFrom returns the time at which it counts as having come.
func (a Age) CountsFrom() time.Duration { return a.Arrived + min(a.Delay, math.MaxInt64-a.Arrived) }

// CountFrom sets the delay so that it counts as having come at a time.
func (a *Age) CountFrom(t time.Duration) { a.Delay = withinFarthest(t) - withinFarthest(a.Arrived) }

// Key orders jobs by priority, highest first, and then by age. A replacement goes before all,
// and an elastic gang grows only after the rest of its priority have started.
func (j *Job) Key(priority int) tree.Key {
	highestFirst := queue.PriorityKey(priority).Major
	earliestFirst := uint64(withinFarthest(j.CountsFrom()) + farthest)
	if j.IsReplacing() {
		highestFirst, earliestFirst = 0, 0
	}
	if j.IsGrowing() {
		earliestFirst |= 1 << 63 // beyond any time
	}
	return tree.Key{Major: highestFirst, Minor: earliestFirst, Serial: j.Serial}
}
