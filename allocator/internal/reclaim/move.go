package reclaim

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/planner"
	"github.com/allot/allot/allocator/internal/preempt"
)

// A move is an eviction whose victim has room kept elsewhere. Package preempt chooses the victims as
// if each could find some. This file then finds it, and has the search made again without one that has none.

// moveTries is how often a search is made.
const moveTries = 8

// mayMoveFor reports false if no moves could make room for a request. Alone they only gather what is free.
func (s *search) mayMoveFor(r *job.Request, terms preempt.Terms) bool {
	if !s.requests.HasMovers() {
		return false
	}
	if terms.IsAssured {
		return true
	}
	free := s.books.Ledger.Available().Sub(s.books.Ledger.Lent())
	return s.books.Settings.PreemptForFairShare && free.Contains(r.Charge())
}

// moving is the search for one start.
type moving struct {
	*search
	claimant *books.Role
	// mayRecall says that a moved task may have others evicted for its own guarantee.
	mayRecall bool
	// again has the request by which each victim so far would start again, or nil if it may not be moved.
	again map[*preempt.Victim]*job.Request
}

// makeRoomByMoves counts on a guarantee only for the models that it covers. Room of any other
// would be borrowed, so the role would lose it again, and have tasks moved for it once more.
func (s *search) makeRoomByMoves(r *job.Request, terms preempt.Terms) bool {
	if !terms.IsAssured {
		return s.tryMoves(r, terms, nil)
	}
	barred := planner.ModelsBeyondGuarantee(r, &s.books.Totals)
	if s.tryMoves(r, terms, barred) {
		return true
	}
	terms.IsAssured = false
	return len(barred) > 0 && s.mayMoveFor(r, terms) && s.tryMoves(r, terms, nil)
}

func (s *search) tryMoves(r *job.Request, terms preempt.Terms, barred []string) bool {
	m := moving{search: s, claimant: r.Role(), again: map[*preempt.Victim]*job.Request{}}
	m.mayRecall = terms.IsAssured && !s.restraint.HasGoneRound(r.Role())
	task := r.Lead().Task(false)
	task.Barred = barred
	for range moveTries {
		in := s.scene.searchLike(r, task)
		in.MayMove = m.mayMove
		found, isFound := findPlanOn(in, terms, preempt.ForMove)
		if !isFound {
			return false
		}
		if moves, areFound := m.findRoomFor(found.Victims, in); areFound {
			s.add(eviction{request: r, role: r.Role()}, found)
			for _, move := range moves {
				s.add(eviction{request: move.request, role: move.request.Role(), isForMoved: true}, move.Plan)
			}
			return true
		}
		in.Undo()
		if s.scene.IsHurried() {
			break
		}
	}
	return false
}

func (m *moving) mayMove(v *preempt.Victim) bool {
	r, isKnown := m.again[v]
	if isKnown {
		return r != nil
	}
	r = m.requests.ImagineAgain(m.scene.victims[v.Number].allocations)
	if r != nil && m.termsOf(r).Grounds == 0 && !m.hasRoomBeside(v, r) {
		r = nil
	}
	m.again[v] = r
	return r != nil
}

// hasRoomBeside reports false if no task of a victim could start again on another agent than its first.
func (m *moving) hasRoomBeside(v *preempt.Victim, again *job.Request) bool {
	for tasks := range again.Next {
		if m.scene.HasRoomBeside(v, tasks.Shape) {
			return true
		}
	}
	return false
}

// termsOf returns those of a moved task.
func (m *moving) termsOf(r *job.Request) preempt.Terms {
	if m.mayRecall && !r.Role().Account.Quota().Guarantees.IsEmpty() {
		return preempt.Terms{Grounds: preempt.ForLoan | preempt.ForGuarantee}
	}
	return preempt.Terms{}
}

// move is where a victim starts again.
type move struct {
	preempt.Plan
	request *job.Request
	in      *preempt.Search
}

// findRoomFor places the victims that are moved, largest first.
// If one has no room, or would take back quota that the claimant needs, it changes nothing but to rule that one out.
func (m *moving) findRoomFor(victims []*preempt.Victim, claimant *preempt.Search) (moves []move, areFound bool) {
	moved := slices.DeleteFunc(slices.Clone(victims), func(v *preempt.Victim) bool {
		return v.Ground != preempt.ForMove || v.Tier == preempt.Leaving
	})
	slices.SortStableFunc(moved, func(a, b *preempt.Victim) int { return cmp.Compare(b.Size, a.Size) })
	for _, v := range moved {
		r := m.again[v]
		in := m.scene.searchFor(r)
		m.spareClaimant(in)
		found, failure := in.Tasks(m.termsOf(r))
		if failure == preempt.Succeeded {
			moves = append(moves, move{found, r, in})
		}
		if failure != preempt.Succeeded || !claimant.KeepsQuota() {
			for _, made := range slices.Backward(moves) {
				made.in.Undo()
			}
			m.again[v] = nil
			return nil, false
		}
	}
	return moves, true
}

// spareClaimant keeps a moved task from taking from the claimant, or from those whose guarantee the claimant shares
// and it does not. That side would gain nothing by the move, and would move the task back.
func (m *moving) spareClaimant(in *preempt.Search) {
	spares, side := in.Spares, m.scene.role(m.claimant)
	for side.Parent != nil && !in.Role.IsWithin(side.Parent) {
		side = side.Parent
	}
	in.Spares = func(v *preempt.Victim) bool {
		return spares(v) || slices.ContainsFunc(v.Stakes, func(stake preempt.Stake) bool {
			return stake.Role.IsWithin(side)
		})
	}
}
