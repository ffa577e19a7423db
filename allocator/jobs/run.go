package jobs

import (
	"cmp"
	"context"
	"sync"
	"time"
)

// Run runs the queue and its allocator on the wall clock, until ctx ends. Its errors are those of
// [allocator.Allocator.Run].
func (q *Queue) Run(ctx context.Context) error {
	if err := q.checkReady(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer cancel()
	keeper.Go(func() { q.keepTime(ctx) })
	return q.alloc.Run(ctx)
}

func (q *Queue) checkReady() error { return q.ifReady(func() error { return nil }) }

func (q *Queue) keepTime(ctx context.Context) {
	for ctx.Err() == nil {
		next := q.ringAlarms(0)
		select {
		case <-ctx.Done():
		case <-q.alarms.moved:
		case <-time.After(next - q.alloc.Now()):
		}
	}
}

// RunFor lets virtual time pass, and does all that falls due up to its last instant. With zero, it
// starts what can start now. It runs at most one cycle in each [allocator.Config.CycleGap], apart from
// its first. Do not call it from a callback.
func (q *Queue) RunFor(d time.Duration) error {
	if err := cmp.Or(notNegative("duration", d), q.checkReady()); err != nil {
		return err
	}
	now, gap := q.alloc.Now(), q.alloc.Config().CycleGap
	end, earliestCycle := min(after(now, d), never-1), now
	for {
		nextAlarm := q.ringAlarms(0)
		nextCycle := never
		if due, found := q.alloc.NextDue(); found {
			nextCycle = max(due, earliestCycle)
		}
		switch {
		case nextCycle <= now:
			q.alloc.Allocate()
			earliestCycle = after(now, gap)
		case now == end:
			return q.alloc.Err()
		default:
			if err := q.alloc.Advance(min(nextAlarm, nextCycle, end) - now); err != nil {
				return err
			}
			now = q.alloc.Now()
		}
	}
}
