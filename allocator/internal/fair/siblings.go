package fair

import (
	"math/bits"
	"slices"
)

const (
	// blockSize is the most nodes in a block: one for each bit of a mask.
	blockSize = 64
	// few is the most siblings that are quicker to go through than to search.
	few = 8
)

// siblings is a sorted list, cut into blocks so that a move shifts few nodes. It
// does better than a B-tree here: a node knows its block, so leaving needs no
// comparison; most moves end at the back, which takes one; and a block's masks
// let a walk pass over 64 unmarked nodes at once.
type siblings[T any] struct {
	blocks []*block[T] // none is empty
	epoch  uint64      // of the tree, when the keys were last all fresh
	// refreshAt is the number of the Settle from which its stale members count as moved, or zero if it has none.
	refreshAt uint64
	size      int32
	inline    inline[T]
	marked    [Any]int32
	// lastAt and lastIndex are where the last node was placed. Nodes that move together often land in a row.
	lastAt, lastIndex int32
}

// inline is the memory that a list starts out in. Most lists stay that short,
// and a walk then waits for one piece of memory on each level, and not for four in a row.
type inline[T any] struct {
	blocks [1]*block[T]
	block  block[T]
	nodes  [2]*Node[T]
}

// start returns a list of one empty block.
func (in *inline[T]) start() []*block[T] {
	in.block = block[T]{nodes: in.nodes[:0]}
	in.blocks[0] = &in.block
	return in.blocks[:]
}

type block[T any] struct {
	nodes []*Node[T]
	masks [Any]uint64 // bit i says that nodes[i] has the mark
}

func (s *siblings[T]) marks() (m marks) {
	for mark, count := range s.marked {
		if count > 0 {
			m |= 1 << mark
		}
	}
	return m
}

func (s *siblings[T]) count(m marks, change int32) {
	for mark := range s.marked {
		s.marked[mark] += change * int32(m>>mark&1)
	}
}

// remark changes the marks of a member.
func (s *siblings[T]) remark(n *Node[T], m marks) {
	s.count(n.marks, -1)
	s.count(m, 1)
	n.marks = m
	n.block.setMask(slices.Index(n.block.nodes, n), m)
}

func (b *block[T]) setMask(i int, m marks) {
	for mark := range b.masks {
		b.masks[mark] = b.masks[mark]&^(1<<i) | uint64(m>>mark&1)<<i
	}
}

func (s *siblings[T]) insert(n *Node[T]) {
	s.size++
	s.count(n.marks, 1)
	s.place(n)
	if int(s.size) > len(s.inline.nodes) {
		clear(s.inline.nodes[:]) // outgrown, so it must not keep nodes alive
	}
}

func (s *siblings[T]) remove(n *Node[T]) {
	s.size--
	s.count(n.marks, -1)
	s.lift(n)
}

// reposition moves a member whose key has changed.
func (s *siblings[T]) reposition(n *Node[T]) {
	if len(s.blocks) == 1 && s.size <= few {
		n.block.slide(n)
		return
	}
	s.lift(n)
	s.place(n)
}

// slide moves a member to its place, one step at a time.
func (b *block[T]) slide(n *Node[T]) {
	nodes := b.nodes
	from := slices.Index(nodes, n)
	to := from
	for ; to+1 < len(nodes) && before(nodes[to+1], n); to++ {
		nodes[to] = nodes[to+1]
	}
	for ; to <= from && to > 0 && before(n, nodes[to-1]); to-- {
		nodes[to] = nodes[to-1]
	}
	if to != from {
		nodes[to] = n
		b.deleteMarks(from)
		b.insertMarks(to, n.marks)
	}
}

// deleteMarks follows the deletion of nodes[i].
func (b *block[T]) deleteMarks(i int) {
	below := uint64(1)<<uint(i) - 1
	for mark := range b.masks {
		mask := b.masks[mark]
		b.masks[mark] = mask&below | mask>>1&^below
	}
}

// insertMarks follows the insertion of nodes[i].
func (b *block[T]) insertMarks(i int, m marks) {
	below := uint64(1)<<uint(i) - 1
	for mark := range b.masks {
		mask := b.masks[mark]
		b.masks[mark] = mask&below | mask&^below<<1 | uint64(m>>mark&1)<<uint(i)
	}
}

