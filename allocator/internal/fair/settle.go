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
	if t.stale {
		t.stale = false
		t.resort(&t.root)
	}
}

// Release lets go of nodes that are no longer used, without the full sort that Settle may need.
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
		case n.block != nil && among.size > 1 && !t.stale:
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

// resort gives every node below parent a fresh key and sorts by it.
func (t *Tree[T]) resort(parent *Node[T]) {
	if parent.children.size > 1 {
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
	if parent.kind == Branch {
		for n := range parent.Children() {
			t.resort(n)
		}
	}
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
