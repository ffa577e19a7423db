package reclaim

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/btree"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/index"
)

// Census has the agents by id, and each role's tasks in the order in which they would go.
// It keeps nothing up to date until it is first asked, so that only those who preempt pay for it.
type Census struct {
	agents  *btree.BTreeG[*books.Agent]
	ofRole  map[*books.Role]*btree.BTreeG[*listed]
	entries index.Map[*books.Allocation, listed]
}

// listed is a task, with what it is ordered by.
type listed struct {
	task *books.Allocation
	// outrankedAbove is the priority that a request must exceed to have any hope of taking it within its scope.
	outrankedAbove int
	start          time.Duration
}

func goesBefore(a, b *listed) bool {
	if a.outrankedAbove != b.outrankedAbove {
		return a.outrankedAbove < b.outrankedAbove
	}
	if a.start != b.start {
		return a.start > b.start
	}
	return a.task.ID < b.task.ID
}

func (c *Census) isStarted() bool { return c.agents != nil }

func (c *Census) start(b *books.Books) {
	if c.isStarted() {
		return
	}
	c.agents = btree.NewG(16, func(a, b *books.Agent) bool { return a.ID < b.ID })
	c.ofRole = map[*books.Role]*btree.BTreeG[*listed]{}
	for ag := range b.Agents.ByArrival() {
		c.AgentAdded(ag)
		for al := range ag.Allocations() {
			c.TaskChanged(al)
		}
	}
}

// AgentAdded must be told of each.
func (c *Census) AgentAdded(ag *books.Agent) {
	if c.isStarted() {
		c.agents.ReplaceOrInsert(ag)
	}
}

// AgentRemoved must be told of each.
func (c *Census) AgentRemoved(ag *books.Agent) {
	if c.isStarted() {
		c.agents.Delete(ag)
	}
}

// TaskChanged must follow each launch, and each change to a task's start or priority.
func (c *Census) TaskChanged(al *books.Allocation) {
	if !c.isStarted() {
		return
	}
	c.TaskEnding(al)
	terms, r := al.Terms(), al.Seat.Role
	entry := &listed{task: al, outrankedAbove: terms.Priority, start: al.Start()}
	if terms.MinCount > 0 && terms.Priority > math.MinInt {
		entry.outrankedAbove-- // as a spare task yields to its own priority
	}
	if c.ofRole[r] == nil {
		c.ofRole[r] = btree.NewG(16, goesBefore)
	}
	c.ofRole[r].ReplaceOrInsert(entry)
	c.entries.Put(al, entry)
}

// TaskEnding must be told of each.
func (c *Census) TaskEnding(al *books.Allocation) {
	if c.entries.Len() == 0 {
		return
	}
	entry, r := c.entries.Get(al), al.Seat.Role
	if entry == nil {
		return
	}
	c.entries.Delete(al)
	c.ofRole[r].Delete(entry)
	if c.ofRole[r].Len() == 0 {
		delete(c.ofRole, r)
	}
}

// tasksOf yields those of a role's own frameworks that could be victims: the lowest priority first,
// and then the youngest.
func (c *Census) tasksOf(r *books.Role) iter.Seq[*listed] {
	return func(yield func(*listed) bool) {
		if tasks := c.ofRole[r]; tasks != nil {
			tasks.Ascend(func(entry *listed) bool { return !couldGo(entry.task) || yield(entry) })
		}
	}
}

// rolesIn returns those of a role's scope with tasks that could be victims, the one with the lowest priority first.
func (c *Census) rolesIn(scopeOf *books.Role) (roles []*books.Role) {
	if !scopeOf.Scope.IsListed {
		return []*books.Role{scopeOf}
	}
	firstOf := map[*books.Role]*listed{}
	for r := range c.ofRole {
		if r.Scope != scopeOf.Scope {
			continue
		}
		for first := range c.tasksOf(r) {
			firstOf[r] = first
			break
		}
	}
	return slices.SortedFunc(maps.Keys(firstOf), func(a, b *books.Role) int {
		return cmp.Or(cmp.Compare(firstOf[a].outrankedAbove, firstOf[b].outrankedAbove), cmp.Compare(a.Name, b.Name))
	})
}

func couldGo(al *books.Allocation) bool {
	return !al.IsLeaving() && (!al.MustStay() || al.MayBeRecalled())
}

// AgentsByID yields all agents in that order.
func (rc *Reclaimer) AgentsByID() iter.Seq[*books.Agent] {
	rc.Census.start(rc.books)
	return rc.Census.agentsFrom("")
}

// agentsFrom yields each agent once, by id, from an id on and then from the first.
func (c *Census) agentsFrom(id string) iter.Seq[*books.Agent] {
	return func(yield func(*books.Agent) bool) {
		from, wantsMore := &books.Agent{ID: id}, true
		c.agents.AscendGreaterOrEqual(from, func(ag *books.Agent) bool {
			wantsMore = yield(ag)
			return wantsMore
		})
		if wantsMore {
			c.agents.AscendLessThan(from, yield)
		}
	}
}
