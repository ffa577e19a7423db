package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/resources"
)

// A line is waiting requests in fair order. There are three, as a request may be tried in three ways,
// each in its own order and with its own knowledge of what does not fit.
type (
	line       = queue.Queue[*standing, *request]
	lineHolder = queue.Holder[*standing, *request]
	entry      = queue.Entry[*standing, *request]
)

type lineKind uint8

const (
	guaranteedLine lineKind = iota // those that a guarantee could cover
	firmLine                       // all
	revocableLine                  // those that take revocable resources
	lineCount
)

// inLines is what the planner keeps of a seat or a role.
type inLines struct {
	holders [lineCount]*lineHolder
	// held is the room of its holds and those below it.
	held resources.Quantities
	// wanted counts, for each name, the requests below a role that wait for it.
	wanted resources.Quantities
}

func (p *planner) initLines() {
	for kind := range lineCount {
		p.lines[kind].KeyOf = func(st *standing) tree.Key { return p.keyOf(st, kind) }
	}
	p.lines[guaranteedLine].Gate = gateGuaranteed
	p.lines[firmLine].Gate = p.gateFirm
	p.lines[revocableLine].Gate = gateRevocable
}

// keyOf returns a holder's place among its siblings.
func (p *planner) keyOf(st *standing, kind lineKind) tree.Key {
	order, n := p.state.order, &st.node
	if kind == revocableLine && st.revocable != nil {
		order, n = p.state.revocableOrder, st.revocable
	}
	share := order.shareIn(n, &p.serving.draw)
	if st.Kind() == fair.Branch && st.Value.role.hasSeatsBelow() && order.goesByHoldings {
		share = order.shareInWanted(n, st.watched().wanted)
	}
	return tree.Key{Major: tree.Ordinal(share), Minor: n.Grants(), Name: n.Name()}
}

// countWanted is for a request that joins the lines (+1) or leaves them (-1).
func (r *request) countWanted(change int) {
	for above := r.seat.role; above != nil; above = above.parent {
		in := above.branch.watched()
		for name := range r.Shape.All() {
			count := in.wanted.Get(name) + resources.Scalar(change)
			in.wanted = in.wanted.With(name, count)
			if count <= 1 && above.hasSeatsBelow() {
				holderChanged(&above.branch.node)
			}
		}
	}
}

// redraw must precede each search. It tells the lines if something has changed that all keys depend on.
func (p *planner) redraw() {
	s := p.state
	var next draw
	switch s.config.Fairness {
	case WeightedRandom:
		next.salt = mix.Pair(s.config.Seed, p.placed)
	case SaturationAware:
		next.atStake = amounts.InNamesOf(s.order.Total(), s.ledger.Available())
	default:
		return
	}
	if was := &p.serving.draw; next.salt != was.salt || !next.atStake.Equal(was.atStake) {
		*was = next
		p.orderChanged()
	}
}

// positionOf returns where a seat is in a line's order, whether or not it has requests there. With a request, it is that one's place.
func (p *planner) positionOf(st *standing, r *request, kind lineKind, position queue.Position) queue.Position {
	if r != nil {
		position = append(position, r.key())
	}
	for ; st != nil; st = st.parent() {
		position = append(position, p.keyOf(st, kind))
	}
	slices.Reverse(position)
	return position
}

// isAhead reports whether a request comes before a position. All do if that is nil.
func (p *planner) isAhead(r *request, kind lineKind, of queue.Position) bool {
	var keys [8]tree.Key // saves an allocation for all but the deepest roles
	return of == nil || p.positionOf(&r.seat.standing, r, kind, keys[:0]).Compare(of) < 0
}

// isFirst reports whether a request, which may be nil, is in a line with nobody ahead of it.
func (p *planner) isFirst(r *request, kind lineKind) bool {
	if r == nil || r.entries[kind] == nil {
		return false
	}
	p.redraw()
	return p.lines[kind].IsFirst(r.entries[kind])
}

// holderIn returns a standing's holder in a line, making it if need be.
func (p *planner) holderIn(st *standing, kind lineKind) *lineHolder {
	if st == nil {
		return nil
	}
	holders := &st.watched().holders
	if holders[kind] == nil {
		holders[kind] = p.lines[kind].NewHolder(st, p.holderIn(st.parent(), kind))
	}
	return holders[kind]
}

// watched returns what the planner keeps of a standing, and has the fair order tell it of changes from now on.
func (st *standing) watched() *inLines {
	if st.inLines == nil {
		st.inLines = &inLines{}
		st.SetWatched()
		if st.revocable != nil {
			st.revocable.SetWatched()
		}
	}
	return st.inLines
}

// waitingRequests yields a seat's requests in its own order. There are none unless it would listen.
func (st *seat) waitingRequests(yield func(*request) bool) {
	if st.inLines != nil {
		st.inLines.holders[firmLine].Requests(yield)
	}
}

func (st *seat) firstRequest() *request {
	for r := range st.waitingRequests {
		return r
	}
	return nil
}

// belongsIn reports whether a request should be in a line.
func (p *planner) belongsIn(r *request, kind lineKind) bool {
	switch {
	case r.Waiting() == 0 || !r.seat.wouldListen():
		return false
	case kind == guaranteedLine:
		return !p.state.ledger.IsEmpty() && !r.seat.role.account.Guarded(p.chargeOf(r)).IsEmpty()
	}
	return kind == firmLine || r.takesRevocable()
}

