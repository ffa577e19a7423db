package planner

import (
	"iter"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// This file says which pools a request draws on: one of room, and one for each bound that quota sets.

// pool is a queue.Pool, played as far through the order of starts as it has been asked.
type pool struct {
	untouched, played queue.Pool
	drawsOnIt         func(*expectedStart) bool
	// next is the first turn that has not been played. Turns are those before it that have drawn on it, each with a time.
	next  int
	turns []int
	times []time.Duration
}

func newPool(untouched queue.Pool, drawsOnIt func(*expectedStart) bool) *pool {
	return &pool{untouched: untouched, played: untouched, drawsOnIt: drawsOnIt}
}

// startAt returns when the pool has enough for the start with some turn in the order.
func (p *pool) startAt(turn int, starts []expectedStart) time.Duration {
	for ; p.next <= turn; p.next++ {
		if start := &starts[p.next]; p.drawsOnIt(start) {
			p.turns = append(p.turns, p.next)
			p.times = append(p.times, p.played.Start(start.Job))
		}
	}
	if i, hasDrawn := slices.BinarySearch(p.turns, turn); hasDrawn {
		return p.times[i]
	}
	return deadline.Never // the request has been changed since the order was noted
}

// access is all that decides which resources a request may use. Most seats have the same.
type access struct {
	class                 *queue.Class[*job.Request]
	capabilities          books.Capabilities
	mayBorrowReservations bool
	// seat is nil unless it has constraints of its own, or there are reservations in its tree of roles.
	seat *books.Seat
}

func (p *Planner) accessOf(r *job.Request) access {
	sub := r.Seat.Subscription()
	may := access{class: r.Class, capabilities: sub.Capabilities}
	may.mayBorrowReservations = r.IsRecallable() && p.MayLendReservations()
	if !sub.Constraints.IsEmpty() || p.reserved.isInTree(r.Role()) {
		may.seat = r.Seat
	}
	return may
}

type roomKey struct {
	access
	names string // that the request needs
}

// roomPoolOf takes the agents that a request may use as one pool. Requests with other constraints are taken to go
// elsewhere.
func (f *Forecast) roomPoolOf(r *job.Request) *pool {
	key, needs := roomKey{access: f.accessOf(r)}, r.Needs()
	for name := range needs.All() {
		key.names += name + ";"
	}
	if f.roomPools[key] == nil {
		room, isKnown := f.rooms[key.access]
		if !isKnown {
			room = f.measureRoomOf(r)
			f.rooms[key.access] = room
		}
		room.Names = needs
		class := r.Class
		f.roomPools[key] = newPool(room, func(start *expectedStart) bool { return class == nil || start.class == class })
	}
	return f.roomPools[key]
}

func (f *Forecast) measureRoomOf(r *job.Request) queue.Pool {
	room, task := queue.Pool{Now: f.books.Now()}, r.Lead().BorrowingTask(false)
	var returns []queue.Return
	for _, ag := range f.Agents.allowedFor(r) {
		room.Free = room.Free.Add(r.Seat.UsableFor(&task, ag, ag.Free().Resources).Counts())
		returns = f.appendReturns(returns, ag.Allocations(), ag.Offers())
	}
	room.Returns[0] = queue.SortReturns(returns)
	return room
}

type quotaKey struct {
	role  *books.Role
	reach ledger.Reach
}

// quotaPoolsOf takes each limit over a request's role as a pool, and all that is not kept for others' guarantees
// as one more.
func (f *Forecast) quotaPoolsOf(r *job.Request) []*pool {
	key := quotaKey{r.Role(), r.Reach()}
	pools, isKnown := f.quotaPools[key]
	if isKnown {
		return pools
	}
	pools = f.poolsUnderLimits(r, func(allowance resources.Limits) bool { return !allowance.IsEmpty() })
	if !f.books.Ledger.Guaranteed().IsEmpty() {
		pools = append(pools, f.poolBesideGuarantees(r))
	}
	f.quotaPools[key] = pools
	return pools
}

// poolsUnderLimits returns one for each role over a request whose allowance passes a test.
func (f *Forecast) poolsUnderLimits(r *job.Request, counts func(resources.Limits) bool) (pools []*pool) {
	for limiter := r.Role(); limiter != nil; limiter = limiter.Parent {
		if allowance := r.Role().Account.AllowanceUnder(limiter.Account, r.Reach()); counts(allowance) {
			pools = append(pools, f.poolUnder(limiter, allowance))
		}
	}
	return pools
}

func (f *Forecast) poolUnder(limiter *books.Role, allowance resources.Limits) *pool {
	under := queue.Pool{Now: f.books.Now()}
	for name, allowed := range allowance.All() {
		under.Names = under.Names.With(name, 1)
		under.Free = under.Free.With(name, allowed)
	}
	under.Returns[0] = f.returnsWithin(limiter)
	return f.share(poolOwner{role: limiter, isLimit: true}, under, func(start *expectedStart) bool {
		return start.role.Top == limiter.Top && start.role.IsWithin(limiter)
	})
}

func (f *Forecast) poolBesideGuarantees(r *job.Request) *pool {
	top, isRecallable := r.Role().Top, r.IsRecallable()
	var budget ledger.Budget
	r.Role().Account.FillBudgetBeforeLimits(&budget, r.Reach())
	beside := queue.Pool{Names: f.books.Ledger.Guaranteed(), Now: f.books.Now()}
	beside.Free = budget.Amount.Add(f.reserved.inReachOf(top))
	for other := range f.books.Roles.Top() {
		if other != top && isRecallable && lendsAll(other) {
			beside.Free = beside.Free.Add(f.reserved.inReachOf(other))
		}
	}
	beside.Returns[0] = f.returnsOpenTo(isRecallable)
	if !givesBackTo(top, isRecallable) {
		beside.Returns[1] = f.returnsWithin(top)
	}
	owner := poolOwner{role: top, isRecallable: isRecallable}
	return f.share(owner, beside, func(start *expectedStart) bool { return start.role.Top == top })
}

// poolOwner says who draws on a pool of quota, and what comes back to it.
type poolOwner struct {
	role                  *books.Role
	isLimit, isRecallable bool
}

// share returns one pool for all the roles below an owner that it leaves the same.
func (f *Forecast) share(owner poolOwner, quota queue.Pool, drawsOnIt func(*expectedStart) bool) *pool {
	for _, known := range f.poolsOf[owner] {
		if known.untouched.Free.Equal(quota.Free) && known.untouched.Names.Equal(quota.Names) {
			return known
		}
	}
	made := newPool(quota, drawsOnIt)
	f.poolsOf[owner] = appendRecent(f.poolsOf[owner], made)
	return made
}

func lendsAll(top *books.Role) bool {
	return top.Account.Quota().Lends.IsEmpty() && !top.Branch.IsListening()
}

// givesBackTo reports whether others' tasks may have what those of a top-level role leave.
func givesBackTo(top *books.Role, areRecallable bool) bool {
	return top.Account.Quota().Guarantees.IsEmpty() || areRecallable && lendsAll(top)
}

// returnsOpenTo returns what comes back that a task of any role may have.
func (f *Forecast) returnsOpenTo(isRecallable bool) []queue.Return {
	returns, isKnown := f.openReturns[isRecallable]
	if isKnown {
		return returns
	}
	for top := range f.books.Roles.Top() {
		if givesBackTo(top, isRecallable) {
			returns = f.appendReturnsWithin(returns, top)
		}
	}
	f.openReturns[isRecallable] = queue.SortReturns(returns)
	return returns
}

// returnsWithin returns what comes back from a role and those below it.
func (f *Forecast) returnsWithin(r *books.Role) []queue.Return {
	if _, isKnown := f.returnsOf[r]; !isKnown {
		f.returnsOf[r] = queue.SortReturns(f.appendReturnsWithin(nil, r))
	}
	return f.returnsOf[r]
}

func (f *Forecast) appendReturnsWithin(returns []queue.Return, r *books.Role) []queue.Return {
	for st := range r.Seats() {
		returns = f.appendReturns(returns, st.Allocations(), st.Offers())
	}
	for child := range r.Children() {
		returns = f.appendReturnsWithin(returns, child)
	}
	return returns
}

func (f *Forecast) appendReturns(
	returns []queue.Return, running iter.Seq[*books.Allocation], offered iter.Seq[*books.Offer],
) []queue.Return {
	add := func(at time.Duration, held resources.Resources) {
		if at != deadline.Never {
			returns = append(returns, queue.Return{At: at, Amount: held.Counts().Max(amounts.WithModels(held))})
		}
	}
	for al := range running {
		add(al.End(), al.Booked())
	}
	for o := range offered {
		add(expectedEnd(o, f.books.Now()), o.Booked())
	}
	return returns
}
