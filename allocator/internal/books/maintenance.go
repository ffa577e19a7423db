package books

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/list"
)

// Window is allocator.Window.
type Window struct {
	Start, Duration time.Duration
	Drains          bool
	Grace           time.Duration
}

// maintenance is where frameworks stand on the window of one agent.
type maintenance struct {
	agent        *Agent
	end          windowEnd
	inReview     list.Link[*Agent]
	inverses     list.List[*Inverse]
	byFramework  map[*Framework]*Inverse
	drainChanges Timer // see drain_window.go
}

// Inverse is where one framework stands on the maintenance of one agent.
type Inverse struct {
	Framework            *Framework
	Agent                *Agent
	state                InverseState
	refusal              Timer
	onAgent, onFramework list.Link[*Inverse]
}

// InverseState is allocator.InverseState.
type InverseState struct{ Outstanding, Accepted bool }

// State says whether the framework has answered, and how.
func (inv *Inverse) State() InverseState { return inv.state }

// Ring implements Alarm.
func (inv *Inverse) Ring() { inv.Agent.maintenance.review() }

// Inverses yields one for each framework that has been asked to leave the agent, which must have a window.
func (ag *Agent) Inverses() iter.Seq[*Inverse] { return ag.maintenance.inverses.All() }

// SetWindow rescinds the agent's offers and inverse offers, and gives it a window, or none if that is nil.
// A drain that both the old window and the new one call for goes on, and keeps its deadline unless the grace differs.
func (ag *Agent) SetWindow(window *Window) {
	if ag.isDrainedByWindow() && window.drainsAt(ag.books.now) && window.Grace != ag.profile.Window.Grace {
		ag.noteOrder(&ag.drain.byWindow, ag.books.endOfGrace(window.Grace))
	}
	RescindAll(ag.offers.Members(), MaintenanceChanged)
	ag.endMaintenance(MaintenanceChanged)
	if window != nil {
		ag.startMaintenance(*window)
	}
	ag.followWindow()
}

func (ag *Agent) startMaintenance(window Window) {
	ag.profile = ag.profile.withWindow(&window)
	ag.maintenance = &maintenance{agent: ag, byFramework: map[*Framework]*Inverse{}}
	ag.books.Agents.withWindow++
	ag.maintenance.end.watch(ag)
	ag.maintenance.review()
}

func (ag *Agent) endMaintenance(cause Cause) {
	if ag.maintenance == nil {
		return
	}
	dropInverses(&ag.maintenance.inverses, cause)
	ag.maintenance.inReview.Remove()
	ag.books.Alarms.Stop(&ag.maintenance.drainChanges)
	ag.profile = ag.profile.withWindow(nil)
	ag.maintenance.end.watch(ag)
	ag.maintenance = nil
	ag.books.Agents.withWindow--
}

// AnswerInverse notes whether the framework will leave an agent in time. It is asked again after refusal, which may be zero.
func (fw *Framework) AnswerInverse(ag *Agent, accepts bool, refusal time.Duration) error {
	var inv *Inverse
	if ag.maintenance != nil {
		inv = ag.maintenance.byFramework[fw]
	}
	if inv == nil || !inv.state.Outstanding {
		return fmt.Errorf("%w: framework %q has no inverse offer for agent %q", check.ErrUnknownOffer, fw.ID, ag.ID)
	}
	inv.state = InverseState{Accepted: accepts}
	if refusal > 0 {
		fw.books.Alarms.Set(&inv.refusal, fw.books.In(refusal), inv)
		return nil
	}
	// Not at once, or a framework that always answers so would be asked without pause.
	ag.maintenance.listForReview()
	fw.books.Work.Leftover = true
	return nil
}

// review calls for a cycle, in which an inverse offer may be due.
func (m *maintenance) review() {
	m.listForReview()
	m.agent.books.Work.Changed = true
}

func (m *maintenance) listForReview() {
	if !m.inReview.IsLinked() {
		m.agent.books.toReview.Push(&m.inReview, m.agent)
	}
}

// reviewInverses is for a framework that has become active, and so has no offers.
func (fw *Framework) reviewInverses() {
	if fw.books.Agents.withWindow == 0 {
		return
	}
	for st := range fw.Seats() {
		for al := range st.Allocations() {
			if m := al.Agent.maintenance; m != nil {
				m.review()
			}
		}
	}
}

func endInverseRefusals(inverses *list.List[*Inverse]) {
	for inv := range inverses.All() {
		if inv.refusal.IsSet() {
			inv.Agent.books.Alarms.Stop(&inv.refusal)
			inv.Agent.maintenance.review()
		}
	}
}

func sortInverses(inverses []*Inverse) []*Inverse {
	slices.SortFunc(inverses, func(a, b *Inverse) int {
		return cmp.Or(cmp.Compare(a.Framework.ID, b.Framework.ID), cmp.Compare(a.Agent.ID, b.Agent.ID))
	})
	return inverses
}

func dropInverses(inverses *list.List[*Inverse], cause Cause) {
	for _, inv := range sortInverses(inverses.Members()) {
		b := inv.Agent.books
		if inv.state.Outstanding {
			b.notifier.InverseRescinded(inv, cause)
		}
		b.Alarms.Stop(&inv.refusal)
		inv.onAgent.Remove()
		inv.onFramework.Remove()
		delete(inv.Agent.maintenance.byFramework, inv.Framework)
	}
}

// inverseOf returns where a framework stands, starting a record if need be.
func (m *maintenance) inverseOf(fw *Framework) *Inverse {
	inv := m.byFramework[fw]
	if inv == nil {
		inv = &Inverse{Framework: fw, Agent: m.agent}
		m.byFramework[fw] = inv
		m.inverses.Push(&inv.onAgent, inv)
		fw.inverses.Push(&inv.onFramework, inv)
	}
	return inv
}

// MayOweInverseOffers reports false if MakeInverseOffers would make none.
func (b *Books) MayOweInverseOffers() bool { return !b.toReview.IsEmpty() }

// MakeInverseOffers asks each active framework that holds anything on an agent with a window, unless it has been asked.
func (b *Books) MakeInverseOffers() {
	var due []*Inverse
	for ag := range b.toReview.All() {
		ag.maintenance.inReview.Remove()
		for held := range ag.Holdings {
			if !held.Seat.Framework.isActive {
				continue
			}
			if inv := ag.maintenance.inverseOf(held.Seat.Framework); !inv.state.Outstanding && !inv.refusal.IsSet() {
				inv.state.Outstanding = true
				due = append(due, inv)
			}
		}
	}
	b.Counts.InverseOffers += uint64(len(due))
	first := 0
	for i, inv := range sortInverses(due) {
		if i+1 == len(due) || due[i+1].Framework != inv.Framework {
			b.notifier.InverseOffered(due[first : i+1])
			first = i + 1
		}
	}
}
