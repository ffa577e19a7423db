package allocator

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/resources"
)

// This file says what a role borrows, and shows that as parts of its tasks. It is only for reports: no decision rests on it.

// borrower returns the role that borrows what r uses. That is its parent's, if no guarantee sets it apart from its siblings.
func (r *role) borrower() *role {
	for r.parent != nil && !r.parent.account.HasGuaranteeBelow() {
		r = r.parent
	}
	return r
}

// borrowedBy returns what a role consumes above the guarantee that it draws on, in the names that anybody is guaranteed.
func (s *state) borrowedBy(r *role) resources.Quantities {
	if !s.config.LendIdle {
		return resources.Quantities{}
	}
	borrowed := r.borrower().account.Borrowed().Min(r.account.Consumed())
	return amounts.InNamesOf(amounts.WithoutModels(borrowed), s.ledger.Guaranteed())
}

// debtors says which tasks stand for what a borrower borrows. It holds while that amount and those tasks stay as they are.
type debtors struct {
	amount resources.Quantities
	parts  map[*allocation]resources.Resources
}

// debtorsChanged is for a change to any of the role's recallable tasks.
func (r *role) debtorsChanged() {
	for ; r != nil; r = r.parent {
		r.debtors = nil
	}
}

// borrowedPart returns what Allocation.Borrowed shows. A task that is leaving gives back what its role borrows, whatever its age.
func (s *state) borrowedPart(al *allocation, isLeaving bool) resources.Resources {
	if !al.standsForBorrowing() {
		return al.borrowed()
	}
	r := al.seat.role.borrower()
	amount := s.borrowedBy(r)
	if al.recalled == LoanRecalled && al.partWithin(amount).IsEmpty() {
		// It has what an owner's guarantee brings of other names, or goes with a task that has.
		return al.partWithin(al.resources.Quantities())
	}
	if amount.IsEmpty() || isLeaving {
		return al.partWithin(amount)
	}
	if r.debtors == nil || !r.debtors.amount.Equal(amount) {
		r.debtors = r.findDebtors(amount)
	}
	return r.debtors.parts[al]
}

// standsForBorrowing is false for a task with revocable resources, as its Borrowed says which of those are a loan.
func (al *allocation) standsForBorrowing() bool {
	return al.isRecallable && !al.protected && !al.resources.Has(resources.Resource.IsRevocable)
}

func (al *allocation) partWithin(amount resources.Quantities) resources.Resources {
	plain := al.resources.Filter(func(item resources.Resource) bool { return item.IsPlain() && canBeLent(item) })
	return plain.CutPlain(amounts.OfAnyModel(amount, plain))
}

// findDebtors deals an amount out to the tasks that the role borrows for: those that are leaving, and then the least valuable.
func (r *role) findDebtors(amount resources.Quantities) *debtors {
	found := &debtors{amount: amount, parts: map[*allocation]resources.Resources{}}
	tasks := r.tasksUnder(r, nil)
	slices.SortFunc(tasks, func(a, b *allocation) int {
		return cmp.Or(leavingIf(b.recalled)-leavingIf(a.recalled), leastValuableFirst(a, b))
	})
	for i := 0; i < len(tasks) && !amount.IsEmpty(); i++ {
		part := tasks[i].partWithin(amount)
		found.parts[tasks[i]] = part
		amount = amount.Sub(part.Quantities())
	}
	return found
}

// tasksUnder appends those that stand for borrowing, of the role and of its descendants that have the same borrower.
func (r *role) tasksUnder(borrower *role, tasks []*allocation) []*allocation {
	if r.borrower() != borrower {
		return tasks
	}
	for st := range r.present.All() {
		for al := range st.allocations.All() {
			if al.standsForBorrowing() {
				tasks = append(tasks, al)
			}
		}
	}
	for child := range r.children.All() {
		tasks = child.tasksUnder(borrower, tasks)
	}
	return tasks
}

// lentOn returns what AgentStatus.Lent shows.
func (s *state) lentOn(ag *agent) (lent resources.Resources) {
	for o := range ag.offers.All() {
		lent = lent.Add(o.borrowed())
	}
	for al := range ag.allocations.All() {
		lent = lent.Add(s.borrowedPart(al, al.recalled != 0))
	}
	return lent
}
