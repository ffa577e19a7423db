package allocator

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/check"
)

// Pause is the event of [Allocator.Pause].
type Pause struct{}

// Pause makes cycles do nothing and claims fail, until Resume. Outstanding offers stay, and all else goes on.
func (a *Allocator) Pause() { _ = commit(a, Pause{}) } // it cannot fail

func (Pause) apply(s *state) error { //nolint:unparam // Event needs the result
	s.Books.Admission.Pause()
	return nil
}

// Resume is the event of [Allocator.Resume].
type Resume struct{}

// Resume ends a Pause, and the wait of a Recover.
func (a *Allocator) Resume() { _ = commit(a, Resume{}) } // it cannot fail

func (Resume) apply(s *state) error { //nolint:unparam // Event needs the result
	s.Books.Admission.Resume()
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
		return check.Invalidf("recovery", "%d agents cannot be expected", e.ExpectedAgents)
	case !(e.Fraction >= 0 && e.Fraction <= 1):
		return check.Invalidf("recovery", "the fraction %v is not from 0 to 1", e.Fraction)
	case e.Timeout < 0:
		return check.Invalid("recovery timeout", check.Duration(e.Timeout))
	}
	// In millionths, so that 0.7 of 10 is 7 and not a hair more.
	millionths := int64(math.Round(cmp.Or(e.Fraction, 0.8) * 1e6))
	awaited := int((int64(e.ExpectedAgents)*millionths + 999_999) / 1e6)
	s.Books.Admission.Recover(awaited, cmp.Or(e.Timeout, 10*time.Minute))
	return nil
}

// AllowAgents is the event of [Allocator.AllowAgents].
type AllowAgents struct{ Agents []AgentID }

// AllowAgents replaces the allow-list: any other agent, present or to come, is treated as deactivated.
func (a *Allocator) AllowAgents(ids ...AgentID) error { return commit(a, AllowAgents{ids}) }

func (e AllowAgents) clone() Event { return AllowAgents{slices.Clone(e.Agents)} }

func (e AllowAgents) apply(s *state) error {
	return s.Books.Admission.AllowOnly(retyped[string](e.Agents))
}

// AllowAllAgents is the event of [Allocator.AllowAllAgents].
type AllowAllAgents struct{}

// AllowAllAgents drops the allow-list.
func (a *Allocator) AllowAllAgents() { _ = commit(a, AllowAllAgents{}) } // it cannot fail

func (AllowAllAgents) apply(s *state) error { //nolint:unparam // Event needs the result
	s.Books.Admission.AllowAll()
	return nil
}
