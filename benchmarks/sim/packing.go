package sim

import (
	"slices"

	"github.com/allot/allot/resources"
)

// placed is a job with a place for each of its tasks.
type placed struct {
	job   *job
	tasks []*task
}

func (p *placed) add(ag *agent, r resources.Resources) {
	index := len(p.tasks)
	p.tasks = append(p.tasks, &task{id: p.job.taskID(index), job: p.job, index: index, agent: ag, held: r})
}

// slot is what is left of an offer, or of an agent in a view.
type slot struct {
	agent  *agent
	free   resources.Resources
	counts resources.Quantities // of free, for a quick first test
	tasks  int
}

func newSlot(ag *agent, free resources.Resources) slot {
	return slot{agent: ag, free: free, counts: free.Counts()}
}

// packing is the room that a framework has in hand.
type packing struct {
	slots []slot
	// perSlot, if above zero, is the most tasks in one slot.
	perSlot int
	// budget bounds the plain scalars of all tasks together.
	budget resources.Limits
}

// cursor is how far a packing has come in one line. Slots only shrink, so those before slot need no second try.
type cursor struct {
	queue []*job
	slot  int
}

// firstFit gives each waiting job in turn the first slots that fit it. One that fits nowhere holds up no other kind.
func (f *framework) firstFit(room packing) []placed {
	var cursors []cursor
	for _, l := range f.lines {
		if len(l.queue) > 0 {
			cursors = append(cursors, cursor{queue: l.queue})
		}
	}
	byHead := func(a, b cursor) int { return byTurn(a.queue[0], b.queue[0]) }
	slices.SortFunc(cursors, byHead)

	var plan []placed
	for len(cursors) > 0 {
		c, fits := cursors[0], true
		if j := c.queue[0]; j.waiting {
			var p placed
			if p, fits = room.place(j, &c.slot); fits {
				plan = append(plan, p)
			}
		}
		if c.queue = c.queue[1:]; !fits || len(c.queue) == 0 {
			cursors = cursors[1:]
			continue
		}
		i, _ := slices.BinarySearchFunc(cursors[1:], c, byHead)
		copy(cursors, cursors[1:i+1])
		cursors[i] = c
	}
	return plan
}

// place takes room for all of a job's tasks, or for none, from the slot at *from on.
func (room *packing) place(j *job, from *int) (placed, bool) {
	type change struct {
		slot   *slot
		before slot
	}
	var changes []change
	p, budget := placed{job: j}, room.budget
	for *from < len(room.slots) {
		s := &room.slots[*from]
		picked, fits := room.pick(j, s)
		if !fits || !budget.Excess(picked.PlainQuantities()).IsEmpty() {
			*from++
			continue
		}
		changes, budget = append(changes, change{s, *s}), budget.Sub(picked.PlainQuantities())
		s.free, s.counts, s.tasks = s.free.Sub(picked), s.counts.Sub(picked.Counts()), s.tasks+1
		if p.add(s.agent, picked); len(p.tasks) == j.size {
			room.budget = budget
			return p, true
		}
	}
	for _, c := range slices.Backward(changes) {
		*c.slot = c.before
	}
	return placed{}, false
}

func (room *packing) pick(j *job, s *slot) (resources.Resources, bool) {
	if !s.counts.Contains(j.Needs) || room.perSlot > 0 && s.tasks == room.perSlot || !j.Constraints.Allows(s.agent.site()) {
		return resources.Resources{}, false
	}
	return j.line.pick(s.free)
}
