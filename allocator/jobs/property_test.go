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
			for w.now() < 72*time.Hour {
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
	wantSeen(t, seen, map[string]int{})
}

// One short run is played again and again. Each time the snapshot is taken at another
// event, from inside its callback, and the queue is killed there or some events later.
func TestAKillAtAnyEventLosesNothingAndStartsNothingTwice(t *testing.T) {
	seen := map[string]int{}
	play := func(t *testing.T, seed uint64, saveAt, killAt int) (events int) {
		w := newWorld(t, seed, seen)
		for i := range 12 {
			job := w.newWork(60)
			job.NotBefore = time.Duration(i/4*10) * tick // so that latecomers have others evicted
			w.submit(job)
		}
		w.onEvent = func() {
			if events++; events == saveAt {
				w.save()
			}
			w.isKilled = events == killAt
		}
		for range 60 {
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
			for event := range play(t, seed, 0, 0) {
				for _, lag := range []int{0, 1 + event*7%60} {
					func() {
						defer func() {
							if t.Failed() {
								t.Logf("the snapshot was at event %d, and the kill %d later", event+1, lag)
							}
						}()
						play(t, seed, event+1, event+1+lag)
					}()
				}
			}
		})
	}
	wantSeen(t, seen, map[string]int{})
}
