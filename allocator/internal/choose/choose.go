// Package choose decides which agent a request's tasks try next. There are five ways, each in a file of its own:
//
//   - in the order of the index, by default;
//   - packed, where they strand least;
//   - spread, to the least crowded place;
//   - gathered, into one rack or other area;
//   - by the user's costs, starting from one of the others.
//
// A gang of unlike parts takes one of those for each part: see parts.go.
//
// It owns the indexes of the active agents by what is free on them. It knows nothing of roles, quota or plans: a [Trial]
// says what room the tasks may have of each agent, and package place fits them into that. It changes nothing but the trial.
//
// Invariant: the choice decides where tasks go, and not whether. Packing and costs are followed by a plain search if they fail.
package choose

import (
	"time"

	"github.com/allot/allot/allocator/internal/pack"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// Chooser has the active agents, which are of type A. Set the Measure functions of both indexes before the first joins.
type Chooser[A comparable] struct {
	// Free has them in the allocator's agent order.
	Free place.Index[A]
	// Packing has them by what a task would strand. It is empty unless Packs is set.
	Packing pack.Index[A]
	Packs   bool
	// MemberOf returns what an agent has joined with.
	MemberOf func(A) *Member[A]
}

// Member is an agent's place in a Chooser. The zero value is in none.
type Member[A any] struct {
	free    place.Member[A]
	packing *pack.Member[A] // nil unless the chooser packs
}

// Join adds an agent.
func (c *Chooser[A]) Join(m *Member[A], agent A, id string, site *domain.Site) {
	c.Free.Join(&m.free, agent, id, site)
	if c.Packs {
		m.packing = &pack.Member[A]{}
		c.Packing.Join(m.packing, agent, id)
	}
}

// Leave takes an agent out, if it is in.
func (c *Chooser[A]) Leave(m *Member[A]) {
	c.Free.Leave(&m.free)
	if m.packing != nil {
		c.Packing.Leave(m.packing)
	}
}

// Changed must follow any change to what is free or kept on an agent.
func (c *Chooser[A]) Changed(m *Member[A]) {
	c.Free.Changed(&m.free)
	if m.packing != nil {
		c.Packing.Changed(m.packing)
	}
}

// BoundsOf returns the most that could fit on an agent.
func (c *Chooser[A]) BoundsOf(m *Member[A]) *place.Bounds { return c.Free.BoundsOf(&m.free) }

// Trial is what the caller knows of the request whose tasks are being placed.
type Trial[A any] interface {
	// Allows reports whether its constraints hold on an agent.
	Allows(A) bool
	// AllowsKey is equal for two trials only if they allow the same agents.
	AllowsKey() string
	// RoomOn returns what its tasks may have of an agent, or false if they may not use it.
	RoomOn(A) (resources.Resources, bool)
	// IsFilled reports whether the caller has put all that fits on an agent before it asked for a choice.
	IsFilled(A) bool
	// WidestLevel returns that of the widest areas in which a gang that is to be together may start: see [place.Arrangement.Levels].
	WidestLevel() int
	// Costs returns the user's cost for each of some agents, which are in the chooser's own order. None may be NaN.
	Costs([]A) []float64
}

// Start is tasks that must fit at once, and how to choose their agents.
type Start[A any] struct {
	// Fitting gets the spots. If it has rules, it must have no spots yet.
	place.Fitting[A]
	Trial Trial[A]
	// Among is the part of Chooser.Free to look in, and Need rules out the agents that are too full.
	Among place.Agents[A]
	Need  place.Need
	Now   time.Duration
	// From is where in Among to begin, if the tasks have no rules.
	From uint64
	// MayPack is false if any agents will do, and AsksCosts is true if the user has a say.
	MayPack, AsksCosts bool

	// These are for one part of a gang: the area that the gang has chosen, if any, and what its other parts have taken.
	area  []A
	taken []place.Spot[A]
}

// Fill finds spots for the tasks that have none. If they do not all fit, it may leave some with spots.
func (c *Chooser[A]) Fill(start *Start[A]) {
	s := search[A]{c, start}
	if !s.Among.MayFit(&s.Need, s.Now) {
		return
	}
	if s.AsksCosts && s.fillByCost() {
		return
	}
	if s.packs() && s.fillPacked() {
		return
	}
	switch {
	case s.Rules.Gathers():
		s.fillGathered()
	case s.hasRules():
		s.fillAmong(s.inOrder, s.looksWidely())
	default:
		s.fillInOrder()
	}
}
