package job

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/domain"
)

// Request is the tasks that a seat has asked for under one id.
type Request struct {
	ID string
	*Template
	Job
	Seat *books.Seat
	// History is nil if the request is only imagined, or is a cancelled one from an old snapshot.
	History *History
	// Number is zero once the request is no longer kept.
	Number index.Number
	// Class is nil without constraints.
	Class *queue.Class[*Request]

	all                             *Requests
	isCancelled                     bool
	onSeat, inClass, whileExpecting list.Link[*Request]
	set                             *Set // nil unless it has one
	inSets                          []list.Link[*Request]
	progress                        []partProgress // for each of its parts

	// These are for a gang: the offers that it is in, and whether it is listed as broken.
	offers          []uint64
	isToBeWithdrawn bool
}

// Spec returns a copy of what it is for.
func (r *Request) Spec() *Spec { return &Spec{r.ID, *r.Template} }

// Of returns the request that a placement is for.
func Of(placed *books.Placement) *Request { return placed.Request.(*Request) }

// Key implements books.Request.
func (r *Request) Key() string { return r.ID }

// Role returns that of its seat.
func (r *Request) Role() *books.Role { return r.Seat.Role }

// IsCancelled reports whether it has been withdrawn or replaced. It may still have tasks on offer.
func (r *Request) IsCancelled() bool { return r.isCancelled }

// Order returns its place among its seat's requests.
func (r *Request) Order() tree.Key { return r.Job.Key(r.Priority) }

// PriorityInLine returns the priority that goes before fair order. That is zero outside a listed scope.
// It never rises along a seat's Order, as a search of a line relies on that.
func (r *Request) PriorityInLine() int {
	switch {
	case !r.Role().Scope.IsListed:
		return 0
	case r.IsReplacing():
		return math.MaxInt
	}
	return r.Priority
}

// GoesBefore reports whether it is served before another request whatever the shares.
func (r *Request) GoesBefore(other *Request) bool {
	return r.Role().Scope == other.Role().Scope && r.PriorityInLine() > other.PriorityInLine()
}

// IsAheadOf compares two requests of one seat.
func (r *Request) IsAheadOf(other *Request) bool {
	mine, theirs := r.Order(), other.Order()
	return mine.Before(&theirs)
}

// Limit returns the longest that each task runs, or deadline.Never.
func (r *Request) Limit() time.Duration { return deadline.OrNever(r.TimeLimit) }

// HasSameTasks reports whether two requests are of one seat, and differ at most in their priority and count.
func (r *Request) HasSameTasks(other *Request) bool {
	return r.Seat == other.Seat && r.hasSameTasks(other.Template)
}

// NeedsAllOf reports whether r cannot start wherever other cannot.
func (r *Request) NeedsAllOf(other *Request) bool {
	hasNoMoreAgents := r.Seat == other.Seat && r.Class == other.Class
	if !hasNoMoreAgents || r.AtOnce() < other.AtOnce() {
		return false
	}
	isNoFreer := (!other.HasRules() || r.isBoundAs(other)) && (!other.Protected || r.Protected)
	return isNoFreer && r.HasSameNeeds(other.Template) && r.hasSameStart(other)
}

// isBoundAs reports whether the rules of two requests allow them the same, as both are gangs that have their sets to themselves.
func (r *Request) isBoundAs(other *Request) bool {
	areLikeGangs := r.StartsAsGang() && other.StartsAsGang() && r.AtOnce() == other.AtOnce()
	return areLikeGangs && slices.Equal(r.Rules, other.Rules) && r.set.hasOnly(r) && other.set.hasOnly(other)
}

// TakesRevocable reports whether it may run on revocable resources.
func (r *Request) TakesRevocable() bool {
	return r.Revocable && !r.IsBooked() && r.Seat.Subscription().Capabilities.Has(books.Revocable)
}

// IsRecallable reports whether its tasks will be, and so may borrow.
func (r *Request) IsRecallable() bool {
	return r.Revocable && !r.IsBooked() && r.Seat.Subscription().MayBorrow
}

// cheapLoss is the most time that a guest may have at stake, as History.Weigh counts it.
const cheapLoss = 2 * time.Hour

