package allocator

import (
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/resources"
)

// This file chooses the agents of a hold.

const (
	// breadth is how many agents a choice compares, beyond twice the number of tasks.
	breadth = 32
	// loyalty is how many times better another agent must look for a hold to leave its own.
	loyalty = 8
)

// choice is the agents for a hold.
type choice struct {
	request                *request
	isAssured, isRevocable bool
	rivalsOwn              *request // which gets no hold against itself
	// countsOnRecall says that it need not wait for the lasting tasks that borrow, as a guarantee outlasts any loan.
	countsOnRecall bool

	rooms   []place.Choice[*agent]
	readyAt time.Duration
	cost    float64 // see place.Nearest
}

func (c *choice) task() *place.Task {
	task := c.request.borrowingTask(c.isRevocable)
	if c.isAssured {
		task = c.request.task(false)
	}
	return &task
}

// mayUse is false where the seat has a filter or has had its turn, as it does not seem to want that agent.
func (c *choice) mayUse(ag *agent) bool {
	return c.request.allows(ag) && len(ag.refusals.Of(c.request.seat.number)) == 0
}

// couldUse reports whether a task would fit on an agent once all but the lasting tasks have ended.
func (c *choice) couldUse(p *planner, ag *agent) bool {
	return c.mayUse(ag) && c.request.rulesForPlans().RoomOn(ag) > 0 && c.task().Count(c.prospectOf(p, ag), 1) > 0
}

// prospectOf returns what the request could use once all but the lasting tasks have ended.
func (c *choice) prospectOf(p *planner, ag *agent) resources.Resources {
	prospect := ag.prospect()
	if c.isAssured {
		prospect = prospect.Add(c.lastingToRecall(p, ag))
	}
	return p.state.usableFor(c.task(), c.request.seat, ag, prospect)
}

// lastingToRecall returns the lasting tasks on an agent that the request might have recalled.
func (c *choice) lastingToRecall(p *planner, ag *agent) (lent resources.Resources) {
	if !p.state.lending.isAnyOut() {
		return lent
	}
	for al := range ag.allocations.All() {
		if al.isLasting && !al.isHung && al.borrowsFrom(c.request.seat.role) {
			lent = lent.Add(al.booked().Filter(notShared))
		}
	}
	return lent
}

// choose finds the agents on which the request will fit soonest, and reports false if it never will.
// It looks first at the agents of its present hold and at one more. Either may be nil.
//
// That a loan may be recalled is only a hope, as its role may be near its guarantee. So a choice counts on
// that only if it must, and only while other tasks have yet to end. After that, the recall would have come.
func (p *planner) choose(c *choice, present *plan, first *agent) bool {
	if p.chooseAgents(c, present, first) {
		return true
	}
	c.countsOnRecall = c.isAssured && p.state.lending.isAnyOut()
	return c.countsOnRecall && p.chooseAgents(c, present, first) && c.readyAt > p.state.now
}

func (p *planner) chooseAgents(c *choice, present *plan, first *agent) bool {
	rs := c.request.withPlans(c.request.rulesForPlans(), func(pl *plan) bool { return pl != present })
	if rs.Arrangement != nil {
		if named, _ := rs.Levels(); named > 0 {
			return p.chooseArea(c, rs, present)
		}
	}
	return p.chooseAmong(c, rs, present, func(consider func(*agent) bool) {
		p.proposeNearest(c, present, first, consider)
	})
}

// proposeNearest shows consider the agents that are likeliest to be ready first, and more until there are enough.
func (p *planner) proposeNearest(c *choice, present *plan, first *agent, consider func(*agent) bool) {
	s, r := p.state, c.request
	if present != nil {
		for _, pt := range present.parts {
			consider(pt.agent)
		}
	}
	if first != nil {
		consider(first)
	}
	left := r.AtOnce()
	r.agentsIn(&p.agents.Free).Each(&place.Need{Size: r.size, Limit: place.Never}, s.now, 0, func(ag *agent) bool {
		if consider(ag) {
			left--
		}
		return left > 0
	})
	left = breadth + 2*r.AtOnce()
	r.agentsIn(&p.later).Each(c.needLater(), s.now, 0, func(ag *agent) bool {
		if p.nearest.IsReadyBefore(ag.view.firstEnd) {
			return false // on those that follow, the first task ends later still, or another plan has room
		}
		if consider(ag) {
			left--
		}
		return left > 0 || !p.nearest.HasEnough()
	})
}

