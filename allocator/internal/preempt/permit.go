package preempt

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/resources"
)

// This file is the one place that says who may take from whom. Its rules are made so that evictions
// settle: whoever loses a task and submits it again has no ground on which to take the room back.

// Grounds is a set of reasons for which a role may have others evicted.
type Grounds uint8

// The grounds. A victim that may go on several goes on the first.
const (
	// ForLoan is ForGuarantee for victims that are recallable, at any age. It also takes back the role's reservations.
	ForLoan Grounds = 1 << iota
	// ForGuarantee is for tasks that stay within the role's guarantee.
	ForGuarantee
	// ForFairShare is for a role below its due.
	ForFairShare
	// ForPriority takes the lower priorities of the role's scope, and the role's own spare tasks of the same.
	ForPriority
	// ForHold takes the guests that started in room which was held for the tasks, at any age.
	ForHold
	// ForService takes the role's own tasks of the same priority, if they save their work and have had far more.
	ForService
	// ForMove takes tasks that the caller will find other room for.
	ForMove

	forOwners = ForLoan | ForGuarantee
	// withinRole are those on which a role may lose a task to another of its own.
	withinRole = ForPriority | ForHold | ForService | ForMove
)

// Has reports whether any of other is in the set.
func (g Grounds) Has(other Grounds) bool { return g&other != 0 }

func (g Grounds) first() Grounds { return g & -g }

// Terms say whom a plan may take.
type Terms struct {
	Grounds
	// IsAssured is for the caller's own functions: it says that the tasks are within their guarantee as things stand.
	IsAssured bool
	// IgnoresAge lets young victims go, to see what would be possible once they have aged.
	IgnoresAge bool
	// TakesHung lets hung victims go, and SparesRunning has no other task go with them.
	TakesHung, SparesRunning bool
	// BreaksBudgets lets an owner take more of a set than its MaxAway. It is for a try after all others have failed.
	BreaksBudgets bool
	// TakesOneByOne lets a plan have more on any ground, if they may restart.
	// The caller recalls only those [WithinBudgets].
	TakesOneByOne bool
	// ignoresWait lets those that save go for fair share, to see what would be lost once the wait is worth it.
	ignoresWait bool
}

// groundsOpen returns those on which v could go, as far as what it is decides that.
func (c *Claimant) groundsOpen(v *Victim) Grounds {
	grounds := c.terms.Grounds
	switch {
	case v.isGone() || v.isNeededByGang():
		return 0
	case c.Spares != nil && c.Spares(v):
		return 0
	case v.Tier == Leaving:
		return grounds
	case v.Tier == Hung && !c.terms.TakesHung, v.isRunning() && c.terms.SparesRunning:
		return 0
	}
	grounds = c.groundsWithinBudget(v, grounds)
	if !v.IsRecallable {
		grounds &^= ForLoan
	}
	if v.IsProtected {
		grounds &= ForLoan
	}
	if v.IsYoung && !c.terms.IgnoresAge {
		grounds &= ForLoan | ForHold
	}
	grounds &^= c.groundsUnearned(v, grounds)
	if v.Tier == Offered || !c.outranks(v) {
		grounds &^= ForPriority
	}
	if v.Tier == Offered || !v.hasStakeOf(c.Role) {
		return grounds &^ ForService
	}
	// A role gains nothing else by evicting its own tasks.
	own := ForPriority
	if v.HasLoan {
		own |= ForLoan
	}
	if v.Priority <= c.Priority && len(v.Stakes) == 1 {
		own |= ForHold | ForService | ForMove
	}
	return grounds & own
}

func (c *Claimant) outranks(v *Victim) bool {
	if c.HasGoneRound && (v.role() != c.Role || len(v.Stakes) > 1) {
		return false
	}
	isSpareOfAPeer := v.Priority == c.Priority && v.Gang != nil && v.role() == c.Role
	return (v.Priority < c.Priority || isSpareOfAPeer) && v.isAllIn(c.Role.Scope)
}

// need is what a victim would go for: the names that are short, and the agents on which they are.
// It has none if what is short is quota.
type need struct {
	short resources.Quantities
	on    []*Agent
	// model is that of the task, once its room has been chosen.
	model resources.Quantities
}

// groundToTake returns the one on which v may go now, or none.
func (c *Claimant) groundToTake(v *Victim, n need) Grounds {
	grounds := c.groundsOpen(v)
	if grounds == 0 || v.Tier == Leaving {
		return grounds.first()
	}
	if len(n.on) == 0 {
		grounds &^= ForMove // which frees no quota
	}
	if grounds.Has(ForLoan) && c.hasLentTo(v, n) {
		return ForLoan
	}
	for i := range v.Stakes {
		if stake := &v.Stakes[i]; stake.Role != c.Role {
			grounds = c.groundsAgainst(v, stake, n, grounds)
		} else if v.Tier != Offered {
			grounds &= withinRole
		} else {
			grounds &^= ForLoan
		}
	}
	return grounds.first()
}

func (c *Claimant) mayTake(v *Victim, n need) bool { return c.groundToTake(v, n) != 0 }

