package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/agenda"
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// A cycle looks only at what may have changed. This file has every wake-up that tells it so, by name.
// None of it changes an offer: a restored allocator starts with everything awake, and makes the same.

// work says whether a cycle could do anything, and which shelves of the agenda it must look at again.
//
// Invariant: unless changed or leftover is set, a cycle would change nothing. An agent on
// the Refused or TooSmall shelf yields no offer unless that shelf's flag is set. Agents on
// which less may be easier to offer than more stay due, so those two need not wake when quota changes.
type work struct {
	changed  bool // by an event since the last cycle
	leftover bool // the last cycle's own grants may have made more possible

	wakeRefused, wakeBlocked, wakeTooSmall bool

	specialAgents int // active ones whose free portion is special
	// supply is as the last cycle left it. Blocked agents wake if any part of it has grown.
	supply supply
}

// supply is what budgets and loans depend on, apart from the charges of each role's own tree.
type supply struct{ surplus, besideKept, towardGuarantees, loans resources.Quantities }

// Wake-ups for plain offers.

// listenerCame is for a seat that takes plain offers, and may take more than before.
func (w *work) listenerCame() {
	w.changed = true
	w.wakeRefused = true
	w.wakeBlocked = true
}

// budgetsLoosened is for a change of quota, or the end of a plan.
func (w *work) budgetsLoosened() {
	w.changed = true
	w.wakeBlocked = true
}

// minimumFell is for a seat that takes less than any before it.
func (s *state) minimumFell() {
	s.minimums.needs = nil
	s.work.changed = true
	s.work.wakeTooSmall = true
	s.exhaustion.loosenAll()
}

// listenerWent is for a seat that took plain offers. Its role may now have something to lend.
func (s *state) listenerWent(st *seat) {
	s.planner.doubtPlanOf(st.role)
	if s.config.LendIdle {
		s.work.listenerCame()
	}
}

// wakeAgent must follow anything that may let an agent yield a plain offer.
func (s *state) wakeAgent(ag *agent) {
	switch {
	case !ag.active:
	case ag.free.IsEmpty():
		s.agenda.Shelve(&ag.ticket, agenda.Off)
	default:
		s.agenda.Wake(&ag.ticket, s.rank(ag))
		s.work.changed = true
	}
}

// wakeShelves makes those agents due that the wake-ups since the last cycle concern.
func (s *state) wakeShelves() {
	w := &s.work
	if w.wakeTooSmall {
		s.agenda.WakeAll(agenda.TooSmall)
	}
	supply := s.supply()
	hasGrown := !w.supply.surplus.Contains(supply.surplus) || !w.supply.besideKept.Contains(supply.besideKept) ||
		!w.supply.towardGuarantees.Contains(supply.towardGuarantees)
	moreToLend := !w.supply.loans.Contains(supply.loans)
	areBudgetsLooser := s.exhaustion.reopen() || w.wakeBlocked || hasGrown
	if areBudgetsLooser || moreToLend {
		s.agenda.WakeAll(agenda.Blocked)
	}
	if w.wakeRefused || moreToLend {
		s.agenda.WakeAll(agenda.Refused)
	}
	*w = work{specialAgents: w.specialAgents}
}

func (s *state) supply() supply {
	if s.agenda.Len(agenda.Blocked)+s.agenda.Len(agenda.Refused) == 0 {
		return supply{} // there is nobody to wake
	}
	if s.ledger.Guaranteed().IsEmpty() && s.planner.plans.isEmpty() {
		return supply{} // the surplus is all that is free, and holds nobody back
	}
	return supply{
		surplus:          s.ledger.Surplus(),
		besideKept:       s.ledger.SurplusBesideKept(s.planner.plans.idle),
		towardGuarantees: s.ledger.Available().Min(s.ledger.Required()),
		loans:            s.loanPool(),
	}
}

// Wake-ups for requests.

// agentChanged must follow any change to what is free, lent or kept on an agent.
func (p *planner) agentChanged(ag *agent) {
	v := ag.view
	if v == nil {
		return
	}
	p.agents.Changed(&v.now)
	p.later.Changed(&v.later)
	p.returning.Changed(&v.returning)
	if ag.kept != nil {
		p.countIdle(ag)
	}
	if ag.free.special || ag.loans != nil || !v.countedReserved.IsEmpty() {
		p.countReservedInReach(ag)
	}
}

// agentFreed is for an agent on which some request may have more room than before.
func (p *planner) agentFreed(ag *agent) {
	if ag.view != nil && ag.active && p.isWaiting() {
		p.freed.add(ag)
		p.state.work.changed = true
		for _, pt := range ag.parts() {
			p.planGainedRoom(pt.plan)
		}
	}
}

