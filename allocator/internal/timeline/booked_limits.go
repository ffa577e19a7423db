package timeline

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/resources"
)

// This file is the rule for what bookings keep of their roles' limits.

// Limiters yields those that have limits, of a role and its ancestors. The role may be nil.
func Limiters(r *books.Role) iter.Seq[*books.Role] {
	return func(yield func(*books.Role) bool) {
		for above := r; above != nil; above = above.Parent {
			if !above.Account.Quota().Limits.IsEmpty() && !yield(above) {
				return
			}
		}
	}
}

// leaveBooked narrows a taker's budget by what the limits of its role keep for bookings.
func (c *Calendar) leaveBooked(budget *ledger.Budget, t *Taker) {
	if c.IsEmpty() {
		return
	}
	left := c.LimitsBesideBookings(t.Role).Min(c.limitsIfProtected(t))
	budget.Amount, budget.Entitled = left.Clamp(budget.Amount), left.Clamp(budget.Entitled)
}

// LimitsBesideBookings returns what is left of those limits on a role that keep anything for bookings now.
func (c *Calendar) LimitsBesideBookings(r *books.Role) (left resources.Limits) {
	for limiter := range Limiters(r) {
		if wanted := c.WantedUnder(limiter, anyBooking); !wanted.IsEmpty() {
			left = left.Min(limiter.Account.UnusedLimits().Sub(wanted))
		}
	}
	return left
}

// LimitsIfProtected returns what limits leave to a protected request, beside the bookings that it would stay into.
// No victim adds to that.
func (c *Calendar) LimitsIfProtected(r *job.Request) resources.Limits {
	return c.limitsIfProtected(new(ForRequest(r)))
}

// limitsIfProtected has no limits for a taker that is not.
func (c *Calendar) limitsIfProtected(t *Taker) (left resources.Limits) {
	if t.Request == nil || !t.Request.Protected || c.IsEmpty() {
		return left
	}
	own := c.OfRequest(t.Request)
	for limiter := range Limiters(t.Role) {
		var most resources.Quantities
		for _, peak := range c.PeaksUnder(limiter) {
			if c.WouldStayInto(t, peak.Last()) && (own == nil || own.Precedes(&peak.Last().BookingSpec)) {
				most = most.Max(peak.Charge)
			}
		}
		account := limiter.Account
		left = left.Min(account.Quota().Limits.Sub(account.Charged(ledger.Protected).Add(most)))
	}
	return left
}

// QuotaPeak is what a booking, and the earlier ones that it overlaps, cost in quota.
type QuotaPeak struct {
	// Bookings are by start.
	Bookings []*Booking
	Charge   resources.Quantities
}

// Last returns the booking that it is the peak of.
func (p QuotaPeak) Last() *Booking { return p.Bookings[len(p.Bookings)-1] }

// PeaksUnder returns one for each booking of a role and its descendants, by start. The caller must not change them.
func (c *Calendar) PeaksUnder(limiter *books.Role) []QuotaPeak {
	peaks, isKnown := c.peaksUnder[limiter.Name]
	if isKnown {
		return peaks
	}
	var running []*Booking
	for _, b := range c.byStart {
		if !resources.RoleWithin(b.Role, limiter.Name) {
			continue
		}
		running = slices.DeleteFunc(running, func(other *Booking) bool { return other.Precedes(&b.BookingSpec) })
		running = append(running, b)
		peak := QuotaPeak{Bookings: slices.Clone(running)}
		for _, other := range running {
			peak.Charge = peak.Charge.Add(ChargeOf(other.rooms))
		}
		peaks = append(peaks, peak)
	}
	c.peaksUnder[limiter.Name] = peaks
	return peaks
}

// WantedUnder returns what a role's limits keep for some of its bookings, and of those below it.
func (c *Calendar) WantedUnder(limiter *books.Role, counts func(*Booking) bool) (wanted resources.Quantities) {
	for _, b := range c.live {
		if resources.RoleWithin(b.Role, limiter.Name) && counts(b) {
			wanted = wanted.Add(b.Wanted)
		}
	}
	return wanted
}

// LimitsIn returns what limits leave to a request in its booking. Of other bookings, only those keep any that follow
// it and that its tasks would run into, and those that overlap one of these.
func (c *Calendar) LimitsIn(b *Booking, t *Taker) resources.Limits {
	runInto := slices.DeleteFunc(slices.Clone(c.live), func(next *Booking) bool {
		return !b.Precedes(&next.BookingSpec) || t.endsBy(next.Start, c.books.Now())
	})
	keepsAny := func(other *Booking) bool {
		overlaps := func(next *Booking) bool { return next.Overlaps(&other.BookingSpec) }
		return other != b && slices.ContainsFunc(runInto, overlaps)
	}
	left := c.limitsIfProtected(t)
	for limiter := range Limiters(t.Role) {
		left = left.Min(limiter.Account.UnusedLimits().Sub(c.WantedUnder(limiter, keepsAny)))
	}
	return left
}

// LimitsBelow returns what is left to a role of the limits below the booking's own role, such as one user's in a team.
// The booking was not checked against those, so it promises nothing under them and has nobody recalled for them.
func (b *Booking) LimitsBelow(r *books.Role) (left resources.Limits) {
	for ; r != nil && r.Name != b.Role && resources.RoleWithin(r.Name, b.Role); r = r.Parent {
		left = left.Min(r.Account.UnusedLimits())
	}
	return left
}

// ChargeBookings changes a ledger as if the roles of bookings used the room that is kept for those.
// Searches for victims go by that, so that a role cannot have its guarantee twice.
func (c *Calendar) ChargeBookings(trial *ledger.Trial) {
	for _, b := range c.live {
		if r := c.books.Roles.Nearest(b.Role); r != nil && !b.Wanted.IsEmpty() {
			trial.Take(r.Account, ledger.Allocated, b.Wanted, b.Wanted)
		}
	}
}
