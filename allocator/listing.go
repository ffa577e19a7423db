package allocator

import (
	"iter"
	"runtime"
	"slices"
	"time"
)

// A listing of a large cluster takes too long to hold the lock throughout. So it notes under the lock which things
// there are, sorts them by their ids, which never change, with no lock, and then describes them a stretch at a time.

// longestStretch is how long a listing holds the lock before it lets other calls in.
const longestStretch = 2 * time.Millisecond

// gather copies the pointers of an index under the lock. Their room is made before, as allocating may have to help the collector.
func gather[T any](a *Allocator, things interface {
	Len() int
	Values() iter.Seq[*T]
}) []*T {
	a.mu.Lock()
	count := things.Len()
	a.mu.Unlock()
	all := make([]*T, count)
	clear(all) // has the system map the pages now
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.AppendSeq(all[:0], things.Values())
}

// describeAll calls describe under the lock for each thing, and returns what it reports true for.
func describeAll[T, D any](a *Allocator, things []T, describe func(T) (D, bool)) []D {
	described := make([]D, 0, len(things))
	stretch := func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		for began := time.Now(); len(things) > 0; {
			if description, isListed := describe(things[0]); isListed {
				described = append(described, description)
			}
			things = things[1:]
			if len(things)%16 == 0 && time.Since(began) > longestStretch {
				return
			}
		}
	}
	for stretch(); len(things) > 0; stretch() {
		runtime.Gosched() // or this goroutine would have the lock again before a waiting one has woken
	}
	if len(described) == 0 {
		return nil
	}
	return described
}
