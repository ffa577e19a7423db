package books

import (
	"time"

	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/resources"
)

// Acceptance is the outcome of an accept's operations, which have been tried and have all succeeded.
type Acceptance struct {
	Agent  *Agent
	Seat   *Seat
	Offers []*Offer
	// Offered is the sum of the offers, and Left is what the operations leave.
	Offered, Left resources.Resources
	// Borrowed is the firm resources behind what is lent in Left.
	Borrowed resources.Resources
	// Total is what the agent will have. It is another than now only if IsConverted.
	Total       resources.Resources
	IsConverted bool
	Launches    []Launch
}

// CarryOut ends the offers and books the outcome. What was offered and is left is refused for a time, which may be zero.
func (a *Acceptance) CarryOut(hasOperations bool, refusal time.Duration) {
	st, ag, b := a.Seat, a.Agent, a.Agent.books
	ag.Freeze()
	for _, o := range a.Offers {
		o.end(0)
	}
	st.bookLaunches(ag, a.Launches)
	if a.IsConverted {
		ag.SetTotal(a.Total)
	} else {
		ag.Thaw(items.Behind(a.Left, a.Borrowed), resources.Resources{})
	}
	if hasOperations {
		b.Counts.Accepts += uint64(len(a.Offers))
	} else {
		b.Counts.Declines += uint64(len(a.Offers))
		st.leftUnused(ag)
	}
	if len(a.Launches) > 0 {
		st.Launched(len(a.Launches))
		ag.StartRound()
	}
	if refusal > 0 {
		// What the operations made, such as a reservation, was not refused and is offered next.
		st.refuse(ag, a.Left.Intersect(a.Offered), refusal)
	}
}

// Decline ends the offer, and refuses its resources for a time, which may be zero.
func (o *Offer) Decline(refusal time.Duration) {
	st, ag, offered := o.Seat, o.Agent, o.resources
	o.end(0)
	ag.books.Counts.Declines++
	st.leftUnused(ag)
	st.refuse(ag, offered, refusal)
}

// leftUnused notes that the seat has launched nothing on an offer.
func (st *Seat) leftUnused(ag *Agent) {
	st.hasDeclined = true
	st.takeTurn(ag)
}

// Launched must follow the allocations of each accept or claim.
func (st *Seat) Launched(tasks int) {
	b := st.Books()
	b.Counts.Launches += uint64(tasks)
	st.hasDeclined = false
	b.watcher.Used(st)
}
