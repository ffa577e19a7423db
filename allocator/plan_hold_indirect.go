package allocator

import (
	"slices"

	"github.com/allot/allot/allocator/internal/ledger"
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

// holdInOwnTree is for a rival that is about to pass requests of its own seat, or below a role that it is in. Wherever it starts,
// it raises a share that is theirs too, and so puts them behind others on the agents that they need.
func (h *holding) holdInOwnTree(rival *seat, own *request, kind lineKind) bool {
	return h.holdWithin(&h.planner.state.treeOf(rival.role).branch, ofOwnTree, rival, own, max(kind, firmLine))
}

// isServed reports whether a search in the rival's own tree can leave a seat out. One hold is enough for its first request to start.
func (h *holding) isServed(st *seat) bool {
	own := h.found.rivalsOwn
	return h.only == ofOwnTree && slices.ContainsFunc(st.holds, func(pl *plan) bool {
		return own == nil || st != own.seat || pl.request.isAheadOf(own)
	})
}

// holdForQuota is for a rival that is about to take what guarantees leave over, while a request ahead of it lacks that.
// One that waits under the same limit as the rival is in its own tree.
func (h *holding) holdForQuota(rival *seat, own *request, kind lineKind) bool {
	s := h.planner.state
	if s.ledger.Guaranteed().IsEmpty() || kind != firmLine {
		return false
	}
	return h.holdWithin(nil, lackingQuota, rival, own, firmLine)
}

// holdForRoom is for a rival that goes first by its guarantee. A hold yields to that,
// but only if there is no other room, and so keeps it from using every agent a little.
func (h *holding) holdForRoom(rival *seat, own *request) bool {
	h.narrow(lackingRoom)
	defer h.narrow(anyRequest)
	return h.holdIn(firmLine, rival, own, nil)
}

// holdWithin looks ahead of a rival, among the requests that are below a holder, or anywhere if that is nil.
func (h *holding) holdWithin(within *standing, only sought, rival *seat, own *request, kind lineKind) bool {
	p := h.planner
	if p.isFirst(own, kind) {
		return false
	}
	h.agent = nil
	h.line, h.rival = kind, rival
	h.found = choice{rivalsOwn: own}
	h.narrow(only)
	defer h.narrow(anyRequest)
	p.redraw()
	h.ahead = p.positionOf(&rival.standing, own, kind, h.ahead[:0])
	if within == nil {
		h.search.First(&p.lines[kind], quotaBound{}, h.ahead)
	} else {
		ahead := h.ahead
		for st := within; st != nil; st = st.parent() {
			ahead = ahead[1:]
		}
		h.search.FirstWithin(&p.lines[kind], p.holderIn(within, kind), quotaBound{}, ahead)
	}
	if h.found.request == nil {
		return false
	}
	p.openHold(&h.found)
	return true
}

// narrow has the searches look for less, until it is called with anyRequest.
func (h *holding) narrow(only sought) {
	h.only = only
	h.tries = 0
}

// isSought must not go by what a line remembers of a request, as a restored allocator remembers less.
func (h *holding) isSought(r *request) bool {
	p := h.planner
	if h.only == lackingQuota {
		var b ledger.Budget
		account, charge := r.seat.role.account, p.chargeOf(r)
		account.FillBudget(&b, r.reach())
		return !b.Amount.Contains(charge) && account.AllowanceFor(r.reach()).Excess(charge).IsEmpty()
	}
	// While guarantees are served, the rest have not had their turn yet, and may well fit.
	// One of the rival's own seat has room held even so, or those between the two could take it.
	var a attempt
	return r.seat == h.rival || a.begin(p, r, round{line: h.line, ignoresTurns: true}) && !a.fits()
}
