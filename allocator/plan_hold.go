package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/resources"
)

// These bound idling. A hold starts only while the others cover at most one agent in heldFraction, or if its seat
// has none and fewer than fewSeats have. Without that, one seat's gangs could take all holds of a small cluster for good.
const (
	heldFraction = 10
	fewSeats     = 3
)

// holding starts holds. One starts when a request is overtaken: when somebody behind it in fair order is about
// to get an agent that it could use once tasks have ended. So there are none while everybody takes their turn,
// and none for a request that could never run. It is the seeker of the searches for such requests.
type holding struct {
	planner *planner
	search  queue.Search[*standing, *request, quotaBound]
	ahead   queue.Position

	// The search in hand.
	line     lineKind
	agent    *agent // nil if any will do
	classes  uint64 // that allow the agent
	rival    *seat  // nil if fair order is not to count
	outsider *role  // if not nil, only a guarantee on which it does not draw counts
	only     sought
	tries    int
	found    choice
}

func (h *holding) init(p *planner) {
	h.planner = p
	h.search.Seeker = h
	h.search.States = queue.StatesOf(queue.Unplanned)
}

// mayStart reports whether any seat may have another hold.
func (h *holding) mayStart() bool {
	return !h.planner.state.config.NoHolds && (h.areFewAgentsHeld() || h.planner.plans.holdingSeats < fewSeats)
}

func (h *holding) areFewAgentsHeld() bool {
	return h.planner.plans.holdParts <= h.planner.state.agents.Len()/heldFraction
}

// mayStartFor is for when mayStart is true.
func (h *holding) mayStartFor(st *seat) bool { return len(st.holds) == 0 || h.areFewAgentsHeld() }

// holdAheadOf starts a hold for a request that a rival would overtake by having those spots, and reports whether it has.
// The rival's own request is nil if it takes plain offers or claims.
func (h *holding) holdAheadOf(rival *seat, own *request, in *round, spots []spot) bool {
	p := h.planner
	if !h.mayStart() || own != nil && p.lines[firmLine].Len() == 1 {
		return false
	}
	if in.line == firmLine && p.lines[guaranteedLine].Len() == 0 && p.isFirst(own, firmLine) {
		return false // it overtakes nobody, however many spots it has
	}
	if h.holdInOwnTree(rival, own, in.line) {
		return true
	}
	for i, spot := range spots {
		if i > 0 && spot.Agent == spots[i-1].Agent {
			continue
		}
		h.lookAt(spot.Agent)
		var started bool
		switch in.line {
		case guaranteedLine:
			// A guarantee goes before fair order, but not before others who draw on the same.
			started = h.holdIn(guaranteedLine, rival, own, nil) || h.holdIn(firmLine, rival, own, p.state.treeOf(rival.role)) || h.holdForRoom(rival, own)
		case firmLine:
			started = h.holdForGuarantee(rival) || h.holdIn(firmLine, rival, own, nil)
		default:
			started = h.holdIn(revocableLine, rival, own, nil)
		}
		if started {
			return true
		}
	}
	return h.holdForQuota(rival, own, in.line)
}

// holdForGuarantee is for the requests that go before a rival by a guarantee on which it does not draw.
func (h *holding) holdForGuarantee(rival *seat) bool {
	h.outsider = rival.role
	defer func() { h.outsider = nil }()
	return h.holdIn(guaranteedLine, nil, nil, nil)
}

// holdAgainstDecliners is for the cycle's offers to seats that declined their last. They want only what they have, so
// their low share puts them ahead of nobody. They still get the offer, as only that can show that they want more again.
func (h *holding) holdAgainstDecliners() {
	for _, o := range h.planner.state.made {
		if !o.seat.hasDeclined || o.seat.onRequest {
			continue
		}
		h.lookAt(o.agent)
		for hasStarted := true; hasStarted && h.mayStart(); {
			hasStarted = h.holdIn(firmLine, nil, nil, nil) || h.holdIn(revocableLine, nil, nil, nil)
		}
	}
}

// holdAfterClaim is for a claim, which overtakes outside any cycle.
func (h *holding) holdAfterClaim(st *seat, ag *agent) {
	h.planner.taskStarted(ag)
	for hasStarted := h.planner.isWaiting(); hasStarted; {
		hasStarted = h.holdAheadOf(st, nil, &round{line: firmLine}, []spot{{Agent: ag}})
	}
}

func (h *holding) lookAt(ag *agent) {
	h.agent = ag
	h.classes = h.planner.classes.BitsOf(&ag.host.site)
}

// holdIn looks in one line: ahead of rival unless that is nil, never at its own request, and within top unless that is nil.
func (h *holding) holdIn(kind lineKind, rival *seat, own *request, top *role) bool {
	p := h.planner
	line := &p.lines[kind]
	if line.Len() == 0 || rival != nil && p.isFirst(own, kind) {
		return false
	}
	h.line, h.rival = kind, rival
	h.found = choice{rivalsOwn: own}
	p.redraw()
	var ahead queue.Position
	if rival != nil {
		h.ahead = p.positionOf(&rival.standing, own, kind, h.ahead[:0])
		ahead = h.ahead
	}
	ahead = h.tryListed(ahead, top)
	if top == nil {
		h.search.First(line, quotaBound{}, ahead)
	} else {
		h.search.FirstWithin(line, p.holderIn(&top.branch, kind), quotaBound{}, ahead[top.depth()+1:])
	}
	if h.found.request == nil {
		return false
	}
	p.openHold(&h.found)
	return true
}

