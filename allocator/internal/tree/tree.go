// Package tree is an ordered tree in which each node sums up those below it.
//
// That lets a search for "the first in order that fits" skip every subtree in which nothing can fit.
// A B-tree from a library has no place for such sums, and must scan: see BenchmarkFirstThatFits.
//
// It is a treap. Its shape depends on history, so nothing but speed may depend on the shape.
package tree

import (
	"math"

	"github.com/allot/allot/allocator/internal/mix"
)

// Key orders nodes, field by field. No two nodes of a tree may have equal keys.
type Key struct {
	Major, Minor, Serial uint64
	Name                 string
}

// Before reports whether k sorts before other.
func (k *Key) Before(other *Key) bool {
	switch {
	case k.Major != other.Major:
		return k.Major < other.Major
	case k.Minor != other.Minor:
		return k.Minor < other.Minor
	case k.Serial != other.Serial:
		return k.Serial < other.Serial
	}
	return k.Name < other.Name
}

// Ordinal returns a number that sorts as x does, which must not be NaN.
func Ordinal(x float64) uint64 {
	// With the sign bit flipped, and all bits for negative numbers, floats sort as integers.
	if x < 0 {
		return ^math.Float64bits(x)
	}
	return math.Float64bits(x) | 1<<63
}

// Node is a value's place in a Tree. Only the tree may write Left and Right, and Key while the node is in it.
type Node[V any] struct {
	Left, Right *Node[V]
	// Searched is for a search to note that it found nothing at or below the node.
	// The tree resets it whenever other nodes come to lie below.
	Searched uint64

	parent *Node[V]
	size   int32  // of the subtree; zero while the node is in no tree
	height uint32 // random; no node is higher than its parent

	// Value follows the links, so that they share a cache line with the start of its summary.
	Value V
	Key   Key
}

// IsLinked reports whether the node is in a tree.
func (n *Node[V]) IsLinked() bool { return n.size > 0 }

// Tree holds nodes in order of key. It is empty once SumUp is set.
type Tree[V any] struct {
	Root *Node[V]
	// SumUp works a node's summary out from its own value and its children's summaries, and reports whether it changed.
	SumUp func(*Node[V]) bool

	first    *Node[V]
	inserted uint64
}

// Len returns the number of nodes.
func (t *Tree[V]) Len() int { return int(sizeOf(t.Root)) }

// Len returns the number of nodes at or below n, which may be nil.
func (n *Node[V]) Len() int { return int(sizeOf(n)) }

func sizeOf[V any](n *Node[V]) int32 {
	if n == nil {
		return 0
	}
	return n.size
}

// Unsearch clears Searched in a node and in all above it.
func (n *Node[V]) Unsearch() {
	for ; n != nil; n = n.parent {
		n.Searched = 0
	}
}

// Insert adds a node that is in no tree.
func (t *Tree[V]) Insert(n *Node[V], key Key) {
	t.inserted++
	n.Key = key
	n.height = uint32(mix.Bits(t.inserted))
	link := &t.Root
	for *link != nil {
		above := *link
		above.size++
		above.Searched = 0
		n.parent = above
		if key.Before(&above.Key) {
			link = &above.Left
		} else {
			link = &above.Right
		}
	}
	*link = n
	if t.first == nil || link == &t.first.Left {
		t.first = n
	}
	for n.parent != nil && n.parent.height < n.height {
		sunk := n.parent
		t.lift(n)
		t.recount(sunk)
	}
	t.recount(n)
	t.Changed(n.parent)
}

// Remove takes a node out.
func (t *Tree[V]) Remove(n *Node[V]) {
	if n == t.first {
		t.first = n.Next()
	}
	top := n.parent
	for n.Left != nil && n.Right != nil {
		if n.Left.height > n.Right.height {
			t.lift(n.Left)
		} else {
			t.lift(n.Right)
		}
	}
	child := n.Left
	if child == nil {
		child = n.Right
	}
	t.replace(n, child)
	for lifted := n.parent; lifted != top; lifted = lifted.parent {
		t.recount(lifted)
	}
	for above := top; above != nil; above = above.parent {
		above.size--
	}
	t.Changed(top)
	n.Left, n.Right = nil, nil
	n.parent, n.size = nil, 0
}