func (c *choice) needLater() *place.Need {
	return &place.Need{Size: c.request.size, Limit: place.Never, Far: c.countsOnRecall}
}

// chooseAmong is choose for the agents that propose shows it.
func (p *planner) chooseAmong(c *choice, rs rules, present *plan, propose func(consider func(*agent) bool)) bool {
	s, r := p.state, c.request
	rs.Restart()
	nearest := &p.nearest
	defer nearest.Reset()
	nearest.Task = c.task()
	nearest.Tasks = r.AtOnce()
	nearest.Now = s.now
	nearest.Young = s.config.HoldTimeout
	nearest.Rules = rs
	if s.deviceAgents > 0 && !s.ledger.IsEmpty() && !c.isRevocable {
		nearest.Task.Barred = p.modelsBeyond(p.outlookOf(r.seat.role, r.reach(), c.countsOnRecall), r.Shape)
	}
	p.choices++
	var outlook place.Outlook
	consider := func(ag *agent) bool {
		if ag.view.markedIn == p.choices || !c.mayUse(ag) {
			return false
		}
		ag.view.markedIn = p.choices
		p.fillOutlook(&outlook, ag, c, present)
		nearest.Consider(ag, &outlook)
		return true
	}
	propose(consider)
	if !nearest.HasEnough() {
		return false
	}
	c.rooms, c.readyAt = nearest.Choose()
	c.cost = nearest.Cost
	if c.rooms == nil {
		return false
	}
	if s.ledger.IsEmpty() {
		return true
	}
	var charge, onLoan resources.Quantities
	for _, room := range c.rooms {
		charge = charge.Add(room.Room.Charge())
		onLoan = onLoan.Add(amounts.WithModels(nearest.Task.Loan(room.Room.Exact)))
	}
	if !onLoan.IsEmpty() && !r.seat.role.outlook.AllowanceFor(r.reach()).Excess(charge.Add(onLoan)).IsEmpty() {
		return false
	}
	return p.outlookOf(r.seat.role, r.reach(), c.countsOnRecall).Contains(charge)
}

func (p *planner) fillOutlook(outlook *place.Outlook, ag *agent, c *choice, present *plan) {
	s, st, task := p.state, c.request.seat, p.nearest.Task
	usable := func(b *booking) resources.Resources { return s.usableFor(task, st, ag, b.booked().Filter(notShared)) }
	free := ag.free.Resources
	if c.countsOnRecall {
		free = free.Add(c.lastingToRecall(p, ag))
	}
	outlook.Free = s.usableFor(task, st, ag, free)
	outlook.Running = outlook.Running[:0]
	outlook.Promised = place.Kept{}
	outlook.PromisedUntil = 0
	outlook.Discount = 1
	for o := range ag.offers.All() {
		if !o.isLasting {
			outlook.Running = append(outlook.Running, place.Running{Resources: usable(&o.booking), Start: s.now, End: o.expectedEnd(s.now)})
		}
	}
	for al := range ag.allocations.All() {
		if !al.isLasting {
			task := place.Running{Resources: usable(&al.booking), Start: al.start, End: al.end(), Name: string(al.id)}
			// A role that is ahead in fair order is still so when one of its own tasks has ended.
			task.HandsOver = al.seat.role == st.role && al.limit == nil && task.Resources.Counts().Contains(c.request.Shape)
			outlook.Running = append(outlook.Running, task)
		}
	}
	outlook.Short = ag.short
	for _, pt := range ag.parts() {
		switch pl := pt.plan; {
		case pl == present:
			outlook.Discount = loyalty
		case !pl.hasEnded && (present == nil || pl.outranks(present)):
			outlook.Promised = outlook.Promised.Plus(pt.room)
			outlook.PromisedUntil = max(outlook.PromisedUntil, pl.expectedEnd(s.now))
		}
	}
}

// expectedEnd returns when the tasks that a plan is for will have ended, or place.Never.
func (pl *plan) expectedEnd(now time.Duration) time.Duration {
	if pl.request == nil {
		return place.Never
	}
	return later(max(pl.readyAt, now), orNever(pl.request.TimeLimit))
}

// expectedEnd returns when an offer's resources will be free. A plain offer is taken to be declined, and a placement to be launched.
func (o *offer) expectedEnd(now time.Duration) time.Duration {
	end := now
	for _, placed := range o.placements {
		end = max(end, later(now, orNever(placed.request.TimeLimit)))
	}
	return end
}
