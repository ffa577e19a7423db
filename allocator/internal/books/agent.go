package books

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Agents is all of them.
type Agents struct {
	registry[Agent]
	Numbers  index.Numbers
	arrivals list.List[*Agent]
	drains   list.List[*Agent]
	// These count agents: the active ones whose free portion is special, and those of any kind with a drain or a window.
	special, draining, withWindow int
	filters                       int
	// failedOfRemoved is by the id of the agent.
	failedOfRemoved map[string]removal
	removals        uint64
}

// Find is Get with an error for one that is not there.
func (all *Agents) Find(id string) (*Agent, error) {
	if ag := all.Get(id); ag != nil {
		return ag, nil
	}
	return nil, fmt.Errorf("%w %.80q", check.ErrUnknownAgent, id)
}

// ByArrival yields them newest first.
func (all *Agents) ByArrival() iter.Seq[*Agent] { return all.arrivals.All() }

// Sorted returns them by id. It starts from the order of arrival, which is often near that of ids, and of memory.
func (all *Agents) Sorted() []*Agent {
	agents := slices.AppendSeq(make([]*Agent, 0, all.Len()), all.ByArrival())
	slices.Reverse(agents)
	return SortAgents(agents)
}

// SortAgents sorts by id, in place.
func SortAgents(agents []*Agent) []*Agent {
	slices.SortFunc(agents, func(a, b *Agent) int { return strings.Compare(a.ID, b.ID) })
	return agents
}

// AnyHasSpecialFree reports whether anything that is free on an active agent is special.
func (all *Agents) AnyHasSpecialFree() bool { return all.special > 0 }

// Draining returns those that are, and how many.
func (all *Agents) Draining() (iter.Seq[*Agent], int) { return all.drains.All(), all.draining }

// Filters returns how many there are on all agents.
func (all *Agents) Filters() int { return all.filters }

// Agent is a machine. It starts with the fields that every visit reads, to keep them in few cache lines.
type Agent struct {
	books  *Books
	Number index.Number
	// meetsMinimum says that all of free meets the allocator's minimum.
	meetsMinimum bool
	// isActive says that the agent is offered: activated, allowed and not draining.
	isActive, isActivated bool
	isRemote              bool // in another region than the allocator
	hasRemoteParts        bool // a provider is
	isKeptForGPU          bool
	hasDevices            bool // in its total
	needsRecount          bool
	isFrozen              bool // see Freeze
	free                  Portion
	grantedIn             uint64 // the last cycle in which it had a grant
	maintenance           *maintenance
	Refusals              Refusals
	offers                list.List[*Offer]
	ID                    string
	profile               *Profile
	// firstOffer is used for an offer whenever it is vacant, which saves most allocations.
	firstOffer Offer

	allocations list.List[*Allocation]
	inArrivals  list.Link[*Agent]
	total       resources.Resources
	short       resources.Resources
	idle        resources.Resources // reserved and not held, under Settings.CountIdleReservations
	loans       *agentLoans
	drain       *drain
}

// Preload reads a field from each cache line that a grant touches.
func (ag *Agent) Preload() uint64 {
	o := &ag.firstOffer
	lengths := len(ag.ID) + ag.Refusals.set.Len() + o.resources.Len() + len(o.placements)
	return ag.grantedIn + uint64(ag.Number) + uint64(lengths) + o.ID + uint64(ag.free.Plain.Get("mem"))
}

// Spec returns a copy of its description as it stands.
func (ag *Agent) Spec() AgentSpec {
	return AgentSpec{ag.ID, ag.profile.Site, ag.total, maps.Clone(ag.profile.providers), ag.profile.failed}
}

// Profile returns what its offers tell of it.
func (ag *Agent) Profile() *Profile { return ag.profile }

// Site returns its hostname, attributes and domain.
func (ag *Agent) Site() *domain.Site { return &ag.profile.Site }

// AsHost returns it as placement rules see it.
func (ag *Agent) AsHost() place.Host { return place.Host{ID: ag.ID, Site: ag.Site()} }

