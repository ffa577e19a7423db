package allocator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Question asks why a framework gets no offer. An empty Role or Agent means all of them.
type Question struct {
	Framework FrameworkID
	Role      string
	Agent     AgentID
}

// Explanation answers a [Question].
type Explanation struct {
	Question Question
	// Reasons are what stands in the way, with agents grouped. One agent may be under several.
	Reasons []Reason
	// Openings are where only fair order can still stand in the way.
	Openings []Opening
	// Largest is the largest free piece that the framework may use, before quota, and LargestOn its agent.
	Largest   resources.Resources
	LargestOn AgentID
}

// Opening is what a framework would be granted on an agent, if a cycle came to it now.
type Opening struct {
	Role      string
	Agent     AgentID
	Resources resources.Resources
	// Behind is a framework that would be served there first, or empty.
	Behind FrameworkID
}

// Reason is one obstacle, with its particulars. Fields that do not apply to the obstacle are zero.
type Reason struct {
	Obstacle Obstacle
	// Role is the framework's role that it concerns, or empty for all.
	Role string
	// Agents are those that it holds on, by id.
	Agents []AgentID
	// Amount is the scalars that it withholds, over all of Agents.
	Amount resources.Quantities
	// OtherRole is the role that has the limit, guarantee, reservation or held room.
	OtherRole string
	// OtherFramework is the framework that has the offer, or is ahead.
	OtherFramework FrameworkID
	// Since is when the oldest such offer was made. Until is when the first such filter, hold or recovery ends.
	Since, Until time.Duration
	// Test is the constraint that failed.
	Test domain.Test
	// Capability is what the framework lacks.
	Capability Capabilities
	// Name is the resource name that no agent has, and Suggestion a name that it nearly is.
	Name, Suggestion string
	// Text says all this in a sentence.
	Text string
}

// String returns the sentence, after the role and agents that it concerns.
func (r Reason) String() string {
	var where []string
	if r.Role != "" {
		where = append(where, "in "+r.Role)
	}
	if len(r.Agents) > 0 {
		where = append(where, "on "+listAgents(r.Agents))
	}
	if len(where) == 0 {
		return r.Text
	}
	return strings.Join(where, " ") + ": " + r.Text
}

func listAgents(ids []AgentID) string {
	const named = 3
	names := strings.Join(mapped(ids[:min(len(ids), named)], func(id AgentID) string { return string(id) }), ", ")
	if len(ids) > named {
		return fmt.Sprintf("%d agents (%s, ...)", len(ids), names)
	}
	return names
}

// Has reports whether one of the reasons is that obstacle.
func (e Explanation) Has(obstacle Obstacle) bool {
	return slices.ContainsFunc(e.Reasons, func(r Reason) bool { return r.Obstacle == obstacle })
}

// String returns the explanation as lines of text.
func (e Explanation) String() string {
	var agents []AgentID
	for _, opening := range e.Openings {
		if opening.Behind == "" {
			agents = append(agents, opening.Agent)
		}
	}
	lines := []string{fmt.Sprintf("%s gets no offer now:", e.Question.Framework)}
	slices.Sort(agents)
	if len(agents) > 0 {
		lines[0] = fmt.Sprintf("%s is next in line on %s", e.Question.Framework, listAgents(slices.Compact(agents)))
	} else if len(e.Openings) > 0 {
		lines[0] = fmt.Sprintf("%s gets an offer only if those ahead of it leave something:", e.Question.Framework)
	}
	for _, r := range e.Reasons {
		lines = append(lines, "- "+r.String())
	}
	if e.LargestOn != "" {
		lines = append(lines, fmt.Sprintf("largest free piece: %v on %s", e.Largest, e.LargestOn))
	}
	return strings.Join(lines, "\n")
}

// Explain says why a framework gets no offer. It puts the cycle's own questions to each agent
// as it stands, and changes nothing. The next cycle makes an offer if and only if some framework
// has an opening, and its first grant goes to one. Each grant then changes what is free, budgets
// and order, which mostly closes other openings but can also make one, such as past a filter.
func (a *Allocator) Explain(q Question) (Explanation, error) {
	s := a.read()
	defer a.mu.Unlock()
	s, err := s.asNextCycleFindsIt()
	if err != nil {
		return Explanation{}, err
	}
	var roles []string
	if q.Role != "" {
		roles = append(roles, q.Role)
	}
	seats, err := s.findSeats(q.Framework, roles...)
	if err != nil {
		return Explanation{}, err
	}
	var agents []*agent
	if q.Agent == "" {
		agents = s.sortedAgents()
	} else if ag, err := s.findAgent(q.Agent); err == nil {
		agents = append(agents, ag)
	} else {
		return Explanation{}, err
	}
	x := &inquiry{state: s, result: Explanation{Question: q}, groups: map[reasonKey]int{}}
	x.examine(s.frameworks.Get(q.Framework), seats, agents)
	for i := range x.result.Reasons {
		x.result.Reasons[i].Text = s.sentence(q.Framework, x.result.Reasons[i])
	}
	slices.SortStableFunc(x.result.Reasons, func(a, b Reason) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Obstacle, b.Obstacle))
	})
	return x.result, nil
}

