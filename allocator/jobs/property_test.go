package jobs_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var moreSeeds = flag.Uint64("seeds", 0, "how many more seeds the property tests run")

func wantSeen(t *testing.T, seen, least map[string]int) {
	t.Helper()
	t.Log(seen)
	for what, times := range least {
		assert.GreaterOrEqual(t, seen[what], times, what)
	}
}

// The guarantees add up to the cluster, and more work comes than it can do.
func TestDaysOnAContendedCluster(t *testing.T) {
	seen := map[string]int{}
	for seed := range 1 + *moreSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			w := newWorld(t, seed, seen)
			for w.now() < 48*time.Hour {
				if len(w.open) < 25 && w.oneIn(20) {
					w.submit(w.newWork(240))
					w.snapshot = nil
				}
				if w.oneIn(40) {
					w.meddle()
				}
				if w.snapshot == nil && w.oneIn(200) {
					w.save()
				}
				w.isKilled = w.snapshot != nil && w.oneIn(10)
				w.pass()
			}
			w.drain()
		})
	}
	wantSeen(t, seen, map[string]int{
		"succeeded": 80, "failed": 10, "timed out": 2, "cancelled": 5, "skipped": 2,
		"loan recalled": 30, "outranked": 20, "reclaimed": 2, "displaced": 2, "moved": 2,
		"agent removed": 5, "agent drained": 5, "device failed": 5, "not replaced": 1,
		"shrink": 20, "growth": 20, "replacement": 20, "start with parts": 20, "start after another": 20,
		"user at the cap": 1, "restart": 30, "task started after the snapshot": 50,
	})
}

// One short run is played again and again. Each time the snapshot is taken at another
// event, from inside its callback, and the queue is killed there or some events later.
func TestAKillAtAnyEventLosesNothingAndStartsNothingTwice(t *testing.T) {
	seen := map[string]int{}
	play := func(t *testing.T, seed uint64, saveAt, killAt int) (events int) {
		w := newWorld(t, seed, seen)
		for i := range 9 {
			job := w.newWork(40)
			job.NotBefore = time.Duration(i/3*10) * tick // so that latecomers have others evicted
			w.submit(job)
		}
		w.onEvent = func() {
			if events++; events == saveAt {
				w.save()
			}
			w.isKilled = events == killAt
		}
		for range 40 {
			if w.oneIn(4) {
				w.meddle()
			}
			w.pass()
		}
		w.drain()
		return events
	}
	for seed := range 1 + *moreSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			var saveAt, killAt int
			defer func() { t.Logf("the last snapshot was at event %d, and the kill at %d", saveAt, killAt) }()
			for event := range play(t, seed, 0, 0) {
				saveAt, killAt = event+1, event+1
				play(t, seed, saveAt, killAt)
				if event%3 == 1 {
					killAt += 1 + event*7%60
					play(t, seed, saveAt, killAt)
				}
			}
		})
	}
	wantSeen(t, seen, map[string]int{
		"restart": 200, "task started after the snapshot": 50, "shrink": 10, "replacement": 20, "loan recalled": 50,
	})
}
