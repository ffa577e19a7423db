package sim

import "github.com/allot/allot/allocator"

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
	f.answer(offers, plan, f.refusal())
	if f.waiting == 0 && !f.suppressed && !f.NeverSuppress {
		f.suppressed = true
		f.world.apply(allocator.Suppress{Framework: f.id})
	}
}