// tryListed tries the requests that no search finds for want of a class bit. It returns the position that any better one must be ahead of.
func (h *holding) tryListed(ahead queue.Position, top *role) queue.Position {
	p := h.planner
	p.classes.EachListed(&h.agent.host.site, func(r *request) {
		e := r.entries[h.line]
		isElsewhere := top != nil && !r.seat.role.isWithin(top)
		if e == nil || !e.Wait().WantsHold || isElsewhere {
			return
		}
		isOvertaken := p.isAhead(r, h.line, ahead) && h.mayStartFor(r.seat) && h.isStillAhead(r.seat)
		if isOvertaken && h.Try(r) {
			ahead = p.positionOf(&r.seat.standing, r, h.line, nil)
		}
	})
	return ahead
}

// Enter implements queue.Seeker.
func (h *holding) Enter(st *standing, a *quotaBound) bool {
	r := st.Value.role
	switch {
	case st.Kind() == fair.Leaf:
		seat := st.Value.seat
		return h.mayStartFor(seat) && !h.isServed(seat) && h.isStillAhead(seat)
	case st.Kind() == fair.Branch || h.planner.state.ledger.IsEmpty():
	case h.line == guaranteedLine:
		*a = quotaBound{isBounded: true, amount: r.account.UnmetBesideKept()}
	case h.line == firmLine && !r.top.hasReserved && !h.planner.mayLendReservations():
		*a = quotaBound{isBounded: true, amount: h.planner.outlookOf(r, ledger.Borrowing, true)}
	}
	return true
}

// isStillAhead reports whether a seat would be ahead of the rival if its holds had been served.
func (h *holding) isStillAhead(st *seat) bool {
	if h.rival == nil || h.rival == st || h.line == guaranteedLine {
		return true
	}
	s := h.planner.state
	mine, theirs := fair.Fork(&st.node, &h.rival.node)
	held := standingOf(mine).watched().held
	return held.IsEmpty() || s.shareOf(mine)+held.DominantShare(s.order.Total())/mine.Weight() < s.shareOf(theirs)
}

// Admits implements queue.Seeker.
func (h *holding) Admits(_ queue.State, need *queue.Need, a *quotaBound) bool {
	p := h.planner
	if h.agent != nil && need.Classes&h.classes == 0 {
		return false // their constraints rule the agent out
	}
	if a.isBounded && !amounts.InPlace(&a.amount).Contains(amounts.InPlace(&need.Quota)) {
		return false
	}
	later := place.Need{Size: need.Size, Tasks: need.Tasks, Limit: place.Never, Far: p.state.config.LendIdle && need.Far}
	if h.agent == nil {
		return p.later.All().MayFit(&later, 0)
	}
	return p.later.BoundsOf(&h.agent.view.later).MayFit(&later, 0) && (later.Tasks == 1 || p.later.All().MayFit(&later, 0))
}

// Try implements queue.Seeker.
func (h *holding) Try(r *request) bool {
	p := h.planner
	if h.only != anyRequest {
		h.tries++
		if h.tries > maxHoldTries {
			return true // which ends the search, with nothing found
		}
		if !h.isSought(r) {
			return false
		}
	}
	c := choice{request: r, rivalsOwn: h.found.rivalsOwn, isRevocable: h.line == revocableLine}
	c.isAssured = !c.isRevocable && r.seat.role.account.CoversBesideKept(p.claimOf(r))
	isBeyondGuarantee := h.line == guaranteedLine && !c.isAssured
	if r == c.rivalsOwn || !r.entries[h.line].Wait().WantsHold || isBeyondGuarantee {
		return false
	}
	if h.outsider != nil && !r.seat.role.coversAgainst(p.claimOf(r), h.outsider) {
		return false
	}
	if h.agent != nil && !c.couldUse(p, h.agent) {
		return false
	}
	if !p.choose(&c, nil, h.agent) {
		return false
	}
	h.found = c
	return true
}

// mayLendReservations reports whether any request could borrow one.
func (p *planner) mayLendReservations() bool { return p.state.config.LendIdle && p.reservedItems > 0 }

// outlookOf returns the budget that a role would have once all but the lasting tasks have ended.
func (p *planner) outlookOf(r *role, reach ledger.Reach, countsOnRecall bool) resources.Quantities {
	var firm, most ledger.Budget
	r.outlook.FillBudget(&firm, ledger.Firm)
	if !p.state.config.LendIdle {
		return firm.Amount
	}
	amount := firm.Amount
	if reach == ledger.Borrowing {
		// Only what is idle now: an owner whose task ends may well start another, and goes before any borrower.
		r.outlook.FillBudget(&most, reach)
		amount = most.Amount.Min(amount.Add(r.account.Credit()))
	}
	if countsOnRecall {
		// The names that it is not guaranteed come back with the rest.
		returning := r.outlook.AllowanceFor(reach).Clamp(amount.Add(p.outlook.Returnable()))
		amount = returning.Max(r.outlook.EntitledAfterRecalls())
	}
	return amount
}

func (p *planner) openHold(c *choice) {
	r := c.request
	pl := p.openPlan(r.seat.role, r, planTerms{isAssured: c.isAssured, isRevocable: c.isRevocable})
	p.moveTo(pl, c)
	pl.lack = p.lackOf(pl)
}

// endHoldsBehind is for a request that has come ahead of others of its seat, whose holds must not keep it waiting.
func (p *planner) endHoldsBehind(r *request) {
	for _, pl := range slices.Clone(r.seat.holds) {
		if r.isAheadOf(pl.request) && !r.mayPass(pl) {
			p.endPlan(pl)
		}
	}
}
