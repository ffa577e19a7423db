package allocator

import (
	"iter"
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
	if s.demand.gangs == 0 {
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
				s.placeAll(l, s.agenda.InOrder())
			}
		}
	}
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
	l.triedIn = s.cycle
	for _, task := range s.plan(l, l.tasks(), agents) {
		s.grant(l.seat, task.agent, &grant{portion: measure(task.resources), line: l}, resources.Resources{})
	}
}

// plan fills agents in order, and returns nil unless all tasks fit. It changes nothing.
func (s *state) plan(l *line, tasks int, agents iter.Seq[*agent]) []planned {
	st, own := l.seat, l.hold()
	if s.work.specialAgents == 0 && !s.budget(st.role, guaranteePass, true).Amount.Contains(l.scalars.Times(tasks)) {
		return nil
	}
	var plan []planned
	var spent resources.Quantities
	for ag := range agents {
		if !ag.free.special && !ag.free.plain.Contains(l.scalars) || st.admits(ag) != noObstacle || !l.allows(ag) {
			continue
		}
		budget := s.budgetOn(ag, st.role, guaranteePass, own).Amount
		overall := s.budget(st.role, guaranteePass, own != nil).Amount
		left := s.usable(st, ag, ag.free.Resources).CutPlain(budget.Min(overall.Sub(spent)))
		for picked, fits := l.pick(left); fits && !ag.refusals.Refuses(st.number, picked); picked, fits = l.pick(left) {
			if plan = append(plan, planned{ag, picked}); len(plan) == tasks {
				return plan
			}
			left, spent = left.Sub(picked), spent.Add(picked.PlainQuantities())
		}
	}
	return nil
}
