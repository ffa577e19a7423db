package books

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/list"
)

// drain is an agent that is being emptied. It lasts while the host or the agent's window has an order for that.
type drain struct {
	byHost, byWindow drainOrder
	inAll            list.Link[*Agent]
}

// drainOrder is one party's wish to have an agent empty.
type drainOrder struct {
	agent    *Agent // nil unless the order stands
	deadline Timer
}

func (o *drainOrder) stands() bool { return o.agent != nil }

// IsDraining reports whether the agent is being emptied.
func (ag *Agent) IsDraining() bool { return ag.drain != nil }

// Drain rescinds its offers and recalls its tasks. If grace is above zero, those still there after that long are ended.
func (ag *Agent) Drain(grace time.Duration) { ag.orderDrain(&ag.openDrain().byHost, grace) }

// openDrain returns its drain, making one if need be. An order must follow.
func (ag *Agent) openDrain() *drain {
	if ag.drain == nil {
		ag.drain = &drain{}
		ag.books.Agents.drains.Push(&ag.drain.inAll, ag)
		ag.books.Agents.draining++
	}
	return ag.drain
}

func (ag *Agent) orderDrain(o *drainOrder, grace time.Duration) {
	ag.noteOrder(o, ag.books.endOfGrace(grace))
	ag.updateActive(AgentDrained)
	ag.recallForDrain()
	ag.drainMayBeComplete()
}

// endOfGrace returns zero for a grace period of zero, which has no end.
func (b *Books) endOfGrace(grace time.Duration) time.Duration {
	if grace == 0 {
		return 0
	}
	return b.In(grace)
}

// noteOrder takes a deadline of zero for an order that has none.
func (ag *Agent) noteOrder(o *drainOrder, deadline time.Duration) {
	o.agent = ag
	ag.books.Alarms.Stop(&o.deadline)
	if deadline != 0 {
		ag.books.Alarms.Set(&o.deadline, deadline, o)
	}
}

// recallForDrain leaves the tasks that have a MaxAway to the watcher.
func (ag *Agent) recallForDrain() {
	var atOnce []*Allocation
	for _, al := range SortByID(ag.Unprotected()) {
		if al.terms.MaxAway > 0 {
			ag.books.watcher.DrainWaitsFor(al)
		} else {
			atOnce = append(atOnce, al)
		}
	}
	RecallAll(atOnce, AgentDrained)
}

// stopHostDrain withdraws the host's order, if there is one.
func (ag *Agent) stopHostDrain() {
	if ag.drain != nil {
		ag.withdrawOrder(&ag.drain.byHost)
	}
}

// withdrawOrder ends the drain unless the other order stands. The caller sees to updateActive.
func (ag *Agent) withdrawOrder(o *drainOrder) {
	b := ag.books
	b.Alarms.Stop(&o.deadline)
	o.agent = nil
	if ag.drain.byHost.stands() || ag.drain.byWindow.stands() {
		return
	}
	ag.drain.inAll.Remove()
	ag.drain = nil
	b.Agents.draining--
	b.Work.Changed = true
	ag.takeBackDrainRecalls()
}

// takeBackDrainRecalls leaves those that the drain of another agent still needs, as it has a task of the same group.
func (ag *Agent) takeBackDrainRecalls() {
	here := ag.allocations.Members()
	recalled := append(RestOfGroups(here, AgentDrained), here...)
	var elsewhere []*Allocation
	for _, al := range recalled {
		if al.recalled == AgentDrained && al.Agent.IsDraining() {
			elsewhere = append(elsewhere, al)
		}
	}
	mustGo := map[*Allocation]bool{}
	for _, al := range append(RestOfGroups(elsewhere, AgentDrained), elsewhere...) {
		mustGo[al] = true
	}
	for _, al := range recalled {
		if al.recalled == AgentDrained && !al.IsReplacedAfter(AgentDrained) && !mustGo[al] {
			al.takeBackRecall()
		}
	}
}

// Ring implements Alarm.
func (o *drainOrder) Ring() {
	b := o.agent.books
	b.overdueDrains = append(b.overdueDrains, o)
}

func (b *Books) finishOverdueDrains() {
	if len(b.overdueDrains) == 0 {
		return
	}
	var agents []*Agent
	for _, o := range b.overdueDrains {
		if o.stands() { // its window may have ended in the same step of the clock
			agents = append(agents, o.agent)
		}
	}
	b.overdueDrains = nil
	var overdue []*Allocation
	for _, ag := range slices.Compact(SortAgents(agents)) {
		overdue = append(overdue, ag.Unprotected()...)
	}
	endAll(overdue, AgentDrained)
}

// Unprotected returns the allocations that a drain may take.
func (ag *Agent) Unprotected() []*Allocation {
	return slices.DeleteFunc(ag.allocations.Members(), (*Allocation).MustStay)
}

// drainMayBeComplete must follow each new order, and each end of one of the agent's tasks.
func (ag *Agent) drainMayBeComplete() {
	if ag.IsDraining() && !ag.HasAllocations() {
		ag.books.emptied = append(ag.books.emptied, ag)
	}
}

// TellOfCompleteDrains ends each event. It waits until then, as an agent that registers anew is empty only in passing.
func (b *Books) TellOfCompleteDrains() {
	if len(b.emptied) == 0 {
		return
	}
	for _, ag := range slices.Compact(SortAgents(b.emptied)) {
		if ag.IsDraining() && !ag.HasAllocations() {
			b.notifier.Drained(ag)
		}
	}
	b.emptied = nil
}
