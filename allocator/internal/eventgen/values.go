package eventgen

import (
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// build returns nothing for a spec that is not valid, such as a reservation to "*".
func build(spec resources.Spec) resources.Resources {
	r, _ := resources.New(spec)
	return r
}

// amount is mostly a small whole number, so that shares tie and budgets run out exactly.
func (g *Generator) amount(most int) resources.Scalar {
	amount := resources.Scalar(1+g.dice.IntN(most)) * resources.Unit
	if g.has.fractions {
		amount -= oneOf[resources.Scalar](g.dice, 0, 0, 500, 1, 900)
	}
	return amount
}

func (g *Generator) scalarNames() []string {
	names := []string{"cpus", "mem"}
	if g.has.disks || g.has.volumes {
		names = append(names, "disk")
	}
	if g.has.gpus {
		names = append(names, "gpus")
	}
	if g.has.custom {
		names = append(names, "fpga", "watts")
	}
	return names
}

func (g *Generator) quantities(most int) (q resources.Quantities) {
	for i, name := range g.scalarNames() {
		if !oneIn(g.dice, 4) && (i < 2 || oneIn(g.dice, 2)) {
			q = q.With(name, g.amount(most))
		}
	}
	return q
}

func (g *Generator) reservation(role string) resources.Reservation {
	return resources.Reservation{Role: role, Dynamic: true, Labels: oneOf(g.dice, nil, nil, []resources.Label{{Key: "k", Value: "v"}})}
}

// reservations returns a stack: static, dynamic or refined.
func (g *Generator) reservations() []resources.Reservation {
	role := g.role()
	if parent, found := resources.ParentRole(role); found && oneIn(g.dice, 3) {
		return []resources.Reservation{{Role: parent}, g.reservation(role)}
	}
	return []resources.Reservation{oneOf(g.dice, resources.Reservation{Role: role}, g.reservation(role))}
}

// total returns the resources of an agent.
func (g *Generator) total() (total resources.Resources) {
	d := g.dice
	add := func(spec resources.Spec) {
		if g.has.reserved && spec.Reservations == nil && oneIn(d, 5) {
			spec.Reservations = g.reservations()
		}
		total = total.Add(build(spec))
	}
	if g.scope.Contended {
		total = resources.MustParse("cpus:2;mem:2")
	}
	for range 1 + d.IntN(2) {
		for name, amount := range g.quantities(6).All() {
			add(resources.Spec{Name: name, Scalar: amount})
		}
	}
	if g.has.members && !oneIn(d, 4) {
		add(resources.Spec{Name: "ports", Ranges: []resources.Range{{Begin: uint64(1 + d.IntN(3)), End: uint64(4 + d.IntN(6))}}})
		add(resources.Spec{Name: "cards", Set: someOf(d, 3, "u", "v", "w")})
	}
	for i := 0; g.has.disks && i < 3 && !oneIn(d, 3); i++ {
		add(g.disk(oneOf(d, "", "", "p1"), i))
	}
	for i := 0; g.has.volumes && i < 2 && oneIn(d, 2); i++ {
		add(resources.Spec{Name: "disk", Scalar: g.amount(3), Reservations: g.reservations(), Volume: volume(i), Shared: oneIn(d, 2)})
	}
	return g.withDevices(total).Add(g.revocable())
}

func volume(i int) resources.Volume {
	return resources.Volume{ID: fmt.Sprint("v", i), ContainerPath: "data"}
}

func (g *Generator) disk(provider string, i int) resources.Spec {
	root := fmt.Sprint("/d", i%2)
	source := oneOf(g.dice, resources.DiskSource{Type: resources.MountDisk, Root: root}, resources.DiskSource{Type: resources.PathDisk, Root: root})
	if provider != "" && oneIn(g.dice, 2) {
		source = resources.DiskSource{Type: oneOf(g.dice, resources.RawDisk, resources.BlockDisk), ID: oneOf(g.dice, fmt.Sprint("id", i), "")}
	}
	return resources.Spec{Name: "disk", Scalar: g.amount(5), Source: source, Provider: provider}
}

func (g *Generator) revocable() (r resources.Resources) {
	if g.has.revocable && !oneIn(g.dice, 3) {
		for _, name := range someOf(g.dice, 2, "cpus", "mem") {
			r = r.Add(build(resources.Spec{Name: name, Scalar: g.amount(4), Revocable: true}))
		}
	}
	return r
}

// partOf returns some of r, with one copy at most of a shared volume.
func (g *Generator) partOf(r resources.Resources) (part resources.Resources) {
	for item := range r.All() {
		switch roll := g.dice.IntN(5); {
		case roll == 4 || item.IsShared() && part.Has(item.Equal):
		case roll == 3 || item.IsIndivisible():
			part = part.Add(resources.Of(item))
		default:
			most := g.amount(3)
			if item.IsDevice() {
				most = oneOf[resources.Scalar](g.dice, 1000, 1000, 300, 500)
			}
			if item.Kind() != resources.ScalarKind {
				most = resources.Unit * resources.Scalar(1+roll)
			}
			part = part.Add(resources.Of(item).Cap(resources.Limits{}.With(item.Name(), most)))
		}
	}
	return g.oneTaskOf(part)
}

// oneItem returns an item of r that matches, or nothing.
func (g *Generator) oneItem(r resources.Resources, match func(resources.Resource) bool) resources.Resources {
	return resources.Of(oneOf(g.dice, slices.Collect(r.Filter(match).All())...))
}

func (g *Generator) domain() domain.Domain {
	if !g.has.sites && !g.has.rules {
		return domain.Domain{}
	}
	return oneOf(g.dice, domain.Domain{Region: "eu", Zone: "z1"}, domain.Domain{Region: "eu", Zone: "z2"}, domain.Domain{Region: "us", Zone: "z1"}, domain.Domain{})
}

func (g *Generator) attributes() domain.Attributes {
	if !g.has.constraints && !g.has.rules {
		return domain.Attributes{}
	}
	return domain.MustParseAttributes(oneOf(g.dice, "rack:r1", "rack:r2;ssd:yes", "rack:r2;rack:r1", ""))
}

func (g *Generator) constraints() domain.Constraints {
	tests := []domain.Test{
		{On: domain.Attribute("rack"), Test: domain.Equals, Value: "r1"},
		{On: domain.Attribute("rack"), Test: domain.Matches, Value: "r[23]"},
		{On: domain.Attribute("ssd"), Test: domain.NotExists},
		{On: domain.Hostname, Test: domain.NotMatches, Value: "h1.*"},
		{On: domain.Zone, Test: domain.NotEquals, Value: "z2"},
		{On: domain.Region, Test: domain.Exists},
	}
	var groups [][]domain.Test
	for range 1 + g.dice.IntN(2) {
		groups = append(groups, append(someOf(g.dice, 1, tests...), oneOf(g.dice, tests...)))
	}
	constraints, _ := domain.NewConstraints(groups...) // the tests are valid
	return constraints
}

func (g *Generator) agent(id allocator.AgentID) allocator.Agent {
	agent := allocator.Agent{ID: id, Hostname: oneOf(g.dice, "h0", "h1", "h10"), Resources: g.total(), Attributes: g.attributes(), Domain: g.domain()}
	if g.has.rules && oneIn(g.dice, 2) {
		agent.Hostname = "" // so that it is a host of its own
	}
	if g.scope.Extended && g.has.disks && oneIn(g.dice, 2) {
		agent.Providers = map[string]domain.Domain{"p1": g.domain()}
	}
	return agent
}

// running returns allocations out of total. Now and then their scalars come from elsewhere, and overcommit it.
func (g *Generator) running(total resources.Resources) (running []allocator.Allocation) {
	for g.has.running && len(running) < 3 && oneIn(g.dice, 2) {
		role := g.role()
		taken := g.partOf(total.Filter(func(item resources.Resource) bool { return item.AllocatableTo(role) }))
		if oneIn(g.dice, 5) {
			taken = taken.Add(build(resources.Spec{Name: "cpus", Scalar: g.amount(6)}))
		}
		if total = total.Sub(taken.Filter(func(item resources.Resource) bool { return !item.IsShared() })); taken.IsEmpty() {
			break
		}
		l := g.launch(taken)
		running = append(running, allocator.Allocation{
			ID: l.ID, Framework: g.frameworkID(), Role: role, Resources: l.Resources, Priority: l.Priority, Group: l.Group, Protected: l.Protected,
			TimeLimit: l.TimeLimit, MinCount: l.MinCount, Set: l.Set, MaxAway: l.MaxAway, Part: l.Part,
			AwaitsReady: l.AwaitsReady,
		})
	}
	return running
}

func (g *Generator) launch(r resources.Resources) allocator.Launch {
	l := allocator.Launch{ID: g.allocationID(), Resources: r, Group: g.group()}
	if g.scope.Extended {
		l.Priority, l.Protected = g.dice.IntN(3), r.Revocable().IsEmpty() && oneIn(g.dice, 8)
		l.TimeLimit = oneOf(g.dice, 0, 0, 0, 0, 0, 0, 3*time.Second, time.Minute)
	}
	if g.has.devices && oneIn(g.dice, 3) {
		l.Resources = r.Pooled() // for the allocator to choose the devices
	}
	if g.has.rules && oneIn(g.dice, 4) {
		l.Set, l.MaxAway, l.AwaitsReady = g.set(), g.dice.IntN(3), oneIn(g.dice, 3)
	}
	if g.has.batch && l.Group != "" {
		l.MinCount = g.dice.IntN(3)
	}
	if g.has.parts && l.Group != "" {
		l.Part = oneOf(g.dice, "", "", partNames[0], partNames[1])
	}
	return l
}

// groupNames are those that launches choose for themselves.
var groupNames = []string{"g1", "g2"}

func (g *Generator) group() string {
	if !g.scope.Extended {
		return ""
	}
	return oneOf(g.dice, "", "", "", groupNames[0], groupNames[1])
}

func (g *Generator) framework(id allocator.FrameworkID) allocator.Framework {
	d := g.dice
	lacking := d.IntN(16)
	lacking &= d.IntN(16) // so each capability is there three times in four
	f := allocator.Framework{ID: id, Capabilities: allocator.Capabilities(15 - lacking), OnRequest: g.has.requests && oneIn(d, 2)}
	f.OnRequest = f.OnRequest || g.scope.Contended && !oneIn(d, 3)
	for range oneOf(d, 1, 1, 1, 1, 2, 2, 3, 0) {
		role := g.role()
		if slices.Contains(f.Roles, role) {
			continue
		}
		if f.Roles = append(f.Roles, role); oneIn(d, 8) {
			f.Suppressed = append(f.Suppressed, role)
		}
		if g.has.minimums && oneIn(d, 3) {
			f.Minimums = map[string]resources.Minimum{role: g.minimum()}
		}
		if g.has.maxGrants && oneIn(d, 3) {
			f.MaxGrants = map[string]resources.Limits{role: g.maxGrant()}
		}
		if g.has.constraints && oneIn(d, 3) {
			f.Constraints = map[string]domain.Constraints{role: g.constraints()}
		}
	}
	return f
}
