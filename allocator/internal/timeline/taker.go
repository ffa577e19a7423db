package timeline

import (
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/resources"
)

// Taker is who wants room.
type Taker struct {
	// Role is nil for one that stands for any role. Request is nil for a plain offer or a claim.
	Role    *books.Role
	Request *job.Request
	// IsUnplanned says that its request's plans are for other tasks, so that their room is kept from it too.
	IsUnplanned bool
	// Limit is how long it would keep the room, or deadline.Never.
	Limit time.Duration
	Means Means
	// IsAssured says that it is within its role's guarantee, which only the holds of other guarantees stand against.
	IsAssured bool
	// IsBorrowing says that it would give the room back when a guarantee needs it.
	IsBorrowing bool
	// MayBeRecalled says that it would give the room back to a booking that lends it.
	MayBeRecalled bool
	// IsGuest says that it would give the room back, at little loss, when the request of any hold can start.
	IsGuest bool
	// Priority is that of its request.
	Priority int
	// Charge is what it would cost in quota. It is empty if that is not known.
	Charge resources.Quantities
	// Spares is a hold that does not yield to its guarantee, or nil.
	Spares *Plan
	// Served, for ByEviction, has the requests that the same search has found a plan for, in place of their holds.
	Served map[*job.Request]bool
}

// Means is how a taker would come by its room.
type Means uint8

// The means.
const (
	ByFreeRoom Means = iota // it starts now
	ByRecall                // it has loans recalled, which happens at once
	ByEviction              // it has victims named on any ground
)

// Anybody returns a taker that has no standing with any plan.
func Anybody() Taker { return Taker{Limit: deadline.Never} }

// ForRole returns the taker of a plain offer or a claim with no time limit.
func ForRole(r *books.Role) Taker { return Taker{Role: r, Limit: deadline.Never} }

// ForRequest returns the taker of a request's next start, which claims no guarantee.
func ForRequest(r *job.Request) Taker {
	return Taker{Role: r.Role(), Request: r, Limit: r.Limit(), Priority: r.Priority}
}

// owns reports whether a plan is for the taker.
func (t *Taker) owns(pl *Plan) bool {
	return t.Request != nil && pl.Request == t.Request && !t.IsUnplanned
}

// endsBy reports whether a taker that starts now would be gone by some time.
func (t *Taker) endsBy(at, now time.Duration) bool { return t.Limit <= at-now }

// OwnPlanOn returns the highest of the taker's plans with room on an agent, or nil.
func (tl *Timeline) OwnPlanOn(ag *books.Agent, t *Taker) (own *Plan) {
	for _, pt := range tl.On(ag) {
		pl := pt.Plan
		if isOwn := t.owns(pl) && !pl.hasEnded; isOwn && (own == nil || pl.Outranks(own)) {
			own = pl
		}
	}
	return own
}

// InTheWay returns the first of another's plans on an agent.
// If there is none, what is kept is quota, and it returns the oldest anywhere.
func (tl *Timeline) InTheWay(ag *books.Agent, t *Taker) *Plan {
	for _, pt := range tl.On(ag) {
		if !t.owns(pt.Plan) {
			return pt.Plan
		}
	}
	if oldest, found := tl.evicting.Min(); found {
		return oldest
	}
	return tl.oldestHold()
}