// IsActive reports whether it is offered: activated, allowed and not draining.
func (ag *Agent) IsActive() bool { return ag.isActive }

// HasDevices reports whether its total has any.
func (ag *Agent) HasDevices() bool { return ag.hasDevices }

// HasRemoteParts reports whether one of its providers is in another region than the allocator.
func (ag *Agent) HasRemoteParts() bool { return ag.hasRemoteParts }

// Total returns all that it has.
func (ag *Agent) Total() resources.Resources { return ag.total }

// Free returns what nobody holds, and its shared volumes. The caller must not change it.
func (ag *Agent) Free() *Portion { return &ag.free }

// MeetsMinimum reports whether all that is free meets the allocator's minimum.
func (ag *Agent) MeetsMinimum() bool { return ag.meetsMinimum }

// Short returns what is held on it, but is not in its total.
func (ag *Agent) Short() resources.Resources { return ag.short }

// NeedsRecount reports whether holdings exceed the total or overlap, so that what ends does not simply become free.
func (ag *Agent) NeedsRecount() bool { return ag.needsRecount }

// WasGranted reports whether it has had a grant in the cycle in progress.
func (ag *Agent) WasGranted() bool { return ag.grantedIn == ag.books.cycle }

// Offers yields its offers, newest first.
func (ag *Agent) Offers() iter.Seq[*Offer] { return ag.offers.All() }

// HasOffers reports whether it has any.
func (ag *Agent) HasOffers() bool { return !ag.offers.IsEmpty() }

// Allocations yields its allocations, newest first.
func (ag *Agent) Allocations() iter.Seq[*Allocation] { return ag.allocations.All() }

// HasAllocations reports whether it has any.
func (ag *Agent) HasAllocations() bool { return !ag.allocations.IsEmpty() }

// Holdings yields its offers and then its allocations.
func (ag *Agent) Holdings(yield func(*Holding) bool) {
	for o := range ag.offers.All() {
		if !yield(&o.Holding) {
			return
		}
	}
	for al := range ag.allocations.All() {
		if !yield(&al.Holding) {
			return
		}
	}
}

// IsBooked reports whether any offer or allocation, other than those in except, has item.
func (ag *Agent) IsBooked(item resources.Resource, except ...*Offer) bool {
	for held := range ag.Holdings {
		isExcepted := func(o *Offer) bool { return &o.Holding == held }
		if held.resources.Has(item.Equal) && !slices.ContainsFunc(except, isExcepted) {
			return true
		}
	}
	return false
}

// Allocated returns the sum of its allocations, as their frameworks see them.
func (ag *Agent) Allocated() resources.Resources {
	return resources.Sum(list.Mapped(ag.allocations.Members(), (*Allocation).Resources)...)
}

// Unallocated returns what is free or only on offer.
func (ag *Agent) Unallocated() resources.Resources {
	room := ag.free.Resources
	for o := range ag.offers.All() {
		room = room.Add(o.Taken())
	}
	return room
}

// booked returns the sum of its holdings, with one copy of each shared volume.
func (ag *Agent) booked() resources.Resources {
	return items.OneCopyEach(resources.Sum(bookedParts(ag.Holdings)...))
}

func bookedParts(holdings iter.Seq[*Holding]) (parts []resources.Resources) {
	for held := range holdings {
		parts = append(parts, held.Booked())
	}
	return parts
}

// Rank returns a number that sorts the agent as the agent order says. It is zero unless agents go by rank.
func (ag *Agent) Rank() uint64 {
	settings := &ag.books.Settings
	switch {
	case !settings.IsRanked():
		return 0
	case settings.RankAgent != nil:
		return tree.Ordinal(settings.RankAgent(ag))
	}
	total := ag.total.Firm().Quantities()
	fullness := total.Sub(ag.free.Firm().Quantities()).DominantShare(total)
	if settings.AgentOrder == EmptiestFirst {
		return tree.Ordinal(fullness)
	}
	return tree.Ordinal(-fullness)
}
