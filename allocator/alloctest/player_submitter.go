package alloctest

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/resources"
)

// submitter is the actor of a script that works on request. It is the host of a job queue,
// to which it submits each single task and each gang. All that it adds is how long they run.
type submitter struct {
	*player
	queue *jobs.Queue
	// callbacks are the queue's.
	callbacks allocator.Config
	work      map[jobs.ID]*work
	// refusedUntil is for the agents on which PerOffer has left tasks unlaunched.
	refusedUntil map[allocator.AgentID]time.Duration
}

// work is how far a job has got.
type work struct {
	*taskKind
	// try is the one that runs, or zero, and began is when that started.
	try   int
	began time.Duration
	// saved is how much of Runs earlier tries have done for good.
	saved time.Duration
}

func newSubmitter(p *player) *submitter {
	s := &submitter{player: p, work: map[jobs.ID]*work{}, refusedUntil: map[allocator.AgentID]time.Duration{}}
	s.queue = p.c.newQueue(jobs.Config{Start: s.started, Stop: s.stopped, Done: s.done, EditLaunch: s.editLaunch})
	s.callbacks = s.queue.Callbacks(allocator.Config{})
	return s
}

func (s *submitter) begin() {}

func (s *submitter) arrive(kind *taskKind) {
	s.c.followRequests(s.framework.ID) // so that tasks are named in the order in which they began to wait
	for range kind.jobs() {
		s.submit(kind)
	}
}

// submit names a job after its first task.
func (s *submitter) submit(kind *taskKind) {
	job := jobs.Job{Request: kind.request}
	job.ID, job.Role = jobs.ID(s.c.waits.nextName(s.framework.ID)), s.framework.Roles[0]
	if s.script.endless {
		job.Tries = 1 // another is in line already
	}
	s.work[job.ID] = &work{taskKind: kind}
	err := s.queue.Submit(job)
	s.require(err == nil, "%v", err)
	for _, part := range partsOf(job.Request) {
		s.c.setWaiting(slot{s.framework.ID, job.ID, part.Name}, part.Count)
	}
}

func (s *submitter) waiting() (needs resources.Quantities) {
	status, _ := s.c.alloc.Framework(s.framework.ID) // none waits if it is gone
	for _, request := range status.Waiting {
		needs = needs.Add(needsOf(request))
	}
	return needs
}

// offered has the queue answer offers one by one, unless a gang may be spread over them.
func (s *submitter) offered(offers []allocator.Offer) {
	if slices.ContainsFunc(s.kinds, func(kind *taskKind) bool { return kind.Gang }) {
		s.pass(slices.DeleteFunc(slices.Clone(offers), s.isRescinded)...)
		return
	}
	for _, offer := range offers {
		if !s.isRescinded(offer) {
			s.ration(offer)
		}
	}
}

func (s *submitter) pass(offers ...allocator.Offer) {
	s.c.step(func() { s.callbacks.OnOffers(s.framework.ID, offers) })
}

// ration shows the queue only as many placements as PerOffer allows. The queue
// sets no filter, so the script's refusal is made when the rest is offered again.
func (s *submitter) ration(offer allocator.Offer) {
	if left := s.refusedUntil[offer.Agent] - s.c.Now(); left > 0 {
		s.c.Apply(allocator.Decline{Offers: []allocator.OfferID{offer.ID}, Refusal: allocator.RefuseFor(left)})
		return
	}
	if most := s.script.mostPerOffer(); len(offer.Placements) > most {
		offer.Placements = offer.Placements[:most]
		s.refusedUntil[offer.Agent] = later(s.c.Now(), s.script.refusalOr(allocator.NoFilter).Duration())
	}
	s.pass(offer)
}

func (s *submitter) editLaunch(job jobs.Job, launch *allocator.Launch) {
	launch.ID = s.c.waits.takeTurn(slot{s.framework.ID, job.ID, launch.Part})
	if job.Gang {
		launch.Group = string(job.ID)
	}
	s.work[job.ID].editLaunch(launch)
}

func (s *submitter) started(job jobs.Job, tasks []jobs.Task) {
	w, try := s.work[job.ID], tasks[0].Try
	if w.try == try {
		return // they join a gang that runs
	}
	w.try, w.began = try, s.c.Now()
	if w.Runs > 0 {
		s.c.After(w.Runs-w.saved, func() {
			if w.try == try {
				s.finish(job.ID)
			}
		})
	}
	if s.script.endless {
		s.submit(w.taskKind)
	}
}

func (s *submitter) finish(id jobs.ID) {
	status, _ := s.queue.Status(id) // it has no tasks if it is no longer known
	for _, task := range status.Tasks {
		s.report(task.ID, nil)
	}
}

func (s *submitter) report(task allocator.AllocationID, failure error) {
	err := s.queue.Ended(task, failure)
	s.require(err == nil, "%v", err)
}

func (s *submitter) stopped(stop jobs.Stop) {
	if stop.Whole {
		s.work[stop.Job.ID].interrupt(s.c.Now())
	}
}

// interrupt ends the present try, if there is one.
func (w *work) interrupt(now time.Duration) {
	if w.try != 0 {
		w.try, w.saved = 0, min(w.saved+savedOf(now-w.began, w.SaveEvery), w.Runs)
	}
}

// done stops the test if the allocator has refused a job's request or launch.
func (s *submitter) done(status jobs.Status) {
	delete(s.work, status.Job.ID)
	isOutOfTries := status.Job.Tries > 0 && status.Starts == status.Job.Tries
	s.require(status.State != jobs.Failed || isOutOfTries, "job %s is refused: %s", status.Job.ID, status.Reason)
}

func (s *submitter) recalled(a allocator.Allocation, cause allocator.Cause) {
	if _, isOfJob := s.c.jobTasks[a.ID]; isOfJob {
		s.callbacks.OnRecall(a, cause)
	} else {
		s.release(a.ID) // the test has claimed or reported it
	}
}

func (s *submitter) ended(a allocator.Allocation, cause allocator.Cause) {
	s.callbacks.OnEnded(a, cause)
}

// released tells the queue of a task that the test has released. It is nothing new if the queue has done so.
func (s *submitter) released(task jobs.Task, isLost bool) {
	if !isLost {
		s.report(task.ID, nil)
		return
	}
	s.report(task.ID, jobs.ErrLost)
	if status, err := s.queue.Status(task.Job); err == nil && status.State == jobs.Waiting && status.Starts == task.Try {
		s.work[task.Job].interrupt(s.c.Now()) // no Stop comes for a job's last task if that is lost
	}
}
