package alloctest

import (
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

// The tasks of jobs wait for as long as the allocator is asked for them, whether by a queue or, for a
// replacement, by itself. So their waits are read from its requests: before time passes, before offers are
// answered, and when the test asks.

// slot is the like tasks of one job.
type slot struct {
	framework allocator.FrameworkID
	job       jobs.ID
	part      string
}

// followAllRequests is followRequests for every framework.
func (c *Cluster) followAllRequests() {
	for _, id := range c.frameworks() {
		c.followRequests(id)
	}
}

// followRequests begins and withdraws waits, so that a framework's jobs have one for each task that is asked for.
func (c *Cluster) followRequests(id allocator.FrameworkID) {
	if len(c.queues) == 0 || c.isAnswering {
		return
	}
	status, err := c.alloc.Framework(id)
	if err != nil || !status.OnRequest {
		return
	}
	var order []slot
	asked := map[slot]int{}
	ask := func(s slot, tasks int) {
		if asked[s] == 0 {
			order = append(order, s)
		}
		asked[s] += tasks
	}
	for _, offer := range c.alloc.Offers(allocator.Selector{Framework: id}) {
		for _, placement := range offer.Placements {
			ask(slot{id, placement.Request, placement.Part}, 1)
		}
	}
	for _, request := range status.Waiting {
		for _, part := range partsOf(request) {
			ask(slot{id, request.ID, part.Name}, part.Count)
		}
	}
	for s := range c.waits.bySlot {
		if s.framework == id && asked[s] == 0 {
			c.setWaiting(s, 0)
		}
	}
	for _, s := range order {
		if len(c.waits.bySlot[s]) > 0 || c.isJob(id, s.job) {
			c.setWaiting(s, asked[s])
		}
	}
}

// setWaiting begins waits, or withdraws the latest, until a slot has that many.
func (c *Cluster) setWaiting(s slot, count int) {
	w := &c.waits
	open := w.bySlot[s]
	for len(open) < count {
		name := allocator.AllocationID(s.job)
		if c.players[s.framework] != nil {
			name = w.nextName(s.framework)
		}
		open = append(open, w.begin(s.framework, name, s.part, c.Now()))
	}
	w.withdraw(s.framework, open[count:])
	w.setOpen(s, open[:count])
}

func (w *waits) setOpen(s slot, open []*wait) {
	if w.bySlot[s] = open; len(open) == 0 {
		delete(w.bySlot, s)
	}
}

// takeTurn returns the name of a slot's first task, and moves that to the back. It still waits, as its launch may fail.
func (w *waits) takeTurn(s slot) allocator.AllocationID {
	open := w.bySlot[s]
	w.bySlot[s] = append(open[1:], open[0])
	return open[0].Task
}

// started ends the wait that has a task's name, or else the longest of its slot.
func (w *waits) started(task jobs.Task) {
	s := slot{task.Framework, task.Job, task.Part}
	open := w.bySlot[s]
	if len(open) == 0 {
		return
	}
	i := max(slices.IndexFunc(open, func(o *wait) bool { return o.Task == task.ID }), 0)
	open[i].end(task.ID, task.Start)
	w.setOpen(s, slices.Delete(open, i, i+1))
}
