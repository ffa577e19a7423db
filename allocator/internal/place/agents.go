package place

import (
	"iter"
	"math"
	"time"

	"github.com/allot/allot/allocator/internal/tree"
)

// Agents is some of the agents of an Index. It is valid until one of them changes.
type Agents[A any] struct {
	root   *tree.Node[filed[A]]
	counts *counts // nil unless they are all
}

// Len returns how many they are.
func (a Agents[A]) Len() int { return a.root.Len() }

// MayFit reports false only if the tasks of need do not all fit.
func (a Agents[A]) MayFit(need *Need, now time.Duration) bool {
	if need.Tasks <= 1 {
		return a.root != nil && a.root.Value.below.MayFit(need, now)
	}
	switch {
	case a.root == nil || !a.root.Value.below.MayFit(need, now):
		return false
	case a.counts == nil:
	case need.Far:
		return a.counted(&a.counts.far, need.Size, true, int(need.Tasks))
	case need.Limit > a.root.Value.below.Until-now:
		return a.counted(&a.counts.near, need.Size, false, int(need.Tasks))
	case !a.counted(&a.counts.far, need.Size, true, int(need.Tasks)):
		return false
	}
	return lacking(a.root, need, now, int(need.Tasks)) <= 0
}

// counts is what is known of how many tasks of the size last asked about fit in each kind of
// room. A search through a line of gangs asks that at every step, mostly about one size.
//
// Invariant: they are forgotten whenever the bounds of any agent change.
type counts struct{ near, far count }

type count struct {
	size    Size
	atLeast int
	isAll   bool // there is room for no more than that
}

// counted reports whether that many tasks may fit in the far room, or else the near.
func (a Agents[A]) counted(known *count, size Size, far bool, tasks int) bool {
	if known.size != size || known.atLeast < tasks && !known.isAll {
		left := lacking(a.root, &Need{Size: size, Far: far, Limit: Never}, 0, tasks)
		*known = count{size: size, atLeast: tasks - left, isAll: left > 0}
	}
	return known.atLeast >= tasks
}

// MostTasks returns a number of tasks that is no less than fit in the Far room, but at most limit.
func (b *Bounds) MostTasks(task *Size, limit int) int { return b.Far.times(task, limit) }

// lacking returns how many of that many tasks surely find no room at or below n.
func lacking[A any](n *tree.Node[filed[A]], need *Need, now time.Duration, tasks int) int {
	for ; tasks > 0 && n != nil && n.Value.below.MayFit(need, now); n = n.Right {
		if room := n.Value.member.facts.roomFor(need, now); room.Contains(&need.Size) {
			tasks -= room.times(&need.Size, tasks)
		}
		tasks = lacking(n.Left, need, now, tasks)
	}
	return tasks
}

// Each yields the agents on which a task of need may fit, until yield returns false. It goes
// in order from the first whose Major is at least start, and then from the very first up to there.
func (a Agents[A]) Each(need *Need, now time.Duration, start uint64, yield func(A) bool) {
	w := walk[A]{need: need, now: now, low: start, high: math.MaxUint64}
	yieldAgent := func(m *Member[A]) bool { return yield(m.agent) }
	if w.below(a.root, yieldAgent) && start > 0 {
		w.low, w.high = 0, start-1
		w.below(a.root, yieldAgent)
	}
}

// membersWithRoomFor yields those on which a task of that size may fit, whoever and whenever it is.
func (a Agents[A]) membersWithRoomFor(size *Size) iter.Seq[*Member[A]] {
	return func(yield func(*Member[A]) bool) {
		w := walk[A]{need: &Need{Size: *size, Far: true}, high: math.MaxUint64}
		w.below(a.root, yield)
	}
}

type walk[A any] struct {
	need      *Need
	now       time.Duration
	low, high uint64
}

func (w *walk[A]) below(n *tree.Node[filed[A]], yield func(*Member[A]) bool) bool {
	for ; n != nil && n.Value.below.MayFit(w.need, w.now); n = n.Right {
		if n.Key.Major < w.low {
			continue
		}
		if !w.below(n.Left, yield) {
			return false
		}
		if n.Key.Major > w.high {
			break
		}
		if m := n.Value.member; m.facts.MayFit(w.need, w.now) && !yield(m) {
			return false
		}
	}
	return true
}
