package offers

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/list"
)

// exhaustion keeps roles whose quota is used up out of the walks.
//
// A walk that finds a role exhausted takes a mark from its own node. Budgets only
// shrink in a cycle, and what one top-level role holds does not affect another's
// allowance or unmet guarantees, so the marks come back when something loosens in its tree.
//
// Invariant: unless its tree is listed as loosened, a role without the Entitled mark has
// no unmet guarantee within its allowance, and one without Open has no allowance for any minimum.
type exhaustion struct {
	ofRole       index.Beside[roleExhaustion]
	full         int                    // roles without the Open mark
	withClosed   list.List[*books.Role] // top-level roles
	loosened     list.List[*books.Role] // likewise
	areAllLooser bool                   // every tree counts as loosened
}

type roleExhaustion struct {
	inClosed list.Link[*books.Role]
	// The rest is used in top-level roles only.
	closed                   list.List[*books.Role]
	inWithClosed, inLoosened list.Link[*books.Role]
}

func (x *exhaustion) of(r *books.Role) *roleExhaustion { return x.ofRole.At(r.Number()) }

func (c *Cycle) closeIfExhausted(r *books.Role, p pass) {
	mark := fair.Open
	if p == guaranteePass {
		mark = fair.Entitled
	}
	if p <= fairPass && r.Own.Has(mark) && c.isExhausted(r, mark) {
		c.exhaustion.close(r, mark)
	}
}

func (c *Cycle) isExhausted(r *books.Role, mark fair.Mark) bool {
	allowance := r.Account.Allowance()
	if mark == fair.Entitled {
		return allowance.Clamp(r.Account.Unmet()).IsEmpty()
	}
	return !allowance.IsEmpty() && !c.minimums.couldBeMet(allowance.Clamp(*c.books.Totals.Firm()), c.books)
}

func (x *exhaustion) close(r *books.Role, mark fair.Mark) {
	own, top := x.of(r), x.of(r.Top)
	r.Own.SetMark(mark, false)
	if mark == fair.Open {
		x.full++
	}
	if !own.inClosed.IsLinked() {
		top.closed.Push(&own.inClosed, r)
	}
	if !top.inWithClosed.IsLinked() {
		x.withClosed.Push(&top.inWithClosed, r.Top)
	}
}

// loosen must follow any fall in what r is charged.
func (x *exhaustion) loosen(r *books.Role) {
	if r.HasQuotaInTree() {
		x.loosenTree(r.Top)
	}
}

func (x *exhaustion) loosenTree(top *books.Role) {
	if link := &x.of(top).inLoosened; !link.IsLinked() {
		x.loosened.Push(link, top)
	}
}

// loosenAll is for when the same allowance may come to meet a minimum.
func (x *exhaustion) loosenAll() { x.areAllLooser = x.areAllLooser || x.full > 0 }

// reopen gives back the marks in loosened trees, and reports whether there were any such trees.
func (x *exhaustion) reopen() bool {
	if x.areAllLooser {
		for top := range x.withClosed.All() {
			x.loosen(top)
		}
	}
	found := !x.loosened.IsEmpty()
	for top := range x.loosened.All() {
		for r := range x.of(top).closed.All() {
			x.reopenRole(r)
		}
		x.unlist(top)
	}
	x.areAllLooser = false
	return found
}

func (x *exhaustion) reopenRole(r *books.Role) {
	if !r.Own.Has(fair.Open) {
		x.full--
	}
	r.Own.SetMark(fair.Open, true)
	r.Own.SetMark(fair.Entitled, true)
	x.of(r).inClosed.Remove()
}

func (x *exhaustion) unlist(top *books.Role) {
	x.of(top).inLoosened.Remove()
	x.of(top).inWithClosed.Remove()
}
