package allocator

import (
	"cmp"
	"iter"
	"slices"

	"github.com/allot/allot/resources"
)

// serveHolds places the requests whose held room has come free.
func (s *state) serveHolds() {
	for _, h := range slices.Clone(s.holds.all) {
		if h.line != nil {
			s.placeAll(h.line, slices.Values(h.agents))
		}
	}
}

// startHold holds room for the first deserving request in fair order. Choosing agents
// takes a look at all of them, so a cycle tries for one request only.
func (s *state) startHold() {
	if s.demand.lines == 0 || s.config.NoHolds || s.holds.agents > s.agents.Len()/heldFraction {
		return
	}
	s.settleFor(s.order, nil, 0)
	if l := s.nextToHold(); l != nil {
		s.holdFor(l)
		s.work.leftover = true
	}
}

// nextToHold puts a line for which no hold was possible last time behind all others.
func (s *state) nextToHold() (retry *line) {
	for leaf, portion := range s.order.Portions() {
		q := &leaf.Value.seat.queue
		for _, l := range q.lines {
			switch {
			case q.hold != nil || l.rest.IsSet() || !s.deserves(l, portion):
			case l.pause == 0:
				return l
			case retry == nil || l.pause < retry.pause:
				retry = l
			}
		}
	}
	return retry
}

// holdFor holds the agents that are nearest to fitting a line's tasks, or lets the line rest if none ever would.
func (s *state) holdFor(l *line) {
	st, tasks := l.seat, l.tasks()
	var plan []planned
	var need resources.Quantities
	agents := 0
	for ag := range s.nearestFirst(l) {
		before, left := len(plan), s.usable(st, ag, ag.total.Firm())
		for picked, fits := l.pick(left); fits && len(plan) < tasks; picked, fits = l.pick(left) {
			plan, left, need = append(plan, planned{ag, picked}), left.Sub(picked), need.Add(picked.PlainQuantities())
		}
		agents += min(len(plan)-before, 1)
		if len(plan) == tasks {
			break
		}
	}
	tooMany := s.holds.agents > 0 && s.holds.agents+agents > s.agents.Len()/heldFraction+1
	if len(plan) < tasks || roomFor(plan[0].resources).isEmpty() || tooMany || !s.quotaWouldAllow(st.role, need) {
		// Nothing has idled, so the line tries again soon, and less often each time.
		l.pause = min(max(later(l.pause, l.pause), s.config.Interval), s.config.HoldTimeout)
		s.alarms.Set(&l.rest, later(s.now, l.pause), l)
		return
	}
	l.pause = 0
	h := s.openHold(st.role, l, later(s.now, s.config.HoldTimeout))
	for _, task := range plan {
		s.keep(h, task.agent, roomFor(task.resources))
		if l.inVain[task.agent.id] {
			l.inVain = nil // all have been tried, so start over
		}
	}
}

// nearestFirst yields the agents that could be held for a line, by how much of a task they lack, those tried in vain last.
// One where the line's framework has a filter is left out, as it does not want that agent.
func (s *state) nearestFirst(l *line) iter.Seq[*agent] {
	type candidate struct {
		agent *agent
		lack  float64
	}
	var candidates []candidate
	st := l.seat
	for ag := range s.arrivals.All() {
		if ag.active && ag.held == nil && st.admits(ag) == noObstacle && l.allows(ag) &&
			len(ag.refusals.Of(st.number)) == 0 && ag.total.Quantities().Contains(l.scalars) {
			lack := l.scalars.Sub(s.usable(st, ag, ag.free.Firm()).Quantities()).DominantShare(l.scalars)
			if l.inVain[ag.id] {
				lack += 2 // beyond all others
			}
			candidates = append(candidates, candidate{ag, lack})
		}
	}
	byLack := func(a, b candidate) int {
		if a.lack != b.lack {
			return cmp.Compare(a.lack, b.lack)
		}
		return cmp.Compare(a.agent.id, b.agent.id)
	}
	return func(yield func(*agent) bool) {
		// One agent is enough for most requests, so the rest are sorted only if asked for.
		if len(candidates) == 0 || !yield(slices.MinFunc(candidates, byLack).agent) {
			return
		}
		slices.SortFunc(candidates, byLack)
		for _, c := range candidates[1:] {
			if !yield(c.agent) {
				return
			}
		}
	}
}
