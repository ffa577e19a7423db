// Package place decides where a task or a gang fits, and has the index of agents that answers that quickly.
//
// There is one way to fit: [Task.Pick] takes a task out of some room. The caller says what counts as room:
// what is free now, what is free once some victims go, or the empty agent. [Fitting] fits several tasks
// within a budget, [Gang] does so for unlike ones, and [Nearest] finds where they will fit soonest.
package place

import (
	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/resources"
)

// Budget bounds all tasks together. The zero value bounds nothing.
type Budget struct {
	// Amount is for their plain scalars, if Bounded is set.
	Bounded bool
	Amount  resources.Quantities
	// Limits is for those and the reservations that they borrow.
	Limits resources.Limits
}

func (b *Budget) isUnbounded() bool { return !b.Bounded && b.Limits.IsEmpty() }

// Spot is one task's resources on an agent.
type Spot[A any] struct {
	Agent     A
	Resources resources.Resources
	// Part is that of the task.
	Part string
}

// Fitting gathers spots for a number of tasks, agent by agent.
type Fitting[A any] struct {
	Task   *Task
	Tasks  int
	Budget Budget
	Rules  Rules[A]
	Spots  []Spot[A]
}

// IsComplete reports whether every task has a spot.
func (f *Fitting[A]) IsComplete() bool { return len(f.Spots) == f.Tasks }

// Fill puts as many of the remaining tasks on an agent as its room and the budget allow.
func (f *Fitting[A]) Fill(agent A, room resources.Resources) { f.FillUpTo(agent, room, f.Tasks) }

// FillUpTo is Fill for at most that many tasks.
func (f *Fitting[A]) FillUpTo(agent A, room resources.Resources, most int) {
	for ; most > 0 && !f.IsComplete() && f.Rules.RoomOn(agent) > 0; most-- {
		task, fits := f.Budget.pick(f.Task, room)
		if !fits {
			return
		}
		f.Spots = append(f.Spots, Spot[A]{agent, task, f.Task.Part})
		f.Rules.Take(agent)
		if f.IsComplete() {
			return
		}
		room = room.Sub(UsedUp(task))
		f.Budget.Spend(f.Task, task)
	}
}

// pick is Task.Pick within the budget.
func (b *Budget) pick(task *Task, room resources.Resources) (resources.Resources, bool) {
	if b.Bounded {
		room = task.within(room, b.Amount)
	}
	picked, fits := task.Pick(room)
	return picked, fits && b.Limits.Excess(b.underLimits(task, picked)).IsEmpty()
}

// Spend takes off what a task has been given.
func (b *Budget) Spend(task *Task, given resources.Resources) {
	b.Limits = b.Limits.Sub(b.underLimits(task, given))
	b.Amount = b.Amount.Sub(given.PlainQuantities())
}

// underLimits returns what a task counts against the budget's limits.
func (b *Budget) underLimits(task *Task, given resources.Resources) (charge resources.Quantities) {
	if b.Limits.IsEmpty() {
		return charge
	}
	return given.PlainQuantities().Add(amounts.WithModels(task.Loan(given)))
}
