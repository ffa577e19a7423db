package alloctest

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

// Script is how a framework behaves. It is a value, so several frameworks can follow one.
// The zero value is [Idle].
//
// A script gives up a recalled task at once. A task that is recalled or ended waits again, and
// then runs from its start or its last save. Inverse offers go unanswered.
type Script struct {
	tasks    []Task
	endless  bool // each launch is followed by another such task
	polite   bool // it suppresses offers while no task waits
	perOffer *int
	refusal  *allocator.Refusal
	rules    []domain.Rule
	answer   func(allocator.Offer)
}

// Task is one or more equal tasks of a [Script].
type Task struct {
	// Shape is what each needs, such as "cpus:1;mem:2G". For ranges and sets it gives a count.
	Shape string
	// Count is how many there are. Zero means one.
	Count int
	// At is when they arrive, counted from when the framework is added.
	At time.Duration
	// Runs is how long each takes. Zero means for ever.
	Runs time.Duration
	// Priority, Group and Protected are those of its [allocator.Launch].
	Priority  int
	Group     string
	Protected bool
	// QueuePriority puts them before the script's tasks with a lower one. It is the Priority too, if that is zero.
	QueuePriority int
	// TimeLimit, if above zero, is what the allocator is told of Runs. A task that is recalled for overrunning it does not wait again.
	TimeLimit time.Duration
	// Gang has all Count start, end and be evicted together. The framework must work on request.
	Gang bool
	// MinCount, if above zero, makes a gang elastic. It ends Runs after its first launch. Tasks that it lacks wait until then.
	MinCount int
	// Kind and Exact are those of its [allocator.Request], and Models too, with "|" between them. They need a framework that works on request.
	Kind, Exact, Models string
	// Set and MaxAway are those of its request or launch. Where single tasks need a Set and have none, it is the framework's id.
	Set     string
	MaxAway int
	// Parts make it a gang of unlike tasks. Shape, Count, MinCount, Exact and Models must then be empty.
	Parts []Part
	// ReplaceWithin is that of a gang's request. The gang runs on while it lacks a task, and ends no later for that.
	ReplaceWithin time.Duration
	// SaveEvery is that of its request. After an eviction, it runs only for what its last save has left of Runs.
	SaveEvery time.Duration
	// Guaranteed sets [allocator.Request.Protected], so that it starts only within its role's guarantee.
	// Protected alone protects a task wherever it has started.
	Guaranteed bool
	// Booking is that of its request. Give the [allocator.Booking] to [Cluster.Apply] before the task arrives.
	Booking allocator.BookingID
}

// Part is an [allocator.Part], written as a [Task] is.
type Part struct {
	Name                 string
	Shape, Exact, Models string
	Count, MinCount      int
	Constraints          domain.Constraints
	Rules                []domain.Rule
}

// Greedy launches as many tasks of a shape as each offer holds. They never end.
func Greedy(shape string) Script { return Endless(Task{Shape: shape}) }

// Endless is [Greedy] for tasks that have a run time, or any other field of [Task].
// Each launch puts another such task in line.
func Endless(task Task) Script { return Script{tasks: []Task{task}, endless: true} }

// Tasks launches a list of tasks: of those that have arrived, the first in line that fit. It
// suppresses offers while none waits, and revives them when one does.
func Tasks(tasks ...Task) Script { return Script{tasks: slices.Clone(tasks), polite: true} }

// Idle declines every offer, and never suppresses.
func Idle() Script { return Script{} }

// Hoarding keeps every offer, and never answers.
func Hoarding() Script { return Answering(func(allocator.Offer) {}) }

// Answering leaves each offer to a function, which may answer through [Cluster.Apply].
func Answering(answer func(allocator.Offer)) Script { return Script{answer: answer} }

// PerOffer returns the script with at most n launches from one offer. Fair order is
// decided offer by offer, so with 1 frameworks share an agent task by task.
func (s Script) PerOffer(n int) Script {
	s.perOffer = &n
	return s
}

// Refusing returns the script with one refusal for all of its answers. Otherwise it accepts with
// [allocator.NoFilter], and declines for a day what none of its tasks fits, or for five seconds if it is [Idle].
func (s Script) Refusing(refusal allocator.Refusal) Script {
	s.refusal = &refusal
	return s
}

// Obeying returns the script with placement rules for all of its tasks. The framework must work on request.
func (s Script) Obeying(rules ...domain.Rule) Script {
	s.rules = slices.Clone(rules)
	return s
}

func (s Script) mostPerOffer() int {
	if s.perOffer == nil {
		return maxTasks
	}
	return min(*s.perOffer, maxTasks)
}

// declining is long if there are tasks, as what fits none of them stays useless until another arrives and revives.
func (s Script) declining() allocator.Refusal {
	if len(s.tasks) == 0 {
		return s.refusalOr(allocator.DefaultRefusal)
	}
	return s.refusalOr(allocator.RefuseFor(24 * time.Hour))
}

func (s Script) refusalOr(otherwise allocator.Refusal) allocator.Refusal {
	if s.refusal != nil {
		return *s.refusal
	}
	return otherwise
}
