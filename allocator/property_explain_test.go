package allocator_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/allot/allot/allocator"
)

// Explain is asked about every framework before each cycle. Then:
//   - every role and agent has an opening or a reason;
//   - the cycle makes an offer if and only if there was an opening;
//   - its first offer goes to an opening that is behind nobody, and holds what that promised;
//   - a later one goes to an opening too, unless an earlier grant may have cleared the way: by
//     leaving other resources than were refused, by ending a hold, or by making something idle and so lendable.
//
// A cycle that starts to hold room or takes lent offers back is left out, as Explain tells only of the holds and offers that there are.
func TestPropertyExplainAgreesWithTheCycle(t *testing.T) {
	t.Parallel()
	propRun{seeds: 50, events: 150, scope: propEverything, start: propNewInquirer, floors: propOffering}.check(t)
	propRun{seeds: 20, events: 150, scope: propContended, start: propNewInquirer, floors: propHolding}.check(t)
}

func propNewInquirer(config allocator.Config) propSubject {
	p := &propInquirer{}
	p.real = propNew(config, &p.record)
	return p
}

type propInquirer struct {
	real *allocator.Allocator
	propWitness
}

func (p *propInquirer) current() *allocator.Allocator { return p.real }

func (p *propInquirer) step(event allocator.Event) error {
	if _, isCycle := event.(allocator.Allocate); !isCycle {
		_ = p.real.Apply(event) // a refused event is as good as any
		return nil
	}
	openings, answers, err := p.ask()
	if err != nil {
		return err
	}
	before := p.real.Agents()
	p.real.Allocate()
	if len(p.record.Rescinded) > 0 || propHoldsMore(before, p.real.Agents()) {
		return nil
	}
	if len(p.record.Offers) == 0 && len(openings) > 0 {
		return fmt.Errorf("no offer, in spite of the openings %v", openings)
	}
	first := allocator.OfferID(1 << 62)
	for _, o := range p.record.Offers {
		first = min(first, o.ID)
	}
	for _, o := range p.record.Offers {
		opening, open := openings[allocator.Question{Framework: o.Framework, Role: o.Role, Agent: o.Agent}]
		mayBeLoan := p.real.Config().LendIdle && o.Resources.Firm().IsEmpty()
		agrees := open || mayBeLoan || slices.ContainsFunc(answers[o.Framework].Reasons, func(r allocator.Reason) bool {
			mayClear := r.Obstacle == allocator.Filtered || r.Obstacle == allocator.HeldForOther
			return mayClear && r.Role == o.Role && slices.Contains(r.Agents, o.Agent)
		})
		// A request that another passes gets a hold, and need then not wait for what the victims of an older plan will free.
		mayHaveBeenPassed := len(o.Placements) > 0 && p.awaitsVictimsOn(o.Agent)
		if !open && mayHaveBeenPassed {
			continue
		}
		if o.ID == first && (open || !p.hasLetGo(before, o.Agent)) {
			// A gang or a held request is placed as a whole, so its tasks may get other resources.
			// And room may have been held on the agent for a request that the same cycle then placed.
			agrees = open && (p.hasPlacedOn(o.Agent) || opening.Behind == "" && o.Resources.Contains(opening.Resources))
		}
		wasHeld := len(o.Placements) > 0 && propAwaitsRoom(answers[o.Framework])
		if !agrees && !wasHeld {
			return fmt.Errorf("%v is made, but Explain said %v:\n%v", o, opening, answers[o.Framework])
		}
	}
	return nil
}

// hasLetGo reports whether less is held on an agent than before the cycle, which begins by revising holds.
func (p *propInquirer) hasLetGo(before []allocator.AgentStatus, agent allocator.AgentID) bool {
	now, _ := p.real.Agent(agent)
	return slices.ContainsFunc(before, func(was allocator.AgentStatus) bool { return was.ID == agent && !now.HeldRoom.Contains(was.HeldRoom) })
}

func (p *propInquirer) awaitsVictimsOn(agent allocator.AgentID) bool {
	return slices.ContainsFunc(p.real.Allocations(allocator.Selector{Agent: agent}), func(al allocator.Allocation) bool { return al.Recalled != 0 })
}

func (p *propInquirer) hasPlacedOn(agent allocator.AgentID) bool {
	return slices.ContainsFunc(p.record.Offers, func(o allocator.Offer) bool { return o.Agent == agent && len(o.Placements) > 0 })
}

// propAwaitsRoom reports whether a framework has a hold, which the cycle may move to any agent before it serves it.
func propAwaitsRoom(answer allocator.Explanation) bool {
	return slices.ContainsFunc(answer.Reasons, func(r allocator.Reason) bool { return r.Obstacle == allocator.AwaitsRoom })
}

func propHoldsMore(before, after []allocator.AgentStatus) bool {
	return !slices.EqualFunc(before, after, func(was, is allocator.AgentStatus) bool { return was.HeldRoom.Contains(is.HeldRoom) })
}

func (p *propInquirer) ask() (map[allocator.Question]allocator.Opening, map[allocator.FrameworkID]allocator.Explanation, error) {
	openings, answers := map[allocator.Question]allocator.Opening{}, map[allocator.FrameworkID]allocator.Explanation{}
	agents := p.real.Agents()
	for _, fw := range p.real.Frameworks() {
		if !fw.Registered {
			continue
		}
		answer, err := p.real.Explain(allocator.Question{Framework: fw.ID})
		if err != nil {
			return nil, nil, err
		}
		answers[fw.ID] = answer
		for _, o := range answer.Openings {
			openings[allocator.Question{Framework: fw.ID, Role: o.Role, Agent: o.Agent}] = o
		}
		for _, role := range fw.Roles {
			for _, ag := range agents {
				q := allocator.Question{Framework: fw.ID, Role: role, Agent: ag.ID}
				if err := p.checkOne(q, answer); err != nil {
					return nil, nil, fmt.Errorf("%v: %w\n%v", q, err, answer)
				}
			}
		}
	}
	return openings, answers, nil
}

// checkOne compares the answer for one role and agent with its part of the answer for all.
func (p *propInquirer) checkOne(q allocator.Question, all allocator.Explanation) error {
	one, err := p.real.Explain(q)
	if err != nil {
		return err
	}
	if len(one.Openings)+len(one.Reasons) == 0 || slices.ContainsFunc(one.Reasons, func(r allocator.Reason) bool { return r.Text == "" }) {
		return errors.New("neither an opening nor a reason in words")
	}
	part := slices.DeleteFunc(slices.Clone(all.Openings), func(o allocator.Opening) bool { return o.Role != q.Role || o.Agent != q.Agent })
	return propSame("openings", part, one.Openings)
}
