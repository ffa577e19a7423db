package planner

import (
	"slices"

	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
)

// Failures is the memory of the requests that one search has tried in vain, be it for free room or for victims. A line cannot
// rule out those that only a hold, a loan or a lack of victims stands in the way of, and a backlog is mostly of a few kinds.
// So one try answers for its kind.
//
// Invariant: nothing gets easier within a search, so a request fails if it needs no less than one of these and has no better claim.
type Failures struct {
	// most is how many are remembered. The oldest makes way for the next.
	most int
	// isNoEasier reports whether the first request must fail if the second has.
	isNoEasier func(r, failed *job.Request) bool
	requests   []*job.Request
	outcomes   []outcome
}

// outcome is how a request has failed.
type outcome struct {
	state queue.State // that it was left in
	// isOfQuota says that it might have fitted with a larger budget.
	isOfQuota bool
}

// FailuresToFit is for a search for room, which must be quick to pass over a request that is not known.
// It must not be told of a request with a plan, which has other room than its like.
func FailuresToFit(plans *timeline.Timeline) Failures {
	return Failures{most: 8, isNoEasier: func(r, failed *job.Request) bool { return isNoEasierToFit(r, failed, plans) }}
}

// failuresInBooking is for one pass over the requests of a booking, in which its room only shrinks.
func failuresInBooking() Failures {
	isAlike := func(r, failed *job.Request) bool { return r.HasSameTasks(failed) && r.NeedsAllOf(failed) }
	return Failures{most: 8, isNoEasier: isAlike}
}

// MaxFailures is how many kinds of request of one role a search for victims tries in vain, each with a look at every agent.
const MaxFailures = 64

// FailuresToEvict is for the requests of one role, which are tried in their order.
func FailuresToEvict() Failures { return Failures{most: MaxFailures, isNoEasier: HasNoBetterClaim} }

// IsFull reports whether the next would take the place of the oldest.
func (f *Failures) IsFull() bool { return len(f.requests) == f.most }

// Requests returns those that it remembers, oldest first.
func (f *Failures) Requests() []*job.Request { return f.requests }

// Add remembers a request, with the state that it was left in.
func (f *Failures) Add(r *job.Request, state queue.State) { f.add(r, outcome{state: state}) }

func (f *Failures) add(r *job.Request, how outcome) {
	if f.IsFull() {
		f.requests = slices.Delete(f.requests, 0, 1)
		f.outcomes = slices.Delete(f.outcomes, 0, 1)
	}
	f.requests = append(f.requests, r)
	f.outcomes = append(f.outcomes, how)
}

// Of returns the state to leave a request in, and whether it is sure to fail.
func (f *Failures) Of(r *job.Request) (_ queue.State, isKnown bool) {
	for i, failed := range f.requests {
		if f.isNoEasier(r, failed) {
			return f.outcomes[i].state, true
		}
	}
	return queue.Untried, false
}

func (f *Failures) has(r *job.Request) bool {
	_, isKnown := f.Of(r)
	return isKnown
}

func (f *Failures) forgetThoseOfQuota() {
	for i, how := range slices.Backward(f.outcomes) {
		if how.isOfQuota {
			f.requests, f.outcomes = slices.Delete(f.requests, i, i+1), slices.Delete(f.outcomes, i, i+1)
		}
	}
}

// Forget must follow each search.
func (f *Failures) Forget() {
	clear(f.requests)
	f.requests, f.outcomes = f.requests[:0], f.outcomes[:0]
}

// isNoEasierToFit reports whether r needs the same as a request without a plan, and may use no held room that the other may not.
func isNoEasierToFit(r, other *job.Request, plans *timeline.Timeline) bool {
	if r.Limit() < other.Limit() || plans.Has(r) || !timeline.MeetsWindowsOf(r, other) {
		return false
	}
	needsTheSame := r.NeedsAllOf(other) && other.NeedsAllOf(r) && r.Revocable == other.Revocable && r.MayBeGuest() == other.MayBeGuest()
	passesMore := func(hold *timeline.Plan) bool { return hold.MayBePassedBy(r) && !hold.MayBePassedBy(other) }
	return needsTheSame && !slices.ContainsFunc(plans.HoldsOf(r.Seat), passesMore)
}

// HasNoBetterClaim reports whether a search for r's victims must fail, if one for a request that is ahead of it has.
func HasNoBetterClaim(r, other *job.Request) bool {
	mayReachFurther := r.IsRecallable() && !other.IsRecallable()
	mayOutrankMore := other.IsGrowing() && !r.IsGrowing()
	return !mayReachFurther && !mayOutrankMore && r.NeedsAllOf(other) && timeline.MeetsWindowsOf(r, other)
}
