package planner

import (
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/resources"
)

// Audit checks that each request is in the lines that it belongs in, and works the outlook out again.
func (p *Planner) Audit(a *check.Audit) {
	if !p.isStarted {
		return
	}
	for r := range p.requests.Values() {
		for line := range lineCount {
			isInOrder := p.Lines.Has(r, line) == p.Lines.belongsIn(r, line)
			a.Require(isInOrder, "request "+r.ID, "it is in a line, or out of it, for no reason")
		}
	}
	p.outlook.audit(a)
}

func (o *outlook) audit(a *check.Audit) {
	var headroom resources.Quantities
	var count int
	for ag := range o.books.Agents.Values() {
		var lasting, lent resources.Quantities
		for held := range ag.Holdings {
			if o.isLasting(held) {
				count++
				lasting = lasting.Add(held.Booked().PlainQuantities())
				lent = lent.Add(held.Loan().Apart().PlainQuantities())
			}
		}
		on := o.onAgent.At(ag.Number)
		check.Same(a, "agent "+ag.ID, "lasting", on.lasting.PlainQuantities(), lasting)
		check.Same(a, "agent "+ag.ID, "lasting loans", on.lastingLent.PlainQuantities(), lent)
		if ag.IsActive() {
			headroom = headroom.Add(o.prospectOf(ag).PlainQuantities()).Add(lent)
		}
	}
	check.Same(a, "the outlook", "headroom", o.ledger.Available(), headroom)
	a.Require(count == o.lasting.Len(), "the outlook", "a lasting holding has ended")
}
