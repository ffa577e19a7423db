package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/resources"
)

// This file says on what grounds a role may have others evicted. Package preempt says who may go on each.

// farBelow is the part of its due under which a role may start to take resources back.
const farBelow = 0.5

// termsFor returns those on which to search for a request's victims, in order, within what the settings allow.
// Other roles go first, as far as they owe it room. Then its role's own lower priorities go with them.
func (c *reclaiming) termsFor(r *request) (tries []preempt.Terms) {
	p, role := c.planner, r.seat.role
	if p.awaitsFirstLaunch(r) {
		c.fail(NotNeeded) // its minimum is on offer
		return nil
	}
	allowed := preempt.ForGuarantee | preempt.ForFairShare
	if c.automatic != nil {
		allowed = c.automatic.groundsOf(r)
	}
	if c.automatic != nil && p.hasGoneRound(role) {
		allowed &^= preempt.ForFairShare | preempt.ForPriority
	}
	claim := p.claimOf(r)
	var owed preempt.Grounds
	if allowed.Has(preempt.ForGuarantee | preempt.ForFairShare) {
		owed = c.groundsFor(role, claim, func() bool { return p.isPossible(r) })
	}
	isAssured := owed&allowed&preempt.ForGuarantee != 0
	if owed.Has(allowed) && !r.lacksOwnKeptQuota(claim) {
		if owed.Has(preempt.ForGuarantee) || role.ownsReservations() {
			owed |= preempt.ForLoan
		}
		tries = append(tries, preempt.Terms{Grounds: owed & allowed, IsAssured: isAssured})
	}
	if allowed.Has(preempt.ForPriority) && !role.proof.isAwaited && p.isPossible(r) {
		c.setScene()
		if role.account.Guarded(claim).IsEmpty() && !role.ownsReservations() {
			allowed &^= preempt.ForGuarantee | preempt.ForLoan
		}
		tries = append(tries, preempt.Terms{Grounds: allowed, IsAssured: isAssured})
	}
	return tries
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
func firstPlan(search *preempt.Search, tries []preempt.Terms, tasks int) (_ preempt.Plan, failure preempt.Failure) {
	for _, terms := range tries {
		found, result := search.Tasks(terms, tasks)
		if result == preempt.Succeeded {
			return found, result
		}
		failure = max(failure, result)
	}
	return preempt.Plan{}, failure
}

// groundsFor returns those on which a role may have room made for tasks with that charge. It sets the scene if there are any.
func (c *reclaiming) groundsFor(r *role, charge resources.Quantities, isPossible func() bool) (grounds preempt.Grounds) {
	isOwed := func() (forGuarantee, forShare bool) {
		return r.account.Covers(charge, nil), c.isOwedShare(r, resources.Quantities{}, charge)
	}
	// A role that takes plain offers may always have a shape freed for its guarantee.
	needsNoProof := !c.asked.Shape.IsEmpty() && r.own.IsListening() && r.account.Covers(charge, nil)
	switch {
	case !isPossible():
		c.fail(Impossible)
		return 0
	case r.proof.isAwaited && !needsNoProof:
		c.fail(LeftUnused)
		return 0
	}
	forGuarantee, forShare := isOwed()
	if c.scene == nil && (forGuarantee || forShare) {
		c.setScene()
		forGuarantee, forShare = isOwed() // now with the earlier plans counted
	}
	if forGuarantee {
		grounds |= preempt.ForGuarantee
	}
	if forShare {
		grounds |= preempt.ForFairShare
	}
	if grounds == 0 {
		c.fail(HasItsDue)
	}
	return grounds
}

// duesNow counts the tasks that a Reclaim names as demand of the role that it names.
func (c *reclaiming) duesNow() dues {
	if c.dues == nil {
		asking := c.planner.state.roles.Get(c.asked.Role)
		if asking != nil && len(c.requestsOf(asking)) > 0 {
			asking = nil
		}
		c.dues = c.planner.duesWith(asking, c.asked.Shape.Times(max(c.asked.Count, 1)))
	}
	return c.dues
}

// isOwedShare reports whether a role may take some amount for fair share, even if it had more than it has.
func (c *reclaiming) isOwedShare(r *role, more, amount resources.Quantities) bool {
	held := r.own.Held()
	if c.scene != nil {
		held = c.scene.role(r).OwnHeld
	}
	return !r.proof.isAwaited && c.dueOf(r).Allows(held.Add(more), amount, c.planner.state.order.Total())
}

// dueOf says how far that may go. A host's Reclaim starts only for a role that is far below its due.
func (c *reclaiming) dueOf(r *role) preempt.Due {
	due := c.duesNow().of(&r.own)
	share := due.DominantShare(c.planner.state.order.Total())
	if !c.hasEvicted && c.automatic == nil {
		return preempt.Due{Share: share * farBelow}
	}
	return preempt.Due{Share: share, Amount: due}
}
