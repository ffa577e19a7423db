package allocator

import (
	"iter"
	"math"
	"slices"

	"github.com/allot/allot/resources"
)

// standingTest says whose gangs a step of the cycle places.
type standingTest bool

const (
	belowFairShare standingTest = true
	anyShare       standingTest = false
)

// placeGangs goes through the seats in fair order, and places each gang that fits whole. A gang
// spans agents, so it cannot be part of the passes: it goes before them while its framework
// is below its fair share or its role's guarantee, and after them otherwise.
func (s *state) placeGangs(test standingTest) {
	if !s.work.tryGangs {
		return
	}
	s.settleFor(s.order, nil, 0)
	for leaf, portion := range s.order.Portions() {
		st := leaf.Value.seat
		if st.queue.gangs == 0 {
			continue
		}
		for _, l := range slices.Clone(st.queue.lines) {
			if l.isGang() && l.triedIn != s.cycle && (test == anyShare || s.deserves(l, portion)) {
				s.placeGang(l, test)
			}
		}
	}
}

// placeGang, ahead of the passes, leaves out agents on which the gang's framework has had its turn.
func (s *state) placeGang(l *line, test standingTest) {
	l.triedIn = s.cycle
	s.placeAll(l, func(yield func(*agent) bool) {
		for ag := range s.agenda.InOrder() {
			if test == belowFairShare && ag.hadTurn(l.seat) {
				l.triedIn = 0
			} else if !yield(ag) {
				return
			}
		}
	})
}

// anyGangMightFit reports false only if no gang fits, whatever the order of agents.
func (s *state) anyGangMightFit() bool {
	for l := range s.demand.gangs.All() {
		if !l.seat.IsListening() || s.isBeyondBudget(l, l.tasks()) {
			continue
		}
		tasks := float64(l.tasks())
		for ag := range s.agenda.All() {
			free := ag.free.plain
			if ag.free.special {
				free = ag.free.Quantities()
			}
			if vec(&free).Contains(vec(&l.scalars)) && l.seat.admits(ag) == noObstacle && l.allows(ag) {
				// A hair is added so that rounding never counts too few.
				tasks -= math.Floor(1/l.scalars.DominantShare(free) + 1e-6)
				if tasks <= 0 {
					return true
				}
			}
		}
	}
	return false
}

// isBeyondBudget reports true only if quota does not allow that many of a line's tasks.
func (s *state) isBeyondBudget(l *line, tasks int) bool {
	return s.work.specialAgents == 0 && !l.seat.role.quotaBudget().Contains(l.scalars.Times(tasks))
}

// deserves reports whether a line's seat holds less than its portion of the cluster, or is entitled to part of its shape.
func (s *state) deserves(l *line, portion float64) bool {
	st := l.seat
	return st.Held().DominantShare(s.order.Total()) < portion ||
		!st.role.account.Unmet().Min(l.first().Shape).IsEmpty()
}

// planned is one task's resources on an agent.
type planned struct {
	agent     *agent
	resources resources.Resources
}

// placeAll grants the tasks that a line needs at once, if agents have room for all of them.
func (s *state) placeAll(l *line, agents iter.Seq[*agent]) {
	for _, task := range s.plan(l, l.tasks(), agents) {
		s.grant(l.seat, task.agent, &grant{portion: measure(task.resources), line: l}, resources.Resources{})
	}
}

// plan fills agents in order, and returns nil unless all tasks fit. It changes nothing.
func (s *state) plan(l *line, tasks int, agents iter.Seq[*agent]) []planned {
	st, own := l.seat, l.hold()
	if s.isBeyondBudget(l, tasks) {
		return nil
	}
	var plan []planned
	var spent resources.Quantities
	for ag := range agents {
		if !ag.free.special && !ag.free.plain.Contains(l.scalars) || st.admits(ag) != noObstacle || !l.allows(ag) {
			continue
		}
		budget := s.budgetOn(ag, st.role, guaranteePass, own).Amount
		overall := s.budget(st.role, guaranteePass, own != nil || ag.hasRoomFor(st.role)).Amount
		left := s.usable(st, ag, ag.free.Sub(ag.keptForOthers(st.role, own))).CutPlain(budget.Min(overall.Sub(spent)))
		for picked, fits := l.pick(left); fits && !ag.refusals.Refuses(st.number, picked); picked, fits = l.pick(left) {
			plan = append(plan, planned{ag, picked})
			if len(plan) == tasks {
				return plan
			}
			left, spent = left.Sub(picked), spent.Add(picked.PlainQuantities())
		}
	}
	return nil
}
