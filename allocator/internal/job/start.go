package job

import (
	"iter"
	"slices"
	"strconv"

	"github.com/allot/allot/allocator/internal/amounts"
	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/obstacle"
	"github.com/allot/allot/allocator/internal/place"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/vector"
	"github.com/allot/allot/resources"
)

// This file says what a request's next start is made of.

// Tasks are the like tasks of a start. Only the start of a gang with parts has more than one kind.
type Tasks struct {
	*Part
	// AtOnce is how many of them the start has.
	AtOnce int
	// Size is the digest of one.
	Size    *place.Size
	request *Request
}

// partProgress is how far a named part has got. The job has the sums.
type partProgress struct {
	waiting, offered int
	size             place.Size
}

// Next yields the tasks of its next start, those with the least choice first.
func (r *Request) Next(yield func(Tasks) bool) {
	if !r.HasParts() {
		yield(r.Lead())
		return
	}
	for _, i := range r.inFitOrder {
		if tasks := r.tasksOf(i); tasks.AtOnce > 0 && !yield(tasks) {
			return
		}
	}
}

// Lead returns the first of those. Whatever rules them out rules the start out, so the indexes go by them.
func (r *Request) Lead() Tasks {
	if !r.HasParts() {
		return Tasks{&r.Only, r.AtOnce(), &r.size, r}
	}
	for _, i := range r.inFitOrder {
		if tasks := r.tasksOf(i); tasks.AtOnce > 0 {
			return tasks
		}
	}
	return r.tasksOf(0) // as none waits
}

// TasksOf returns those of a part by its name, which for a request without parts is empty.
func (r *Request) TasksOf(part string) Tasks {
	if i := r.indexOf(part); i >= 0 {
		return r.tasksOf(i)
	}
	return r.Lead()
}

func (r *Request) tasksOf(i int) Tasks {
	part, waiting := &r.Parts[i], r.progress[i].waiting
	tasks := Tasks{part, 0, &r.progress[i].size, r}
	switch {
	case !r.StartsAsGang():
		if part.Name == r.PartInTurn() {
			tasks.AtOnce = 1
		}
	case r.IsElastic():
		tasks.AtOnce = min(part.LeastCount(), waiting)
	case r.expected > 0:
		tasks.AtOnce = part.Count
	default:
		tasks.AtOnce = waiting
	}
	return tasks
}

// PartInTurn is for a request that adds to a gang task by task. It returns the part of
// the oldest loss that waits to be replaced, or else the first with a task waiting. For any other it returns nothing.
func (r *Request) PartInTurn() string {
	if r.StartsAsGang() {
		return ""
	}
	if r.IsReplacing() {
		return r.replacing[0]
	}
	for i := range r.progress {
		if r.progress[i].waiting > 0 {
			return r.Parts[i].Name
		}
	}
	return ""
}

// Starts returns how many times it could be served with what Next says: once for a gang, and otherwise once for each such task.
func (r *Request) Starts() int {
	switch {
	case r.StartsAsGang():
		return min(r.waiting, 1)
	case r.IsReplacing():
		return countOfPart(r.replacing, r.PartInTurn())
	}
	return r.WaitingOf(r.PartInTurn())
}

// MostPlans returns how many starts it may have room kept for: its own, and those that are expected.
func (r *Request) MostPlans() int {
	if r.StartsAsGang() {
		return min(r.waiting+r.expected, 1)
	}
	return r.Starts() + r.expected
}

// WaitingOf returns how many tasks of a part wait. The empty name stands for all.
func (r *Request) WaitingOf(part string) int {
	if i := r.indexOf(part); i >= 0 {
		return r.progress[i].waiting
	}
	return r.waiting
}

func (r *Request) onOfferOf(part string) int {
	if i := r.indexOf(part); i >= 0 {
		return r.progress[i].offered
	}
	return r.offered
}

// AddWaiting changes how many tasks of a part wait.
func (r *Request) AddWaiting(part string, change int) {
	r.countTasks(change, 0)
	if i := r.indexOf(part); i >= 0 {
		r.progress[i].waiting += change
	}
}

// countTasks changes how many of its tasks wait, and how many are on offer. Its set keeps the sums.
func (r *Request) countTasks(waiting, offered int) {
	r.waiting += waiting
	r.offered += offered
	if r.isInItsSet() {
		r.set.countRequested(waiting, offered)
	}
}

// WaitForAll is for a new request.
func (r *Request) WaitForAll() {
	r.countTasks(r.Count-r.waiting, 0)
	for i := range r.progress {
		r.progress[i].waiting = r.Parts[i].Count
	}
}

// WaitForNone is for one that is about to be cancelled.
func (r *Request) WaitForNone() {
	r.countTasks(-r.waiting, 0)
	r.replacing = nil
	for i := range r.progress {
		r.progress[i].waiting = 0
	}
}

// Needs returns what all tasks of its next start need together.
func (r *Request) Needs() resources.Quantities { return r.sum(Tasks.Needs) }

// Charge returns what its next start costs in quota, if it takes no reservations.
func (r *Request) Charge() resources.Quantities { return r.sum(Tasks.Charge) }

