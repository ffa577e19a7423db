package allocator

import (
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/check"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/list"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// RequestID names a request, among those of one framework.
type RequestID string

// Request says what tasks a framework with [Framework.OnRequest] needs room for.
// It is also the event of [Allocator.Request].
type Request struct {
	ID        RequestID
	Framework FrameworkID
	// Role may be left empty if the framework has only one.
	Role string
	// Shape is what each task needs. For ranges and sets it gives a count.
	// Of a scalar that consists of devices, a task gets whole ones or a fraction of one.
	Shape resources.Quantities
	// Models, if it lists any, are those that the task's devices may be of. It then runs only where it gets a device.
	Models []string
	// Exact is particular ports, set members and existing volumes that each task needs, on top of Shape. A member
	// that it gives as unreserved may also be found reserved to the role. A volume is given as its agent has it.
	Exact resources.Resources
	// Count is the number of tasks, at most a million. Zero means one.
	Count int
	// Constraints narrow the agents, on top of the framework's own.
	Constraints domain.Constraints
	// Gang has all tasks offered in one cycle, or none. If one of its offers ends
	// before any task is launched, the others are rescinded. See [Allocator.AcceptAll].
	// Unless it has a MaxAway, it is evicted whole: its launches form a group with the request's id as its name.
	Gang bool
	// Revocable lets the tasks use revocable resources, if the framework has that capability. Under [Config.LendIdle]
	// they may also use what is idle of other roles' guarantees and reservations. In return an owner may have
	// any of them ended at any age, whenever their role is above its guarantee: see [Allocation.Recallable].
	Revocable bool
	// Priority orders the framework's requests in a role, highest first. It counts against other
	// roles only within one of [Config.PriorityScopes]. A launch that sets no priority of its own takes it.
	Priority int
	// TimeLimit, if above zero, is the longest that each task runs. The tasks may then use room that is
	// held for another, if they end in time. A launch that sets no limit of its own takes it.
	// For an elastic gang it is the whole job's: a task that joins later gets what is left of it.
	TimeLimit time.Duration
	// MinCount, if above zero, makes a gang elastic. It starts once that many tasks fit, and grows to Count
	// as room comes that the framework's other requests leave. It shrinks to MinCount before it is evicted whole,
	// and under [Config.PreemptForPriority] does so even for a request of its own role and priority.
	// Its launches form a group with the request's id as its name. To grow again later, request the missing tasks with the same id.
	MinCount int
	// Kind, under [ShortestFirst], tells apart work that runs for different times, such as by its user or its program.
	// Requests are alike if they have the same framework, role, Kind and TimeLimit.
	Kind string
	// Rules, of which there may be 16, say where the tasks go, relative to the others of their set or to another set.
	// They bind only this request. Several tasks that are to be together must be a Gang.
	Rules []domain.Rule
	// Set names the framework's tasks that these belong with, such as the replicas of one service. It counts those that
	// run already, from any request or claim. If it is empty and there are Rules or a MaxAway, it is the request's id.
	Set string
	// MaxAway, if above zero, is the most tasks of the set that drains and evictions let be away at once.
	// Only a guarantee or a reservation takes more, and only if no other victims would do. A task is away
	// from its recall until another of the set is launched, and so is each that waits. See [Allocator.Drain].
	MaxAway int
	// AwaitsReady has each task count as away after its launch too, until [Allocator.ReportReady] is called for it.
	AwaitsReady bool
	// SaveEvery, if above zero, says that each task saves its work after every such stretch of it. An eviction then loses
	// only what has been done since, and under [Batch] the task may be [Displaced]. See also [Allocator.ReportSave].
	SaveEvery time.Duration
	// RestartCost is how long a task that has been interrupted runs before it makes progress again.
	RestartCost time.Duration
	// Parts, of which there may be 16, make it a gang of unlike tasks, such as a launcher and its workers. They start
	// together or not at all. Shape, Models, Exact, Count and MinCount must then be empty, as each part has its own.
	// Constraints and Rules bind the tasks of all parts, as one set.
	Parts []Part
	// ReplaceWithin, if above zero, lets a gang outlive the loss of a task: to a failure, a drain or [Release.Lost].
	// The rest run on, and the allocator requests a replacement under the gang's id, ahead of all that waits.
	// If none is launched in that time, the rest are recalled as [NotReplaced]. An eviction still takes the gang whole.
	ReplaceWithin time.Duration
	// Protected says that its tasks cannot be evicted: each launch is [Launch.Protected]. They then start only
	// within what other protected tasks leave of their role's guarantee. It cannot be set with Revocable.
	Protected bool
	// Booking, if set, names one of its role's. Its tasks then start in that alone, are not evicted while it lasts, and never borrow.
	Booking BookingID
}

// Part is the like tasks of a gang that has unlike ones. Its fields mean what those of a [Request] do.
type Part struct {
	// Name is required. Placements and allocations have it as their Part.
	Name   string
	Shape  resources.Quantities
	Models []string
	Exact  resources.Resources
	Count  int
	// MinCount, if above zero, lets the gang start and go on with that many of the part's tasks. Parts grow in the
	// order in which they are given. To grow again later, request the parts that lack tasks, with the same id.
	MinCount int
	// Constraints and Rules bind its tasks alone, on top of the request's.
	Constraints domain.Constraints
	Rules       []domain.Rule
}

// Request asks for offers that fit some tasks. A task is done with once an accept launches
// something in its placement. If its offer ends any other way, it waits again in its old place.
//
// A request with an id in use replaces the earlier one. It keeps its age unless its tasks are larger or may run longer.
// If it differs only in Priority or Count, it also keeps the room that is held for it.
//
// A job that was evicted, drained or lost, and is requested again under its id, keeps its age and the service that it has had.
//
// If others are served ahead of a request because it does not fit, room is held for it as tasks end.
func (a *Allocator) Request(request Request) error { return commit(a, request) }

func (e Request) apply(s *state) error {
	st, err := s.findSeat(e.Framework, e.Role)
	if err != nil {
		return err
	}
	spec := e.spec()
	if err := s.checkBooking(&spec, st); err != nil {
		return err
	}
	return s.Planner.Submit(&spec, st)
}

// Validate returns the error that any allocator would give for the request, were it the first of its job.
// It needs the Role, and does not look at the Framework.
func (e Request) Validate() error {
	if err := check.Role(e.Role); err != nil {
		return err
	}
	spec := e.spec()
	return spec.Validate(e.Role)
}

func (e *Request) spec() job.Spec {
	return job.Spec{ID: string(e.ID), Template: job.Template{
		Only:  job.Part{Shape: e.Shape, Models: e.Models, Exact: e.Exact},
		Parts: list.Mapped(e.Parts, func(p Part) job.Part { return job.Part(p) }), Count: e.Count,
		Constraints: e.Constraints, Gang: e.Gang, Revocable: e.Revocable, Protected: e.Protected,
		Kind: e.Kind, Rules: e.Rules,
		Terms: books.Terms{
			Priority: e.Priority, TimeLimit: e.TimeLimit, MinCount: e.MinCount, Set: e.Set, MaxAway: e.MaxAway,
			SaveEvery: e.SaveEvery, RestartCost: e.RestartCost, ReplaceWithin: e.ReplaceWithin, AwaitsReady: e.AwaitsReady,
			Booking: string(e.Booking),
		},
	}}
}

// CancelRequest is the event of [Allocator.CancelRequest].
type CancelRequest struct {
	Framework FrameworkID
	Request   RequestID
}

// CancelRequest withdraws the waiting tasks of a request. Offers already made for it stay.
func (a *Allocator) CancelRequest(framework FrameworkID, id RequestID) error {
	return commit(a, CancelRequest{framework, id})
}

func (e CancelRequest) apply(s *state) error {
	r, err := s.findRequest(e.Framework, e.Request)
	if err == nil {
		s.Planner.Withdraw(r)
	}
	return err
}

func (e Request) clone() Event {
	e.Models = slices.Clone(e.Models)
	e.Rules = slices.Clone(e.Rules)
	e.Parts = list.Mapped(e.Parts, func(p Part) Part {
		p.Models, p.Rules = slices.Clone(p.Models), slices.Clone(p.Rules)
		return p
	})
	return e
}

// showRequest returns a request as it was made.
func showRequest(r *job.Request) Request {
	spec := r.Spec().AsGiven()
	return Request{
		ID: RequestID(r.ID), Framework: FrameworkID(r.Seat.Framework.ID), Role: r.Role().Name, Count: spec.Count,
		Shape: spec.Only.Shape, Models: spec.Only.Models, Exact: spec.Only.Exact, Constraints: r.Constraints,
		Parts: list.Mapped(spec.Parts, func(p job.Part) Part { return Part(p) }),
		Gang:  r.Gang, Revocable: r.Revocable, Protected: r.Protected, Kind: r.Kind, Rules: spec.Rules,
		Priority: r.Priority, TimeLimit: r.TimeLimit, MinCount: spec.MinCount, Set: r.Set, MaxAway: r.MaxAway,
		SaveEvery: r.SaveEvery, RestartCost: r.RestartCost, ReplaceWithin: r.ReplaceWithin, AwaitsReady: r.AwaitsReady,
		Booking: BookingID(r.Booking),
	}
}

// showWaiting returns it with the tasks that wait as its counts, and without the parts that have none.
func showWaiting(r *job.Request) Request {
	shown := showRequest(r)
	if !r.HasParts() {
		shown.Count = r.Waiting()
	}
	for i := range shown.Parts {
		shown.Parts[i].Count = r.WaitingOf(shown.Parts[i].Name)
	}
	shown.Parts = slices.DeleteFunc(shown.Parts, func(p Part) bool { return p.Count == 0 })
	return shown
}

func (s *state) findRequest(framework FrameworkID, id RequestID) (*job.Request, error) {
	return s.Requests.Find(string(framework), string(id))
}
