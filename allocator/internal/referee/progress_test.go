package referee

import (
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
)

// This file judges moves, displacements and guests.

var (
	moveIsEarned         = newCheck("moves: the task has agreed, and a guarantee or a wait is worth its loss", 10)
	movedStartAgain      = newCheck("moves: a moved task is offered room again at once", 5)
	moveIsMade           = newCheck("moves: no request waits that one cheap move could make room for", 10)
	displacementIsEarned = newCheck("displacement: the task saves, loses little, and has had far more", 8)
	guestGivesWay        = newCheck("displacement: a guest goes only for a request that waited before it started", 1)
	displacementIsMade   = newCheck("displacement: no new job waits that one long job could make room for", 1)
)

func isMoved(t *task) bool { return t.cause == allocator.Moved }

// checkOfCause returns the check that a victim's having a claimant counts toward.
func (r *referee) checkOfCause(v *task, victims []*task) *check {
	isPeersVictim := func(j *job) bool { return r.age(v) >= r.config.MinRunTime && r.mayDisplace(v, j) }
	switch {
	case v.cause == allocator.Moved:
		return moveIsEarned
	case v.cause != allocator.Displaced && r.scenario.scopeOf(v.job.Role) != v.job.Role:
		return scopeGivesCause
	case v.cause != allocator.Displaced:
		return causeIsTrue
	case slices.ContainsFunc(r.claimants(v, victims), isPeersVictim):
		return displacementIsEarned
	}
	return guestGivesWay
}

// slack covers rounding, where the referee and the allocator compare the same two amounts.
const slack = 1.001

// sizeOf returns the share of the cluster that a task of each of some parts have together.
func (r *referee) sizeOf(parts ...*part) float64 { return r.dominantShare(shapeOf(parts)) }

// lossOf returns what a task loses if it goes now, in seconds of the cluster.
func (r *referee) lossOf(t *task) float64 {
	unsaved := max(r.age(t)-t.restart, 0)
	if t.job.SaveEvery > 0 {
		unsaved %= t.job.SaveEvery
	}
	return r.sizeOf(t.part) * (unsaved + t.job.RestartCost).Seconds()
}

// costOf returns what a job's wait has cost, likewise.
func (r *referee) costOf(j *job) float64 {
	return r.sizeOf(r.nextStart(j)...) * (r.now - j.since + time.Minute).Seconds()
}

// sizesAreKnown is false where the allocator's shares count more than the referee's: ports, or agents that come and go.
// So it is for a job whose tasks differ in size, or may differ in how long they have run.
func (r *referee) sizesAreKnown(jobs ...*job) bool {
	isUneven := func(j *job) bool { return len(j.Parts) > 0 || j.ReplaceWithin > 0 }
	return !r.features.Has(PortNeeds|Drains|AgentFailures) && !slices.ContainsFunc(jobs, isUneven)
}

func (r *referee) mayMove(v *task, j *job) bool {
	isWorthIt := r.ownsAnything(j.Role) || !r.sizesAreKnown(j, v.job) || r.lossOf(v) <= slack*r.costOf(j)
	return v.job.Revocable && !v.job.Protected && isWorthIt
}

func (r *referee) mayDisplace(v *task, j *job) bool {
	had := r.sizeOf(v.part) * float64(v.job.Count) * (v.job.ran + r.age(v)).Seconds()
	hasHadFarMore := slack*had > 8*r.sizeOf(r.nextStart(j)...)*j.ran.Seconds()
	hasWaitedFarLonger := j.losses > 0 && r.now-j.Arrives-j.ran > v.started-v.job.Arrives-v.job.ran
	hasHadALittle := slack*had*float64(len(r.agents)) > (30 * time.Minute).Seconds()
	isEarned := hasHadALittle && (hasHadFarMore || hasWaitedFarLonger) && r.lossOf(v) <= slack*r.costOf(j)/2
	return v.job.SaveEvery > 0 && arePeers(j, v.job) && (isEarned || !r.sizesAreKnown(j, v.job))
}

func (r *referee) mayBeGuestOf(v *task, j *job) bool {
	return v.job.SaveEvery > 0 && v.job.Revocable && j.since <= v.started && !r.outranks(v.job, j)
}

func (e *eviction) noteRestart(j *job) {
	if i := slices.IndexFunc(e.unmoved, func(t *task) bool { return t.job == j }); i >= 0 {
		e.unmoved = slices.Delete(e.unmoved, i, i+1)
	}
}

func (r *referee) checkMoves(e *eviction) {
	unmoved := filter(e.unmoved, func(t *task) bool { return !t.job.cancelled && t.job.finished < t.job.Count })
	if slices.ContainsFunc(e.victims, isMoved) && !e.upset && !e.restsOnOthers {
		r.judge(movedStartAgain, len(unmoved) == 0, "%v were moved at %v, and had no offer by %v", unmoved, e.at, e.leftAt+moveGrace)
	}
}

// lookForWaysByProgress tries each single task, to be moved or displaced for a waiting job.
func (r *referee) lookForWaysByProgress(j *job) []answer {
	if r.grows(j) || !r.sizesAreKnown() || r.features.Has(Reservations|LostOffers|HungVictims) {
		return nil
	}
	move, displacement := answer{question: question{moveIsMade, j}}, answer{question: question{displacementIsMade, j}}
	for _, t := range r.tasks {
		isFree := t.phase == running && !t.job.Gang && !t.job.Protected && t.job != j && !r.mayBreakBudget(t)
		if !isFree || r.outranks(t.job, j) {
			continue
		}
		if r.couldMoveFor(t, j) {
			move.way = fmt.Sprint("by moving ", t)
		}
		if r.couldDisplaceFor(t, j) {
			displacement.way = fmt.Sprint("by displacing ", t)
		}
	}
	if !r.features.Has(Saves) {
		return []answer{move}
	}
	return []answer{move, displacement}
}

// couldMoveFor is only for GPUs in a pool, where a task is the same on any agent.
func (r *referee) couldMoveFor(t *task, j *job) bool {
	mayGo := r.isRecallable(t) && len(t.job.Rules) == 0 && t.job.MaxAway == 0 && t.job.Set == ""
	isCheap := float64(2+t.job.losses*t.job.losses)*r.lossOf(t) < r.costOf(j)
	if !mayGo || !isCheap || r.features.Has(Devices) {
		return false
	}
	return slices.ContainsFunc(r.agents, func(a *agent) bool {
		moved := *t
		moved.agent = a
		others := without(r.tasks, []*task{t})
		return a != t.agent && r.hasRoom(a, r.tasks, t.part) && r.canStartSomehow(j, append(others, &moved))
	})
}

func (r *referee) couldDisplaceFor(t *task, j *job) bool {
	hasHadMuch := r.sizeOf(t.part)*float64(len(r.agents))*r.age(t).Hours() > 1
	isCheap := t.job.SaveEvery == 5*time.Minute && t.job.losses < 5 && r.sizeOf(t.part) <= r.sizeOf(r.nextStart(j)...)
	isNew := j.losses == 0 && j.finished == 0 && r.count(j, running) == 0
	return arePeers(j, t.job) && isNew && hasHadMuch && isCheap && r.canStartSomehow(j, without(r.tasks, []*task{t}))
}
