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

// order is a fair order.
type order uint8

const (
	jointOrder     order = iota // the only one, without SeparateRevocable
	firmOrder                   // by the part of the firm total that is held
	revocableOrder              // by the part of the whole total that is held as revocable resources
)

// ranked is a holder in one order. Each order has its own count of grants.
type ranked struct {
	holder
	order order
}

func (p *Allocator) orderOf(revocable bool) order {
	switch {
	case !p.config.SeparateRevocable:
		return jointOrder
	case revocable:
		return revocableOrder
	}
	return firmOrder
}

// countGrant counts a grant in each order that it has resources for. Shared volumes beside revocable resources count as none.
func (p *Allocator) countGrant(id allocator.FrameworkID, role string, granted resources.Resources) {
	hasRevocable := granted.Has(resources.Resource.IsRevocable)
	counts := map[order]bool{jointOrder: true, revocableOrder: hasRevocable, firmOrder: !hasRevocable || granted.Firm().Has(unshared)}
	for _, h := range holdersOf(id, role) {
		for in, isCounted := range counts {
			if isCounted {
				p.grants[ranked{h, in}]++
			}
		}
	}
}

// wanted has, for each role, the names that its descendants' requests and its own wait for. It is nil in the order of plain offers.
type wanted map[string]resources.Quantities

// share ranks a role that has frameworks below it by the names that are wanted there, unless it has all of each.
func (p *Allocator) share(in order, h holder, w wanted) float64 {
	f := p.figures()
	held, totals := f.held[h], f.total
	switch in {
	case firmOrder:
		held, totals = held.Sub(f.heldRevocable[h]), f.firm
	case revocableOrder:
		held = f.heldRevocable[h]
	}
	hasFrameworks := func(child string) bool { return f.present[holder{role: child, subtree: true}] }
	goesByWanted := h.subtree && slices.ContainsFunc(f.children[h.role], hasFrameworks)
	whole, inWanted, isAnyWanted := 0.0, 0.0, false
	for name, total := range totals.All() {
		if slices.Contains(p.config.FairnessExclude, name) {
			continue
		}
		part := float64(held.Get(name)) / float64(total)
		whole = max(whole, part)
		if goesByWanted && w[h.role].Get(name) > 0 && part < 1 {
			inWanted, isAnyWanted = max(inWanted, part), true
		}
	}
	share := whole
	if weight, set := p.weights[h.role]; set && h.subtree {
		share /= weight
	}
	if isAnyWanted && whole > 0 {
		share *= inWanted / whole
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

func (p *Allocator) sort(in order, siblings []holder, w wanted) {
	shares := map[holder]float64{}
	for _, h := range siblings {
		shares[h] = p.share(in, h, w)
	}
	slices.SortFunc(siblings, func(a, b holder) int {
		return cmp.Or(cmp.Compare(shares[a], shares[b]), cmp.Compare(p.grants[ranked{a, in}], p.grants[ranked{b, in}]), cmp.Compare(a.name(), b.name()))
	})
}

func (p *Allocator) roleOrder(in order) []string {
	f := p.figures()
	if f.roles[in] == nil {
		f.roles[in] = p.rolesUnder(in, "", nil)
	}
	return f.roles[in]
}

func (p *Allocator) rolesUnder(in order, parent string, w wanted) (roles []string) {
	f := p.figures()
	siblings := []holder{{role: parent}}
	for _, child := range f.children[parent] {
		siblings = append(siblings, holder{role: child, subtree: true})
	}
	siblings = slices.DeleteFunc(siblings, func(h holder) bool { return !f.present[h] })
	p.sort(in, siblings, w)
	for _, h := range siblings {
		if h.subtree {
			roles = append(roles, p.rolesUnder(in, h.role, w)...)
		} else {
			roles = append(roles, parent)
		}
	}
	return roles
}

func (p *Allocator) frameworkOrder(in order, role string, listeners []allocator.FrameworkID) []holder {
	var holders []holder
	for _, id := range listeners {
		holders = append(holders, holder{role: role, framework: id})
	}
	if len(holders) > 1 {
		p.sort(in, holders, nil)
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
