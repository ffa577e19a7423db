package books

import (
	"cmp"
	"fmt"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// AgentSpec describes a machine, as allocator.Agent does.
type AgentSpec struct {
	ID        string
	Site      domain.Site
	Resources resources.Resources
	Providers map[string]domain.Domain
	Failed    resources.Resources
}

// Validate returns an error for a description that no cluster would accept.
func (a AgentSpec) Validate() error {
	if err := check.ID("agent", a.ID); err != nil {
		return err
	}
	if err := a.checkFields(); err != nil {
		return fmt.Errorf("agent %q: %w", a.ID, err)
	}
	return nil
}

func (a AgentSpec) checkFields() error {
	if err := check.Text(a.Site.Hostname); err != nil {
		return check.Invalid("hostname", err)
	}
	if err := a.Site.Domain.Validate(); err != nil {
		return check.Invalid("domain", err)
	}
	for _, id := range list.SortedKeys(a.Providers) {
		if err := check.ID("provider", id); err != nil {
			return err
		}
		if err := a.Providers[id].Validate(); err != nil {
			return check.Invalid(fmt.Sprintf("provider %q", id), err)
		}
	}
	return cmp.Or(check.Copies(a.Resources), a.checkDevices())
}

func (a AgentSpec) checkDevices() error {
	if other := a.Failed.Sub(devices.Of(a.Failed)); !other.IsEmpty() {
		return check.Invalidf("failed devices", "%q is not a device", other)
	}
	a = a.withFailedApart()
	if err := devices.CheckTotal(a.Resources.Add(a.Failed)); err != nil {
		return check.Invalid("resources", err)
	}
	return nil
}

// withFailedApart returns a with each failed device in Failed alone, as Resources describes it if that does.
func (a AgentSpec) withFailedApart() AgentSpec {
	if a.Failed.IsEmpty() {
		return a
	}
	listed := devices.Among(a.Resources, a.Failed)
	a.Resources = a.Resources.Sub(listed)
	a.Failed = a.Failed.Sub(devices.Among(a.Failed, listed)).Add(listed)
	return a
}

// HasProvider reports whether Providers or Resources names it.
func (a AgentSpec) HasProvider(id string) bool {
	_, isListed := a.Providers[id]
	provides := func(item resources.Resource) bool { return item.Provider() == id }
	return isListed || id != "" && a.Resources.Has(provides)
}

// Profile is what offers tell of their agent. It is replaced, never changed, so offers can share it.
type Profile struct {
	Site domain.Site
	// Window is nil unless maintenance is planned.
	Window    *Window
	providers map[string]domain.Domain
	failed    resources.Resources
}

func (p Profile) withWindow(window *Window) *Profile {
	p.Window = window
	return &p
}

// DomainOf returns where an item is: in its provider's domain, or else in the agent's.
func (p *Profile) DomainOf(item resources.Resource) domain.Domain {
	if own := p.providers[item.Provider()]; !own.IsZero() {
		return own
	}
	return p.Site.Domain
}
