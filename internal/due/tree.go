// Package due works out the share that weighted dominant resource fairness, guarantees and limits would give each
// role for its demand and its past use, if the cluster were one pool and tasks could be cut at will. It asks
// nothing of the allocator, which it is the yardstick for.
package due

import (
	"slices"
	"time"

	"github.com/allot/allot/resources"
)

// Tree is the roles, with their demand.
type Tree struct {
	// names are the scalars that count, in the order of every vector.
	names    []string
	capacity []float64
	past     *Past
	report   func(r *Role, share float64)

	root    *Role
	roleOf  map[string]*Role
	changed bool

	// taken, rate and rising are the working space of divide.
	taken, rate []float64
	rising      []*Role
}

// Role is a node of a [Tree]. Set its weight and quota before there is any demand.
type Role struct {
	Name       string
	Weight     float64
	Guarantees resources.Quantities
	Limits     resources.Limits
	// Index is for the caller's use.
	Index int

	parent      *Role
	hasSubroles bool
	// own is the child that stands for the role's own frameworks, if it has had any demand.
	own *Role

	// jobs counts the demands in the subtree, and active has the children with any. A log
	// has hundreds of users of whom few are active at once, so nothing that happens often visits the others.
	jobs   int
	active []*Role
	// demand is what the running and waiting tasks of an own node need.
	demand resources.Quantities

	// want is the demand of the subtree within its limits, and part the fraction of it that is due.
	want []float64
	part float64
	// wantedShare is the dominant share of want, and full that share over the weight.
	wantedShare, full float64
	// use is its record in the tree's Past, and handicap its past share over its weight.
	use      *use
	handicap float64
}

func (r *Role) isOwn() bool { return r.parent.own == r }

// NewTree returns a tree with no roles, over some scalars. It tells report of each share that may have changed.
func NewTree(names []string, past *Past, report func(r *Role, share float64)) *Tree {
	t := &Tree{names: names, past: past, report: report, root: &Role{}, roleOf: map[string]*Role{}}
	t.capacity = t.newVector()
	t.taken = t.newVector()
	t.rate = t.newVector()
	return t
}

func (t *Tree) newVector() []float64 { return make([]float64, len(t.names)) }

// Role returns a role, which it adds with its ancestors if need be.
func (t *Tree) Role(name string) *Role {
	if r := t.roleOf[name]; r != nil {
		return r
	}
	parent := t.root
	if above, nested := resources.ParentRole(name); nested {
		parent = t.Role(above)
	}
	parent.hasSubroles = true
	t.roleOf[name] = t.newChild(parent, name, &t.past.role(name).branch)
	return t.roleOf[name]
}

func (t *Tree) newChild(parent *Role, name string, record *use) *Role {
	return &Role{Name: name, Weight: 1, parent: parent, want: t.newVector(), use: record}
}

// Add notes a demand of a role's own frameworks.
func (t *Tree) Add(role *Role, needs resources.Quantities) {
	if role.own == nil {
		role.own = t.newChild(role, "", &t.past.role(role.Name).own)
	}
	role.own.demand = role.own.demand.Add(needs)
	for r := role.own; r != t.root; r = r.parent {
		if r.jobs == 0 {
			r.parent.active = append(r.parent.active, r)
		}
		r.jobs++
		t.sumWant(r)
	}
}

// Remove undoes one Add.
func (t *Tree) Remove(role *Role, needs resources.Quantities) {
	role.own.demand = role.own.demand.Sub(needs)
	for r := role.own; r != t.root; r = r.parent {
		r.jobs--
		if r.jobs == 0 {
			t.deactivate(r)
		}
		t.sumWant(r)
	}
}

// SetTotal sets what the cluster has.
func (t *Tree) SetTotal(total resources.Quantities) {
	t.past.setTotal(total)
	t.fill(t.capacity, total)
	t.reweigh(t.root)
}

// Update reports the share of each role that has demand, unless nothing has changed.
func (t *Tree) Update() {
	if t.changed {
		t.changed = false
		t.divide(t.root, t.capacity)
	}
}

// Pass lets d go by, in the tree's Past too. Dues drift as past use fades, so it goes in
// steps: for each, it reports the shares and then tells stood for how long they stand.
func (t *Tree) Pass(d time.Duration, stood func(time.Duration)) {
	for passed := time.Duration(0); passed < d; {
		step := min(t.past.steadyFor(passed), d-passed)
		t.Update()
		stood(step)
		t.past.now += step
		t.changed = t.past.isCounted()
		passed += step
	}
}

func (t *Tree) deactivate(r *Role) {
	i := slices.Index(r.parent.active, r)
	r.parent.active = slices.Delete(r.parent.active, i, i+1)
	if !r.isOwn() {
		t.report(r, 0)
	}
}

// sumWant brings a node's want up to date with its children's.
func (t *Tree) sumWant(r *Role) {
	t.fill(r.want, r.demand)
	for _, child := range r.active {
		addScaled(r.want, child.want, 1)
	}
	allowed := 1.0
	for i, name := range t.names {
		if limit, bounded := r.Limits.Get(name); bounded && r.want[i] > 0 {
			allowed = min(allowed, limit.Float64()/r.want[i])
		}
	}
	for i := range r.want {
		r.want[i] *= allowed
	}
	t.weigh(r)
}

func (t *Tree) weigh(r *Role) {
	r.wantedShare = dominant(r.want, t.capacity)
	r.full = r.wantedShare / r.Weight
	t.changed = true
}

func (t *Tree) reweigh(r *Role) {
	for _, child := range r.active {
		t.weigh(child)
		t.reweigh(child)
	}
}

func (t *Tree) fill(vector []float64, q resources.Quantities) {
	for i, name := range t.names {
		vector[i] = q.Get(name).Float64()
	}
}
