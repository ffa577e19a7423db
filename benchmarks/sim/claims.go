package sim

import (
	"errors"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// claimState is where a framework that works by claims stands in its round of looking, thinking and claiming.
type claimState struct {
	// look is the next look, if one is planned.
	look     *event
	thinking bool
	// stale is true if a job or room has come since the last look.
	stale bool
}

// roomCameFree prompts the frameworks that get no offers to tell them so.
func (w *world) roomCameFree() {
	for _, f := range w.claimers {
		if f.waiting > 0 {
			f.lookSoon()
		}
	}
}

// lookSoon plans a look within CycleGap, which gathers events as it does for a cycle.
func (f *framework) lookSoon() {
	w, c := f.world, &f.claims
	if c.stale = true; c.thinking || c.look != nil && c.look.at <= w.now+w.Settings.CycleGap {
		return
	}
	if c.look != nil {
		w.calendar.remove(c.look)
	}
	c.look = w.after(w.Settings.CycleGap, f.look)
}

func (f *framework) look() {
	w := f.world
	var view allocator.View
	w.timed(func() {
		var err error
		view, err = w.alloc.View(f.id, "")
		w.fail(err)
	})
	slots := make([]slot, len(view.Agents))
	for i, ag := range view.Agents {
		slots[i] = newSlot(w.agentOf[ag.ID], ag.Free.Add(ag.Offered))
	}
	budget := view.Budget
	for _, ag := range view.Agents {
		budget = budget.Add(ag.Offered.PlainQuantities())
	}
	var limits resources.Limits
	for _, name := range w.meter.names {
		limits = limits.With(name, budget.Get(name))
	}
	plan := f.firstFit(packing{slots: slots, budget: limits})
	f.claims = claimState{thinking: true}
	chance := f.takeChance()
	w.after(f.ThinkTime.draw(f.random), func() { f.claim(plan, chance) })
}

// claim carries out a plan that may be out of date by now.
func (f *framework) claim(plan []placed, chance chance) {
	w := f.world
	for _, p := range plan {
		claim := allocator.Claim{Framework: f.id, TakeOffered: true}
		for _, t := range p.tasks {
			claim.Tasks = append(claim.Tasks, allocator.Task{Agent: t.agent.ID, Launch: t.launch()})
		}
		var err error
		w.timed(func() { err = w.alloc.Claim(claim) })
		switch {
		case err == nil:
			w.start(p.job, p.tasks)
			f.claims.stale = true
		case errors.Is(err, allocator.ErrUnavailable), errors.Is(err, allocator.ErrUnknownAgent):
			w.tally.Conflicts++
		default:
			w.fail(err)
		}
	}
	w.endChance(chance)
	switch f.claims.thinking = false; {
	case f.waiting == 0:
	case f.claims.stale:
		f.lookSoon()
	default:
		f.claims.look = w.after(f.refusal().Duration(), f.look)
	}
}
