// Package fair keeps roles and frameworks in fair order.
//
// The tree has three kinds of node. A Branch stands for a role with its
// descendants. Its children are the branches of its child roles and one Own node,
// which stands for the role's own frameworks and has a Leaf
// for each of them. Only nodes with a listener at or below them are in order,
// and a change moves nothing until Settle, so a walk can grant as it goes.
package fair

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// Kind is what a node stands for.
type Kind uint8

// The kinds of node.
const (
	Branch Kind = iota
	Own
	Leaf
)

// Mark selects the Own nodes that a walk visits. An Own node starts with every mark.
type Mark uint8

const (
	// Open is for Own nodes that may have an allowance under their limits.
	Open Mark = iota
	// Entitled is for Own nodes that may have an unmet guarantee.
	Entitled
	// Any selects all Own nodes.
	Any
)

// marks has a bit for each Mark but Any.
type marks uint8

// Node is a holder of resources. It must not be copied after Init.
// Its fields are in the order of how often a cycle reads them, to keep those in few cache lines.
type Node[T any] struct {
	Value T

	parent *Node[T]
	block  *block[T] // where it is among its siblings; nil if it is not in order
	// share and rankedGrants are the key by which it was last put in order.
	share        float64
	rankedGrants uint64
	// head is the first eight bytes of name, which mostly settle a tie without reading the text.
	head  uint64
	kind  Kind
	marks marks
	// A node whose key is out of date is either moved, for Settle to see to, or stale, for the next walk that reaches it.
	moved, isStale bool
	isWatched      bool

	held      vector.Vector
	grants    uint64
	weight    float64
	listeners int32

	children siblings[T]
	name     string
	past     Past
}

// Tree is a fair order. The zero value is empty. It must not be copied after use.
type Tree[T any] struct {
	// Share, if set, replaces the weighted dominant share.
	Share func(*Node[T]) float64
	// Watch is told of each watched node whose share or grants may have changed.
	Watch func(*Node[T])

	root    Node[T]
	total   vector.Vector
	moved   []*Node[T]
	epoch   uint64 // counts the times that all keys have become out of date
	settles uint64
	scratch []*Node[T]

	// For past use: see past.go. Without it, tick is zero.
	now, tick time.Duration
	beat      Beat
}

// Init sets up a node with weight 1. A nil parent makes it a top-level branch.
func (t *Tree[T]) Init(n, parent *Node[T], kind Kind, name string, value T) {
	if parent == nil {
		parent = &t.root
	}
	var head [8]byte
	copy(head[:], name)
	*n = Node[T]{Value: value, parent: parent, kind: kind, name: name, head: binary.BigEndian.Uint64(head[:]), weight: 1}
	if kind == Own {
		n.marks = 1<<Any - 1
	}
}

// Kind returns what the node stands for.
func (n *Node[T]) Kind() Kind { return n.kind }

// Held returns what the node and those below it hold.
func (n *Node[T]) Held() resources.Quantities { return resources.Quantities(n.held) }

// Grants returns the node's counter of grants.
func (n *Node[T]) Grants() uint64 { return n.grants }

// Weight returns the node's weight.
func (n *Node[T]) Weight() float64 { return n.weight }

// IsListening reports whether there is a listener at or below the node.
func (n *Node[T]) IsListening() bool { return n.listeners > 0 }

// HasListeners reports whether any leaf is listening.
func (t *Tree[T]) HasListeners() bool { return t.root.listeners > 0 }

// Total returns what shares are fractions of.
func (t *Tree[T]) Total() resources.Quantities { return resources.Quantities(t.total) }

// SetTotal changes what shares are fractions of.
func (t *Tree[T]) SetTotal(total resources.Quantities) {
	if !total.Equal(t.Total()) {
		t.total = vector.Vector(total)
		t.Invalidate()
	}
}

// Invalidate says that any share may have changed. Each list is sorted anew when a walk next reaches it.
func (t *Tree[T]) Invalidate() { t.epoch++ }

// Touch says that the share of one node may have changed.
func (t *Tree[T]) Touch(n *Node[T]) {
	switch among := &n.parent.children; {
	case n.block == nil || among.size == 1:
		// One that is not in order, or is an only child, gets a fresh key when that ends.
	case n.kind == Leaf && among.size <= few:
		// It may well change again before a walk comes to its role.
		n.isStale = true
		if among.refreshAt == 0 {
			among.refreshAt = t.settles + 1
		}
	default:
		t.move(n)
	}
	if n.isWatched {
		n.isWatched = false
		t.Watch(n)
	}
}

// SetWatched has Tree.Watch told of the node's next change. Whoever reads its share again calls this again.
func (n *Node[T]) SetWatched() { n.isWatched = true }

