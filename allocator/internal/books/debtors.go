package books

import (
	"cmp"
	"slices"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/items"
	"github.com/allot/allot/resources"
)

// This file says what a role borrows, and shows that as parts of its tasks. It is only for reports: no decision rests on it.

// borrower returns the role that borrows what r uses. That is its parent's, if no guarantee sets it apart from its siblings.
func (r *Role) borrower() *Role {
	for r.Parent != nil && !r.Parent.Account.HasGuaranteeBelow() {
		r = r.Parent
	}
	return r
}

// AboveGuarantee returns what the role consumes above the guarantee that it draws on, in the names that anybody is guaranteed.
func (r *Role) AboveGuarantee() resources.Quantities {
	if !r.books.Settings.LendIdle {
		return resources.Quantities{}
	}
	borrowed := r.borrower().Account.Borrowed().Min(r.Account.Consumed())
	return amounts.InNamesOf(amounts.WithoutModels(borrowed), r.books.Ledger.Guaranteed())
}

// debtors says which tasks stand for what a borrower borrows. It holds while that amount and those tasks stay as they are.
type debtors struct {
	amount resources.Quantities
	parts  map[*Allocation]resources.Resources
}

// debtorsChanged is for a change to any of the role's recallable tasks.
func (r *Role) debtorsChanged() {
	for ; r != nil; r = r.Parent {
		r.debtors = nil
	}
}

// ShownAsBorrowed returns what allocator.Allocation has as Borrowed.
// A task that is leaving, or is about to, gives back what its role borrows, whatever its age.
func (al *Allocation) ShownAsBorrowed(isAboutToLeave bool) resources.Resources {
	if !al.standsForBorrowing() {
		return al.Borrowed()
	}
	r := al.Seat.Role.borrower()
	amount := r.AboveGuarantee()
	if al.recalled == LoanRecalled && al.partWithin(amount).IsEmpty() {
		// It has what an owner's guarantee brings of other names, or goes with a task that has.
		return al.partWithin(al.resources.Quantities())
	}
	if amount.IsEmpty() || isAboutToLeave || al.recalled != 0 {
		return al.partWithin(amount)
	}
	if r.debtors == nil || !r.debtors.amount.Equal(amount) {
		r.debtors = r.findDebtors(amount)
	}
	return r.debtors.parts[al]
}

// standsForBorrowing is false for a task with revocable resources, as its Borrowed says which of those are a loan.
func (al *Allocation) standsForBorrowing() bool {
	return al.isRecallable && !al.isProtected && !al.resources.Has(resources.Resource.IsRevocable)
}

func (al *Allocation) partWithin(amount resources.Quantities) resources.Resources {
	plain := al.resources.Filter(func(item resources.Resource) bool { return item.IsPlain() && items.CanBeLent(item) })
	return plain.CutPlain(amounts.OfAnyModel(amount, plain))
}

// findDebtors deals an amount out to the tasks that the role borrows for: those that are leaving, and then the least valuable.
func (r *Role) findDebtors(amount resources.Quantities) *debtors {
	found := &debtors{amount: amount, parts: map[*Allocation]resources.Resources{}}
	tasks := r.tasksUnder(r, nil)
	slices.SortFunc(tasks, func(a, b *Allocation) int {
		return cmp.Or(b.recalled.Leaving()-a.recalled.Leaving(), LeastValuableFirst(a, b))
	})
	for i := 0; i < len(tasks) && !amount.IsEmpty(); i++ {
		part := tasks[i].partWithin(amount)
		found.parts[tasks[i]] = part
		amount = amount.Sub(part.Quantities())
	}
	return found
}

// tasksUnder appends those that stand for borrowing, of the role and of its descendants that have the same borrower.
func (r *Role) tasksUnder(borrower *Role, tasks []*Allocation) []*Allocation {
	if r.borrower() != borrower {
		return tasks
	}
	for st := range r.Seats() {
		for al := range st.Allocations() {
			if al.standsForBorrowing() {
				tasks = append(tasks, al)
			}
		}
	}
	for child := range r.Children() {
		tasks = child.tasksUnder(borrower, tasks)
	}
	return tasks
}
