package planner

import (
	"slices"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/timeline"
)

// A request is also overtaken by a rival that takes its share or its quota on some other agent, or that goes
// first by a guarantee. This file starts the holds for that.

// sought says which requests a search for a hold is among.
type sought uint8

const (
	anyRequest sought = iota
	ofOwnTree
	lackingQuota
	lackingRoom
)

// maxHoldTries bounds the searches of this file, as a line cannot rule requests out for them.
const maxHoldTries = 32

// holdInOwnTree is for a rival that is about to pass requests of its own seat, or below a role that it is in. Wherever
// it starts, it raises a share that is theirs too, and so puts them behind others on the agents that they need.
func (o *overtaking) holdInOwnTree(rival *books.Seat, own *job.Request, line Line) bool {
	return o.holdAnywhere(rival.Role.Tree(), ofOwnTree, rival, own, max(line, Firm))
}

// isServed reports whether a search in the rival's own tree can leave a seat out.
// One hold is enough for its first request to start.
func (o *overtaking) isServed(st *books.Seat) bool {
	own := o.rivalsOwn
	return o.only == ofOwnTree && slices.ContainsFunc(o.Plans.HoldsOf(st), func(pl *timeline.Plan) bool {
		return own == nil || st != own.Seat || pl.Request.IsAheadOf(own)
	})
}

// holdForQuota is for a rival that is about to take what guarantees leave over, while a request ahead of it lacks that.
// One that waits under the same limit as the rival is in its own tree.
func (o *overtaking) holdForQuota(rival *books.Seat, own *job.Request, line Line) bool {
	if o.books.Ledger.Guaranteed().IsEmpty() || line != Firm {
		return false
	}
	return o.holdAnywhere(nil, lackingQuota, rival, own, Firm)
}

// holdForRoom is for a rival that goes first by its guarantee. A hold yields to that,
// but only if there is no other room, and so keeps it from using every agent a little.
func (o *overtaking) holdForRoom(rival *books.Seat, own *job.Request) bool {
	o.narrow(lackingRoom)
	defer o.narrow(anyRequest)
	return o.holdIn(Firm, rival, own, nil)
}

// holdAnywhere looks ahead of a rival, for any agent. It keeps within top unless that is nil.
func (o *overtaking) holdAnywhere(top *books.Role, only sought, rival *books.Seat, own *job.Request, line Line) bool {
	if o.Lines.isFirst(own, line) {
		return false
	}
	o.agent = nil
	o.narrow(only)
	defer o.narrow(anyRequest)
	return o.holdFirst(top, o.beginSearch(line, rival, own))
}

// narrow has the searches look for less, until it is called with anyRequest.
func (o *overtaking) narrow(only sought) {
	o.only = only
	o.tries = 0
}

// isSought must not go by what a line remembers of a request, as a restored allocator remembers less.
func (o *overtaking) isSought(r *job.Request) bool {
	if o.only == lackingQuota {
		charge := r.Charge()
		isWithinLimits := r.Role().Account.AllowanceFor(r.Reach()).Excess(charge).IsEmpty()
		return isWithinLimits && !r.Role().Budget(r.Reach()).Contains(charge)
	}
	// While guarantees are served, the rest have not had their turn yet, and may well fit.
	// One of the rival's own seat has room held even so, or those between the two could take it.
	var a attempt
	return r.Seat == o.rival || a.begin(o.Planner, r, Round{Line: o.line, IgnoresTurns: true}) && !a.fits()
}
