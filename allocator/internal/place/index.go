package place

import (
	"cmp"
	"math"
	"slices"
	"time"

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
}

// Member is an agent's place in an Index. The zero value is in none.
type Member[A any] struct {
	agent     A
	id        string
	site      *domain.Site
	link      list.Link[*Member[A]]
	changedAt uint64
	measured  bool
	// isFiled says that the first partition has these facts. Most changes to a full agent leave them as they were.
	isFiled bool
	facts   Facts
	nodes   []*tree.Node[filed[A]] // by partition; nil where it is not filed
}

// partition files the agents by their value of one subject. The one without a subject has one tree for all.
type partition[A any] struct {
	subject domain.Subject
	number  int
	// upTo is the first time on the index's clock whose changes it has not seen.
	upTo    uint64
	lastUse uint64
	all     *tree.Tree[filed[A]]
	trees   map[string]*tree.Tree[filed[A]]
}

type filed[A any] struct {
	below  Bounds // of the node and its subtree
	member *Member[A]
	in     *tree.Tree[filed[A]]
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

// Join adds an agent. Its site must not change until it leaves.
func (ix *Index[A]) Join(m *Member[A], agent A, id string, site *domain.Site) {
	*m = Member[A]{agent: agent, id: id, site: site, changedAt: ix.clock}
	ix.members.Push(&m.link, m)
}

// Leave takes an agent out, if it is in.
func (ix *Index[A]) Leave(m *Member[A]) {
	for i, n := range m.nodes {
		if n == nil {
			continue
		}
		n.Value.in.Remove(n)
		if p := ix.partitions[i]; n.Value.in.Root == nil {
			value, _ := m.site.Get(p.subject)
			delete(p.trees, value)
		}
	}
	m.link.Remove()
	*m = Member[A]{}
	ix.counts = counts{}
}

// Changed must follow any change to what Measure would say of an agent.
func (ix *Index[A]) Changed(m *Member[A]) {
	if !m.link.IsLinked() {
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
		m.measured = true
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

// Agents is some of the agents of an Index. It is valid until one of them changes.
type Agents[A any] struct {
	root   *tree.Node[filed[A]]
	counts *counts // nil unless they are all
}

// All returns all the agents.
func (ix *Index[A]) All() Agents[A] { return Agents[A]{ix.partitionBy("").all.Root, &ix.counts} }

// Where returns the agents that have that value of a subject.
func (ix *Index[A]) Where(subject domain.Subject, value string) Agents[A] {
	if t := ix.partitionBy(subject).trees[value]; t != nil {
		return Agents[A]{root: t.Root}
	}
	return Agents[A]{}
}

// AnyWhere reports whether a test holds for the agents with some one value of a subject. It asks in no fixed order.
func (ix *Index[A]) AnyWhere(subject domain.Subject, holds func(Agents[A]) bool) bool {
	for _, t := range ix.partitionBy(subject).trees {
		if holds(Agents[A]{root: t.Root}) {
			return true
		}
	}
	return false
}

// partitionBy returns a partition that is up to date.
func (ix *Index[A]) partitionBy(subject domain.Subject) *partition[A] {
	at := slices.IndexFunc(ix.partitions, func(p *partition[A]) bool { return p.subject == subject })
	if at < 0 {
		at = ix.addPartition(subject)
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
func (ix *Index[A]) addPartition(subject domain.Subject) (number int) {
	number = len(ix.partitions)
	if number < maxPartitions {
		ix.partitions = append(ix.partitions, nil)
	} else {
		number = slices.MinFunc(ix.partitions[1:], func(a, b *partition[A]) int { return cmp.Compare(a.lastUse, b.lastUse) }).number
		for m := range ix.members.All() {
			if number < len(m.nodes) {
				m.nodes[number] = nil
			}
		}
	}
	p := &partition[A]{subject: subject, number: number, trees: map[string]*tree.Tree[filed[A]]{}}
	if subject == "" {
		p.all = &tree.Tree[filed[A]]{SumUp: sumUp[A]}
	}
	ix.partitions[number] = p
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
	if p.number == 0 {
		if m.isFiled {
			return
		}
		m.isFiled = true
	}
	for len(m.nodes) <= p.number {
		m.nodes = append(m.nodes, nil)
	}
	key := tree.Key{Major: m.facts.Major, Minor: m.facts.Minor, Name: m.id}
	if n := m.nodes[p.number]; n != nil {
		n.Value.in.Move(n, key)
	} else if t := p.treeFor(m.site); t != nil {
		m.nodes[p.number] = &tree.Node[filed[A]]{Value: filed[A]{member: m, in: t}}
		t.Insert(m.nodes[p.number], key)
	}
}

// treeFor returns nil for a site that lacks the subject.
func (p *partition[A]) treeFor(site *domain.Site) *tree.Tree[filed[A]] {
	value, has := site.Get(p.subject)
	if !has {
		return p.all
	}
	if p.trees[value] == nil {
		p.trees[value] = &tree.Tree[filed[A]]{SumUp: sumUp[A]}
	}
	return p.trees[value]
}

// MayFit reports false only if the tasks of need do not all fit.
func (a Agents[A]) MayFit(need *Need, now time.Duration) bool {
	if need.Tasks <= 1 {
		return a.root != nil && a.root.Value.below.MayFit(need, now)
	}
	switch {
	case a.root == nil || !a.root.Value.below.MayFit(need, now):
		return false
	case a.counts == nil:
	case need.Far:
		return a.counted(&a.counts.far, need.Size, true, int(need.Tasks))
	case need.Limit > a.root.Value.below.Until-now:
		return a.counted(&a.counts.near, need.Size, false, int(need.Tasks))
	case !a.counted(&a.counts.far, need.Size, true, int(need.Tasks)):
		return false
	}
	return lacking(a.root, need, now, int(need.Tasks)) <= 0
}

// counts is what is known of how many tasks of the size last asked about fit in each kind of
// room. A search through a line of gangs asks that at every step, mostly about one size.
//
// Invariant: they are forgotten whenever the bounds of any agent change.
type counts struct{ near, far count }

type count struct {
	size    Size
	atLeast int
	isAll   bool // there is room for no more than that
}

// counted reports whether that many tasks may fit in the far room, or else the near.
func (a Agents[A]) counted(known *count, size Size, far bool, tasks int) bool {
	if known.size != size || known.atLeast < tasks && !known.isAll {
		left := lacking(a.root, &Need{Size: size, Far: far, Limit: Never}, 0, tasks)
		*known = count{size: size, atLeast: tasks - left, isAll: left > 0}
	}
	return known.atLeast >= tasks
}

// MostTasks returns a number of tasks that is no less than fit in the Far room, but at most limit.
func (b *Bounds) MostTasks(task *Size, limit int) int { return b.Far.times(task, limit) }

// lacking returns how many of that many tasks surely find no room at or below n.
func lacking[A any](n *tree.Node[filed[A]], need *Need, now time.Duration, tasks int) int {
	for ; tasks > 0 && n != nil && n.Value.below.MayFit(need, now); n = n.Right {
		if room := n.Value.member.facts.roomFor(need, now); room.Contains(&need.Size) {
			tasks -= room.times(&need.Size, tasks)
		}
		tasks = lacking(n.Left, need, now, tasks)
	}
	return tasks
}

// Each yields the agents on which a task of need may fit, until yield returns false. It goes
// in order from the first whose Major is at least start, and then from the very first up to there.
func (a Agents[A]) Each(need *Need, now time.Duration, start uint64, yield func(A) bool) {
	w := walk[A]{need: need, now: now, low: start, high: math.MaxUint64}
	if w.below(a.root, yield) && start > 0 {
		w.low, w.high = 0, start-1
		w.below(a.root, yield)
	}
}

type walk[A any] struct {
	need      *Need
	now       time.Duration
	low, high uint64
}

func (w *walk[A]) below(n *tree.Node[filed[A]], yield func(A) bool) bool {
	for ; n != nil && n.Value.below.MayFit(w.need, w.now); n = n.Right {
		if n.Key.Major < w.low {
			continue
		}
		if !w.below(n.Left, yield) {
			return false
		}
		if n.Key.Major > w.high {
			break
		}
		if m := n.Value.member; m.facts.MayFit(w.need, w.now) && !yield(m.agent) {
			return false
		}
	}
	return true
}
