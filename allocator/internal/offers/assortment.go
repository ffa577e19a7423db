package offers

import (
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/resources"
)

// manyItems is the number of free items from which an agent is handed out from an assortment.
const manyItems = 64

// assortment is what a walk hands out of an agent with many reservations, sorted by their roles. Each role then costs
// only the items that it could use. To work out anew what is free after each grant would take quadratic time.
//
// Invariant: the agent is frozen while it has an assortment. Of what is free on it, only the plain scalars are up to date.
type assortment struct {
	unreserved resources.Resources
	// reserved has only the roles that a listener is within, and none that has run out.
	reserved map[string]resources.Resources
	taken    []resources.Resources
}

// mayAssort is false where loans, plans or requests would ask what is free in the middle of a walk.
func (c *Cycle) mayAssort(l *lot) bool {
	if l.agent.Free().Len() < manyItems {
		return false
	}
	return l.pass != lendingPass && !c.plans.KeepsRoomOn(l.agent) && !c.planner.IsWaiting()
}

// openAssortment returns nil if no listener could use a reservation of the lot.
func (c *Cycle) openAssortment(l *lot) *assortment {
	all := l.uncut()
	byRole := map[string][]resources.Resource{}
	for item := range all.Filter(items.IsReserved).All() {
		if c.books.Lending.IsWantedBack(item.Role()) {
			byRole[item.Role()] = append(byRole[item.Role()], item)
		}
	}
	if len(byRole) == 0 {
		return nil
	}
	a := &assortment{unreserved: all.Filter(items.IsUnreserved), reserved: make(map[string]resources.Resources, len(byRole))}
	for role, reserved := range byRole {
		a.reserved[role] = resources.Of(reserved...)
	}
	l.agent.Freeze()
	return a
}

// partFor returns what a role could use.
func (a *assortment) partFor(r *books.Role) *books.Portion {
	usable := a.unreserved
	for ; r != nil; r = r.Parent {
		usable = usable.Add(a.reserved[r.Name])
	}
	return new(books.Measure(usable))
}

// take must follow each grant.
func (a *assortment) take(r *books.Role, given *books.Portion) {
	taken := given.Filter(items.NotShared)
	a.taken = append(a.taken, taken)
	a.unreserved = a.unreserved.Sub(taken)
	for ; r != nil; r = r.Parent {
		a.reserved[r.Name] = a.reserved[r.Name].Sub(taken)
		if a.reserved[r.Name].IsEmpty() {
			delete(a.reserved, r.Name)
		}
	}
}

// closeAssortment brings what is free up to date.
func (l *lot) closeAssortment() {
	if a := l.assortment; a != nil {
		l.assortment = nil
		l.agent.Thaw(resources.Resources{}, resources.Sum(a.taken...))
	}
}

// reopenLot is openLot after a grant to a role.
func (c *Cycle) reopenLot(l *lot, r *books.Role, given *books.Portion) bool {
	if l.assortment != nil {
		l.assortment.take(r, given)
		l.agent.TakeHeadroom(given) // on which the next role's budget rests
		if len(l.assortment.reserved) > 0 {
			return true
		}
		l.closeAssortment()
	}
	return c.openLot(l, l.agent, l.pass)
}
