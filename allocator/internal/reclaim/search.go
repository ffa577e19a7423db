package reclaim

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/ledger"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/preempt"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/resources"
)

// search is one Ask, or one look. It goes through roles and their requests, and has room made for each in one scene.
type search struct {
	*Reclaimer
	asked Ask
	// automatic is nil if the host has asked.
	automatic *survey

	dues  Dues   // nil until needed
	scene *scene // likewise
	// window is nil if the scene has the whole cluster. following are the requests that it should suit.
	window    *window
	following []*job.Request
	// stoppedAt is the request at which a look has stopped short, or nil.
	stoppedAt *job.Request
	// first is the request that it has searched for first.
	first *job.Request
	// inHand is the search of package preempt that like requests share, and searchedFor the first of those.
	inHand      *preempt.Search
	searchedFor *job.Request

	// For the role in hand.
	evictions     []eviction
	hasEvicted    bool // for fair share, which may then go on up to the due
	reason        Reason
	failed        planner.Failures // those that have grounds, and no victims
	failedWaiters []failedWaiter
	// needsWholeCluster says that the window has victims for some request, but only beyond a budget.
	needsWholeCluster bool
}

// searchFor fills s.evictions for a role, or else s.reason.
func (s *search) searchFor(r *books.Role, requests []*job.Request) {
	s.evictions, s.hasEvicted = nil, false
	s.reason, s.failed = Reason{}, planner.FailuresToEvict()
	s.failedWaiters, s.needsWholeCluster = nil, false
	if s.scene != nil {
		s.scene.IsEarly = false
	}
	isAwaitingVictims := s.plans.OfRole(r) != nil
	switch {
	case len(requests) > 0:
		s.searchForRequests(requests)
	case s.automatic != nil:
	case s.asked.Request != nil:
		s.fail(obstacle.NoListener)
	case isAwaitingVictims:
		s.fail(obstacle.AwaitsVictims)
	case !s.asked.Shape.IsEmpty():
		s.searchForShape(r)
	}
	anyPiecesWillDo := s.automatic == nil && s.asked.Request == nil && s.asked.Shape.IsEmpty()
	isUnserved := len(s.evictions) == 0 && !isAwaitingVictims
	if anyPiecesWillDo && isUnserved && r.Own.IsListening() {
		s.searchForPieces(r)
	}
	if !slices.ContainsFunc(s.evictions, s.isNeeded) {
		// The tasks that fit anyway stay on the scene, as the next cycle will start them.
		if len(s.evictions) > 0 {
			s.reason = Reason{Obstacle: obstacle.NotNeeded}
		}
		s.evictions = nil
	}
}

// fail notes a reason, unless there is an earlier one.
func (s *search) fail(kind obstacle.Kind) { s.reason.Obstacle = cmp.Or(s.reason.Obstacle, kind) }

// requestsOf returns the role's waiting requests that an Ask is about, in order.
func (s *search) requestsOf(r *books.Role) (requests []*job.Request) {
	if only := s.asked.Request; only != nil {
		if s.planner.Lines.Has(only, planner.Firm) {
			requests = append(requests, only)
		}
		return requests
	}
	for request := range s.planner.Lines.WaitingIn(r) {
		if s.asked.Shape.IsEmpty() || s.asked.Shape.Equal(request.Lead().Shape) {
			requests = append(requests, request)
		}
	}
	slices.SortStableFunc(requests, func(a, b *job.Request) int {
		return cmp.Compare(b.PriorityInLine(), a.PriorityInLine())
	})
	return requests
}

func (s *search) searchForRequests(requests []*job.Request) {
	tasksLeft := MaxCount
	if !s.asked.Shape.IsEmpty() {
		tasksLeft = max(s.asked.Count, 1)
	}
	for _, r := range requests {
		planned := s.plans.EvictingFor(r)
		if planned > 0 {
			s.fail(obstacle.AwaitsVictims)
		}
		if !s.asked.Shape.IsEmpty() {
			tasksLeft -= planned*r.AtOnce() + r.OnOffer()
		}
		for range r.Starts() - planned {
			if tasksLeft <= 0 || s.failed.IsFull() || !s.searchForStart(r) {
				break
			}
			tasksLeft -= r.AtOnce()
		}
		if s.stoppedAt != nil {
			break
		}
	}
	s.endSearchInHand()
}

