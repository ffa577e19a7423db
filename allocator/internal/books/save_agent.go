package books

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// AgentImage is an agent, without its holdings and refusals.
type AgentImage struct {
	AgentSpec
	// IsDraining and DrainEnds are about the host's drain. Whether the window has one follows from the clock.
	IsActivated, IsDraining, HasWindow bool
	DrainEnds, WindowDrainEnds         time.Duration
	Window                             Window
	Inverses                           []InverseImage
}

// InverseImage is where a framework stands on the agent's maintenance.
type InverseImage struct {
	InverseState
	Framework   string
	RefusalEnds time.Duration
}

// Save returns its image.
func (ag *Agent) Save() AgentImage {
	im := AgentImage{AgentSpec: ag.Spec(), IsActivated: ag.isActivated}
	if ag.drain != nil {
		im.IsDraining, im.DrainEnds = ag.drain.byHost.stands(), ag.drain.byHost.deadline.AtOrZero()
		im.WindowDrainEnds = ag.drain.byWindow.deadline.AtOrZero()
	}
	if ag.maintenance != nil {
		im.HasWindow, im.Window = true, *ag.profile.Window
		for _, inv := range sortInverses(ag.maintenance.inverses.Members()) {
			im.Inverses = append(im.Inverses, InverseImage{inv.state, inv.Framework.ID, inv.refusal.AtOrZero()})
		}
	}
	return im
}

// ExpectAgents makes room in books that have none yet.
func (b *Books) ExpectAgents(count int) {
	b.Agents.byName.Reserve(count)
	b.Allocations.byID.Reserve(count)
}

// OpenAgent returns an inactive agent with no resources. Its allocations come next, then Agent.Restore, and then its offers.
func (b *Books) OpenAgent(im *AgentImage) (*Agent, error) {
	if err := im.Validate(); err != nil {
		return nil, err
	}
	if b.Agents.Get(im.ID) != nil {
		return nil, errors.New("it is given twice")
	}
	im.AgentSpec = im.withFailedApart()
	return b.newAgent(im.AgentSpec), nil
}

// Restore gives it its total, its drain and its maintenance.
func (ag *Agent) Restore(im *AgentImage) error {
	b := ag.books
	if err := b.Totals.checkExposure(ag, im.Resources, ag.booked()); err != nil {
		return err
	}
	ag.SetTotal(im.Resources)
	ag.isActivated = im.IsActivated
	if im.IsDraining {
		ag.noteOrder(&ag.openDrain().byHost, im.DrainEnds)
	}
	if err := im.Window.Validate(); err != nil {
		return err
	}
	if im.HasWindow && im.Window.drainsAt(b.now) {
		ag.noteOrder(&ag.openDrain().byWindow, im.WindowDrainEnds)
	}
	ag.updateActive(AgentDeactivated)
	if !im.HasWindow {
		return nil
	}
	ag.startMaintenance(im.Window)
	ag.awaitWindow()
	for _, saved := range im.Inverses {
		fw, err := b.Frameworks.Find(saved.Framework)
		if err != nil {
			return err
		}
		inv := ag.maintenance.inverseOf(fw)
		inv.state = saved.InverseState
		if saved.RefusalEnds != 0 {
			b.Alarms.Set(&inv.refusal, saved.RefusalEnds, inv)
		}
	}
	return nil
}

// AllocationImage is an allocation, without its agent and its seat.
type AllocationImage struct {
	Launch
	Start, HangsAt time.Duration
	Recalled       Cause
	IsHung         bool
}

// Save returns its image.
func (al *Allocation) Save() AllocationImage {
	im := AllocationImage{Start: al.start, Recalled: al.recalled, IsHung: al.isHung}
	im.Launch = Launch{
		ID: al.ID, Resources: al.resources, Group: al.Group().Name(), Protected: al.isProtected, Terms: *al.terms,
		Loan: Loan{al.Borrowed(), al.isRecallable}, Likeness: al.likeness, Run: *al.run,
	}
	if hangs := al.Agent.books.Allocations.leaving[al]; hangs != nil {
		im.HangsAt = hangs.AtOrZero()
	}
	return im
}

// RestoreAllocation books one for the seat.
func (st *Seat) RestoreAllocation(ag *Agent, im *AllocationImage) error {
	b := ag.books
	if b.Allocations.Get(im.ID) != nil {
		return fmt.Errorf("allocation %q %w", im.ID, check.ErrExists)
	}
	if err := cmp.Or(im.Validate(), checkLoan(im.Resources, im.Loan.Source)); err != nil {
		return err
	}
	al := st.allocateSince(im.Start, ag, &im.Launch, 0)
	al.isHung = im.IsHung
	al.setRecalled(im.Recalled)
	if hangs := b.Allocations.leaving[al]; hangs != nil && im.HangsAt != 0 {
		b.Alarms.Set(hangs, im.HangsAt, (*hanging)(al))
	}
	return nil
}

func checkLoan(held, borrowed resources.Resources) error {
	if borrowed.Filter(items.CanBeLent).Len() < borrowed.Len() || !held.Contains(borrowed.AsRevocable()) {
		return fmt.Errorf("%q cannot be a loan in %q", borrowed, held)
	}
	return nil
}

// OfferImage is an offer, without its agent, its seat and its placements.
type OfferImage struct {
	ID, Cycle           uint64
	Resources, Borrowed resources.Resources
	MadeAt              time.Duration
}

// Save returns its image.
func (o *Offer) Save() OfferImage {
	return OfferImage{o.ID, o.cycle, o.resources, o.Borrowed(), o.MadeAt}
}

// RestoreOffer books one for a subscribed seat. Its placements, if it has any, come next.
func (st *Seat) RestoreOffer(ag *Agent, im *OfferImage, hasPlacements bool) (*Offer, error) {
	if err := checkLoan(im.Resources, im.Borrowed); err != nil {
		return nil, err
	}
	if im.Resources.Equal(ag.free.Resources) && !ag.free.IsSpecial {
		im.Resources = ag.free.Resources // arithmetic on one and the same value is quicker
	}
	couldBeMade := im.Cycle < ag.books.cycle && ag.isActive && st.Framework.isActive
	areFree := !im.Resources.IsEmpty() && ag.free.Contains(items.OneCopyEach(items.Behind(im.Resources, im.Borrowed)))
	if !couldBeMade || !areFree {
		return nil, errors.New("its resources cannot be on offer")
	}
	o, part := st.openOffer(ag, im.ID), Measure(im.Resources)
	o.cycle, o.MadeAt = im.Cycle, im.MadeAt
	o.book(&part, Loan{im.Borrowed, hasPlacements}, ledger.Offered, 0)
	return o, nil
}

// RefusalImage is a filter. With neither resources nor an end, it stands for a turn.
type RefusalImage struct {
	Refused resources.Resources
	Ends    time.Duration
}

// Save yields each refusal with its seat. The filters of one seat come oldest first, and then its turn.
func (all *Refusals) Save(yield func(*Seat, RefusalImage) bool) {
	for entry := range all.set.All {
		if !yield(entry.Value.seat, RefusalImage{entry.Refused, entry.Value.expiry.AtOrZero()}) {
			return
		}
	}
	if all.round == nil {
		return
	}
	for t := range all.round.turns.All() {
		if !yield(t.seat, RefusalImage{}) {
			return
		}
	}
}

// RestoreRefusal adds one for a subscribed seat.
func (st *Seat) RestoreRefusal(ag *Agent, im RefusalImage) {
	if im.Refused.IsEmpty() {
		st.takeTurn(ag)
	} else {
		st.addFilter(ag, im.Refused, im.Ends)
	}
}
