package plain

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/resources"
)

func (p *Allocator) setWeight(e allocator.SetWeight) error {
	if resources.ValidateRole(e.Role) != nil || !(e.Weight > 0) || math.IsInf(e.Weight, 0) {
		return errors.New("bad weight")
	}
	p.weights[e.Role] = e.Weight
	return nil
}

func (p *Allocator) countGrant(id allocator.FrameworkID, role string) {
	for _, h := range holdersOf(id, role) {
		p.grants[h]++
	}
}

func (p *Allocator) share(h holder) float64 {
	f := p.figures()
	share := 0.0
	for name, total := range f.total.All() {
		if !slices.Contains(p.config.FairnessExclude, name) {
			share = max(share, float64(f.held[h].Get(name))/float64(total))
		}
	}
	if weight, set := p.weights[h.role]; set && h.subtree {
		return share / weight
	}
	return share
}

// name is what siblings sort by last. They all start with their parent's path.
func (h holder) name() string {
	if h.subtree {
		return h.role
	}
	return h.role + "/." + string(h.framework)
}

func (p *Allocator) sort(siblings []holder) {
	shares := map[holder]float64{}
	for _, h := range siblings {
		shares[h] = p.share(h)
	}
	slices.SortFunc(siblings, func(a, b holder) int {
		return cmp.Or(cmp.Compare(shares[a], shares[b]), cmp.Compare(p.grants[a], p.grants[b]), cmp.Compare(a.name(), b.name()))
	})
}

func (p *Allocator) roleOrder() []string {
	f := p.figures()
	if f.order == nil {
		f.order = p.rolesUnder("")
	}
	return f.order
}

func (p *Allocator) rolesUnder(parent string) (roles []string) {
	f := p.figures()
	siblings := []holder{{role: parent}}
	for _, child := range f.children[parent] {
		siblings = append(siblings, holder{role: child, subtree: true})
	}
	siblings = slices.DeleteFunc(siblings, func(h holder) bool { return !f.present[h] })
	p.sort(siblings)
	for _, h := range siblings {
		if h.subtree {
			roles = append(roles, p.rolesUnder(h.role)...)
		} else {
			roles = append(roles, parent)
		}
	}
	return roles
}

func (p *Allocator) frameworkOrder(role string, listeners []allocator.FrameworkID) []holder {
	var holders []holder
	for _, id := range listeners {
		holders = append(holders, holder{role: role, framework: id})
	}
	if len(holders) > 1 {
		p.sort(holders)
	}
	return holders
}

func (p *Allocator) agentOrder() []*agent {
	var agents []*agent
	fullness, draw := map[*agent]float64{}, map[*agent]uint64{}
	for _, ag := range p.agents {
		if !ag.active {
			continue
		}
		agents = append(agents, ag)
		draw[ag] = mix.Bits(mix.Text(string(ag.ID)) ^ mix.Pair(p.config.Seed, p.cycles))
		free := ag.free().Firm().Quantities()
		for name, total := range ag.Resources.Firm().Quantities().All() {
			fullness[ag] = max(fullness[ag], float64(total-free.Get(name))/float64(total))
		}
	}
	slices.SortFunc(agents, func(a, b *agent) int {
		first := 0
		switch p.config.AgentOrder {
		case allocator.RandomOrder:
			first = cmp.Compare(draw[a], draw[b])
		case allocator.FullestFirst:
			first = cmp.Compare(fullness[b], fullness[a])
		case allocator.EmptiestFirst:
			first = cmp.Compare(fullness[a], fullness[b])
		}
		return cmp.Or(first, cmp.Compare(a.ID, b.ID))
	})
	return agents
}