// searchForStart reports whether it has made room for a request's next start.
func (s *search) searchForStart(r *job.Request) bool {
	if s.plans.IsBeyondGuarantee(r, timeline.FurtherEviction) {
		s.fail(obstacle.BeyondGuarantee)
		return false
	}
	if s.scene.endsGangOf(r) {
		s.fail(obstacle.NotNeeded)
		return false
	}
	var last preempt.Terms
	var hasStanding bool
	tries := s.termsFor(r)
	if len(tries) > 0 {
		last = tries[len(tries)-1]
		_, hasFailed := s.failed.Of(r)
		hasStanding = !hasFailed && s.setSceneFor(r)
	}
	switch {
	case hasStanding && s.makeRoomByStanding(r, tries):
		return true
	case s.stoppedAt == nil && s.makeRoomByProgress(r, last):
		return true
	case hasStanding && s.makeRoomBeyondBudgets(r, last):
		return true
	case hasStanding:
		s.failed.Add(r, queue.Untried)
	}
	if s.automatic != nil && s.scene != nil && s.scene.IsEarly {
		s.automatic.retry(r)
	}
	return false
}

// makeRoomByStanding is on the grounds that a request has by its role's guarantee and due, and by its priority.
func (s *search) makeRoomByStanding(r *job.Request, tries []preempt.Terms) bool {
	if s.mayGoOnFor(r) {
		s.inHand.Parts[0].Count = r.AtOnce()
	} else {
		s.startSearchFor(r)
	}
	e := eviction{request: r, role: r.Role()}
	return s.makeRoom(s.inHand, tries, e) || s.makeRoomOnReservations(tries[len(tries)-1], e)
}

// startSearchFor ends the search in hand, and begins another.
func (s *search) startSearchFor(r *job.Request) {
	s.endSearchInHand()
	s.inHand, s.searchedFor = s.scene.searchFor(r), r
}

// mayGoOnFor reports whether the search in hand can serve a request too. One with rules or parts makes a single plan.
func (s *search) mayGoOnFor(r *job.Request) bool {
	other := s.searchedFor
	isPeer := other != nil && other.Priority == r.Priority
	return isPeer && !r.HasRules() && !r.HasParts() && other.HasSameTasks(r)
}

// endSearchInHand spares whom its plans can do without.
func (s *search) endSearchInHand() {
	s.scene.trim(s.inHand, s.evictions)
	s.inHand, s.searchedFor = nil, nil
}

// makeRoomOnReservations is for a request that may borrow those of others. Its guarantee gives it no claim to them.
func (s *search) makeRoomOnReservations(terms preempt.Terms, e eviction) bool {
	r := e.request
	terms = preempt.Terms{Grounds: terms.Grounds & (preempt.ForFairShare | preempt.ForPriority)}
	if terms.Grounds == 0 || !r.IsRecallable() || !s.planner.MayLendReservations() {
		return false
	}
	s.endSearchInHand()
	return s.makeRoom(s.scene.searchLike(r, r.Lead().BorrowingTask(false)), []preempt.Terms{terms}, e)
}

// makeRoom searches on each of some terms in turn.
func (s *search) makeRoom(in *preempt.Search, tries []preempt.Terms, e eviction) bool {
	in.Dues = s.duesOf(e.role)
	found, failure := firstPlan(in, s.scene.withHung(tries))
	if failure == preempt.Succeeded {
		s.add(e, found)
		return true
	}
	if failure == preempt.NoQuota && s.reason.Obstacle == obstacle.None {
		amount := in.Parts.Needs()
		if limiter := limiterOf(e.role, amount, in.Reach); limiter != nil {
			s.reason = Reason{Obstacle: obstacle.AtLimit, Amount: amount, OtherRole: limiter.Name}
		}
	}
	s.fail(obstacle.NoVictims)
	return false
}

// limiterOf returns the lowest role whose limit does not let r have that much more, or nil.
func limiterOf(r *books.Role, amount resources.Quantities, reach ledger.Reach) *books.Role {
	limiter := r
	for limiter != nil && r.Account.AllowanceUnder(limiter.Account, reach).Excess(amount).IsEmpty() {
		limiter = limiter.Parent
	}
	return limiter
}

func (s *search) add(e eviction, found preempt.Plan) {
	s.scene.translate(found, &e)
	s.hasEvicted = s.hasEvicted || e.hasVictimOn(preempt.ForFairShare)
	s.evictions = append(s.evictions, e)
}
