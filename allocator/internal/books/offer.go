package books

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/devices"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/resources"
)

// Offers is those that are outstanding.
type Offers struct {
	byID   index.Serial[Offer]
	lastID uint64
	// These are of the cycle in progress. The frameworks are in the order of their first offers.
	made   []*Offer
	served []*Framework
}

// Get returns the one with that id, or nil.
func (all *Offers) Get(id uint64) *Offer { return all.byID.Get(id) }

// Find is Get with an error for one that is not there.
func (all *Offers) Find(id uint64) (*Offer, error) {
	if o := all.Get(id); o != nil {
		return o, nil
	}
	if id == 0 || id > all.lastID {
		return nil, fmt.Errorf("%w %d: it was never made", check.ErrUnknownOffer, id)
	}
	return nil, fmt.Errorf("%w %d: it has been answered or rescinded", check.ErrUnknownOffer, id)
}

// Len returns how many there are.
func (all *Offers) Len() int { return all.byID.Len() }

// Values yields them by id.
func (all *Offers) Values() iter.Seq[*Offer] { return all.byID.Values() }

// Made returns those of the cycle in progress.
func (all *Offers) Made() []*Offer { return all.made }

// Expect makes room for that many in the cycle that begins.
func (all *Offers) Expect(count int) { all.made = slices.Grow(all.made, count) }

// DealOffers ends Made. It gives each of those a place, so that they are grouped by framework in the order of each one's first.
func (b *Books) DealOffers(put func(at int, o *Offer)) {
	all := &b.Offers
	end := 0
	for i, fw := range all.served {
		fw.offerAt, end = end, end+fw.offerCount
		fw.offerCount, all.served[i] = 0, nil
	}
	for i, o := range all.made {
		fw := o.Seat.Framework
		put(fw.offerAt, o)
		fw.offerAt++
		all.made[i] = nil
	}
	b.Counts.Offers += uint64(len(all.made))
	all.made, all.served = all.made[:0], index.Trim(all.served[:0], b.Frameworks.Len())
}

// Offer is resources of one agent that are set aside for a seat. Its memory is used again once it has ended.
type Offer struct {
	Holding
	ID              uint64
	placements      []Placement
	cycle           uint64
	MadeAt          time.Duration
	onAgent, onSeat list.Link[*Offer]
}

// Placement is the part of an offer that is meant for one task of a request.
// The books go by its resources and IsRecallable. The other flags are for those who place and launch tasks.
type Placement struct {
	Request   Request
	Part      string
	Resources resources.Resources
	// IsRecallable says that the task has agreed to go at once for an owner: see borrowing.go.
	IsRecallable bool
	// IsProtected says that its launch will be: see protection.go.
	IsProtected bool
	// IsBought says that others were evicted for it.
	IsBought   bool
	IsLaunched bool
	// IsUnannounced hides it from the holds on its agent until its cycle ends.
	IsUnannounced bool
	// GuestOf is that of its launch's Run.
	GuestOf uint64
}

// Request is what a placement is for. Package job has the rest.
type Request interface{ Key() string }

// Placements returns its tasks. It has none unless its seat works on request.
func (o *Offer) Placements() []Placement { return o.placements }

// BookedFor returns what one of those has of the agent's total.
func (o *Offer) BookedFor(placed *Placement) resources.Resources {
	loan := devices.Behind(placed.Resources.Intersect(o.Borrowed().AsRevocable()), o.Borrowed())
	return items.Behind(placed.Resources, loan)
}

// IsNew reports whether it is of the cycle in progress.
func (o *Offer) IsNew() bool { return o.cycle == o.Agent.books.cycle }

// Place says that part of what has been granted is for a task.
func (o *Offer) Place(placed Placement) {
	o.placements = append(o.placements, placed)
	if placed.IsProtected {
		o.Seat.Role.Account.Charge(ledger.Protected, placed.protectedCharge())
	}
	if placed.IsRecallable {
		o.Seat.Role.countRecallable(placed.recallableCharge(), +1)
	}
}

// Grant adds to the seat's offer on an agent in this cycle. Borrowed is behind as much of given as is marked as a loan.
func (st *Seat) Grant(ag *Agent, given *Portion, borrowed resources.Resources) *Offer {
	b, o := ag.books, st.CurrentOffer(ag)
	if o == nil {
		all, fw := &b.Offers, st.Framework
		all.lastID++
		o = st.openOffer(ag, all.lastID)
		all.byID.Append(o.ID, o)
		all.made = append(all.made, o)
		if fw.offerCount == 0 {
			all.served = append(all.served, fw)
		}
		fw.offerCount++
	}
	ag.grantedIn = b.cycle
	o.book(given, Loan{borrowed, st.subscription.OnRequest}, ledger.Offered, 1)
	return o
}

