package planner

import (
	"iter"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/resources"
)

// Line is one of three lists of waiting requests in fair order. A request may be tried in
// three ways, each in its own order and with its own knowledge of what does not fit.
type Line uint8

// The lines.
const (
	Guaranteed Line = iota // those that a guarantee could cover
	Firm                   // all
	Revocable              // those that take revocable resources
	lineCount
)

type (
	lineQueue  = queue.Queue[*books.Standing, *job.Request]
	lineHolder = queue.Holder[*books.Standing, *job.Request]
	lineSearch = queue.Search[*books.Standing, *job.Request, quotaBound]
	entry      = queue.Entry[*books.Standing, *job.Request]
)

// Lines is all three. A request is in them while it has tasks waiting, and its seat would listen.
type Lines struct {
	books     *books.Books
	plans     *timeline.Timeline
	agents    *Agents
	reserved  *reserved
	queues    [lineCount]lineQueue
	entries   index.Beside[[lineCount]*entry]
	standings index.Beside[inLines]
	draw      books.Draw
	placed    uint64 // tasks so far, which is the salt of WeightedRandom
}

// inLines is what the lines keep of a seat or a role.
type inLines struct {
	holders [lineCount]*lineHolder
	// wanted counts, for each name, the requests below a role that wait for it.
	wanted resources.Quantities
	demand demand
}

func (ls *Lines) init(p *Planner) {
	ls.books, ls.plans, ls.agents, ls.reserved = p.books, p.Plans, &p.Agents, &p.reserved
	ls.entries.Follow(&p.requests.Numbers)
	ls.standings.Follow(&p.books.Roles.Standings)
	for line := range lineCount {
		ls.queues[line].KeyOf = func(s *books.Standing) tree.Key { return ls.watchedKeyOf(s, line) }
		ls.queues[line].IsScope = (*books.Standing).IsListedScope
		if p.books.Settings.IsOneScope() {
			ls.queues[line].SetOneScope()
		}
	}
	ls.queues[Guaranteed].Gate = gateGuaranteed
	ls.queues[Firm].Gate = ls.gateFirm
	ls.queues[Revocable].Gate = gateRevocable
}

// entryOf returns nil if the request is not in that line.
func (ls *Lines) entryOf(r *job.Request, line Line) *entry { return ls.entries.At(r.Number)[line] }

// Has reports whether a request is in a line.
func (ls *Lines) Has(r *job.Request, line Line) bool { return ls.entryOf(r, line) != nil }

// PlaceOf returns that of a waiting request among its seat's, from 1.
func (ls *Lines) PlaceOf(r *job.Request) int { return ls.entryOf(r, Firm).Place() + 1 }

// Waiting yields a seat's requests in its own order.
func (ls *Lines) Waiting(st *books.Seat) iter.Seq[*job.Request] {
	return ls.standings.At(st.Number).holders[Firm].Requests
}

// FirstOf returns the first of those, or nil.
func (ls *Lines) FirstOf(st *books.Seat) *job.Request {
	for r := range ls.Waiting(st) {
		return r
	}
	return nil
}

// Listens reports whether one of a role's own frameworks listens for plain offers, or has a request waiting.
func (ls *Lines) Listens(r *books.Role) bool {
	for st := range r.Seats() {
		if st.IsListening() || ls.FirstOf(st) != nil {
			return true
		}
	}
	return false
}

// holderIn returns a standing's holder in a line, making it if need be.
func (ls *Lines) holderIn(s *books.Standing, line Line) *lineHolder {
	if s == nil {
		return nil
	}
	holders := &ls.standings.At(s.Number).holders
	if holders[line] == nil {
		holders[line] = ls.queues[line].NewHolder(s, ls.holderIn(s.Above(), line))
	}
	return holders[line]
}

// belongsIn reports whether a request should be in a line.
func (ls *Lines) belongsIn(r *job.Request, line Line) bool {
	switch {
	case r.Waiting() == 0 || !r.Seat.WouldListen():
		return false
	case line == Guaranteed:
		isGuarded := !ls.books.Ledger.IsEmpty() && !r.Role().Account.Guarded(r.Charge()).IsEmpty()
		return isGuarded && !r.IsBooked()
	}
	return line == Firm || r.TakesRevocable()
}

// requeue puts a request in the lines that it belongs in, with nothing known of why it does not start.
func (ls *Lines) requeue(r *job.Request) {
	ls.forgetDemand(r.Seat)
	entries := ls.entries.At(r.Number)
	if was, is := entries[Firm] != nil, ls.belongsIn(r, Firm); was != is {
		ls.countWanted(r, is)
	}
	for line := range lineCount {
		q := &ls.queues[line]
		if e := entries[line]; e != nil && r.Gang && e.Key() != r.Order() {
			q.Remove(e)
			entries[line] = nil
		}
		switch e, belongs := entries[line], ls.belongsIn(r, line); {
		case belongs && e != nil:
			e.SetWait(ls.waitOf(r, line, queue.Untried))
			e.Retry()
		case belongs:
			entries[line] = q.Add(ls.holderIn(&r.Seat.Standing, line), r, r.Order(), ls.waitOf(r, line, queue.Untried))
		case e != nil:
			q.Remove(e)
			entries[line] = nil
		}
	}
}

// countWanted is for a request that joins the lines, or leaves them.
func (ls *Lines) countWanted(r *job.Request, joins bool) {
	names := amounts.InPlace(r.Names())
	for above := r.Role(); above != nil; above = above.Parent {
		wanted := amounts.InPlace(&ls.standings.At(above.Number()).wanted)
		if joins {
			wanted.Add(names)
		} else {
			wanted.Sub(names)
		}
		if above.HasSeatsBelow() {
			ls.shareChanged(&above.Branch.Node)
		}
	}
}

