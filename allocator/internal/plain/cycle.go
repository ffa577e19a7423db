package plain

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// cycle is one allocation cycle in progress.
type cycle struct {
	*Allocator
	listeners map[string][]allocator.FrameworkID
	made      map[*agent][]*Offer
}

func (p *Allocator) allocate() {
	p.cycles++
	c := cycle{p, map[string][]allocator.FrameworkID{}, map[*agent][]*Offer{}}
	for _, fw := range p.frameworks {
		for _, role := range fw.Roles {
			if fw.listensIn(role) {
				c.listeners[role] = append(c.listeners[role], fw.ID)
			}
		}
	}
	agents := p.agentOrder()
	for _, guaranteePass := range []bool{true, false} {
		for _, ag := range agents {
			for again := true; again; {
				again = c.visit(ag, guaranteePass)
			}
		}
	}
	for _, ag := range p.agents {
		slices.SortFunc(ag.offers[len(ag.offers)-len(c.made[ag]):], func(a, b *Offer) int {
			return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Framework, b.Framework))
		})
		p.outcome.Offers = append(p.outcome.Offers, c.made[ag]...)
		p.askToLeave(ag)
	}
}

// visit stops at a grant under a maximum size, and reports that the agent is to be visited again.
func (c cycle) visit(ag *agent, guaranteePass bool) (again bool) {
	free := ag.free()
	if free.IsEmpty() {
		return false
	}
	for _, role := range c.roleOrder() {
		for _, h := range c.frameworkOrder(role, c.listeners[role]) {
			fw := c.frameworks[h.framework]
			granted := c.grantFor(fw, role, ag, free, guaranteePass)
			if granted.IsEmpty() {
				continue
			}
			if c.grant(fw, role, ag, granted); !own(fw.MaxGrants, role, c.config.MaxGrant).IsEmpty() {
				return true
			}
			free = ag.free()
		}
	}
	return false
}

// own returns a framework's setting for a role, or else the allocator's.
func own[T any](byRole map[string]T, role string, standard T) T {
	if setting, found := byRole[role]; found {
		return setting
	}
	return standard
}

// grantFor is steps 1 to 4. It returns nothing if the framework is skipped.
func (c cycle) grantFor(fw *framework, role string, ag *agent, free resources.Resources, guaranteePass bool) (none resources.Resources) {
	if free.IsEmpty() || c.skips(fw, role, ag) {
		return none
	}
	var earlier resources.Resources
	if o := c.offerOf(fw, role, ag); o != nil {
		earlier = o.Resources
	}
	r := free.Filter(func(item resources.Resource) bool {
		return mayUse(role, item) &&
			(!item.IsRevocable() || fw.Capabilities.Has(allocator.Revocable)) &&
			(!item.IsShared() || fw.Capabilities.Has(allocator.SharedVolumes) && !earlier.Has(item.Equal))
	})
	r = cut(r, func(name string) scalar {
		l := c.ledger(name)
		if guaranteePass {
			return min(l.room(role), l.entitled(role)+l.surplus())
		}
		return min(l.room(role), l.surplus())
	})
	if guaranteePass && !r.Has(func(item resources.Resource) bool {
		l := c.ledger(item.Name())
		return item.IsPlain() && min(l.entitled(role), l.room(role)) > 0
	}) {
		return none
	}

	minimum, maxGrant := own(fw.Minimums, role, c.config.Minimum), own(fw.MaxGrants, role, c.config.MaxGrant)
	if !maxGrant.IsEmpty() && !earlier.IsEmpty() {
		minimum = resources.NoMinimum() // the offer that this grant joins has met it
	}
	if r = capped(r, maxGrant, minimum); !meets(r, minimum) {
		return none
	}
	if slices.ContainsFunc(ag.filters, func(f filter) bool { return f.framework == fw.ID && f.role == role && f.refused.Contains(r) }) {
		return none
	}
	return r
}

// capped cuts r to a maximum grant, which gives way to the first alternative of the minimum that r meets.
func capped(r resources.Resources, maxGrant resources.Limits, minimum resources.Minimum) resources.Resources {
	if maxGrant.IsEmpty() || meets(r.Cap(maxGrant), minimum) {
		return r.Cap(maxGrant)
	}
	if i := slices.IndexFunc(minimum.Alternatives(), r.Counts().Contains); i >= 0 {
		for name, bound := range maxGrant.All() {
			maxGrant = maxGrant.With(name, max(bound, minimum.Alternatives()[i].Get(name)))
		}
	}
	return r.Cap(maxGrant)
}

func mayUse(role string, item resources.Resource) bool {
	return item.Role() == "" || slices.Contains(lineage(role), item.Role())
}

func (c cycle) skips(fw *framework, role string, ag *agent) bool {
	remote := ag.Domain.Region != "" && c.config.Domain.Region != "" && ag.Domain.Region != c.config.Domain.Region
	kept := c.config.ReserveGPUAgents && ag.Resources.Has(func(item resources.Resource) bool { return item.Name() == "gpus" })
	return remote && !fw.Capabilities.Has(allocator.RegionAware) || kept && !fw.Capabilities.Has(allocator.GPU) ||
		!fw.Constraints[role].Allows(ag.site())
}

func (c cycle) offerOf(fw *framework, role string, ag *agent) *Offer {
	for _, o := range c.made[ag] {
		if o.Framework == fw.ID && o.Role == role {
			return o
		}
	}
	return nil
}

func (c cycle) grant(fw *framework, role string, ag *agent, granted resources.Resources) {
	o := c.offerOf(fw, role, ag)
	if o == nil {
		o = &Offer{Framework: fw.ID, Role: role, Agent: ag.ID, madeAt: c.now}
		ag.offers, c.made[ag] = append(ag.offers, o), append(c.made[ag], o)
	}
	o.Resources = o.Resources.Add(granted)
	c.countGrant(fw.ID, role)
	c.known = nil
}
