package timeline

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
)

// A plan ends when its tasks start or are withdrawn. This file has the other two ways.
// It is doubted when an event may have made it impossible, and checked when that event ends.
// And it is reviewed when its timer rings, in case it is getting nowhere.

// Doubt has the plan checked at the end of the event.
func (pl *Plan) Doubt() {
	pl.timeline.firm.changed(pl) // its request may have come to borrow, or ceased to
	if !pl.isInDoubt {
		pl.isInDoubt = true
		pl.timeline.inDoubt = append(pl.timeline.inDoubt, pl)
	}
}

// DoubtAll has every plan checked then.
func (tl *Timeline) DoubtAll() { tl.areAllInDoubt = true }

// EndDoubted ends those that are in doubt, unless their tasks could still use their room.
func (tl *Timeline) EndDoubted(couldServe func(*Plan) bool) {
	if tl.areAllInDoubt {
		tl.areAllInDoubt = false
		for _, pl := range tl.All() {
			pl.Doubt()
		}
	}
	for len(tl.inDoubt) > 0 {
		pl := tl.inDoubt[0]
		tl.inDoubt = tl.inDoubt[1:]
		pl.isInDoubt = false
		if !pl.hasEnded && !couldServe(pl) {
			pl.End()
		}
	}
	tl.inDoubt = nil
}

// ReviewAt sets the time of its next review. That comes sooner if one of its agents closes.
func (pl *Plan) ReviewAt(at time.Duration) {
	pl.timeline.books.Alarms.Set(&pl.review, min(at, pl.closesAt()), pl)
}

// NextReview returns that time.
func (pl *Plan) NextReview() time.Duration { return pl.review.At() }

// Ring implements books.Alarm.
func (pl *Plan) Ring() { pl.timeline.toReview = append(pl.timeline.toReview, pl) }

// Review is for the plans whose timers have rung.
// It leaves the holds to reviewHold, which ends each or sets its next review.
func (tl *Timeline) Review(reviewHold func(*Plan)) {
	due := sortByAge(tl.toReview)
	tl.toReview = nil
	for _, pl := range due {
		switch {
		case pl.hasEnded: // since its timer rang
		case !pl.Evicts:
			reviewHold(pl)
		case pl.awaitsVictimsOfOthers() || pl.awaitsMove():
			pl.WaitAnew()
		default:
			pl.giveUpOnVictims()
		}
	}
}

// WaitAnew gives a plan that evicts its full time: for its next victim to leave, or else for its tasks to be launched.
func (pl *Plan) WaitAnew() {
	b := pl.timeline.books
	if len(pl.victims) > 0 && pl.needsAllVictims() {
		pl.ReviewAt(b.In(b.Settings.DepartureTimeout()))
	} else {
		pl.ReviewAt(b.In(b.Settings.HoldTimeout))
	}
}

// needsAllVictims is false for a role that takes its room in any pieces.
func (pl *Plan) needsAllVictims() bool { return pl.Request != nil || pl.OpensWhole }

// awaitsVictimsOfOthers reports whether a request's plan may count on what the victims of an older
// one have yet to free.
func (pl *Plan) awaitsVictimsOfOthers() bool {
	if pl.Request == nil || len(pl.victims) > 0 {
		return false
	}
	return slices.ContainsFunc(pl.plots, func(pt *Plot) bool {
		for al := range pt.Agent.Allocations() {
			if other := pl.timeline.planAwaiting(al); other != nil && other.Outranks(pl) {
				return true
			}
		}
		return false
	})
}

// awaitsMove reports whether it is for tasks that are being moved, and that have yet to leave.
func (pl *Plan) awaitsMove() bool {
	r := pl.Request
	return r != nil && r.Expected() > 0 && r.StillLeaving() > 0
}

// giveUpOnVictims ends it. Victims that are still there no longer count as leaving.
// They may be recalled again, but others go first.
func (pl *Plan) giveUpOnVictims() {
	for _, al := range pl.victims {
		if al.IsEvicted() {
			al.GiveUpRecall()
		}
	}
	pl.End()
}

// TaskEnding must be told of each allocation that ends.
func (tl *Timeline) TaskEnding(al *books.Allocation) {
	if pl := tl.planAwaiting(al); pl != nil {
		tl.victimOf.Delete(al)
		at := slices.Index(pl.victims, al)
		pl.victims = slices.Delete(pl.victims, at, at+1)
		pl.victimsChanged()
		tl.watcher.PlanGainedRoom(pl)
		if pl.needsAllVictims() {
			pl.WaitAnew()
		}
	}
	tl.MarkStaleOn(al.Agent, al.End())
	// A seat's next gang takes over from its last, or its share would run out to others task by task.
	if holds := tl.HoldsOf(al.Seat); len(holds) > 0 && !holds[0].HasTime() {
		holds[0].markStale()
	}
}