// requeue puts a request in the lines that it belongs in, with nothing known of why it does not start.
func (p *planner) requeue(r *request) {
	switch was, is := r.entries[firmLine] != nil, p.belongsIn(r, firmLine); {
	case is && !was:
		r.countWanted(+1)
	case was && !is:
		r.countWanted(-1)
	}
	for kind := range lineCount {
		if e := r.entries[kind]; e != nil && r.IsElastic() && e.Key() != r.key() {
			p.lines[kind].Remove(e)
			r.entries[kind] = nil
		}
		switch e, belongs := r.entries[kind], p.belongsIn(r, kind); {
		case belongs && e != nil:
			e.SetWait(p.waitOf(r, kind, queue.Untried))
		case belongs:
			r.entries[kind] = p.lines[kind].Add(p.holderIn(&r.seat.standing, kind), r, r.key(), p.waitOf(r, kind, queue.Untried))
		case e != nil:
			p.lines[kind].Remove(e)
			r.entries[kind] = nil
		}
	}
}

// waitOf tells a line the least that a request needs.
func (p *planner) waitOf(r *request, kind lineKind, state queue.State) queue.Wait {
	config, role := &p.state.config, r.seat.role
	w := queue.Wait{State: state, WantsHold: !config.NoHolds && len(r.plans) < r.Starts() && !r.IsGrowing()}
	w.Size = r.size
	w.Tasks = int32(r.AtOnce())
	w.Limit = orNever(r.TimeLimit)
	// Kept room is within reach of its plan, of a guarantee, of a borrower and of a reservation's owner.
	mayBeOwner := kind == guaranteedLine || kind == firmLine && role.top.hasReserved
	mayRecall := config.LendIdle && mayBeOwner
	mayLend := mayRecall || kind == firmLine && r.isRecallable()
	mayPass := r.mayPassAny()
	hasOwnRoom := len(r.plans) > 0 || mayPass
	w.Far = mayPass || role.plan != nil || kind == guaranteedLine || mayLend
	mayHoldLoans := w.WantsHold && config.LendIdle
	if state == queue.NoRoom && !w.Far && !mayHoldLoans {
		// Its own agents wake it by name, so it need not be tried whenever room comes free in another's plan.
		w.Tasks = int32(max(r.AtOnce()-p.mostTasksInPlans(r), 1))
	} else if hasOwnRoom {
		w.Far = true
	}
	w.Classes = queue.AnyAgent
	if r.class != nil {
		w.Classes = r.class.Bit
	}
	if w.Classes == 0 && state == queue.NoRoom {
		w.State = queue.Parked
		if mayRecall {
			w.State = queue.Untried // as the search for those that loans are recalled for must find it
		}
	}
	switch {
	case hasOwnRoom || p.state.ledger.IsEmpty():
		// A plan has kept its own quota, so what is left to others says nothing.
	case kind == guaranteedLine:
		w.Quota = role.account.Guarded(p.chargeOf(r))
	default:
		w.Quota = p.chargeOf(r)
	}
	return w
}

// mostTasksInPlans returns no fewer than fit on the agents of a gang's plan.
func (p *planner) mostTasksInPlans(r *request) (tasks int) {
	if !r.Gang {
		return 0
	}
	for _, pl := range r.plans {
		for _, pt := range pl.parts {
			tasks += p.agents.BoundsOf(&pt.agent.view.now).MostTasks(&r.size, r.AtOnce())
		}
	}
	return tasks
}

// The gates keep a search away from roles that have used up their quota. Each
// may look only at what changes together with its holder: see holderChanged.

func gateGuaranteed(st *standing, _ queue.State, quota resources.Quantities) (resources.Quantities, bool) {
	return quota, !st.isTopLevel() || st.Value.role.account.Owed().Contains(quota)
}

func (p *planner) gateFirm(st *standing, state queue.State, quota resources.Quantities) (resources.Quantities, bool) {
	r := st.Value.role
	if state != queue.Untried || st.Kind() != fair.Branch || quota.IsEmpty() {
		return quota, true
	}
	if r != r.top && r.top.hasReserved {
		return quota, true // only the top-level role counts the reservations that are within reach
	}
	plain := quota.Sub(r.reservedInReach)
	if !r.account.Quota().Limits.Sub(r.account.AllCharged()).Excess(plain).IsEmpty() {
		return quota, false
	}
	if r == r.top {
		return plain.Sub(r.account.Owed()), true // which must come out of the surplus
	}
	return quota, true
}

// gateRevocable has no test of limits, as revocable resources are outside them.
func gateRevocable(st *standing, state queue.State, quota resources.Quantities) (resources.Quantities, bool) {
	if state == queue.Untried && st.isTopLevel() {
		quota = quota.Sub(st.Value.role.account.Owed())
	}
	return quota, true
}

// sendBehindEquals is for a seat that has just been served. Equal shares go by the count of grants, so a newcomer whose tasks
// leave no room beside them would be served until it had caught up with all that the others have ever had. Raising
// its count to that of all placements so far makes equals take turns.
func (p *planner) sendBehindEquals(served *seat, kind lineKind) {
	s := p.state
	for st := &served.standing; st != nil; st = st.parent() {
		order, n := s.order, &st.node
		if kind == revocableLine && st.revocable != nil {
			order, n = s.revocableOrder, st.revocable
		}
		order.SetGrants(n, max(n.Grants(), p.placed))
	}
}
