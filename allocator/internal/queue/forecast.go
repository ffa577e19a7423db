package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// Pool is resources that requests wait for, as one sum: those of some agents, or what a limit allows.
// Jobs draw on it strictly in order, and each runs to its limit. A copy of one that no job has drawn on is a pool
// of its own.
type Pool struct {
	// Names has something of each name that the pool bounds.
	Names resources.Quantities
	Free  resources.Quantities
	// Now is the present, and then when the last job has started.
	Now time.Duration
	// Returns is what comes back from the tasks that run. Each list is in order of time. Pools may share them.
	Returns [2][]Return
	// ofJobs is what comes back from the jobs that have drawn on it, in order of time.
	ofJobs []Return
}

// Return is resources that come free at a time.
type Return struct {
	At     time.Duration
	Amount resources.Quantities
}

// SortReturns sorts in place, in order of time.
func SortReturns(returns []Return) []Return {
	slices.SortFunc(returns, func(a, b Return) int { return cmp.Compare(a.At, b.At) })
	return returns
}

// Job is tasks that start together.
type Job struct {
	Needs resources.Quantities
	// Limit may be place.Never.
	Limit time.Duration
}

// Start returns when the next job starts. It is place.Never once some job has had to wait for one without a limit.
func (p *Pool) Start(job Job) time.Duration {
	needs := amounts.InNamesOf(job.Needs, p.Names)
	for p.Now != place.Never && !p.Free.Contains(needs) {
		next := p.takeNextReturn()
		p.Now = max(p.Now, next.At)
		p.Free = p.Free.Add(next.Amount)
	}
	p.Free = p.Free.Sub(needs)
	if !needs.IsEmpty() && job.Limit < place.Never-p.Now {
		p.expect(Return{p.Now + job.Limit, needs})
	}
	return p.Now
}

// takeNextReturn returns one at place.Never if none is left.
func (p *Pool) takeNextReturn() Return {
	first := &p.ofJobs
	for i := range p.Returns {
		if other := &p.Returns[i]; firstTime(*other) < firstTime(*first) {
			first = other
		}
	}
	if len(*first) == 0 {
		return Return{At: place.Never}
	}
	next := (*first)[0]
	*first = (*first)[1:]
	return next
}

func firstTime(returns []Return) time.Duration {
	if len(returns) == 0 {
		return place.Never
	}
	return returns[0].At
}

func (p *Pool) expect(r Return) {
	at, _ := slices.BinarySearchFunc(p.ofJobs, r.At, func(r Return, at time.Duration) int { return cmp.Compare(r.At, at) })
	p.ofJobs = slices.Insert(p.ofJobs, at, r)
}

// Behind returns the request that comes next in the same seat, and whether there is one.
func (e *Entry[H, R]) Behind() (request R, isAny bool) {
	if next := e.node.Next(); next != nil {
		return next.Value.request, true
	}
	return request, false
}
