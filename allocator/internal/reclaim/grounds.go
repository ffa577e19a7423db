package reclaim

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/resources"
)

// This file says on what grounds a role may have others evicted. Package preempt says who may go on each.

// farBelow is the part of its due under which a role may start to take resources back when the host asks.
const farBelow = 0.5

// termsFor returns those on which to search for a request's victims, in order, within what the settings allow.
// Other roles go first, as far as they owe it room. Then its scope's lower priorities go with them.
func (s *search) termsFor(r *job.Request) (tries []preempt.Terms) {
	if r.AwaitsFirstLaunch() {
		s.fail(obstacle.NotNeeded) // its minimum is on offer
		return nil
	}
	role, claim, allowed := r.Role(), r.Claim(), s.groundsAllowed(r)
	var owed preempt.Grounds
	if allowed.Has(preempt.ForGuarantee | preempt.ForFairShare) {
		owed = s.groundsFor(role, r, claim, s.planner.Possible.Has(r))
	}
	isAssured := owed&allowed&preempt.ForGuarantee != 0
	mayOutrank := allowed.Has(preempt.ForPriority) && !s.restraint.OwesProof(role) && s.planner.Possible.Has(r)
	if mayOutrank && role.Scope.IsListed {
		owed &^= preempt.ForFairShare // which on its own could pass over the scope's lowest priority
	}
	if owed.Has(allowed) && !s.plans.LacksOwnKeptQuota(r, claim) {
		if owed.Has(preempt.ForGuarantee) || role.OwnsReservations() {
			owed |= preempt.ForLoan
		}
		tries = append(tries, preempt.Terms{Grounds: owed & allowed, IsAssured: isAssured})
	}
	if mayOutrank {
		if role.Account.Guarded(claim).IsEmpty() && !role.OwnsReservations() {
			allowed &^= preempt.ForGuarantee | preempt.ForLoan
		}
		tries = append(tries, preempt.Terms{Grounds: allowed, IsAssured: isAssured})
	}
	return tries
}

// groundsAllowed returns those that the occasion allows for a request.
func (s *search) groundsAllowed(r *job.Request) preempt.Grounds {
	if s.automatic == nil {
		return preempt.ForGuarantee | preempt.ForFairShare
	}
	allowed := s.automatic.groundsOf(r)
	switch role := r.Role(); {
	case s.restraint.OwesProof(role):
		return 0
	case s.restraint.IsBarred(role):
		return allowed & preempt.ForPriority
	case s.restraint.HasGoneRound(role):
		return allowed &^ preempt.ForFairShare
	}
	return allowed
}

// withHung adds a last try, for the tasks that have not left when they were asked to. Unless the host has
// asked, no other task goes with them, or it would lose its work for nothing each time.
func (sc *scene) withHung(tries []preempt.Terms) []preempt.Terms {
	if !sc.hasHung {
		return tries
	}
	last := tries[len(tries)-1]
	last.TakesHung, last.SparesRunning = true, sc.isAutomatic
	return append(slices.Clip(tries), last)
}

// firstPlan searches on each of some terms in turn. If all fail, it says whether any did for quota.
func firstPlan(in *preempt.Search, tries []preempt.Terms) (_ preempt.Plan, failure preempt.Failure) {
	for _, terms := range tries {
		found, result := in.Tasks(terms)
		if result == preempt.Succeeded {
			return found, result
		}
		failure = max(failure, result)
	}
	return preempt.Plan{}, failure
}

// groundsFor returns those on which a role may have room made for tasks with that charge.
// It sets the scene if there are any.
func (s *search) groundsFor(
	r *books.Role, request *job.Request, charge resources.Quantities, isPossible bool,
) preempt.Grounds {
	// A role that takes plain offers may always have a shape freed for its guarantee.
	needsNoProof := !s.asked.Shape.IsEmpty() && r.Own.IsListening() && r.Account.Covers(charge, nil)
	switch {
	case !isPossible:
		s.fail(obstacle.Impossible)
		return 0
	case s.restraint.OwesProof(r) && !needsNoProof:
		s.fail(obstacle.LeftUnused)
		return 0
	}
	grounds := s.groundsOwed(r, charge)
	if grounds != 0 && s.scene == nil {
		s.setScene(request)
		grounds = s.groundsOwed(r, charge) // now with the earlier plans counted
	}
	if grounds == 0 {
		s.fail(obstacle.HasItsDue)
	}
	return grounds
}

func (s *search) groundsOwed(r *books.Role, charge resources.Quantities) (grounds preempt.Grounds) {
	if r.Account.Covers(charge, nil) {
		grounds |= preempt.ForGuarantee
	}
	if s.isOwedShare(r, resources.Quantities{}, charge) {
		grounds |= preempt.ForFairShare
	}
	return grounds
}

// duesNow counts the tasks that an Ask names as demand of the role that it names.
func (s *search) duesNow() Dues {
	if s.dues == nil {
		asking := s.books.Roles.Get(s.asked.Role)
		if asking != nil && len(s.requestsOf(asking)) > 0 {
			asking = nil
		}
		s.dues = s.duesWith(asking, s.asked.Shape.Times(max(s.asked.Count, 1)))
	}
	return s.dues
}

// isOwedShare reports whether a role may take some amount for its fair share or its scope's,
// even if it had more than it has.
func (s *search) isOwedShare(r *books.Role, more, amount resources.Quantities) bool {
	allows := func(st *books.Standing) bool {
		return s.dueOf(st).Allows(s.heldBy(st).Add(more), amount, s.books.Order.Total())
	}
	// A scope's due is a claim on outsiders. With none, it would only let one of its roles
	// jump the queue for room that is coming free.
	root := r.Scope.Root()
	countsScope := root != nil && (s.automatic == nil || s.automatic.hasVictimsOutside(r.Scope))
	return !s.restraint.OwesProof(r) && (allows(&r.Own) || countsScope && allows(&root.Branch))
}

// heldBy is for the Own or the Branch of a role. It counts the plans of the scene, if there is one.
func (s *search) heldBy(st *books.Standing) resources.Quantities {
	switch r := st.Value.Role; {
	case s.scene == nil:
		return st.Held()
	case st == &r.Own:
		return s.scene.role(r).OwnHeld
	default:
		return s.scene.role(r).Held
	}
}

// duesOf says how far a role may take for fair share.
func (s *search) duesOf(r *books.Role) preempt.Dues {
	dues := preempt.Dues{Own: s.dueOf(&r.Own)}
	if root := r.Scope.Root(); root != nil {
		dues.OfScope = s.dueOf(&root.Branch)
	}
	return dues
}

// dueOf lets an Ask start only for those who are far below their due.
func (s *search) dueOf(st *books.Standing) preempt.Due {
	due := s.duesNow().of(st)
	share := due.DominantShare(s.books.Order.Total())
	if !s.hasEvicted && s.automatic == nil {
		return preempt.Due{Share: share * farBelow}
	}
	return preempt.Due{Share: share, Amount: due}
}
