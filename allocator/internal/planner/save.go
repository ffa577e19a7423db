package planner

import (
	"errors"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/pack"
	"github.com/allot/allot/allocator/internal/queue"
)

// Image is what the planner has learnt. All else follows from the books, the requests and the plans. Package snapshot has its format.
type Image struct {
	Placed   uint64
	Patience queue.Patience
	Packing  pack.Learnt
}

// Save returns it.
func (p *Planner) Save() Image {
	return Image{p.Lines.placed, p.outlook.patience, p.Agents.now.Packing.Learnt()}
}

// Restore must come before anything is booked, so that each holding is judged by the patience. FinishRestore comes after the plans.
func (p *Planner) Restore(im *Image) error {
	if im.Patience.HasStalled && im.Patience.Cutoff >= p.books.Now() {
		return errors.New("the planner's patience is out of range")
	}
	p.Lines.placed, p.outlook.patience = im.Placed, im.Patience
	if p.books.Settings.Packs() && len(im.Packing.Mix) > 0 {
		p.Start()
		if err := p.Agents.now.Packing.Restore(im.Packing); err != nil {
			return err
		}
	}
	if im.Patience.HasStalled {
		p.Start()
	}
	return nil
}

// RestorePlacement puts a request's task in an offer.
func (p *Planner) RestorePlacement(r *job.Request, o *books.Offer, placed books.Placement) {
	r.Place(o, placed)
	p.AgentChanged(o.Agent)
	if r.IsElastic() && !r.IsCancelled() {
		p.WaitingChanged(r) // with a task on offer, it is growing
	}
}

// FinishRestore works out what rests on several things that have been restored.
func (p *Planner) FinishRestore() {
	for _, hold := range p.Plans.Holds() {
		p.SeatChanged(hold.Request.Seat) // as its younger requests may pass the hold
	}
	if p.outlook.patience.HasStalled {
		p.outlook.judgeAll()
	}
}
