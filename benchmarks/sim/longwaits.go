package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allot/allot/allocator"
)

const (
	// maxLongWaits is the most entries in [Result.LongestWaits], and leastLongWait the shortest that gets one.
	maxLongWaits  = 10
	leastLongWait = time.Second
	maxReasons    = 4
)

// longWaits finds the longest waits for a first launch. The allocator can explain a wait only while it lasts,
// and at a cost, so it is asked only about jobs that could still enter the list, and only when their wait has doubled.
type longWaits struct {
	// unlaunched has, oldest first, the jobs that wait for their first launch, among some that no longer do.
	unlaunched []*job
	// longest is sorted, longest first.
	longest []longWait
}

type longWait struct {
	job     *job
	wait    time.Duration
	reasons []string
}

// inquiry is the allocator's latest answer about a job of some line. It serves the others, which fit in the same places.
type inquiry struct {
	reasons []string
	// until is the end of the time for which the answer held.
	until time.Duration
}

func (l *longWaits) admits(wait time.Duration) bool {
	return wait >= leastLongWait && (len(l.longest) < maxLongWaits || wait > l.longest[maxLongWaits-1].wait)
}

// oldest returns the first jobs that still wait. No other can enter the list, as all of these will have waited longer.
func (l *longWaits) oldest() []*job {
	var found [maxLongWaits]*job
	count, scanned := 0, 0
	for ; scanned < len(l.unlaunched) && count < maxLongWaits; scanned++ {
		if j := l.unlaunched[scanned]; j.waiting && j.launches == 0 {
			found[count] = j
			count++
		}
	}
	l.unlaunched = l.unlaunched[scanned-count:]
	copy(l.unlaunched, found[:count])
	return l.unlaunched[:count]
}

// end notes that a job's wait is over, or that the run is.
func (l *longWaits) end(j *job, now time.Duration) {
	entry := longWait{job: j, wait: now - j.arrival}
	if !l.admits(entry.wait) {
		return
	}
	if j.line.inquiry.until > j.arrival {
		entry.reasons = j.line.inquiry.reasons
	}
	l.longest = append(l.longest, entry)
	slices.SortStableFunc(l.longest, func(a, b longWait) int { return cmp.Compare(b.wait, a.wait) })
	l.longest = l.longest[:min(len(l.longest), maxLongWaits)]
}

// inquire is called before time passes up to end.
func (w *world) inquire(end time.Duration) {
	// Just before a cycle the answer is often that there is room, which says nothing of the wait.
	cycleIsNear := end == w.nextCycle && end-w.now <= w.Settings.CycleGap
	for _, j := range w.longWaits.oldest() {
		wait, last := end-j.arrival, j.line.inquiry.until
		if !w.longWaits.admits(wait) {
			return
		}
		if last <= j.arrival || last < j.arrival+wait/2 && !cycleIsNear {
			j.line.inquiry = inquiry{reasons: w.explain(j), until: end}
		}
	}
}

func (w *world) explain(j *job) []string {
	f := j.line.framework
	if f.Mode == ByClaims {
		return []string{"the framework works by claims, so the allocator does not know of the task"}
	}
	explanation, err := w.alloc.Explain(allocator.Question{Framework: f.id, Request: j.requestID()})
	if errors.Is(err, allocator.ErrUnknownRequest) {
		explanation, err = w.alloc.Explain(allocator.Question{Framework: f.id})
	}
	if err != nil {
		return []string{err.Error()}
	}
	// Some reasons hold for nearly every task that waits, so the rarer ones go first.
	var rare, common []string
	if explanation.Place > 1 {
		rare = append(rare, fmt.Sprintf("its place in the framework's line is %d", explanation.Place))
	}
	for _, reason := range explanation.Reasons {
		reason.Role = "" // it has only one
		// The id of its request means nothing outside the run.
		reason.Text = strings.ReplaceAll(reason.Text, strconv.Quote(string(j.requestID())), "the job")
		if reason.Obstacle == allocator.InUse || reason.Obstacle == allocator.NoRequestFits || reason.Capability == allocator.Revocable {
			common = append(common, reason.String())
		} else {
			rare = append(rare, reason.String())
		}
	}
	reasons := slices.Concat(rare, common)
	if len(reasons) == 0 {
		return []string{"nothing stands in the way of an offer"}
	}
	return reasons[:min(len(reasons), maxReasons)]
}

func (w *world) longWaitResults() []LongWait {
	for _, j := range w.longWaits.oldest() {
		w.longWaits.end(j, w.now)
	}
	var results []LongWait
	for _, entry := range w.longWaits.longest {
		j := entry.job
		results = append(results, LongWait{
			Job: j.title(), Framework: j.line.framework.Name, Needs: j.line.parts.describe(),
			Arrival: j.arrival.Seconds(), Wait: rounded(entry.wait.Seconds()), Placed: j.launches > 0, Reasons: entry.reasons,
		})
	}
	return results
}
