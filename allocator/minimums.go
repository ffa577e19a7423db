package allocator

import (
	"slices"

	"github.com/allot/allot/resources"
)

// minimums knows the least that anybody would take, so that a cycle can pass over
// crumbs without asking each framework.
//
// Invariant: what meets none of these is below the minimum of every subscribed seat that takes plain offers.
type minimums struct {
	standard       int // seats that use the allocator's minimum
	own            []ownMinimum
	revocableSeats int // subscribed ones with that capability
	// hasCaps says that some seat has had a maximum grant.
	hasCaps bool
	// topUps says that some setting lets a grant below the minimum join an earlier one.
	topUps bool

	// needs lists the alternatives of all of the above. It is nil when out of date.
	needs               []resources.Quantities
	anyScalar, anything bool
}

type ownMinimum struct {
	resources.Minimum
	seats int
}

func (m *minimums) find(minimum resources.Minimum) int {
	return slices.IndexFunc(m.own, func(own ownMinimum) bool { return own.Equal(minimum) })
}

func (s *state) addMinimum(t terms) {
	m := &s.minimums
	if t.onRequest {
		return
	}
	m.hasCaps = m.hasCaps || t.capped
	m.topUps = m.topUps || t.capped
	if t.capabilities.Has(Revocable) {
		m.revocableSeats++
	}
	switch {
	case !t.ownMinimum:
		m.standard++
		if m.standard == 1 {
			s.minimumFell()
		}
	case m.find(t.minimum) >= 0:
		m.own[m.find(t.minimum)].seats++
	default:
		m.own = append(m.own, ownMinimum{t.minimum, 1})
		s.minimumFell()
	}
}

func (m *minimums) remove(t terms) {
	if t.onRequest {
		return
	}
	if t.capabilities.Has(Revocable) {
		m.revocableSeats--
	}
	if !t.ownMinimum {
		m.standard--
		return
	}
	i := m.find(t.minimum)
	m.own[i].seats--
	if m.own[i].seats == 0 {
		m.own, m.needs = slices.Delete(m.own, i, i+1), nil
	}
}

// metBy is told whether part meets the allocator's minimum, which the caller often knows.
func (m *minimums) metBy(part *portion, meetsStandard bool) bool {
	if meetsStandard && m.standard > 0 {
		return true
	}
	for i := range m.own {
		if m.own[i].MetBy(part.Resources) {
			return true
		}
	}
	return false
}

func (m *minimums) listNeeds(standard resources.Minimum) {
	m.needs, m.anyScalar, m.anything = []resources.Quantities{}, false, false
	add := func(minimum resources.Minimum) {
		alternatives := minimum.Alternatives()
		m.needs = append(m.needs, alternatives...)
		m.anyScalar = m.anyScalar || len(alternatives) == 0
		m.anything = m.anything || len(alternatives) == 0 && !minimum.IsDefault()
	}
	if m.standard > 0 {
		add(standard)
	}
	for _, own := range m.own {
		add(own.Minimum)
	}
}

// couldMeetMinimum reports false only if no agent that is not special, cut to budget, meets anybody's minimum.
func (s *state) couldMeetMinimum(budget resources.Quantities) bool {
	m, members := &s.minimums, s.exhaustion.members
	if m.needs == nil {
		m.listNeeds(s.config.Minimum)
	}
	isMetByAScalar := m.anyScalar && !budget.IsEmpty()
	isMetByAMember := m.anything && len(members) > 0
	if isMetByAScalar || isMetByAMember {
		return true
	}
	for _, need := range m.needs {
		if budget.Contains(need) {
			return true
		}
	}
	// No budget cuts ranges and sets, so a need that lacks only those may still be met.
	return len(members) > 0 && slices.ContainsFunc(m.needs, func(need resources.Quantities) bool {
		for name := range need.Sub(budget).All() {
			if members[name] == 0 {
				return false
			}
		}
		return true
	})
}
