package books

import (
	"github.com/allot/allot/allocator/internal/filter"
	"github.com/allot/allot/allocator/internal/list"
)

// round is the turns that have been had on one agent since a task last started there. It is never empty.
type round struct {
	seats filter.Seats
	turns list.List[*turn]
}

// turn says that a seat has had an offer on an agent, and has not used it.
type turn struct {
	seat            *Seat
	agent           *Agent
	onSeat, inRound list.Link[*turn]
}

// HadTurn reports whether a seat has left an offer unused since the round began.
func (all *Refusals) HadTurn(st *Seat) bool {
	return all.round != nil && all.round.seats.Has(st.inFilters())
}

func (st *Seat) takeTurn(ag *Agent) {
	all := &ag.Refusals
	if !ag.books.takesTurns() || all.HadTurn(st) {
		return
	}
	if all.round == nil {
		all.round = &round{}
	}
	t := &turn{seat: st, agent: ag}
	st.turns.Push(&t.onSeat, t)
	all.round.turns.Push(&t.inRound, t)
	all.round.seats.Add(st.inFilters())
}

func (t *turn) drop() {
	all := &t.agent.Refusals
	t.onSeat.Remove()
	t.inRound.Remove()
	all.round.seats.Remove(t.seat.inFilters())
	if all.round.turns.IsEmpty() {
		all.round = nil
	}
	t.agent.books.watcher.RefusalEnded(t.agent, false)
}

// StartRound gives everybody a new turn on the agent.
func (ag *Agent) StartRound() {
	for ag.Refusals.round != nil {
		ag.Refusals.round.turns.First().drop()
	}
}
