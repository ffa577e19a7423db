package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file chooses the agents of a hold.

const (
	// breadth is how many agents a choice compares, beyond twice the number of tasks.
	breadth = 32
	// loyalty is how many times better another agent must look for a hold to leave its own.
	loyalty = 8
	// areasCompared is how many areas, such as racks, are compared for a gang that is to be together.
	areasCompared = 8
)

// choice is the agents for a hold.
type choice struct {
	request *job.Request
	// tasks are those in hand: all, or one part. Taken is the room of the parts before it.
	tasks job.Tasks
	taken []place.Choice[*books.Agent]
	// It looks first at the agents of the request's present hold, and at one more. Either may be nil.
	present *timeline.Plan
	first   *books.Agent

	isAssured, isRevocable bool
	// limit is that of the tasks, and notBefore the earliest that they start.
	limit, notBefore time.Duration
	// countsOnRecall says that it need not wait for the lasting tasks that borrow, as a guarantee outlasts any loan.
	countsOnRecall bool
	// models bounds what it may count on of each, where that is less than the role will have in the end.
	models resources.Limits

	rooms   []place.Choice[*books.Agent]
	readyAt time.Duration
	cost    float64 // see place.Nearest
}

func choiceOf(r *job.Request) choice {
	return choice{request: r, tasks: r.Lead(), limit: timeline.LimitOf(r)}
}

func (c *choice) isOnPresentHold(ag *books.Agent) bool {
	return c.present != nil && c.present.PlotOn(ag) != nil
}

func (c *choice) task() *place.Task {
	if c.isAssured {
		return new(c.tasks.Task(false))
	}
	return new(c.tasks.BorrowingTask(c.isRevocable))
}

func (c *choice) needLater() *place.Need {
	return &place.Need{Size: *c.tasks.Size, Limit: deadline.Never, Far: c.countsOnRecall}
}

// mayUse is false where the seat has a filter or has had its turn, as it does not seem to want that agent.
// Nor will an agent do that has closed to the tasks for good.
func (c *choice) mayUse(ag *books.Agent) bool {
	from := max(c.notBefore, c.request.Seat.Books().Now())
	willOpen := timeline.ClosureOf(ag, c.limit).FirstFrom(from) != deadline.Never
	return willOpen && c.tasks.Allows(ag) && !ag.Refusals.HasAnyOf(c.request.Seat)
}

// couldUse reports whether any task would fit on an agent once all but the lasting tasks have ended.
func (h *Holds) couldUse(c choice, ag *books.Agent) bool {
	for c.tasks = range c.request.Next {
		if !c.mayUse(ag) || c.request.RulesLater().OfPart(c.tasks.Name).RoomOn(ag) <= 0 {
			continue
		}
		task := c.task()
		if task.Count(c.request.Seat.UsableFor(task, ag, h.prospectFor(&c, ag, c.isAssured)), 1) > 0 {
			return true
		}
	}
	return false
}

// prospectFor returns what will be free on an agent then.
func (h *Holds) prospectFor(c *choice, ag *books.Agent, countsOnRecall bool) resources.Resources {
	if countsOnRecall {
		return h.outlook.prospectOf(ag).Add(h.lastingToRecall(c, ag))
	}
	return h.outlook.prospectOf(ag)
}

// lastingToRecall returns the lasting tasks on an agent that the request might have recalled.
func (h *Holds) lastingToRecall(c *choice, ag *books.Agent) (lent resources.Resources) {
	if !h.books.Lending.IsAnyOut() {
		return lent
	}
	for al := range ag.Allocations() {
		if h.outlook.isLasting(&al.Holding) && !al.IsHung() && !c.request.IsHostOf(al) && al.BorrowsFrom(c.request.Role()) {
			lent = lent.Add(al.Taken())
		}
	}
	return lent
}

// choose finds the agents on which the request will fit soonest, and reports false if it never will.
//
// That a loan may be recalled is only a hope, as its role may be near its guarantee. So a choice counts on
// that only if it must, and only while other tasks have yet to end. After that, the recall would have come.
func (h *Holds) choose(c *choice) bool {
	if r := c.request; r.Protected && !r.IsWithin(h.outlook.of(r.Role()).Protectable()) {
		return false
	}
	if h.chooseBetweenWindows(c) {
		return true
	}
	c.countsOnRecall = c.isAssured && h.books.Lending.IsAnyOut()
	return c.countsOnRecall && h.chooseBetweenWindows(c) && c.readyAt > h.books.Now()
}

// mostPostponements bounds how often a choice is made again for a later time.
const mostPostponements = 8

