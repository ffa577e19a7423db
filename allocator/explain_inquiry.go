package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// inquiry gathers an Explanation. Whether there is an opening is decided by shareOut,
// judge and attempt, as in a cycle; this file only finds the particulars.
type inquiry struct {
	*state
	result       Explanation
	reasonAt     map[reasonKey]int // in result.Reasons
	largestShare float64
	guaranteed   []*role  // those that are owed anything
	only         *request // nil unless the question names one
	probe        probe
}

// reasonKey is what must agree for agents to be grouped under one reason.
type reasonKey struct {
	obstacle              Obstacle
	role, otherRole, name string
	otherFramework        FrameworkID
	test                  domain.Test
	capability            Capabilities
	request               RequestID
	cause                 Cause
	rule                  domain.Rule
}

// note adds a reason that holds for a seat on an agent. Either may be nil.
func (x *inquiry) note(st *seat, ag *agent, r Reason) {
	if st != nil {
		r.Role = st.role.name
	}
	key := reasonKey{r.Obstacle, r.Role, r.OtherRole, r.Name, r.OtherFramework, r.Test, r.Capability, r.Request, r.Cause, r.Rule}
	i, known := x.reasonAt[key]
	if !known {
		i = len(x.result.Reasons)
		x.reasonAt[key] = i
		x.result.Reasons = append(x.result.Reasons, r)
	}
	merged := &x.result.Reasons[i]
	if known {
		merged.Amount = merged.Amount.Add(r.Amount)
		merged.Since = min(merged.Since, r.Since)
		merged.Until = min(merged.Until, r.Until)
	}
	if n := len(merged.Agents); ag != nil && (n == 0 || merged.Agents[n-1] != ag.id) {
		merged.Agents = append(merged.Agents, ag.id)
	}
}

func (x *inquiry) examine(fw *framework, seats []*seat, agents []*agent) {
	if obstacle := x.admission.obstacle(); obstacle != noObstacle {
		x.note(nil, nil, Reason{Obstacle: obstacle, Until: endOf(&x.admission.recovery)})
	}
	if len(agents) == 0 {
		x.note(nil, nil, Reason{Obstacle: NoAgents})
	}
	if !fw.active {
		x.note(nil, nil, Reason{Obstacle: FrameworkInactive})
	}
	if len(seats) == 0 {
		x.note(nil, nil, Reason{Obstacle: NoRoles})
	}
	if len(x.result.Reasons) > 0 {
		return
	}
	x.probe.init(&x.planner)
	for _, st := range seats {
		x.examineSeat(st, agents)
	}
}

func (x *inquiry) examineSeat(st *seat, agents []*agent) {
	x.noteUnknownNames(st)
	r := x.requestOf(st)
	switch {
	case st.suppressed:
		x.note(st, nil, Reason{Obstacle: Suppressed})
		return
	case st.onRequest && r == nil:
		x.note(st, nil, Reason{Obstacle: NoRequests})
		return
	case r != nil && r.Waiting() == 0:
		x.noteOffersFor(r)
		return
	case r != nil:
		x.examineRequest(r)
	}
	for _, ag := range agents {
		x.examineAgent(st, ag)
	}
}

// noteUnknownNames looks at the names in the seat's minimum or requests, and in the quota above it.
func (x *inquiry) noteUnknownNames(st *seat) {
	known := sortedKeys(x.exhaustion.members)
	for name := range x.total.Max(x.firmTotal).All() {
		known = append(known, name)
	}
	check := func(name string, isNeeded bool) {
		if x.total.Get(name) > 0 || x.firmTotal.Get(name) > 0 || x.exhaustion.members[name] > 0 {
			return
		}
		if suggestion, near := resources.NearMiss(name, known...); near || isNeeded {
			x.note(st, nil, Reason{Obstacle: UnknownName, Name: name, Suggestion: suggestion})
		}
	}
	needs := st.minimum.Alternatives()
	if st.onRequest {
		needs = x.shapesOf(st)
	}
	for _, need := range needs {
		for name := range need.All() {
			check(name, true)
		}
	}
	if r := x.requestOf(st); r != nil {
		x.noteUnknownModels(r)
	}
	limits := st.maxGrant
	for r := st.role; r != nil; r = r.parent {
		q := r.account.Quota()
		limits = limits.Min(q.Limits).Min(resources.LimitsOf(q.Guarantees))
	}
	for name := range limits.All() {
		check(name, false)
	}
}

