package allocator

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// restoring is a state under construction.
type restoring struct {
	*state
	// isBeforeVersion3 says that the image does not say what is recallable. A loan to a request was then all that could be recalled.
	isBeforeVersion3 bool
	seats            []*seat // by place
	unindexed        []datedOffer
}

// datedOffer has what indexing needs at hand, as the offers themselves lie all over memory.
type datedOffer struct {
	id     OfferID
	madeAt time.Duration
	offer  *offer
}

func (s *restoring) seatAt(place seatPlace) (*seat, error) {
	if place >= seatPlace(len(s.seats)) {
		return nil, errors.New("it refers to a framework that is not listed")
	}
	return s.seats[place], nil
}

func (s *restoring) subscribedSeat(place seatPlace) (*seat, error) {
	st, err := s.seatAt(place)
	if err == nil && !st.subscribed {
		return st.framework.findSeat(st.role.name)
	}
	return st, err
}

// maxCounter is the most that a stored counter may be, which leaves it room to grow.
const maxCounter = 1 << 62

// rebuild books an image into a new state, through the same door and checks as events.
// A checksum only finds accidents, so nothing in the image is trusted.
func (im *image) rebuild(config Config) (*state, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	areCountersSound := im.cycle > 0 && max(im.cycle, uint64(im.lastOffer), im.lastRequest) <= maxCounter
	isClockSound := 0 <= im.lastCycleAt && im.lastCycleAt <= im.now && im.now != never
	if !areCountersSound || !isClockSound {
		return nil, errors.New("the clock or a counter is out of range")
	}
	s := &restoring{state: newState(config.withDefaults()), isBeforeVersion3: im.version == 1 || im.version == 2}
	s.now, s.lastCycleAt = im.now, im.lastCycleAt
	im.beats.rebuild(s.state)
	s.agePastUse()
	s.cycle, s.lastOffer = im.cycle, im.lastOffer
	s.stats = im.stats
	s.stats.BusyCycles, s.stats.CycleTime, s.stats.LastCycleTime, s.stats.LongestCycleTime, s.stats.Filters = 0, 0, 0, 0, 0
	for _, step := range []func(*restoring) error{
		im.rebuildPlanner, im.rebuildAdmission, im.rebuildRoles, im.rebuildFrameworks, im.rebuildSeats, im.rebuildAgents,
		im.indexOffers, im.rebuildPlans, im.rebuildSets, im.rebuildCounters,
	} {
		if err := step(s); err != nil {
			return nil, err
		}
	}
	if !s.isBeforeVersion3 {
		s.planner.dropDoubts()
	}
	s.accruedAt = -1 // as past use has been set since the agents came
	s.planner.planNextLook()
	s.sweep()
	return s.state, nil
}

func (im *image) rebuildAdmission(s *restoring) error {
	s.admission.paused, s.admission.awaited = im.paused, im.awaited
	if im.recoveryEnds != 0 {
		s.alarms.Set(&s.admission.recovery, im.recoveryEnds, &s.admission)
	}
	if im.restricted {
		return AllowAgents{im.allowed}.apply(s.state)
	}
	return nil
}

func (im *image) rebuildRoles(s *restoring) error {
	for _, r := range im.roles {
		if err := (SetWeight{r.Role, r.weight}).apply(s.state); err != nil {
			return err
		}
	}
	return SetQuota{Quotas: mapped(im.roles, func(r roleImage) quota.Quota { return r.Quota }), Force: true, KeepOffers: true}.apply(s.state)
}

func (im *image) rebuildFrameworks(s *restoring) error {
	serials := map[uint64]bool{0: true}
	for _, f := range im.frameworks {
		if !f.registered {
			continue // its seats bring it back
		}
		if err := (AddFramework{f.Framework}).apply(s.state); err != nil {
			return err
		}
		fw := s.frameworks.Get(f.ID)
		s.setFrameworkActive(fw, f.active)
		for _, saved := range f.requests {
			saved.Framework = f.ID
			st, err := fw.findSeat(saved.Role)
			if err != nil {
				return err
			}
			if err := saved.validate(st); err != nil {
				return err
			}
			if serials[saved.Serial] || saved.Serial > im.lastRequest || saved.Arrived < 0 || fw.requests.Get(saved.ID) != nil {
				return fmt.Errorf("request %q is given twice, or is out of order", saved.ID)
			}
			serials[saved.Serial] = true
			saved.takeIn()
			saved.rebuild(s, st)
		}
	}
	return nil
}