// asNextCycleFindsIt returns s, or a copy on which the first steps of a cycle have run if those may free something.
func (s *state) asNextCycleFindsIt() (*state, error) {
	if offers, _ := s.dueLoans(); !s.mayGrant() || len(offers) == 0 && !slices.ContainsFunc(s.holds.all, s.isInVain) {
		return s, nil
	}
	next, err := s.image().rebuild(s.config) // whose callbacks are queued, but never delivered
	if err != nil {
		return nil, fmt.Errorf("explain: %w", err)
	}
	next.recallLoans()
	next.reviewHolds()
	return next, nil
}

// sentence puts a reason into words.
func (s *state) sentence(id FrameworkID, r Reason) string {
	st, other := s.frameworks.Get(id).seats[r.Role], s.roles.Get(r.OtherRole)
	what := "something"
	if !r.Amount.IsEmpty() {
		what = r.Amount.String()
	}
	switch r.Obstacle {
	case Recovering:
		return fmt.Sprintf("the allocator has %d of the %d agents that it waits for until %v", s.agents.Len(), s.admission.awaited, r.Until)
	case UnknownName:
		if r.Suggestion != "" {
			return fmt.Sprintf("no agent has a resource named %q; did you mean %q?", r.Name, r.Suggestion)
		}
		return fmt.Sprintf("no agent has a resource named %q", r.Name)
	case RemoteAgent:
		return fmt.Sprintf("the agent is outside region %q, and the framework is not region-aware", s.config.Domain.Region)
	case ConstraintFailed:
		return fmt.Sprintf("the agent fails the constraint %v", r.Test)
	case InUse:
		if r.Amount.IsEmpty() {
			return "nothing is free"
		}
		return what + " is allocated"
	case OnOffer:
		return fmt.Sprintf("%s is on offer to %s since %v", what, r.OtherFramework, r.Since)
	case ReservedElsewhere:
		return fmt.Sprintf("%s is reserved to %s", what, r.OtherRole)
	case LacksCapability:
		return fmt.Sprintf("%s needs the capability %v", what, r.Capability)
	case AtLimit:
		return fmt.Sprintf("%s is beyond the limit of %s (%v), which %s", what, r.OtherRole, other.account.Quota().Limits, describeUse(other))
	case HeldForGuarantee:
		return fmt.Sprintf("%s is held back for the guarantee of %s, which lacks %v", what, r.OtherRole, other.account.Owed())
	case HeldForOther:
		return fmt.Sprintf("%s is held for a task of %s until %v", what, r.OtherRole, r.Until)
	case BelowMinimum:
		return fmt.Sprintf("what is left, %s in all, misses the minimum offer (%s)", what, describeMinimum(st.minimum))
	case NoRequestFits:
		return fmt.Sprintf("what is left fits no request; the oldest, %q, needs %d of %v", st.queue.lines[0].first().ID, st.queue.lines[0].tasks(), st.queue.lines[0].first().Shape)
	case Filtered:
		return fmt.Sprintf("the framework has refused what is left until %v; Revive ends that", r.Until)
	case HadTurn:
		return fmt.Sprintf("the framework has had its turn, and %s has not", r.OtherFramework)
	case OthersAhead:
		return fmt.Sprintf("%s in %s is ahead in fair order", r.OtherFramework, r.OtherRole)
	}
	return plainSentences[r.Obstacle]
}

var plainSentences = [...]string{
	Paused:            "the allocator is paused",
	NoAgents:          "there are no agents",
	FrameworkInactive: "the framework is deactivated",
	NoRoles:           "the framework subscribes to no role",
	Suppressed:        "the framework has suppressed offers; Revive or Unsuppress ends that",
	NoRequests:        "the framework works on request, and has none waiting",
	AgentInactive:     "the agent is deactivated, draining or not on the allow-list",
	GPUAgent:          "the agent has gpus, and the framework lacks the capability gpu",
}

func describeUse(r *role) string {
	var parts []string
	for _, part := range []struct {
		verb   string
		amount resources.Quantities
	}{{"consumes", r.account.Consumed()}, {"is offered", r.offered()}, {"keeps for guarantees", r.account.Owed()}} {
		if !part.amount.IsEmpty() {
			parts = append(parts, part.verb+" "+part.amount.String())
		}
	}
	return cmp.Or(strings.Join(parts, " and "), "uses nothing")
}

func describeMinimum(m resources.Minimum) string {
	if m.IsDefault() {
		return "any scalar that is not a shared volume"
	}
	return m.String()
}
