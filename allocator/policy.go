package allocator

import (
	"math"
	"strings"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/planner"
)

// Policy has functions of your own for three of the allocator's choices. Any may be nil. docs/testing.md has an example.
//
// Each is told the allocator's own answer as Default, and returning that changes nothing. They only rank what is allowed,
// so none can break a guarantee, a limit or a placement rule. Like [Config.Share] they run under the allocator's
// lock, so they must be pure and must not call the allocator. A panic in one halts it: see [ErrHalted].
type Policy struct {
	// RequestOrder returns the time at which a request counts as having come, on the allocator's clock. Among those of one
	// framework, role and priority, the earliest goes first. That evicts nobody. It is asked once, when the request
	// is new, and not when it is repeated with another Count or Priority.
	RequestOrder func(Arrival) time.Duration
	// VictimCost returns what it would cost to evict some tasks. Where roles, priorities and sizes leave a choice, the
	// victims with the least sum go. A cost below zero counts as zero.
	VictimCost func(Victim) float64
	// AgentCost returns what it would cost to start a request's task on an agent that has room for it now. The cheapest is
	// filled first. A gang that is to be together gets the rack, or other place, where its tasks' mean cost is least.
	// One of unlike parts gets the place that it would without costs, which then choose the agents there.
	// It is asked about every such agent for each start, so a start takes time in proportion to their number.
	AgentCost func(Candidate) float64
}

// Arrival is what [Policy.RequestOrder] ranks.
type Arrival struct {
	Request
	// Arrived is the present time.
	Arrived time.Duration
	// Default is Arrived, with the delay that [ShortestFirst] adds.
	Default time.Duration
}

// Victim is what [Policy.VictimCost] ranks: a task, or a group that would go whole.
type Victim struct {
	Tasks []Allocation
	// Now is the present time, to compare with each task's Start.
	Now time.Duration
	// Default is the work that would be lost: each task's dominant share of the cluster, times the seconds since it
	// started or saved and those of its restart. After n interruptions of the job, it counts (1 + n/10)² times.
	// It is zero in a [Reclaim], which takes the youngest first. That is also the order among equal costs.
	Default float64
}

// Candidate is what [Policy.AgentCost] ranks.
type Candidate struct {
	// Request has the tasks that wait as its Count.
	Request Request
	// Part is that of the task, if the request has any.
	Part  string
	Agent AgentLoad
	// Default is the agent's place in the order that the allocator would try them in: 0, 1, 2 and so on.
	// That follows [Config.AgentOrder] with its packing, or [Config.RankAgent]. It also breaks ties.
	Default float64
}

// functions lists all fields. Snapshots, traces and the guard against panics go by this list, so a
// new function needs only a field, a line here, and a call where its choice is made.
func (p *Policy) functions() []policyFunction {
	return []policyFunction{
		functionAt("RequestOrder", &p.RequestOrder, 0),
		functionAt("VictimCost", &p.VictimCost, math.Inf(1)),
		functionAt("AgentCost", &p.AgentCost, math.Inf(1)),
	}
}

type policyFunction struct {
	name  string
	isSet bool
	// guard replaces the field with a function that cannot panic.
	guard func(*halt)
}

func functionAt[Ranked, Rank any](name string, field *func(Ranked) Rank, afterPanic Rank) policyFunction {
	guard := func(h *halt) { *field = guarded(h, "Config.Policy."+name, *field, afterPanic) }
	return policyFunction{name: name, isSet: *field != nil, guard: guard}
}

// String names the functions that are set, such as "RequestOrder, AgentCost". It is empty if none is.
func (p Policy) String() string {
	var names []string
	for _, f := range p.functions() {
		if f.isSet {
			names = append(names, f.name)
		}
	}
	return strings.Join(names, ", ")
}

// policy returns the user's functions as the inner packages call them.
func (s *state) policy() (inner planner.Policy) {
	if order := s.config.Policy.RequestOrder; order != nil {
		inner.RequestOrder = func(r *job.Request) time.Duration {
			return order(Arrival{Request: showRequest(r), Arrived: r.Arrived, Default: r.CountsFrom()})
		}
	}
	if costOf := s.config.Policy.VictimCost; costOf != nil {
		inner.VictimCost = func(tasks []*books.Allocation, lostWork float64) float64 {
			// The ledger is in a trial, so the tasks show no part of what their role borrows.
			shown := list.Mapped(tasks, func(al *books.Allocation) Allocation { return showWith(al, al.Borrowed()) })
			return orderable(costOf(Victim{Tasks: shown, Now: s.Books.Now(), Default: lostWork}))
		}
	}
	if costOf := s.config.Policy.AgentCost; costOf != nil {
		inner.AgentCosts = func(r *job.Request, part string, agents []*books.Agent) []float64 {
			request, costs := showWaiting(r), make([]float64, len(agents))
			for i, ag := range agents {
				costs[i] = orderable(costOf(Candidate{Request: request, Part: part, Agent: loadOf(ag), Default: float64(i)}))
			}
			return costs
		}
	}
	return inner
}
