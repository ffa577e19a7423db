package offers

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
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
	// mayTopUp says that some setting lets a grant below the minimum join an earlier one.
	mayTopUp bool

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

// add reports whether the subscription's minimum is one that no other has.
func (m *minimums) add(sub *books.Subscription) (isNew bool) {
	if sub.OnRequest {
		return false
	}
	m.hasCaps = m.hasCaps || sub.IsCapped
	m.mayTopUp = m.mayTopUp || sub.IsCapped
	if sub.Capabilities.Has(books.Revocable) {
		m.revocableSeats++
	}
	if !sub.HasOwnMinimum {
		m.standard++
		return m.standard == 1
	}
	if i := m.find(sub.Minimum); i >= 0 {
		m.own[i].seats++
		return false
	}
	m.own = append(m.own, ownMinimum{sub.Minimum, 1})
	return true
}

func (m *minimums) remove(sub *books.Subscription) {
	if sub.OnRequest {
		return
	}
	if sub.Capabilities.Has(books.Revocable) {
		m.revocableSeats--
	}
	if !sub.HasOwnMinimum {
		m.standard--
		return
	}
	i := m.find(sub.Minimum)
	m.own[i].seats--
	if m.own[i].seats == 0 {
		m.own, m.needs = slices.Delete(m.own, i, i+1), nil
	}
}

// metBy is told whether part meets the allocator's minimum, which the caller often knows.
func (m *minimums) metBy(part *books.Portion, meetsStandard bool) bool {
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

// couldBeMet reports false only if no agent that is not special, cut to a budget, meets anybody's minimum.
func (m *minimums) couldBeMet(budget resources.Quantities, b *books.Books) bool {
	if m.needs == nil {
		m.listNeeds(b.Settings.Minimum)
	}
	isMetByAScalar := m.anyScalar && !budget.IsEmpty()
	isMetByAMember := m.anything && b.Totals.HasMembers()
	if isMetByAScalar || isMetByAMember {
		return true
	}
	for _, need := range m.needs {
		if budget.Contains(need) {
			return true
		}
	}
	// No budget cuts ranges and sets, so a need that lacks only those may still be met.
	return b.Totals.HasMembers() && slices.ContainsFunc(m.needs, func(need resources.Quantities) bool {
		for name := range need.Sub(budget).All() {
			if !b.Totals.IsMemberName(name) {
				return false
			}
		}
		return true
	})
}
