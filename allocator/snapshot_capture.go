package allocator

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/wire"
)

func (s *state) image() *image {
	frameworks := s.sortedFrameworks()
	seats, places := s.seatImages(frameworks)
	return &image{
		settings: s.config.withDefaults(), hasShare: s.config.Share != nil, hasRank: s.config.RankAgent != nil,
		policy: s.config.Policy.String(),
		paused: s.admission.paused, restricted: s.admission.allowed != nil, allowed: sortedKeys(s.admission.allowed),
		now: s.now, lastCycleAt: s.lastCycleAt, cycle: s.cycle, lastRequest: s.planner.lastSerial, lastOffer: s.lastOffer,
		stats: s.stats, awaited: s.admission.awaited, recoveryEnds: endOf(&s.admission.recovery),
		roles:      mapped(s.sortedRoles(), s.roleImage),
		frameworks: mapped(frameworks, (*framework).image),
		seats:      seats,
		agents:     wire.StreamOf(mapped(s.sortedAgents(), func(ag *agent) agentImage { return s.agentImage(ag, places) })),
		planner:    s.planner.image(),
		beats:      s.beats(),
		plans:      wire.StreamOf(mapped(s.planner.plans.all(), (*plan).image)),
	}
}

// seatPlaces holds each seat's place in an image, by its number. The numbers
// themselves depend on history, so equal states need not have the same.
type seatPlaces []seatPlace

func (s *state) seatImages(frameworks []*framework) (seats []seatImage, places seatPlaces) {
	places = make(seatPlaces, s.seatNumbers.next)
	for _, fw := range frameworks {
		for _, role := range sortedKeys(fw.seats) {
			st := fw.seats[role]
			places[st.number] = seatPlace(len(seats))
			seats = append(seats, seatImage{fw.id, role, st.grantCounts(), st.hasDeclined, st.pastUse()})
		}
	}
	return seats, places
}

func endOf(t *timer) time.Duration {
	if t.IsSet() {
		return t.At()
	}
	return 0
}

func (st *standing) grantCounts() grantCounts {
	counts := grantCounts{firm: st.Grants()}
	if st.revocable != nil {
		counts.revocable = st.revocable.Grants()
	}
	return counts
}

func (s *state) roleImage(r *role) roleImage {
	return roleImage{
		Quota: r.account.Quota(), weight: r.branch.Weight(),
		awaitsProof: r.proof.isAwaited, pauses: r.proof.pauses, pauseEnds: endOf(&r.proof.retry), churn: s.planner.churn[r],
		branch: r.branch.grantCounts(), own: r.own.grantCounts(), branchPast: r.branch.pastUse(), ownPast: r.own.pastUse(),
	}
}

func (fw *framework) image() frameworkImage {
	return frameworkImage{fw.describe(), fw.registered, fw.active, mapped(fw.sortedRequests(), (*request).image)}
}

func (s *state) agentImage(ag *agent, places seatPlaces) agentImage {
	im := agentImage{Agent: ag.describe(), activated: ag.activated, draining: ag.drain != nil, inMaintenance: ag.maintenance != nil}
	if im.draining {
		im.drainEnds = endOf(&ag.drain.deadline)
	}
	im.allocations = mapped(sortByID(collect(&ag.allocations)), func(al *allocation) allocationImage {
		public := al.public(al.borrowed())
		return allocationImage{public.launch(), places[al.seat.number], public.Borrowed, al.start, al.recalled, al.likeness, al.isRecallable, al.isHung, s.hangsAt(al)}
	})
	im.offers = mapped(collect(&ag.offers), places.offerImage)
	slices.Reverse(im.offers) // to oldest first
	for entry := range ag.refusals.All() {
		im.refusals = append(im.refusals, refusalImage{places[entry.Seat], entry.Refused, endOf(&entry.Value.expiry)})
	}
	// The sort is stable, so one seat's refusals stay oldest first.
	slices.SortStableFunc(im.refusals, func(a, b refusalImage) int { return cmp.Compare(a.seat, b.seat) })
	if im.inMaintenance {
		im.window = *ag.host.window
		im.inverses = mapped(sortInverses(collect(&ag.maintenance.inverses)), func(inv *inverse) inverseImage {
			return inverseImage{InverseState{inv.outstanding, inv.accepted}, inv.framework.id, endOf(&inv.refusal)}
		})
	}
	return im
}

func (places seatPlaces) offerImage(o *offer) offerImage {
	return offerImage{
		id: o.id, seat: places[o.seat.number], resources: o.resources, borrowed: o.borrowed(), cycle: o.cycle, madeAt: o.madeAt,
		placements: mapped(o.placements, placement.image),
	}
}
