package trace

import (
	"errors"
	"strconv"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// step is a line of a trace after the first: an event, and what it should bring about.
type step struct {
	line  int
	op    string
	event allocator.Event
	// named is the offers that the event names. Setting its ids sets the event's.
	named []labelledID
	// want is nil if the line has no expectations, which keeps most steps small.
	want *outcome
}

// outcome is what an event brings about. A nil pointer means that the line does not say.
type outcome struct {
	offers          []wantedOffer
	inverseOffers   []allocator.InverseOffer
	consumed        *map[string]resources.Quantities
	rescinded       []string
	ended, recalled *[]allocator.AllocationID
	drained         *[]allocator.AgentID
}

type wantedOffer struct {
	label      string
	seat       seat
	resources  resources.Resources
	placements *[]allocator.Placement
}

// seat is whom an offer is for, and where.
type seat struct {
	framework allocator.FrameworkID
	role      string
	agent     allocator.AgentID
}

func seatOf(offer allocator.Offer) seat { return seat{offer.Framework, offer.Role, offer.Agent} }

// labelOf returns the label that a recorder gives to an offer.
func labelOf(id allocator.OfferID) string { return "o" + strconv.FormatUint(uint64(id), 10) }

var (
	placements = listOf(objectOf(func(o *object, p *allocator.Placement) {
		field(o, "request", &p.Request, requestID)
		field(o, "resources", &p.Resources, resourceList)
		field(o, "part", &p.Part, word)
	}))
	wantedOffers = listOf(objectOf(func(o *object, offer *wantedOffer) {
		field(o, "label", &offer.label, word)
		field(o, "framework", &offer.seat.framework, frameworkID)
		field(o, "role", &offer.seat.role, word)
		field(o, "agent", &offer.seat.agent, agentID)
		field(o, "resources", &offer.resources, resourceList)
		optional(o, "placements", &offer.placements, placements)
	}))
	inverseOffers = listOf(objectOf(func(o *object, offer *allocator.InverseOffer) {
		field(o, "framework", &offer.Framework, frameworkID)
		field(o, "agent", &offer.Agent, agentID)
	}))
	agentIDs       = listOf(agentID)
	allocationIDs  = listOf(allocationID)
	roleQuantities = mapOf(quantities)
)

func (s *step) fields(o *object) string {
	if given := o.find("op"); given != nil && string(given.value) == `"configure"` {
		o.fail(errors.New("only the first line of a trace may configure"))
	}
	s.op = choose(o, "op", &s.event, ops)
	want := orZero(s.want)
	if s.isCycle() {
		field(o, "offers", &want.offers, wantedOffers)
		field(o, "inverse_offers", &want.inverseOffers, inverseOffers)
		optional(o, "consumed", &want.consumed, roleQuantities)
	}
	field(o, "rescinded", &want.rescinded, words)
	optional(o, "ended", &want.ended, allocationIDs)
	optional(o, "recalled", &want.recalled, allocationIDs)
	optional(o, "drained", &want.drained, agentIDs)
	saysWhatLeaves := want.rescinded != nil || want.ended != nil || want.recalled != nil
	if s.isCycle() || saysWhatLeaves || want.drained != nil {
		s.want = new(want)
	}
	s.named = o.named
	return s.op
}

func (s *step) isCycle() bool { return s.op == "allocate" }
