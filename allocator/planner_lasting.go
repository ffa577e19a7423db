package allocator

import (
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
)

// A booking is lasting if it is taken never to end, so that no room is held behind it: see queue.Patience.
// An offer that nobody answers can be lasting too. A time limit makes a task so only once it has long overrun.

// findLasting marks all bookings that have become lasting.
func (p *planner) findLasting() {
	for ag := range p.state.arrivals.All() {
		for al := range ag.allocations.All() {
			p.judgeAge(al)
		}
		for o := range ag.offers.All() {
			p.setLasting(o.asDebt(), p.patience.IsLasting(o.madeAt))
		}
	}
}

// judgeAge must follow any change to an allocation's start or time limit, and one that is not booked at the present time.
func (p *planner) judgeAge(al *allocation) {
	since := al.start
	if end := al.end(); end != place.Never {
		since = end
	}
	if isLasting := p.patience.IsLasting(since); isLasting != al.isLasting {
		p.setLasting(al.asDebt(), isLasting)
	}
}

func (p *planner) setLasting(b debt, isLasting bool) {
	if b.isLasting == isLasting {
		return
	}
	b.isLasting = isLasting
	v, outlook := b.agent.view, b.seat.role.outlook
	taken, lent := b.booked().Filter(notShared), b.loan.apart()
	change := outlook.Charge
	if isLasting {
		v.lasting, v.lastingLent = v.lasting.Add(taken), v.lastingLent.Add(lent)
	} else {
		v.lasting, v.lastingLent = v.lasting.Sub(taken), v.lastingLent.Sub(lent)
		change = outlook.Refund
		p.addOverlapping(b.agent)
	}
	change(ledger.Allocated, b.used().PlainQuantities())
	change(ledger.Recallable, b.recallable)
	change(ledger.OnLoan, p.state.chargeOfLoan(b.loan))
	p.countProspect(b.agent)
}

// addOverlapping is for an agent whose tasks were reported with the same ports, which one of them ending does not free.
func (p *planner) addOverlapping(ag *agent) {
	if !ag.needsRecount {
		return
	}
	for b := range ag.bookings {
		if b.isLasting {
			ag.view.lasting = ag.view.lasting.Add(b.booked().Filter(hasMembers))
		}
	}
}

// allocationEnded is told of each that the host releases or the allocator ends.
func (p *planner) allocationEnded(al *allocation) {
	if !p.isStarted {
		return
	}
	if al.recalled == 0 || al.recalled == OutOfTime {
		p.forgetChurn()
	}
	// One that was cut short says nothing of how long tasks run.
	if al.limit == nil && al.recalled == 0 {
		p.patience.Ended(al.start, p.state.now)
	}
	if al.victimOf != nil {
		p.victimLeft(al)
	}
	p.markHoldsStale(al.agent, al.end())
	// A seat's next gang takes over from its last, or its share would run out to others task by task.
	if holds := al.seat.holds; len(holds) > 0 && holds[0].readyAt == place.Never {
		p.markStale(holds[0])
	}
}