// Move gives a node another key, and notes that its value may have changed.
func (t *Tree[V]) Move(n *Node[V], key Key) {
	if key == n.Key || n.staysInPlace(&key) {
		n.Key = key
		t.Changed(n)
		return
	}
	t.Remove(n)
	t.Insert(n, key)
}

func (n *Node[V]) staysInPlace(key *Key) bool {
	if key.Before(&n.Key) {
		previous := n.previous()
		return previous == nil || previous.Key.Before(key)
	}
	next := n.Next()
	return next == nil || key.Before(&next.Key)
}

// Changed must follow any change to a node's value. It does nothing if n is nil.
func (t *Tree[V]) Changed(n *Node[V]) {
	for n != nil && t.SumUp(n) {
		n = n.parent
	}
}

// Rekey gives every node a new key, and lets key change its value.
func (t *Tree[V]) Rekey(key func(*Node[V]) Key) {
	var previous *Node[V]
	inOrder := true
	for n := t.First(); n != nil; n = n.Next() {
		n.Key = key(n)
		inOrder = inOrder && (previous == nil || previous.Key.Before(&n.Key))
		previous = n
	}
	if inOrder {
		t.recountAll(t.Root)
		return
	}
	nodes := make([]*Node[V], 0, t.Len())
	for n := t.First(); n != nil; n = n.Next() {
		nodes = append(nodes, n)
	}
	t.Root, t.first = nil, nil
	for _, n := range nodes {
		n.Left, n.Right = nil, nil
		n.parent = nil
		t.Insert(n, n.Key)
	}
}

func (t *Tree[V]) recountAll(n *Node[V]) {
	if n != nil {
		t.recountAll(n.Left)
		t.recountAll(n.Right)
		t.recount(n)
	}
}

// lift rotates n above its parent, and leaves the sizes and summaries of both out of date.
func (t *Tree[V]) lift(n *Node[V]) {
	sunk := n.parent
	t.replace(sunk, n)
	var moved *Node[V]
	if sunk.Left == n {
		moved = n.Right
		sunk.Left, n.Right = moved, sunk
	} else {
		moved = n.Left
		sunk.Right, n.Left = moved, sunk
	}
	sunk.parent = n
	if moved != nil {
		moved.parent = sunk
	}
}

// replace makes the parent of old point to n, which may be nil.
func (t *Tree[V]) replace(old, n *Node[V]) {
	switch {
	case old.parent == nil:
		t.Root = n
	case old.parent.Left == old:
		old.parent.Left = n
	default:
		old.parent.Right = n
	}
	if n != nil {
		n.parent = old.parent
	}
}

func (t *Tree[V]) recount(n *Node[V]) {
	n.size = 1 + sizeOf(n.Left) + sizeOf(n.Right)
	n.Searched = 0
	t.SumUp(n)
}

// First returns the node with the least key, or nil.
func (t *Tree[V]) First() *Node[V] { return t.first }

// Next returns the node after n, or nil.
func (n *Node[V]) Next() *Node[V] {
	if next := n.Right; next != nil {
		for next.Left != nil {
			next = next.Left
		}
		return next
	}
	for n.parent != nil && n.parent.Right == n {
		n = n.parent
	}
	return n.parent
}

func (n *Node[V]) previous() *Node[V] {
	if previous := n.Left; previous != nil {
		for previous.Right != nil {
			previous = previous.Right
		}
		return previous
	}
	for n.parent != nil && n.parent.Left == n {
		n = n.parent
	}
	return n.parent
}

// Rank returns how many nodes come before n.
func (n *Node[V]) Rank() int {
	rank := sizeOf(n.Left)
	for ; n.parent != nil; n = n.parent {
		if n.parent.Right == n {
			rank += 1 + sizeOf(n.parent.Left)
		}
	}
	return int(rank)
}
