package reclaim

import (
	"time"

	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
)

// This file says when a request that has found no victims is searched for again.

// longestRest bounds the time between two tries for a request.
const longestRest = 32 * time.Minute

// nextTry returns when a job will be older by a quarter at most.
// The times are round ones, so that many requests share a look.
func (v *survey) nextTry(r *job.Request, within time.Duration) time.Duration {
	now, step := v.books.Now(), v.lookPeriod()
	for 2*step <= min(v.books.Since(r.Arrived)/4, within) {
		step *= 2
	}
	return deadline.After(now-now%step, step)
}

// retry is for a request that may only have to wait until an eviction is worth its loss.
func (v *survey) retry(r *job.Request) { v.changesAt = min(v.changesAt, v.nextTry(r, longestRest)) }

// A request rests for restPerStep for each step of a search in vain, beyond the first cheapSteps.
const (
	restPerStep = time.Second
	cheapSteps  = 2000
)

func (s *search) steps() int {
	if s.scene == nil {
		return 0
	}
	return s.scene.Steps
}

// rest is for the requests of a role, whose search has taken that many steps. It keeps news from having those that
// it has failed for searched for again and again. In a large cluster each page must see them, so they do not rest.
func (s *search) rest(requests []*job.Request, steps int) {
	length := min(time.Duration(steps-cheapSteps)*restPerStep, longestRest)
	if !s.isSmall() || length < 2*s.lookPeriod() {
		return
	}
	for _, r := range requests {
		if !s.scene.served[r] {
			r.RestsUntil = s.automatic.nextTry(r, length)
		}
	}
}