// openOffer returns a new offer that holds nothing yet. The caller puts it in the index.
func (st *Seat) openOffer(ag *Agent, id uint64) *Offer {
	o := &ag.firstOffer
	if o.Seat != nil {
		o = &Offer{}
	}
	o.Agent, o.Seat, o.ID = ag, st, id
	o.cycle, o.MadeAt = ag.books.cycle, ag.books.now
	ag.offers.Push(&o.onAgent, o)
	st.offers.Push(&o.onSeat, o)
	return o
}

// CurrentOffer returns what the seat has been granted on an agent in the cycle in progress, or nil.
func (st *Seat) CurrentOffer(ag *Agent) *Offer {
	if !ag.WasGranted() {
		return nil
	}
	// Both lists have the newest first. An agent may have thousands of this cycle, but then most seats have none yet.
	if newest := st.offers.First(); newest == nil || newest.cycle != ag.grantedIn {
		return nil
	}
	for o := range ag.offers.All() {
		if o.cycle != ag.grantedIn {
			break
		}
		if o.Seat == st {
			return o
		}
	}
	return nil
}

// end frees an offer's resources, and leaves it blank. The cause is zero if it was answered.
func (o *Offer) end(cause Cause) {
	b := o.Agent.books
	o.onAgent.Remove()
	o.onSeat.Remove()
	b.Offers.byID.Delete(o.ID)
	o.unbook(ledger.Offered)
	for i := range o.placements {
		placed := &o.placements[i]
		if placed.IsRecallable {
			o.Seat.Role.countRecallable(placed.recallableCharge(), -1)
		}
		if placed.IsProtected {
			o.Seat.Role.Account.Refund(ledger.Protected, placed.protectedCharge())
		}
	}
	b.watcher.OfferEnded(o, cause)
	*o = Offer{}
}

// Rescind ends the offer, and tells the host.
func (o *Offer) Rescind(cause Cause) {
	b := o.Agent.books
	b.Counts.Rescinds++
	b.notifier.Rescinded(o, cause)
	o.end(cause)
}

// RescindAll rescinds offers in order of id.
func RescindAll(outstanding []*Offer, cause Cause) {
	for _, o := range SortOffers(outstanding) {
		o.Rescind(cause)
	}
}

// RescindIn changes a ledger as if the offer were gone.
func (o *Offer) RescindIn(trial *ledger.Trial) {
	account, plain := o.Seat.Role.Account, o.Used().PlainQuantities()
	trial.Free(account, ledger.Offered, plain, plain)
	if recallable := o.recallableCharge(); !recallable.IsEmpty() {
		trial.Free(account, ledger.Recallable, recallable, resources.Quantities{})
	}
}

// SortOffers sorts by id, in place.
func SortOffers(outstanding []*Offer) []*Offer {
	slices.SortFunc(outstanding, func(a, b *Offer) int { return cmp.Compare(a.ID, b.ID) })
	return outstanding
}

// NewestFirst sorts offers in place. Those of one cycle count as made in order of role, then framework.
func NewestFirst(outstanding []*Offer) []*Offer {
	slices.SortFunc(outstanding, func(b, a *Offer) int {
		return cmp.Or(cmp.Compare(a.cycle, b.cycle), cmp.Compare(a.Seat.Role.Name, b.Seat.Role.Name),
			cmp.Compare(a.Seat.Framework.ID, b.Seat.Framework.ID), cmp.Compare(a.ID, b.ID))
	})
	return outstanding
}

// nextTimeout returns when the oldest offer times out.
func (b *Books) nextTimeout() time.Duration {
	if b.Settings.OfferTimeout > 0 {
		for o := range b.Offers.Values() {
			return deadline.After(o.MadeAt, b.Settings.OfferTimeout)
		}
	}
	return deadline.Never
}

func (b *Books) timeOutOffers() {
	if b.Settings.OfferTimeout == 0 {
		return
	}
	for o := range b.Offers.Values() {
		if b.now-o.MadeAt < b.Settings.OfferTimeout {
			return
		}
		o.Seat.leftUnused(o.Agent)
		o.Rescind(TimedOut)
	}
}
