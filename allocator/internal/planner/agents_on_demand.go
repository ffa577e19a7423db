package planner

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/place"
)

// onDemand is an index of the active agents that is not kept up until it is first read.
// A cluster in which every request starts at once has no use for those of holds and loans.
type onDemand struct {
	books   *books.Books
	index   place.Index[*books.Agent]
	members index.Beside[place.Member[*books.Agent]]
	isKept  bool
}

func (od *onDemand) init(b *books.Books, measure func(*books.Agent, *place.Facts)) {
	od.books, od.index.Measure = b, measure
}

func (od *onDemand) read() *place.Index[*books.Agent] {
	if !od.isKept {
		od.isKept = true
		od.members.Follow(&od.books.Agents.Numbers)
		for ag := range od.books.Agents.ByArrival() {
			od.rejoin(ag)
		}
	}
	return &od.index
}

func (od *onDemand) boundsOf(ag *books.Agent) *place.Bounds {
	ix := od.read()
	return ix.BoundsOf(od.members.At(ag.Number))
}

// rejoin takes an agent out, and puts it in again if it is active.
func (od *onDemand) rejoin(ag *books.Agent) {
	if !od.isKept {
		return
	}
	m := od.members.At(ag.Number)
	od.index.Leave(m)
	if ag.IsActive() {
		od.index.Join(m, ag, ag.ID, ag.Site())
	}
}

func (od *onDemand) changed(ag *books.Agent) {
	if od.isKept {
		od.index.Changed(od.members.At(ag.Number))
	}
}
