package restraint

import (
	"github.com/allot/allot/allocator/internal/books"
)

// The rules of package preempt keep two roles from taking the same room from each other in turn. But with priorities,
// several names and rules, three grounds can still chase each other round, each eviction right by itself.
// This file ends that.
//
// While nothing changes but that evicted tasks are requested again, a role may lose tasks and take others only so many
// times. Until anything else happens it then keeps only the grounds of its guarantee, and only against roles that would
// not be left below theirs. A guarantee and a reservation can still chase each other, through a gang that has some of
// each. So those grounds end as well, but far later.
// It may always take its own lower priorities. Those cannot take the room back, so that chases nothing round.

// These are numbers of such rounds.
const (
	goneRoundAt = 4
	barredAt    = 20
)

// Churn is what a role has been through since the last change that no eviction led to.
type Churn struct {
	// Rounds counts the times that it has taken after losing to another role.
	Rounds int
	// HasLost says that it has lost again since.
	HasLost bool
	// Evicted counts its tasks that have yet to be requested again.
	Evicted int
}

// HasGoneRound reports whether a role has no more ground against others than its guarantee.
func (x *Restraint) HasGoneRound(r *books.Role) bool { return x.churn[r].Rounds >= goneRoundAt }

// IsBarred reports whether a role has none against others at all.
func (x *Restraint) IsBarred(r *books.Role) bool {
	return x.OwesProof(r) || x.churn[r].Rounds >= barredAt
}

// CountTaking is for each eviction, before CountLosses.
func (x *Restraint) CountTaking(taker *books.Role) {
	if own := x.churn[taker]; own.HasLost {
		x.churn[taker] = Churn{Rounds: own.Rounds + 1, Evicted: own.Evicted}
	}
}

// CountLosses is told of the victims of each eviction, before they are recalled.
func (x *Restraint) CountLosses(taker *books.Role, victims []*books.Allocation) {
	for _, al := range victims {
		if r := al.Seat.Role; al.Recalled() == 0 {
			loser := x.churn[r]
			loser.Evicted++
			loser.HasLost = loser.HasLost || r != taker
			x.churn[r] = loser
		}
	}
}

// TasksRequested is told of the tasks that a request adds to those that wait.
// Any beyond the role's evicted ones are news.
func (x *Restraint) TasksRequested(r *books.Role, tasks int) {
	own := x.churn[r]
	if 0 <= tasks && tasks <= own.Evicted {
		own.Evicted -= tasks
		x.setChurn(r, own)
		return
	}
	for other, c := range x.churn {
		x.setChurn(other, Churn{Evicted: c.Evicted})
	}
	delete(x.churn, r)
}

// TasksDropped is for the waiting tasks of a gang that has lost its last.
// If that was evicted, they are no news when they come back.
func (x *Restraint) TasksDropped(r *books.Role, tasks int) {
	if own := x.churn[r]; own.Evicted > 0 {
		own.Evicted += tasks
		x.churn[r] = own
	}
}

// ForgetChurn is for any other news: a task that ends by itself, or a change to agents, quota, weights or what waits.
func (x *Restraint) ForgetChurn() {
	if len(x.churn) > 0 {
		clear(x.churn)
		x.books.Work.Changed = true
	}
}

func (x *Restraint) setChurn(r *books.Role, c Churn) {
	if c == (Churn{}) {
		delete(x.churn, r)
	} else {
		x.churn[r] = c
	}
}
