// Package queue decides whose request is next, and knows which waiting requests a freed agent could serve.
//
// A [Queue] is a tree of holders in fair order, with each seat's requests in their own order at the leaves. Every
// node knows the least that anything below it needs, so a [Search] passes over all that cannot be served at once.
package queue

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/resources"
)

// Queue holds waiting requests of type R, under holders of type H. It is empty once its functions are set.
type Queue[H, R any] struct {
	// KeyOf returns a holder's place in fair order among its siblings.
	KeyOf func(H) tree.Key
	// Gate, if set, is given the least quota that the requests in one state below a holder need. It reports false if
	// the holder's own quota rules all of them out, and otherwise returns the least that they need from above.
	// It is not asked if they need none, nor about those with NoRoom, which would miss a freed agent while they were hidden.
	Gate func(H, State, resources.Quantities) (resources.Quantities, bool)
	// IsScope, if set, reports whether the requests below a holder go by priority first: see priority.go.
	IsScope func(H) bool

	root      Holder[H, R]
	reordered bool
	epoch     uint64
	entries   int
	visits    uint64 // of searches to scopes
	lastNeed  *Need  // which the next request is likely to share
}

// Holder is a role or a seat. A seat has requests, and any other has holders.
type Holder[H, R any] struct {
	node     tree.Node[holderSummary[H, R]]
	value    H
	parent   *Holder[H, R]
	children tree.Tree[holderSummary[H, R]]
	entries  tree.Tree[entrySummary[H, R]]
	// isInScope says that it is a scope, or below one.
	isInScope bool

	// Invariant: a holder whose key or summary may be out of date is in its parent's list of the changed, and so is the parent.
	isChanged                 bool
	firstChanged, nextChanged *Holder[H, R]
}

type holderSummary[H, R any] struct {
	below  summary // of the node and its subtree
	own    summary
	holder *Holder[H, R]
	mark   bookmark
}

// Entry is a request's place in a Queue.
type Entry[H, R any] struct {
	node tree.Node[entrySummary[H, R]]
	seat *Holder[H, R]
}

type entrySummary[H, R any] struct {
	below   summary
	wait    sharedWait
	request R
}

func sumUpHolders[H, R any](n *tree.Node[holderSummary[H, R]]) bool {
	left, right := &noRequests, &noRequests
	if n.Left != nil {
		left = &n.Left.Value.below
	}
	if n.Right != nil {
		right = &n.Right.Value.below
	}
	return n.Value.below.sumUp(&n.Value.own, left, right)
}

func sumUpEntries[H, R any](n *tree.Node[entrySummary[H, R]]) bool {
	own, left, right := n.Value.wait.summary(), &noRequests, &noRequests
	if n.Left != nil {
		left = &n.Left.Value.below
	}
	if n.Right != nil {
		right = &n.Right.Value.below
	}
	return n.Value.below.sumUp(&own, left, right)
}

// NewHolder returns a holder below parent, or at the top level if that is nil. One with no requests needs no removing.
func (q *Queue[H, R]) NewHolder(value H, parent *Holder[H, R]) *Holder[H, R] {
	if parent == nil {
		parent = &q.root
	}
	h := &Holder[H, R]{value: value, parent: parent}
	h.isInScope = parent.isInScope || q.IsScope != nil && q.IsScope(value)
	h.node.Value.holder = h
	h.entries.SumUp = sumUpEntries[H, R]
	parent.children.SumUp = sumUpHolders[H, R]
	return h
}

// SetOneScope makes all requests go by priority first. It must come before any holder is made.
func (q *Queue[H, R]) SetOneScope() { q.root.isInScope = true }

// Len returns the number of requests.
func (q *Queue[H, R]) Len() int { return q.entries }

// Add puts a request in a seat's line, which is in order of key.
func (q *Queue[H, R]) Add(seat *Holder[H, R], request R, key tree.Key, wait Wait) *Entry[H, R] {
	e := &Entry[H, R]{seat: seat}
	e.node.Value.request = request
	q.lastNeed = wait.shared(q.lastNeed)
	e.node.Value.wait = sharedWait{q.lastNeed, wait.State, wait.WantsHold}
	seat.entries.Insert(&e.node, key)
	seat.markChanged()
	q.entries++
	q.Retry()
	return e
}

// Remove takes a request out.
func (q *Queue[H, R]) Remove(e *Entry[H, R]) {
	e.seat.entries.Remove(&e.node)
	e.seat.markChanged()
	q.entries--
	if q.entries == 0 {
		q.refresh() // no search may come to let go of the holders
	}
}

