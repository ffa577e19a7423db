package planner

import (
	"iter"
	"math"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/allocator/internal/mix"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/tree"
	"github.com/allot/allot/resources"
)

// This file says where seats and roles stand in the lines.

// nodeIn returns the fair order that a line goes by, and a standing's node in it.
func (ls *Lines) nodeIn(s *books.Standing, line Line) (*books.Ranking, *books.Node) {
	if line == Revocable && s.Revocable != nil {
		return ls.books.RevocableOrder, s.Revocable
	}
	return ls.books.Order, &s.Node
}

// keyOf returns a holder's place among its siblings.
func (ls *Lines) keyOf(s *books.Standing, line Line) tree.Key {
	order, n := ls.nodeIn(s, line)
	share := order.ShareIn(n, &ls.draw)
	if s.Kind() == fair.Branch && s.Value.Role.HasSeatsBelow() && order.GoesByHoldings() {
		share = order.ShareInWanted(n, ls.standings.At(s.Number).wanted)
	}
	return tree.Key{Major: tree.Ordinal(share), Minor: n.Grants(), Name: n.Name()}
}

// watchedKeyOf is keyOf for a line that keeps the key, and so must hear when it is out of date.
func (ls *Lines) watchedKeyOf(s *books.Standing, line Line) tree.Key {
	s.SetWatched()
	if s.Revocable != nil {
		s.Revocable.SetWatched()
	}
	return ls.keyOf(s, line)
}

// redraw must precede each search. It tells the lines if something has changed that all keys depend on.
func (ls *Lines) redraw() {
	var next books.Draw
	switch b := ls.books; b.Settings.Fairness {
	case books.WeightedRandom:
		next.Salt = mix.Pair(b.Settings.Seed, ls.placed)
	case books.SaturationAware:
		next.AtStake = amounts.InNamesOf(b.Order.Total(), b.Ledger.Available())
	default:
		return
	}
	if next.Salt != ls.draw.Salt || !next.AtStake.Equal(ls.draw.AtStake) {
		ls.draw = next
		ls.Reorder()
	}
}

// Reorder is for a change to all shares, such as to the cluster's total.
func (ls *Lines) Reorder() {
	for line := range lineCount {
		ls.queues[line].Reorder()
	}
}

// shareChanged is told by the fair order of each watched node whose share or grants have changed.
// Every charge to a role changes its share too, or else calls accountChanged.
func (ls *Lines) shareChanged(n *books.Node) {
	for _, h := range &ls.standings.At(books.StandingOf(n).Number).holders {
		h.Changed()
	}
}

// accountChanged is for a change to a role's quota or charges that leaves its share as it is.
func (ls *Lines) accountChanged(r *books.Role) {
	for ; r != nil; r = r.Parent {
		ls.shareChanged(&r.Branch.Node)
	}
}

// positionOf returns where a seat is in a line's order, whether or not it has requests there.
// With a request, it is that one's place, and without one that of priority zero.
// It appends to position, which must be empty.
func (ls *Lines) positionOf(s *books.Standing, r *job.Request, line Line, position queue.Position) queue.Position {
	if r == nil {
		return ls.positionAt(s, 0, line, position)
	}
	return append(ls.positionAt(s, r.PriorityInLine(), line, position), r.Order())
}

// positionAt returns where a standing's requests of one priority are. It appends to position, which must be empty.
func (ls *Lines) positionAt(s *books.Standing, priority int, line Line, position queue.Position) queue.Position {
	scope := s.Value.Role.Scope
	for ; s != nil; s = s.Above() {
		position = append(position, ls.keyOf(s, line))
		if scope.IsListed && scope.Standing == s.Above() {
			position = append(position, queue.PriorityKey(priority))
		}
	}
	slices.Reverse(position)
	return position
}

// positionBelow returns what a search within a role needs of a position that lies there.
func positionBelow(top *books.Role, position queue.Position) queue.Position {
	if !top.Scope.IsListed {
		return position[top.Depth()+1:]
	}
	priorityAt := 0
	if root := top.Scope.Root(); root != nil {
		priorityAt = root.Depth() + 1
	}
	return slices.Concat(position[priorityAt:priorityAt+1], position[top.Depth()+2:])
}

// isAhead reports whether a request comes before a position. All do if that is nil.
func (ls *Lines) isAhead(r *job.Request, line Line, of queue.Position) bool {
	var keys [8]tree.Key // saves an allocation for all but the deepest roles
	return of == nil || ls.positionOf(&r.Seat.Standing, r, line, keys[:0]).Compare(of) < 0
}

