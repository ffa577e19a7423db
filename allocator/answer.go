package allocator

import (
	"fmt"
	"slices"

	"github.com/allot/allot/resources"
)

// Accept is the event of [Allocator.Accept]. As an event it can also join
// several offers of one framework, role and agent.
type Accept struct {
	Offers     []OfferID
	Operations []Operation
	Refusal    Refusal
}

// Accept applies operations to an offer, in order and all or nothing. What they
// leave becomes free, and is refused for as long as refusal says. To join several offers, Apply an [Accept] event.
func (a *Allocator) Accept(offer OfferID, refusal Refusal, operations ...Operation) error {
	return commit(a, Accept{[]OfferID{offer}, operations, refusal})
}

func (e Accept) clone() Event {
	e.Offers, e.Operations = slices.Clone(e.Offers), slices.Clone(e.Operations)
	for i, op := range e.Operations {
		e.Operations[i] = direct(op)
	}
	return e
}

func (e Accept) apply(s *state) error {
	offers, err := s.findOffers(e.Offers)
	if err != nil {
		return err
	}
	if len(offers) == 0 {
		return invalidf("accept", "it names no offer")
	}
	st, ag := offers[0].seat, offers[0].agent
	var offered, borrowed resources.Resources
	for _, o := range offers {
		if o.seat != st || o.agent != ag {
			return invalidf("accept", "offers %d and %d differ in framework, role or agent", offers[0].id, o.id)
		}
		offered = offered.Add(o.resources)
		if o.loan != nil {
			borrowed = borrowed.Add(o.loan.source)
		}
	}
	d := &s.draft
	defer d.reset()
	d.state, d.agent, d.seat, d.offers, d.pool, d.borrowed, d.total = s, ag, st, offers, offered, borrowed, ag.total
	if err := d.applyAll(e.Operations, 1); err != nil {
		return fmt.Errorf("offer %d, %w", offers[0].id, err)
	}
	if err := d.checkLaunchIDs(); err != nil {
		return err
	}

	markLaunched(offers, d.launches)
	ag.freeze()
	for _, o := range offers {
		s.closeOffer(o)
	}
	for _, l := range d.launches {
		s.allocate(st, ag, l.Launch, l.borrowed, 0)
	}
	if d.converted {
		s.setTotal(ag, d.total)
	} else {
		s.thaw(ag, behind(d.pool, d.borrowed), resources.Resources{})
	}
	s.countAnswer(st, ag, len(offers), len(e.Operations), len(d.launches))
	if e.Refusal.Duration() > 0 {
		// What the operations made, such as a reservation, was not refused and is offered next.
		s.refuse(st, ag, d.pool.Intersect(offered), e.Refusal)
	}
	return nil
}

func (s *state) countAnswer(st *seat, ag *agent, offers, operations, launches int) {
	s.stats.Launches += uint64(launches)
	if operations == 0 {
		s.stats.Declines += uint64(offers)
		s.takeTurn(st, ag)
		return
	}
	s.stats.Accepts += uint64(offers)
	if launches > 0 {
		st.role.unproven = false
		s.startRound(ag)
	}
}

// Decline is the event of [Allocator.Decline].
type Decline struct {
	Offers  []OfferID
	Refusal Refusal
}

// Decline frees the resources of offers, and refuses each for as long as refusal
// says. If any of them is not outstanding, none is declined.
func (a *Allocator) Decline(refusal Refusal, offers ...OfferID) error {
	return commit(a, Decline{offers, refusal})
}

func (e Decline) clone() Event { return Decline{slices.Clone(e.Offers), e.Refusal} }

func (e Decline) apply(s *state) error {
	offers, err := s.findOffers(e.Offers)
	for _, o := range offers {
		st, ag, offered := o.seat, o.agent, o.resources
		s.closeOffer(o)
		s.countAnswer(st, ag, 1, 0, 0)
		s.refuse(st, ag, offered, e.Refusal)
	}
	return err
}

// Operate is the event of [Allocator.Operate].
type Operate struct {
	Agent     AgentID
	Operation Operation
}

// Operate applies an operation other than [Launch] to an agent's free resources, without an offer.
func (a *Allocator) Operate(id AgentID, operation Operation) error {
	return commit(a, Operate{id, operation})
}

func (e Operate) clone() Event { return Operate{e.Agent, direct(e.Operation)} }

func (e Operate) apply(s *state) error {
	ag, err := s.findAgent(e.Agent)
	if err != nil {
		return err
	}
	d := draft{state: s, agent: ag, pool: ag.free.Resources, total: ag.total}
	if err := d.apply(e.Operation); err != nil {
		return fmt.Errorf("agent %q: %w", ag.id, err)
	}
	if reserve, is := direct(e.Operation).(Reserve); is && s.config.StrictReservations {
		if err := s.checkReservation(ag, reserve.Resources); err != nil {
			return err
		}
	}
	s.setTotal(ag, d.total)
	return nil
}
