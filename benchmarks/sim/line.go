package sim

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allot/allot/resources"
)

// line is the jobs of a framework that fit in just the same places, and have one QueuePriority.
type line struct {
	framework *framework
	kind      *Tasks
	parts     makeup
	// size and needs are those of all parts together.
	size  int
	needs resources.Quantities
	// load is what each of its jobs counts toward maxLoad.
	load int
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
	parts, constraints, rules string
	booking                   string
	priority                  int
	firmOnly, guaranteed      bool
}

// lineFor takes the size of a job of like tasks.
func (w *world) lineFor(f *framework, kind *Tasks, size int) *line {
	parts := kind.partsOf(size)
	if f.Mode != ByRequests {
		parts[0].MinCount = size
	}
	// What a request borrows has no mark by which to leave its protection off, so a protected task does not borrow.
	firmOnly := kind.FirmOnly || kind.Guaranteed || kind.Protected && w.Settings.LendIdle && f.Mode == ByRequests
	key := lineKey{
		parts: fmt.Sprint(parts), constraints: kind.Constraints.String(), priority: kind.QueuePriority,
		firmOnly: firmOnly, guaranteed: kind.Guaranteed && f.mayRequest(), booking: kind.Booking,
	}
	if len(kind.Rules) > 0 {
		key.rules = fmt.Sprint(kind.Rules, kind.Set)
	}
	l := f.lineOf[key]
	if l == nil {
		l = &line{framework: f, kind: kind, parts: parts, size: parts.size(), needs: parts.needs(), firmOnly: firmOnly}
		l.load = w.loadOf(l)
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

// couldEverFit judges each part by itself. Parts that fit only one at a time are left to wait.
func (w *world) couldEverFit(l *line) bool {
	return !slices.ContainsFunc(l.parts, func(p Part) bool { return !w.couldEverHold(l, &p) })
}

func (w *world) couldEverHold(l *line, p *Part) bool {
	left, role := p.MinCount, l.framework.role()
	// Particular members go by their count, as the allocator also finds them in a role's reservations.
	needs := p.Needs.Add(p.Exact.Counts())
	borrows := w.Settings.LendIdle && l.takesRevocable()
	for _, ag := range w.agents {
		if !l.mayUse(ag) || !p.Constraints.Allows(ag.site()) {
			continue
		}
		free := ag.Resources.Filter(func(r resources.Resource) bool { return borrows || r.AllocatableTo(role) })
		for picked, fits := l.pickAmounts(p, free, needs); fits; picked, fits = l.pickAmounts(p, free, needs) {
			if left, free = left-1, free.Sub(picked.Filter(isUsedUp)); left == 0 {
				return true
			}
		}
	}
	return false
}

// pick returns one task's resources out of free, for a job of like tasks.
func (l *line) pick(free resources.Resources) (resources.Resources, bool) {
	p := &l.parts[0]
	if !free.Contains(p.Exact) {
		return resources.Resources{}, false
	}
	picked, fits := l.pickAmounts(p, free.Sub(p.Exact), p.Needs)
	return picked.Add(p.Exact), fits
}

func (l *line) pickAmounts(p *Part, free resources.Resources, needs resources.Quantities) (resources.Resources, bool) {
	if !l.takesRevocable() {
		free = free.Firm()
	}
	if len(p.Models) == 0 {
		return free.Pick(needs)
	}
	picked, fits := free.Filter(p.accepts).Pick(needs)
	return picked, fits && picked.Has(resources.Resource.IsDevice)
}

func isUsedUp(item resources.Resource) bool { return !item.IsShared() }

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