func (s *siblings[T]) lift(n *Node[T]) {
	b := n.block
	n.block = nil
	if len(b.nodes) == 1 {
		i := slices.Index(s.blocks, b)
		s.blocks = slices.Delete(s.blocks, i, i+1)
		b.nodes[0] = nil
		return
	}
	i := slices.Index(b.nodes, n)
	if i == 0 && s.size > few {
		// Most grants go to the first in order, which can leave a long list without shifting the rest.
		b.nodes[0] = nil
		b.nodes = b.nodes[1:]
	} else {
		b.nodes = slices.Delete(b.nodes, i, i+1)
	}
	b.deleteMarks(i)
}

func (s *siblings[T]) place(n *Node[T]) {
	at, i := s.search(n)
	switch {
	case len(s.blocks) == 0:
		s.blocks = s.inline.start()
	case i == blockSize:
		s.blocks = append(s.blocks, &block[T]{nodes: make([]*Node[T], 0, blockSize)})
		at, i = at+1, 0
	case len(s.blocks[at].nodes) == blockSize:
		s.split(at)
		if i > blockSize/2 {
			at, i = at+1, i-blockSize/2
		}
	}
	b := s.blocks[at]
	b.nodes = append(b.nodes, n)
	if i < len(b.nodes)-1 {
		copy(b.nodes[i+1:], b.nodes[i:])
		b.nodes[i] = n
	}
	n.block, s.lastAt, s.lastIndex = b, int32(at), int32(i)
	b.insertMarks(i, n.marks)
}

// search returns the block and the place in it where n belongs.
func (s *siblings[T]) search(n *Node[T]) (at, i int) {
	if len(s.blocks) == 0 {
		return 0, 0
	}
	high := len(s.blocks) - 1
	if b := s.blocks[high]; before(b.last(), n) {
		return high, len(b.nodes)
	}
	if at, i := int(s.lastAt), int(s.lastIndex); at <= high && i < len(s.blocks[at].nodes) {
		// The last one placed has moved down by one if n was lifted from before it in its block.
		nodes := s.blocks[at].nodes
		if before(nodes[i], n) {
			i++
		}
		if 0 < i && i < len(nodes) && before(nodes[i-1], n) && before(n, nodes[i]) {
			return at, i
		}
	}
	for at < high {
		if middle := (at + high) / 2; before(s.blocks[middle].last(), n) {
			at = middle + 1
		} else {
			high = middle
		}
	}
	nodes := s.blocks[at].nodes
	for high = len(nodes) - 1; i < high; {
		if middle := (i + high) / 2; before(nodes[middle], n) {
			i = middle + 1
		} else {
			high = middle
		}
	}
	return at, i
}

func (b *block[T]) last() *Node[T] { return b.nodes[len(b.nodes)-1] }

func (s *siblings[T]) split(at int) {
	const half = blockSize / 2
	front := s.blocks[at]
	back := &block[T]{nodes: append(make([]*Node[T], 0, blockSize), front.nodes[half:]...)}
	clear(front.nodes[half:])
	front.nodes = front.nodes[:half]
	for mark, mask := range front.masks {
		front.masks[mark], back.masks[mark] = mask&(1<<half-1), mask>>half
	}
	for _, n := range back.nodes {
		n.block = back
	}
	s.blocks = slices.Insert(s.blocks, at+1, back)
}

// refill puts the same members back in a new order.
func (s *siblings[T]) refill(nodes []*Node[T]) {
	for _, b := range s.blocks {
		nodes = nodes[copy(b.nodes, nodes):]
		for i, n := range b.nodes {
			n.block = b
			b.setMask(i, n.marks)
		}
	}
}

// roles walks the marked Own nodes below a branch, and reports whether yield wants more.
func (t *Tree[T]) roles(branch *Node[T], mark Mark, yield func(*Node[T]) bool) bool {
	t.reach(branch)
	for _, b := range branch.children.blocks {
		mask := ^uint64(0) >> uint(blockSize-len(b.nodes))
		if mark != Any {
			mask = b.masks[mark]
		}
		for ; mask != 0; mask &= mask - 1 {
			n := b.nodes[bits.TrailingZeros64(mask)]
			if n.kind == Branch && n.children.size == 1 {
				n = n.children.blocks[0].nodes[0] // as in most roles; it has the branch's marks
			}
			if n.kind == Own {
				t.reach(n)
				if !yield(n) {
					return false
				}
			} else if !t.roles(n, mark, yield) {
				return false
			}
		}
	}
	return true
}
