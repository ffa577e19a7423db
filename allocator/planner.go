package allocator

import (
	"time"

	"github.com/allot/allot/allocator/internal/choose"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// planner serves requests. It asks package queue whose turn it is, place where the tasks fit, and preempt
// who must go. It changes the books only through the state's own door. docs/internals.md shows how the parts join.
//
// It keeps nothing up to date until the first request or Reclaim, so that plain offers do not pay for it.
type planner struct {
	state     *state
	isStarted bool

	// The waiting requests: planner_lines.go.
	lines      [lineCount]line
	classes    queue.Classes[*request]
	lastSerial uint64
	placed     uint64 // tasks so far, which is the salt of WeightedRandom
	runTimes   queue.RunTimes

	// The active agents: planner_agents.go. The chooser has them by what is free. In later they
	// are by what may come free, and in returning by what a recall of loans could free.
	agents           choose.Chooser[*agent]
	later, returning place.Index[*agent]
	// outlook is the quota ledger as it would be once all but the lasting tasks have ended.
	outlook  ledger.Ledger
	patience queue.Patience
	// totalsChanged counts the changes to what is possible.
	totalsChanged uint64
	reservedItems int                  // in all totals
	kindsOfNames  resources.Quantities // see namesMayHaveChanged

	// The plans: plan.go.
	plans plans
	// When to look for victims unasked: preemption.go.
	preemption preemption
	// What roles have lost and taken lately: churn.go.
	churn map[*role]churn

	// What has been freed since requests were last tried: wake.go.
	freed freedAgents

	// The sets that the event in progress has changed: set.go.
	movedSets []*set

	// The offers of gangs: placement.go.
	brokenGangs []*request
	withdrawn   []OfferID // with their gangs, since the last cycle

	// Scratch for the cycle in progress.
	serving serving
	holding holding
	recalls loanRecall
	nearest place.Nearest[*agent]
	choices uint64 // grows with each choice or move of a hold, which marks the agents that it has dealt with
	// turnsUsedUp are the agents on which a request has had a second turn.
	turnsUsedUp []*agent
}

func (p *planner) init(s *state) {
	p.state = s
	p.agents.Free.Measure = p.measureNow
	p.agents.Packing.Measure = measureRoom
	p.agents.Packs = s.config.packs()
	p.agents.MemberOf = func(ag *agent) *choose.Member[*agent] { return &ag.view.now }
	p.later.Measure = p.measureLater
	p.returning.Measure = p.measureReturning
	p.totalsChanged = 1
	p.churn = map[*role]churn{}
	p.plans.init()
	p.initLines()
	p.serving.init(p)
	p.holding.init(p)
	p.recalls.init(p)
}

// start brings the indexes and the outlook up to the present.
func (p *planner) start() {
	if p.isStarted {
		return
	}
	p.isStarted = true
	s := p.state
	if s.config.LendIdle {
		p.outlook.StartLending()
	}
	p.openOutlooks(&s.topRoles)
	s.order.Watch = holderChanged
	if s.revocableOrder != nil {
		s.revocableOrder.Watch = holderChanged
	}
	for ag := range s.arrivals.All() {
		p.countReservations(ag.total, +1)
		p.agentAdded(ag)
		p.agentActivityChanged(ag)
	}
}

func (p *planner) openOutlooks(roles *list.List[*role]) {
	for r := range roles.All() {
		p.roleAdded(r)
		q := r.account.Quota()
		r.outlook.SetQuota(q.Guarantees, q.Limits)
		r.outlook.SetLends(q.Lends)
		r.outlook.SetWanted(r.branch.IsListening())
		p.openOutlooks(&r.children)
	}
}

func (p *planner) roleAdded(r *role) {
	if !p.isStarted {
		return
	}
	var parent *ledger.Account
	if r.parent != nil {
		parent = r.parent.outlook
	}
	r.outlook = p.outlook.Open(r.name, parent)
}

// isWaiting reports whether any request of a listening seat is.
func (p *planner) isWaiting() bool { return p.lines[firmLine].Len() > 0 }

// prepare is the planner's part of a cycle's first step. It frees or keeps room, and grants none.
func (p *planner) prepare() {
	if !p.isWaiting() {
		p.freed.forgetAll()
		return
	}
	p.reviseHolds()
	p.letGoOfEndedPlans()
	p.wakeListed()
	p.recalls.serve()
	p.breakGangs()
	p.settleSets()
	p.wakeListed()
}

// finish is the planner's part of a cycle's last step.
//
// Invariant: between prepare and finish, nobody's room or budget grows, but as retryAll says. So what does
// not fit stays so for the rest of the cycle, and the room of ended plans is let go only by tidy.
func (p *planner) finish() {
	if p.isWaiting() {
		p.holding.holdAgainstDecliners()
	}
	p.freed.forgetAll()
	p.serving.reset()
	for _, ag := range p.turnsUsedUp {
		p.state.startRound(ag)
	}
	p.turnsUsedUp = nil
}

// tidy ends each event.
func (p *planner) tidy() {
	if !p.isStarted {
		p.settleSets()
		return
	}
	p.breakGangs()
	p.settleSets()
	p.endPlansInDoubt()
	p.wakeStartedOn()
	p.letGoOfEndedPlans()
	p.wakeForStaleHolds()
	p.planNextLook()
	p.repriceIfDue()
}

// orNever turns a time limit of zero, which means none, into place.Never.
func orNever(limit time.Duration) time.Duration {
	if limit == 0 {
		return place.Never
	}
	return limit
}
