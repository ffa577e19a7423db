package allocator

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// maxForecast is how many starts and seats an estimate looks at, so that Explain does not grow with the backlog.
const maxForecast = 1000

// forecast estimates when a waiting request will start.
type forecast struct {
	planner *planner
	request *request
	// ahead is the starts that come before its own, which is the last.
	ahead []expectedStart
}

// expectedStart is one start of a request. They go in order of level: the share that its holder has by then.
type expectedStart struct {
	request *request
	level   float64
}

// estimateStart returns place.Never unless time limits say when a request starts, if no other comes.
// That is once its own agents are ready, and all that is ahead of it has had room and quota.
func (p *planner) estimateStart(r *request) time.Duration {
	if !p.isPossible(r) {
		return place.Never
	}
	var a attempt
	if a.begin(p, r, round{line: firmLine, ignoresTurns: true}) && len(r.plans) > 0 && a.fits() {
		return p.state.now
	}
	f := forecast{planner: p, request: r}
	switch {
	case len(r.plans) > 0 && r.plans[0].evicts:
		return place.Never // that is up to the host
	case len(r.plans) > 0:
		f.ahead = []expectedStart{{request: r}}
		return max(r.plans[0].readyAt, f.byQuota())
	case !f.findAhead():
		return place.Never
	}
	c := choice{request: r}
	if !p.choose(&c, nil, nil) {
		return place.Never
	}
	return max(c.readyAt, f.byRoom(), f.byQuota())
}

// findAhead reports false if the request is too far back.
func (f *forecast) findAhead() bool {
	p, own := f.planner, f.request.seat
	gains := f.addStarts(own, 0, 1, func(r *request, _ float64) bool { return r != f.request })
	var seats int
	for st := range p.lines[firmLine].Seats {
		if seats++; seats+len(f.ahead) > maxForecast {
			return false
		}
		if other := st.Value.seat; other != own {
			mine, theirs := fair.Fork(&own.node, &other.node)
			// Levels are on the scale of the request's own seat, which starts at zero and has a weight of one.
			start := float64((p.state.shareOf(theirs) - p.state.shareOf(mine)) * mine.Weight())
			f.addStarts(other, start, mine.Weight()/theirs.Weight(), func(_ *request, level float64) bool { return level < gains })
		}
	}
	slices.SortStableFunc(f.ahead, func(a, b expectedStart) int { return cmp.Compare(a.level, b.level) })
	f.ahead = append(f.ahead, expectedStart{request: f.request})
	return len(f.ahead) <= maxForecast
}

// addStarts adds those of a seat while they are ahead, and returns the level that it has reached.
func (f *forecast) addStarts(st *seat, level, pace float64, isAhead func(*request, float64) bool) float64 {
	p := f.planner
	var looks int
	for r := range st.waitingRequests {
		if looks++; looks > maxForecast || !isAhead(r, level) {
			break
		}
		size := r.Shape.Times(r.AtOnce()).DominantShare(p.state.order.Total())
		for starts := r.Starts(); starts > 0 && p.isPossible(r) && isAhead(r, level) && len(f.ahead) <= maxForecast; starts-- {
			f.ahead = append(f.ahead, expectedStart{r, level})
			level += float64(size * pace)
		}
	}
	return level
}

// jobs returns the starts that draw on a pool.
func (f *forecast) jobs(drawsOnIt func(*request) bool) (jobs []queue.Job) {
	for _, start := range f.ahead {
		if r := start.request; drawsOnIt(r) {
			jobs = append(jobs, queue.Job{Needs: r.Shape.Times(r.AtOnce()), Limit: orNever(r.TimeLimit)})
		}
	}
	return jobs
}

// byRoom takes the agents that the request may use as one pool. Requests with other constraints are taken to go elsewhere.
func (f *forecast) byRoom() time.Duration {
	s, own := f.planner.state, f.request
	pool, task := queue.Pool{Names: own.Shape}, own.borrowingTask(false)
	for ag := range s.arrivals.All() {
		if ag.active && own.allows(ag) {
			pool.Free = pool.Free.Add(s.usableFor(&task, own.seat, ag, ag.free.Resources).Counts())
			addReturns(&pool, s.now, ag.allocations.All(), ag.offers.All())
		}
	}
	return pool.Forecast(s.now, f.jobs(func(r *request) bool { return own.class == nil || r.class == own.class }))
}

// byQuota takes each limit over the request's role as a pool, and all that is not kept for others' guarantees as one more.
func (f *forecast) byQuota() time.Duration {
	s, own := f.planner.state, f.request
	start := s.now
	for limiter := own.seat.role; limiter != nil; limiter = limiter.parent {
		var pool queue.Pool
		for name, allowed := range own.seat.role.account.AllowanceUnder(limiter.account, own.reach()).All() {
			pool.Names = pool.Names.With(name, 1)
			pool.Free = pool.Free.With(name, allowed)
		}
		if !pool.Names.IsEmpty() {
			addReturnsOf(&pool, s.now, limiter)
			start = max(start, pool.Forecast(s.now, f.jobs(func(r *request) bool { return r.seat.role.isWithin(limiter) })))
		}
	}
	if !s.ledger.Guaranteed().IsEmpty() {
		start = max(start, f.byGuarantees())
	}
	return start
}

func (f *forecast) byGuarantees() time.Duration {
	s, own := f.planner.state, f.request
	top := own.seat.role.top
	var b ledger.Budget
	own.seat.role.account.FillBudgetBeforeLimits(&b, own.reach())
	pool := queue.Pool{Names: s.ledger.Guaranteed(), Free: b.Amount.Add(top.reservedInReach)}
	for r := range s.topRoles.All() {
		q := r.account.Quota()
		lendsAll := q.Lends.IsEmpty() && !r.branch.IsListening()
		mayBorrowAll := own.isRecallable() && lendsAll
		if r == top || q.Guarantees.IsEmpty() || mayBorrowAll {
			addReturnsOf(&pool, s.now, r)
		}
		if mayBorrowAll && r != top {
			pool.Free = pool.Free.Add(r.reservedInReach)
		}
	}
	return pool.Forecast(s.now, f.jobs(func(r *request) bool { return r.seat.role.top == top }))
}

func addReturnsOf(pool *queue.Pool, now time.Duration, r *role) {
	for st := range r.present.All() {
		addReturns(pool, now, st.allocations.All(), st.offers.All())
	}
	for child := range r.children.All() {
		addReturnsOf(pool, now, child)
	}
}

func addReturns(pool *queue.Pool, now time.Duration, allocations iter.Seq[*allocation], offers iter.Seq[*offer]) {
	add := func(at time.Duration, held resources.Resources) {
		if at != place.Never {
			pool.Returns = append(pool.Returns, queue.Return{At: at, Amount: held.Counts()})
		}
	}
	for al := range allocations {
		add(al.end(), al.booked())
	}
	for o := range offers {
		add(o.expectedEnd(now), o.booked())
	}
}
