package allocator

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/resources"
)

// hold keeps room on some agents from everybody else, as tasks there end, for a
// request that does not fit or for the role that a Reclaim serves.
//
// An agent is in at most one hold, and a hold takes all the agents that it needs
// at once, so two holds never wait for each other.
type hold struct {
	role   *role
	line   *line // nil for a Reclaim
	whole  bool  // the role gets an agent's room only once all of it is free
	agents []*agent
	expiry timer
}

// heldRoom is a hold's part of one agent.
type heldRoom struct {
	hold *hold
	keep resources.Quantities // plain scalars
}

type holds struct {
	all    []*hold // oldest first
	agents int
	// idle is the held room that is free, and fromSurplus the part of it that no guarantee covers.
	idle, fromSurplus resources.Quantities
}

// heldFraction bounds idling: holds beyond the first may cover one agent in this many.
const heldFraction = 10

// hasRoomFor reports whether ag is held for a role, and the role may have that room now.
func (ag *agent) hasRoomFor(r *role) bool {
	if ag.held == nil {
		return false
	}
	h := ag.held.hold
	return h.line == nil && r == h.role && (!h.whole || ag.free.plain.Contains(ag.held.keep))
}

// hold returns the line's hold, or nil.
func (l *line) hold() *hold {
	if h := l.seat.queue.hold; h != nil && h.line == l {
		return h
	}
	return nil
}

func (h *hold) ring(s *state) {
	if h.line != nil {
		s.rest(h.line, h.expiry.At())
		for _, ag := range h.agents {
			if !ag.free.plain.Contains(ag.held.keep) {
				h.line.noteInVain(ag.id)
			}
		}
	}
	s.endHold(h)
}

func (l *line) noteInVain(id AgentID) {
	if l.inVain == nil {
		l.inVain = map[AgentID]bool{}
	}
	l.inVain[id] = true
}

func (s *state) rest(l *line, from time.Duration) {
	s.alarms.Set(&l.rest, later(from, s.config.HoldTimeout), l)
}

// openHold starts a hold on no agents yet.
func (s *state) openHold(r *role, l *line, until time.Duration) *hold {
	h := &hold{role: r, line: l}
	r.holds++
	if l != nil {
		l.seat.queue.hold = h
	}
	s.alarms.Set(&h.expiry, until, h)
	s.holds.all = append(s.holds.all, h)
	return h
}

// keep adds room on an agent that no other hold has.
func (s *state) keep(h *hold, ag *agent, room resources.Quantities) {
	if ag.held == nil {
		ag.held, h.agents = &heldRoom{hold: h}, append(h.agents, ag)
		s.holds.agents++
	}
	ag.held.keep = ag.held.keep.Add(room)
}

// endHold does nothing if h is nil.
func (s *state) endHold(h *hold) {
	if h == nil {
		return
	}
	for _, ag := range h.agents {
		ag.held = nil
		s.wakeAgent(ag)
	}
	if h.line != nil {
		h.line.seat.queue.hold = nil
	}
	h.role.holds--
	s.unused.roles = append(s.unused.roles, h.role)
	s.alarms.Stop(&h.expiry)
	s.holds.all = slices.DeleteFunc(s.holds.all, func(other *hold) bool { return other == h })
	s.holds.agents -= len(h.agents)
	s.work.changed, s.work.wakeBlocked = true, true
	s.measureHolds()
}

func (s *state) endHoldOn(ag *agent) {
	if ag.held != nil {
		s.endHold(ag.held.hold)
	}
}

// useHeldRoom notes that a role has been given plain scalars on an agent with a hold.
func (s *state) useHeldRoom(ag *agent, r *role, plain resources.Quantities) {
	if h := ag.held.hold; h.line == nil && r == h.role {
		ag.held.keep = ag.held.keep.Sub(plain)
		s.work.wakeBlocked = true
		if !slices.ContainsFunc(h.agents, func(ag *agent) bool { return !ag.held.keep.IsEmpty() }) {
			s.endHold(h)
		}
	}
	s.measureHolds()
}

// measureHolds must precede any use of budgets.
func (s *state) measureHolds() {
	var idle, fromSurplus resources.Quantities
	for _, h := range s.holds.all {
		var own resources.Quantities
		for _, ag := range h.agents {
			own = own.Add(ag.held.keep.Min(ag.free.plain))
		}
		idle, fromSurplus = idle.Add(own), fromSurplus.Add(own.Sub(h.role.account.Unmet()))
	}
	s.holds.idle, s.holds.fromSurplus = idle, fromSurplus
}