// isFirst reports whether a request, which may be nil, is in a line with nobody ahead of it.
func (ls *Lines) isFirst(r *job.Request, line Line) bool { return r != nil && r == ls.firstIn(line) }

// firstIn returns the request with nobody ahead of it in a line, or nil if only a search can tell.
func (ls *Lines) firstIn(line Line) *job.Request {
	ls.redraw()
	return ls.queues[line].First()
}

// countServed is for a seat that has just been granted tasks. Equal shares go by the count of grants, so a newcomer whose
// tasks leave no room beside them would be served until it had caught up with all that the others have ever had.
// Raising its count to that of all placements so far makes equals take turns.
func (ls *Lines) countServed(served *books.Seat, line Line, tasks int) {
	ls.placed += uint64(tasks)
	for s := &served.Standing; s != nil; s = s.Above() {
		order, n := ls.nodeIn(s, line)
		order.SetGrants(n, max(n.Grants(), ls.placed))
	}
}

// ListeningRoles returns those that listen within a role, or anywhere if that is empty, in fair order.
// In a listed scope each stands where its highest priority does.
func (ls *Lines) ListeningRoles(within string) []*books.Role {
	type ranked struct {
		role     *books.Role
		position queue.Position
	}
	var roles []ranked
	ls.redraw()
	for r := range ls.books.Roles.Values() {
		if (within == "" || resources.RoleWithin(r.Name, within)) && ls.Listens(r) {
			roles = append(roles, ranked{r, ls.positionAt(&r.Own, ls.highestPriorityOf(r), Firm, nil)})
		}
	}
	slices.SortFunc(roles, func(a, b ranked) int { return a.position.Compare(b.position) })
	return list.Mapped(roles, func(r ranked) *books.Role { return r.role })
}

// highestPriorityOf is for a role that listens. Plain offers count as zero.
func (ls *Lines) highestPriorityOf(r *books.Role) int {
	highest := math.MinInt
	for st := range r.Seats() {
		if first := ls.FirstOf(st); first != nil {
			highest = max(highest, first.Priority)
		} else if st.IsListening() {
			highest = max(highest, 0)
		}
	}
	return highest
}

// Band is the waiting requests of a role that stand together in the firm line.
// That is all of them, or in a listed scope those of one priority.
type Band struct {
	Role     *books.Role
	Requests iter.Seq[*job.Request]
	position queue.Position
}

// Bands returns those of all roles that listen, in order.
func (ls *Lines) Bands() (bands []Band) {
	ls.redraw()
	for r := range ls.books.Roles.Values() {
		if r.Scope.IsListed {
			bands = append(bands, ls.bandsInScope(r)...)
		} else if ls.Listens(r) {
			bands = append(bands, Band{r, ls.WaitingIn(r), ls.positionAt(&r.Own, 0, Firm, nil)})
		}
	}
	slices.SortFunc(bands, func(a, b Band) int { return a.position.Compare(b.position) })
	return bands
}

func (ls *Lines) bandsInScope(r *books.Role) (bands []Band) {
	byPriority := map[int][]*job.Request{}
	for request := range ls.WaitingIn(r) {
		byPriority[request.Priority] = append(byPriority[request.Priority], request)
	}
	for priority, requests := range byPriority {
		bands = append(bands, Band{r, slices.Values(requests), ls.positionAt(&r.Own, priority, Firm, nil)})
	}
	return bands
}

// WaitingIn yields the requests of a role's own frameworks, seat by seat in fair order.
func (ls *Lines) WaitingIn(r *books.Role) iter.Seq[*job.Request] {
	return func(yield func(*job.Request) bool) {
		for _, st := range ls.ListeningSeats(r) {
			for request := range ls.Waiting(st) {
				if !yield(request) {
					return
				}
			}
		}
	}
}

// ListeningSeats returns a role's listeners of both kinds, in fair order.
func (ls *Lines) ListeningSeats(r *books.Role) (seats []*books.Seat) {
	for st := range r.Seats() {
		if st.IsListening() || ls.FirstOf(st) != nil {
			seats = append(seats, st)
		}
	}
	slices.SortFunc(seats, func(a, b *books.Seat) int {
		if x, y := ls.keyOf(&a.Standing, Firm), ls.keyOf(&b.Standing, Firm); x.Before(&y) {
			return -1
		}
		return +1
	})
	return seats
}