// Claim is Charge for asking whether a guarantee covers it, which may depend on the model.
func (r *Request) Claim() resources.Quantities { return r.ClaimIfGiven(resources.Quantities{}) }

// ClaimIfGiven is Claim if the tasks that have a choice of models got that one.
func (r *Request) ClaimIfGiven(model resources.Quantities) resources.Quantities {
	return r.sum(func(t Tasks) resources.Quantities { return t.ClaimIfGiven(model) })
}

func (r *Request) sum(of func(Tasks) resources.Quantities) (sum resources.Quantities) {
	if !r.HasParts() {
		return of(r.Lead())
	}
	for tasks := range r.Next {
		sum = sum.Add(of(tasks))
	}
	return sum
}

// Wanted returns what all its waiting tasks need.
func (r *Request) Wanted() (wanted resources.Quantities) {
	for part := range r.EachPart {
		wanted = wanted.Add(part.Shape.Times(r.WaitingOf(part.Name)))
	}
	return wanted
}

// Allows reports whether the constraints of the request and its seat let it run on an agent. Its parts may have more.
func (r *Request) Allows(ag *books.Agent) bool {
	return r.Seat.Admits(ag) == obstacle.None && (r.Constraints.IsEmpty() || r.Constraints.Allows(*ag.Site()))
}

// IsPartlyServed reports whether it is a gang of parts whose spec no longer says what its next start is.
func (r *Request) IsPartlyServed() bool { return r.HasParts() && (r.hasLaunched || r.offered > 0) }

// hasSameStart is for two requests with the same parts, and the same number of tasks at once.
func (r *Request) hasSameStart(other *Request) bool {
	for i := range r.Parts {
		if r.tasksOf(i).AtOnce != other.tasksOf(i).AtOnce {
			return false
		}
	}
	return true
}

// Task returns what each needs, with or without revocable resources.
func (t Tasks) Task(revocable bool) place.Task {
	all := t.request.all
	return place.Task{
		Part: t.Name, Shape: t.Shape, Exact: t.Exact, Models: t.Models, Last: &all.lastPick,
		Revocable: revocable, Unmixed: revocable && all.books.Settings.StrictOperations,
	}
}

// BorrowingTask is Task with all that each could ever have: others' reservations too, if it is recallable.
func (t Tasks) BorrowingTask(revocable bool) place.Task {
	task := t.Task(revocable)
	if r := t.request; r.IsRecallable() {
		task.Borrower, task.Unmixed = r.Role().Name, r.all.books.Settings.StrictOperations
	}
	return task
}

// TaskLike returns what each needs, if it may have the same kinds of room as a task of another part.
func (t Tasks) TaskLike(other place.Task) place.Task {
	other.Part, other.Shape, other.Exact, other.Models = t.Name, t.Shape, t.Exact, t.Models
	return other
}

// Needs returns what they need together.
func (t Tasks) Needs() resources.Quantities { return t.Shape.Times(t.AtOnce) }

// Charge returns what they cost in quota, if they take no reservations.
func (t Tasks) Charge() resources.Quantities {
	shape := t.Shape
	if !t.Exact.IsEmpty() {
		shape = shape.Sub(t.Exact.Counts()) // none of which is plain
	}
	return t.request.all.books.Totals.ScalarsOf(shape).Times(t.AtOnce)
}

// ClaimIfGiven is that of their request, for them alone.
func (t Tasks) ClaimIfGiven(model resources.Quantities) resources.Quantities {
	if len(t.Models) == 1 {
		model = t.Model()
	}
	return amounts.OfModels(t.Charge(), model)
}

// Model returns something under quota's name for the one model that they take, or else nothing.
func (t Tasks) Model() (model resources.Quantities) {
	if len(t.Models) != 1 {
		return model
	}
	for name := range t.Shape.All() {
		counted := vector.ModelName(name, t.Models[0])
		model = model.With(counted, min(t.request.all.books.Totals.Firm().Get(counted), 1))
	}
	return model
}

// Allows reports whether all constraints let them run on an agent.
func (t Tasks) Allows(ag *books.Agent) bool {
	return t.request.Allows(ag) && (t.Constraints.IsEmpty() || t.Constraints.Allows(*ag.Site()))
}

// AllowsKey is made of all that Allows goes by, other than the agent.
func (t Tasks) AllowsKey() string {
	seat := t.request.Seat.Subscription()
	key := strconv.Itoa(int(seat.Capabilities))
	for _, constraints := range [...]domain.Constraints{seat.Constraints, t.request.Constraints, t.Constraints} {
		if !constraints.IsEmpty() {
			key += strconv.Quote(constraints.String())
		}
	}
	return key
}

// AllowedAmong returns the agents on which a task of need may fit and their constraints hold, in order.
func (t Tasks) AllowedAmong(agents place.Agents[*books.Agent], need *place.Need) (allowed []*books.Agent) {
	return slices.Collect(t.EachAllowed(agents, need))
}

// EachAllowed yields those.
func (t Tasks) EachAllowed(agents place.Agents[*books.Agent], need *place.Need) iter.Seq[*books.Agent] {
	return func(yield func(*books.Agent) bool) {
		agents.Each(need, t.request.all.books.Now(), 0, func(ag *books.Agent) bool { return !t.Allows(ag) || yield(ag) })
	}
}