// Name returns what orders the node among siblings with the same share and grants.
func (n *Node[T]) Name() string { return n.name }

func (t *Tree[T]) move(n *Node[T]) {
	if !n.moved {
		n.moved = true
		t.moved = append(t.moved, n)
	}
}

// SetWeight changes a node's weight.
func (t *Tree[T]) SetWeight(n *Node[T], weight float64) {
	n.weight = weight
	t.Touch(n)
}

// SetGrants changes the counter of one node alone.
func (t *Tree[T]) SetGrants(n *Node[T], grants uint64) {
	n.grants = grants
	t.Touch(n)
}

// SetListening says whether a leaf is listening.
func (t *Tree[T]) SetListening(leaf *Node[T], listening bool) {
	if leaf.IsListening() == listening {
		return
	}
	change := 1 - 2*leaf.listeners
	for n := leaf; n != &t.root; n = n.parent {
		n.listeners += change
		t.move(n)
	}
	t.root.listeners += change
}

// Add adds a holding and a number of grants to n and its ancestors, up to just below stop if that is not nil.
func (t *Tree[T]) Add(n, stop *Node[T], amount *resources.Quantities, grants uint64) {
	for ; n != stop && n != &t.root; n = n.parent {
		t.accrue(n)
		n.held.Add((*vector.Vector)(amount))
		n.grants += grants
		t.Touch(n)
	}
}

// Remove undoes the holding of an Add.
func (t *Tree[T]) Remove(n, stop *Node[T], amount *resources.Quantities) {
	for ; n != stop && n != &t.root; n = n.parent {
		t.accrue(n)
		n.held.Sub((*vector.Vector)(amount))
		t.Touch(n)
	}
}

// ShareOf returns the node's current weighted share.
func (t *Tree[T]) ShareOf(n *Node[T]) float64 {
	if t.Share != nil {
		return t.Share(n)
	}
	return t.DominantShareOf(n)
}

// DominantShareOf returns the node's dominant share, with its past share, over its weight.
func (t *Tree[T]) DominantShareOf(n *Node[T]) float64 {
	return (n.held.LargestFraction(&t.total) + t.PastShareOf(n)) / n.weight
}

// Fork returns the siblings at which the paths from the root to two different leaves part.
func Fork[T any](a, b *Node[T]) (*Node[T], *Node[T]) {
	for gap := a.depth() - b.depth(); gap != 0; {
		if gap > 0 {
			a, gap = a.parent, gap-1
		} else {
			b, gap = b.parent, gap+1
		}
	}
	for a.parent != b.parent {
		a, b = a.parent, b.parent
	}
	return a, b
}

// Meet returns the lowest node that has both leaves at or below it.
func Meet[T any](a, b *Node[T]) *Node[T] {
	if a == b {
		return a
	}
	a, _ = Fork(a, b)
	return a.parent
}

// IsAbove reports whether n is nearer the root than other.
func (n *Node[T]) IsAbove(other *Node[T]) bool { return n.depth() < other.depth() }

func (n *Node[T]) depth() (depth int) {
	for ; n != nil; n = n.parent {
		depth++
	}
	return depth
}

// Has reports whether an Own node has a mark.
func (n *Node[T]) Has(mark Mark) bool { return mark == Any || n.marks&(1<<mark) != 0 }

// SetMark gives an Own node a mark or takes it away. A walk may do so.
func (n *Node[T]) SetMark(mark Mark, on bool) {
	if on {
		n.setMarks(n.marks | 1<<mark)
	} else {
		n.setMarks(n.marks &^ (1 << mark))
	}
}

// setMarks keeps the invariant that a branch has the marks of its children in order.
func (n *Node[T]) setMarks(m marks) {
	for n.marks != m {
		if n.block == nil {
			n.marks = m
			return
		}
		n.parent.children.remark(n, m)
		n = n.parent
		m = n.children.marks()
	}
}

// HasAny reports whether a listening Own node had a mark at the last Settle, and still has it.
func (t *Tree[T]) HasAny(mark Mark) bool { return t.root.children.size > 0 && t.root.Has(mark) }

// Roles yields the listening Own nodes that have a mark, in the order of the last Settle.
func (t *Tree[T]) Roles(mark Mark) iter.Seq[*Node[T]] {
	return func(yield func(*Node[T]) bool) { t.roles(&t.root, mark, yield) }
}

// Children yields the listening leaves of an Own node that Roles has yielded, in order.
func (n *Node[T]) Children() iter.Seq[*Node[T]] {
	return func(yield func(*Node[T]) bool) {
		for _, b := range n.children.blocks {
			for _, child := range b.nodes {
				if !yield(child) {
					return
				}
			}
		}
	}
}