func (x *inquiry) examineAgent(st *seat, ag *agent) {
	switch obstacle := st.admits(ag); {
	case !ag.active:
		x.note(st, ag, Reason{Obstacle: AgentInactive})
		return
	case obstacle == ConstraintFailed:
		x.noteConstraints(st, ag, st.constraints)
		return
	case obstacle != noObstacle:
		x.note(st, ag, Reason{Obstacle: obstacle})
		return
	}
	usable := x.usable(st, ag, ag.free.Resources)
	if share := usable.Quantities().DominantShare(x.total); !usable.IsEmpty() && (x.result.LargestOn == "" || share > x.largestShare) {
		x.result.Largest, x.result.LargestOn = usable, ag.id
		x.largestShare = share
	}
	if st.onRequest {
		x.examineForRequests(st, ag, usable)
		return
	}
	var refused resources.Resources
	for i, in := range x.stages {
		switch g, obstacle := x.ask(st, ag, in.pass); obstacle {
		case noObstacle, HadTurn:
			x.noteOpening(st, ag, i, Opening{Resources: g}, obstacle == HadTurn)
			return
		case Filtered:
			refused = g
		}
	}
	x.noteWithheld(st, ag, usable, refused)
}

// ask returns what a pass would grant the seat on ag, or why nothing.
func (x *inquiry) ask(st *seat, ag *agent, p pass) (resources.Resources, Obstacle) {
	var l lot
	var g grant
	if !x.findSource(&l, ag, p) || !x.shareOut(&l, st.role) {
		return resources.Resources{}, InUse
	}
	obstacle := x.judge(st, &l, &g)
	return g.Resources, obstacle
}

// noteOpening also finds the first framework that would be served on ag before the seat is in the stage with that number.
func (x *inquiry) noteOpening(st *seat, ag *agent, stage int, opening Opening, hadTurn bool) {
	opening.Role, opening.Agent = st.role.name, ag.id
	stages, obstacle := x.stages[:stage+1], OthersAhead
	if hadTurn {
		stages, obstacle = x.stages, HadTurn
	}
	if first := x.firstServed(ag, stages); first != nil && first != st {
		opening.Behind = first.framework.id
		x.note(st, ag, Reason{Obstacle: obstacle, OtherFramework: first.framework.id, OtherRole: first.role.name})
	}
	x.result.Openings = append(x.result.Openings, opening)
}

// firstServed returns nil if none of the stages would grant anything on ag.
func (x *inquiry) firstServed(ag *agent, stages []stage) *seat {
	for _, in := range stages {
		rival := x.firstOffered(ag, in.pass)
		for _, round := range in.rounds {
			if r := x.probe.firstAheadOf(rival, ag, round); r != nil {
				return r.seat
			}
		}
		if rival != nil {
			return rival
		}
	}
	return nil
}

// firstOffered is firstServed for the plain offers of one pass.
func (x *inquiry) firstOffered(ag *agent, p pass) *seat {
	var l lot
	var g grant
	if !x.findSource(&l, ag, p) {
		return nil
	}
	for own := range x.orderFor(ag, p, 0).Roles(fair.Any) {
		if !x.shareOut(&l, own.Value.role) {
			continue
		}
		for leaf := range own.Children() {
			if x.judge(leaf.Value.seat, &l, &g) == noObstacle {
				return leaf.Value.seat
			}
		}
	}
	return nil
}

func (x *inquiry) noteConstraints(st *seat, ag *agent, constraints domain.Constraints) {
	for _, test := range constraints.Failed(ag.host.site) {
		x.note(st, ag, Reason{Obstacle: ConstraintFailed, Test: test})
	}
}

// noteWithheld accounts for each part of an agent on which the seat gets nothing.
func (x *inquiry) noteWithheld(st *seat, ag *agent, usable, refused resources.Resources) {
	for _, o := range slices.Backward(newestFirst(collect(&ag.offers))) {
		x.note(st, ag, Reason{Obstacle: OnOffer, Amount: o.resources.Quantities(), OtherFramework: o.owner(), Since: o.madeAt})
	}
	if refused.IsEmpty() && !ag.allocations.IsEmpty() || ag.total.IsEmpty() {
		x.note(st, ag, Reason{Obstacle: InUse, Amount: ag.allocated().Quantities()})
	}
	for _, al := range sortByID(slices.DeleteFunc(collect(&ag.allocations), func(al *allocation) bool { return al.recalled == 0 })) {
		x.note(st, ag, Reason{Obstacle: Recalled, Amount: al.resources.Quantities(), OtherFramework: al.owner(), Cause: al.recalled})
	}
	for item := range ag.free.Sub(usable).All() {
		if item.AllocatableTo(st.role.name) {
			x.note(st, ag, Reason{Obstacle: LacksCapability, Amount: quantityOf(item), Capability: x.lacks(st, ag, item)})
			continue
		}
		x.note(st, ag, Reason{Obstacle: ReservedElsewhere, Amount: quantityOf(item), OtherRole: item.Role()})
		if x.reachOf(st) == ledger.Borrowing && x.mayLend(item) {
			x.noteLimitsOnLoan(st, ag, chargeOfItem(item))
		}
	}
	left := x.noteQuota(st, ag, usable)
	switch {
	case !refused.IsEmpty():
		x.note(st, ag, Reason{Obstacle: Filtered, Amount: refused.Quantities(), Until: ag.filteredUntil(st, refused)})
	case left.IsEmpty():
	case st.onRequest:
		r := x.requestOf(st)
		x.note(st, ag, Reason{Obstacle: NoRequestFits, Amount: left.Quantities(), Request: r.ID})
		x.notePieces(r, ag, usable)
		x.noteConstraints(st, ag, r.Constraints)
	default:
		x.note(st, ag, Reason{Obstacle: BelowMinimum, Amount: left.Quantities()})
	}
}

