package allocator

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/claim"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// View is what a framework could claim under a role.
type View struct {
	// Budget bounds the unreserved, firm scalars of one claim over all agents.
	Budget resources.Quantities
	// Agents are those with anything for it, by id.
	Agents []AgentView
}

// AgentView is one agent in a [View].
type AgentView struct {
	ID   AgentID
	Site domain.Site
	// Free is what a claim can take, within the budget.
	Free resources.Resources
	// Offered is what it can take as well with [Claim.TakeOffered].
	Offered resources.Resources
}

// View returns what a framework could claim now. Role may be empty if it has only one.
// The view locks nothing, so a claim that is based on it may still lose. As with
// [Allocator.Agents], other calls may come between two agents of a large cluster.
func (a *Allocator) View(framework FrameworkID, role string) (View, error) {
	v, err := a.newViewer(framework, role)
	if v == nil {
		return View{}, err
	}
	look := func(ag *books.Agent) (AgentView, bool) {
		view := AgentView{ID: AgentID(ag.ID), Site: *ag.Site()}
		view.Free, view.Offered = v.Look(ag)
		return view, !view.Free.IsEmpty() || !view.Offered.IsEmpty()
	}
	return View{Budget: v.Budget(), Agents: describeAll(a, a.sortedAgents(), look)}, nil
}

// newViewer returns nil if the seat can claim nothing.
func (a *Allocator) newViewer(framework FrameworkID, role string) (*claim.Viewer, error) {
	s := a.read()
	defer a.mu.Unlock()
	st, err := s.findSeat(framework, role)
	if err != nil {
		return nil, err
	}
	return s.Claims.NewViewer(st), nil
}