// unheld returns the plain scalars on a held agent that others may have. A request's
// hold never stands against quota: it yields what a guarantee cannot find elsewhere.
func (s *state) unheld(ag *agent, entitled resources.Quantities) resources.Quantities {
	rest := ag.free.plain.Sub(ag.held.keep)
	if ag.held.hold.line == nil {
		return rest
	}
	return rest.Add(entitled.Sub(s.ledger.Available().Sub(s.holds.idle)))
}

// reviewHolds ends the holds for requests that could no longer start there.
func (s *state) reviewHolds() {
	for _, h := range slices.Clone(s.holds.all) {
		if s.isAgainstQuota(h) {
			s.rest(h.line, s.now)
		}
		if s.isInVain(h) {
			s.endHold(h)
		}
	}
	s.measureHolds()
}

func (s *state) isInVain(h *hold) bool {
	return s.isAgainstQuota(h) || h.line != nil && slices.ContainsFunc(h.agents, func(ag *agent) bool {
		st := h.line.seat
		return st.admits(ag) != noObstacle || !s.usable(st, ag, ag.total).PlainQuantities().Contains(ag.held.keep)
	})
}

func (s *state) isAgainstQuota(h *hold) bool {
	var need resources.Quantities
	for _, ag := range h.agents {
		need = need.Add(ag.held.keep)
	}
	return h.line != nil && !s.quotaWouldAllow(h.role, need)
}

// quotaWouldAllow reports whether a role could be given need once enough tasks of others have ended.
func (s *state) quotaWouldAllow(r *role, need resources.Quantities) bool {
	othersAreOwed := s.ledger.Required().Sub(r.account.Unmet())
	return r.account.Room().Excess(need).IsEmpty() && s.firmTotal.Sub(othersAreOwed).Contains(need)
}

// serveHolds places the requests whose held room has come free.
func (s *state) serveHolds() {
	for _, h := range slices.Clone(s.holds.all) {
		if h.line != nil {
			s.placeAll(h.line, slices.Values(h.agents))
			h.line.triedIn = 0 // other agents may make up the rest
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
	for leaf, portion := range s.order.Portions() {
		if q := &leaf.Value.seat.queue; q.hold == nil {
			for _, l := range q.lines {
				if !l.rest.IsSet() && s.deserves(l, portion) {
					s.holdFor(l)
					s.work.leftover = true
					return
				}
			}
		}
	}
}

// holdFor holds the agents that are nearest to fitting a line's tasks, or lets the line rest if none ever would.
func (s *state) holdFor(l *line) {
	st, tasks := l.seat, l.tasks()
	var plan []planned
	var need resources.Quantities
	agents := 0
	for _, ag := range s.nearestFirst(l) {
		before, left := len(plan), s.usable(st, ag, ag.total.Firm())
		for picked, fits := l.pick(left); fits && len(plan) < tasks; picked, fits = l.pick(left) {
			plan, left, need = append(plan, planned{ag, picked}), left.Sub(picked), need.Add(picked.PlainQuantities())
		}
		if agents += min(len(plan)-before, 1); len(plan) == tasks {
			break
		}
	}
	tooMany := s.holds.agents > 0 && s.holds.agents+agents > s.agents.Len()/heldFraction+1
	if len(plan) < tasks || need.IsEmpty() || tooMany || !s.quotaWouldAllow(st.role, need) {
		s.rest(l, s.now)
		return
	}
	h := s.openHold(st.role, l, later(s.now, s.config.HoldTimeout))
	for _, task := range plan {
		if s.keep(h, task.agent, task.resources.PlainQuantities()); l.inVain[task.agent.id] {
			l.inVain = nil // all have been tried, so start over
		}
	}
}

// nearestFirst returns the agents that could be held for a line, by how much of a task they lack, those tried in vain last.
// One where the line's framework has a filter is left out, as it does not want that agent.
func (s *state) nearestFirst(l *line) []*agent {
	type candidate struct {
		agent *agent
		lack  float64
	}
	var candidates []candidate
	st := l.seat
	for ag := range s.agents.Values() {
		if ag.active && ag.held == nil && st.admits(ag) == noObstacle && l.allows(ag) &&
			len(ag.refusals.Of(st.number)) == 0 && ag.total.Quantities().Contains(l.scalars) {
			lack := l.scalars.Sub(ag.free.plain).DominantShare(l.scalars)
			if l.inVain[ag.id] {
				lack += 2 // beyond all others
			}
			candidates = append(candidates, candidate{ag, lack})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		if a.lack != b.lack {
			return cmp.Compare(a.lack, b.lack)
		}
		return cmp.Compare(a.agent.id, b.agent.id)
	})
	agents := make([]*agent, len(candidates))
	for i, c := range candidates {
		agents[i] = c.agent
	}
	return agents
}
