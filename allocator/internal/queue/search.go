package queue

import (
	"github.com/allot/allot/allocator/internal/tree"
)

// Seeker says what a search looks for. Only Try decides; the other two save asking it.
// A is what the seeker carries down the tree, such as the quota that a holder has left.
type Seeker[H, R, A any] interface {
	// Enter narrows the bound of a holder's parent to the holder, and reports false if Try would refuse all below it.
	Enter(holder H, bound *A) bool
	// Admits reports false only if Try would refuse every request in that state that needs at least that much.
	Admits(state State, need *Need, bound *A) bool
	// Try reports whether a request is the one. It may change what requests wait for, and nothing else of the queue.
	Try(R) bool
}

// Position is a place in a queue's order: the keys from a top-level holder down to a seat, and then perhaps a request's.
// On the way, a scope's key is followed by a [PriorityKey].
type Position []tree.Key

// Compare returns -1 if p comes before other, +1 if after, and 0 if one lies within the other.
func (p Position) Compare(other Position) int {
	for i := range min(len(p), len(other)) {
		if p[i] == other[i] {
			continue
		}
		if p[i].Before(&other[i]) {
			return -1
		}
		return +1
	}
	return 0
}

// Search finds the first request in order that its seeker accepts.
type Search[H, R, A any] struct {
	Seeker Seeker[H, R, A]
	// States are those to look among.
	States States
	// Remember says that what Try refuses stays refused until the queue's next Retry.
	// All searches between two of those that set it must have the same seeker.
	Remember bool

	queue  *Queue[H, R]
	epoch  uint64
	pass   pass
	bounds []A // for each level that the search is in
	found  R
	// admitted is what the seeker has last admitted within the present bound. Down a line of like requests it is asked once.
	admitted      *Need
	admittedState State
}

// States is a set of State.
type States uint8

// StatesOf returns a set.
func StatesOf(states ...State) (set States) {
	for _, state := range states {
		set |= 1 << state
	}
	return set
}

func (set States) has(state State) bool { return set&(1<<state) != 0 }

// outcome is how the search of a subtree ended.
type outcome uint8

const (
	exhausted outcome = iota
	found
	cutOff // by the position that it must stay ahead of
)

// First searches the requests that are ahead of a position, or all if that is nil.
func (s *Search[H, R, A]) First(q *Queue[H, R], bound A, ahead Position) (R, bool) {
	q.refresh()
	s.begin(q, bound)
	return s.end(s.below(&q.root, ahead))
}

// FirstWithin is First for the requests below one holder. The position starts below it too,
// with a PriorityKey if the holder is in a scope.
func (s *Search[H, R, A]) FirstWithin(q *Queue[H, R], h *Holder[H, R], bound A, ahead Position) (R, bool) {
	q.refresh()
	s.begin(q, bound)
	return s.end(s.below(h, ahead))
}

func (s *Search[H, R, A]) begin(q *Queue[H, R], bound A) {
	s.queue, s.epoch = q, q.epoch
	s.bounds, s.admitted = append(s.bounds[:0], bound), nil
}

func (s *Search[H, R, A]) end(result outcome) (R, bool) {
	var none R
	request := s.found
	s.found = none
	return request, result == found
}

func (s *Search[H, R, A]) admits(sum *summary) bool {
	for i, need := range sum {
		if need != nil && s.admitsNeed(slot(i).state(), need) && !s.pass.putsOff(need.Priority) {
			return true
		}
	}
	return false
}

func (s *Search[H, R, A]) admitsNeed(state State, need *Need) bool {
	if need == s.admitted && state == s.admittedState {
		return true
	}
	if !s.States.has(state) || !s.Seeker.Admits(state, need, &s.bounds[len(s.bounds)-1]) {
		return false
	}
	s.admitted, s.admittedState = need, state
	return true
}

