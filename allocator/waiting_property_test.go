package allocator_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/resources"
)

const (
	caseEstimate      propCase = "listed requests with a start"
	caseLaterEstimate propCase = "listed requests with a start that is yet to come"
	caseRoomCounted   propCase = "lacks of room that were counted by hand"
)

func caseMainReason(o allocator.Obstacle) propCase { return propCase("main reason: " + o.String()) }

// After each event, Waiting lists just the requests that wait. Each has the place and the start that
// Explain gives it, and a main reason that Explain gives too or that follows from the allocator's status.
func TestPropertyWaitingAgreesWithExplain(t *testing.T) {
	t.Parallel()
	floors := propTally{caseEstimate: 500, caseLaterEstimate: 200, caseRoomCounted: 1000}
	for _, o := range []allocator.Obstacle{
		0, allocator.Impossible, allocator.AtLimit, allocator.HeldForGuarantee, allocator.AwaitsVictims, allocator.AwaitsRoom,
		allocator.HeldForOther, allocator.OthersAhead, allocator.InUse, allocator.BreaksRule, allocator.BeyondGuarantee,
	} {
		floors[caseMainReason(o)] = 40
	}
	propRun{seeds: 30, events: 150, scope: propContended, start: propNewLister, floors: floors}.check(t)
	floors = propTally{}
	for _, o := range []allocator.Obstacle{allocator.Paused, allocator.Suppressed, allocator.FrameworkInactive} {
		floors[caseMainReason(o)] = 40
	}
	propRun{seeds: 40, events: 150, scope: propEverything, start: propNewLister, floors: floors}.check(t)
}

type propLister struct {
	real *allocator.Allocator
	propWitness
}

func propNewLister(config allocator.Config) propSubject {
	p := &propLister{}
	p.real = propNew(config, &p.record)
	return p
}

func (p *propLister) current() *allocator.Allocator { return p.real }

func (p *propLister) step(event allocator.Event) error {
	_ = p.real.Apply(event) // a refused event is as good as any
	requests := map[allocator.Question]allocator.Request{}
	for _, fw := range p.real.Frameworks() {
		for _, r := range fw.Waiting {
			requests[allocator.Question{Framework: fw.ID, Role: r.Role, Request: r.ID}] = r
		}
	}
	listing := p.real.Waiting()
	for i, w := range listing {
		q := allocator.Question{Framework: w.Framework, Role: w.Role, Request: w.Request}
		r, waits := requests[q]
		if !waits || propTasksOf(r) != w.Tasks {
			return fmt.Errorf("%+v is listed, but what waits is %+v", w, r)
		}
		delete(requests, q)
		why, err := p.real.Explain(q)
		if err != nil {
			return err
		}
		if err := p.checkEntry(w, r, why, listing[:i]); err != nil {
			return fmt.Errorf("%w: %+v\n%v", err, w, why)
		}
	}
	if len(requests) > 0 {
		return fmt.Errorf("%v wait, and are not listed", requests)
	}
	return nil
}

func (p *propLister) checkEntry(
	w allocator.WaitingRequest, r allocator.Request, why allocator.Explanation, ahead []allocator.WaitingRequest,
) error {
	p.met(caseMainReason(w.Reason.Obstacle))
	if w.HasStart {
		p.met(caseEstimate)
	}
	if w.Start > p.real.Now() {
		p.met(caseLaterEstimate)
	}
	mayBeEither := w.Reason.Obstacle == allocator.BeyondGuarantee // it may exceed the whole guarantee, or what is left
	switch {
	case w.Place != why.Place:
		return errors.New("the place differs")
	case w.HasStart != why.HasStart || w.Start != why.Start:
		return errors.New("the start differs")
	case w.Reason.Text == "":
		return errors.New("the reason is not in words")
	case why.Has(allocator.Impossible) != propSaysImpossible(w.Reason) && !mayBeEither:
		return errors.New("only one says that it is impossible")
	case w.Reason.Obstacle != allocator.OthersAhead && (len(why.Openings) > 0) != (w.Reason.Obstacle == 0):
		return errors.New("only one says that it fits")
	case !p.isTrue(w.Reason, r, why, ahead):
		return errors.New("the main reason does not follow")
	}
	return nil
}

