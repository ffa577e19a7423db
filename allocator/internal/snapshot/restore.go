package snapshot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/machine"
	"github.com/allot/allot/allocator/internal/restraint"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// restoring is a machine under construction.
type restoring struct {
	*machine.Machine
	image   *Image
	seats   []*books.Seat // by place
	offered []books.DatedOffer
}

// Restore puts the image into a new machine. That is of no use after an error.
func (im *Image) Restore(m *machine.Machine) error {
	s := &restoring{Machine: m, image: im}
	for _, step := range []func() error{
		func() error { return m.Books.Restore(&im.books) },
		func() error { return m.Planner.Restore(&im.planner) },
		s.restoreRoles, s.restoreFrameworks, s.openSeats, s.restoreAgents,
		func() error { return m.Bookings.Restore(im.bookings) },
		s.restorePlans,
		func() error { return m.Requests.Restore(&im.requests) },
		s.restoreStandings,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	m.Books.Sweep()
	m.Bookings.FinishRestore()
	if im.isBeforeVersion3 {
		m.Reclaimer.PlanLook(true)
		return nil
	}
	m.Plans.DropDoubts()
	return m.Reclaimer.Restore(&im.looks)
}

func (s *restoring) restoreRoles() error {
	for _, r := range s.image.roles {
		if err := s.Books.SetWeight(r.Role, r.weight); err != nil {
			return err
		}
	}
	const isForced, keepsOffers = true, true
	return s.Books.SetQuotas(list.Mapped(s.image.roles, func(r roleImage) quota.Quota { return r.Quota }), isForced, keepsOffers)
}

func (s *restoring) restoreFrameworks() error {
	isTaken := map[uint64]bool{0: true} // by serial
	for _, f := range s.image.frameworks {
		if !f.isRegistered {
			continue // its seats bring it back
		}
		if err := s.Books.AddFramework(f.FrameworkSpec); err != nil {
			return err
		}
		fw := s.Books.Frameworks.Get(f.ID)
		fw.SetActive(f.isActive)
		for i := range f.requests {
			saved := &f.requests[i]
			if isTaken[saved.Serial] || saved.Serial > s.image.requests.LastSerial {
				return fmt.Errorf("request %.80q is given twice, or is out of order", saved.ID)
			}
			isTaken[saved.Serial] = true
			s.Planner.Start()
			r, err := s.Requests.RestoreRequest(fw, saved)
			if err != nil {
				return err
			}
			s.Planner.WaitingChanged(r)
		}
	}
	return nil
}

func (s *restoring) openSeats() error {
	for i := range s.image.seats {
		st, err := s.Books.OpenSeat(&s.image.seats[i])
		if err != nil {
			return err
		}
		s.seats = append(s.seats, st)
	}
	return nil
}

func (s *restoring) seatAt(at seatPlace) (*books.Seat, error) {
	if at >= seatPlace(len(s.seats)) {
		return nil, errors.New("it refers to a framework that is not listed")
	}
	return s.seats[at], nil
}

func (s *restoring) subscribedSeatAt(at seatPlace) (*books.Seat, error) {
	st, err := s.seatAt(at)
	if err == nil && !st.IsSubscribed() {
		return st.Framework.FindSeat(st.Role.Name) // for its error
	}
	return st, err
}

func (s *restoring) restoreAgents() error {
	expected := min(s.image.agents.Len(), 1<<20) // as the length may be false
	s.Books.ExpectAgents(expected)
	s.offered = make([]books.DatedOffer, 0, expected)
	for im := range s.image.agents.All() {
		if err := s.restoreAgent(im); err != nil {
			return fmt.Errorf("agent %.80q: %w", im.ID, err)
		}
	}
	return s.Books.IndexOffers(s.offered)
}

func (s *restoring) restoreAgent(im *agentImage) error {
	ag, err := s.Books.OpenAgent(&im.AgentImage)
	if err != nil {
		return err
	}
	for i := range im.allocations {
		if err := s.restoreAllocation(ag, &im.allocations[i]); err != nil {
			return err
		}
	}
	if err := ag.Restore(&im.AgentImage); err != nil {
		return err
	}
	for i := range im.offers {
		if err := s.restoreOffer(ag, &im.offers[i]); err != nil {
			return fmt.Errorf("offer %d: %w", im.offers[i].ID, err)
		}
	}
	for _, refusal := range im.refusals {
		st, err := s.subscribedSeatAt(refusal.seat)
		if err != nil {
			return err
		}
		st.RestoreRefusal(ag, refusal.RefusalImage)
	}
	return nil
}

func (s *restoring) restoreAllocation(ag *books.Agent, im *allocationImage) error {
	st, err := s.seatAt(im.seat)
	if err != nil {
		return err
	}
	if s.image.isBeforeVersion3 {
		im.Loan.IsUse = st.Subscription().OnRequest && !im.Loan.Source.IsEmpty()
	}
	return st.RestoreAllocation(ag, &im.AllocationImage)
}

func (s *restoring) restoreOffer(ag *books.Agent, im *offerImage) error {
	st, err := s.subscribedSeatAt(im.seat)
	if err != nil {
		return err
	}
	o, err := st.RestoreOffer(ag, &im.OfferImage, len(im.placements) > 0)
	if err != nil {
		return err
	}
	s.offered = append(s.offered, o.Dated())
	for i := range im.placements {
		saved := &im.placements[i]
		r, err := s.Requests.RequestOf(saved, st)
		if err != nil {
			return err
		}
		placed := books.Placement{Resources: saved.Resources, IsBought: saved.IsBought, IsRecallable: saved.IsRecallable}
		placed.Part, placed.GuestOf = saved.Part, saved.GuestOf
		if s.image.isBeforeVersion3 {
			isLoan := o.Loan() != nil && saved.Resources.Has(resources.Resource.IsRevocable)
			placed.IsRecallable = isLoan || r.IsRecallable()
		}
		s.Planner.RestorePlacement(r, o, placed)
	}
	return nil
}

func (s *restoring) restorePlans() error {
	if s.image.plans.Len() > 0 {
		s.Planner.Start()
	}
	if err := s.Plans.Restore(s.image.lastPlan, s.image.plans.All(), s.Requests); err != nil {
		return err
	}
	s.Planner.FinishRestore()
	return nil
}

// restoreStandings comes last, as all that is booked before it counts grants and forgets churn.
func (s *restoring) restoreStandings() error {
	b := s.Books
	if slices.ContainsFunc(s.image.roles, func(r roleImage) bool { return r.restraint.Churn != restraint.Churn{} }) {
		s.Planner.Start()
	}
	for i := range s.image.roles {
		saved := &s.image.roles[i]
		r := b.Roles.Get(saved.Role)
		err := cmp.Or(
			s.Restraint.Restore(r, &saved.restraint),
			b.RestoreStanding(&r.Branch, &saved.branch), b.RestoreStanding(&r.Own, &saved.own))
		if err != nil {
			return err
		}
		// Earlier versions do not say whether a request's offer was declined or lost.
		worksOnRequest := s.Planner.Lines.Listens(r) && !r.Own.IsListening()
		if s.image.isBeforeVersion3 && saved.restraint.OwesProof && worksOnRequest {
			s.Restraint.Pause(r)
		}
	}
	for at, st := range s.seats {
		if err := st.Restore(&s.image.seats[at]); err != nil {
			return err
		}
	}
	return nil
}