func (im *image) rebuildSeats(s *restoring) error {
	for _, saved := range im.seats {
		if err := cmp.Or(checkID("framework", saved.framework), checkRole(saved.role)); err != nil {
			return err
		}
		s.seats = append(s.seats, s.seatOf(s.frameworkNamed(saved.framework), saved.role))
	}
	return nil
}

func (im *image) rebuildAgents(s *restoring) error {
	expected := min(im.agents.Len(), 1<<20) // as the length may be false
	s.agents.Reserve(expected)
	s.allocations.Reserve(expected)
	s.unindexed = make([]datedOffer, 0, expected)
	for a := range im.agents.All() {
		if err := a.rebuild(s); err != nil {
			return fmt.Errorf("agent %.80q: %w", a.ID, err)
		}
	}
	return nil
}

func (im *agentImage) rebuild(s *restoring) error {
	if err := im.validate(); err != nil {
		return err
	}
	if s.agents.Get(im.ID) != nil {
		return errors.New("it is given twice")
	}
	im.Agent = im.withFailedApart()
	ag := s.newAgent(im.Agent)
	for i := range im.allocations {
		a := &im.allocations[i]
		if s.allocations.Get(a.ID) != nil {
			return fmt.Errorf("allocation %q %w", a.ID, ErrExists)
		}
		if err := cmp.Or(a.validate(), checkLoan(a.Resources, a.borrowed)); err != nil {
			return err
		}
		st, err := s.seatAt(a.seat)
		if err != nil {
			return err
		}
		isRecallable := a.isRecallable
		if s.isBeforeVersion3 {
			isRecallable = st.onRequest && !a.borrowed.IsEmpty()
		}
		al := s.allocateSince(a.start, st, ag, a.Launch, loan{a.borrowed, isRecallable}, 0)
		al.likeness, al.isHung = a.likeness, a.isHung
		s.setRecalled(al, a.recalled)
		if d := s.leaving[al]; d != nil && a.hangsAt != 0 {
			s.alarms.Set(&d.deadline, a.hangsAt, d)
		}
	}
	if err := s.checkExposure(ag, im.Resources, ag.booked()); err != nil {
		return err
	}
	s.setTotal(ag, im.Resources)
	ag.activated = im.activated
	if im.draining {
		ag.drain = &drain{agent: ag}
		s.draining++
		if im.drainEnds != 0 {
			s.alarms.Set(&ag.drain.deadline, im.drainEnds, ag.drain)
		}
	}
	s.updateActive(ag, AgentDeactivated)
	for i := range im.offers {
		if err := im.offers[i].rebuild(s, ag); err != nil {
			return fmt.Errorf("offer %d: %w", im.offers[i].id, err)
		}
	}
	return cmp.Or(im.rebuildRefusals(s, ag), im.rebuildMaintenance(s, ag))
}

func checkLoan(held, borrowed resources.Resources) error {
	if borrowed.Has(func(item resources.Resource) bool { return !canBeLent(item) }) || !held.Contains(borrowed.AsRevocable()) {
		return fmt.Errorf("%q cannot be a loan in %q", borrowed, held)
	}
	return nil
}

func (im *agentImage) rebuildRefusals(s *restoring, ag *agent) error {
	for _, r := range im.refusals {
		st, err := s.subscribedSeat(r.seat)
		if err != nil {
			return err
		}
		if r.refused.IsEmpty() {
			s.takeTurn(st, ag)
		} else {
			s.addFilter(st, ag, r.refused, r.ends)
		}
	}
	return nil
}

