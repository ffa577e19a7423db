package allocator

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// admission holds the switches by which an operator stops offers.
type admission struct {
	paused bool
	// allowed is nil if every agent is.
	allowed map[AgentID]bool
	// recovery runs until awaited agents are there.
	recovery timer
	awaited  int
}

func (a *admission) ring(*state) {}

func (a *admission) allows(id AgentID) bool { return a.allowed == nil || a.allowed[id] }

func (a *admission) obstacle() Obstacle {
	switch {
	case a.paused:
		return Paused
	case a.recovery.IsSet():
		return Recovering
	}
	return noObstacle
}

func (s *state) mayGrant() bool { return s.admission.obstacle() == noObstacle }

// Pause is the event of [Allocator.Pause].
type Pause struct{}

// Pause makes cycles do nothing and claims fail, until Resume. Outstanding offers stay, and all else goes on.
func (a *Allocator) Pause() { _ = commit(a, Pause{}) } // it cannot fail

func (Pause) apply(s *state) error { //nolint:unparam // Event needs the result
	s.admission.paused = true
	return nil
}

// Resume is the event of [Allocator.Resume].
type Resume struct{}

// Resume ends a Pause, and the wait of a Recover.
func (a *Allocator) Resume() { _ = commit(a, Resume{}) } // it cannot fail

func (Resume) apply(s *state) error { //nolint:unparam // Event needs the result
	s.admission.paused = false
	s.alarms.Stop(&s.admission.recovery)
	return nil
}

// Recover says what to wait for after a restart. It is also the event of [Allocator.Recover].
type Recover struct {
	// ExpectedAgents is how many agents there were.
	ExpectedAgents int
	// Fraction is the part of them to wait for. Zero means 0.8.
	Fraction float64
	// Timeout is the longest wait. Zero means ten minutes.
	Timeout time.Duration
}

// Recover holds offers and claims back until enough agents have been added, or a time has
// passed. Until agents report what runs on them, shares and quota would be judged too low.
func (a *Allocator) Recover(wait Recover) error { return commit(a, wait) }

func (e Recover) apply(s *state) error {
	switch {
	case e.ExpectedAgents < 0 || e.ExpectedAgents > math.MaxInt32:
		return invalidf("recovery", "%d agents cannot be expected", e.ExpectedAgents)
	case !(e.Fraction >= 0 && e.Fraction <= 1):
		return invalidf("recovery", "the fraction %v is not from 0 to 1", e.Fraction)
	case e.Timeout < 0:
		return invalid("recovery timeout", checkDuration(e.Timeout))
	}
	// In millionths, so that 0.7 of 10 is 7 and not a hair more.
	millionths := int64(math.Round(cmp.Or(e.Fraction, 0.8) * 1e6))
	s.admission.awaited = int((int64(e.ExpectedAgents)*millionths + 999_999) / 1e6)
	s.alarms.Set(&s.admission.recovery, later(s.now, cmp.Or(e.Timeout, 10*time.Minute)), &s.admission)
	s.endRecoveryIfComplete()
	return nil
}

func (s *state) endRecoveryIfComplete() {
	if s.agents.Len() >= s.admission.awaited {
		s.alarms.Stop(&s.admission.recovery)
	}
}

// AllowAgents is the event of [Allocator.AllowAgents].
type AllowAgents struct{ Agents []AgentID }

// AllowAgents replaces the allow-list: any other agent, present or to come, is treated as deactivated.
func (a *Allocator) AllowAgents(ids ...AgentID) error { return commit(a, AllowAgents{ids}) }

func (e AllowAgents) clone() Event { return AllowAgents{slices.Clone(e.Agents)} }

func (e AllowAgents) apply(s *state) error {
	allowed := make(map[AgentID]bool, len(e.Agents))
	for _, id := range e.Agents {
		if err := checkID("agent", id); err != nil {
			return err
		}
		allowed[id] = true
	}
	s.setAllowed(allowed)
	return nil
}

// AllowAllAgents is the event of [Allocator.AllowAllAgents].
type AllowAllAgents struct{}

// AllowAllAgents drops the allow-list.
func (a *Allocator) AllowAllAgents() { _ = commit(a, AllowAllAgents{}) } // it cannot fail

func (AllowAllAgents) apply(s *state) error { //nolint:unparam // Event needs the result
	s.setAllowed(nil)
	return nil
}

func (s *state) setAllowed(allowed map[AgentID]bool) {
	s.admission.allowed = allowed
	for _, ag := range s.sortedAgents() {
		s.updateActive(ag, AgentDeactivated)
	}
}
