package referee

import (
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

var (
	setsAreCounted   = newCalendarCheck("sets: the status has those that run, are ready and are requested", 500)
	unreadyAreAway   = newCalendarCheck("sets: a drain waits while a replica is not ready", 1)
	scaleMeetsSize   = newCalendarCheck("sets: Scale withdraws first, and then recalls just what is too many", 10)
	scaleKeepsSpread = newCalendarCheck("sets: Scale takes from a place that has most", 2)
	scaleTakesIdlest = newCalendarCheck("sets: in a place, Scale takes the draining first, then the unready", 1)
)

func isUnready(t *task) bool { return t.phase == running && t.isUnready }

func isReady(t *task) bool { return !t.isUnready }

// awayWith returns how many of a job's set are surely away once some of it have gone.
func (r *referee) awayWith(j *job, gone []*task) int {
	return r.requested(j) + len(gone) + len(filter(without(inSetOf(j, r.tasks), gone), isUnready))
}

func (r *referee) checkSets(o outcome) {
	if !r.features.Has(Readiness | Scaling) {
		return
	}
	switch event := o.Event.(type) {
	case allocator.Scale:
		isSurplus := func(t *task) bool { return t.cause == allocator.HostRequest }
		r.checkScale(r.job(event.Set), filter(o.recalled, isSurplus))
	case allocator.Allocate:
		for _, j := range filter(r.jobs, func(j *job) bool { return j.MaxAway > 0 && j.Set == "" }) {
			r.checkSetStatus(j)
		}
	case allocator.ReportReady:
		j := r.task(event.Allocations[0]).job
		isDraining := func(t *task) bool { return !t.agent.isActive() }
		if slices.ContainsFunc(inSetOf(j, slices.Concat(notLeaving(r.tasks), o.recalled)), isDraining) {
			r.verdicts.cases[unreadyAreAway]++ // checkDrainBudget fails if it has not waited
		}
	}
}

func (r *referee) checkSetStatus(j *job) {
	members := inSetOf(j, r.tasks)
	if slices.ContainsFunc(members, isReprieved) || slices.ContainsFunc(members, r.hasHung) || slices.ContainsFunc(members, r.hasDroppedRecall) {
		return
	}
	runs := filter(members, func(t *task) bool { return t.phase == running })
	got, _ := r.alloc.Set(frameworkOf(j.Role), j.Name) // frameworks are never removed
	want := allocator.SetStatus{Running: len(runs), Ready: len(filter(runs, isReady)), Requested: r.requested(j)}
	want.Size = max(got.Size, want.Running+want.Requested)
	r.judge(setsAreCounted, got == want, "the set of %v is %+v, want %+v", j, got, want)
}

func (r *referee) checkScale(j *job, recalled []*task) {
	staying := without(inSetOf(j, notOnOffer(r.tasks)), recalled) // with those that a drain has taken next
	status, _ := r.alloc.Set(frameworkOf(j.Role), j.Name)
	isMet := status.Size == j.Count && len(staying)+status.Requested <= j.Count
	r.judge(scaleMeetsSize, isMet && (len(recalled) == 0 || len(staying) == j.Count),
		"for a size of %d, %v are recalled and %v stay: %+v", j.Count, recalled, staying, status)
	isSpread := func(b binding) bool { return b.Kind == domain.Evenly || b.Kind == domain.AtMost }
	spreads := filter(j.parts[0].bindings(), isSpread)
	for _, v := range recalled {
		for _, t := range staying {
			if len(spreads) > 0 && t.agent.placeOf(spreads[0].Rule) != v.agent.placeOf(spreads[0].Rule) {
				left, _ := spreads[0].around(v.agent, staying)
				other, _ := spreads[0].around(t.agent, staying)
				r.judge(scaleKeepsSpread, left+1 >= other, "%v are recalled, and %v stay", recalled, staying)
			} else if worth(t) != worth(v) {
				r.judge(scaleTakesIdlest, worth(v) < worth(t), "%v is recalled, and %v stays", v, t)
			}
		}
	}
}

func notOnOffer(tasks []*task) []*task {
	return filter(tasks, func(t *task) bool { return t.phase != onOffer })
}

// worth ranks replicas as Scale does within a place.
func worth(t *task) (rank int) {
	if t.agent.isActive() {
		rank += 2
	}
	if isReady(t) {
		rank++
	}
	return rank
}
