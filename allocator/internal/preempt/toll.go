package preempt

import (
	"cmp"
	"slices"
)

// A booking needs no ground, and takes tasks at any age. So its victims are found without a [Cluster], by their
// cost alone. This file says what they cost, and booked.go chooses among them.

// Tenants tells of the tasks that may have to go for a booking.
type Tenants[T comparable] interface {
	Describe(T) Tenant
	// WithRestOfGangs returns some victims, and all that would go with them.
	WithRestOfGangs(victims []T) []T
	// GangOf returns the same task for all of one gang, and the task itself if it is in none.
	GangOf(T) T
	// Compare puts the least valuable first. It breaks all ties.
	Compare(a, b T) int
}

// Tenant is what is lost with one task.
type Tenant struct {
	// Work is in seconds of the whole cluster.
	Work              float64
	IsWithinGuarantee bool
	// Set is the one that it would be newly away from, or nil. MaxAway is zero if it has no budget.
	Set     *Set
	MaxAway int
}

// Cost is compared field by field, so a budget is broken, or a guarantee touched, only where nothing else would do.
type Cost struct {
	// Waits counts agents on which a booking would wait for a task that has hung, or undo others' evictions.
	Waits float64
	// beyondBudget and withinGuarantee count tasks.
	beyondBudget, withinGuarantee, work float64
}

// Compare puts the lower first.
func (c Cost) Compare(other Cost) int {
	return cmp.Or(
		cmp.Compare(c.Waits, other.Waits), cmp.Compare(c.beyondBudget, other.beyondBudget),
		cmp.Compare(c.withinGuarantee, other.withinGuarantee), cmp.Compare(c.work, other.work),
	)
}

// Plus returns the sum.
func (c Cost) Plus(other Cost) Cost {
	return Cost{
		c.Waits + other.Waits, c.beyondBudget + other.beyondBudget,
		c.withinGuarantee + other.withinGuarantee, c.work + other.work,
	}
}

// PerTask spreads it over the tasks that it makes room for.
func (c Cost) PerTask(tasks int) Cost {
	n := float64(tasks)
	return Cost{c.Waits / n, c.beyondBudget / n, c.withinGuarantee / n, c.work / n}
}

// Toll is the tasks that a choice would evict so far. Make one with [NewToll].
type Toll[T comparable] struct {
	tenants Tenants[T]
	isGone  map[T]bool
	away    map[*Set]int
	// base is the toll that a trial adds to. It is empty if this is no trial.
	base *Toll[T]
}

// NewToll returns one with no tasks.
func NewToll[T comparable](tenants Tenants[T]) Toll[T] { return Toll[T]{tenants: tenants}.trial() }

// trial returns a toll that starts from this one, and leaves it as it is. Its Price must not be asked.
func (t Toll[T]) trial() Toll[T] { return Toll[T]{t.tenants, map[T]bool{}, map[*Set]int{}, &t} }

// IsEmpty reports whether it has no tasks.
func (t Toll[T]) IsEmpty() bool { return len(t.isGone) == 0 }

// Price returns what Take would.
func (t Toll[T]) Price(victims ...T) Cost { return t.trial().Take(victims...) }

// Take adds victims and the rest of their gangs, and returns what those cost that were not gone already.
func (t Toll[T]) Take(victims ...T) (sum Cost) {
	for _, victim := range victims {
		if t.has(victim) {
			continue
		}
		for _, task := range t.tenants.WithRestOfGangs([]T{victim}) {
			if !t.has(task) {
				sum = sum.Plus(t.takeOne(task))
			}
		}
	}
	return sum
}

func (t Toll[T]) has(task T) bool { return t.isGone[task] || t.base.isGone[task] }

func (t Toll[T]) takeOne(task T) Cost {
	t.isGone[task] = true
	lost := t.tenants.Describe(task)
	c := Cost{work: lost.Work}
	if lost.IsWithinGuarantee {
		c.withinGuarantee = 1
	}
	if lost.Set == nil {
		return c
	}
	t.away[lost.Set]++
	all := absence{set: lost.Set, tasks: t.base.away[lost.Set] + t.away[lost.Set], maxAway: lost.MaxAway}
	if lost.MaxAway > 0 && all.breach() > 0 {
		c.beyondBudget = 1
	}
	return c
}

// sortCheapestFirst puts last the replicas that cheaper ones leave no budget for.
func (t Toll[T]) sortCheapestFirst(tasks []T) {
	costs := make(map[T]Cost, len(tasks))
	byCost := func(a, b T) int { return cmp.Or(costs[a].Compare(costs[b]), t.tenants.Compare(a, b)) }
	for _, task := range tasks {
		costs[task] = t.Price(task)
	}
	slices.SortFunc(tasks, byCost)
	inTurn := t.trial()
	for _, task := range tasks {
		alone := costs[task]
		alone.beyondBudget = max(alone.beyondBudget, inTurn.Take(task).beyondBudget)
		costs[task] = alone
	}
	slices.SortFunc(tasks, byCost)
}

// TakeWithinBudgets takes those of some victims that can go now without breaking a budget, and returns them.
func (t Toll[T]) TakeWithinBudgets(victims []T) (within []T) {
	for _, victim := range victims {
		if t.Price(victim).beyondBudget == 0 {
			t.Take(victim)
			within = append(within, victim)
		}
	}
	return within
}
