package allocator

import (
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/filter"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// seat is one framework in one role. It exists while the framework subscribes to the role or holds anything under it.
// It starts with the fields that a grant reads, to keep them in few cache lines.
type seat struct {
	number                 filter.Seat
	subscribed, suppressed bool
	isAwake                bool // what wouldListen said at the last updateListening
	// hasDeclined says that it launched nothing on its last offer. It then counts as wanting only what it holds.
	hasDeclined bool
	framework   *framework
	role        *role
	offers      list.List[*offer]
	standing
	terms

	allocations list.List[*allocation]
	refusals    list.List[*refusal]
	requests    list.List[*request]
	holds       []*plan // with some that have ended
	inRole      list.Link[*seat]
}

// terms are what a framework asks of its offers in one role, with the allocator's settings filled in.
type terms struct {
	capabilities Capabilities
	onRequest    bool
	ownMinimum   bool
	capped       bool
	mayBorrow    bool // for its requests that say so
	constraints  domain.Constraints
	minimum      resources.Minimum
	maxGrant     resources.Limits
}

func (s *state) termsOf(f Framework, role string) terms {
	t := terms{capabilities: f.Capabilities, onRequest: f.OnRequest, constraints: f.Constraints[role]}
	t.mayBorrow = s.config.LendIdle && f.Capabilities.Has(Revocable)
	t.minimum, t.ownMinimum = f.Minimums[role]
	if !t.ownMinimum {
		t.minimum = s.config.Minimum
	}
	var own bool
	t.maxGrant, own = f.MaxGrants[role]
	if !own {
		t.maxGrant = s.config.MaxGrant
	}
	t.capped = !t.maxGrant.IsEmpty()
	return t
}

// seatOf returns the framework's seat in a valid role, making it if need be.
func (s *state) seatOf(fw *framework, roleName string) *seat {
	if st := fw.seats[roleName]; st != nil {
		return st
	}
	r := s.roleNamed(roleName)
	st := &seat{number: s.seatNumbers.take(), framework: fw, role: r}
	s.initStanding(&st.standing, &r.own, fair.Leaf, string(fw.id), holder{r, st})
	fw.seats[r.name] = st
	r.present.Push(&st.inRole, st)
	s.countSeat(r, +1)
	return st
}

func (st *seat) isUnused() bool {
	return !st.subscribed && st.offers.IsEmpty() && st.allocations.IsEmpty()
}

func (s *state) noteIfUnused(st *seat) {
	if st.isUnused() {
		s.unused.seats = append(s.unused.seats, st)
	}
}

func (s *state) dropSeatIfUnused(st *seat) {
	fw := st.framework
	if !st.isUnused() || fw.seats[st.role.name] != st {
		return
	}
	delete(fw.seats, st.role.name)
	s.seatNumbers.giveBack(st.number)
	st.inRole.Remove()
	s.countSeat(st.role, -1)
	if !fw.registered && len(fw.seats) == 0 {
		s.frameworks.Delete(fw.id)
	}
}

// subscribe starts a subscription, or changes the terms of one.
func (s *state) subscribe(st *seat, t terms) {
	s.addMinimum(t)
	if st.subscribed {
		s.minimums.remove(st.terms)
	}
	if !t.onRequest {
		s.planner.cancelAllOf(st)
	}
	st.subscribed, st.terms = true, t
	s.planner.seatChanged(st)
	// What the seat takes of an agent may have grown beyond what it refused.
	for r := range st.refusals.All() {
		r.agent.refusals.Forget(st.number)
	}
	s.work.listenerCame()
}

func (s *state) unsubscribe(st *seat, cause Cause) {
	s.planner.cancelAllOf(st)
	s.rescindAll(collect(&st.offers), cause)
	s.dropRefusalsBy(st)
	st.hasDeclined = false
	s.minimums.remove(st.terms)
	st.subscribed, st.suppressed, st.terms = false, false, terms{}
	s.updateListening(st)
	s.noteIfUnused(st)
}

// wouldListen reports whether the seat is listening, leaving its requests aside.
func (st *seat) wouldListen() bool { return st.subscribed && !st.suppressed && st.framework.active }

// updateListening must follow every change to what makes a seat listen. The fair order has
// only the seats that listen for plain offers. The planner keeps those with requests.
func (s *state) updateListening(st *seat) {
	if st.isAwake != st.wouldListen() {
		st.isAwake = st.wouldListen()
		st.hasDeclined = false
		s.planner.seatChanged(st)
	}
	listening := st.isAwake && !st.onRequest
	if st.revocable != nil {
		s.revocableOrder.SetListening(st.revocable, listening && st.capabilities.Has(Revocable))
	}
	if listening == st.IsListening() {
		return
	}
	s.order.SetListening(&st.node, listening)
	s.updateWanted(st.role)
	if listening {
		s.work.listenerCame()
	} else {
		s.listenerWent(st)
	}
}

// seatNumbers hands out small numbers, so that bit sets over seats stay dense.
type seatNumbers struct {
	next filter.Seat
	free []filter.Seat
}

func (n *seatNumbers) take() filter.Seat {
	if last := len(n.free) - 1; last >= 0 {
		number := n.free[last]
		n.free = n.free[:last]
		return number
	}
	n.next++
	return n.next - 1
}

func (n *seatNumbers) giveBack(number filter.Seat) {
	n.free = append(n.free, number)
	if len(n.free) == int(n.next) {
		*n = seatNumbers{}
	}
}
