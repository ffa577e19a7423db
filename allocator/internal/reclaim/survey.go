package reclaim

import (
	"math"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/preempt"
)

// survey is what a look knows without a scene. It saves making one where nobody could be evicted.
type survey struct {
	settings *books.Settings
	now      time.Duration
	// lowest has the lowest priority among the tasks of each role that could be victims, now or once they have aged.
	// Offers and tasks that are leaving have none, and a task of an elastic gang counts as one lower.
	lowest map[*books.Role]int
	// changesAt is when the clock alone may next change what a look finds.
	changesAt time.Duration
}

func newSurvey(b *books.Books) *survey {
	v := &survey{settings: &b.Settings, now: b.Now(), lowest: map[*books.Role]int{}, changesAt: deadline.Never}
	for r := range b.Roles.Values() {
		lowest, hasAny := math.MaxInt, false
		for st := range r.Seats() {
			hasAny = hasAny || st.HasOffers()
			for al := range st.Allocations() {
				if !al.IsLeaving() && (!al.MustStay() || al.MayBeRecalled()) {
					v.hasPassed(al.Start(), b.Settings.MinRunTime)
					lowest, hasAny = min(lowest, outrankedAbove(al.Terms())), true
				}
			}
		}
		if hasAny {
			v.lowest[r] = lowest
		}
	}
	if wait := b.Order.NextTick(); wait > 0 && len(v.lowest) > 0 && b.Roles.Len() > 1 {
		v.changesAt = min(v.changesAt, b.In(wait)) // dues follow past use
	}
	return v
}

// outrankedAbove returns the priority that a request must exceed to have any hope of taking a task of its own role.
func outrankedAbove(task *books.Terms) int {
	if task.MinCount > 0 && task.Priority > math.MinInt {
		return task.Priority - 1
	}
	return task.Priority
}

// hasPassed reports whether a wait is over, and otherwise notes when it will be.
func (v *survey) hasPassed(since, wait time.Duration) bool {
	if wait == 0 || since <= v.now-wait {
		return true
	}
	v.changesAt = min(v.changesAt, deadline.After(since, wait))
	return false
}

// groundsOf returns those on which the settings let a request take victims, and there could be any.
func (v *survey) groundsOf(r *job.Request) (grounds preempt.Grounds) {
	lowest, hasOwn := v.lowest[r.Role()]
	hasOthers := len(v.lowest) > 1 || !hasOwn
	if v.settings.PreemptForGuarantee && hasOthers {
		grounds |= preempt.ForGuarantee
	}
	if v.settings.PreemptForFairShare && hasOthers {
		grounds |= preempt.ForFairShare
	}
	outranksAny := hasOwn && lowest < r.Priority && !r.IsGrowing()
	if v.settings.PreemptForPriority && outranksAny {
		grounds |= preempt.ForPriority
	}
	if v.settings.LendIdle && grounds != 0 {
		grounds |= preempt.ForLoan // which alone needs no look
	}
	return grounds
}

// admits reports whether a look is for a request at all.
func (v *survey) admits(r *job.Request) bool {
	return v.groundsOf(r) != 0 && v.hasPassed(r.Queued, v.settings.PreemptAfter)
}
