package planner

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/allocator/internal/queue"
)

// These bound idling. A hold starts only while the others cover at most one agent in heldFraction, or if its seat
// has none and fewer than fewSeats have.
// Without that, one seat's gangs could take all holds of a small cluster for good.
const (
	heldFraction = 10
	fewSeats     = 3
)

// overtaking starts holds. One starts when a request is overtaken: when somebody behind it in fair order is about
// to get an agent that it could use once tasks have ended. So there are none while everybody takes their turn,
// and none for a request that could never run. It is the seeker of the searches for such requests.
type overtaking struct {
	*Planner
	search lineSearch
	ahead  queue.Position

	// The search in hand.
	line      Line
	agent     *books.Agent // nil if any will do
	classes   uint64       // that allow the agent
	rival     *books.Seat  // nil if fair order is not to count
	rivalsOwn *job.Request // which gets no hold against itself; nil if the rival takes plain offers or claims
	outsider  *books.Role  // if not nil, only a guarantee on which it does not draw counts
	only      sought
	tries     int
	found     choice
}

func (o *overtaking) init(p *Planner) {
	o.Planner = p
	o.search.Seeker = o
	o.search.States = queue.StatesOf(queue.Unplanned)
}

// HoldAfterClaim is for each agent of a claim, which overtakes outside any cycle.
func (p *Planner) HoldAfterClaim(st *books.Seat, ag *books.Agent) {
	p.taskStarted(ag)
	for hasStarted := p.IsWaiting(); hasStarted; {
		hasStarted = p.overtaking.holdAheadOf(st, nil, &Round{Line: Firm}, []Spot{{Agent: ag}})
	}
}

// mayStart reports whether any seat may have another hold.
func (o *overtaking) mayStart() bool {
	return !o.books.Settings.NoHolds && (o.areFewAgentsHeld() || o.Plans.Counts().HoldingSeats < fewSeats)
}

func (o *overtaking) areFewAgentsHeld() bool {
	return o.Plans.Counts().HoldPlots <= o.books.Agents.Len()/heldFraction
}

// mayStartFor is for when mayStart is true.
func (o *overtaking) mayStartFor(st *books.Seat) bool {
	return len(o.Plans.HoldsOf(st)) == 0 || o.areFewAgentsHeld()
}

// holdAheadOf starts a hold for a request that a rival would overtake by having those spots, and reports whether it
// has. The rival's own request is nil if it takes plain offers or claims.
func (o *overtaking) holdAheadOf(rival *books.Seat, own *job.Request, in *Round, spots []Spot) bool {
	queues := &o.Lines.queues
	if !o.mayStart() || own != nil && queues[Firm].Len() == 1 {
		return false
	}
	if in.Line == Firm && queues[Guaranteed].Len() == 0 && o.Lines.isFirst(own, Firm) {
		return false // it overtakes nobody, however many spots it has
	}
	if o.holdInOwnTree(rival, own, in.Line) {
		return true
	}
	for i, spot := range spots {
		isNewAgent := i == 0 || spot.Agent != spots[i-1].Agent
		if isNewAgent && o.holdOn(spot.Agent, rival, own, in.Line) {
			return true
		}
	}
	return o.holdForQuota(rival, own, in.Line)
}

// holdOn is holdAheadOf for the requests that could use one agent.
func (o *overtaking) holdOn(ag *books.Agent, rival *books.Seat, own *job.Request, line Line) bool {
	o.lookAt(ag)
	switch line {
	case Guaranteed:
		// A guarantee goes before fair order, but not before others who draw on the same.
		return o.holdIn(Guaranteed, rival, own, nil) || o.holdIn(Firm, rival, own, rival.Role.Tree()) ||
			o.holdForRoom(rival, own)
	case Firm:
		return o.holdForGuarantee(rival) || o.holdIn(Firm, rival, own, nil)
	}
	return o.holdIn(Revocable, rival, own, nil)
}

// holdForGuarantee is for the requests that go before a rival by a guarantee on which it does not draw.
func (o *overtaking) holdForGuarantee(rival *books.Seat) bool {
	o.outsider = rival.Role
	defer func() { o.outsider = nil }()
	return o.holdIn(Guaranteed, nil, nil, nil)
}

// holdAgainstDecliners is for the cycle's offers to seats that declined their last. They want only what they have, so
// their low share puts them ahead of nobody. They still get the offer, as only that can show that they want more again.
func (o *overtaking) holdAgainstDecliners() {
	for _, offer := range o.books.Offers.Made() {
		if !offer.Seat.HasDeclined() || offer.Seat.Subscription().OnRequest {
			continue
		}
		o.lookAt(offer.Agent)
		for hasStarted := true; hasStarted && o.mayStart(); {
			hasStarted = o.holdIn(Firm, nil, nil, nil) || o.holdIn(Revocable, nil, nil, nil)
		}
	}
}

func (o *overtaking) lookAt(ag *books.Agent) {
	o.agent = ag
	o.classes = o.requests.Classes.BitsOf(ag.Site())
}

// holdIn looks in one line: ahead of rival unless that is nil, never at its own request, and within
// top unless that is nil.
func (o *overtaking) holdIn(line Line, rival *books.Seat, own *job.Request, top *books.Role) bool {
	if o.Lines.queues[line].Len() == 0 || rival != nil && o.Lines.isFirst(own, line) {
		return false
	}
	return o.holdFirst(top, o.tryListed(o.beginSearch(line, rival, own), top))
}

// beginSearch returns the position of the rival, or nil if there is none.
func (o *overtaking) beginSearch(line Line, rival *books.Seat, own *job.Request) queue.Position {
	o.line, o.rival, o.rivalsOwn = line, rival, own
	o.found = choice{}
	o.Lines.redraw()
	if rival == nil {
		return nil
	}
	o.ahead = o.Lines.positionOf(&rival.Standing, own, line, o.ahead[:0])
	return o.ahead
}

