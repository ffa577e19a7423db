package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/allot/allot/resources"
)

// line is the jobs of a framework that fit in just the same places, and have one QueuePriority.
type line struct {
	framework *framework
	kind      *Tasks
	// least is how many of its size a job needs to start.
	size, least int
	// tooLarge is true if such a job would not fit even in the empty cluster.
	tooLarge bool
	firmOnly bool
	// judged is false while it has only jobs that ran at the start, which need no such test.
	judged  bool
	inquiry inquiry
	// queue has the waiting jobs by serial. Its head always waits; those behind may have started since.
	queue []*job
}

type lineKey struct {
	needs, exact, models, constraints, rules string
	size, least, priority                    int
	firmOnly                                 bool
}

func (w *world) lineFor(f *framework, kind *Tasks, size int) *line {
	least := size
	if kind.MinCount > 0 && f.Mode == ByRequests {
		least = min(kind.MinCount, size)
	}
	var rules string
	if len(kind.Rules) > 0 {
		rules = fmt.Sprint(kind.Rules, kind.Set)
	}
	// What a request borrows has no mark by which to leave its protection off, so a protected task does not borrow.
	firmOnly := kind.FirmOnly || kind.Protected && w.Settings.LendIdle && f.Mode == ByRequests
	key := lineKey{kind.Needs.String(), kind.Exact.String(), strings.Join(kind.Models, "|"), kind.Constraints.String(), rules, size, least, kind.QueuePriority, firmOnly}
	l := f.lineOf[key]
	if l == nil {
		l = &line{framework: f, kind: kind, size: size, least: least, firmOnly: firmOnly}
		f.lineOf[key], f.lines = l, append(f.lines, l)
	}
	if !l.judged && !kind.ranAtStart() {
		l.judged = true
		l.tooLarge = !w.couldEverFit(l)
	}
	return l
}

func (l *line) takesRevocable() bool { return l.framework.Revocable && !l.firmOnly }

func (l *line) mayUse(ag *agent) bool { return !ag.inactive && l.kind.Constraints.Allows(ag.site()) }

func (w *world) couldEverFit(l *line) bool {
	left, role := l.least, l.framework.role()
	// Particular members go by their count, as the allocator also finds them in a role's reservations.
	needs := l.kind.Needs.Add(l.kind.Exact.Counts())
	borrows := w.Settings.LendIdle && l.takesRevocable()
	for _, ag := range w.agents {
		if !l.mayUse(ag) {
			continue
		}
		free := ag.Resources.Filter(func(r resources.Resource) bool { return borrows || r.AllocatableTo(role) })
		for picked, fits := l.pickAmounts(free, needs); fits; picked, fits = l.pickAmounts(free, needs) {
			if left, free = left-1, free.Sub(picked.Filter(isUsedUp)); left == 0 {
				return true
			}
		}
	}
	return false
}

// pick returns one task's resources out of free.
func (l *line) pick(free resources.Resources) (resources.Resources, bool) {
	exact := l.kind.Exact
	if !free.Contains(exact) {
		return resources.Resources{}, false
	}
	picked, fits := l.pickAmounts(free.Sub(exact), l.kind.Needs)
	return picked.Add(exact), fits
}

func (l *line) pickAmounts(free resources.Resources, needs resources.Quantities) (resources.Resources, bool) {
	if !l.takesRevocable() {
		free = free.Firm()
	}
	if len(l.kind.Models) == 0 {
		return free.Pick(needs)
	}
	picked, fits := free.Filter(l.kind.accepts).Pick(needs)
	return picked, fits && picked.Has(resources.Resource.IsDevice)
}

func isUsedUp(item resources.Resource) bool { return !item.IsShared() }

// accepts is false of a device whose model the tasks do not list, if they list any.
func (t *Tasks) accepts(item resources.Resource) bool {
	return len(t.Models) == 0 || !item.IsDevice() || slices.Contains(t.Models, item.Device().Model)
}

// add puts a job in its place by age, which for one that was evicted is near the head.
func (l *line) add(j *job) {
	i, found := slices.BinarySearchFunc(l.queue, j, bySerial)
	if !found {
		l.queue = slices.Insert(l.queue, i, j)
	}
}

func (l *line) trim() {
	for len(l.queue) > 0 && !l.queue[0].waiting {
		l.queue = l.queue[1:]
	}
}

// byTurn is the order in which a framework tries its jobs.
func byTurn(a, b *job) int {
	return cmp.Or(cmp.Compare(b.QueuePriority, a.QueuePriority), bySerial(a, b))
}

func bySerial(a, b *job) int { return cmp.Compare(a.serial, b.serial) }
