package job

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/place"
)

// The rules of a plan take recalled tasks as gone, but not those that have hung. Or others would be evicted, again and
// again, for a task that must be away from one that never leaves.

var hungTask = place.Count{Hung: 1}

func isHung(al *books.Allocation) bool { return al.Recalled() != 0 && !al.IsLeaving() }

// LeavingChanged must follow any change to whether a task is recalled, or is leaving.
func (all *Sets) LeavingChanged(al *books.Allocation) { all.setHung(al, isHung(al)) }

func (all *Sets) setHung(al *books.Allocation, isHung bool) {
	switch s := all.Of(al); {
	case s == nil || isHung == all.hung[al]:
	case isHung:
		all.hung[al] = true
		s.count(spotOf(al), hungTask, +1)
	default:
		delete(all.hung, al)
		s.count(spotOf(al), hungTask, -1)
	}
}
