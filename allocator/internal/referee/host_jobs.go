package referee

import (
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/allocator"
)

// This file is a job's life at the host: it is requested, offered, launched, and ends or is recalled.

// updateRequests brings each job's request in line with the tasks that it lacks.
// A request is left alone while any of its tasks is on offer, as those may or may not come back to it.
func (h *host) updateRequests() {
	for _, j := range h.jobs {
		isOver := j.finished == j.Count && !j.withdrawn
		if isOver || h.count(j, onOffer) > 0 {
			continue
		}
		if j.withdrawn {
			h.cancel(j)
		}
		lacksTasks := slices.ContainsFunc(j.parts, func(p *part) bool { return h.missing(p) > p.waiting })
		if lacksTasks && !j.awaitsReplacement() {
			h.ask(j)
		}
	}
}

func (h *host) cancel(j *job) {
	j.withdrawn = false
	for _, p := range j.parts {
		p.waiting = 0
	}
	if len(h.waitingAtAllocator(j)) > 0 { // an elastic gang's request ends by itself with the last task
		h.apply(allocator.CancelRequest{Framework: frameworkOf(j.Role), Request: allocator.RequestID(j.Name)})
	}
}

// waitingAtAllocator returns how many tasks wait, for each part that has any.
func (h *host) waitingAtAllocator(j *job) map[string]int {
	status, _ := h.alloc.Framework(frameworkOf(j.Role)) // frameworks are never removed
	waiting := map[string]int{}
	for _, request := range status.Waiting {
		if string(request.ID) != j.Name {
			continue
		}
		if len(request.Parts) == 0 {
			waiting[""] += request.Count
		}
		for _, p := range request.Parts {
			waiting[p.Name] += p.Count
		}
	}
	return waiting
}

// missing returns how many tasks a part should have waiting. A replica with a budget for drains is replaced as soon
// as it is recalled, and any other task once it has left. A gang that is going down must first be gone.
func (h *host) missing(p *part) int {
	j := p.job
	runs, leaves := h.count(j, running), h.count(j, leaving)
	switch {
	case j.cancelled, j.Gang && runs == 0 && leaves > 0, j.Gang && runs > 0 && j.MinCount == 0:
		return 0
	case j.MaxAway > 0:
		return j.Count - runs
	}
	return max(0, p.Count-j.finished-len(p.among(h.tasks)))
}

func (h *host) ask(j *job) {
	if j.waiting() == 0 {
		j.since = h.now
	}
	for _, p := range j.parts {
		p.waiting = h.missing(p)
	}
	request := h.scenario.request(j)
	if h.isBooked(j) {
		request.Booking = allocator.BookingID(j.Booking)
	}
	h.apply(request)
}

// enterOffers returns the tasks that some offers are for. A framework's offers of one cycle are answered together.
func (h *host) enterOffers(offers []allocator.Offer) []*task {
	var tasks []*task
	for _, o := range offers {
		for _, p := range o.Placements {
			t := &task{job: h.job(string(p.Request)), agent: h.agent(string(o.Agent)), offer: o.ID, placement: p}
			if t.part = t.job.part(p.Part); t.part == nil {
				h.err = fmt.Errorf("%s is offered a task of the unknown part %q", t.job.Name, p.Part)
				return nil
			}
			t.part.waiting--
			tasks = append(tasks, t)
		}
	}
	h.tasks = append(h.tasks, tasks...)
	for _, r := range h.roles {
		if own := filter(tasks, func(t *task) bool { return t.job.Role == r.Name }); len(own) > 0 {
			h.planAnswer(own)
		}
	}
	return tasks
}

func (h *host) planAnswer(tasks []*task) {
	var delay time.Duration
	for _, t := range tasks {
		if t.job.LosesOffers > 0 {
			t.job.LosesOffers--
			return
		}
		delay = max(delay, t.job.Answers)
		if t.job.withdrawn {
			delay = max(delay, tick) // it is offered room again after each answer, until its request can be cancelled
		}
	}
	h.schedule(h.now+delay, func() { h.answer(tasks) })
}

// answer launches those of the tasks that are still on offer and still wanted.
// If that is refused, it gives up the jobs that it has tried to protect, and launches the rest.
func (h *host) answer(tasks []*task) {
	tasks = filter(tasks, func(t *task) bool { return t.phase == onOffer })
	if len(tasks) == 0 || h.tryAnswer(tasks) == nil {
		return
	}
	for _, t := range filter(tasks, func(t *task) bool { return t.job.Protected }) {
		t.job.cancelled, t.job.withdrawn = true, true
	}
	if err := h.tryAnswer(tasks); err != nil {
		h.fail(h.record.Event, err)
	}
}

