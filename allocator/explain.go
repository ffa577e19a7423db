package allocator

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Question asks why a framework gets no offer. An empty Role or Agent means all of them.
type Question struct {
	Framework FrameworkID
	Role      string
	Agent     AgentID
	// Request, if set, narrows the question to one of the framework's requests.
	Request RequestID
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
	// Place is that of the request in question among the framework's that wait in its role, from 1. It is zero if it does not wait.
	Place int
	// Start, if HasStart is set, is when the request in question is expected to start, on the allocator's clock. It takes
	// every task to run to its time limit, and no other request to come. Tasks that end early mostly make it sooner.
	Start    time.Duration
	HasStart bool
}

// Opening is what a framework would be granted on an agent, if a cycle came to it now.
type Opening struct {
	Role      string
	Agent     AgentID
	Resources resources.Resources
	// Request is the one that it would be for, if the framework works on request.
	Request RequestID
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
	// Rule is the placement rule that stands in the way.
	Rule domain.Rule
	// Capability is what the framework lacks.
	Capability Capabilities
	// Name is the resource name or model that no agent has, and Suggestion a name that it nearly is.
	Name, Suggestion string
	// Request is the one that it concerns.
	Request RequestID
	// Cause is why the resources were recalled.
	Cause Cause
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
	names := strings.Join(list.Mapped(ids[:min(len(ids), named)], func(id AgentID) string { return string(id) }), ", ")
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
	who := string(e.Question.Framework)
	if e.Question.Request != "" {
		who = fmt.Sprintf("request %q of %s", e.Question.Request, who)
	}
	lines := []string{who + " gets no offer now:"}
	slices.Sort(agents)
	if len(agents) > 0 {
		lines[0] = fmt.Sprintf("%s is next in line on %s", who, listAgents(slices.Compact(agents)))
	} else if len(e.Openings) > 0 {
		lines[0] = who + " gets an offer only if those ahead of it leave something:"
	}
	for _, r := range e.Reasons {
		lines = append(lines, "- "+r.String())
	}
	if e.Place > 0 {
		lines = append(lines, fmt.Sprintf("place in the framework's line: %d", e.Place))
	}
	if e.HasStart {
		lines = append(lines, fmt.Sprintf("expected to start at %v", e.Start))
	}
	if e.LargestOn != "" {
		lines = append(lines, fmt.Sprintf("largest free piece: %v on %s", e.Largest, e.LargestOn))
	}
	return strings.Join(lines, "\n")
}

// Explain says why a framework, or one of its requests, gets no offer. It puts the cycle's own questions to each agent
// as it stands, and changes nothing. Unless the next cycle first takes back loans or starts or moves a hold, it makes
// an offer if and only if some framework has an opening. Each grant then changes what is free, budgets and
// order, which mostly closes other openings but can also make one, such as past a filter.
func (a *Allocator) Explain(q Question) (Explanation, error) {
	s := a.read()
	defer a.mu.Unlock()
	if err := a.halt.err(); err != nil {
		return Explanation{}, err
	}
	x := &inquiry{state: s, result: Explanation{Question: q}, reasonAt: map[reasonKey]int{}}
	seats, err := x.seatsInQuestion()
	if err != nil {
		return Explanation{}, err
	}
	var agents []*books.Agent
	if q.Agent == "" {
		agents = s.Books.Agents.Sorted()
	} else if ag, err := s.findAgent(q.Agent); err == nil {
		agents = append(agents, ag)
	} else {
		return Explanation{}, err
	}
	fw := s.Books.Frameworks.Get(string(q.Framework))
	x.examine(fw, seats, agents)
	for i, reason := range x.result.Reasons {
		x.result.Reasons[i] = s.worded(fw, reason)
	}
	slices.SortStableFunc(x.result.Reasons, func(a, b Reason) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Obstacle, b.Obstacle))
	})
	return x.result, nil
}

// seatsInQuestion also finds the request, if one is named.
func (x *inquiry) seatsInQuestion() (_ []*books.Seat, err error) {
	q := &x.result.Question
	if q.Request == "" && q.Role == "" {
		return x.findSeats(q.Framework)
	}
	if q.Request == "" {
		return x.findSeats(q.Framework, q.Role)
	}
	if x.only, err = x.findRequest(q.Framework, q.Request); err != nil {
		return nil, err
	}
	if role := x.only.Role().Name; q.Role != "" && q.Role != role {
		return nil, check.Invalidf("question", "request %q is in role %q, not %.80q", q.Request, role, q.Role)
	}
	return []*books.Seat{x.only.Seat}, nil
}