// First returns the request that none comes before. In a scope only a search can tell, so it returns the zero value.
func (q *Queue[H, R]) First() (first R) {
	q.refresh()
	h := &q.root
	for h.children.Root != nil {
		h = h.children.First().Value.holder
	}
	if h.isInScope || h.entries.Root == nil {
		return first
	}
	return h.entries.First().Value.request
}

// Retry is Queue.Retry for one request.
func (e *Entry[H, R]) Retry() {
	e.node.Unsearch()
	for h := e.seat; h != nil; h = h.parent {
		h.node.Unsearch()
	}
}

// Key returns what it was added with.
func (e *Entry[H, R]) Key() tree.Key { return e.node.Key }

// State returns that of Wait.
func (e *Entry[H, R]) State() State { return e.node.Value.wait.state }

// Wait returns what the request waits for.
func (e *Entry[H, R]) Wait() Wait {
	w := e.node.Value.wait
	return Wait{*w.need, w.state, w.wantsHold}
}

// SetWait changes what the request waits for. A search may do so.
func (e *Entry[H, R]) SetWait(wait Wait) {
	e.node.Value.wait = sharedWait{wait.shared(e.node.Value.wait.need), wait.State, wait.WantsHold}
	e.seat.entries.Changed(&e.node)
	e.seat.markChanged()
}

// Place returns how many requests of its seat come before it.
func (e *Entry[H, R]) Place() int { return e.node.Rank() }

// Following yields the requests of its seat that come after it, in order.
func (e *Entry[H, R]) Following(yield func(R) bool) { requestsFrom(e.node.Next(), yield) }

// Requests yields a seat's requests in order. The loop must add and remove none.
func (h *Holder[H, R]) Requests(yield func(R) bool) {
	if h != nil {
		requestsFrom(h.entries.First(), yield)
	}
}

func requestsFrom[H, R any](n *tree.Node[entrySummary[H, R]], yield func(R) bool) {
	for n != nil && yield(n.Value.request) {
		n = n.Next()
	}
}

// Changed must follow any change to what KeyOf or Gate would say of the holder.
func (h *Holder[H, R]) Changed() {
	if h != nil && h.node.IsLinked() {
		h.markChanged()
	}
}

func (h *Holder[H, R]) markChanged() {
	for ; h.parent != nil && !h.isChanged; h = h.parent {
		h.isChanged = true
		h.nextChanged = h.parent.firstChanged
		h.parent.firstChanged = h
	}
}

// Reorder says that any holder may have changed.
func (q *Queue[H, R]) Reorder() { q.reordered = true }

// Retry starts a new epoch, in which searches try again what they have tried in vain.
func (q *Queue[H, R]) Retry() { q.epoch++ }

func (q *Queue[H, R]) refresh() {
	q.refreshBelow(&q.root)
	if q.reordered {
		q.reordered = false
		q.reorderBelow(&q.root)
	}
}

func (q *Queue[H, R]) refreshBelow(parent *Holder[H, R]) {
	for parent.firstChanged != nil {
		h := parent.firstChanged
		parent.firstChanged = h.nextChanged
		h.nextChanged, h.isChanged = nil, false
		q.refreshBelow(h)
		switch hasRequests := q.summarize(h); {
		case hasRequests && h.node.IsLinked():
			parent.children.Move(&h.node, q.KeyOf(h.value))
		case hasRequests:
			parent.children.Insert(&h.node, q.KeyOf(h.value))
		case h.node.IsLinked():
			parent.children.Remove(&h.node)
		}
	}
}

func (q *Queue[H, R]) reorderBelow(parent *Holder[H, R]) {
	parent.children.Rekey(func(n *tree.Node[holderSummary[H, R]]) tree.Key {
		h := n.Value.holder
		q.reorderBelow(h)
		q.summarize(h)
		return q.KeyOf(h.value)
	})
}

// summarize works out what a holder shows of its requests, and reports whether it has any.
func (q *Queue[H, R]) summarize(h *Holder[H, R]) bool {
	var below *summary
	switch {
	case h.entries.Root != nil:
		below = &h.entries.Root.Value.below
	case h.children.Root != nil:
		below = &h.children.Root.Value.below
	default:
		return false
	}
	own := &h.node.Value.own
	for i, need := range below {
		if need != nil {
			need = q.throughGate(h.value, slot(i).state(), need, own[i])
		}
		own[i] = need
	}
	return true
}

// throughGate returns what a holder shows of a need below it, which may be nil, or the same as before.
func (q *Queue[H, R]) throughGate(holder H, state State, need, before *Need) *Need {
	if q.Gate == nil || state == NoRoom || amounts.InPlace(&need.Quota).IsEmpty() {
		return need
	}
	shown, isOpen := *need, false
	if shown.Quota, isOpen = q.Gate(holder, state, need.Quota); !isOpen {
		return nil
	}
	return shown.shared(before, need)
}
