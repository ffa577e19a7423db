package reclaim

import (
	"errors"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
)

// This file says when the allocator looks for victims by itself. A look does not follow every event: it comes
// only as the clock passes a multiple of the period, if requests wait, and if there has been news since the last.
//
// A look does a bounded number of steps.
// One that has not been through all requests, or has seen only a window of a large cluster, goes on an Interval later.
// A pass takes all requests through one window, and a sweep has a pass for each page.

// Image is where the looks stand.
// It is all stored, so that a restored allocator looks at the same times, and at the same things.
type Image struct {
	// NextAt is when the next look comes, or zero. It is set only in an image.
	NextAt time.Duration
	// HasNews says that something has changed since the sweep began.
	HasNews bool
	// ChangesAt is when the clock alone may next change what the sweep has found.
	ChangesAt time.Duration
	// FromAgent is the id at which the page starts. AgentsLeft is how many the sweep has yet to see.
	FromAgent  string
	AgentsLeft int
	// Role and Request are the places, in fair order, at which the pass goes on.
	Role, Request int
}

type looks struct {
	Image
	timer books.Timer
	isDue bool
	rings uint64
	// seen is the activity up to which news has been noted.
	seen activity
}

// activity is counters of which one grows whenever the clock or a cycle changes anything.
type activity struct {
	books.Counts
	plans, alarms uint64
}

// Ring implements books.Alarm.
func (l *looks) Ring() {
	l.isDue = true
	l.rings++
}

func (l *looks) isAmidPass() bool { return l.Role > 0 || l.Request > 0 }

func (rc *Reclaimer) activity() activity {
	return activity{rc.books.Counts, rc.plans.Changes(), rc.books.Rung() - rc.looks.rings}
}

// Save returns where the looks stand.
func (rc *Reclaimer) Save() Image {
	im := rc.looks.Image
	im.NextAt = rc.looks.timer.AtOrZero()
	return im
}

// Restore comes last of all.
func (rc *Reclaimer) Restore(im *Image) error {
	if min(im.AgentsLeft, im.Role, im.Request) < 0 || im.NextAt < 0 {
		return errors.New("the look for victims is out of range")
	}
	l := &rc.looks
	l.Image, l.seen = *im, rc.activity()
	l.NextAt = 0
	if im.NextAt != 0 {
		rc.books.Alarms.Set(&l.timer, im.NextAt, l)
	}
	return nil
}

// lookPeriod is the time from one chance of a look to the next.
func (rc *Reclaimer) lookPeriod() time.Duration {
	return max(rc.books.Settings.PreemptAfter/4, rc.books.Settings.Interval)
}

// couldEvict is false if nobody waits, or if there is one role whose tasks all stand alike.
// Without automatic preemption, looks come only to go on with what a Reclaim has begun.
func (rc *Reclaimer) couldEvict() bool {
	if !rc.planner.IsWaiting() {
		return false
	}
	if !rc.books.Settings.Preempts() {
		return rc.plans.AnyEvicting(fallsShortByReplicas)
	}
	all := rc.requests
	return rc.books.Roles.Len() > 1 || all.HasPriorities() || all.HasMovers() || all.HasSavers()
}

// PlanLook ends each event. It is told if the host has changed anything.
func (rc *Reclaimer) PlanLook(isNews bool) {
	if isNews {
		rc.loans.noteNews()
	}
	l := &rc.looks
	if !rc.books.Settings.Preempts() && !l.timer.IsSet() && !rc.couldEvict() {
		return
	}
	isNews = isNews || rc.activity() != l.seen
	l.seen = rc.activity()
	switch {
	case !rc.couldEvict():
		rc.books.Alarms.Stop(&l.timer)
		l.Image = Image{ChangesAt: deadline.Never}
	case isNews:
		l.HasNews = true
		rc.lookBy(rc.books.Now())
	}
}

// lookBy has a look come at the last chance up to a time, or else at the next.
func (rc *Reclaimer) lookBy(at time.Duration) {
	now, period := rc.books.Now(), rc.lookPeriod()
	lastChance, nextChance := at-at%period, deadline.After(now-now%period, period)
	rc.lookAt(max(lastChance, nextChance))
}

func (rc *Reclaimer) lookAt(at time.Duration) {
	if l := &rc.looks; at != deadline.Never && (!l.timer.IsSet() || at < l.timer.At()) {
		rc.books.Alarms.Set(&l.timer, at, l)
	}
}

// LookIfDue is automatic preemption. The clock has just moved on from since.
//
// If a window or a booking has thereby opened room, a cycle gets to hand that out first. It serves
// guarantees before all others, where a look might give their room away and then evict for them.
func (rc *Reclaimer) LookIfDue(since time.Duration, mayHaveOpenedRoom bool) {
	l, period := &rc.looks, rc.lookPeriod()
	// The step may itself have given a request grounds, as by timing an offer out.
	hasPassedAChance := since/period < rc.books.Now()/period
	isDue := l.isDue || hasPassedAChance && rc.couldEvict() && rc.activity() != l.seen
	l.isDue = false
	if !isDue || !rc.couldEvict() || !rc.books.Admission.IsOpen() {
		return
	}
	if mayHaveOpenedRoom {
		rc.lookAt(rc.books.In(rc.books.Settings.Interval))
		return
	}
	rc.planner.Tidy() // the offers that have just timed out may have broken gangs
	l.HasNews = l.HasNews || rc.activity() != l.seen
	l.seen = rc.activity()
	rc.books.Alarms.Stop(&l.timer)
	if !l.isAmidPass() && (l.HasNews || l.AgentsLeft == 0) {
		l.HasNews = false
		l.AgentsLeft, l.ChangesAt = rc.books.Agents.Len(), deadline.Never
	}
	if hasCopied := rc.look(); !l.isAmidPass() {
		rc.endPass(hasCopied)
	}
	switch {
	case l.isAmidPass() || l.AgentsLeft > 0:
		rc.lookAt(rc.books.In(rc.books.Settings.Interval))
	case l.HasNews:
		rc.lookBy(rc.books.Now())
	case l.ChangesAt != deadline.Never:
		rc.lookBy(l.ChangesAt)
	}
}

// endPass turns the page. A pass that had no use for a copy would have none for any other.
func (rc *Reclaimer) endPass(hasCopied bool) {
	l := &rc.looks
	if rc.isSmall() || !hasCopied {
		l.AgentsLeft = 0
		return
	}
	page, next := rc.pageFrom(l.FromAgent)
	l.FromAgent, l.AgentsLeft = next, max(l.AgentsLeft-len(page), 0)
}
