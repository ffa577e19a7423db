package allocator

import (
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// OfferID names an offer. Ids count up from 1.
type OfferID uint64

// Offer is resources of one agent, set aside for one framework under one role until it answers.
type Offer struct {
	ID        OfferID
	Framework FrameworkID
	Role      string
	Agent     AgentID
	Resources resources.Resources
	// Placements divides Resources among tasks, for a framework that works on request.
	Placements []Placement

	profile *books.Profile
}

// Site returns the hostname, attributes and domain of the offer's agent.
func (o Offer) Site() domain.Site {
	if o.profile == nil {
		return domain.Site{}
	}
	return o.profile.Site
}

// DomainOf returns where one of the offer's resources is: its provider's domain, or else the agent's.
func (o Offer) DomainOf(item resources.Resource) domain.Domain {
	if o.profile == nil {
		return domain.Domain{}
	}
	return o.profile.DomainOf(item)
}

// Maintenance returns the maintenance window of the offer's agent, and false if it has none.
func (o Offer) Maintenance() (Window, bool) {
	if o.profile == nil || o.profile.Window == nil {
		return Window{}, false
	}
	return Window(*o.profile.Window), true
}

// Equal reports whether two offers have the same fields. It lets go-cmp compare offers.
func (o Offer) Equal(other Offer) bool {
	return o.ID == other.ID && o.Framework == other.Framework && o.Role == other.Role && o.Agent == other.Agent &&
		o.Resources.Equal(other.Resources) &&
		slices.EqualFunc(o.Placements, other.Placements, func(a, b Placement) bool {
			return a.Request == b.Request && a.Part == b.Part && a.Resources.Equal(b.Resources)
		})
}

// String returns the offer in one line.
func (o Offer) String() string {
	return fmt.Sprintf("offer %d to %s in %s on %s: %v", o.ID, o.Framework, o.Role, o.Agent, o.Resources)
}

// Rescind is the event of [Allocator.Rescind].
type Rescind struct{ Offers []OfferID }

// Rescind withdraws offers, such as ones that could not be sent. It leaves no filter, and skips any that is gone.
func (a *Allocator) Rescind(offers ...OfferID) error { return commit(a, Rescind{offers}) }

func (e Rescind) clone() Event { return Rescind{slices.Clone(e.Offers)} }

func (e Rescind) apply(s *state) error {
	for _, id := range slices.Sorted(slices.Values(e.Offers)) {
		if o := s.Books.Offers.Get(uint64(id)); o != nil {
			o.Rescind(books.HostRequest)
		}
	}
	return nil
}

func showOffer(o *books.Offer) (shown Offer) {
	shown.describe(o, &placementStore{})
	return shown
}

// describe fills a blank Offer in place.
func (o *Offer) describe(from *books.Offer, store *placementStore) {
	o.ID, o.Framework, o.Role = OfferID(from.ID), ownerOf(&from.Holding), from.Seat.Role.Name
	o.Agent, o.Resources, o.profile = AgentID(from.Agent.ID), from.Resources(), from.Agent.Profile()
	if len(from.Placements()) > 0 {
		o.Placements = store.show(from.Placements())
	}
}

// findOffers returns the offers with those ids, in room if that is large enough.
func (s *state) findOffers(room []*books.Offer, ids []OfferID) (_ []*books.Offer, err error) {
	if id, found := check.Repeated(ids); found {
		return nil, check.Invalidf("offers", "offer %d is given twice", id)
	}
	found := slices.Grow(room[:0], len(ids))[:len(ids)]
	for i, id := range ids {
		if found[i], err = s.Books.Offers.Find(uint64(id)); err != nil {
			return nil, err
		}
	}
	return found, nil
}
