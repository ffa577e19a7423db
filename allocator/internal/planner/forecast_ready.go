package planner

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// readiness says when a hold that began now would be ready. To choose its
// agents is most of what a forecast costs, so one choice answers for all seats that would make the same.
type readiness struct {
	*Planner
	known map[readinessKey][]likeReadiness
	// refusing is the agents on which any seat has a filter, or has had its turn.
	refusing []*books.Agent
	// hasRefused has the seats that have been looked for there.
	hasRefused map[*books.Seat]bool
}

type readinessKey struct {
	access
	size   place.Size
	atOnce int
}

// likeReadiness holds for the requests with the needs and rules of a spec, and as much quota to come.
type likeReadiness struct {
	spec    *job.Spec
	budget  resources.Quantities
	readyAt time.Duration
}

func (rd *readiness) init(p *Planner) {
	*rd = readiness{Planner: p, known: map[readinessKey][]likeReadiness{}, hasRefused: map[*books.Seat]bool{}}
	for ag := range p.books.Agents.Values() {
		if ag.Refusals.Len() > 0 {
			rd.refusing = append(rd.refusing, ag)
		}
	}
}

// of returns deadline.Never if no hold would be ready by the time limits.
func (rd *readiness) of(r *job.Request) time.Duration {
	if rd.isOneOff(r) {
		return rd.choose(r)
	}
	key, budget := readinessKey{rd.accessOf(r), r.Size, r.AtOnce()}, rd.budgetToCome(r)
	for _, like := range rd.known[key] {
		if like.budget.Equal(budget) && r.HasSameNeeds(like.spec) && slices.Equal(r.Rules, like.spec.Rules) {
			return like.readyAt
		}
	}
	readyAt := rd.choose(r)
	rd.known[key] = appendRecent(rd.known[key], likeReadiness{&r.Spec, budget, readyAt})
	return readyAt
}

func (rd *readiness) choose(r *job.Request) time.Duration {
	c := choice{request: r}
	if !rd.Holds.choose(&c, nil, nil) {
		return deadline.Never
	}
	return c.readyAt
}

// isOneOff reports whether the choice for a request rests on its own guests, sets, filters or limits on loans.
func (rd *readiness) isOneOff(r *job.Request) bool {
	if _, isKnown := rd.hasRefused[r.Seat]; !isKnown {
		hasRefusalOn := func(ag *books.Agent) bool { return ag.Refusals.HasAnyOf(r.Seat) }
		rd.hasRefused[r.Seat] = slices.ContainsFunc(rd.refusing, hasRefusalOn)
	}
	// A request is like itself unless its rules count the other tasks of its set.
	namesOtherSet := slices.ContainsFunc(r.Rules, func(rule domain.Rule) bool { return rule.Set != "" })
	goesBySets := namesOtherSet || !r.NeedsAllOf(r)
	return isUnlikeAnyOther(r) || goesBySets || rd.hasRefused[r.Seat] || rd.accessOf(r).mayBorrowReservations
}

// budgetToCome returns what the outlook allows a request's role, as far as that can matter to its next start.
func (rd *readiness) budgetToCome(r *job.Request) resources.Quantities {
	if rd.books.Ledger.IsEmpty() {
		return resources.Quantities{}
	}
	budget, needs := rd.outlook.budgetOf(r.Role(), r.Reach(), false), r.Needs()
	if needs.Get("disk") > 0 {
		return budget // a disk that cannot be divided is charged whole
	}
	for counted := range amounts.Models(*rd.books.Totals.Firm()).All() {
		name, _ := vector.SplitModel(counted)
		needs = needs.With(counted, needs.Get(name))
	}
	return budget.Min(needs)
}
