package main

import (
	"time"

	"github.com/allot/allot/allocator"
)

const (
	// drainDeadline is when a drain stops waiting for replacements, and ends what is left.
	drainDeadline = 30 * time.Minute
	rebootTime    = 3 * time.Minute
)

// RebootInTurn drains and reboots agents one after another, and then calls done. It passes over one that is not known.
func (s *Scheduler) RebootInTurn(agents []allocator.AgentID, done func()) {
	if len(agents) == 0 {
		done()
		return
	}
	agent, next := agents[0], func() { s.RebootInTurn(agents[1:], done) }
	s.logf("%s drains", agent)
	s.whenEmpty[agent] = func() {
		s.logf("%s reboots", agent)
		s.after(rebootTime, func() {
			s.report(s.alloc.ActivateAgent(agent))
			next()
		})
	}
	if err := s.alloc.Drain(agent, drainDeadline); err != nil {
		s.logf("%s is passed over: %v", agent, err)
		delete(s.whenEmpty, agent)
		next()
	}
}

func (s *Scheduler) onEmpty(agent allocator.AgentID) {
	if then := s.whenEmpty[agent]; then != nil {
		delete(s.whenEmpty, agent)
		then()
	}
}
