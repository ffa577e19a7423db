package offers

import (
	"github.com/allot/allot/allocator/internal/agenda"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/resources"
)

// A cycle visits only the agents that something may have changed for. This file turns each change of the books into that.

// asleep says which shelves of the agenda the next cycle must look at again.
//
// Invariant: an agent on the Refused or TooSmall shelf yields no offer unless that shelf's flag is set. Agents
// on which less may be easier to offer than more stay due, so those two need not wake when quota changes.
type asleep struct {
	wakeRefused, wakeBlocked, wakeTooSmall bool
	// supply is as the last cycle left it. Blocked agents wake if any part of it has grown.
	supply supply
}

// supply is what budgets and loans depend on, apart from the charges of each role's own tree.
type supply struct{ surplus, besideKept, towardGuarantees, loans resources.Quantities }

// AgentAdded must be told of each new agent.
func (c *Cycle) AgentAdded(ag *books.Agent) { c.agenda.Join(&c.visitOf(ag).ticket, ag.ID, ag) }

// AgentRemoved must be told of each that goes.
func (c *Cycle) AgentRemoved(ag *books.Agent) {
	c.agenda.Leave(&c.visitOf(ag).ticket)
	c.visited = index.Trim(c.visited, c.books.Agents.Len())
}

// WakeAgent must follow anything that may let an agent yield a plain offer, and any change to whether it is active.
func (c *Cycle) WakeAgent(ag *books.Agent) {
	ticket := &c.visitOf(ag).ticket
	if !ag.IsActive() || ag.Free().IsEmpty() {
		c.agenda.Shelve(ticket, agenda.Off)
		return
	}
	c.agenda.Wake(ticket, ag.Rank())
	c.books.Work.Changed = true
}

// BudgetsLoosened is for a change of quota, or the end of a plan.
func (c *Cycle) BudgetsLoosened() {
	c.books.Work.Changed = true
	c.asleep.wakeBlocked = true
}

// listenerCame is for a seat that takes plain offers, and may take more than before.
func (c *Cycle) listenerCame() {
	c.BudgetsLoosened()
	c.asleep.wakeRefused = true
}

// Refunded must follow any fall in what a role is charged.
func (c *Cycle) Refunded(r *books.Role) { c.exhaustion.loosen(r) }

// TotalChanged must follow any change to an agent's total.
func (c *Cycle) TotalChanged(change *books.TotalChange) {
	if change.FirmGrew || change.HasSoleMembers {
		c.exhaustion.loosenAll()
	}
	for item := range change.Previous.Filter(items.IsReserved).All() {
		c.Refunded(c.books.Roles.Get(item.Role()))
	}
}

// QuotaChanged must follow each change to a role's quota.
func (c *Cycle) QuotaChanged(r *books.Role, isFirstOrLast bool) {
	c.exhaustion.loosenTree(r.Top)
	c.BudgetsLoosened()
	// Agents were shelved as Refused on the grounds that nothing could be lent, or no budget bind.
	c.asleep.wakeRefused = c.asleep.wakeRefused || c.books.Settings.LendIdle || isFirstOrLast
}

// RoleDropped must be told of each role that goes.
func (c *Cycle) RoleDropped(r *books.Role) {
	c.exhaustion.reopenRole(r)
	c.exhaustion.unlist(r)
}

// Subscribed is for a new subscription, which takes the place of an earlier one unless that is nil.
func (c *Cycle) Subscribed(sub, earlier *books.Subscription) {
	if isNew := c.minimums.add(sub); isNew {
		c.minimums.needs = nil
		c.asleep.wakeTooSmall = true
		c.exhaustion.loosenAll()
	}
	if earlier != nil {
		c.minimums.remove(earlier)
	}
	c.listenerCame()
}

// Unsubscribed is for a subscription that ends.
func (c *Cycle) Unsubscribed(sub *books.Subscription) { c.minimums.remove(sub) }

// ListeningChanged must follow each change to whether a seat takes plain offers. If it stops, its role may have something to lend.
func (c *Cycle) ListeningChanged(st *books.Seat) {
	if st.IsListening() || c.books.Settings.LendIdle {
		c.listenerCame()
	}
}

// wakeShelves makes those agents due that the wake-ups since the last cycle concern.
func (c *Cycle) wakeShelves() {
	was, now := &c.asleep, c.supply()
	if was.wakeTooSmall {
		c.agenda.WakeAll(agenda.TooSmall)
	}
	hasGrown := !was.supply.surplus.Contains(now.surplus) || !was.supply.besideKept.Contains(now.besideKept) ||
		!was.supply.towardGuarantees.Contains(now.towardGuarantees)
	moreToLend := !was.supply.loans.Contains(now.loans)
	areBudgetsLooser := c.exhaustion.reopen() || was.wakeBlocked || hasGrown
	if areBudgetsLooser || moreToLend {
		c.agenda.WakeAll(agenda.Blocked)
	}
	if was.wakeRefused || moreToLend {
		c.agenda.WakeAll(agenda.Refused)
	}
	c.asleep, c.books.Work = asleep{}, books.Work{}
}

func (c *Cycle) supply() supply {
	l := &c.books.Ledger
	if c.agenda.Len(agenda.Blocked)+c.agenda.Len(agenda.Refused) == 0 {
		return supply{} // there is nobody to wake
	}
	if l.Guaranteed().IsEmpty() && c.plans.IsEmpty() {
		return supply{} // the surplus is all that is free, and holds nobody back
	}
	return supply{
		surplus:          l.Surplus(),
		besideKept:       l.SurplusBesideKept(c.plans.Idle()),
		towardGuarantees: l.Available().Min(l.Required()),
		loans:            c.loanPool(),
	}
}