// holdFirst searches ahead of a position, within top unless that is nil.
// It starts a hold for the best request that has been found.
func (o *overtaking) holdFirst(top *books.Role, ahead queue.Position) bool {
	if q := &o.Lines.queues[o.line]; top == nil {
		o.search.First(q, quotaBound{}, ahead)
	} else {
		o.search.FirstWithin(q, o.Lines.holderIn(&top.Branch, o.line), quotaBound{}, positionBelow(top, ahead))
	}
	if o.found.request == nil {
		return false
	}
	o.Holds.open(&o.found)
	return true
}

// tryListed tries the requests that no search finds for want of a class bit.
// It returns the position that any better one must be ahead of.
func (o *overtaking) tryListed(ahead queue.Position, top *books.Role) queue.Position {
	o.requests.Classes.EachListed(o.agent.Site(), func(r *job.Request) {
		e := o.Lines.entryOf(r, o.line)
		isElsewhere := top != nil && !r.Role().IsWithin(top)
		if e == nil || !e.Wait().WantsHold || isElsewhere {
			return
		}
		isOvertaken := o.Lines.isAhead(r, o.line, ahead) && o.mayStartFor(r.Seat) && o.isStillAhead(r.Seat, r.Priority)
		if isOvertaken && o.Try(r) {
			ahead = o.Lines.positionOf(&r.Seat.Standing, r, o.line, nil)
		}
	})
	return ahead
}

// Enter implements queue.Seeker.
func (o *overtaking) Enter(s *books.Standing, bound *quotaBound) bool {
	switch r := s.Value.Role; {
	case s.Kind() == fair.Leaf:
		st := s.Value.Seat
		return o.mayStartFor(st) && !o.isServed(st) && o.isStillAhead(st, o.search.Priority())
	case s.Kind() == fair.Branch || o.books.Ledger.IsEmpty():
	case o.line == Guaranteed:
		*bound = quotaBound{isBounded: true, amount: r.Account.UnmetBesideKept()}
	case o.line == Firm && !o.reserved.isInTree(r) && !o.MayLendReservations():
		*bound = quotaBound{isBounded: true, amount: o.outlook.budgetOf(r, ledger.Borrowing, true)}
	}
	bound.noteRole(s)
	return true
}

// isStillAhead reports whether a seat's requests of some priority would be ahead of the rival,
// if its holds had been served.
func (o *overtaking) isStillAhead(st *books.Seat, priority int) bool {
	if o.rival == nil || o.rival == st || o.line == Guaranteed || o.outranksRival(st, priority) {
		return true
	}
	b := o.books
	mine, theirs := fair.Fork(&st.Node, &o.rival.Node)
	held := o.Plans.HeldFor(books.StandingOf(mine))
	return held.IsEmpty() || b.ShareOf(mine)+held.DominantShare(b.Order.Total())/mine.Weight() < b.ShareOf(theirs)
}

// outranksRival reports whether they are ahead of it whatever the shares.
func (o *overtaking) outranksRival(st *books.Seat, priority int) bool {
	var rivals int
	if o.rivalsOwn != nil {
		rivals = o.rivalsOwn.Priority
	}
	scope := st.Role.Scope
	return scope.IsListed && scope == o.rival.Role.Scope && priority > rivals
}

// Admits implements queue.Seeker.
func (o *overtaking) Admits(_ queue.State, need *queue.Need, bound *quotaBound) bool {
	if o.agent != nil && need.Classes&o.classes == 0 {
		return false // their constraints rule the agent out
	}
	if bound.isBounded && !amounts.InPlace(&bound.amount).Contains(amounts.InPlace(&need.Quota)) {
		return false
	}
	if !o.isRivalProtected() && bound.barsProtected(need, o.Plans) {
		return false
	}
	later := o.Agents.later.read()
	needLater := place.Need{Size: need.Size, Tasks: need.Tasks, Limit: deadline.Never}
	needLater.Far = o.books.Settings.LendIdle && need.Far
	if o.agent == nil || need.HasOtherTasks {
		return later.All().MayFit(&needLater, 0)
	}
	mayFitHere := o.Agents.later.boundsOf(o.agent).MayFit(&needLater, 0)
	return mayFitHere && (need.Tasks == 1 || later.All().MayFit(&needLater, 0))
}

// Try implements queue.Seeker.
func (o *overtaking) Try(r *job.Request) bool {
	if o.only != anyRequest {
		o.tries++
		if o.tries > maxHoldTries {
			return true // which ends the search, with nothing found
		}
		if !o.isSought(r) {
			return false
		}
	}
	if o.line != Guaranteed && r.WaitsOutItsDelay() {
		return false
	}
	c := choiceOf(r)
	c.first, c.isRevocable = o.agent, o.line == Revocable
	c.isAssured = !c.isRevocable && r.Role().Account.CoversBesideKept(r.Claim())
	isBeyondGuarantee := o.line == Guaranteed && !c.isAssured
	switch {
	case r == o.rivalsOwn || !o.Lines.entryOf(r, o.line).Wait().WantsHold || isBeyondGuarantee:
		return false
	case o.rival != nil && isCappedAgainst(r, o.rival.Role):
		return false
	case o.waitsOnlyForGuarantee(r):
		return false
	case o.outsider != nil && !r.Role().CoversAgainst(r.Claim(), o.outsider):
		return false
	case o.agent != nil && !o.Holds.couldUse(c, o.agent):
		return false
	case !o.Holds.chooseForStart(&c):
		return false
	}
	o.found = c
	return true
}
