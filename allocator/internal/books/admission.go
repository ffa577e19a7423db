package books

import (
	"time"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/obstacle"
)

// Admission holds the switches by which an operator stops offers.
type Admission struct {
	books    *Books
	isPaused bool
	// allowed is nil if every agent is.
	allowed map[string]bool
	// recovery runs until awaited agents are there.
	recovery Timer
	awaited  int
}

// Ring implements Alarm. A recovery ends as its timer stops.
func (a *Admission) Ring() {}

func (a *Admission) allows(agent string) bool { return a.allowed == nil || a.allowed[agent] }

// Obstacle returns what keeps everybody from getting anything.
func (a *Admission) Obstacle() obstacle.Kind {
	switch {
	case a.isPaused:
		return obstacle.Paused
	case a.recovery.IsSet():
		return obstacle.Recovering
	}
	return obstacle.None
}

// IsOpen reports whether there is no such obstacle.
func (a *Admission) IsOpen() bool { return a.Obstacle() == obstacle.None }

// Pause stops offers and claims.
func (a *Admission) Pause() { a.isPaused = true }

// Resume ends a pause and a recovery.
func (a *Admission) Resume() {
	a.isPaused = false
	a.books.Alarms.Stop(&a.recovery)
}

// Recover stops offers and claims until there are that many agents, or a time has passed.
func (a *Admission) Recover(agents int, timeout time.Duration) {
	a.awaited = agents
	a.books.Alarms.Set(&a.recovery, a.books.In(timeout), a)
	a.endRecoveryIfComplete()
}

// Recovery returns how many agents the last recovery was to wait for, and when it ends. That is zero if it has.
func (a *Admission) Recovery() (agents int, ends time.Duration) {
	return a.awaited, a.recovery.AtOrZero()
}

func (a *Admission) endRecoveryIfComplete() {
	if a.books.Agents.Len() >= a.awaited {
		a.books.Alarms.Stop(&a.recovery)
	}
}

// AllowOnly replaces the allow-list.
func (a *Admission) AllowOnly(agents []string) error {
	allowed := make(map[string]bool, len(agents))
	for _, id := range agents {
		if err := check.ID("agent", id); err != nil {
			return err
		}
		allowed[id] = true
	}
	a.setAllowed(allowed)
	return nil
}

// AllowToo puts an agent that is yet to come on the allow-list, if there is one.
func (a *Admission) AllowToo(agent string) {
	if a.allowed != nil {
		a.allowed[agent] = true
	}
}

// AllowAll drops the allow-list.
func (a *Admission) AllowAll() { a.setAllowed(nil) }

func (a *Admission) setAllowed(allowed map[string]bool) {
	a.allowed = allowed
	for _, ag := range a.books.Agents.Sorted() {
		ag.updateActive(AgentDeactivated)
	}
}
