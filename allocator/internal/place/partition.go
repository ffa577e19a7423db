package place

import (
	"cmp"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/domain"
)

// partition files the agents of an index in groups: by their value of one subject, or by their areas, or all in one.
type partition[A any] struct {
	by     grouping
	number int
	// upTo is the first time on the index's clock whose changes it has not seen.
	upTo    uint64
	lastUse uint64
	groups  map[string]*Group[A]
	// listed has the groups in order of key. It is nil when one has come or gone since it was last needed.
	listed []*Group[A]
	// surveys are those whose answers the groups keep, the latest first.
	surveys []*survey
}

// grouping says which agents share a group. The zero value puts all in one.
type grouping struct {
	// valueOf leaves out the agents that lack it.
	valueOf domain.Subject
	// areasOf are the subjects in which the agents of an area agree.
	areasOf []domain.Subject
}

// keyOf returns that of a host's group, or false if it has none.
func (by grouping) keyOf(h Host) (string, bool) {
	if by.valueOf != "" {
		return h.Site.Get(by.valueOf)
	}
	var key []byte
	for _, over := range by.areasOf {
		locus, _ := h.In(over)
		key = locus.appendTo(key)
	}
	return string(key), true
}

// Group is the agents of an index that agree in some subjects. It is never empty.
type Group[A any] struct {
	key  string
	tree tree.Tree[filed[A]]
	// These are forgotten whenever one of its agents changes. Answers has an element for each survey's number.
	answers []answer[A]
	first   *Member[A]
}

func (g *Group[A]) forget() { g.answers, g.first = g.answers[:0], nil }

// First returns the member that comes first in the index, whether or not it has room.
func (g *Group[A]) First() *Member[A] {
	if g.first == nil {
		g.first = g.tree.First().Value.member
	}
	return g.first
}

// Agents returns those of the group, which may be nil.
func (g *Group[A]) Agents() Agents[A] {
	if g == nil {
		return Agents[A]{}
	}
	return Agents[A]{root: g.tree.Root}
}

// Host returns any one of them. What a rule over the group's subjects says of that, it says of all.
func (g *Group[A]) Host() Host { return g.First().host }

type filed[A any] struct {
	below  Bounds // of the node and its subtree
	member *Member[A]
	in     *Group[A]
}

func sumUp[A any](n *tree.Node[filed[A]]) bool {
	sum := n.Value.member.facts.Bounds
	for _, child := range [...]*tree.Node[filed[A]]{n.Left, n.Right} {
		// Like agents have equal bounds, and comparing those is quicker than raising them.
		if child != nil && child.Value.below != sum {
			sum.raise(&child.Value.below)
		}
	}
	changed := sum != n.Value.below
	n.Value.below = sum
	return changed
}

// partitionBy returns a partition that is up to date.
func (ix *Index[A]) partitionBy(by grouping) *partition[A] {
	at := slices.IndexFunc(ix.partitions, func(p *partition[A]) bool {
		return p.by.valueOf == by.valueOf && slices.Equal(p.by.areasOf, by.areasOf)
	})
	if at < 0 {
		at = ix.addPartition(grouping{by.valueOf, slices.Clone(by.areasOf)})
	}
	p := ix.partitions[at]
	ix.uses++
	p.lastUse = ix.uses
	ix.catchUp(p)
	return p
}

// maxPartitions bounds memory, as users choose the names of attributes.
const maxPartitions = 32

// addPartition returns the number of a new one, which may take the place of that which has been out of use longest.
func (ix *Index[A]) addPartition(by grouping) (number int) {
	number = len(ix.partitions)
	if number < maxPartitions {
		ix.partitions = append(ix.partitions, nil)
	} else {
		byLastUse := func(a, b *partition[A]) int { return cmp.Compare(a.lastUse, b.lastUse) }
		number = slices.MinFunc(ix.partitions[1:], byLastUse).number
		for m := range ix.members.All() {
			if number < len(m.nodes) {
				m.nodes[number] = nil
			}
		}
	}
	ix.partitions[number] = &partition[A]{by: by, number: number, groups: map[string]*Group[A]{}}
	return number
}

func (ix *Index[A]) catchUp(p *partition[A]) {
	if latest := ix.members.First(); latest == nil || latest.changedAt < p.upTo {
		return
	}
	for m := range ix.members.All() {
		if m.changedAt < p.upTo {
			break
		}
		ix.BoundsOf(m)
		p.file(m)
	}
	ix.clock++
	p.upTo = ix.clock
}

func (p *partition[A]) file(m *Member[A]) {
	for len(m.nodes) <= p.number {
		m.nodes = append(m.nodes, nil)
	}
	n := m.nodes[p.number]
	if n == nil {
		p.insert(m)
	} else {
		group := n.Value.in
		group.forget()
		if p.number > 0 || !m.isFiled {
			group.tree.Move(n, m.key())
		}
	}
	m.isFiled = m.isFiled || p.number == 0
}

func (p *partition[A]) insert(m *Member[A]) {
	key, hasGroup := p.by.keyOf(m.host)
	if !hasGroup {
		return
	}
	group := p.groups[key]
	if group == nil {
		group = &Group[A]{key: key, tree: tree.Tree[filed[A]]{SumUp: sumUp[A]}}
		p.groups[key], p.listed = group, nil
	}
	group.forget()
	m.nodes[p.number] = &tree.Node[filed[A]]{Value: filed[A]{member: m, in: group}}
	group.tree.Insert(m.nodes[p.number], m.key())
}

func (p *partition[A]) remove(n *tree.Node[filed[A]]) {
	group := n.Value.in
	group.forget()
	group.tree.Remove(n)
	if group.tree.Root == nil {
		delete(p.groups, group.key)
		p.listed = nil
	}
}

// list returns the groups in an order that does not depend on history.
func (p *partition[A]) list() []*Group[A] {
	if p.listed == nil {
		p.listed = slices.SortedFunc(maps.Values(p.groups), func(a, b *Group[A]) int { return cmp.Compare(a.key, b.key) })
	}
	return p.listed
}