// chooseBetweenWindows sees that all agents are open at once. One that is ready early may have closed by the time the last is.
func (h *Holds) chooseBetweenWindows(c *choice) bool {
	defer func(notBefore time.Duration) { c.notBefore = notBefore }(c.notBefore)
	for range mostPostponements {
		if !h.chooseAgents(c) {
			return false
		}
		if !c.isClosedAt(c.readyAt) {
			return true
		}
		c.notBefore = c.readyAt
	}
	return false
}

func (h *Holds) chooseAgents(c *choice) bool {
	r := c.request
	rules := h.Plans.RulesWithPlans(r, r.RulesLater(), func(pl *timeline.Plan) bool { return pl != c.present })
	switch {
	case !r.HasParts():
		return h.chooseLike(c, rules, nil)
	case !rules.Gathers():
		return h.chooseParts(c, rules, nil)
	}
	return h.chooseArea(c, rules, h.Agents.allowedFor(r), h.chooseParts)
}

// chooseLike is for the tasks in hand. It looks among some agents, or anywhere if those are nil.
func (h *Holds) chooseLike(c *choice, rules job.Rules, among []*books.Agent) bool {
	if !rules.Gathers() {
		return h.chooseAmong(c, rules, among)
	}
	if among == nil {
		among = c.tasks.AllowedAmong(c.request.AgentsIn(h.Agents.later.read()), c.needLater())
	}
	return h.chooseArea(c, rules, among, h.chooseAmong)
}

// chooser fills in a choice from some agents.
type chooser func(c *choice, rules job.Rules, among []*books.Agent) bool

// chooseArea is for a gang that is to be together: the tightest level at which it will ever fit, and there the area
// that is ready first. Areas are tried with that of its present hold first, and then those in which most is free.
func (h *Holds) chooseArea(c *choice, rules job.Rules, candidates []*books.Agent, chooseIn chooser) bool {
	free := place.Need{Size: *c.tasks.Size, Far: true}
	appeal := func(ag *books.Agent) int {
		if c.isOnPresentHold(ag) {
			return job.MaxCount
		}
		return h.Agents.boundsOf(ag).Slots(&free, h.books.Now(), c.tasks.AtOnce)
	}
	_, widest := rules.Levels()
	for level := range widest + 1 {
		rules.Restart()
		areas := rules.Areas(level, candidates, appeal)
		slices.SortStableFunc(areas, func(a, b place.Area[*books.Agent]) int { return cmp.Compare(b.Slots, a.Slots) })
		var found []choice
		for i := 0; i < len(areas) && len(found) < areasCompared; i++ {
			if trial := *c; chooseIn(&trial, rules, areas[i].Agents) {
				found = append(found, trial)
			}
		}
		if len(found) > 0 {
			*c = slices.MinFunc(found, func(a, b choice) int {
				return cmp.Or(cmp.Compare(a.readyAt, b.readyAt), cmp.Compare(a.cost, b.cost))
			})
			return true
		}
	}
	return false
}

// proposeNearest shows consider the agents that are likeliest to be ready first, and more until there are enough.
// That reports false for one that is of no use, or has been shown before.
func (h *Holds) proposeNearest(c *choice, consider func(*books.Agent) bool) {
	r, now := c.request, h.books.Now()
	if c.present != nil {
		for _, pt := range c.present.Plots() {
			consider(pt.Agent)
		}
	}
	if c.first != nil {
		consider(c.first)
	}
	free, later := place.Need{Size: *c.tasks.Size, Limit: deadline.Never}, c.needLater()
	if h.books.Agents.AnyHasWindow() {
		// Those that stay up come first, as they may be few among many.
		free.RunsFor = deadline.After(c.limit, max(c.notBefore-now, 0))
		h.proposeLater(c, &place.Need{Size: later.Size, Limit: later.Limit, Far: later.Far, RunsFor: free.RunsFor}, consider)
	}
	left := c.tasks.AtOnce + len(c.taken)
	r.AgentsIn(&h.Agents.now.Free).Each(&free, now, 0, func(ag *books.Agent) bool {
		if consider(ag) {
			left--
		}
		return left > 0
	})
	h.proposeLater(c, later, consider)
}

func (h *Holds) proposeLater(c *choice, need *place.Need, consider func(*books.Agent) bool) {
	left := breadth + 2*c.request.AtOnce()
	c.request.AgentsIn(h.Agents.later.read()).Each(need, h.books.Now(), 0, func(ag *books.Agent) bool {
		if h.nearest.IsReadyBefore(h.Agents.prospectOf(ag).firstEnd) {
			return false // on those that follow, the first task ends later still, or another plan has room
		}
		if consider(ag) {
			left--
		}
		return left > 0 || !h.nearest.HasEnough()
	})
}

