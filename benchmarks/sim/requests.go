package sim

import (
	"errors"
	"slices"

	"github.com/allot/allot/allocator"
)

func (f *framework) request(j *job) { f.world.apply(f.requestFor(j)) }

func (f *framework) requestFor(j *job) allocator.Request {
	request := allocator.Request{
		ID: j.requestID(), Framework: f.id, Role: f.role(), Shape: j.Needs, Models: j.Models, Exact: j.Exact, Count: j.size - len(j.tasks),
		Constraints: j.Constraints, Gang: j.size > 1, Revocable: j.line.takesRevocable(),
		Priority: j.QueuePriority, TimeLimit: j.TimeLimit, Kind: j.Kind,
		Rules: j.Rules, Set: j.set(), MaxAway: j.MaxAway,
		SaveEvery: j.Checkpoint, RestartCost: j.Restart,
	}
	if j.isElastic() {
		request.MinCount = j.line.least
	}
	return request
}

// requestID is new for each launch under a [Scheduler] without KeepIDs, which names its tasks after it.
func (j *job) requestID() allocator.RequestID {
	if f := j.line.framework; f.Mode == ownMode && !f.KeepIDs {
		return allocator.RequestID(newPlaced(j).attempt)
	}
	return allocator.RequestID(j.name())
}

// answerPlacements launches each job where it was placed.
// A gang is on offer whole or not at all, as the allocator rescinds its offers together.
func (f *framework) answerPlacements(offers []allocator.Offer) {
	var plan []placed
	indexOf := map[allocator.RequestID]int{}
	for i := range offers {
		offer := &offers[i]
		for _, placement := range offer.Placements {
			i, found := indexOf[placement.Request]
			if !found {
				i = len(plan)
				indexOf[placement.Request] = i
				plan = append(plan, newPlaced(f.world.jobOf(placement.Request)))
			}
			plan[i].add(f.world.agentOf[offer.Agent], placement.Resources)
		}
	}
	var stale []*job
	plan = slices.DeleteFunc(plan, func(p placed) bool {
		if p.isStale() {
			stale = append(stale, p.job)
		}
		return p.isStale()
	})
	f.answer(offers, plan, allocator.NoFilter)
	for _, j := range stale {
		f.restate(j)
	}
}

// isStale is true if the job has been dropped since it was placed or, being elastic, has ended or changed its size.
func (p placed) isStale() bool {
	if j := p.job; j.isRunning() {
		return len(j.tasks)+len(p.tasks) > j.size
	}
	return !p.job.waiting || len(p.tasks) < p.job.line.least || len(p.tasks) > p.job.size
}

// restate tells the allocator anew what a job lacks.
func (f *framework) restate(j *job) {
	if j.waiting || j.isRunning() && len(j.tasks) < j.size {
		f.request(j)
	} else {
		f.cancel(j)
	}
}

func (f *framework) cancel(j *job) {
	w := f.world
	w.timed(func() {
		if err := w.alloc.CancelRequest(f.id, j.requestID()); !errors.Is(err, allocator.ErrUnknownRequest) {
			w.fail(err)
		}
	})
}

// mayRequest is true of a [Scheduler] too, which may or may not pass its jobs on as requests.
func (f *framework) mayRequest() bool { return f.Mode == ByRequests || f.Mode == ownMode }