// taskStarted is for a placement or a claim. A hold on that agent may now await this
// task, and so keep nothing: see awaitsLargeTask. No room may open in a cycle, so that counts from the end of the event.
func (p *planner) taskStarted(ag *agent) {
	if ag.kept != nil {
		p.plans.startedOn = append(p.plans.startedOn, ag)
	}
}

func (p *planner) wakeStartedOn() {
	for _, ag := range p.plans.startedOn {
		for o := range ag.offers.All() {
			for i := range o.placements {
				o.placements[i].isUnannounced = false
			}
		}
		p.roomOpened(ag)
	}
	p.plans.startedOn = nil
}

// wakeForStaleHolds ends each event. A hold that has become stale in a cycle needs another, to choose again.
func (p *planner) wakeForStaleHolds() {
	if len(p.plans.stale) > 0 && p.isWaiting() {
		p.state.work.leftover = true
	}
}

// planGainedRoom is for a plan with one more agent, or with one that has been freed.
func (p *planner) planGainedRoom(pl *plan) {
	if pl.request == nil {
		return
	}
	for kind, e := range pl.request.entries {
		if e != nil && e.Wait().State != queue.Untried {
			e.SetWait(p.waitOf(pl.request, lineKind(kind), queue.Untried))
		}
	}
}

// allocationChanged is for one that may end at another time, or be another's victim.
func (p *planner) allocationChanged(al *allocation) {
	if p.isStarted {
		p.forgetChurn()
		p.markHoldsStale(al.agent, never)
		p.roomOpened(al.agent)
	}
}

// requestChanged is for a request that may now fit on any agent, or belong in other lines.
func (p *planner) requestChanged(r *request) {
	p.requeue(r)
	p.state.work.changed = true
	if r.Waiting() == 0 {
		p.doubtPlanOf(r.seat.role)
	}
}

// rulesChanged is for requests whose placement rules may allow other agents than before.
func (p *planner) rulesChanged(requests *list.List[*request]) {
	for r := range requests.All() {
		if len(r.Rules) == 0 || r.Waiting() == 0 {
			continue
		}
		for _, pl := range r.plans {
			p.doubt(pl)
		}
		p.requestChanged(r)
	}
}

// seatChanged is for a seat whose terms have changed, or whether it would listen.
func (p *planner) seatChanged(st *seat) {
	for r := range st.requests.All() {
		r.possibleAsOf = 0
		for _, pl := range r.plans {
			p.doubt(pl)
		}
		p.requestChanged(r)
	}
	p.doubtPlanOf(st.role)
}

// roleChanged is seatChanged for a role and its descendants.
func (p *planner) roleChanged(r *role) {
	for st := range r.present.All() {
		p.seatChanged(st)
	}
	for child := range r.children.All() {
		p.roleChanged(child)
	}
}

// quotaChanged must follow each change to a role's quota. Requests say what they are charged only if there is any quota.
func (p *planner) quotaChanged(r *role, isFirstOrLast bool) {
	if !p.isStarted {
		return
	}
	q := r.account.Quota()
	r.outlook.SetQuota(q.Guarantees, q.Limits)
	r.outlook.SetLends(q.Lends)
	p.forgetChurn()
	p.totalsChanged++
	p.plans.quotaChanged = true
	r.accountChanged()
	p.lenderChanged(r)
	if isFirstOrLast {
		p.everythingChanged()
	} else {
		p.roleChanged(r)
	}
}

// lenderChanged is for a role that may lend other reservations than before.
func (p *planner) lenderChanged(r *role) {
	if p.state.config.LendIdle && r.top.hasReserved {
		p.totalsChanged++
		p.plans.quotaChanged = true
		p.wakeAllIn(firmLine)
	}
}

// reservationsChanged must follow each change to what is reserved to a role.
func (p *planner) reservationsChanged(r *role) {
	r.accountChanged()
	if !r.top.hasReserved {
		r.top.hasReserved = true
		p.roleChanged(r.top)
		p.orderChanged() // for the gates
	}
}

// reservationsWent is for an agent's previous total, once the new one is booked. A tree that has lost its last
// reservation must be as one that never had any, which is all that a restored allocator knows of it.
func (p *planner) reservationsWent(previous resources.Resources) {
	if !p.isStarted {
		return
	}
	for item := range previous.Filter(isReserved).All() {
		if top := p.state.roles.Get(item.Role()).top; top.hasReserved && top.reservedItems == 0 {
			top.hasReserved = false
			p.roleChanged(top)
			p.orderChanged() // for the gates
		}
	}
}

// clusterShrank is for a fall in the firm total. The guarantees of others may now leave no quota to a plan on any agent.
func (p *planner) clusterShrank() {
	if p.isStarted {
		p.plans.quotaChanged = true
	}
}

