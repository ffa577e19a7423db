package books

import (
	"slices"
	"time"
)

// drain is an agent that is being emptied.
type drain struct {
	agent    *Agent
	deadline Timer
}

// IsDraining reports whether the agent is being emptied.
func (ag *Agent) IsDraining() bool { return ag.drain != nil }

// Drain rescinds its offers and recalls its tasks. If grace is above zero, those still there after that long are ended.
func (ag *Agent) Drain(grace time.Duration) {
	var ends time.Duration
	if grace > 0 {
		ends = ag.books.In(grace)
	}
	ag.startDrain(ends)
	ag.updateActive(AgentDrained)
	ag.drain.recall()
}

// startDrain takes an end of zero for a drain that has none.
func (ag *Agent) startDrain(ends time.Duration) {
	b := ag.books
	if ag.drain == nil {
		ag.drain = &drain{agent: ag}
		b.Agents.draining++
	}
	b.Alarms.Stop(&ag.drain.deadline)
	if ends != 0 {
		b.Alarms.Set(&ag.drain.deadline, ends, ag.drain)
	}
}

// recall leaves the tasks that have a MaxAway to the watcher.
func (d *drain) recall() {
	var atOnce []*Allocation
	for _, al := range SortByID(d.agent.Unprotected()) {
		if al.terms.MaxAway > 0 {
			d.agent.books.watcher.DrainWaitsFor(al)
		} else {
			atOnce = append(atOnce, al)
		}
	}
	RecallAll(atOnce, AgentDrained)
}

// stopDrain also takes back the drain's recalls.
func (ag *Agent) stopDrain() {
	if ag.drain == nil {
		return
	}
	b := ag.books
	b.Alarms.Stop(&ag.drain.deadline)
	ag.drain = nil
	b.Agents.draining--
	b.Work.Changed = true
	here := ag.allocations.Members()
	for _, al := range append(restOfGroups(here, AgentDrained), here...) {
		if al.recalled == AgentDrained && !al.IsReplacedAfter(AgentDrained) {
			al.takeBackRecall()
		}
	}
}

// Ring implements Alarm.
func (d *drain) Ring() {
	b := d.agent.books
	b.overdueDrains = append(b.overdueDrains, d.agent)
}

func (b *Books) finishOverdueDrains() {
	if len(b.overdueDrains) == 0 {
		return
	}
	var overdue []*Allocation
	for _, ag := range b.overdueDrains {
		overdue = append(overdue, ag.Unprotected()...)
	}
	b.overdueDrains = nil
	endAll(overdue, AgentDrained)
}

// Unprotected returns the allocations that a drain may take.
func (ag *Agent) Unprotected() []*Allocation {
	return slices.DeleteFunc(ag.allocations.Members(), (*Allocation).MustStay)
}
