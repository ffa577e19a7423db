// Package offers is the cycle for plain offers, which goes agent by agent. It lets the planner serve requests in
// their turn among them, so that both kinds of framework are in one fair order.
//
// A stage is one pass over the agents. A walk goes through the listeners for one agent. A lot is what one role may
// have of it, and judging says what one of the role's seats gets of that.
//
// It owns only what lets a cycle skip work: the agenda of agents, the least that anybody would take, and the roles
// whose quota is used up. It changes the books by granting offers, and by taking back what must not be lent.
//
// Invariant: none of what it owns changes an offer. A restored allocator starts with everything awake, and makes the same.
package offers

import (
	"github.com/allot/allot/allocator/internal/agenda"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/timeline"
)

// Cycle makes the offers of one allocator. Make one with [New].
type Cycle struct {
	books   *books.Books
	planner *planner.Planner
	plans   *timeline.Timeline
	stages  []Stage

	agenda     agenda.Agenda[*books.Agent]
	visits     index.Beside[visit]
	asleep     asleep
	minimums   minimums
	exhaustion exhaustion

	// These are for the cycle in progress.
	visited []*books.Agent // by the fair pass, and not spent
	waiting []*books.Agent // where somebody was passed over for having had a turn
}

// visit is what the cycle keeps of an agent.
type visit struct {
	ticket agenda.Ticket[*books.Agent]
	// The last cycle in which quota or a hold may have prevented a grant, and the last in which a turn did.
	blockedIn, waitingIn uint64
}

// New returns the cycle for books that have no agents yet.
func New(b *books.Books, p *planner.Planner) *Cycle {
	c := &Cycle{books: b, planner: p, plans: p.Plans, stages: stagesFor(&b.Settings)}
	c.visits.Follow(&b.Agents.Numbers)
	c.exhaustion.ofRole.Follow(&b.Roles.Standings)
	c.agenda.Preload = (*books.Agent).Preload
	switch {
	case b.Settings.IsRanked():
		c.agenda.Order = agenda.ByRank
	case !b.Settings.IsShuffled():
		c.agenda.Order = agenda.ByID
	}
	c.minimums.mayTopUp = b.Settings.SeparateRevocable || b.Settings.LendIdle
	return c
}

func (c *Cycle) visitOf(ag *books.Agent) *visit { return c.visits.At(ag.Number) }

// block notes that quota or a hold may have prevented a grant on an agent.
func (c *Cycle) block(ag *books.Agent) { c.visitOf(ag).blockedIn = c.books.Cycle() }

// Run grants what can be granted: stage by stage, and then to those who have had their turn.
func (c *Cycle) Run() {
	b := c.books
	c.wakeShelves()
	b.SettleFor(b.Order, nil, 0)
	b.Offers.Expect(c.agenda.Len(agenda.Due))
	c.agenda.Begin(mix.Pair(b.Settings.Seed, b.Cycle()))
	c.planner.Booked.ServeAll()
	c.planner.ServeOutOfTurn()
	for i := range c.stages {
		in := &c.stages[i]
		in.visitAgents(c, in)
		c.serveAll(in.Rounds) // those that have not gone ahead of a plain offer
	}
	c.secondTurns()
	c.closeAgenda()
}

func (c *Cycle) serveAll(rounds []*planner.Round) {
	for _, round := range rounds {
		c.planner.Serve(round)
	}
}

// secondTurns gives out what only those who have had their turn still want.
func (c *Cycle) secondTurns() {
	for _, ag := range c.waiting {
		if ag.Free().IsEmpty() {
			continue
		}
		ag.StartRound()
		for _, in := range c.stages {
			c.visit(ag, in.pass, in.SecondRounds)
		}
	}
	c.waiting = nil
	for i := 0; c.planner.HasTurnedAway() && i < len(c.stages); i++ {
		c.serveAll(c.stages[i].SecondRounds)
	}
}

// maxWalks bounds the work on one agent when grants are tiny. The rest follows in the next cycle.
const maxWalks = 10_000

// visit hands out what it can of one agent. The requests of rounds go first where they are ahead.
func (c *Cycle) visit(ag *books.Agent, p pass, rounds []*planner.Round) {
	for walks := range uint64(maxWalks) {
		if !c.walk(ag, p, rounds, walks) {
			return
		}
	}
	c.books.Work.Leftover = true
}

// walk goes through the listeners once, in the fair order that holds as it starts. It stops at a grant
// that was cut to a size, or where a request has gone first, and reports that a fresh walk should follow.
func (c *Cycle) walk(ag *books.Agent, p pass, rounds []*planner.Round, walks uint64) (again bool) {
	var l lot
	if !c.openLot(&l, ag, p) {
		return false
	}
	ag.Refusals.Rebase(ag.Free().Resources)
	if c.mayAssort(&l) {
		l.assortment = c.openAssortment(&l)
		defer l.closeAssortment()
	}
	var g grant
	for own := range c.orderFor(ag, p, walks).Roles(c.markFor(ag, p)) {
		role := own.Value.Role
		isCutToRole := false // that waits for a framework that has not refused it all
		for leaf := range own.Children() {
			st := leaf.Value.Seat
			if p != lendingPass && ag.Refusals.RefusesAll(st) {
				continue
			}
			if !isCutToRole && !c.cutLot(&l, role) {
				break
			}
			isCutToRole = true
			if found := c.judge(st, &l, &g); found != obstacle.None {
				c.learn(found, st, &l, &g)
				continue
			}
			if c.planner.IsWaiting() && c.planner.GoFirst(st, ag, rounds) {
				return true
			}
			c.plans.Grant(st, ag, &g.Portion, l.borrowedFor(&g))
			hasMore := c.reopenLot(&l, role, &g.Portion)
			if isCapped := st.Subscription().IsCapped; !hasMore || isCapped {
				return isCapped
			}
			isCutToRole = false
		}
	}
	return false
}

// orderFor returns the fair order for a walk, up to date.
func (c *Cycle) orderFor(ag *books.Agent, p pass, walks uint64) *books.Ranking {
	order := c.books.Order
	if p >= revocablePass && c.books.RevocableOrder != nil {
		order = c.books.RevocableOrder
	}
	c.books.SettleFor(order, ag, 1+uint64(p)+4*walks)
	return order
}

// markFor selects the roles that a walk cannot rule out.
func (c *Cycle) markFor(ag *books.Agent, p pass) fair.Mark {
	mayIgnoreAllowance := p != fairPass || ag.Free().IsSpecial
	switch {
	case p == guaranteePass:
		return fair.Entitled
	case c.exhaustion.full == 0 || mayIgnoreAllowance || c.mayTopUp(ag):
		return fair.Any
	}
	c.block(ag)
	return fair.Open
}
