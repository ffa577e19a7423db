package allocator_test

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

// This is the part of the safety property that is about placement rules.

// propPlaceOf returns an agent's place under a subject, or "" if it has none.
func propPlaceOf(ag allocator.Agent, over domain.Subject) string {
	value, has := domain.Site{Hostname: ag.Hostname, Attributes: ag.Attributes, Domain: ag.Domain}.Get(over)
	switch {
	case over == "" || over == domain.Hostname:
		return cmp.Or(ag.Hostname, string(ag.ID))
	case !has:
		return ""
	case over == domain.Zone:
		return ag.Domain.Region + "/" + value
	}
	return "=" + value
}

// propSetOf returns the set that a request's tasks are in, or "".
func propSetOf(r allocator.Request) string {
	partHasRules := slices.ContainsFunc(r.Parts, func(p allocator.Part) bool { return len(p.Rules) > 0 })
	if len(r.Rules) > 0 || partHasRules || r.MaxAway > 0 {
		return cmp.Or(r.Set, string(r.ID))
	}
	return r.Set
}

type propRequestKey struct {
	framework allocator.FrameworkID
	id        allocator.RequestID
}

// propMember is what rules know of a task. As the subject of a rule, one without a part stands for all of its set.
type propMember struct{ set, part string }

func (m propMember) covers(task propMember) bool {
	return m.set == task.set && (m.part == "" || m.part == task.part)
}

// propSets is what a host knows of the sets of tasks on offer. A request may have been replaced since its offer was made.
type propSets struct {
	requests map[propRequestKey]allocator.Request
	offered  map[allocator.OfferID][]propMember
}

func (s *propSets) note(r allocator.Record) {
	if s.requests == nil {
		s.requests, s.offered = map[propRequestKey]allocator.Request{}, map[allocator.OfferID][]propMember{}
	}
	if request, isRequest := r.Event.(allocator.Request); isRequest {
		s.requests[propRequestKey{request.Framework, request.ID}] = request
	}
	for _, o := range r.Offers {
		for _, p := range o.Placements {
			set := propSetOf(s.requests[propRequestKey{o.Framework, p.Request}])
			s.offered[o.ID] = append(s.offered[o.ID], propMember{set, p.Part})
		}
	}
}

// propMembers counts the tasks of a set in each place. A cycle recalls and rescinds before it places.
type propMembers struct {
	// present were there all through the cycle, and running also ran and had not been recalled before it.
	present, running map[string]int
	// staying were there all through and have not been recalled. Ever are those that were there at any time.
	staying, ever map[string]int
}

func (c propChange) membersOf(sets *propSets, fw allocator.FrameworkID, of propMember, over domain.Subject) propMembers {
	m := propMembers{map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}}
	for _, al := range c.before.allocations {
		place := propPlaceOf(c.before.agents[al.Agent].Agent, over)
		if al.Framework == fw && of.covers(propMember{al.Set, al.Part}) && place != "" {
			m.present[place]++
			m.ever[place]++
			if al.Recalled == 0 {
				m.running[place]++
			}
			if c.after.allocations[al.ID].Recalled == 0 {
				m.staying[place]++
			}
		}
	}
	for _, o := range c.after.offers {
		_, isOld := c.before.offers[o.ID]
		place := propPlaceOf(c.before.agents[o.Agent].Agent, over)
		for _, in := range sets.offered[o.ID] {
			if o.Framework != fw || !of.covers(in) || place == "" {
				continue
			}
			m.ever[place]++
			if isOld {
				m.present[place]++
				m.staying[place]++
			}
		}
	}
	return m
}

// rulesAreObeyed checks the placements of a cycle.
// It cannot see in which order different requests were served, and gives them the benefit of that.
func (c propChange) rulesAreObeyed(sets *propSets, witness *propWitness) (err error) {
	for _, r := range sets.requests {
		whole := allocator.Part{Rules: r.Rules}
		for _, part := range append([]allocator.Part{whole}, r.Parts...) {
			for _, rule := range part.Rules {
				err = errors.Join(err, c.ruleIsObeyed(r, part.Name, rule, sets, witness))
			}
		}
	}
	return err
}

// ruleIsObeyed is for the tasks of one part, or for all if that is empty.
func (c propChange) ruleIsObeyed(
	r allocator.Request, part string, rule domain.Rule, sets *propSets, witness *propWitness,
) error {
	placed := map[string]int{}
	for _, o := range c.Offers {
		for _, p := range o.Placements {
			if o.Framework == r.Framework && p.Request == r.ID && (part == "" || part == p.Part) {
				placed[propPlaceOf(c.before.agents[o.Agent].Agent, rule.Over)]++
			}
		}
	}
	subject := propMember{propSetOf(r), part}
	if rule.Set != "" {
		subject = propMember{set: rule.Set}
	}
	members := c.membersOf(sets, r.Framework, subject, rule.Over)
	for place := range placed {
		witness.met(caseRule)
		if part != "" {
			witness.met(casePartRule)
		}
		if !members.allow(r, rule, placed, place) {
			return fmt.Errorf("%s has the rule %q, but its tasks go to %v, and the set has %+v",
				r.ID, rule, placed, members)
		}
	}
	return nil
}

func (m propMembers) allow(r allocator.Request, rule domain.Rule, placed map[string]int, place string) bool {
	switch rule.Kind {
	case domain.AtMost:
		return place != "" && m.present[place]+placed[place] <= rule.Count
	case domain.With:
		return m.running[place] > 0
	case domain.AwayFrom:
		return m.present[place] == 0
	case domain.Together:
		joinsOthers := m.ever[place] > placed[place]
		isAlone := len(m.staying) == 0 && len(placed) == 1
		isWhole := len(placed) == 1 || propMayJoinOthers(r) // such a gang grows wherever its set is
		return place != "" && isWhole && (joinsOthers || isAlone)
	}
	return true
}

// drainsKeepToBudgets checks that no event recalls more tasks of a set for a drain than their budget.
func (c propChange) drainsKeepToBudgets(witness *propWitness) error {
	for _, recalled := range c.Recalled {
		al := recalled.Allocation
		if recalled.Cause != allocator.AgentDrained || al.MaxAway == 0 || al.Group != "" || al.AwaitsReady {
			continue
		}
		witness.met(caseBudget)
		together := slices.DeleteFunc(slices.Clone(c.Recalled), func(other allocator.Ended) bool {
			o := other.Allocation
			wasAway := o.AwaitsReady
			return wasAway || other.Cause != allocator.AgentDrained || o.Framework != al.Framework || o.Set != al.Set || o.MaxAway != al.MaxAway || o.Group != ""
		})
		if len(together) > al.MaxAway {
			return fmt.Errorf("%d tasks of %q are recalled at once, with a budget of %d", len(together), al.Set, al.MaxAway)
		}
	}
	return nil
}
