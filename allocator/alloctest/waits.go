package alloctest

import (
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// Wait is how long one task has waited for its launch.
type Wait struct {
	// Task is the id of its allocation. For a job of [Cluster.AddQueue] it is that of the job until then.
	Task allocator.AllocationID
	// Since is when it was queued. For runs up to its launch, or else up to now.
	Since, For time.Duration
	Launched   bool
}

type wait struct {
	Wait
	framework allocator.FrameworkID
	part      string
}

func (w *wait) end(task allocator.AllocationID, now time.Duration) {
	w.Task, w.For, w.Launched = task, now-w.Since, true
}

type waits struct {
	byFramework map[allocator.FrameworkID][]*wait
	// byTask has the open waits that Cluster.Queued has begun, and bySlot those of jobs.
	byTask map[allocator.AllocationID]*wait
	bySlot map[slot][]*wait
	// queued counts each framework's tasks, the withdrawn ones too.
	queued map[allocator.FrameworkID]int
	// latest is the shape of each framework's last launch of a task in byTask.
	latest map[allocator.FrameworkID]resources.Quantities
}

func newWaits() waits {
	return waits{
		byFramework: map[allocator.FrameworkID][]*wait{}, byTask: map[allocator.AllocationID]*wait{},
		bySlot: map[slot][]*wait{}, latest: map[allocator.FrameworkID]resources.Quantities{},
		queued: map[allocator.FrameworkID]int{},
	}
}

// nextName returns that of the next task of a script to begin its wait.
func (w *waits) nextName(framework allocator.FrameworkID) allocator.AllocationID {
	return allocator.AllocationID(fmt.Sprint(framework, "-", w.queued[framework]+1))
}

func (w *waits) begin(framework allocator.FrameworkID, task allocator.AllocationID, part string, now time.Duration) *wait {
	begun := &wait{Wait{Task: task, Since: now}, framework, part}
	w.queued[framework]++
	w.byFramework[framework] = append(w.byFramework[framework], begun)
	return begun
}

func (w *waits) end(task allocator.Launch, now time.Duration) {
	if open := w.byTask[task.ID]; open != nil {
		open.end(task.ID, now)
		w.latest[open.framework] = task.Resources.Counts()
		delete(w.byTask, task.ID)
	}
}

func (w *waits) endAll(now time.Duration, accepts ...allocator.Accept) {
	for _, accept := range accepts {
		for _, operation := range accept.Operations {
			if launch, ok := operation.(allocator.Launch); ok {
				w.end(launch, now)
			}
		}
	}
}

// withdraw forgets tasks that no longer wait, and were never launched.
func (w *waits) withdraw(framework allocator.FrameworkID, gone []*wait) {
	if len(gone) == 0 {
		return
	}
	rest := slices.DeleteFunc(w.byFramework[framework], func(other *wait) bool { return slices.Contains(gone, other) })
	if w.byFramework[framework] = rest; len(rest) == 0 {
		delete(w.byFramework, framework)
	}
}

// Queued starts the wait of a task of your own scheduler. It ends when an allocation with
// that id is launched. Scripts and the jobs of [Cluster.AddQueue] need no such call.
func (c *Cluster) Queued(framework allocator.FrameworkID, task allocator.AllocationID) {
	c.t.Helper()
	c.require(c.waits.byTask[task] == nil, "Queued: task %q is already waiting", task)
	c.waits.byTask[task] = c.waits.begin(framework, task, "", c.Now())
}

// Waits returns the waits of a framework's tasks, oldest first, those still waiting too.
// A task that is evicted waits again under a new id.
func (c *Cluster) Waits(framework allocator.FrameworkID) (all []Wait) {
	c.t.Helper()
	for _, w := range c.waitsOf(framework) {
		all = append(all, w.Wait)
	}
	return all
}

// waitsOf returns copies that are up to date.
func (c *Cluster) waitsOf(framework allocator.FrameworkID) (all []wait) {
	c.t.Helper()
	c.requireFramework(framework)
	c.followRequests(framework)
	for _, kept := range c.waits.byFramework[framework] {
		w := *kept
		if !w.Launched {
			w.For = c.Now() - w.Since
		}
		all = append(all, w)
	}
	return all
}
