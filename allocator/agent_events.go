package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// AddAgent is the event of [Allocator.AddAgent].
type AddAgent struct {
	Agent   Agent
	Running []Allocation
}

// AddAgent adds an agent, active, with the allocations that are running on it.
// Those count toward share and quota at once, even if their framework has not registered.
func (a *Allocator) AddAgent(agent Agent, running ...Allocation) error {
	return commit(a, AddAgent{agent, running})
}

func (e AddAgent) clone() Event { return AddAgent{e.Agent.clone(), slices.Clone(e.Running)} }

func (e AddAgent) apply(s *state) error {
	s.reports = reportsOf(e.Running, index.Trim(s.reports[:0], len(e.Running)))
	defer clear(s.reports)
	return s.Books.AddAgent(e.Agent.spec(), s.reports)
}

// UpdateAgent is the event of [Allocator.UpdateAgent].
type UpdateAgent struct {
	Agent Agent
	// ReplacesAll takes the new total as it is, as Mesos does. Dynamic reservations and volumes that it leaves out are then lost.
	ReplacesAll bool
}

// UpdateAgent replaces an agent's description. If its attributes or a domain change, its
// offers are rescinded and its filters dropped. If its total shrinks, offers that no longer
// fit are rescinded, newest first. Allocations stay, which may leave it overcommitted.
//
// Dynamic reservations and volumes that the new total leaves out are made again, as far as it has room for them.
// To end one, use [Allocator.Operate].
func (a *Allocator) UpdateAgent(agent Agent) error { return commit(a, UpdateAgent{Agent: agent}) }

func (e UpdateAgent) clone() Event { return UpdateAgent{e.Agent.clone(), e.ReplacesAll} }

func (e UpdateAgent) apply(s *state) error {
	ag, err := s.findAgent(e.Agent.ID)
	if err != nil {
		return err
	}
	if e.ReplacesAll {
		return ag.Update(e.Agent.spec())
	}
	return ag.UpdateHardware(e.Agent.spec())
}

// RelabelAgent is the event of [Allocator.RelabelAgent].
type RelabelAgent struct {
	Agent AgentID
	Site  domain.Site
}

// RelabelAgent is UpdateAgent for the hostname, attributes and domain alone. Resources, reservations, volumes and providers stay.
func (a *Allocator) RelabelAgent(id AgentID, site domain.Site) error {
	return commit(a, RelabelAgent{id, site})
}

func (e RelabelAgent) apply(s *state) error {
	return s.redescribe(e.Agent, func(spec *books.AgentSpec) error {
		spec.Site = e.Site
		return nil
	})
}

// SetRevocable is the event of [Allocator.SetRevocable].
type SetRevocable struct {
	Agent     AgentID
	Resources resources.Resources
}

// SetRevocable replaces the revocable part of an agent's total, with the effects of UpdateAgent.
func (a *Allocator) SetRevocable(id AgentID, revocable resources.Resources) error {
	return commit(a, SetRevocable{id, revocable})
}

func (e SetRevocable) apply(s *state) error {
	ag, err := s.findAgent(e.Agent)
	if err != nil {
		return err
	}
	return ag.SetRevocable(e.Resources)
}

// RemoveAgent is the event of [Allocator.RemoveAgent].
type RemoveAgent struct{ Agent AgentID }

// RemoveAgent rescinds an agent's offers, ends its allocations and forgets it.
// Only its failed devices are remembered, for the last 1,000 agents that had any.
func (a *Allocator) RemoveAgent(id AgentID) error { return commit(a, RemoveAgent{id}) }

func (e RemoveAgent) apply(s *state) error { return s.onAgent(e.Agent, (*books.Agent).Remove) }

// ActivateAgent is the event of [Allocator.ActivateAgent].
type ActivateAgent struct{ Agent AgentID }

// ActivateAgent lets an agent be offered again, after DeactivateAgent or Drain.
func (a *Allocator) ActivateAgent(id AgentID) error { return commit(a, ActivateAgent{id}) }

func (e ActivateAgent) apply(s *state) error { return s.onAgent(e.Agent, (*books.Agent).Activate) }

// DeactivateAgent is the event of [Allocator.DeactivateAgent].
type DeactivateAgent struct{ Agent AgentID }

// DeactivateAgent rescinds an agent's offers and makes no more. Its allocations and
// filters stay. It still counts toward shares, but not toward headroom.
func (a *Allocator) DeactivateAgent(id AgentID) error { return commit(a, DeactivateAgent{id}) }

func (e DeactivateAgent) apply(s *state) error { return s.onAgent(e.Agent, (*books.Agent).Deactivate) }