// everythingChanged is for the rare events that change what any request is charged.
func (p *planner) everythingChanged() {
	for top := range p.state.topRoles.All() {
		p.roleChanged(top)
	}
}

// namesMayHaveChanged must follow any change to a total. What a request is charged depends on which names are scalars.
func (p *planner) namesMayHaveChanged() {
	const isScalar, hasMembers = 1, 2
	var kinds resources.Quantities
	for name := range amounts.InPlace(&p.state.total).Custom() {
		kinds = kinds.With(name, isScalar)
	}
	for name := range p.state.exhaustion.members {
		kinds = kinds.With(name, hasMembers)
	}
	if !kinds.Equal(p.kindsOfNames) {
		p.kindsOfNames = kinds
		p.everythingChanged()
	}
}

// retryAll is for a plan that begins or ends, after which what did not fit may do so in the same cycle. A request may use the quota
// that its new hold keeps, backfill goes by whichever hold is now the oldest, and rules no longer count an ended plan's tasks.
func (p *planner) retryAll() {
	for kind := range lineCount {
		p.lines[kind].Retry()
	}
}

// wakeAllIn has each request of a line tried again.
func (p *planner) wakeAllIn(kind lineKind) {
	for _, st := range slices.Collect(p.lines[kind].Seats) {
		for r := range st.inLines.holders[kind].Requests {
			r.entries[kind].SetWait(p.waitOf(r, kind, queue.Untried))
		}
	}
}

// holderChanged is told by the fair order of each watched node whose share or grants have changed.
// Every charge to a role changes its share too, or else calls accountChanged.
func holderChanged(n *node) {
	if in := standingOf(n).inLines; in != nil {
		for _, h := range in.holders {
			h.Changed()
		}
	}
}

// accountChanged is for a change to a role's quota or charges that leaves its share as it is.
func (r *role) accountChanged() {
	for ; r != nil; r = r.parent {
		holderChanged(&r.branch.node)
	}
}

// orderChanged is for a change to all shares, such as to the cluster's total.
func (p *planner) orderChanged() {
	for kind := range lineCount {
		p.lines[kind].Reorder()
	}
}

// fewParked is how many parked requests a cycle asks one by one. That costs
// less than to wake them in their lines, where most would only be parked again.
const fewParked = 32

// parked is a request that no search of its line finds, with a freed agent that its constraints allow.
type parked struct {
	request *request
	line    lineKind
	agent   *agent
}

// mayFitParked reports whether the request is still parked, and the agent may have room for it.
func (p *planner) mayFitParked(c parked) bool {
	e := c.request.entries[c.line]
	if e == nil {
		return false
	}
	w := e.Wait()
	return w.State == queue.Parked && p.agents.BoundsOf(&c.agent.view.now).MayFit(&w.Need.Need, p.state.now)
}

// wakeListed has the cycle try the parked requests that a freed agent may have room for.
func (p *planner) wakeListed() {
	for _, ag := range p.freed.agents[p.freed.listedUpTo:] {
		if ag == nil {
			continue
		}
		p.freed.classes |= p.classes.BitsOf(&ag.host.site)
		p.classes.EachListed(&ag.host.site, func(r *request) {
			for kind, e := range r.entries {
				switch c := (parked{r, lineKind(kind), ag}); {
				case !p.mayFitParked(c):
				case len(p.freed.parked) < fewParked:
					p.freed.parked = append(p.freed.parked, c)
				default:
					e.SetWait(p.waitOf(r, c.line, queue.Untried))
				}
			}
		})
	}
	p.freed.listedUpTo = len(p.freed.agents)
}

// freedAgents are those that have been freed since requests were last tried.
//
// Invariant: a request with queue.NoRoom has too little room, unless one of these has room for a task of it.
type freedAgents struct {
	agents []*agent // with nil for those that have left
	// Those before listedUpTo have had their listed requests woken, and are in classes.
	listedUpTo int
	classes    uint64
	parked     []parked // in place of being woken
}

func (f *freedAgents) add(ag *agent) {
	if at := ag.view.freedAt; at > f.listedUpTo {
		return
	}
	f.remove(ag)
	f.agents = append(f.agents, ag)
	ag.view.freedAt = len(f.agents)
}

func (f *freedAgents) remove(ag *agent) {
	if at := ag.view.freedAt; at > 0 {
		f.agents[at-1] = nil
		ag.view.freedAt = 0
	}
}

func (f *freedAgents) forgetAll() {
	for _, ag := range f.agents {
		if ag != nil {
			f.remove(ag)
		}
	}
	clear(f.parked)
	*f = freedAgents{agents: index.Trim(f.agents[:0], 0), parked: f.parked[:0]}
}
