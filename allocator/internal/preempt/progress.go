package preempt

import (
	"time"

	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/queue"
)

// This file has the rules that rest on how far two jobs have got, and on what an eviction
// loses beside what a wait costs. Losses and costs are in seconds of the whole cluster.

const (
	// headStart is added to each wait, so that a task which has only just saved may go at once.
	headStart = time.Minute
	// longestForService is the most of a wait that counts toward a displacement.
	// So those come soon after a save, however long the wait.
	longestForService = 30 * time.Minute
	// bearable is the part of a wait's cost that may be lost to end it, by displacement or for fair share.
	bearable = 0.5
)

// Progress is how far the job of a running victim has got.
type Progress struct {
	// Saves says that it is known to save its work.
	Saves   bool
	Service queue.Service
	// Loss is what its eviction would lose, weighted by how often it has been interrupted.
	Loss float64
	// GuestOf is above zero if it started in held room: see [Waiter.HeldSince].
	GuestOf uint64
}

// Waiter is the job that room is to be made for.
type Waiter struct {
	Service queue.Service
	// Size is the dominant share of the tasks, and Waited how long they have.
	Size   float64
	Waited time.Duration
	// HeldSince is the serial of its first hold, or zero. Guests give way to it if their GuestOf is no less.
	HeldSince uint64
}

func (w *Waiter) costOf(wait time.Duration) float64 {
	return w.Size * deadline.After(wait, headStart).Seconds()
}

func (w *Waiter) mayLoseForService(loss float64) bool {
	return loss <= bearable*w.costOf(min(w.Waited, longestForService))
}

// MayDisplace reports whether it may take a task of its role and priority.
func (w *Waiter) MayDisplace(p *Progress) bool {
	return p.Saves && w.mayLoseForService(p.Loss) && p.Service.YieldsTo(w.Service)
}

// HasClaimOf reports whether it may take all that another job of its role and priority may.
func (w *Waiter) HasClaimOf(other *Waiter) bool {
	hasItsGuests := other.HeldSince == 0 || 0 < w.HeldSince && w.HeldSince <= other.HeldSince
	return hasItsGuests && w.Service.IsNoMoreThan(other.Service) && w.Waited >= other.Waited
}

// groundsUnearned returns those of some grounds that the progress of the two jobs rules out.
func (c *Claimant) groundsUnearned(v *Victim, open Grounds) (unearned Grounds) {
	if !v.isRunning() {
		return ForHold | ForService | ForMove
	}
	w := &c.Waiter
	if open.Has(ForFairShare) && v.Saves && v.scope().hasOnePriority() && !c.mayReclaim(v.Loss) {
		unearned |= ForFairShare
	}
	if !queue.GuestGivesWay(v.GuestOf, w.HeldSince) {
		unearned |= ForHold
	}
	if open.Has(ForService) && !w.MayDisplace(&v.Progress) {
		unearned |= ForService
	}
	if open.Has(ForMove) && (!c.MayMove(v) || !c.isMoveWorth(v.Loss)) {
		unearned |= ForMove
	}
	return unearned
}

// hasWaitedFor reports whether the wait has cost that much.
func (c *Claimant) hasWaitedFor(cost float64) bool {
	if cost > c.Waiter.costOf(c.Waiter.Waited) {
		c.Cluster.IsEarly = true
		return false
	}
	return true
}

func (c *Claimant) isMoveWorth(loss float64) bool { return c.terms.IsAssured || c.hasWaitedFor(loss) }

// mayReclaim is for what victims that save their work would lose for fair share.
func (c *Claimant) mayReclaim(loss float64) bool {
	return c.terms.ignoresWait || c.hasWaitedFor(loss/bearable)
}

// losses are those of some victims, on the grounds on which a wait must be worth them.
type losses struct {
	displaced, moved, reclaimed float64
	// unsaved is for fair share too, but of victims that do not save, so that no wait makes it less.
	unsaved float64
}

func lossesOf(victims []*Victim) (l losses) {
	for _, v := range victims {
		l.add(v, v.Ground)
	}
	return l
}

func (l *losses) add(v *Victim, ground Grounds) {
	switch {
	case v.Tier == Leaving:
	case ground == ForService:
		l.displaced += v.Loss
	case ground == ForMove:
		l.moved += v.Loss
	case ground == ForFairShare && v.Saves:
		l.reclaimed += v.Loss
	case ground == ForFairShare:
		l.unsaved += v.Loss
	}
}

func (l losses) forShare() float64 { return l.reclaimed + l.unsaved }

func (l losses) mayDisplaceAndMove(c *Claimant) bool {
	return c.Waiter.mayLoseForService(l.displaced) && c.isMoveWorth(l.moved)
}

// isWorthItsLosses judges the victims of the plan in hand together.
// One that saves its work goes for fair share only once the wait is worth that, as it will soon lose less.
// It is passed over for another meanwhile only if its scope has no higher priority.
func (s *Search) isWorthItsLosses() bool {
	l := lossesOf(s.victims)
	return l.mayDisplaceAndMove(&s.Claimant) && s.mayReclaim(l.reclaimed)
}

// planUnlessWaitingPays makes a plan. But one that has passed over victims who save their work,
// and takes others who do not, is given up if it would cost less to wait for the former.
func (s *Search) planUnlessWaitingPays(terms Terms) (Plan, Failure) {
	plan, failure := s.tasks(terms)
	now := lossesOf(plan.Victims)
	if failure != Succeeded || now.unsaved == 0 || !s.Cluster.IsEarly {
		return plan, failure
	}
	s.Undo()
	patient := terms
	patient.ignoresWait = true
	if plan, failure = s.tasks(patient); failure == Succeeded {
		later := lossesOf(plan.Victims)
		s.Undo()
		if wait := later.reclaimed / bearable; !s.hasWaitedFor(wait) && wait+later.forShare() < now.forShare() {
			return Plan{}, NoRoom
		}
	}
	return s.tasks(terms)
}

// isWorthItsOwnLosses reports false for a way to clear an agent that no plan could afford. Were that
// compared with the others, it might win by whose tasks it takes, and hide one that loses less.
func (c *clearing) isWorthItsOwnLosses(victims []*Victim) bool {
	if !c.terms.Has(ForService | ForMove) {
		return true
	}
	var l losses
	for _, v := range victims {
		l.add(v, c.groundToTake(v, c.need))
	}
	return l.mayDisplaceAndMove(&c.Claimant)
}