// MayBeGuest reports whether its tasks may start in held room, as they can give that back cheaply.
func (r *Request) MayBeGuest() bool {
	if r.SaveEvery == 0 || !r.IsRecallable() || !r.all.books.Settings.PreemptForFairShare {
		return false
	}
	return r.History.Weigh(r.SaveEvery.Seconds()+r.RestartCost.Seconds()) <= cheapLoss.Seconds()
}

// IsHostOf reports whether a task is a guest that would give way to it. That has started in held room after this
// request first had some, and has no higher priority and no guarantee to set against it.
func (r *Request) IsHostOf(al *books.Allocation) bool {
	if !queue.GuestGivesWay(al.Run().GuestOf, r.HeldSince) || al.MustStay() || al.IsHung() {
		return false
	}
	outranks := al.Seat.Role.Scope == r.Role().Scope && al.Terms().Priority > r.Priority
	return !outranks && !al.IsShieldedFrom(r.Role(), r.Charge())
}

// KeepsOthersAway reports whether it has a rule by which its plans bar another set from some agents.
func (r *Request) KeepsOthersAway() bool {
	for rule := range r.EachRule {
		if rule.Kind == domain.AwayFrom {
			return true
		}
	}
	return false
}

// Gathering returns what its tasks, or else those of a part, must be together in, or else would like to be, or else nothing.
func (r *Request) Gathering() (over domain.Subject, isRequired bool) {
	for rule := range r.EachRule {
		switch rule.Kind {
		case domain.Together:
			return rule.Over, true
		case domain.PreferTogether:
			over = cmp.Or(over, rule.Over)
		default:
		}
	}
	return over, false
}

// Reach returns what the budget of its tasks may draw on.
func (r *Request) Reach() ledger.Reach {
	if r.IsRecallable() {
		return ledger.Borrowing
	}
	return ledger.Firm
}

// AgentsIn returns the agents of an index, less some that its constraints rule out.
func (r *Request) AgentsIn(agents *place.Index[*books.Agent]) place.Agents[*books.Agent] {
	if r.Class != nil && r.Class.Anchor.On != "" {
		return agents.Where(r.Class.Anchor.On, r.Class.Anchor.Value)
	}
	return agents.All()
}

// Place puts one of its tasks in an offer. TakeWaiting goes with it, unless the offer is being restored.
func (r *Request) Place(o *books.Offer, placed books.Placement) {
	placed.Request, placed.IsProtected = r, r.Protected
	r.countOffered(placed.Part, +1)
	o.Place(placed)
	r.set.count(spot{o.Agent, placed.Part}, offeredTask, +1)
	if r.Gang && (len(r.offers) == 0 || r.offers[len(r.offers)-1] != o.ID) {
		r.offers = append(r.offers, o.ID)
	}
}

// TakeWaiting is for a task of a part that has been put in an offer.
func (r *Request) TakeWaiting(part string) {
	r.AddWaiting(part, -1)
	if r.IsReplacing() {
		r.replacing = r.replacing[1:]
	}
}

func (r *Request) countOffered(part string, change int) {
	r.countTasks(0, change)
	if i := r.indexOf(part); i >= 0 {
		r.progress[i].offered += change
	}
}

// Unplace is for a task whose offer on an agent has ended. It reports whether the task must wait again.
func (r *Request) Unplace(ag *books.Agent, placed *books.Placement) (mustWait bool) {
	r.countOffered(placed.Part, -1)
	r.all.Gangs.touch(r.Seat.Framework, r.ID)
	r.set.count(spot{ag, placed.Part}, offeredTask, -1)
	if r.OnOffer() == 0 {
		r.offers = nil
	}
	if r.IsOver() && (r.isCancelled || placed.IsLaunched) {
		r.letGoOfHistory()
	}
	switch {
	case r.isCancelled && !placed.IsLaunched:
		r.set.countAway(-1)
	case r.isCancelled:
	case !placed.IsLaunched:
		r.all.noteIfBroken(r)
		return true
	case r.IsOver():
		r.all.forget(r)
	}
	return false
}
