package oversubscribe

import (
	"context"
	"maps"
	"time"

	"github.com/allot/allot/resources"
)

// Sweep deals with agents that have sent no sample for [Config.Silence]. One that the allocator
// no longer has is forgotten. Any other stops lending until its next sample: its revocable
// total goes to nothing, while its work, throttles and history stay.
//
// Every call that changes the loop sweeps, so this one matters only when all agents fall silent.
func (l *Loop) Sweep() error { return l.transact(func(time.Duration) error { return nil }) }

// Run calls [Loop.Sweep] ten times in each [Config.Silence] of the wall clock, for a host whose
// allocator runs on that. It returns nil when ctx ends, or the first error of a sweep.
func (l *Loop) Run(ctx context.Context) error {
	ticker := time.NewTicker(max(l.config.Silence/10, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			if err := l.Sweep(); err != nil {
				return err
			}
		}
	}
}

func (l *Loop) sweep(now time.Duration) {
	for l.byCheck.Len() > 0 {
		ag := l.byCheck.Front().Value.(*agent)
		if now-ag.checked < l.config.Silence {
			break
		}
		if _, err := l.alloc.Agent(ag.id); err != nil {
			l.drop(ag.id)
			continue
		}
		ag.estimate, ag.last.Used = resources.Quantities{}, nil
		l.queue = append(l.queue, effect{publish: ag.id})
		l.markChecked(ag, now)
	}
	if now-l.prunedAt >= l.config.Repeat {
		maps.DeleteFunc(l.evictions, func(_ incarnation, told time.Duration) bool { return now-told >= l.config.Repeat })
		l.prunedAt = now
	}
}

func (l *Loop) markChecked(ag *agent, now time.Duration) {
	ag.checked = now
	l.byCheck.MoveToBack(ag.place)
}
