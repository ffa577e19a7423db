package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/queue"
)

// failures is the memory of the requests that one search has tried in vain, be it for free room or for victims. A line cannot rule out
// those that only a hold, a loan or a lack of victims stands in the way of, and a backlog is mostly of a few kinds. So one try answers for its kind.
//
// Invariant: nothing gets easier within a search, so a request fails if it needs no less than one of these and has no better claim.
type failures struct {
	// most is how many are remembered. The oldest makes way for the next.
	most int
	// isNoEasier reports whether the first request must fail if the second has.
	isNoEasier func(r, failed *request) bool

	requests []*request
	states   []queue.State // that they were left in
}

// failuresToFit is for a search for room, which must be quick to pass over a request that is not known.
func failuresToFit() failures { return failures{most: 8, isNoEasier: (*request).isNoEasierToFitThan} }

// maxFailures is how many kinds of request of one role a search for victims tries in vain, each with a look at every agent.
const maxFailures = 64

// failuresToEvict is for the requests of one role, which are tried in their order.
func failuresToEvict() failures {
	return failures{most: maxFailures, isNoEasier: (*request).hasNoBetterClaimThan}
}

func (f *failures) isFull() bool { return len(f.requests) == f.most }

func (f *failures) add(r *request, state queue.State) {
	if f.isFull() {
		f.requests = slices.Delete(f.requests, 0, 1)
		f.states = slices.Delete(f.states, 0, 1)
	}
	f.requests = append(f.requests, r)
	f.states = append(f.states, state)
}

// addUnplanned leaves out a request with a plan, which has other room than its like.
func (f *failures) addUnplanned(r *request, state queue.State) {
	if len(r.plans) == 0 {
		f.add(r, state)
	}
}

// of returns the state to leave a request in, and whether it is sure to fail.
func (f *failures) of(r *request) (_ queue.State, isKnown bool) {
	for i, failed := range f.requests {
		if f.isNoEasier(r, failed) {
			return f.states[i], true
		}
	}
	return queue.Untried, false
}

func (f *failures) forget() {
	clear(f.requests)
	f.requests, f.states = f.requests[:0], f.states[:0]
}

// needsAllOf reports whether r cannot start wherever other cannot.
func (r *request) needsAllOf(other *request) bool {
	hasNoMoreAgents := r.seat == other.seat && r.class == other.class && len(other.Rules) == 0
	return hasNoMoreAgents && r.AtOnce() >= other.AtOnce() && r.hasSameNeeds(&other.Request)
}

// isNoEasierToFitThan reports whether r needs the same as a request without a plan, and may use no held room that the other may not.
func (r *request) isNoEasierToFitThan(other *request) bool {
	if len(r.plans) > 0 || orNever(r.TimeLimit) < orNever(other.TimeLimit) {
		return false
	}
	needsTheSame := r.needsAllOf(other) && other.needsAllOf(r) && r.Revocable == other.Revocable
	if !needsTheSame {
		return false
	}
	for _, hold := range r.seat.holds {
		if r.mayPass(hold) && !other.mayPass(hold) {
			return false
		}
	}
	return true
}

// hasNoBetterClaimThan reports whether a search for r's victims must fail, if one for a request that is ahead of it has.
func (r *request) hasNoBetterClaimThan(other *request) bool {
	mayReachFurther := r.isRecallable() && !other.isRecallable()
	mayOutrankMore := other.IsGrowing() && !r.IsGrowing()
	return r.needsAllOf(other) && !mayReachFurther && !mayOutrankMore
}
