package sim

import (
	"cmp"
	"math"
	"slices"

	"github.com/allot/allot/resources"
)

// roleLoad is a node of the role tree, with what it holds and wants.
type roleLoad struct {
	Role
	parent   *roleLoad
	children []*roleLoad
	// own is the child that stands for the role's own frameworks, if it has any.
	own *roleLoad
	// held is firm scalars, those of descendants included.
	held resources.Quantities
	// demand is what the running and waiting tasks of an own node need.
	demand resources.Quantities

	// want is the demand of the subtree within its limits, and part the fraction of it that is due.
	want []float64
	part float64
	// entitled is the dominant share of what is due.
	entitled float64
}

func (m *meter) plantRoles(s Scenario) {
	m.root = &roleLoad{}
	for _, f := range s.Frameworks {
		if r := m.plant(f.role()); r.own == nil {
			r.own = &roleLoad{Role: Role{Weight: 1}}
			r.children = append(r.children, r.own)
		}
	}
	for _, role := range s.Roles {
		if r := m.roleOf[role.Name]; r != nil {
			r.Role, r.Weight = role, cmp.Or(role.Weight, 1)
		}
	}
	slices.SortFunc(m.roles, func(a, b *roleLoad) int { return cmp.Compare(a.Name, b.Name) })
}

func (m *meter) plant(name string) *roleLoad {
	r := m.roleOf[name]
	if r == nil {
		r = &roleLoad{Role: Role{Name: name, Weight: 1}, parent: m.root}
		if parent, nested := resources.ParentRole(name); nested {
			r.parent = m.plant(parent)
		}
		r.parent.children, m.roles, m.roleOf[name] = append(r.parent.children, r), append(m.roles, r), r
	}
	return r
}

// entitle works out what each role would hold if the cluster were one pool and
// tasks could be cut at will. It asks nothing of the allocator, which it is the yardstick for.
func (m *meter) entitle(total []float64) {
	m.sumWants(m.root)
	m.divide(m.root, total, total)
}

func (m *meter) sumWants(r *roleLoad) {
	r.want = m.vector(r.demand)
	for _, child := range r.children {
		m.sumWants(child)
		addScaled(r.want, child.want, 1)
	}
	allowed := 1.0
	for i, name := range m.names {
		if limit, bounded := r.Limits.Get(name); bounded && r.want[i] > 0 {
			allowed = min(allowed, limit.Float64()/r.want[i])
		}
	}
	for i := range r.want {
		r.want[i] *= allowed
	}
}

// divide shares a pool among a role's children by progressive filling. Each starts
// with the part of its want that its guarantee covers. Their weighted dominant shares
// then rise together, and each stops when it has all it wants or needs something that has run out.
func (m *meter) divide(r *roleLoad, pool, total []float64) {
	for _, child := range r.children {
		child.part = m.guaranteedPart(child, pool)
	}
	taken := make([]float64, len(pool))
	sumParts(r.children, taken)
	if over := dominant(taken, pool); over > 1 {
		for _, child := range r.children {
			child.part /= over
		}
	}
	rising := slices.Clone(r.children)
	// In each round a role joins those that move, or one stops.
	for range 2*len(rising) + 1 {
		sumParts(r.children, taken)
		rising = slices.DeleteFunc(rising, func(c *roleLoad) bool { return c.isStopped(taken, pool) })
		if len(rising) == 0 {
			break
		}
		rise(rising, taken, pool, total)
	}
	for _, child := range r.children {
		due := make([]float64, len(pool))
		addScaled(due, child.want, child.part)
		if child.entitled = dominant(due, total); len(child.children) > 1 || child.own == nil {
			m.divide(child, due, total)
		}
	}
}

// tolerance is the relative error below which two floats count as equal.
const tolerance = 1e-9

func (r *roleLoad) isStopped(taken, pool []float64) bool {
	for i, want := range r.want {
		if want > 0 && taken[i] >= pool[i]*(1-tolerance) {
			return true
		}
	}
	return r.part >= 1-tolerance || slices.Max(r.want) == 0
}

// rise lifts the lowest weighted shares together until they meet the next lowest,
// one of them is content, or a resource runs out.
func rise(rising []*roleLoad, taken, pool, total []float64) {
	full := func(r *roleLoad) float64 { return dominant(r.want, total) / r.Weight }
	lowest := math.Inf(1)
	for _, r := range rising {
		lowest = min(lowest, r.part*full(r))
	}
	var moving []*roleLoad
	step, rate := math.Inf(1), make([]float64, len(pool))
	for _, r := range rising {
		if level := r.part * full(r); level > lowest*(1+tolerance) {
			step = min(step, level-lowest)
		} else {
			moving, step = append(moving, r), min(step, full(r)-level)
			addScaled(rate, r.want, 1/full(r))
		}
	}
	for i := range pool {
		if rate[i] > 0 {
			step = min(step, (pool[i]-taken[i])/rate[i])
		}
	}
	for _, r := range moving {
		r.part += step / full(r)
	}
}

// guaranteedPart is zero for a role that wants something of which the pool has none, as when agents are down.
func (m *meter) guaranteedPart(r *roleLoad, pool []float64) float64 {
	part, guaranteed := 1.0, false
	for i, name := range m.names {
		if r.want[i] > 0 && pool[i] == 0 {
			return 0
		}
		if guarantee := r.Guarantees.Get(name); guarantee > 0 && r.want[i] > 0 {
			part, guaranteed = min(part, guarantee.Float64()/r.want[i]), true
		}
	}
	if !guaranteed {
		return 0
	}
	return part
}

func sumParts(roles []*roleLoad, sum []float64) {
	clear(sum)
	for _, r := range roles {
		addScaled(sum, r.want, r.part)
	}
}

// dominant returns the largest fraction that v is of total, over what total has.
func dominant(v, total []float64) float64 {
	share := 0.0
	for i := range v {
		share = max(share, ratio(v[i], total[i]))
	}
	return share
}
