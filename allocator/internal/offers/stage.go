package offers

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/planner"
)

// Stage is one way in which a cycle hands resources out: a pass over the agents, and the rounds of requests that go with it.
type Stage struct {
	// SecondRounds are the same as Rounds, for those who have had their turn.
	Rounds, SecondRounds []*planner.Round
	pass                 pass
	visitAgents          func(*Cycle, *Stage)
}

// pass says what a visit hands out, and within what budget.
type pass uint8

const (
	guaranteePass pass = iota // to roles with an unmet guarantee
	fairPass                  // to all, out of the surplus
	revocablePass             // revocable resources, under Settings.SeparateRevocable
	lendingPass               // idle guarantees and reservations, under Settings.LendIdle
)

// Stages returns those of every cycle, in order.
func (c *Cycle) Stages() []Stage { return c.stages }

func stagesFor(settings *books.Settings) (stages []Stage) {
	add := func(p pass, visitAgents func(*Cycle, *Stage), rounds ...planner.Round) {
		in := Stage{pass: p, visitAgents: visitAgents}
		for _, first := range rounds {
			second := first
			second.IgnoresTurns = true
			in.Rounds, in.SecondRounds = append(in.Rounds, &first), append(in.SecondRounds, &second)
		}
		stages = append(stages, in)
	}
	add(guaranteePass, (*Cycle).visitForGuarantees, planner.Round{Line: planner.Guaranteed})
	firm, revocable := planner.Round{Line: planner.Firm}, planner.Round{Line: planner.Revocable}
	if settings.SeparateRevocable {
		add(fairPass, (*Cycle).visitForFairShares, firm)
		add(revocablePass, (*Cycle).visitForRevocable, revocable)
	} else {
		add(fairPass, (*Cycle).visitForFairShares, firm, revocable)
	}
	if settings.LendIdle {
		add(lendingPass, (*Cycle).visitForLoans, planner.Round{Line: planner.Firm, Borrows: true})
	}
	return stages
}

func (c *Cycle) visitForGuarantees(in *Stage) {
	if !c.anyoneIsEntitled() {
		return
	}
	for ag := range c.agenda.InOrder() {
		c.visit(ag, guaranteePass, in.Rounds)
		if !c.anyoneIsEntitled() {
			return
		}
	}
}

func (c *Cycle) visitForFairShares(in *Stage) {
	mayTopUp := c.minimums.mayTopUp && len(c.books.Offers.Made()) > 0
	if !c.anyoneHasAllowance(mayTopUp) {
		return
	}
	for ag := range c.agenda.InOrder() {
		c.visit(ag, fairPass, in.Rounds)
		if c.isDue(ag) {
			c.visited = append(c.visited, ag)
		}
		if !c.anyoneHasAllowance(mayTopUp) {
			return
		}
	}
}

func (c *Cycle) visitForRevocable(in *Stage) {
	if !c.books.Agents.AnyHasSpecialFree() || c.minimums.revocableSeats == 0 {
		return
	}
	for ag := range c.agenda.InOrder() {
		c.visit(ag, revocablePass, in.Rounds)
	}
}

func (c *Cycle) visitForLoans(in *Stage) {
	if c.minimums.revocableSeats == 0 || !c.books.Order.HasListeners() {
		return
	}
	for ag := range c.agenda.InOrder() {
		if !c.books.Agents.AnyHasSpecialFree() && c.loanPool().IsEmpty() {
			return
		}
		c.visit(ag, lendingPass, in.Rounds)
		if c.isDue(ag) {
			c.block(ag) // the fair pass may have ended before it, for want of a budget
			c.visited = append(c.visited, ag)
		}
	}
}
