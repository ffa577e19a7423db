package alloctest

import (
	"slices"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/resources"
)

// picker is the actor of a script that makes no requests. It picks single tasks to fit what it is offered.
type picker struct {
	*player
	line       []linedTask
	running    map[allocator.AllocationID]*taskKind
	suppressed bool
}

type linedTask struct {
	*taskKind
	id allocator.AllocationID
}

func (p *picker) begin() { p.suppressIfDone() }

func (p *picker) arrive(kind *taskKind) {
	for range kind.jobs() {
		p.enqueue(kind)
	}
	p.revive()
}

func (p *picker) enqueue(kind *taskKind) {
	id := p.c.waits.nextName(p.framework.ID)
	p.c.Queued(p.framework.ID, id)
	place := len(p.line)
	for place > 0 && p.line[place-1].QueuePriority < kind.QueuePriority {
		place--
	}
	p.line = slices.Insert(p.line, place, linedTask{kind, id})
}

func (p *picker) waiting() (needs resources.Quantities) {
	for _, task := range p.line {
		needs = needs.Add(task.request.Shape)
	}
	return needs
}

func (p *picker) revive() {
	if p.script.polite {
		p.suppressed = false
		p.c.Apply(allocator.Revive{Framework: p.framework.ID})
	}
}

func (p *picker) suppressIfDone() {
	isDone := p.script.polite && !p.framework.OnRequest && len(p.line) == 0
	if isDone && !p.suppressed && !p.isGone() {
		p.suppressed = true
		p.c.Apply(allocator.Suppress{Framework: p.framework.ID})
	}
}

func (p *picker) offered(offers []allocator.Offer) {
	for _, offer := range offers {
		switch {
		case p.isRescinded(offer):
		case p.script.answer != nil:
			p.script.answer(offer)
		default:
			p.answer(offer)
		}
	}
	p.suppressIfDone()
}

func (p *picker) answer(offer allocator.Offer) {
	ids := []allocator.OfferID{offer.ID}
	if launches := p.fill(offer.Resources); len(launches) > 0 {
		p.c.Apply(allocator.Accept{Offers: ids, Operations: launches, Refusal: p.script.refusalOr(allocator.NoFilter)})
	} else {
		p.c.Apply(allocator.Decline{Offers: ids, Refusal: p.script.declining()})
	}
}

// fill takes the tasks that fit some room out of the line.
func (p *picker) fill(room resources.Resources) (launches []allocator.Operation) {
	var passedOver []linedTask
	for len(p.line) > 0 && len(launches) < p.script.mostPerOffer() {
		task := p.line[0]
		p.line = p.line[1:]
		usable := room
		if task.Protected {
			usable = room.Firm()
		}
		if piece, fits := usable.Pick(task.request.Shape); fits {
			room = room.Sub(piece)
			launches = append(launches, p.launch(task, piece))
		} else {
			passedOver = append(passedOver, task)
		}
	}
	p.line = append(passedOver, p.line...)
	return launches
}

func (p *picker) launch(task linedTask, piece resources.Resources) allocator.Launch {
	p.running[task.id] = task.taskKind
	if task.Runs > 0 {
		p.c.After(task.Runs, func() {
			delete(p.running, task.id)
			p.release(task.id)
		})
	}
	if p.script.endless {
		p.enqueue(task.taskKind)
	}
	launch := allocator.Launch{
		ID: task.id, Resources: piece, TimeLimit: task.TimeLimit, Set: task.Set, MaxAway: task.MaxAway,
	}
	task.editLaunch(&launch)
	return launch
}

func (p *picker) recalled(a allocator.Allocation, cause allocator.Cause) {
	p.release(a.ID)
	p.ended(a, cause)
}

// ended puts a task back in line. An endless script has another there already.
func (p *picker) ended(a allocator.Allocation, cause allocator.Cause) {
	kind := p.running[a.ID]
	delete(p.running, a.ID)
	if kind == nil || cause == allocator.OutOfTime || p.script.endless || p.isGone() {
		return
	}
	p.enqueue(kind)
	p.revive()
}
