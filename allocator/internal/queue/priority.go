package queue

import (
	"math"

	"github.com/allot/allot/allocator/internal/tree"
)

// Below a holder that is a scope, priority goes before the order of holders. The tree is the same there, so a change of
// share still moves one node. It is the search that differs: it makes a pass for each priority, highest first. Each
// pass goes in fair order, puts off all that is lower, and so learns which priority is next.

// PriorityKey sorts the highest priority first. In a [Position], one follows the key of a scope.
func PriorityKey(priority int) tree.Key {
	return tree.Key{Major: math.MaxInt64 - uint64(priority)} // which wraps, so that negative ones come last
}

// pass is the state of a search while it is in a scope. Outside one it is zero.
type pass struct {
	// visit numbers the times that any search of the queue has entered a scope.
	visit    uint64
	priority int
	// next is what it has put off in the subtree that it is in.
	next putOff
}

// putOff is the highest priority that some requests may have, if there are any.
type putOff struct {
	exists   bool
	priority int
}

func (p *putOff) add(other putOff) {
	if other.exists && (!p.exists || other.priority > p.priority) {
		*p = other
	}
}

// bookmark is what one visit has left to do in a subtree of holders. It keeps each pass from entering every seat.
type bookmark struct {
	visit uint64
	next  putOff
}

func (p *pass) isOn() bool { return p.visit != 0 }

// putsOff reports whether requests of at most that priority must wait for a later pass, and notes them if so.
func (p *pass) putsOff(priority int) bool {
	if !p.isOn() || priority >= p.priority {
		return false
	}
	p.next.add(putOff{true, priority})
	return true
}

// hasSeen reports whether an earlier pass was for the priority of a need.
func (p *pass) hasSeen(need *Need) bool { return p.isOn() && need.Priority > p.priority }

// skips reports whether an earlier pass has found that a subtree has nothing for this one.
func (p *pass) skips(mark *bookmark) bool {
	return p.isOn() && mark.visit == p.visit && (!mark.next.exists || p.putsOff(mark.next.priority))
}

// enter starts on a subtree. It returns what leave needs.
func (p *pass) enter() (outside putOff) {
	outside, p.next = p.next, putOff{}
	return outside
}

// leave returns what has been put off since enter.
func (p *pass) leave(outside putOff) (inside putOff) {
	inside = p.next
	p.next.add(outside)
	return inside
}

// byPriority searches below a holder in a scope. The position, if there is one, starts with a PriorityKey.
func (s *Search[H, R, A]) byPriority(h *Holder[H, R], ahead Position) (result outcome) {
	s.queue.visits++
	s.pass = pass{visit: s.queue.visits, next: putOff{true, math.MaxInt}}
	for result == exhausted && s.pass.next.exists {
		s.pass.priority = s.pass.enter().priority
		switch key := PriorityKey(s.pass.priority); {
		case len(ahead) == 0 || key.Before(&ahead[0]):
			result = s.below(h, nil)
		case key == ahead[0]:
			result = s.below(h, ahead[1:])
		default:
			result = cutOff
		}
	}
	s.pass = pass{}
	return result
}

// Priority returns that of the requests which the search now looks among. It is zero outside a scope.
func (s *Search[H, R, A]) Priority() int { return s.pass.priority }