func (im *agentImage) rebuildMaintenance(s *restoring, ag *agent) error {
	if !im.inMaintenance {
		return nil
	}
	s.startMaintenance(ag, im.window)
	for _, saved := range im.inverses {
		fw, err := s.findFramework(saved.framework)
		if err != nil {
			return err
		}
		inv := inverseOf(fw, ag)
		inv.outstanding, inv.accepted = saved.Outstanding, saved.Accepted
		if saved.refusalEnds != 0 {
			s.alarms.Set(&inv.refusal, saved.refusalEnds, inv)
		}
	}
	return nil
}

func (im *image) indexOffers(s *restoring) error {
	slices.SortFunc(s.unindexed, func(a, b datedOffer) int { return cmp.Compare(a.id, b.id) })
	var last datedOffer
	for _, o := range s.unindexed {
		if o.id <= last.id || o.id > im.lastOffer || o.madeAt < last.madeAt || o.madeAt > im.now {
			return fmt.Errorf("offer %d is out of order", o.id)
		}
		s.offers.Append(uint64(o.id), o.offer)
		last = o
	}
	for fw := range s.frameworks.Values() {
		for r := range fw.requests.Values() {
			if r.Unlaunched() == 0 {
				return errors.New("a request has no tasks")
			}
		}
	}
	return nil
}

func (im *offerImage) rebuild(s *restoring, ag *agent) error {
	st, seatErr := s.subscribedSeat(im.seat)
	if err := cmp.Or(seatErr, checkLoan(im.resources, im.borrowed)); err != nil {
		return err
	}
	if im.resources.Equal(ag.free.Resources) && !ag.free.special {
		im.resources = ag.free.Resources // arithmetic on one and the same value is quicker
	}
	couldBeMade := im.cycle < s.cycle && ag.active && st.framework.active
	areFree := !im.resources.IsEmpty() && ag.free.Contains(oneCopyEach(behind(im.resources, im.borrowed)))
	if !couldBeMade || !areFree {
		return errors.New("its resources cannot be on offer")
	}
	o, part := s.openOffer(st, ag, im.id), measure(im.resources)
	o.cycle, o.madeAt = im.cycle, im.madeAt
	s.unindexed = append(s.unindexed, datedOffer{o.id, o.madeAt, o})
	s.book(&o.booking, &part, loan{im.borrowed, len(im.placements) > 0}, ledger.Offered, 0)
	for i := range im.placements {
		if err := im.placements[i].rebuild(s, o); err != nil {
			return err
		}
	}
	return nil
}

func (im *image) rebuildCounters(s *restoring) error {
	if slices.ContainsFunc(im.roles, func(r roleImage) bool { return r.churn != churn{} }) {
		s.planner.start()
	}
	for _, saved := range im.roles {
		r := s.roles.Get(saved.Role)
		s.planner.setChurn(r, saved.churn)
		if err := saved.rebuildProof(s, r); err != nil {
			return err
		}
		s.setGrants(&r.branch, saved.branch)
		s.setGrants(&r.own, saved.own)
		if err := cmp.Or(saved.branchPast.rebuild(s, &r.branch), saved.ownPast.rebuild(s, &r.own)); err != nil {
			return err
		}
	}
	for place, st := range s.seats {
		if st.isUnused() {
			return fmt.Errorf("framework %.80q is not present in role %.80q", st.framework.id, st.role.name)
		}
		s.setGrants(&st.standing, im.seats[place].grants)
		st.hasDeclined = im.seats[place].hasDeclined
		if err := im.seats[place].past.rebuild(s, &st.standing); err != nil {
			return err
		}
	}
	return nil
}

func (im *roleImage) rebuildProof(s *restoring, r *role) error {
	if im.pauses < 0 || im.pauseEnds != 0 && !im.awaitsProof {
		return fmt.Errorf("the pause in evictions for role %.80q is out of range", r.name)
	}
	r.proof.isAwaited, r.proof.pauses = im.awaitsProof, im.pauses
	if im.pauseEnds != 0 {
		s.alarms.Set(&r.proof.retry, im.pauseEnds, &r.proof)
	}
	// Earlier versions do not say whether a request's offer was declined or lost.
	if s.isBeforeVersion3 && im.awaitsProof && r.isListening() && !r.own.IsListening() {
		s.pauseEvictions(r)
	}
	return nil
}
