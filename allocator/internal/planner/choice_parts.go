package planner

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// This file chooses the agents of a hold for a gang of unlike parts.

// chooseParts looks among some agents, or anywhere if those are nil. Each part in turn takes
// the room that is nearest for it. If that leaves a later one none, any way to fit will do.
func (h *Holds) chooseParts(c *choice, rules job.Rules, among []*books.Agent) bool {
	return (h.choosePartsInTurn(c, rules, among) || h.choosePartsAnyhow(c, rules, among)) && h.willHaveQuota(c)
}

func (h *Holds) choosePartsInTurn(c *choice, rules job.Rules, among []*books.Agent) bool {
	defer rules.Restart()
	c.rooms, c.readyAt, c.cost = nil, 0, 0
	for tasks := range c.request.Next {
		part, partRules := *c, rules.OfPart(tasks.Name)
		part.tasks, part.taken = tasks, c.rooms
		if !h.chooseLike(&part, partRules, among) {
			return false
		}
		// The rules have counted all that it has compared, and must count only what it has chosen.
		partRules.Restart()
		for _, room := range part.rooms {
			for range room.Tasks {
				partRules.Take(room.Agent)
			}
		}
		c.rooms = place.Merge(slices.Concat(c.rooms, part.rooms))
		c.readyAt, c.cost = max(c.readyAt, part.readyAt), c.cost+part.cost
	}
	return true
}

// choosePartsAnyhow fits the gang into what will be free once all but the lasting tasks have ended.
func (h *Holds) choosePartsAnyhow(c *choice, rules job.Rules, among []*books.Agent) bool {
	gang := place.Gang[*books.Agent]{Rules: rules}
	for tasks := range c.request.Next {
		part := *c
		part.tasks = tasks
		task := h.taskWithinQuota(&part)
		roomOn := func(ag *books.Agent) (room resources.Resources) {
			if !part.mayUse(ag) {
				return room
			}
			return c.request.Seat.UsableFor(task, ag, h.prospectFor(&part, ag, c.countsOnRecall))
		}
		agents := slices.Values(among)
		if among == nil {
			agents = h.presentFirst(&part)
		}
		gang.Parts = append(gang.Parts, place.Part[*books.Agent]{Task: task, Tasks: tasks.AtOnce, Agents: agents, RoomOn: roomOn})
	}
	spots, fits := gang.Fit()
	c.rooms = place.Merge(list.Mapped(spots, place.ChoiceOf))
	c.readyAt, c.cost = h.books.Now(), math.Inf(1)
	for _, room := range c.rooms {
		c.readyAt = max(c.readyAt, h.lastEndOn(c, room.Agent))
	}
	return fits
}

// presentFirst yields the agents of the present hold, so that it stays where it is if it can, and then all that could serve.
func (h *Holds) presentFirst(c *choice) iter.Seq[*books.Agent] {
	return func(yield func(*books.Agent) bool) {
		var present []*timeline.Plot
		if c.present != nil {
			present = c.present.Plots()
		}
		for _, pt := range present {
			if !yield(pt.Agent) {
				return
			}
		}
		for ag := range c.tasks.EachAllowed(c.request.AgentsIn(h.Agents.later.read()), c.needLater()) {
			if !c.isOnPresentHold(ag) && !yield(ag) {
				return
			}
		}
	}
}

// lastEndOn returns when all that a choice waits for on an agent will have ended, or deadline.Never.
func (h *Holds) lastEndOn(c *choice, ag *books.Agent) (end time.Duration) {
	var seen place.Outlook
	h.describe(&seen, ag, c, c.task())
	for _, running := range seen.Running {
		end = max(end, running.End)
	}
	return seen.Closure.FirstFrom(max(end, seen.PromisedUntil, c.notBefore, h.books.Now()))
}
