package sim

import (
	"slices"

	"github.com/allot/allot/allocator"
)

// listenFor revives offers for a job at the head of its line, as what was refused before may fit it.
func (f *framework) listenFor(j *job) {
	if f.suppressed || len(j.line.queue) == 1 {
		f.suppressed = false
		f.world.apply(allocator.Revive{Framework: f.id})
	}
}

func (f *framework) answerOffers(offers []allocator.Offer) {
	var plan []placed
	if f.waiting > 0 {
		slots := make([]slot, len(offers))
		for i, offer := range offers {
			slots[i] = newSlot(f.world.agentOf[offer.Agent], offer.Resources)
		}
		plan = f.firstFit(packing{slots: slots, perSlot: f.TasksPerOffer})
	}
	f.answer(offers, plan, f.refusalNow())
	f.suppressIfIdle()
}

func (f *framework) suppressIfIdle() {
	if f.waiting == 0 && !f.suppressed && !f.NeverSuppress {
		f.suppressed = true
		f.world.apply(allocator.Suppress{Framework: f.id})
	}
}

// refusalNow makes all refusals end on a common beat while a gang waits, so that the
// offers come back together. Otherwise room that came free bit by bit would never be in hand at once.
func (f *framework) refusalNow() allocator.Refusal {
	if !slices.ContainsFunc(f.lines, func(l *line) bool { return l.size > 1 && len(l.queue) > 0 }) {
		return f.refusal()
	}
	shortest := f.world.Settings.Interval
	beat := max(f.refusal().Duration(), shortest)
	left := beat - f.world.now%beat
	if left < shortest {
		left += beat
	}
	return allocator.RefuseFor(left)
}

// answer accepts the offers that a plan launches on, and declines the others.
func (f *framework) answer(offers []allocator.Offer, plan []placed, refusal allocator.Refusal) {
	w := f.world
	// A cycle makes a framework one offer of an agent, so launches are gathered on their agents.
	for _, p := range plan {
		for _, t := range p.tasks {
			t.agent.launches = append(t.agent.launches, t.launch())
		}
	}
	var unused []allocator.OfferID
	w.timed(func() { unused = f.acceptLaunches(offers, refusal) })
	if len(unused) > 0 {
		w.apply(allocator.Decline{Offers: unused, Refusal: refusal})
	}
	for _, p := range plan {
		w.start(p.job, p.tasks)
	}
}

// acceptLaunches accepts the offers of the agents on which launches have been gathered, and returns the others.
func (f *framework) acceptLaunches(offers []allocator.Offer, refusal allocator.Refusal) (unused []allocator.OfferID) {
	w := f.world
	for i := range offers {
		ag := w.agentOf[offers[i].Agent]
		if len(ag.launches) == 0 {
			unused = append(unused, offers[i].ID)
			continue
		}
		rest := refusal
		if len(ag.launches) == f.TasksPerOffer {
			rest = allocator.NoFilter // it may well want more
		}
		w.fail(w.alloc.Accept(offers[i].ID, rest, ag.launches...))
		ag.launches = ag.launches[:0]
	}
	return unused
}
