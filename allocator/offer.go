package allocator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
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

	host *host
}

// Site returns the hostname, attributes and domain of the offer's agent.
func (o Offer) Site() domain.Site {
	if o.host == nil {
		return domain.Site{}
	}
	return o.host.site
}

// DomainOf returns where one of the offer's resources is: its provider's domain, or else the agent's.
func (o Offer) DomainOf(item resources.Resource) domain.Domain {
	if o.host == nil {
		return domain.Domain{}
	}
	return o.host.domainOf(item)
}

// Maintenance returns the maintenance window of the offer's agent, and false if it has none.
func (o Offer) Maintenance() (Window, bool) {
	if o.host == nil || o.host.window == nil {
		return Window{}, false
	}
	return *o.host.window, true
}

// Equal reports whether two offers have the same fields. It lets go-cmp compare offers.
func (o Offer) Equal(other Offer) bool {
	return o.ID == other.ID && o.Framework == other.Framework && o.Role == other.Role && o.Agent == other.Agent &&
		o.Resources.Equal(other.Resources) &&
		slices.EqualFunc(o.Placements, other.Placements, func(a, b Placement) bool {
			return a.Request == b.Request && a.Resources.Equal(b.Resources)
		})
}

// String returns the offer in one line.
func (o Offer) String() string {
	return fmt.Sprintf("offer %d to %s in %s on %s: %v", o.ID, o.Framework, o.Role, o.Agent, o.Resources)
}

type offer struct {
	booking
	id              OfferID
	placements      []placement
	cycle           uint64
	madeAt          time.Duration
	onAgent, onSeat list.Link[*offer]
}

func (o *offer) public() (public Offer) {
	o.describe(&public)
	return public
}

// describe fills a blank Offer in place.
func (o *offer) describe(public *Offer) {
	public.ID, public.Framework, public.Role, public.Agent = o.id, o.seat.framework.id, o.seat.role.name, o.agent.id
	public.Resources, public.host = o.resources, o.agent.host
	for _, p := range o.placements {
		public.Placements = append(public.Placements, p.public())
	}
}

// openOffer returns a new offer that holds nothing yet. The caller adds it to s.offers.
func (s *state) openOffer(st *seat, ag *agent, id OfferID) *offer {
	o := &ag.firstOffer
	if o.seat != nil {
		o = &offer{}
	}
	o.agent, o.seat, o.id, o.cycle, o.madeAt = ag, st, id, s.cycle, s.now
	ag.offers.Push(&o.onAgent, o)
	st.offers.Push(&o.onSeat, o)
	return o
}

// closeOffer frees an offer's resources, and has its tasks wait again unless they were launched.
// The cause is zero if it was answered. It leaves o blank.
func (s *state) closeOffer(o *offer, cause Cause) {
	o.onAgent.Remove()
	o.onSeat.Remove()
	s.offers.Delete(uint64(o.id))
	if o.isLasting {
		s.planner.setLasting(o.asDebt(), false)
	}
	s.unbook(&o.booking, ledger.Offered)
	s.planner.settlePlacements(o, cause)
	*o = offer{}
}

// currentOffer returns what the seat has been granted on ag in the cycle in progress, or nil.
func (s *state) currentOffer(st *seat, ag *agent) *offer {
	if ag.grantedIn != s.cycle {
		return nil
	}
	// Both lists have the newest first. An agent may have thousands of this cycle, but then most seats have none yet.
	if newest := st.offers.First(); newest == nil || newest.cycle != s.cycle {
		return nil
	}
	for o := range ag.offers.All() {
		if o.cycle != s.cycle {
			break
		}
		if o.seat == st {
			return o
		}
	}
	return nil
}

// findOffers returns the offers with those ids, in room if that is large enough.
func (s *state) findOffers(room []*offer, ids []OfferID) ([]*offer, error) {
	if id, found := repeated(ids); found {
		return nil, invalidf("offers", "offer %d is given twice", id)
	}
	offers := slices.Grow(room[:0], len(ids))[:len(ids)]
	for i, id := range ids {
		offers[i] = s.offers.Get(uint64(id))
		if offers[i] != nil {
			continue
		}
		if id == 0 || id > s.lastOffer {
			return nil, fmt.Errorf("%w %d: it was never made", ErrUnknownOffer, id)
		}
		return nil, fmt.Errorf("%w %d: it has been answered or rescinded", ErrUnknownOffer, id)
	}
	return offers, nil
}

// newestFirst sorts offers in place. Those of one cycle count as made in order of role, then framework.
func newestFirst(offers []*offer) []*offer {
	slices.SortFunc(offers, func(b, a *offer) int {
		return cmp.Or(cmp.Compare(a.cycle, b.cycle), cmp.Compare(a.seat.role.name, b.seat.role.name),
			cmp.Compare(a.seat.framework.id, b.seat.framework.id), cmp.Compare(a.id, b.id))
	})
	return offers
}

func (s *state) rescind(o *offer, cause Cause) {
	s.stats.Rescinds++
	s.tellRescinded(o, cause)
	s.closeOffer(o, cause)
}

// rescindIn changes a ledger as if the offer were gone.
func (o *offer) rescindIn(trial *ledger.Trial) {
	account, plain := o.seat.role.account, o.used().PlainQuantities()
	trial.Free(account, ledger.Offered, plain, plain)
	if recallable := o.recallableCharge(); !recallable.IsEmpty() {
		trial.Free(account, ledger.Recallable, recallable, resources.Quantities{})
	}
}

// sortOffers sorts by id, in place.
func sortOffers(offers []*offer) []*offer {
	slices.SortFunc(offers, func(a, b *offer) int { return cmp.Compare(a.id, b.id) })
	return offers
}

func (s *state) rescindAll(offers []*offer, cause Cause) {
	for _, o := range sortOffers(offers) {
		s.rescind(o, cause)
	}
}

// Rescind is the event of [Allocator.Rescind].
type Rescind struct{ Offers []OfferID }

// Rescind withdraws offers, such as ones that could not be sent. It leaves no filter.
func (a *Allocator) Rescind(offers ...OfferID) error { return commit(a, Rescind{offers}) }

func (e Rescind) clone() Event { return Rescind{slices.Clone(e.Offers)} }

func (e Rescind) apply(s *state) error {
	offers, err := s.findOffers(nil, s.planner.withoutWithdrawn(e.Offers))
	s.rescindAll(offers, HostRequest)
	return err
}

// nextTimeout returns when the oldest offer times out.
func (s *state) nextTimeout() time.Duration {
	if s.config.OfferTimeout > 0 {
		for o := range s.offers.Values() {
			return later(o.madeAt, s.config.OfferTimeout)
		}
	}
	return never
}

func (s *state) timeOutOffers() {
	if s.config.OfferTimeout == 0 {
		return
	}
	for o := range s.offers.Values() {
		if s.now-o.madeAt < s.config.OfferTimeout {
			return
		}
		o.seat.hasDeclined = true
		s.takeTurn(o.seat, o.agent)
		s.rescind(o, TimedOut)
	}
}
