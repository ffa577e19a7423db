package allocator

import (
	"github.com/allot/allot/allocator/internal/ledger"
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
	agents := sortAgents(gather(a, &a.state.agents))
	return View{Budget: v.budget.Amount, Agents: describeAll(a, agents, v.look)}, nil
}

// viewer looks at agents for one seat.
type viewer struct {
	state  *state
	seat   *seat
	taker  taker
	budget ledger.Budget
}

// newViewer returns nil if the seat can claim nothing.
func (a *Allocator) newViewer(framework FrameworkID, role string) (*viewer, error) {
	s := a.read()
	defer a.mu.Unlock()
	st, err := s.findSeat(framework, role)
	if err != nil || s.barsClaims(st) != noObstacle {
		return nil, err
	}
	v := &viewer{state: s, seat: st, taker: taker{role: st.role, limit: never}}
	s.planner.fillBudget(&v.budget, &v.taker, ledger.Guaranteed)
	return v, nil
}

// look reports false if the agent has nothing for the seat, or if either has gone since the view began.
func (v *viewer) look(ag *agent) (AgentView, bool) {
	s, st := v.state, v.seat
	isOffered := s.agents.Get(ag.id) == ag && ag.active
	if !st.subscribed || !isOffered || st.admits(ag) != noObstacle {
		return AgentView{}, false
	}
	view := AgentView{ID: ag.id, Site: ag.host.site}
	if kept := s.planner.keptFromOffers(ag, &v.taker, v.budget.Entitled); !kept.IsEmpty() {
		view.Free = s.usable(st, ag, kept.Leaves(ag.free.Resources))
	} else {
		view.Free = s.usable(st, ag, ag.free.Resources)
		for o := range ag.offers.All() {
			if s.mayDisplace(st, o) {
				view.Offered = view.Offered.Add(s.usable(st, ag, o.booked().Filter(notShared)))
			}
		}
	}
	return view, !view.Free.IsEmpty() || !view.Offered.IsEmpty()
}
