package referee

import (
	"maps"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
)

var (
	survivorsRunOn        = newCheck("replacement: the rest of a gang runs on after a loss", 8)
	replacementWaits      = newCheck("replacement: just the tasks that a gang lacks wait for it", 100)
	replacementGoesFirst  = newCheck("replacement: it gets room that is free or held, before any other request", 5)
	replacementEndsWith   = newCheck("replacement: it has what is left of the gang's time limit", 1)
	unreplacedGangsEnd    = newCheck("replacement: the rest are recalled once its time is up", 2)
	gangsGetTheirFullTime = newCheck("replacement: the rest are not recalled before its time is up", 2)
)

// deadline returns when the oldest loss of a job must have been made up for, or a time that never comes.
func (j *job) deadline() time.Duration {
	earliest := 2 * horizon
	for _, p := range j.parts {
		if len(p.lostAt) > 0 {
			earliest = min(earliest, p.lostAt[0]+j.ReplaceWithin)
		}
	}
	return earliest
}

// noteReplacements is called before each event.
func (r *referee) noteReplacements() {
	clear(r.deadlinesBefore)
	for _, j := range r.jobs {
		if j.awaitsReplacement() {
			r.deadlinesBefore[j] = j.deadline()
		}
	}
}

func (r *referee) checkReplacements(o outcome) {
	for _, j := range r.jobs {
		if j.ReplaceWithin == 0 {
			continue
		}
		gone := filter(slices.Concat(o.recalled, o.ended), func(t *task) bool { return t.job == j })
		r.checkSurvivors(o, gone)
		r.checkDeadline(j, o, gone)
		if _, didAwait := r.deadlinesBefore[j]; didAwait || j.awaitsReplacement() {
			r.checkReplacementWaits(j)
			r.checkGoesFirst(j, o)
		}
	}
	if _, isAccept := o.Event.(allocator.AcceptAll); isAccept {
		r.checkTimeLeft()
	}
}

// checkSurvivors is about an event that takes tasks from a gang by a failure or a drain.
func (r *referee) checkSurvivors(o outcome, gone []*task) {
	switch o.Event.(type) {
	case allocator.RemoveAgent, allocator.Drain, allocator.Release:
	default:
		return
	}
	// The room that comes free may let a booking start a request, and recall a borrower for it.
	if len(gone) > 0 && !slices.ContainsFunc(gone, isRecalledForBooking) {
		bystanders := filter(gone, func(t *task) bool {
			wasStaying := t.cause == 0 || slices.Contains(o.recalled, t)
			return wasStaying && t.agent.isActive()
		})
		r.judge(survivorsRunOn, len(bystanders) == 0, "%v go along with %v", bystanders, without(gone, bystanders))
	}
}

func (r *referee) checkDeadline(j *job, o outcome, gone []*task) {
	deadline, didAwait := r.deadlinesBefore[j]
	cancel, _ := o.Event.(allocator.CancelRequest)
	isCancel := string(cancel.Request) == j.Name
	isGivenUp := func(t *task) bool { return t.cause == allocator.NotReplaced && t.recalled == r.now }
	if slices.ContainsFunc(gone, isGivenUp) {
		r.judge(gangsGetTheirFullTime, didAwait && (r.now >= deadline || isCancel),
			"%v are recalled, and had until %v", gone, deadline)
	}
	_, isTick := o.Event.(allocator.Advance)
	if didAwait && (isTick && r.now >= deadline || isCancel) {
		left := filter(r.tasksOf(j, running), func(t *task) bool { return !t.endsAt(r.now) })
		r.judge(unreplacedGangsEnd, len(left) == 0, "%v run on, and had until %v", left, deadline)
	}
}

func (r *referee) checkReplacementWaits(j *job) {
	if slices.ContainsFunc(r.tasksOf(j, leaving), r.hasDroppedRecall) {
		return // the allocator counts that as one of the gang again
	}
	if got := r.waitingAtAllocator(j); !j.withdrawn {
		r.judge(replacementWaits, maps.Equal(got, j.wantWaiting()),
			"%v tasks of %v wait, want %v", got, j, j.wantWaiting())
	}
}

// isBelowGuarantee reports whether a job's top-level role uses less than its guarantee with some tasks.
func (r *referee) isBelowGuarantee(j *job, tasks []*task) bool {
	top := r.levels(j.Role)[0]
	used := r.use(top.Name, tasks)
	return used[CPUs] < top.Guarantee[CPUs] || used[GPUs] < top.Guarantee[GPUs]
}

// checkGoesFirst is about a cycle. A replacement that still waits after it must not have fitted before it.
func (r *referee) checkGoesFirst(j *job, o outcome) {
	_, isCycle := o.Event.(allocator.Allocate)
	mayBeKeptOut := r.statsBefore.Reclaims+r.alloc.Stats().Reclaims > 0 || r.features.Has(LostOffers)
	mayBeKeptOut = mayBeKeptOut || len(o.Rescinded) > 0 // it has then come to wait only during the cycle
	if !isCycle || mayBeKeptOut || r.bookingsBind(j) || !j.awaitsReplacement() {
		return
	}
	hasRoomHeld := func(other *job) bool {
		mayGoFirst := other.awaitsReplacement() || other.Role != j.Role && r.isBelowGuarantee(other, without(r.tasks, o.offered))
		return other != j && mayGoFirst && r.explain(other).Has(allocator.AwaitsRoom)
	}
	if slices.ContainsFunc(r.jobs, hasRoomHeld) {
		return // a replacement passes neither the hold of another, nor one for another role's guarantee
	}
	others := filter(o.offered, func(t *task) bool { return !t.job.awaitsReplacement() })
	if len(r.lacking(j)) > 0 && r.canStartSomehow(j, without(r.tasks, others)) {
		r.judge(replacementGoesFirst, false, "%v still waits, and the cycle has offered %v", j, others)
	} else if slices.Contains(jobsOf(o.offered), j) {
		r.verdicts.cases[replacementGoesFirst]++
	}
}

// lacking returns the part of each replacement that waits.
func (r *referee) lacking(j *job) (parts []*part) {
	for _, p := range j.parts {
		for range len(p.lostAt) - len(p.among(r.tasksOf(j, onOffer))) {
			parts = append(parts, p)
		}
	}
	return parts
}

func (r *referee) checkTimeLeft() {
	for _, t := range r.tasks {
		if !t.isReplacement || t.started != r.now || t.job.TimeLimit == 0 {
			continue
		}
		got, want := r.allocation(t).TimeLimit, max(t.job.began+t.job.TimeLimit-r.now, 1)
		r.judge(replacementEndsWith, got == want, "%v has a time limit of %v, want %v", t, got, want)
	}
}

func (r *referee) allocation(t *task) allocator.Allocation {
	all := r.alloc.Allocations(allocator.Selector{Agent: allocator.AgentID(t.agent.Name)})
	return all[slices.IndexFunc(all, func(al allocator.Allocation) bool { return al.ID == t.id })]
}