// setState says what a request that is in a line waits for there.
func (ls *Lines) setState(r *job.Request, line Line, state queue.State) {
	ls.entryOf(r, line).SetWait(ls.waitOf(r, line, state))
}

// wake has a request tried again in each line.
func (ls *Lines) wake(r *job.Request) {
	for line, e := range ls.entries.At(r.Number) {
		if e != nil && e.State() != queue.Untried {
			ls.setState(r, Line(line), queue.Untried)
		}
	}
}

// wakeAllIn has each request of a line tried again.
func (ls *Lines) wakeAllIn(line Line) {
	for _, s := range slices.Collect(ls.queues[line].Seats) {
		for r := range ls.holderIn(s, line).Requests {
			ls.setState(r, line, queue.Untried)
		}
	}
}

// retry forgets what has failed in the cycle in progress.
func (ls *Lines) retry() {
	for line := range lineCount {
		ls.queues[line].Retry()
	}
}

// waitOf tells a line the least that a request needs.
func (ls *Lines) waitOf(r *job.Request, line Line, state queue.State) queue.Wait {
	settings, plans := &ls.books.Settings, len(ls.plans.Of(r))
	w := queue.Wait{State: state, WantsHold: !settings.NoHolds && plans < r.Starts() && !r.IsGrowing()}
	w.WantsHold = w.WantsHold && !r.IsBooked()
	lead := r.Lead()
	w.Size, w.Tasks, w.Limit = *lead.Size, int32(lead.AtOnce), r.Limit()
	if !r.AddsToGang() { // whose time left shrinks as it waits
		w.RunsFor = timeline.LeastRun(r.Limit())
	}
	w.HasOtherTasks = lead.AtOnce < r.AtOnce()
	w.Priority, w.AreProtected = r.PriorityInLine(), r.Protected && !r.IsReplacing()

	mayBeOwner := line == Guaranteed || line == Firm && ls.reserved.isInTree(r.Role())
	mayRecall := settings.LendIdle && mayBeOwner
	mayBorrow := line == Firm && r.IsRecallable()
	w.Far = ls.plans.MayUseOthers(r, line == Guaranteed || mayRecall || mayBorrow)
	hasOwnRoom := plans > 0 || ls.plans.MayPassAny(r)
	mayHoldLoans := w.WantsHold && settings.LendIdle
	if state == queue.NoRoom && !w.Far && !mayHoldLoans {
		// Its own agents wake it by name, so it need not be tried whenever room comes free in another's plan.
		w.Tasks = int32(max(lead.AtOnce-ls.mostTasksInPlans(r, lead), 1))
	} else if hasOwnRoom {
		w.Far = true
	}

	w.Classes = queue.AnyAgent
	if r.Class != nil {
		w.Classes = r.Class.Bit
	}
	// One that loans may be recalled for stays in sight of that search. Without a class bit, no other admits it.
	if w.Classes == 0 && state == queue.NoRoom && !mayRecall {
		w.State = queue.Parked
	}

	switch {
	case ls.books.Ledger.IsEmpty():
	case hasOwnRoom && (line != Guaranteed || r.Protected):
	// A plan has kept its own quota, so what is left to others says nothing. But no plan adds to a guarantee.
	case line == Guaranteed:
		w.Quota, w.HasPlan = r.Role().Account.Guarded(r.Charge()), plans > 0
	default:
		w.Quota = r.Charge()
	}
	return w
}

// mostTasksInPlans returns no fewer than fit of its lead on the agents of a gang's plan.
func (ls *Lines) mostTasksInPlans(r *job.Request, lead job.Tasks) (tasks int) {
	if !r.Gang {
		return 0
	}
	for _, pl := range ls.plans.Of(r) {
		for _, pt := range pl.Plots() {
			tasks += ls.agents.boundsOf(pt.Agent).MostTasks(lead.Size, lead.AtOnce)
		}
	}
	return tasks
}

// The gates keep a search away from roles that have used up their quota. Each
// may look only at what changes together with its holder: see shareChanged.

func gateGuaranteed(s *books.Standing, _ queue.State, need resources.Quantities) (resources.Quantities, bool) {
	return need, !s.IsTopLevel() || s.Value.Role.Account.Owed().Contains(need)
}

func (ls *Lines) gateFirm(s *books.Standing, state queue.State, need resources.Quantities) (resources.Quantities, bool) {
	r := s.Value.Role
	if state != queue.Untried || s.Kind() != fair.Branch || need.IsEmpty() {
		return need, true
	}
	if r != r.Top && ls.reserved.isInTree(r) {
		return need, true // only the top-level role counts the reservations that are within reach
	}
	plain := need.Sub(ls.reserved.inReachOf(r))
	if !r.Account.Quota().Limits.Sub(r.Account.AllCharged()).Excess(plain).IsEmpty() {
		return need, false
	}
	if r == r.Top {
		return plain.Sub(r.Account.Owed()), true // which must come out of the surplus
	}
	return need, true
}

// gateRevocable has no test of limits, as revocable resources are outside them.
func gateRevocable(s *books.Standing, state queue.State, need resources.Quantities) (resources.Quantities, bool) {
	if state == queue.Untried && s.IsTopLevel() {
		need = need.Sub(s.Value.Role.Account.Owed())
	}
	return need, true
}

// IsWithinLimits reports whether the gate of its top-level role would let an untried request through the firm line.
func (ls *Lines) IsWithinLimits(r *job.Request) bool {
	_, isOpen := ls.gateFirm(&r.Role().Top.Branch, queue.Untried, ls.waitOf(r, Firm, queue.Untried).Quota)
	return isOpen
}
