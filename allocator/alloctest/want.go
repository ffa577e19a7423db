package alloctest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// WantAllocated checks that [Cluster.Allocated] is exactly some quantities, such as "cpus:3;mem:12G" or "".
func (c *Cluster) WantAllocated(framework allocator.FrameworkID, want string) {
	c.t.Helper()
	if diff := diffQuantities(parse(c, resources.ParseQuantities, want), c.Allocated(framework)); diff != "" {
		c.fail(fmt.Sprintf("what %s is allocated differs\n%s", framework, diff), framework)
	}
}

// WantConsumed checks what a role and its descendants have used of their quota: their
// unreserved, firm allocations and their reservations.
func (c *Cluster) WantConsumed(role, want string) {
	c.t.Helper()
	if diff := diffQuantities(parse(c, resources.ParseQuantities, want), c.role(role).Consumed); diff != "" {
		c.fail(fmt.Sprintf("what role %s consumes differs\n%s", role, diff), c.frameworksIn(role)...)
	}
}

// WantGuaranteeMet checks that a role has a guarantee, and consumes at least that.
func (c *Cluster) WantGuaranteeMet(role string) {
	c.t.Helper()
	status := c.role(role)
	c.require(!status.Guarantees.IsEmpty(), "role %s has no guarantee", role)
	if diff := diffQuantities(status.Guarantees, status.Consumed.Min(status.Guarantees)); diff != "" {
		c.fail(fmt.Sprintf("role %s consumes less than its guarantee\n%s", role, diff), c.frameworksIn(role)...)
	}
}

// shareTolerance lets a share be written with two decimals.
const shareTolerance = 0.005 + 1e-9

// WantShare checks [Cluster.Share], give or take 0.005.
func (c *Cluster) WantShare(role string, want float64) {
	c.t.Helper()
	if got := c.Share(role); !(math.Abs(got-want) <= shareTolerance) {
		c.fail(fmt.Sprintf("role %s has a share of %.3f, want %.3f\n  it holds %s of %s",
			role, got, want, orNothing(c.role(role).Held), orNothing(c.alloc.Total())), c.frameworksIn(role)...)
	}
}

// WantRunning checks how many allocations a framework has.
func (c *Cluster) WantRunning(framework allocator.FrameworkID, want int) {
	c.t.Helper()
	if got := len(c.Running(framework)); got != want {
		c.fail(fmt.Sprintf("tasks of %s that run: %d, want %d", framework, got, want), framework)
	}
}

// WantWaiting checks how many of a framework's tasks are queued and not launched.
func (c *Cluster) WantWaiting(framework allocator.FrameworkID, want int) {
	c.t.Helper()
	waiting := slices.DeleteFunc(c.waitsOf(framework), func(w wait) bool { return w.Launched })
	if len(waiting) != want {
		c.fail(fmt.Sprintf("tasks of %s that wait: %d, want %d\n%s", framework, len(waiting), want, listWaits(waiting)), framework)
	}
}

// WantWaitAtMost checks that a framework has queued tasks, and that none has waited for
// longer than limit. One that still waits counts with its wait so far.
func (c *Cluster) WantWaitAtMost(framework allocator.FrameworkID, limit time.Duration) {
	c.t.Helper()
	waits := c.waitsOf(framework)
	total := len(waits)
	c.require(total > 0, "%s has queued no task; for your own scheduler, see Cluster.Queued", framework)
	if late := slices.DeleteFunc(waits, func(w wait) bool { return w.For <= limit }); len(late) > 0 {
		slices.SortStableFunc(late, func(a, b wait) int { return cmp.Compare(b.For, a.For) })
		c.fail(fmt.Sprintf("tasks of %s that waited over %v: %d of %d\n%s", framework, limit, len(late), total, listWaits(late)), framework)
	}
}

// WantNoWaitOver is [Cluster.WantWaitAtMost] for every framework that has queued tasks.
func (c *Cluster) WantNoWaitOver(limit time.Duration) {
	c.t.Helper()
	c.followAllRequests()
	c.require(len(c.waits.byFramework) > 0, "no task has been queued; for your own scheduler, see Cluster.Queued")
	for _, id := range slices.Sorted(maps.Keys(c.waits.byFramework)) {
		c.WantWaitAtMost(id, limit)
	}
}

func listWaits(waits []wait) string {
	var lines []string
	for _, w := range waits {
		line := fmt.Sprintf("%s waited %v from %v", withPart(w.Task, w.part), w.For, w.Since)
		if !w.Launched {
			line += ", and still does"
		}
		lines = append(lines, line)
	}
	return indent(head(lines, 5))
}
