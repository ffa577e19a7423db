package sim

import (
	"slices"
	"time"
)

// Under NoWait a job gets one chance: the next cycle, or the next look of a framework that works by claims.

// withoutWaiting turns off all that would hold room for a task, or evict others for it.
func (s Scenario) withoutWaiting() Scenario {
	s.Settings.NoHolds = true
	s.Settings.LendIdle = false // a loan is recalled when its owner asks
	s.Settings.PreemptForGuarantee = false
	s.Settings.PreemptForFairShare = false
	s.Settings.PreemptForPriority = false
	s.Frameworks = slices.Clone(s.Frameworks)
	for i := range s.Frameworks {
		s.Frameworks[i].ReclaimAfter = 0
	}
	return s
}

// chance is the jobs that a framework must launch in one answer, or drop.
type chance struct {
	jobs []*job
	// given tells such a job from one that has since been launched and evicted, which gets a new chance.
	given time.Duration
}

// awaitChance is for a job that has begun to wait.
func (f *framework) awaitChance(j *job) {
	if f.Mode == ByClaims {
		f.onTrial = append(f.onTrial, j)
		return
	}
	// The allocator asks for no cycle if it knows that nothing would come of one.
	w := f.world
	w.nextCycle = min(w.nextCycle, w.now+w.Settings.CycleGap)
	w.newcomers = append(w.newcomers, j)
}

// judgeNewcomers follows a cycle. It drops the jobs that got nothing, and leaves the others to their frameworks' answers.
func (w *world) judgeNewcomers() {
	if len(w.newcomers) == 0 {
		return
	}
	offered, placed := map[*framework]bool{}, map[*job]bool{}
	for _, offers := range w.news.offers {
		offered[w.frameworkOf[offers[0].Framework]] = true
		for _, offer := range offers {
			for _, placement := range offer.Placements {
				placed[w.jobOf(placement.Request)] = true
			}
		}
	}
	for _, j := range w.newcomers {
		if f := j.line.framework; placed[j] || f.Mode == ByOffers && offered[f] {
			f.onTrial = append(f.onTrial, j)
		} else if j.waiting {
			w.drop(j)
		}
	}
	w.newcomers = w.newcomers[:0]
}

// takeChance is called as the framework starts to think.
func (f *framework) takeChance() chance {
	c := chance{jobs: f.onTrial, given: f.world.now}
	f.onTrial = nil
	return c
}

// endChance is called once it has answered.
func (w *world) endChance(c chance) {
	for _, j := range c.jobs {
		if j.waiting && j.queuedAt <= c.given {
			w.drop(j)
		}
	}
}

func (w *world) drop(j *job) {
	w.dequeue(j)
	w.leave(j)
	w.tally.Dropped += j.size
	switch f := j.line.framework; f.Mode {
	case ByRequests:
		w.callQueue(func() { w.fail(w.queue.Cancel(j.requestID())) })
	case ByOffers:
		f.suppressIfIdle()
	}
}
