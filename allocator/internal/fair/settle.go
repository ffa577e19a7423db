package fair

import (
	"slices"

	"github.com/allot/allot/allocator/internal/index"
)

// Settle brings the order up to date.
func (t *Tree[T]) Settle() {
	if len(t.moved) > 0 {
		t.settleMoved()
	}
}

// Release lets go of nodes that are no longer used.
func (t *Tree[T]) Release() {
	t.settleMoved()
	t.moved, t.scratch = index.Trim(t.moved, int(t.root.listeners)), index.Trim(t.scratch, int(t.root.listeners))
}

func (t *Tree[T]) settleMoved() {
	for i, n := range t.moved {
		t.moved[i], n.moved = nil, false
		switch among := &n.parent.children; {
		case n.block == nil && n.listeners > 0:
			t.enter(n)
		case n.block != nil && n.listeners == 0:
			among.remove(n)
			n.parent.followChildren()
		case n.block != nil && among.size > 1 && among.epoch == t.epoch:
			t.rekey(n)
			among.reposition(n)
		}
	}
	t.moved = t.moved[:0]
}

func (t *Tree[T]) enter(n *Node[T]) {
	among := &n.parent.children
	if among.size == 1 {
		t.rekey(among.blocks[0].nodes[0])
	}
	t.rekey(n)
	among.insert(n)
	n.parent.followChildren()
}

func (n *Node[T]) followChildren() {
	if n.kind == Branch {
		n.setMarks(n.children.marks())
	}
}

func (t *Tree[T]) rekey(n *Node[T]) { n.share, n.rankedGrants = t.ShareOf(n), n.grants }

// reach must precede a walk over the children of parent. After Invalidate, each list is thus
// sorted only when a walk gets to it. No grant of that walk can have changed it by then.
func (t *Tree[T]) reach(parent *Node[T]) {
	if parent.children.size > 1 && parent.children.epoch != t.epoch {
		t.resort(parent)
	}
}

func (t *Tree[T]) resort(parent *Node[T]) {
	parent.children.epoch = t.epoch
	nodes := t.scratch[:0]
	for n := range parent.Children() {
		t.rekey(n)
		nodes = append(nodes, n)
	}
	if !slices.IsSortedFunc(nodes, compare) {
		slices.SortFunc(nodes, compare)
		parent.children.refill(nodes)
	}
	clear(nodes)
	t.scratch = nodes[:0]
}

func compare[T any](a, b *Node[T]) int {
	if before(a, b) {
		return -1
	}
	return 1
}

// before is the fair order: by share, then grants, then name.
func before[T any](a, b *Node[T]) bool {
	if a.share != b.share {
		return a.share < b.share
	}
	if a.rankedGrants != b.rankedGrants {
		return a.rankedGrants < b.rankedGrants
	}
	return a.name < b.name
}
