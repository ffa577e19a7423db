package allocator

import (
	"time"

	"github.com/allot/allot/allocator/internal/books"
)

// Window is a time on the allocator's clock in which an agent will be down.
type Window struct {
	Start time.Duration
	// Duration is zero if the end is not known.
	Duration time.Duration
	// Drains has the agent drained while the window is open, as by [Allocator.Drain]. When the window ends it is
	// cleared, and the agent is offered again unless the host has drained or deactivated it too.
	Drains bool
	// Grace is the grace period of that drain.
	Grace time.Duration
}

// InverseOffer asks a framework to leave an agent before its maintenance.
type InverseOffer struct {
	Framework FrameworkID
	Agent     AgentID
	Window    Window
}

// SetMaintenance is the event of [Allocator.SetMaintenance].
type SetMaintenance struct {
	Agent  AgentID
	Window Window
}

// SetMaintenance gives an agent a maintenance window, and rescinds its offers so that new
// ones can tell of it. Each active framework that holds anything there gets an inverse offer.
func (a *Allocator) SetMaintenance(id AgentID, window Window) error {
	return commit(a, SetMaintenance{id, window})
}

func (e SetMaintenance) apply(s *state) error {
	window := books.Window(e.Window)
	if err := window.Validate(); err != nil {
		return err
	}
	return s.onAgent(e.Agent, func(ag *books.Agent) { ag.SetWindow(&window) })
}

// ClearMaintenance is the event of [Allocator.ClearMaintenance].
type ClearMaintenance struct{ Agent AgentID }

// ClearMaintenance removes an agent's maintenance window, and rescinds its offers and inverse offers.
// If the window was draining the agent, that ends.
func (a *Allocator) ClearMaintenance(id AgentID) error { return commit(a, ClearMaintenance{id}) }

func (e ClearMaintenance) apply(s *state) error {
	return s.onAgent(e.Agent, func(ag *books.Agent) { ag.SetWindow(nil) })
}

// AnswerInverse is the event of [Allocator.AnswerInverse].
type AnswerInverse struct {
	Framework FrameworkID
	Agent     AgentID
	Accept    bool
	Refusal   Refusal
}

// AnswerInverse says whether a framework will leave an agent in time, which [AgentStatus] then
// shows. If it still holds something there when refusal has passed, it is asked again.
func (a *Allocator) AnswerInverse(framework FrameworkID, agent AgentID, accept bool, refusal Refusal) error {
	return commit(a, AnswerInverse{framework, agent, accept, refusal})
}

func (e AnswerInverse) apply(s *state) error {
	fw, err := s.findFramework(e.Framework)
	if err != nil {
		return err
	}
	ag, err := s.findAgent(e.Agent)
	if err != nil {
		return err
	}
	return fw.AnswerInverse(ag, e.Accept, e.Refusal.Duration())
}

func showInverse(inv *books.Inverse) InverseOffer {
	return InverseOffer{FrameworkID(inv.Framework.ID), AgentID(inv.Agent.ID), Window(*inv.Agent.Profile().Window)}
}
