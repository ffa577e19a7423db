package alloctest

import (
	"fmt"
	"time"

	"github.com/allot/allot/allocator"
)

// losses is the work that evictions have cost.
type losses struct {
	byFramework map[allocator.FrameworkID]time.Duration
	// recalled has the allocations that are still to be released.
	recalled map[allocator.AllocationID]allocator.Allocation
}

func newLosses() losses {
	return losses{map[allocator.FrameworkID]time.Duration{}, map[allocator.AllocationID]allocator.Allocation{}}
}

func (l *losses) observe(r allocator.Record) {
	for _, recall := range r.Recalled {
		l.recalled[recall.Allocation.ID] = recall.Allocation
	}
	for _, end := range r.Ended {
		l.add(end.Allocation, r.Time)
	}
	if release, ok := r.Event.(allocator.Release); ok {
		for _, id := range release.Allocations {
			if a, found := l.recalled[id]; found {
				l.add(a, r.Time)
			}
		}
	}
}

func (l *losses) add(a allocator.Allocation, now time.Duration) {
	delete(l.recalled, a.ID)
	ran := now - a.Start
	l.byFramework[a.Framework] = later(l.byFramework[a.Framework], ran-savedOf(ran, a.SaveEvery))
}

// savedOf returns how much of a run is kept by a task that saves after every such stretch, or never if that is zero.
func savedOf(ran, every time.Duration) time.Duration {
	if every == 0 {
		return 0
	}
	return ran.Truncate(every)
}

// LostWork sums the times that a framework's evicted tasks had run: those that the allocator
// ended, those released after a recall, and those that a queue or [Cluster.Evict] stopped to wait again.
// A task with a SaveEvery loses only the time since the last whole such stretch.
func (c *Cluster) LostWork(framework allocator.FrameworkID) time.Duration {
	c.t.Helper()
	c.requireFramework(framework)
	return c.losses.byFramework[framework]
}

// WantLostWorkAtMost checks the sum of [Cluster.LostWork] over all frameworks.
func (c *Cluster) WantLostWorkAtMost(limit time.Duration) {
	c.t.Helper()
	var sum time.Duration
	var lines []string
	var concerned []allocator.FrameworkID
	for _, id := range c.frameworks() {
		if lost := c.LostWork(id); lost > 0 {
			sum = later(sum, lost)
			lines = append(lines, fmt.Sprintf("%s lost %v", id, lost))
			concerned = append(concerned, id)
		}
	}
	if sum > limit {
		c.fail(fmt.Sprintf("evictions lost %v of work, want at most %v\n%s", sum, limit, indent(head(lines, 5))), concerned...)
	}
}