func propSaysImpossible(reason allocator.Reason) bool {
	forEver := []allocator.Obstacle{allocator.Impossible, allocator.UnknownName, allocator.NoDevice}
	return slices.Contains(forEver, reason.Obstacle)
}

func (p *propLister) isTrue(
	main allocator.Reason, r allocator.Request, why allocator.Explanation, ahead []allocator.WaitingRequest,
) bool {
	isGiven := slices.ContainsFunc(why.Reasons, func(given allocator.Reason) bool {
		isSameRole := given.OtherRole == main.OtherRole || main.Obstacle != allocator.AtLimit
		return given.Obstacle == main.Obstacle && given.Name == main.Name && given.Rule == main.Rule && isSameRole
	})
	switch main.Obstacle {
	case 0:
		return true // it has an opening
	case allocator.OthersAhead:
		return slices.ContainsFunc(ahead, func(w allocator.WaitingRequest) bool {
			competes := slices.Contains([]allocator.Obstacle{0, allocator.InUse, allocator.AwaitsRoom}, w.Reason.Obstacle)
			return competes && w.Framework == main.OtherFramework && w.Role == main.OtherRole
		})
	case allocator.InUse:
		return p.lacksRoom(r)
	case allocator.AtLimit:
		// Explain names a limit only where it withholds something that is free.
		return isGiven || p.isBeyondLimit(r, main.OtherRole)
	case allocator.HeldForOther:
		// Explain names held room only where a plain offer could not have it either.
		stats := p.real.Stats()
		return isGiven || stats.Holds+stats.Reclaims > 0 && p.hasRoom(r)
	case allocator.Filtered, allocator.BreaksRule:
		// Of a reservation that the request could borrow, Explain says only whose it is.
		return isGiven || r.Revocable && why.Has(allocator.ReservedElsewhere)
	default:
		return isGiven
	}
}

// lacksRoom counts by hand, for a request that any free scalars will do for.
func (p *propLister) lacksRoom(r allocator.Request) bool {
	fw, _ := p.real.Framework(r.Framework)
	isPlain := r.Exact.IsEmpty() && len(r.Models) == 0 && len(fw.Constraints) == 0 && r.Constraints.IsEmpty()
	if !isPlain || len(r.Parts) > 0 {
		return true
	}
	p.met(caseRoomCounted)
	tasks := 0
	for _, ag := range p.real.Agents() {
		why, _ := p.real.Explain(allocator.Question{Framework: r.Framework, Request: r.ID, Agent: ag.ID})
		divisible := why.Largest.Filter(func(item resources.Resource) bool {
			return item.Name() == "cpus" || item.Name() == "mem"
		})
		tasks += amounts.Quotient(divisible.PlainQuantities(), r.Shape)
	}
	return tasks < propAtOnce(r, propPartsOf(r)[0])
}

// hasRoom reports whether the amounts of a task are free on any agent.
func (p *propLister) hasRoom(r allocator.Request) bool {
	return slices.ContainsFunc(p.real.Agents(), func(ag allocator.AgentStatus) bool {
		return ag.Free.Counts().Contains(r.Shape)
	})
}

func propTasksOf(r allocator.Request) (tasks int) {
	for _, part := range propPartsOf(r) {
		tasks += part.Count
	}
	return tasks
}

// propAtOnce returns no fewer tasks of a part than must start together.
func propAtOnce(r allocator.Request, part allocator.Part) int {
	if r.Gang {
		return part.Count
	}
	return 1
}

func (p *propLister) isBeyondLimit(r allocator.Request, limiter string) bool {
	role, _ := p.real.Role(r.Role)
	above, _ := p.real.Role(limiter)
	var need resources.Quantities
	for _, part := range propPartsOf(r) {
		shape := part.Shape
		if len(part.Models) == 1 {
			shape = shape.With("gpus["+part.Models[0]+"]", shape.Get("gpus"))
		}
		need = need.Add(shape.Times(propAtOnce(r, part)))
	}
	return resources.RoleWithin(r.Role, limiter) && !above.Limits.IsEmpty() && !role.Room.Excess(need).IsEmpty()
}
