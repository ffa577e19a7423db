package alloctest

import (
	"time"

	"github.com/allot/allot/allocator"
)

// Wait is how long one task has waited for its launch.
type Wait struct {
	Task allocator.AllocationID
	// Since is when it was queued. For runs up to its launch, or else up to now.
	Since, For time.Duration
	Launched   bool
}

type waits struct {
	byFramework map[allocator.FrameworkID][]*Wait
	open        map[allocator.AllocationID]*Wait
}

func (w *waits) of(framework allocator.FrameworkID) []*Wait { return w.byFramework[framework] }

func (w *waits) end(task allocator.AllocationID, now time.Duration) {
	if wait := w.open[task]; wait != nil {
		wait.For, wait.Launched = now-wait.Since, true
		delete(w.open, task)
	}
}

// Queued starts the wait of a task of your own scheduler. It ends when an allocation with
// that id is launched. Scripts do this themselves.
func (c *Cluster) Queued(framework allocator.FrameworkID, task allocator.AllocationID) {
	c.t.Helper()
	w := &c.waits
	c.require(w.open[task] == nil, "Queued: task %q is already waiting", task)
	if w.open == nil {
		w.byFramework, w.open = map[allocator.FrameworkID][]*Wait{}, map[allocator.AllocationID]*Wait{}
	}
	w.open[task] = &Wait{Task: task, Since: c.Now()}
	w.byFramework[framework] = append(w.byFramework[framework], w.open[task])
}

// Waits returns the waits of a framework's tasks, oldest first, those still waiting too.
// A task that is evicted waits again under a new id.
func (c *Cluster) Waits(framework allocator.FrameworkID) []Wait {
	c.t.Helper()
	c.requireFramework(framework)
	var all []Wait
	for _, wait := range c.waits.of(framework) {
		if all = append(all, *wait); !wait.Launched {
			all[len(all)-1].For = c.Now() - wait.Since
		}
	}
	return all
}
