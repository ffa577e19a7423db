// Package planner serves requests. It joins the packages that each answer one question: job (what is wanted), queue
// (whose turn it is), choose and place (where it fits) and timeline (what is kept). It also decides where room is held.
//
// It owns no request, plan or holding. It owns what makes finding them quick: the lines of waiting requests,
// the indexes of agents, and the outlook, which is the cluster once all but the lasting tasks have ended.
// It changes the books only by granting offers.
//
// Invariants:
//   - It keeps nothing up to date until [Planner.Start], so that plain offers do not pay for it.
//   - Between [Planner.Prepare] and [Planner.Finish] nobody's room or budget grows, unless a plan begins or ends.
//     So what does not fit stays so for the rest of the cycle.
//   - Nothing that it remembers of a failure changes an offer. A restored planner remembers none, and makes the same.
package planner

import (
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/restraint"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// Planner serves the requests of one allocator. Make one with [New].
type Planner struct {
	Policy Policy
	Lines  Lines
	Holds  Holds
	Booked Booked
	// Possible is the requests that could run at all, and Agents finds agents for a search for victims.
	Possible Possible
	Agents   Agents
	// Plans is the timeline, which tells the planner of its changes.
	Plans *timeline.Timeline
	// Reopenings tells a look for victims whether a cycle should come first.
	Reopenings Reopenings

	books     *books.Books
	requests  *job.Requests
	restraint *restraint.Restraint
	waker     Waker
	isStarted bool

	outlook  outlook
	reserved reserved
	freed    freed
	// kindsOfNames says which names are scalars, and which are ranges or sets: see namesMayHaveChanged.
	kindsOfNames resources.Quantities

	// These are for the cycle or the event in progress.
	serving     serving
	overtaking  overtaking
	owners      owners
	turnsUsedUp []*books.Agent // on which a request has had a second turn
	lostPlans   []*job.Request // with tasks that are expected
	startedOn   []*books.Agent // with kept room, on which a task has started
}

// Policy has the user's functions, each of which may be nil. They do not panic, and never return NaN.
type Policy struct {
	// RequestOrder returns the time from which a new request counts.
	RequestOrder func(*job.Request) time.Duration
	// AgentCosts returns one for each of some agents, which are in the allocator's own order, for a task of a part.
	AgentCosts func(r *job.Request, part string, agents []*books.Agent) []float64
	// VictimCost is told the work that would be lost.
	VictimCost func([]*books.Allocation, float64) float64
}

// Waker is told when plain offers may have more room than before.
type Waker interface {
	WakeAgent(*books.Agent)
	BudgetsLoosened()
}

// Spot is an agent, and the resources for one task on it.
type Spot = place.Spot[*books.Agent]

// New returns a planner that has not started, with a timeline of its own.
func New(b *books.Books, requests *job.Requests, restraints *restraint.Restraint, waker Waker) *Planner {
	p := &Planner{books: b, requests: requests, restraint: restraints, waker: waker}
	p.Plans = timeline.New(b, requests, p)
	requests.HasBooking = func(r *job.Request) bool { return p.Plans.Calendar.OfRequest(r) != nil }
	p.reserved.ofRole.Follow(&b.Roles.Standings)
	p.Lines.init(p)
	p.Holds.Planner, p.Booked.Planner = p, p
	p.reserved.planner, p.freed.planner = p, p
	p.Agents.init(p)
	p.Possible.init(p)
	p.serving.init(p)
	p.overtaking.init(p)
	p.owners.init(p)
	return p
}

// Start brings the indexes and the outlook up to the present, unless it has been called before.
func (p *Planner) Start() {
	if p.isStarted {
		return
	}
	p.isStarted = true
	b := p.books
	p.Agents.start()
	p.freed.places.Follow(&b.Agents.Numbers)
	p.Possible.witnesses.Follow(&b.Agents.Numbers)
	p.reserved.counted.Follow(&b.Agents.Numbers)
	p.outlook.start(b, &p.Agents)
	b.Order.Watch = p.Lines.shareChanged
	if b.RevocableOrder != nil {
		b.RevocableOrder.Watch = p.Lines.shareChanged
	}
	for ag := range b.Agents.ByArrival() {
		p.reserved.countTotal(ag.Total(), +1)
		p.AgentRedescribed(ag)
	}
}

// IsWaiting reports whether any request of a listening seat is.
func (p *Planner) IsWaiting() bool { return p.Lines.queues[Firm].Len() > 0 }

// Prepare is the planner's part of a cycle's first step. It moves holds and has loans recalled, and grants nothing.
func (p *Planner) Prepare(recallLoans func()) {
	if !p.IsWaiting() {
		p.freed.forgetAll()
		return
	}
	p.Plans.ReviseStale(p.Holds.revise)
	p.Plans.LetGoOfEnded()
	p.freed.wakeParked()
	recallLoans()
	p.settleRequests()
	p.freed.wakeParked()
}

// Finish is the planner's part of a cycle's last step.
func (p *Planner) Finish() {
	if p.IsWaiting() {
		p.overtaking.holdAgainstDecliners()
	}
	p.freed.forgetAll()
	p.serving.reset()
	for _, ag := range p.turnsUsedUp {
		ag.StartRound()
	}
	p.turnsUsedUp = nil
}

// Tidy ends each event.
func (p *Planner) Tidy() {
	p.settleRequests()
	if !p.isStarted {
		return
	}
	p.Plans.EndDoubted(p.Possible.couldServe)
	p.announceStarts()
	p.Plans.LetGoOfEnded()
	for _, r := range p.lostPlans {
		p.stopExpecting(r)
	}
	p.lostPlans = nil
	if p.Plans.HasStale() && p.IsWaiting() {
		p.books.Work.Leftover = true // a hold that has become stale in a cycle needs another, to choose again
	}
	p.Agents.repriceIfDue()
}

// settleRequests goes on until all is settled, as a gang that ends changes its set, and a set's drain may take a gang's task.
func (p *Planner) settleRequests() {
	all := p.requests
	all.WithdrawBrokenGangs()
	for all.Gangs.HasChanged() || all.Sets.HasChanged() {
		all.Gangs.Settle(p)
		all.WithdrawBrokenGangs()
		all.Sets.Settle(p.rulesChanged)
	}
}
