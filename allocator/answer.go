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
	d := &s.draft
	defer d.reset()
	if err := e.try(s, d); err != nil {
		return err
	}
	if err := s.checkMadeFirm(d); err != nil {
		return err
	}
	e.carryOut(s, d)
	return nil
}

// try checks the accept on a blank draft, and changes nothing else.
func (e Accept) try(s *state, d *draft) error {
	offers, err := s.findOffers(d.oneOffer[:], e.Offers)
	if err != nil {
		return err
	}
	if len(offers) == 0 {
		return invalidf("accept", "it names no offer")
	}
	d.state, d.offers = s, offers
	d.seat, d.agent = offers[0].seat, offers[0].agent
	for _, o := range offers {
		if o.seat != d.seat || o.agent != d.agent {
			return invalidf("accept", "offers %d and %d differ in framework, role or agent; see AcceptAll", offers[0].id, o.id)
		}
		d.offered = d.offered.Add(o.resources)
		if o.loan != nil {
			d.borrowed = d.borrowed.Add(o.loan.source)
		}
	}
	d.pool, d.total = d.offered, d.agent.total
	if err := d.applyAll(d.planDevices(e.Operations)); err != nil {
		return fmt.Errorf("offer %d, %w", offers[0].id, err)
	}
	if err := checkLaunchIDs(d.launches); err != nil {
		return err
	}
	if err := matchLaunches(offers, d.launches); err != nil {
		return err
	}
	for i := 0; s.lending.recallable > 0 && i < len(d.launches); i++ {
		d.launches[i].isRecallable = d.launches[i].willBeRecallable(d)
	}
	return nil
}

func (e Accept) carryOut(s *state, d *draft) {
	st, ag := d.seat, d.agent
	for i := range d.launches {
		d.launches[i].complete(&s.planner)
	}
	ag.freeze()
	for _, o := range d.offers {
		s.closeOffer(o, 0)
	}
	s.bookLaunches(st, ag, d.launches)
	if d.converted {
		s.setTotal(ag, d.total)
	} else {
		s.thaw(ag, behind(d.pool, d.borrowed), resources.Resources{})
	}
	s.countAnswer(st, ag, len(d.offers), len(e.Operations), len(d.launches))
	if e.Refusal.Duration() > 0 {
		// What the operations made, such as a reservation, was not refused and is offered next.
		s.refuse(st, ag, d.pool.Intersect(d.offered), e.Refusal)
	}
}

// AcceptAll is the event of [Allocator.AcceptAll].
type AcceptAll struct{ Accepts []Accept }

// AcceptAll carries out accepts on different agents, all or none. It is how a gang is launched whole.
func (a *Allocator) AcceptAll(accepts ...Accept) error { return commit(a, AcceptAll{accepts}) }

func (e AcceptAll) clone() Event {
	return AcceptAll{mapped(e.Accepts, func(accept Accept) Accept { return accept.clone().(Accept) })}
}

func (e AcceptAll) apply(s *state) error {
	drafts := mapped(e.Accepts, func(Accept) *draft { return &draft{} })
	var launches []draftLaunch
	for i, accept := range e.Accepts {
		if err := accept.try(s, drafts[i]); err != nil {
			return err
		}
		launches = append(launches, drafts[i].launches...)
	}
	if id, found := repeatedBy(drafts, func(d **draft) AgentID { return (*d).agent.id }); found {
		return invalidf("accepts", "two are on agent %q; join their offers in one", id)
	}
	if err := checkLaunchIDs(launches); err != nil {
		return err
	}
	if err := s.checkMadeFirm(drafts...); err != nil {
		return err
	}
	for i, accept := range e.Accepts {
		accept.carryOut(s, drafts[i])
	}
	return nil
}

func (s *state) countAnswer(st *seat, ag *agent, offers, operations, launches int) {
	s.stats.Launches += uint64(launches)
	if operations == 0 {
		s.stats.Declines += uint64(offers)
		st.hasDeclined = true
		s.takeTurn(st, ag)
		return
	}
	s.stats.Accepts += uint64(offers)
	if launches > 0 {
		st.hasDeclined = false
		s.proveByLaunch(st.role)
		s.startRound(ag)
	}
}

// Decline is the event of [Allocator.Decline].
type Decline struct {
	Offers  []OfferID
	Refusal Refusal
	// SkipGone declines those that are still outstanding, and ignores the rest. A live
	// host needs that, as the allocator may rescind an offer at any moment.
	SkipGone bool
}

// Decline frees the resources of offers, and refuses each for as long as refusal
// says. If any of them is not outstanding, none is declined; to skip those, Apply a [Decline] event with SkipGone.
func (a *Allocator) Decline(refusal Refusal, offers ...OfferID) error {
	return commit(a, Decline{Offers: offers, Refusal: refusal})
}

func (e Decline) clone() Event { return Decline{slices.Clone(e.Offers), e.Refusal, e.SkipGone} }

func (e Decline) apply(s *state) error {
	if e.SkipGone {
		e.Offers = slices.DeleteFunc(slices.Clone(e.Offers), func(id OfferID) bool { return s.offers.Get(uint64(id)) == nil })
	}
	offers, err := s.findOffers(nil, s.planner.withoutWithdrawn(e.Offers))
	for _, o := range offers {
		st, ag, offered := o.seat, o.agent, o.resources
		s.closeOffer(o, 0)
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