// chooseAmong is chooseLike with no regard to areas.
func (h *Holds) chooseAmong(c *choice, rules job.Rules, among []*books.Agent) bool {
	nearest := &h.nearest
	rules.Restart()
	defer nearest.Reset()
	nearest.Task, nearest.Tasks, nearest.Rules = h.taskWithinQuota(c), c.tasks.AtOnce, rules
	nearest.Models = h.modelsWithinQuota(c)
	nearest.Now, nearest.Young = h.books.Now(), h.books.Settings.HoldTimeout
	h.choices++
	var seen place.Outlook
	consider := func(ag *books.Agent) bool {
		v := h.Agents.prospectOf(ag)
		if v.consideredIn == h.choices || !c.mayUse(ag) {
			return false
		}
		v.consideredIn = h.choices
		h.describe(&seen, ag, c, nearest.Task)
		nearest.Consider(ag, &seen)
		return true
	}
	if among == nil {
		h.proposeNearest(c, consider)
	}
	for _, ag := range among {
		consider(ag)
	}
	if !nearest.HasEnough() {
		return false
	}
	c.rooms, c.readyAt = nearest.Choose()
	c.cost = nearest.Cost
	return c.rooms != nil && h.willHaveQuota(c)
}

// describe tells place.Nearest what is free on an agent, what will end there, and what other plans have been promised.
func (h *Holds) describe(seen *place.Outlook, ag *books.Agent, c *choice, task *place.Task) {
	st, present, now := c.request.Seat, c.present, h.books.Now()
	free := ag.Free().Add(guestsOf(c.request, ag))
	if c.countsOnRecall {
		free = free.Add(h.lastingToRecall(c, ag))
	}
	seen.Free, seen.Short, seen.Running = st.UsableFor(task, ag, free), ag.Short(), seen.Running[:0]
	seen.Promised, seen.PromisedUntil, seen.Discount = place.Kept{}, 0, 1
	seen.Taken, seen.NotBefore, seen.Closure = place.Kept{}, c.notBefore, timeline.ClosureOf(ag, c.limit)
	if i := slices.IndexFunc(c.taken, func(room place.Choice[*books.Agent]) bool { return room.Agent == ag }); i >= 0 {
		seen.Taken = c.taken[i].Room
	}
	for o := range ag.Offers() {
		if !h.outlook.isLasting(&o.Holding) {
			offered := place.Running{Resources: st.UsableFor(task, ag, o.Taken()), Start: now, End: expectedEnd(o, now)}
			seen.Running = append(seen.Running, offered)
		}
	}
	for al := range ag.Allocations() {
		if !h.outlook.isLasting(&al.Holding) && !c.request.IsHostOf(al) {
			running := place.Running{Resources: st.UsableFor(task, ag, al.Taken()), Start: al.Start(), End: al.End(), Name: al.ID}
			// A role that is ahead in fair order is still so when one of its own tasks has ended.
			isOwnWithoutLimit := al.Seat.Role == st.Role && al.Terms().TimeLimit == 0
			running.HandsOver = isOwnWithoutLimit && running.Resources.Counts().Contains(task.Shape)
			seen.Running = append(seen.Running, running)
		}
	}
	if len(h.Plans.Calendar.On(ag)) > 0 {
		h.describeBookings(seen, ag, c.request)
	}
	for _, pt := range h.Plans.On(ag) {
		switch pl := pt.Plan; {
		case pl == present:
			seen.Discount = loyalty
		case !pl.HasEnded() && (present == nil || pl.Outranks(present)):
			seen.Promised = seen.Promised.Plus(*pt.Room())
			seen.PromisedUntil = max(seen.PromisedUntil, pl.ExpectedEnd())
		}
	}
}

// describeBookings lets a hold wait for a live booking to end, but not for one that may be weeks ahead.
func (h *Holds) describeBookings(seen *place.Outlook, ag *books.Agent, r *job.Request) {
	taker := timeline.ForRequest(r)
	for _, booked := range h.Plans.Calendar.On(ag) {
		switch {
		case booked.IsLive:
			seen.Promised = seen.Promised.Plus(booked.Room)
			seen.PromisedUntil = max(seen.PromisedUntil, booked.End)
		case h.Plans.Calendar.WouldStayInto(&taker, booked.Booking):
			seen.Taken = seen.Taken.Plus(booked.Room)
		}
	}
}

// guestsOf returns what the tasks on an agent have that would give way to a request.
func guestsOf(r *job.Request, ag *books.Agent) (room resources.Resources) {
	if r.HeldSince == 0 {
		return room
	}
	for al := range ag.Allocations() {
		if r.IsHostOf(al) {
			room = room.Add(al.Taken())
		}
	}
	return room
}

// expectedEnd returns when an offer's resources will be free. A plain offer is taken to be declined, and a placement to be launched.
func expectedEnd(o *books.Offer, now time.Duration) time.Duration {
	end := now
	for i := range o.Placements() {
		end = max(end, deadline.After(now, job.Of(&o.Placements()[i]).Limit()))
	}
	return end
}
