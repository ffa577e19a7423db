package allocator

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/list"
)

// Selector narrows a listing to one agent, one framework or both. The zero value selects all.
type Selector struct {
	Agent     AgentID
	Framework FrameworkID
}

func (which Selector) matches(held *books.Holding) bool {
	isOnAgent := which.Agent == "" || string(which.Agent) == held.Agent.ID
	isOfFramework := which.Framework == "" || which.Framework == ownerOf(held)
	return isOnAgent && isOfFramework
}

// candidates returns lists that have all the offers, or all the allocations, which a selector matches.
func candidates[T any](
	b *books.Books, which Selector, all iter.Seq[T], ofAgent func(*books.Agent) iter.Seq[T], ofSeat func(*books.Seat) iter.Seq[T],
) (lists []iter.Seq[T]) {
	if which == (Selector{}) {
		return append(lists, all)
	}
	if ag := b.Agents.Get(string(which.Agent)); ag != nil {
		return append(lists, ofAgent(ag))
	}
	if fw := b.Frameworks.Get(string(which.Framework)); fw != nil && which.Agent == "" {
		return list.Mapped(slices.Collect(fw.Seats()), ofSeat)
	}
	return nil
}

// Offers returns the outstanding offers that a selector matches, by id.
func (a *Allocator) Offers(which Selector) []Offer {
	ids := a.selectOffers(which)
	slices.Sort(ids)
	return describeAll(a, ids, func(id uint64) (Offer, bool) {
		if o := a.state.Books.Offers.Get(id); o != nil {
			return showOffer(o), true
		}
		return Offer{}, false
	})
}

// selectOffers returns ids, as the memory of an offer is used again when it ends.
func (a *Allocator) selectOffers(which Selector) (ids []uint64) {
	b := a.read().Books
	defer a.mu.Unlock()
	for _, some := range candidates(b, which, b.Offers.Values(), (*books.Agent).Offers, (*books.Seat).Offers) {
		for o := range some {
			if which.matches(&o.Holding) {
				ids = append(ids, o.ID)
			}
		}
	}
	return ids
}

// Allocations returns the allocations that a selector matched at one moment, by id.
func (a *Allocator) Allocations(which Selector) []Allocation {
	found, areAll := a.selectAllocations(which)
	if !areAll {
		found = gather(a, &a.state.Books.Allocations)
	}
	// One that ends meanwhile can still be described, as nothing of it is cleared.
	return describeAll(a, books.SortByID(found), func(al *books.Allocation) (Allocation, bool) {
		if !which.matches(&al.Holding) {
			return Allocation{}, false
		}
		return showAllocation(al), true
	})
}

// selectAllocations gives up on a long selection. Following its links would hold the lock for longer than copying the whole index.
func (a *Allocator) selectAllocations(which Selector) (found []*books.Allocation, areAll bool) {
	const most = 5000
	b := a.read().Books
	defer a.mu.Unlock()
	for _, some := range candidates(b, which, b.Allocations.Values(), (*books.Agent).Allocations, (*books.Seat).Allocations) {
		for al := range some {
			if len(found) == most {
				return nil, false
			}
			found = append(found, al)
		}
	}
	return found, true
}

// Allocation returns one allocation.
func (a *Allocator) Allocation(id AllocationID) (Allocation, error) {
	s := a.read()
	defer a.mu.Unlock()
	al, err := s.Books.Allocations.Find(string(id))
	if err != nil {
		return Allocation{}, err
	}
	return showAllocation(al), nil
}
