package allocator

import (
	"cmp"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// request lives until none of its tasks is waiting or on offer.
type request struct {
	Request
	seat             *seat
	serial           uint64 // orders requests by age
	arrived          time.Duration
	delay            time.Duration // see planner.delayOf
	waiting, offered int
	cancelled        bool
	isUnmixed        bool // a launch could not have firm and revocable resources of one name
	onSeat           list.Link[*request]

	size    place.Size
	class   *queue.Class[*request] // nil without constraints
	inClass list.Link[*request]
	// entries are its places in the lines. It is in them while tasks wait and its seat would listen.
	entries [lineCount]*entry
	plans   []*plan // oldest first

	set    *set // nil unless it has one
	inSets []list.Link[*request]

	// For a gang: the offers that it is in, and whether a task of those has been launched.
	offers     []OfferID
	hasStarted bool
	isBroken   bool // it is in planner.brokenGangs

	// isPossible is as of that value of planner.totalsChanged.
	isPossible   bool
	possibleAsOf uint64
}

// atOnce returns how many tasks must be placed together.
func (r *request) atOnce() int {
	switch {
	case !r.isWhole():
		return 1
	case r.isElastic():
		return min(r.MinCount, r.waiting)
	}
	return r.waiting
}

// isWhole reports whether its next start is that of a gang.
func (r *request) isWhole() bool { return r.Gang && !r.isGrowing() }

// starts returns how many times it has yet to be served: once for a gang, and otherwise once for each task.
func (r *request) starts() int {
	if r.isWhole() {
		return min(r.waiting, 1)
	}
	return r.waiting
}

// takesRevocable reports whether it may run on revocable resources.
func (r *request) takesRevocable() bool { return r.Revocable && r.seat.capabilities.Has(Revocable) }

// allows reports whether the constraints of the request and its seat let it run on ag.
func (r *request) allows(ag *agent) bool {
	return r.seat.admits(ag) == noObstacle && (r.class == nil || r.Constraints.Allows(ag.host.site))
}

// chargeOf returns what the tasks that are placed together cost in quota, if they take no reservations.
func (p *planner) chargeOf(r *request) resources.Quantities {
	shape := r.Shape
	if !r.Exact.IsEmpty() {
		shape = shape.Sub(r.Exact.Counts()) // none of which is plain
	}
	return p.scalarsOf(shape).Times(r.atOnce())
}

// scalarsOf returns the part of a shape that is sure to be scalars, as quota ignores ranges and sets.
func (p *planner) scalarsOf(shape resources.Quantities) resources.Quantities {
	for name := range amounts.InPlace(&shape).Custom() {
		if p.state.total.Get(name) == 0 {
			shape = shape.With(name, 0)
		}
	}
	for name := range p.state.exhaustion.members {
		shape = shape.With(name, 0)
	}
	return shape
}

// submit takes a checked request.
func (p *planner) submit(spec Request, st *seat) {
	p.start()
	r := &request{Request: spec, seat: st}
	r.hasStarted = r.isElastic() && st.framework.runsGang(spec.ID)
	old := st.framework.requests.Get(spec.ID)
	if old != nil && old.hasSameTasks(&spec) {
		r.serial, r.arrived = old.serial, old.arrived
		r.delay = old.delay
		// A gang's plan is for one number of tasks.
		isSameGang := !r.isGrowing() && old.isWhole() && old.atOnce() == spec.leastCount()
		if !r.Gang || isSameGang {
			r.takeOverPlans(old)
		}
	} else {
		p.lastSerial++
		r.serial, r.arrived = p.lastSerial, p.state.now
		r.delay = p.delayOf(r)
		p.learnShape(r)
	}
	switch {
	case old == nil:
		p.tasksRequested(st.role, spec.Count)
	case old.hasSameTasks(&spec) && old.Priority == spec.Priority:
		p.tasksRequested(st.role, spec.Count-old.waiting)
	default:
		p.forgetChurn()
	}
	if old != nil {
		p.countAway(old.set, -max(old.waiting-spec.Count, 0))
		p.cancel(old)
	}
	p.register(r)
	p.setWaiting(r, spec.Count)
	p.endHoldsBehind(r)
}

func (r *request) takeOverPlans(old *request) {
	r.plans, old.plans = old.plans, nil
	for _, pl := range r.plans {
		pl.request = r
	}
}

func (p *planner) register(r *request) {
	r.isUnmixed = p.state.config.StrictOperations
	task := r.task(false)
	r.size = task.Size()
	p.preemption.notePriority(r.Priority, r.MinCount)
	r.seat.framework.requests.Put(r.ID, r)
	r.seat.requests.Push(&r.onSeat, r)
	p.joinSets(r)
	if !r.Constraints.IsEmpty() {
		r.class = p.classes.Join(&r.inClass, r, r.Constraints)
	}
}

func (p *planner) forget(r *request) {
	r.seat.framework.requests.Delete(r.ID)
	r.onSeat.Remove()
	p.leaveSets(r)
	if r.class != nil {
		p.classes.Leave(&r.inClass, r.class)
	}
}

func (p *planner) cancel(r *request) {
	r.cancelled = true
	p.setWaiting(r, 0)
	p.forget(r)
}

func (p *planner) cancelAllOf(st *seat) {
	for r := range st.requests.All() {
		p.cancel(r)
	}
}

// setWaiting changes how many of a request's tasks are waiting.
func (p *planner) setWaiting(r *request, tasks int) {
	if r.Gang {
		r.possibleAsOf = 0
	}
	r.waiting = tasks
	for len(r.plans) > r.starts() {
		p.endPlan(r.leastNeededPlan())
	}
	p.requestChanged(r)
}

// leastNeededPlan returns the youngest hold, or else the youngest plan.
func (r *request) leastNeededPlan() *plan {
	for _, pl := range slices.Backward(r.plans) {
		if !pl.evicts {
			return pl
		}
	}
	return r.plans[len(r.plans)-1]
}

// isPossible reports whether a request could run on the active agents were they empty, within its constraints and limits.
func (p *planner) isPossible(r *request) bool {
	if r.possibleAsOf != p.totalsChanged {
		r.possibleAsOf = p.totalsChanged
		r.isPossible = p.fitsEmptyCluster(r)
	}
	return r.isPossible
}

func (p *planner) fitsEmptyCluster(r *request) bool {
	s := p.state
	task := r.borrowingTask(r.takesRevocable())
	f := fitting{Task: &task, Tasks: r.atOnce()}
	var limits resources.Limits
	for above := r.seat.role; above != nil; above = above.parent {
		limits = limits.Min(above.account.Quota().Limits.Sub(above.account.Charged(ledger.Reserved)))
	}
	if !limits.IsEmpty() {
		f.Budget = place.Budget{Bounded: true, Amount: limits.Clamp(s.exposure), Limits: limits}
		if !f.Task.Revocable && !r.seat.role.top.hasReserved && !f.Budget.Amount.Contains(p.chargeOf(r)) {
			return false
		}
	}
	need := place.Need{Size: r.size, Tasks: int32(f.Tasks), Far: true}
	agents := r.agentsIn(&p.later)
	if !agents.MayFit(&need, s.now) {
		return false
	}
	if len(r.Rules) > 0 {
		return p.fitsEmptyAreas(r, &f, r.allowedAmong(agents, &need, s.now))
	}
	agents.Each(&need, s.now, 0, func(ag *agent) bool {
		if r.allows(ag) {
			f.Fill(ag, s.usableFor(&task, r.seat, ag, ag.total))
		}
		return !f.IsComplete()
	})
	return f.IsComplete()
}

// agentsIn returns the agents of an index, less some that the request's constraints rule out.
func (r *request) agentsIn(index *place.Index[*agent]) place.Agents[*agent] {
	if r.class != nil && r.class.Anchor.On != "" {
		return index.Where(r.class.Anchor.On, r.class.Anchor.Value)
	}
	return index.All()
}

func (fw *framework) sortedRequests() []*request {
	return slices.SortedFunc(fw.requests.Values(), func(a, b *request) int { return cmp.Compare(a.serial, b.serial) })
}
