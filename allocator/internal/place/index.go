package place

import (
	"slices"

	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/domain"
)

// Facts is what an index keeps of an agent. Agents are in order of Major, then Minor, then id.
type Facts struct {
	Major, Minor uint64
	Bounds
}

// Index finds the agents that may have room for a task, in order, without looking at the others.
//
// A change to an agent is only noted. It is measured and filed when the index is next asked, so
// that many changes between two questions cost as one.
type Index[A any] struct {
	// Measure fills in an agent's facts.
	Measure func(A, *Facts)

	// members has the most recently changed first, so a partition catches up by reading from the front.
	members    list.List[*Member[A]]
	clock      uint64 // counts the times that a partition has caught up
	partitions []*partition[A]
	uses       uint64 // counts the times that a partition has been asked for
	counts     counts // of all agents
	isRead     bool   // until some agent has been measured, changes need no noting
}

// Member is an agent's place in an Index. The zero value is in none.
type Member[A any] struct {
	agent     A
	host      Host
	link      list.Link[*Member[A]]
	changedAt uint64
	measured  bool
	// isFiled says that the first partition has these facts. Most changes to a full agent leave them as they were.
	isFiled bool
	facts   Facts
	nodes   []*tree.Node[filed[A]] // by partition; nil where it is not filed
}

func (m *Member[A]) key() tree.Key {
	return tree.Key{Major: m.facts.Major, Minor: m.facts.Minor, Name: m.host.ID}
}

// IsBefore reports whether it comes before another in the index, which must have been asked since either changed.
func (m *Member[A]) IsBefore(other *Member[A]) bool {
	mine, theirs := m.key(), other.key()
	return mine.Before(&theirs)
}

// Join adds an agent. Its site must not change until it leaves.
func (ix *Index[A]) Join(m *Member[A], agent A, id string, site *domain.Site) {
	*m = Member[A]{agent: agent, host: Host{id, site}, changedAt: ix.clock}
	ix.members.Push(&m.link, m)
}

// Leave takes an agent out, if it is in.
func (ix *Index[A]) Leave(m *Member[A]) {
	for i, n := range m.nodes {
		if n != nil {
			ix.partitions[i].remove(n)
		}
	}
	m.link.Remove()
	*m = Member[A]{}
	ix.counts = counts{}
}

// Changed must follow any change to what Measure would say of an agent.
func (ix *Index[A]) Changed(m *Member[A]) {
	if !ix.isRead || !m.link.IsLinked() {
		return
	}
	m.measured = false
	if m.changedAt != ix.clock {
		m.changedAt = ix.clock
		m.link.Remove()
		ix.members.Push(&m.link, m)
	}
}

// BoundsOf returns the bounds of a member as they are now.
func (ix *Index[A]) BoundsOf(m *Member[A]) *Bounds {
	if !m.measured {
		m.measured, ix.isRead = true, true
		before := m.facts
		ix.Measure(m.agent, &m.facts)
		if m.facts.Bounds != before.Bounds {
			ix.counts = counts{}
			m.isFiled = false
		} else if m.facts.Major != before.Major || m.facts.Minor != before.Minor {
			m.isFiled = false
		}
	}
	return &m.facts.Bounds
}

// All returns all the agents.
func (ix *Index[A]) All() Agents[A] {
	groups := ix.partitionBy(grouping{}).list()
	if len(groups) == 0 {
		return Agents[A]{}
	}
	return Agents[A]{groups[0].tree.Root, &ix.counts}
}

// Where returns the agents that have that value of a subject.
func (ix *Index[A]) Where(subject domain.Subject, value string) Agents[A] {
	return ix.partitionBy(grouping{valueOf: subject}).groups[value].Agents()
}

// AnyWhere reports whether a test holds for the agents with some one value of a subject.
func (ix *Index[A]) AnyWhere(subject domain.Subject, holds func(Agents[A]) bool) bool {
	groups := ix.partitionBy(grouping{valueOf: subject}).list()
	return slices.ContainsFunc(groups, func(g *Group[A]) bool { return holds(g.Agents()) })
}

// Places returns the agents by their locus of a subject. Those that lack it are grouped too.
func (ix *Index[A]) Places(over domain.Subject) []*Group[A] {
	return ix.partitionBy(grouping{areasOf: []domain.Subject{over}}).list()
}