// hasLentTo reports whether v has something that the role needs back, and that no guarantee of its
// own could let it keep.
func (c *Claimant) hasLentTo(v *Victim, n need) bool {
	isNeededBack := func(item resources.Resource) bool {
		return item.AllocatableTo(c.Role.Name) && n.short.Get(item.Name()) > 0 && c.Task.Accepts(item)
	}
	hasReservation := func(v *Victim) bool { return v.hasBorrowed(n.on, isNeededBack) }
	// The rest of a gang may be within its own guarantee. Were that taken too, it would recall in turn, and so on for ever.
	if hasReservation(v) && !v.goesOnWithout(hasReservation) {
		return true
	}
	return v.HasLoan && c.Role.Account.Covers(c.claim(), nil)
}

// groundsAgainst returns those of some grounds on which another role must give up its stake in a victim.
func (c *Claimant) groundsAgainst(v *Victim, stake *Stake, n need, open Grounds) (grounds Grounds) {
	if !stake.IsUse {
		if c.Role.Account.Covers(c.claim(), nil) {
			return open & (forOwners | ForPriority)
		}
		return open & ForPriority
	}
	// What moves within one subtree leaves the guarantees at and above its root as they are.
	d := dispute{Claimant: c, victim: v, stake: stake, common: c.Role.commonWith(stake.Role)}
	d.short, d.model = amounts.ByName(n.short), n.model
	if open.Has(forOwners) && d.isWonByGuarantee() {
		grounds |= forOwners
	}
	if stake.Role.Scope == c.Role.Scope && v.Priority > c.Priority {
		// Only a guarantee stands against a higher priority.
		open &^= ForFairShare | ForHold
		if !d.isCovered(d.claimWithStake()) {
			open &^= ForMove
		}
	}
	if open.Has(ForPriority) && d.isWonByPriority() {
		grounds |= ForPriority
	} else if open.Has(ForFairShare) && d.isWonByShare() {
		grounds |= ForFairShare
	}
	if open.Has(ForHold) && !d.isProtected(d.short) {
		grounds |= ForHold
	}
	return open & (grounds | ForMove)
}

// couldTake reports false if v may not go, whatever is short.
func (c *Claimant) couldTake(v *Victim) bool {
	open := c.groundsOpen(v)
	if open == 0 {
		return false
	}
	isLent := v.HasLoan || len(v.Reservations) > 0
	if v.Tier == Leaving || isLent || open.Has(ForHold|ForMove) {
		return true
	}
	for i := range v.Stakes {
		if stake := &v.Stakes[i]; stake.Role != c.Role && stake.IsUse && !c.couldYield(stake.Role) {
			return false
		}
	}
	return true
}

// couldYield reports false if a role may lose nothing that it uses.
// Roles only fall as a search goes on, so that is remembered.
func (c *Claimant) couldYield(r *Role) bool {
	could, known := c.yields[r]
	if !known {
		hasClaim := c.terms.Has(forOwners) || c.terms.Has(ForPriority) && r.Scope == c.Role.Scope
		could = hasClaim && !c.isWithinGuarantees(r) || c.terms.Has(ForFairShare) && c.mayHaveTooMuch(r)
		c.yields[r] = could
	}
	return could
}

// mayHaveTooMuch reports false if a role yields nothing for fair share: see [dispute.isWonByShare].
func (c *Claimant) mayHaveTooMuch(r *Role) bool {
	total := c.Cluster.Total
	isAnyIdle := amounts.Overlap(c.Cluster.Idle, c.names())
	mine, theirs := c.Role.partyAgainst(r), r.partyAgainst(c.Role)
	hasTooMuch := theirs.isAboveDue(total) || isAnyIdle && theirs.partOfDue(total) > mine.partOfDue(total)
	return hasTooMuch && !c.wouldOvertake(r)
}

// wouldOvertake reports true only if the plan in hand would take the claimant beyond its guarantee and above a sibling,
// even if that lost nothing: see [dispute.staysBelowIn].
func (c *Claimant) wouldOvertake(r *Role) bool {
	mine, total := c.Role, c.Cluster.Total
	if r.Parent != mine.Parent || c.mayShrink() || total.IsEmpty() {
		return false
	}
	after := mine.Held.Add(c.Parts.wanted())
	for name, guarantee := range mine.Account.Quota().Guarantees.All() {
		if after.Get(name) <= guarantee {
			return false
		}
	}
	return after.DominantShare(total)/mine.Weight > r.Held.DominantShare(total)/r.Weight
}

// mayShrink reports whether the claimant may come to hold less than it does, by what the plan in hand takes of its own.
func (c *Claimant) mayShrink() bool {
	hasOffers := slices.ContainsFunc(c.Role.victims, func(v *Victim) bool { return v.Tier == Offered })
	return c.terms.Has(ForPriority) || hasOffers || c.Role.HasChildren
}

// isWithinGuarantees reports whether a guarantee keeps all of a role's tasks from this search.
func (c *Claimant) isWithinGuarantees(r *Role) bool {
	names := c.names().Add(amounts.Models(c.Role.Account.Unmet()))
	for common := c.Role.commonWith(r); r != common; r = r.Parent {
		isAllGuaranteed := amounts.InNamesOf(names, r.Account.Quota().Guarantees).Equal(names)
		if isAllGuaranteed && !amounts.Overlap(names, r.Account.AboveGuarantee()) {
			return true
		}
	}
	return false
}

// commonWith returns the lowest role that has both within it, or nil.
func (r *Role) commonWith(other *Role) *Role {
	for other != nil && !r.IsWithin(other) {
		other = other.Parent
	}
	return other
}

// IsWithin reports whether it is that role, or below it.
func (r *Role) IsWithin(ancestor *Role) bool {
	for r != nil && r != ancestor {
		r = r.Parent
	}
	return r != nil
}
