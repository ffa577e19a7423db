package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/place"
)

// This file moves a hold to other agents: when a task's end has made it stale, or a review finds that it has stalled.

// moveTo gives a hold the room of a choice, and reports whether it has left any agent.
func (p *planner) moveTo(pl *plan, c *choice) (hasLeft bool) {
	p.choices++
	hasNewTime := c.readyAt != pl.readyAt
	pl.readyAt = c.readyAt
	for i := range c.rooms {
		room := &c.rooms[i]
		ag := room.Agent
		ag.view.markedIn = p.choices
		pt := pl.partOn(ag)
		if pt == nil {
			p.keep(pl, ag, room.Tasks, room.Room)
			continue
		}
		pt.tasks = room.Tasks
		if !pt.room.Equal(room.Room) {
			p.setRoom(pt, room.Room)
			p.roomOpened(ag)
		} else if hasNewTime && (!ag.free.IsEmpty() || ag.loans != nil) {
			p.roomOpened(ag)
		}
	}
	pl.parts = slices.DeleteFunc(pl.parts, func(pt *part) bool {
		isLeft := pt.agent.view.markedIn != p.choices
		if isLeft {
			p.letGo(pt)
			hasLeft = true
		}
		return isLeft
	})
	return hasLeft
}

// chooseAgain ends a hold that has nowhere to go, and reports whether it has moved.
func (p *planner) chooseAgain(pl *plan) (hasMoved bool) {
	c := choice{request: pl.request, isAssured: pl.isAssured, isRevocable: pl.isRevocable}
	if pl.awaitsAge {
		pl.awaitsAge = false
		p.state.work.changed = true // so that a look may find it other victims to wait for
	}
	if !p.choose(&c, pl, nil) {
		p.endPlan(pl)
		return false
	}
	return p.moveTo(pl, &c)
}

// markHoldsStale is for a task on ag that was to end at a time, and has ended or may now end at another. The holds there may
// be ready sooner, and the oldest sooner elsewhere. But a hold that is ready only after that time has been waiting for others.
func (p *planner) markHoldsStale(ag *agent, end time.Duration) {
	if oldest := p.plans.oldestHold(); oldest != nil && (oldest.readyAt == place.Never || oldest.readyAt <= end) {
		p.markStale(oldest)
	}
	for _, pt := range ag.parts() {
		if pl := pt.plan; pl.readyAt != place.Never && pl.readyAt <= end {
			p.markStale(pl)
		}
	}
}

// markHoldsBehindStale is for a plan that has ended. The holds that were to come after it may be ready sooner.
func (p *planner) markHoldsBehindStale(ended *plan) {
	for _, pt := range ended.parts {
		for _, other := range pt.agent.parts() {
			if pl := other.plan; !pl.hasEnded && pl.readyAt != place.Never {
				p.markStale(pl)
			}
		}
	}
}

func (p *planner) markStale(pl *plan) {
	if pl == nil || pl.isStale || pl.awaitsAge {
		return
	}
	if pl.request.Gang || pl.readyAt != place.Never {
		pl.isStale = true
		p.plans.stale = append(p.plans.stale, pl)
	}
}

func (p *planner) reviseHolds() {
	stale := sortByAge(p.plans.stale)
	p.plans.stale = nil // a hold that ends here may make others stale, for the next cycle
	for _, pl := range stale {
		pl.isStale = false
		switch {
		case pl.hasEnded || pl.awaitsAge:
		case pl.readyAt != place.Never || len(pl.request.Rules) > 0:
			p.chooseAgain(pl)
		default:
			p.takeUpFreeRoom(pl)
		}
	}
}

// takeUpFreeRoom moves a gang's hold from agents that it still waits for to any that have
// room now. It then waits for the first tasks to end anywhere, and not for particular ones.
func (p *planner) takeUpFreeRoom(pl *plan) {
	s, r := p.state, pl.request
	c := choice{request: r, isAssured: pl.isAssured, isRevocable: pl.isRevocable}
	need := place.Need{Size: r.size, Limit: place.Never}
	agents := r.agentsIn(&p.agents.Free)
	if !agents.MayFit(&need, s.now) {
		return
	}
	awaited := slices.DeleteFunc(slices.Clone(pl.parts), func(pt *part) bool { return pt.room.IsIn(pt.agent.free.Resources) })
	f := fitting{Task: c.task()}
	for _, pt := range awaited {
		f.Tasks += pt.tasks - min(c.task().Count(s.usableFor(f.Task, r.seat, pt.agent, pt.agent.free.Resources), pt.tasks), pt.tasks-1)
	}
	agents.Each(&need, s.now, 0, func(ag *agent) bool {
		if pt := pl.partOn(ag); c.mayUse(ag) && !slices.Contains(awaited, pt) {
			f.Fill(ag, s.usableFor(f.Task, r.seat, ag, p.openTo(ag, &anybody)))
		}
		return !f.IsComplete()
	})
	for _, spot := range f.Spots {
		awaited = p.dropAwaitedTask(awaited, &c)
		p.keep(pl, spot.Agent, 1, place.Keep(spot.Resources))
	}
}

// dropAwaitedTask takes a task out of the last of the parts that a hold waits for, and returns those that it still does.
func (p *planner) dropAwaitedTask(awaited []*part, c *choice) []*part {
	last := len(awaited) - 1
	pt := awaited[last]
	pt.tasks--
	if pt.tasks == 0 {
		pt.plan.parts = slices.DeleteFunc(pt.plan.parts, func(other *part) bool { return other == pt })
		p.letGo(pt)
		return awaited[:last]
	}
	free := p.state.usableFor(c.task(), c.request.seat, pt.agent, pt.agent.free.Resources)
	p.setRoom(pt, pt.room.WithoutTask(c.request.Shape))
	p.roomOpened(pt.agent)
	if c.task().Count(free, pt.tasks) == pt.tasks && last > 0 {
		return awaited[:last]
	}
	return awaited
}

// lackOf returns a measure of how far a hold is from starting, in room and in quota.
func (p *planner) lackOf(pl *plan) (lack float64) {
	task := pl.request.borrowingTask(pl.isRevocable)
	for _, pt := range pl.parts {
		need := pt.room.Counts()
		lack += need.Sub(p.state.usableFor(&task, pl.request.seat, pt.agent, pt.agent.unallocated()).Counts()).DominantShare(need)
	}
	if !p.state.ledger.IsEmpty() {
		lack += pl.plainCharge().Sub(pl.role.quotaBudget(pl.request.reach())).DominantShare(pl.plainCharge())
	}
	return lack
}

// reviewHold lets a hold that has come nearer go on. One that has stalled chooses again, and does without the tasks that seem to last.
func (p *planner) reviewHold(pl *plan) {
	s := p.state
	wait := s.config.HoldTimeout
	switch lack := p.lackOf(pl); {
	case pl.readyAt != place.Never && s.now < pl.readyAt:
		wait = later(wait, pl.readyAt-s.now)
	case lack < pl.lack && !pl.awaitsAge:
		pl.lack = lack
	default:
		if p.patience.Stalled(s.now, s.config.HoldTimeout) {
			p.findLasting()
		}
		if p.chooseAgain(pl) {
			// Each move gets as long as all before it, so that moving cannot keep it from ever starting.
			wait = max(wait, s.now-pl.began)
		}
		if pl.hasEnded {
			return
		}
		pl.lack = p.lackOf(pl)
	}
	s.alarms.Set(&pl.review, later(s.now, wait), pl)
}
