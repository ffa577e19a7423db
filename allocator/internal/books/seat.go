package books

import (
	"iter"

	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Seat is one framework in one role. It exists while the framework subscribes to the role or holds anything under it.
// It starts with the fields that a grant reads, to keep them in few cache lines.
type Seat struct {
	bit                        index.Number // numbers seats alone, so that bit sets over them stay dense
	isSubscribed, isSuppressed bool
	isAwake                    bool // what WouldListen said at the last updateListening
	hasDeclined                bool
	Framework                  *Framework
	Role                       *Role
	offers                     list.List[*Offer]
	Standing
	subscription Subscription

	allocations list.List[*Allocation]
	refusals    list.List[*refusal]
	turns       list.List[*turn]
	inRole      list.Link[*Seat]
}

// seatIn returns the framework's seat in a valid role, making it if need be.
func (fw *Framework) seatIn(role string) *Seat {
	if st := fw.seats[role]; st != nil {
		return st
	}
	b := fw.books
	r := b.roleNamed(role)
	st := &Seat{bit: b.Roles.seatBits.Take(), Framework: fw, Role: r}
	b.initStanding(&st.Standing, &r.Own, fair.Leaf, fw.ID, Holder{r, st})
	fw.seats[r.Name] = st
	r.present.Push(&st.inRole, st)
	r.countSeat(+1)
	return st
}

// Books returns those that it is in.
func (st *Seat) Books() *Books { return st.Framework.books }

// Subscription returns what it asks of its offers. That is blank unless it is subscribed. The caller must not change it.
func (st *Seat) Subscription() *Subscription { return &st.subscription }

// IsSubscribed is false for a seat that only holds allocations.
func (st *Seat) IsSubscribed() bool { return st.isSubscribed }

// IsSuppressed reports whether the framework wants no offers in the role for now.
func (st *Seat) IsSuppressed() bool { return st.isSuppressed }

// WouldListen reports whether it may get offers, leaving aside whether it works on request.
func (st *Seat) WouldListen() bool {
	return st.isSubscribed && !st.isSuppressed && st.Framework.isActive
}

// HasDeclined reports whether it launched nothing on its last offer. It then counts as wanting only what it holds.
func (st *Seat) HasDeclined() bool { return st.hasDeclined }

// Offers yields its offers, newest first.
func (st *Seat) Offers() iter.Seq[*Offer] { return st.offers.All() }

// HasOffers reports whether it has any.
func (st *Seat) HasOffers() bool { return !st.offers.IsEmpty() }

// Allocations yields its allocations, newest first.
func (st *Seat) Allocations() iter.Seq[*Allocation] { return st.allocations.All() }

// Admits returns what keeps the seat off an agent altogether.
func (st *Seat) Admits(ag *Agent) obstacle.Kind {
	switch sub := &st.subscription; {
	case ag.isRemote && !sub.Capabilities.Has(RegionAware):
		return obstacle.RemoteAgent
	case ag.isKeptForGPU && !sub.Capabilities.Has(GPU):
		return obstacle.GPUAgent
	case !sub.Constraints.IsEmpty() && !sub.Constraints.Allows(ag.profile.Site):
		return obstacle.ConstraintFailed
	}
	return obstacle.None
}

// Lacks returns the capability that the seat would need for an item on an agent, or 0.
func (st *Seat) Lacks(ag *Agent, item resources.Resource) Capabilities {
	var needs Capabilities
	if item.IsRevocable() {
		needs |= Revocable
	}
	if item.IsShared() {
		needs |= SharedVolumes
	}
	if ag.hasRemoteParts && ag.profile.DomainOf(item).RemoteFrom(ag.books.Settings.Domain) {
		needs |= RegionAware
	}
	return needs &^ st.subscription.Capabilities
}

// Usable returns the part of some room on an agent that the seat's role and capabilities allow.
func (st *Seat) Usable(ag *Agent, room resources.Resources) resources.Resources {
	return room.Filter(func(item resources.Resource) bool {
		return item.AllocatableTo(st.Role.Name) && st.Lacks(ag, item) == 0
	})
}

// UsableFor is Usable for a request's task, which may borrow what is reserved to others.
func (st *Seat) UsableFor(task *place.Task, ag *Agent, room resources.Resources) resources.Resources {
	if task.Borrower == "" {
		return st.Usable(ag, room)
	}
	return room.Filter(func(item resources.Resource) bool {
		mayHave := item.AllocatableTo(st.Role.Name) || ag.books.Lending.MayLend(item)
		return mayHave && st.Lacks(ag, item) == 0
	})
}

func (st *Seat) isUnused() bool {
	return !st.isSubscribed && st.offers.IsEmpty() && st.allocations.IsEmpty()
}

func (st *Seat) noteIfUnused() {
	if st.isUnused() {
		b := st.Books()
		b.unused.seats = append(b.unused.seats, st)
	}
}

func (st *Seat) dropIfUnused() {
	b, fw := st.Books(), st.Framework
	if !st.isUnused() || fw.seats[st.Role.Name] != st {
		return
	}
	delete(fw.seats, st.Role.Name)
	st.inRole.Remove()
	st.Role.countSeat(-1)
	b.Roles.seatBits.GiveBack(&st.bit)
	b.Roles.Standings.GiveBack(&st.Number)
	if !fw.isRegistered && len(fw.seats) == 0 {
		b.Frameworks.byName.Delete(fw.ID)
	}
}

// subscribe starts a subscription, or changes one.
func (st *Seat) subscribe(sub Subscription) {
	var earlier *Subscription
	if st.isSubscribed {
		earlier = new(st.subscription)
	}
	st.isSubscribed, st.subscription = true, sub
	// What the seat takes of an agent may have grown beyond what it refused.
	for r := range st.refusals.All() {
		r.agent.Refusals.set.Forget(st.inFilters())
	}
	st.Books().watcher.Subscribed(st, earlier)
}

func (st *Seat) unsubscribe(cause Cause) {
	st.Books().watcher.Unsubscribing(st)
	RescindAll(st.offers.Members(), cause)
	st.dropRefusals()
	st.hasDeclined = false
	st.isSubscribed, st.isSuppressed, st.subscription = false, false, Subscription{}
	st.updateListening()
	st.noteIfUnused()
}

// SetSuppressed stops offers to the seat, or lets them go on. Its offers and filters stay.
func (st *Seat) SetSuppressed(isSuppressed bool) {
	st.isSuppressed = isSuppressed
	st.updateListening()
}

func (st *Seat) revive() {
	st.isSuppressed, st.hasDeclined = false, false
	st.Books().watcher.Revived(st)
	st.dropRefusals()
	endInverseRefusals(&st.Framework.inverses)
	st.updateListening()
}

// updateListening must follow every change to what makes a seat listen. The fair order has
// only the seats that listen for plain offers. The planner keeps those with requests.
func (st *Seat) updateListening() {
	b := st.Books()
	if st.isAwake != st.WouldListen() {
		st.isAwake = st.WouldListen()
		st.hasDeclined = false
		b.watcher.AttentionChanged(st)
	}
	isListening := st.isAwake && !st.subscription.OnRequest
	if st.Revocable != nil {
		b.RevocableOrder.SetListening(st.Revocable, isListening && st.subscription.Capabilities.Has(Revocable))
	}
	if isListening != st.IsListening() {
		b.Order.SetListening(&st.Node, isListening)
		st.Role.updateWanted()
		b.watcher.ListeningChanged(st)
	}
}