func isProtectedAtLaunch(t *task) bool { return t.job.Protected && !t.job.AsksProtection }

func (h *host) tryAnswer(tasks []*task) error {
	var event allocator.AcceptAll
	var answered []*task
	for _, a := range h.agents {
		accept := allocator.Accept{Refusal: allocator.NoFilter}
		for _, t := range filter(tasks, func(t *task) bool { return t.agent == a }) {
			answered = append(answered, t)
			if !slices.Contains(accept.Offers, t.offer) {
				accept.Offers = append(accept.Offers, t.offer)
			}
			if !t.job.withdrawn {
				accept.Operations = append(accept.Operations, h.launchOf(t))
			}
		}
		if len(accept.Offers) > 0 {
			event.Accepts = append(event.Accepts, accept)
		}
	}
	return h.try(event, func() {
		for _, t := range answered {
			h.enterAnswer(t)
		}
	})
}

// launchOf gives a task its id.
func (h *host) launchOf(t *task) allocator.Launch {
	h.launches++
	t.id = allocator.AllocationID(fmt.Sprintf("%s.%04d", t.job.Name, h.launches))
	launch := t.placement.Launch(t.id)
	launch.Protected = isProtectedAtLaunch(t)
	return launch
}

func (h *host) enterAnswer(t *task) {
	j := t.job
	if j.withdrawn {
		h.remove(t)
		return
	}
	if !j.Gang || h.count(j, running) == 0 {
		j.began = h.now
	}
	t.phase, t.started = running, h.now
	if p := t.part; len(p.lostAt) > 0 {
		p.lostAt, t.isReplacement = p.lostAt[1:], true
	}
	h.warmUp(t)
	t.limitEnds = j.began + j.TimeLimit
	if j.losses > 0 {
		t.restart = j.RestartCost
	}
	if j.Runs > 0 {
		t.ends = j.began + t.restart + max(j.Runs-j.saved, time.Second)
		h.schedule(t.ends, func() { h.finish(t) })
	}
}

// finish ends a task that has run for its time, and with it the rest of its gang.
func (h *host) finish(t *task) {
	if t.phase != running {
		return
	}
	j := t.job
	if !j.Gang {
		j.finished++
		h.release(finished, t)
		return
	}
	j.finished, j.withdrawn = j.Count, true
	h.release(finished, h.tasksOf(j, running)...)
}

// ending is how a task has come to its end.
type ending bool

const (
	finished ending = false
	failed   ending = true
)

func (h *host) release(how ending, tasks ...*task) {
	var ids []allocator.AllocationID
	for _, t := range tasks {
		ids = append(ids, t.id)
		isNews := how == failed && t.phase == running
		h.remove(t)
		if isNews {
			h.noteLoss(t.job)
		}
	}
	h.apply(allocator.Release{Allocations: ids, Lost: how == failed})
}

// enterRecalls returns the tasks that are newly recalled, and sees to it that they leave.
func (h *host) enterRecalls(recalls []allocator.Ended) []*task {
	var tasks []*task
	for _, recall := range recalls {
		t := h.task(recall.Allocation.ID)
		if t != nil && t.phase == leaving {
			t.recalled = h.now // an earlier recall may have been taken back, as when a drain ends
		}
		if t == nil || t.phase != running || t.endsAt(h.now) {
			continue
		}
		t.phase, t.recalled, t.cause = leaving, h.now, recall.Cause
		t.firstRecalled = h.now
		tasks = append(tasks, t)
		h.noteLoss(t.job)
		h.schedule(h.now, func() {}) // so that a replacement is requested at once
		if !t.job.Hangs {
			h.schedule(h.now+t.job.Stops, func() {
				if t.phase == leaving {
					h.release(finished, t)
				}
			})
		}
	}
	return tasks
}

// endsAt reports whether a task finishes at just that time. If it is then recalled for its time limit, nothing is lost.
func (t *task) endsAt(now time.Duration) bool { return t.ends > 0 && t.ends == now }

// noteLoss counts a task. It also withdraws what a gang has asked for in order to grow, once it has no task left to add to.
func (h *host) noteLoss(j *job) {
	j.losses++
	if j.Gang && h.count(j, running) == 0 {
		j.withdrawn = true
	}
}
