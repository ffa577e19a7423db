package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// request lives until none of its tasks is waiting or on offer.
type request struct {
	Request
	job.Job
	seat      *seat
	cancelled bool
	isUnmixed bool // a launch could not have firm and revocable resources of one name
	onSeat    list.Link[*request]

	size    place.Size
	class   *queue.Class[*request] // nil without constraints
	inClass list.Link[*request]
	// entries are its places in the lines. It is in them while tasks wait and its seat would listen.
	entries [lineCount]*entry
	plans   []*plan // oldest first

	set    *set // nil unless it has one
	inSets []list.Link[*request]

	// These are for a gang: the offers that it is in, and whether it is in planner.brokenGangs.
	offers          []OfferID
	isToBeWithdrawn bool

	// isPossible is as of that value of planner.totalsChanged.
	isPossible   bool
	possibleAsOf uint64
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
	return p.scalarsOf(shape).Times(r.AtOnce())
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

func newRequest(spec Request, st *seat, hasLaunched bool) *request {
	return &request{Request: spec, Job: job.New(spec.Gang, spec.MinCount, hasLaunched), seat: st}
}

// submit takes a checked request.
func (p *planner) submit(spec Request, st *seat) {
	p.start()
	r := newRequest(spec, st, spec.isElastic() && st.framework.runsGang(spec.ID))
	old := st.framework.requests.Get(spec.ID)
	if old != nil && old.hasSameTasks(&spec) {
		r.Age = old.Age
		// A gang's plan is for one number of tasks.
		isSameGang := !r.IsGrowing() && old.StartsAsGang() && old.AtOnce() == spec.leastCount()
		if !r.Gang || isSameGang {
			r.takeOverPlans(old)
		}
	} else {
		p.setAge(r)
		p.learnShape(r)
	}
	switch {
	case old == nil:
		p.tasksRequested(st.role, spec.Count)
	case old.hasSameTasks(&spec) && old.Priority == spec.Priority:
		p.tasksRequested(st.role, spec.Count-old.Waiting())
	default:
		p.forgetChurn()
	}
	if old != nil {
		p.countAway(old.set, -max(old.Waiting()-spec.Count, 0))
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
	r.SetWaiting(tasks)
	for len(r.plans) > r.Starts() {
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
	f := fitting{Task: &task, Tasks: r.AtOnce()}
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
	return slices.SortedFunc(fw.requests.Values(), func(a, b *request) int { return cmp.Compare(a.Serial, b.Serial) })
}