// noteQuota notes what limits, headroom and plans take from usable, and returns what is left.
func (x *inquiry) noteQuota(st *seat, ag *agent, usable resources.Resources) resources.Resources {
	p := &x.planner
	allowed := usable.CutPlain(x.noteLimitsAndGuarantees(st, ag, usable.PlainQuantities()))
	t := taker{role: st.role, request: x.requestOf(st), limit: never}
	if t.request != nil {
		t.limit = orNever(t.request.TimeLimit)
	}
	var budget ledger.Budget
	p.fillBudget(&budget, &t, x.reachOf(st))
	left := p.keptFromOffers(ag, &t, budget.Entitled).Leaves(usable).Intersect(allowed)
	if !x.ledger.IsEmpty() && (t.request == nil || len(t.request.plans) == 0) {
		left = left.CutPlain(budget.Amount)
	}
	if held := allowed.Sub(left); !held.IsEmpty() {
		pl := p.planInTheWay(ag, &t)
		x.note(st, ag, Reason{Obstacle: HeldForOther, Amount: held.Quantities(), OtherRole: pl.role.name, Until: pl.review.At()})
	}
	return left
}

// planInTheWay returns the first of another's plans on ag. If there is none, what is kept is quota, and it returns the oldest anywhere.
func (p *planner) planInTheWay(ag *agent, t *taker) *plan {
	for _, pt := range ag.parts() {
		if t.request == nil || pt.plan.request != t.request {
			return pt.plan
		}
	}
	if oldest, found := p.plans.evicting.Min(); found {
		return oldest
	}
	return p.plans.oldestHold()
}

// noteLimitsOnLoan is for a reservation that a request could borrow.
func (x *inquiry) noteLimitsOnLoan(st *seat, ag *agent, loan resources.Quantities) {
	for r := st.role; r != nil; r = r.parent {
		if over := r.account.UnusedLimits().Excess(loan); !over.IsEmpty() {
			x.note(st, ag, Reason{Obstacle: AtLimit, Amount: over, OtherRole: r.name})
		}
	}
}

func (x *inquiry) reachOf(st *seat) ledger.Reach {
	if r := x.requestOf(st); r != nil {
		return r.reach()
	}
	return ledger.Guaranteed
}

// noteLimitsAndGuarantees returns as much of plain as they allow.
func (x *inquiry) noteLimitsAndGuarantees(st *seat, ag *agent, plain resources.Quantities) resources.Quantities {
	r, reach := st.role, x.reachOf(st)
	for p := r; p != nil; p = p.parent {
		if over := r.account.AllowanceUnder(p.account, reach).Excess(plain); !over.IsEmpty() {
			x.note(st, ag, Reason{Obstacle: AtLimit, Amount: over, OtherRole: p.name})
		}
	}
	allowed := plain.Min(r.quotaBudget(reach))
	if short := r.account.AllowanceFor(reach).Clamp(plain).Sub(allowed); !short.IsEmpty() {
		x.noteGuarantees(st, ag, short)
	}
	return allowed
}

// noteGuarantees names the role with the largest unused guarantee, in the names that are short, that the seat cannot draw on.
func (x *inquiry) noteGuarantees(st *seat, ag *agent, short resources.Quantities) {
	if x.guaranteed == nil {
		x.guaranteed = slices.DeleteFunc(x.sortedRoles(), func(r *role) bool { return r.account.Owed().IsEmpty() })
	}
	var whose *role
	var largest float64
	for _, r := range x.guaranteed {
		unused := r.account.Unmet()
		if x.reachOf(st) == ledger.Borrowing {
			unused = unused.Min(r.account.Withheld())
		}
		if r.parent != nil {
			unused = unused.Sub(r.parent.account.Unmet())
		}
		if size := unused.DominantShare(short); size > largest && !st.role.isWithin(r) {
			whose, largest = r, size
		}
	}
	if whose != nil {
		x.note(st, ag, Reason{Obstacle: HeldForGuarantee, Amount: short, OtherRole: whose.name})
	}
}
