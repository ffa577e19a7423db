package fair_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/resources"
)

// holder is a node with its figures kept the plain way.
type holder struct {
	node     fair.Node[*holder]
	name     string
	parent   *holder
	children []*holder

	weight          float64
	held            resources.Quantities // a leaf's
	grants          uint64               // a leaf's
	listening, shut bool
}

type forest struct {
	fair.Tree[*holder]
	root   holder
	leaves []*holder
}

func (f *forest) add(parent *holder, kind fair.Kind, name string) *holder {
	h := &holder{name: name, parent: parent, weight: 1}
	var above *fair.Node[*holder]
	if parent != &f.root {
		above = &parent.node
	}
	f.Init(&h.node, above, kind, name, h)
	parent.children = append(parent.children, h)
	if kind == fair.Leaf {
		f.leaves = append(f.leaves, h)
	}
	return h
}

// role adds a branch with its group, and that many leaves.
func (f *forest) role(parent *holder, name string, frameworks int) *holder {
	branch := f.add(parent, fair.Branch, name)
	group := f.add(branch, fair.Own, ".")
	for i := range frameworks {
		f.add(group, fair.Leaf, fmt.Sprint(name, "-", i))
	}
	return branch
}

func (h *holder) sum() (resources.Quantities, uint64) {
	held, grants := h.held, h.grants
	for _, child := range h.children {
		more, moreGrants := child.sum()
		held, grants = held.Add(more), grants+moreGrants
	}
	return held, grants
}

// plainOrder lists the listening leaves, sorting each level from scratch.
func (h *holder) plainOrder(total resources.Quantities, mark fair.Mark) (names []string) {
	if h.listening {
		return []string{h.name}
	}
	if h.shut && mark == fair.Open {
		return nil
	}
	for _, child := range slices.SortedFunc(slices.Values(h.children), func(a, b *holder) int {
		x, xGrants := a.sum()
		y, yGrants := b.sum()
		return cmp.Or(cmp.Compare(x.DominantShare(total)/a.weight, y.DominantShare(total)/b.weight), cmp.Compare(xGrants, yGrants), cmp.Compare(a.name, b.name))
	}) {
		names = append(names, child.plainOrder(total, mark)...)
	}
	return names
}

func (f *forest) order(mark fair.Mark) (names []string) {
	for group := range f.Roles(mark) {
		for leaf := range group.Children() {
			names = append(names, leaf.Value.name)
		}
	}
	return names
}

func TestTreeAgreesWithAPlainSort(t *testing.T) {
	for _, c := range []struct{ roles, frameworks, topLevel int }{{3, 1, 3}, {12, 2, 2}, {200, 1, 190}, {2, 200, 2}} {
		random := rand.New(rand.NewPCG(uint64(c.roles), 0))
		some := func(most int) resources.Quantities {
			return resources.MustParseQuantities(fmt.Sprintf("cpus:%d;mem:%d", random.IntN(most), random.IntN(most)))
		}
		var f forest
		var roles []*holder
		for i := range c.roles {
			parent := &f.root
			if i >= c.topLevel {
				parent = roles[random.IntN(i)]
			}
			roles = append(roles, f.role(parent, fmt.Sprint("r", i), c.frameworks))
		}
		for round := range 150 {
			for range 1 + random.IntN(len(f.leaves)) {
				leaf := f.leaves[random.IntN(len(f.leaves))]
				switch group := leaf.parent; random.IntN(6) {
				case 0:
					amount := some(3)
					leaf.held, leaf.grants = leaf.held.Add(amount), leaf.grants+1
					f.Add(&leaf.node, nil, &amount, 1)
				case 1:
					f.Remove(&leaf.node, nil, &leaf.held)
					leaf.held = resources.Quantities{}
				case 2:
					group.parent.weight = float64(1 + random.IntN(3))
					f.SetWeight(&group.parent.node, group.parent.weight)
				case 3:
					group.shut = !group.shut
					group.node.SetMark(fair.Open, !group.shut)
				default:
					leaf.listening = random.IntN(5) > 0 == (round/30%2 == 0)
					f.SetListening(&leaf.node, leaf.listening)
				}
			}
			if round%7 == 0 {
				f.SetTotal(some(100))
			}
			if round%3 == 0 {
				f.Release()
			}
			f.Settle()
			for _, mark := range []fair.Mark{fair.Open, fair.Any} {
				want := f.root.plainOrder(f.Total(), mark)
				require.Equal(t, want, f.order(mark), "%+v, round %d", c, round)
				require.Equal(t, len(want) > 0, f.HasAny(mark))
			}
		}
	}
}

// smallForest has the listening leaves a-0, a-1, x-0 (of a role below a) and b-0.
func smallForest() *forest {
	f := &forest{}
	f.role(f.role(&f.root, "a", 2), "x", 1)
	f.role(&f.root, "b", 1)
	f.SetTotal(resources.MustParseQuantities("cpus:10"))
	for _, leaf := range f.leaves {
		f.SetListening(&leaf.node, true)
	}
	f.Settle()
	return f
}

func TestOrderStandsUntilSettle(t *testing.T) {
	f := smallForest()
	assert.Equal(t, []string{"a-0", "a-1", "x-0", "b-0"}, f.order(fair.Any)) // as a grant always follows a walk
	f.Add(&f.leaves[0].node, nil, new(resources.MustParseQuantities("cpus:1")), 1)
	assert.Equal(t, []string{"a-0", "a-1", "x-0", "b-0"}, f.order(fair.Any))
	f.Settle()
	assert.Equal(t, []string{"b-0", "x-0", "a-1", "a-0"}, f.order(fair.Any))

	f.Share = func(n *fair.Node[*holder]) float64 { return -float64(n.Grants()) }
	f.Invalidate()
	f.Settle()
	assert.Equal(t, []string{"a-0", "a-1", "x-0", "b-0"}, f.order(fair.Any))
}

func TestForkAndMeetFindWherePathsPart(t *testing.T) {
	f := smallForest()
	a0, x0, b0 := &f.leaves[0].node, &f.leaves[2].node, &f.leaves[3].node
	fork := func(a, b *fair.Node[*holder]) string {
		a, b = fair.Fork(a, b)
		return a.Value.name + " " + b.Value.name
	}
	assert.Equal(t, ". x", fork(a0, x0))
	assert.Equal(t, "a b", fork(x0, b0))
	assert.Same(t, a0, fair.Meet(a0, a0))
	a := fair.Meet(a0, x0)
	assert.Equal(t, "a", a.Value.name)
	assert.True(t, a.IsAbove(a0))

	f.Add(x0, a, new(resources.MustParseQuantities("cpus:1")), 0)
	assert.InDelta(t, 0.1, f.ShareOf(x0), 0)
	assert.Zero(t, f.ShareOf(a))
}
