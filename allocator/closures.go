package allocator

import (
	"github.com/allot/allot/allocator/internal/fair"
	"github.com/allot/allot/allocator/internal/list"
)

// closures keeps roles whose quota is used up out of the walks.
//
// A walk that finds a role exhausted takes a mark from its group. Budgets only
// shrink in a cycle, and what one top-level role holds does not affect another's
// room or unmet guarantees, so the marks come back when something loosens in its tree.
//
// Invariant: unless its tree is listed as loosened, a group without the Entitled mark has
// no unmet guarantee within its room, and one without Open has no room for any minimum.
type closures struct {
	full       int              // groups without the Open mark
	withClosed list.List[*role] // top-level roles
	loosened   list.List[*role] // likewise
	all        bool             // every tree counts as loosened
	members    map[string]int   // for each name of ranges or sets, the items in agents' totals
}

type roleClosure struct {
	inClosed list.Link[*role]

	// The rest is used in top-level roles only.
	quotas                   int // roles in the tree that have one
	closed                   list.List[*role]
	inWithClosed, inLoosened list.Link[*role]
}

func (s *state) closeIfExhausted(r *role, p pass) {
	mark := fair.Open
	if p == guaranteePass {
		mark = fair.Entitled
	}
	if p > fairPass || !r.group.Has(mark) || !s.isExhausted(r, mark) {
		return
	}
	c, top := &s.closures, &r.top.closure
	r.group.SetMark(mark, false)
	if mark == fair.Open {
		c.full++
	}
	if !r.closure.inClosed.IsLinked() {
		top.closed.Push(&r.closure.inClosed, r)
	}
	if !top.inWithClosed.IsLinked() {
		c.withClosed.Push(&top.inWithClosed, r.top)
	}
}

func (s *state) isExhausted(r *role, mark fair.Mark) bool {
	room := r.account.Room()
	if mark == fair.Entitled {
		return room.Clamp(r.account.Unmet()).IsEmpty()
	}
	return !room.IsEmpty() && !s.couldMeetMinimum(room.Clamp(s.firmTotal))
}

// loosen must follow any fall in what r is charged.
func (c *closures) loosen(r *role) {
	if r.top.closure.quotas > 0 {
		c.loosenTree(r.top)
	}
}

func (c *closures) loosenTree(top *role) {
	if link := &top.closure.inLoosened; !link.IsLinked() {
		c.loosened.Push(link, top)
	}
}

// loosenAll is for when the same room may come to meet a minimum.
func (c *closures) loosenAll() { c.all = c.all || c.full > 0 }

func (c *closures) countMembers(name string, change int) {
	if c.members == nil {
		c.members = map[string]int{}
	}
	c.members[name] += change
	if count := c.members[name]; count == 0 {
		delete(c.members, name)
	} else if count == change {
		c.loosenAll()
	}
}

// reopen gives back the marks in loosened trees, and reports whether there were any such trees.
func (c *closures) reopen() bool {
	if c.all {
		for top := range c.withClosed.All() {
			c.loosen(top)
		}
	}
	found := !c.loosened.IsEmpty()
	for top := range c.loosened.All() {
		for r := range top.closure.closed.All() {
			c.reopenRole(r)
		}
		top.closure.inLoosened.Remove()
		top.closure.inWithClosed.Remove()
	}
	c.all = false
	return found
}

func (c *closures) reopenRole(r *role) {
	if !r.group.Has(fair.Open) {
		c.full--
	}
	r.group.SetMark(fair.Open, true)
	r.group.SetMark(fair.Entitled, true)
	r.closure.inClosed.Remove()
}

// forget is for a role that goes away.
func (c *closures) forget(r *role) {
	c.reopenRole(r)
	r.closure.inLoosened.Remove()
	r.closure.inWithClosed.Remove()
}
