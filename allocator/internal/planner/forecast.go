package planner

import (
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// Forecast estimates when waiting requests will start, if every task runs to its time limit and no other request
// comes.
//
// All starts are put in one order. A request starts once its own agents are ready, and each pool that it
// draws on has had enough for it and for all that are ahead. A pool is played through once for all requests.
//
// It may be kept while events come. It then still answers, by what it has noted earlier.
type Forecast struct {
	*Planner
	kinds        map[kind][]*Kind
	starts       []expectedStart
	firstStartOf map[*job.Request]int // in starts

	roomPools   map[roomKey]*pool
	quotaPools  map[quotaKey][]*pool
	poolsOf     map[poolOwner][]*pool
	rooms       map[access]queue.Pool
	returnsOf   map[*books.Role][]queue.Return
	openReturns map[bool][]queue.Return // for a task that is recallable, and for one that is not
	readiness   readiness
}

// NewForecast returns one for all requests.
func (p *Planner) NewForecast() *Forecast { return p.forecastUpTo(nil) }

// EstimateStart is Forecast.StartOf for one request alone.
func (p *Planner) EstimateStart(r *job.Request) time.Duration {
	f := p.forecastUpTo(r)
	return f.StartOf(r, f.KindOf(r))
}

func (p *Planner) forecastUpTo(last *job.Request) *Forecast {
	f := p.emptyForecast()
	f.readiness.init(f)
	f.expectStarts(last)
	return f
}

// emptyForecast returns one that expects no start, and can tell only of pools.
func (p *Planner) emptyForecast() *Forecast {
	return &Forecast{
		Planner: p, kinds: map[kind][]*Kind{}, firstStartOf: map[*job.Request]int{}, poolsOf: map[poolOwner][]*pool{},
		roomPools: map[roomKey]*pool{}, quotaPools: map[quotaKey][]*pool{}, rooms: map[access]queue.Pool{},
		returnsOf: map[*books.Role][]queue.Return{}, openReturns: map[bool][]queue.Return{},
	}
}

// StartOf returns deadline.Never unless time limits say when a request of some kind starts.
func (f *Forecast) StartOf(r *job.Request, k *Kind) time.Duration {
	if f.IsBarredByGuarantee(r) {
		return deadline.Never // as no pool stands for what may be protected
	}
	if b := f.Plans.Calendar.OfRequest(r); b != nil && f.books.Now() < b.Start {
		return b.Start
	}
	if f.Plans.Has(r) {
		return f.startByPlan(r)
	}
	turn, isInSight := f.firstStartOf[r]
	if !isInSight {
		return deadline.Never
	}
	start := f.roomPoolOf(r).startAt(turn, f.starts)
	for _, quota := range f.quotaPoolsOf(r) {
		start = max(start, quota.startAt(turn, f.starts))
	}
	if start == deadline.Never {
		return start
	}
	return f.readiness.firstFrom(start, r, k)
}

// startByPlan is for a request that has room kept, and so waits for nobody ahead of it.
func (f *Forecast) startByPlan(r *job.Request) time.Duration {
	var a attempt
	plan := f.Plans.Of(r)[0]
	switch {
	case !f.Possible.Has(r):
		return deadline.Never
	case a.begin(f.Planner, r, Round{Line: Firm, IgnoresTurns: true}) && a.fits():
		return f.books.Now()
	case plan.Evicts:
		return deadline.Never // that is up to the host
	}
	start := max(plan.ReadyAt, f.quotaReadyAt(r, plan.PlainCharge()))
	if plan.IsClosedAt(start) {
		return deadline.Never // until it has moved, at its next review
	}
	return start
}

// quotaReadyAt returns when a request will have the quota for its next start, on the models of some charge,
// if no other takes any first.
func (f *Forecast) quotaReadyAt(r *job.Request, charge resources.Quantities) time.Duration {
	return f.readyIn(f.quotaPoolsOf(r), r, charge)
}

// readyIn is quotaReadyAt for some of the request's pools.
func (f *Forecast) readyIn(pools []*pool, r *job.Request, charge resources.Quantities) time.Duration {
	start, next := f.books.Now(), startOf(r).Job
	next.Needs = next.Needs.Max(amounts.Models(charge))
	for _, quota := range pools {
		untouched := quota.untouched
		start = max(start, untouched.Start(next))
	}
	return start
}
