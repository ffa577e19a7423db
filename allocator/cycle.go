package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/agenda"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/resources"
)

// Allocate is the event of [Allocator.Allocate].
type Allocate struct{}

// Allocate runs one cycle now, and returns the number of offers that it made.
func (a *Allocator) Allocate() int {
	offers, _ := commitFor(a, Allocate{}, Allocate.run) // a cycle cannot fail
	return offers
}

func (e Allocate) apply(s *state) error {
	_, err := e.run(s)
	return err
}

func (Allocate) run(s *state) (offers int, _ error) {
	s.planner.withdrawn = nil
	if s.mayGrant() && s.hasWork() {
		began := time.Now() // for Stats alone: no decision reads the wall clock
		offers = s.runCycle()
		s.stats.countCycle(time.Since(began), offers)
	}
	s.cycle++
	s.lastCycleAt = s.now
	return offers, nil
}

// runCycle is the allocation cycle. docs/internals.md explains its steps.
func (s *state) runCycle() (offers int) {
	s.takeBackLoans()
	s.planner.prepare()
	lastPlan := s.planner.plans.lastSerial
	s.openAgenda()
	for i := range s.stages {
		s.runStage(&s.stages[i])
	}
	s.secondTurns()
	s.closeAgenda()
	s.planner.finish()
	if s.planner.plans.lastSerial != lastPlan && s.lending.isAnyOut() {
		s.work.leftover = true // a request that has just got a hold has quota kept, and may now have loans recalled
	}
	s.makeInverseOffers()
	return s.sendOffers()
}

func (s *state) openAgenda() {
	s.wakeShelves()
	s.settleFor(s.order, nil, 0)
	s.made = slices.Grow(s.made, s.agenda.Len(agenda.Due))
	s.agenda.Begin(mix.Pair(s.config.Seed, s.cycle))
}

// runStage makes the plain offers of a stage, with each request served in its turn among them, and then serves the requests that are left.
func (s *state) runStage(in *stage) {
	in.visitAgents(s, in)
	for _, r := range in.rounds {
		s.planner.serving.serve(r, nil)
	}
}

// secondTurns gives out what only those who have had their turn still want.
func (s *state) secondTurns() {
	for _, ag := range s.waiting {
		if ag.free.IsEmpty() {
			continue
		}
		s.startRound(ag)
		for _, in := range s.stages {
			s.visit(ag, in.pass, in.secondRounds)
		}
	}
	s.waiting = nil
	for i := 0; s.planner.serving.anyTurnedAway && i < len(s.stages); i++ {
		for _, r := range s.stages[i].secondRounds {
			s.planner.serving.serve(r, nil)
		}
	}
}

// maxWalks bounds the work on one agent when grants are tiny. The rest follows in the next cycle.
const maxWalks = 10_000

// visit hands out what it can of one agent. The requests of rounds go first where they are ahead.
func (s *state) visit(ag *agent, p pass, rounds []*round) {
	for walks := range uint64(maxWalks) {
		if !s.walk(ag, p, rounds, walks) {
			return
		}
	}
	s.work.leftover = true
}

// walk goes through the listeners once, in the fair order that holds as it starts. It
// stops at a grant that was cut to a size, or where a request has gone first, and reports that a fresh walk should follow.
func (s *state) walk(ag *agent, p pass, rounds []*round, walks uint64) (again bool) {
	var lot lot
	if !s.openLot(&lot, ag, p) {
		return false
	}
	ag.refusals.Rebase(ag.free.Resources)
	if s.mayAssort(&lot) {
		lot.assortment = s.openAssortment(&lot)
		defer s.closeAssortment(&lot)
	}

	var grant grant
	for own := range s.orderFor(ag, p, walks).Roles(s.markFor(ag, p)) {
		role := own.Value.role
		isCutToRole := false // that waits for a framework that has not refused it all
		for leaf := range own.Children() {
			st := leaf.Value.seat
			if p != lendingPass && ag.refusals.RefusesAll(st.number) {
				continue
			}
			if !isCutToRole && !s.cutLot(&lot, role) {
				break
			}
			isCutToRole = true
			if obstacle := s.judge(st, &lot, &grant); obstacle != noObstacle {
				s.learn(obstacle, st, &lot, &grant)
				continue
			}
			if s.planner.isWaiting() && s.planner.goFirst(st, ag, rounds) {
				return true
			}
			s.grant(st, ag, &grant.portion, lot.borrowedFor(&grant))
			hasMore := s.reopenLot(&lot, role, &grant.portion)
			if !hasMore || st.capped {
				return st.capped
			}
			isCutToRole = false
		}
	}
	return false
}

// orderFor returns the fair order for a walk, up to date.
func (s *state) orderFor(ag *agent, p pass, walks uint64) *ranking {
	order := s.order
	if p >= revocablePass && s.revocableOrder != nil {
		order = s.revocableOrder
	}
	s.settleFor(order, ag, 1+uint64(p)+4*walks)
	return order
}

// markFor selects the roles that a walk cannot rule out.
func (s *state) markFor(ag *agent, p pass) fair.Mark {
	switch {
	case p == guaranteePass:
		return fair.Entitled
	case p != fairPass || s.exhaustion.full == 0 || ag.free.special || s.mayTopUp(ag):
		return fair.Any
	}
	ag.blockedIn = s.cycle
	return fair.Open
}

// grant adds to the seat's offer on ag in this cycle.
func (s *state) grant(st *seat, ag *agent, given *portion, borrowed resources.Resources) *offer {
	o := s.currentOffer(st, ag)
	if o == nil {
		s.lastOffer++
		o = s.openOffer(st, ag, s.lastOffer)
		s.offers.Append(uint64(o.id), o)
		s.made = append(s.made, o)
		if st.framework.offerCount == 0 {
			s.served = append(s.served, st.framework)
		}
		st.framework.offerCount++
	}
	ag.grantedIn = s.cycle
	reclaimed := st.role.openPartOn(ag)
	s.book(&o.booking, given, loan{borrowed, st.onRequest}, ledger.Offered, 1)
	if reclaimed != nil {
		s.planner.useRoom(reclaimed, behind(given.Resources, borrowed))
	}
	return o
}

// sendOffers queues the cycle's offers, grouped by framework in the order of each one's first.
func (s *state) sendOffers() int {
	if len(s.made) == 0 {
		return 0
	}
	end := 0
	for i, fw := range s.served {
		fw.offerAt, end = end, end+fw.offerCount
		fw.offerCount, s.served[i] = 0, nil
	}
	offers := make([]Offer, end)
	for i, o := range s.made {
		fw := o.seat.framework
		o.describe(&offers[fw.offerAt])
		fw.offerAt++
		s.made[i] = nil
	}
	s.made, s.served = s.made[:0], index.Trim(s.served[:0], s.frameworks.Len())
	s.tellOffers(offers)
	return len(offers)
}