func (s *Search[H, R, A]) amongHolders(n *tree.Node[holderSummary[H, R]], ahead Position) outcome {
	if n == nil || s.Remember && n.Searched == s.epoch || s.pass.skips(&n.Value.mark) || !s.admits(&n.Value.below) {
		return exhausted
	}
	outside := s.pass.enter()
	result := s.amongHolders(n.Left, ahead)
	switch {
	case result != exhausted:
	case len(ahead) == 0 || n.Key.Before(&ahead[0]):
		result = s.within(n, nil)
	case len(ahead) > 1 && n.Key == ahead[0]:
		if result = s.within(n, ahead[1:]); result == exhausted {
			result = cutOff
		}
	default:
		result = cutOff
	}
	if result == exhausted {
		result = s.amongHolders(n.Right, ahead)
	}
	left := s.pass.leave(outside)
	if s.pass.isOn() {
		n.Value.mark = bookmark{s.pass.visit, left}
	}
	if result == exhausted && s.Remember && !left.exists {
		n.Searched = s.epoch
	}
	return result
}

func (s *Search[H, R, A]) within(n *tree.Node[holderSummary[H, R]], ahead Position) (result outcome) {
	isAlone := n.Left == nil && n.Right == nil // so the test of its subtree was its own
	if !isAlone && !s.admits(&n.Value.own) {
		return exhausted
	}
	h, depth := n.Value.holder, len(s.bounds)
	s.bounds, s.admitted = append(s.bounds, s.bounds[depth-1]), nil
	if s.Seeker.Enter(h.value, &s.bounds[depth]) {
		result = s.below(h, ahead)
	}
	s.bounds, s.admitted = s.bounds[:depth], nil
	return result
}

func (s *Search[H, R, A]) below(h *Holder[H, R], ahead Position) outcome {
	if h.isInScope && !s.pass.isOn() {
		return s.byPriority(h, ahead)
	}
	if h.entries.Root != nil {
		return s.amongEntries(h.entries.Root, ahead)
	}
	return s.amongHolders(h.children.Root, ahead)
}

func (s *Search[H, R, A]) amongEntries(n *tree.Node[entrySummary[H, R]], ahead Position) outcome {
	if n == nil || s.Remember && n.Searched == s.epoch || !s.admits(&n.Value.below) {
		return exhausted
	}
	outside := s.pass.enter()
	result := exhausted
	if !s.pass.hasSeen(n.Value.wait.need) {
		result = s.upToEntry(n, ahead)
	}
	if result == exhausted {
		result = s.amongEntries(n.Right, ahead)
	}
	if left := s.pass.leave(outside); result == exhausted && s.Remember && !left.exists {
		n.Searched = s.epoch
	}
	return result
}

// upToEntry searches a node's left subtree, and then its own request.
func (s *Search[H, R, A]) upToEntry(n *tree.Node[entrySummary[H, R]], ahead Position) outcome {
	if result := s.amongEntries(n.Left, ahead); result != exhausted {
		return result
	}
	if len(ahead) > 0 && !n.Key.Before(&ahead[0]) {
		return cutOff
	}
	isAlone := n.Left == nil && n.Right == nil
	isAdmitted := isAlone || s.admitsWait(n.Value.wait)
	if isAdmitted && !s.pass.putsOff(n.Value.wait.need.Priority) && s.Seeker.Try(n.Value.request) {
		s.found = n.Value.request
		return found
	}
	return exhausted
}

func (s *Search[H, R, A]) admitsWait(w sharedWait) bool {
	return w.state != Parked && s.admitsNeed(w.state, w.need) || w.wantsHold && s.admitsNeed(Unplanned, w.need)
}

// Seats yields the seats that have requests, in order. The loop must not change the queue.
func (q *Queue[H, R]) Seats(yield func(H) bool) {
	q.refresh()
	seatsBelow(&q.root, yield)
}

func seatsBelow[H, R any](h *Holder[H, R], yield func(H) bool) bool {
	if h.entries.Root != nil {
		return yield(h.value)
	}
	for n := h.children.First(); n != nil; n = n.Next() {
		if !seatsBelow(n.Value.holder, yield) {
			return false
		}
	}
	return true
}
