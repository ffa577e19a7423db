package planner

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// maxForecast is how many starts and seats an estimate looks at, so that Explain does not grow with the backlog.
const maxForecast = 1000

// forecast estimates when a waiting request will start.
type forecast struct {
	*Planner
	request *job.Request
	// ahead is the starts that come before its own, which is the last.
	ahead []expectedStart
}

// expectedStart is one start of a request. They go in order of level: the share that its holder has by then.
type expectedStart struct {
	request *job.Request
	level   float64
}

// EstimateStart returns deadline.Never unless time limits say when a request starts, if no other comes.
// That is once its own agents are ready, and all that is ahead of it has had room and quota.
func (p *Planner) EstimateStart(r *job.Request) time.Duration {
	if !p.IsPossible(r) {
		return deadline.Never
	}
	var a attempt
	plans := p.Plans.Of(r)
	if a.begin(p, r, Round{Line: Firm, IgnoresTurns: true}) && len(plans) > 0 && a.fits() {
		return p.books.Now()
	}
	f := forecast{Planner: p, request: r}
	switch {
	case len(plans) > 0 && plans[0].Evicts:
		return deadline.Never // that is up to the host
	case len(plans) > 0:
		f.ahead = []expectedStart{{request: r}}
		return max(plans[0].ReadyAt, f.byQuota())
	case !f.findAhead():
		return deadline.Never
	}
	c := choice{request: r}
	if !p.Holds.choose(&c, nil, nil) {
		return deadline.Never
	}
	return max(c.readyAt, f.byRoom(), f.byQuota())
}

// findAhead reports false if the request is too far back.
func (f *forecast) findAhead() bool {
	own := f.request.Seat
	gains := f.addStarts(own, 0, 1, func(r *job.Request, _ float64) bool { return r != f.request })
	var seats int
	for s := range f.Lines.queues[Firm].Seats {
		if seats++; seats+len(f.ahead) > maxForecast {
			return false
		}
		if other := s.Value.Seat; other != own {
			mine, theirs := fair.Fork(&own.Node, &other.Node)
			// Levels are on the scale of the request's own seat, which starts at zero and has a weight of one.
			start := float64((f.books.ShareOf(theirs) - f.books.ShareOf(mine)) * mine.Weight())
			f.addStarts(other, start, mine.Weight()/theirs.Weight(), func(_ *job.Request, level float64) bool { return level < gains })
		}
	}
	slices.SortStableFunc(f.ahead, func(a, b expectedStart) int { return cmp.Compare(a.level, b.level) })
	f.ahead = append(f.ahead, expectedStart{request: f.request})
	return len(f.ahead) <= maxForecast
}

// addStarts adds those of a seat while they are ahead, and returns the level that it has reached.
func (f *forecast) addStarts(st *books.Seat, level, pace float64, isAhead func(*job.Request, float64) bool) float64 {
	var looks int
	for r := range f.Lines.Waiting(st) {
		if looks++; looks > maxForecast || !isAhead(r, level) {
			break
		}
		if !f.IsPossible(r) {
			continue
		}
		size := r.Shape.Times(r.AtOnce()).DominantShare(f.books.Order.Total())
		for starts := r.Starts(); starts > 0 && isAhead(r, level) && len(f.ahead) <= maxForecast; starts-- {
			f.ahead = append(f.ahead, expectedStart{r, level})
			level += float64(size * pace)
		}
	}
	return level
}

// startIn returns when a pool has had enough for the last of the starts that draw on it.
func (f *forecast) startIn(pool *queue.Pool, drawsOnIt func(*job.Request) bool) time.Duration {
	var jobs []queue.Job
	for _, start := range f.ahead {
		if r := start.request; drawsOnIt(r) {
			jobs = append(jobs, queue.Job{Needs: r.Shape.Times(r.AtOnce()), Limit: r.Limit()})
		}
	}
	return pool.Forecast(f.books.Now(), jobs)
}

// byRoom takes the agents that the request may use as one pool. Requests with other constraints are taken to go elsewhere.
func (f *forecast) byRoom() time.Duration {
	own := f.request
	pool, task := queue.Pool{Names: own.Shape}, own.BorrowingTask(false)
	for ag := range f.books.Agents.ByArrival() {
		if ag.IsActive() && own.Allows(ag) {
			pool.Free = pool.Free.Add(own.Seat.UsableFor(&task, ag, ag.Free().Resources).Counts())
			f.addReturns(&pool, ag.Allocations(), ag.Offers())
		}
	}
	return f.startIn(&pool, func(r *job.Request) bool { return own.Class == nil || r.Class == own.Class })
}

// byQuota takes each limit over the request's role as a pool, and all that is not kept for others' guarantees as one more.
func (f *forecast) byQuota() time.Duration {
	own, start := f.request, f.books.Now()
	for limiter := own.Role(); limiter != nil; limiter = limiter.Parent {
		var pool queue.Pool
		for name, allowed := range own.Role().Account.AllowanceUnder(limiter.Account, own.Reach()).All() {
			pool.Names = pool.Names.With(name, 1)
			pool.Free = pool.Free.With(name, allowed)
		}
		if !pool.Names.IsEmpty() {
			f.addReturnsOf(&pool, limiter)
			start = max(start, f.startIn(&pool, func(r *job.Request) bool { return r.Role().IsWithin(limiter) }))
		}
	}
	if !f.books.Ledger.Guaranteed().IsEmpty() {
		start = max(start, f.byGuarantees())
	}
	return start
}

func (f *forecast) byGuarantees() time.Duration {
	own, top := f.request, f.request.Role().Top
	var budget ledger.Budget
	own.Role().Account.FillBudgetBeforeLimits(&budget, own.Reach())
	pool := queue.Pool{Names: f.books.Ledger.Guaranteed(), Free: budget.Amount.Add(f.reserved.inReachOf(top))}
	for r := range f.books.Roles.Top() {
		q := r.Account.Quota()
		lendsAll := q.Lends.IsEmpty() && !r.Branch.IsListening()
		mayBorrowAll := own.IsRecallable() && lendsAll
		if r == top || q.Guarantees.IsEmpty() || mayBorrowAll {
			f.addReturnsOf(&pool, r)
		}
		if mayBorrowAll && r != top {
			pool.Free = pool.Free.Add(f.reserved.inReachOf(r))
		}
	}
	return f.startIn(&pool, func(r *job.Request) bool { return r.Role().Top == top })
}

func (f *forecast) addReturnsOf(pool *queue.Pool, r *books.Role) {
	for st := range r.Seats() {
		f.addReturns(pool, st.Allocations(), st.Offers())
	}
	for child := range r.Children() {
		f.addReturnsOf(pool, child)
	}
}

func (f *forecast) addReturns(pool *queue.Pool, running iter.Seq[*books.Allocation], offered iter.Seq[*books.Offer]) {
	add := func(at time.Duration, held resources.Resources) {
		if at != deadline.Never {
			pool.Returns = append(pool.Returns, queue.Return{At: at, Amount: held.Counts()})
		}
	}
	for al := range running {
		add(al.End(), al.Booked())
	}
	for o := range offered {
		add(expectedEnd(o, f.books.Now()), o.Booked())
	}
}
