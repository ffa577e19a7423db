package allocator

import (
	"fmt"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Provider is a source of resources on an agent that comes and goes by itself, such as a storage plug-in.
type Provider struct {
	ID string
	// Domain is where its resources are, if not where the agent is.
	Domain domain.Domain
	// Resources is all that it provides. They are marked with its id.
	Resources resources.Resources
}

// AddProvider is the event of [Allocator.AddProvider].
type AddProvider struct {
	Agent    AgentID
	Provider Provider
}

// AddProvider adds a provider's resources to an agent's total.
func (a *Allocator) AddProvider(id AgentID, provider Provider) error {
	return commit(a, AddProvider{id, provider})
}

func (e AddProvider) apply(s *state) error {
	return s.redescribe(e.Agent, func(spec *books.AgentSpec) error {
		if spec.HasProvider(e.Provider.ID) {
			return fmt.Errorf("provider %q %w on agent %q", e.Provider.ID, ErrExists, spec.ID)
		}
		return e.Provider.addTo(spec)
	})
}

// UpdateProvider is the event of [Allocator.UpdateProvider].
type UpdateProvider struct {
	Agent    AgentID
	Provider Provider
}

// UpdateProvider replaces a provider's domain and resources, with the effects of UpdateAgent.
func (a *Allocator) UpdateProvider(id AgentID, provider Provider) error {
	return commit(a, UpdateProvider{id, provider})
}

func (e UpdateProvider) apply(s *state) error {
	return s.redescribe(e.Agent, func(spec *books.AgentSpec) error {
		stillFailed := devices.Among(spec.Failed, e.Provider.Resources)
		if err := removeProvider(spec, e.Provider.ID); err != nil {
			return err
		}
		spec.Failed = spec.Failed.Add(stillFailed)
		return e.Provider.addTo(spec)
	})
}

// RemoveProvider is the event of [Allocator.RemoveProvider].
type RemoveProvider struct {
	Agent    AgentID
	Provider string
}

// RemoveProvider takes a provider's resources out of an agent's total, with the effects of UpdateAgent.
func (a *Allocator) RemoveProvider(id AgentID, provider string) error {
	return commit(a, RemoveProvider{id, provider})
}

func (e RemoveProvider) apply(s *state) error {
	return s.redescribe(e.Agent, func(spec *books.AgentSpec) error { return removeProvider(spec, e.Provider) })
}

func removeProvider(spec *books.AgentSpec, id string) error {
	if !spec.HasProvider(id) {
		return fmt.Errorf("%w %.80q on agent %q", ErrUnknownProvider, id, spec.ID)
	}
	delete(spec.Providers, id)
	isOthers := func(item resources.Resource) bool { return item.Provider() != id }
	spec.Resources, spec.Failed = spec.Resources.Filter(isOthers), spec.Failed.Filter(isOthers)
	return nil
}

func (p Provider) addTo(spec *books.AgentSpec) error {
	if err := check.ID("provider", p.ID); err != nil {
		return err
	}
	isForeign := func(item resources.Resource) bool { return item.Provider() != "" && item.Provider() != p.ID }
	if foreign := p.Resources.Filter(isForeign); !foreign.IsEmpty() {
		return check.Invalidf("provider", "%q is marked as another's than %q", foreign, p.ID)
	}
	marked, err := p.Resources.WithProvider(p.ID)
	if err != nil {
		return check.Invalid("provider", err)
	}
	if spec.Providers == nil {
		spec.Providers = map[string]domain.Domain{}
	}
	spec.Providers[p.ID], spec.Resources = p.Domain, spec.Resources.Add(marked)
	return nil
}
