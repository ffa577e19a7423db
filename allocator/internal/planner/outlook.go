package planner

import (
	"iter"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// outlook is room and quota as they will be once all but the lasting holdings have ended.
//
// A holding is lasting if it is taken never to end, so that no room is held behind it: see queue.Patience.
// An offer that nobody answers can be lasting too. A time limit makes a task so only once it has long overrun.
type outlook struct {
	books    *books.Books
	agents   *Agents
	patience queue.Patience
	ledger   ledger.Ledger
	accounts index.Beside[*ledger.Account]
	onAgent  index.Beside[agentOutlook]
	lasting  index.Map[*books.Holding, lastingCharges]
}

type agentOutlook struct {
	// lasting is what its lasting holdings take, and lastingLent the part of that which is in Agent.Lent.
	lasting, lastingLent resources.Resources
	// These are as it was last counted into the outlook's headroom.
	countedProspect, countedLent resources.Quantities
}

// lastingCharges are what a lasting holding has been counted with.
type lastingCharges struct {
	taken, lent                         resources.Resources
	used, recallable, onLoan, protected resources.Quantities
}

func (o *outlook) start(b *books.Books, indexed *Agents) {
	o.books, o.agents = b, indexed
	o.accounts.Follow(&b.Roles.Standings)
	o.onAgent.Follow(&b.Agents.Numbers)
	if b.Settings.LendIdle {
		o.ledger.StartLending()
	}
	o.openAll(b.Roles.Top())
}

func (o *outlook) openAll(roles iter.Seq[*books.Role]) {
	for r := range roles {
		o.open(r)
		o.copyQuota(r)
		o.of(r).SetWanted(r.Branch.IsListening())
		o.openAll(r.Children())
	}
}

func (o *outlook) open(r *books.Role) {
	var parent *ledger.Account
	if r.Parent != nil {
		parent = o.of(r.Parent)
	}
	*o.accounts.At(r.Number()) = o.ledger.Open(r.Name, parent)
}

func (o *outlook) of(r *books.Role) *ledger.Account { return *o.accounts.At(r.Number()) }

func (o *outlook) copyQuota(r *books.Role) {
	q := r.Account.Quota()
	o.of(r).SetQuota(q.Guarantees, q.Limits)
	o.of(r).SetLends(q.Lends)
}

func (o *outlook) copyWanted(r *books.Role) {
	for ; r != nil; r = r.Parent {
		o.of(r).SetWanted(r.Branch.IsListening())
	}
}

// prospectOf returns what will be free on an agent.
func (o *outlook) prospectOf(ag *books.Agent) resources.Resources {
	return ag.Total().Sub(o.onAgent.At(ag.Number).lasting)
}

// budgetOf returns the budget that a role will have.
func (o *outlook) budgetOf(r *books.Role, reach ledger.Reach, countsOnRecall bool) resources.Quantities {
	var firm, most ledger.Budget
	account := o.of(r)
	account.FillBudget(&firm, ledger.Firm)
	if !o.books.Settings.LendIdle {
		return firm.Amount
	}
	amount := firm.Amount
	if reach == ledger.Borrowing {
		// Only what is idle now: an owner whose task ends may well start another, and goes before any borrower.
		account.FillBudget(&most, reach)
		amount = most.Amount.Min(amount.Add(r.Account.Credit()))
		// An idle guarantee of any gpus lends those of every model, although its credit names none.
		amount = amount.Max(amounts.Models(most.Amount))
	}
	if countsOnRecall {
		// The names that it is not guaranteed come back with the rest.
		returning := account.AllowanceFor(reach).Clamp(amount.Add(o.ledger.Returnable()))
		amount = returning.Max(account.EntitledAfterRecalls())
	}
	return amount
}

// countProspect keeps the headroom. As in the real ledger, what is lent counts as available.
func (o *outlook) countProspect(ag *books.Agent) {
	on, prospect := o.onAgent.At(ag.Number), o.prospectOf(ag)
	var available, lent resources.Quantities
	if ag.IsActive() {
		available, lent = prospect.PlainQuantities(), on.lastingLent.PlainQuantities()
	}
	o.ledger.ReplaceAvailable(on.countedProspect, available)
	o.ledger.CountLent(on.countedLent, -1)
	o.ledger.CountLent(lent, +1)
	on.countedProspect, on.countedLent = available, lent
	o.agents.prospectChanged(ag)
}

func (o *outlook) isLasting(held *books.Holding) bool {
	return o.lasting.Len() > 0 && o.lasting.Get(held) != nil
}

// judgeAll must follow any change to the patience.
func (o *outlook) judgeAll() {
	for ag := range o.books.Agents.ByArrival() {
		for al := range ag.Allocations() {
			o.judge(al)
		}
		for offer := range ag.Offers() {
			if o.patience.IsLasting(offer.MadeAt) {
				o.add(offer.Charged())
			} else {
				o.forget(&offer.Holding)
			}
		}
	}
}

func (o *outlook) judge(al *books.Allocation) {
	since := al.Start()
	if end := al.End(); end != deadline.Never {
		since = end
	}
	if o.patience.IsLasting(since) {
		o.add(al.Charged())
	} else {
		o.forget(&al.Holding)
	}
}

func (o *outlook) taskEnding(al *books.Allocation) {
	// One that was cut short says nothing of how long tasks run.
	if al.Terms().TimeLimit == 0 && al.Recalled() == 0 {
		o.patience.Ended(al.Start(), o.books.Now())
	}
	o.forget(&al.Holding)
}

// add makes a holding lasting, unless it is.
func (o *outlook) add(c books.Charged) {
	if o.isLasting(c.Holding) {
		return
	}
	charges := &lastingCharges{
		taken: c.Taken(), lent: c.Loan().Apart(), used: c.Used().PlainQuantities(),
		recallable: c.Recallable, onLoan: c.LoanCharge(), protected: c.Protected,
	}
	o.lasting.Put(c.Holding, charges)
	on := o.onAgent.At(c.Agent.Number)
	on.lasting, on.lastingLent = on.lasting.Add(charges.taken), on.lastingLent.Add(charges.lent)
	charges.apply(o.of(c.Seat.Role).Charge)
	o.countProspect(c.Agent)
}

// forget undoes add, if there is anything to undo.
func (o *outlook) forget(held *books.Holding) {
	if !o.isLasting(held) {
		return
	}
	charges := o.lasting.Get(held)
	o.lasting.Delete(held)
	on := o.onAgent.At(held.Agent.Number)
	on.lasting, on.lastingLent = on.lasting.Sub(charges.taken), on.lastingLent.Sub(charges.lent)
	if charges.taken.Has(items.HasMembers) {
		// An agent may have reported two tasks with the same port, which one of them ending does not free.
		for other := range held.Agent.Holdings {
			if o.isLasting(other) {
				on.lasting = on.lasting.Add(other.Booked().Filter(items.HasMembers))
			}
		}
	}
	charges.apply(o.of(held.Seat.Role).Refund)
	o.countProspect(held.Agent)
}

func (c *lastingCharges) apply(change func(ledger.Use, resources.Quantities)) {
	change(ledger.Allocated, c.used)
	change(ledger.Recallable, c.recallable)
	change(ledger.OnLoan, c.onLoan)
	change(ledger.Protected, c.protected)
}
