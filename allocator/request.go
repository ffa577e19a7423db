package allocator

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// RequestID names a request, among those of one framework.
type RequestID string

// maxRequestCount is the most tasks in one request.
const maxRequestCount = 1_000_000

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
	// Under automatic preemption, unless it has a MaxAway, its launches form a group with the request's id as its name.
	Gang bool
	// Revocable lets the tasks use revocable resources, if the framework has that capability. Under [Config.LendIdle]
	// they may also use what is idle of other roles' guarantees and reservations. In return an owner may have
	// any of them ended at any age, whenever their role is above its guarantee: see [Allocation.Recallable].
	Revocable bool
	// Priority orders the framework's requests in a role, highest first. It counts for nothing
	// against other roles. A launch that sets no priority of its own takes it.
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
	// MaxAway, if above zero, is the most tasks of the set that a drain lets be away at once. A task is away
	// from its recall until another of the set is launched, and so is each that waits. See [Allocator.Drain].
	MaxAway int
}

// Request asks for offers that fit some tasks. A task is done with once an accept launches
// something in its placement. If its offer ends any other way, it waits again in its old place.
//
// A request with an id in use replaces the earlier one. If it differs only in
// Priority or Count, it keeps its age, and the room that is held for it.
//
// If others are served ahead of a request because it does not fit, room is held for it as tasks end.
func (a *Allocator) Request(request Request) error { return commit(a, request) }

func (e Request) apply(s *state) error {
	st, err := s.findSeat(e.Framework, e.Role)
	if err != nil {
		return err
	}
	if err := e.validate(st); err != nil {
		return err
	}
	e.Role = st.role.name
	e.Count = max(e.Count, 1)
	e.takeIn()
	if e.MinCount > e.Count && !st.framework.runsGang(e.ID) {
		return invalidf("request", "%q has a MinCount of %d, which is above its Count of %d", e.ID, e.MinCount, e.Count)
	}
	s.proveByRequest(st.role)
	s.planner.submit(e, st)
	return nil
}

func (e Request) validate(st *seat) error {
	if err := checkID("request", e.ID); err != nil {
		return err
	}
	var problem error
	switch {
	case !st.onRequest:
		problem = fmt.Errorf("framework %q does not have OnRequest set", e.Framework)
	case e.Shape.IsEmpty() && e.Exact.IsEmpty():
		problem = fmt.Errorf("%q has an empty shape", e.ID)
	case e.Count < 0 || e.Count > maxRequestCount:
		problem = fmt.Errorf("%q has a count of %d, which is not from 0 to %d", e.ID, e.Count, maxRequestCount)
	case e.TimeLimit < 0:
		problem = fmt.Errorf("%q has a negative time limit, %v", e.ID, e.TimeLimit)
	case e.MinCount < 0 || e.MinCount > maxRequestCount:
		problem = fmt.Errorf("%q has a MinCount of %d, which is not from 0 to %d", e.ID, e.MinCount, maxRequestCount)
	case e.MinCount > 0 && !e.Gang:
		problem = fmt.Errorf("%q has a MinCount, but is no gang", e.ID)
	default:
		problem = cmp.Or(e.checkTask(st.role.name), checkText(e.Kind), e.checkRules())
	}
	if problem != nil {
		return invalid("request", problem)
	}
	return nil
}

// hasSameTasks reports whether two requests differ at most in their priority and count.
func (e *Request) hasSameTasks(other *Request) bool {
	return e.Role == other.Role && e.hasSameNeeds(other) && e.Constraints.Equal(other.Constraints) &&
		e.Gang == other.Gang && e.Revocable == other.Revocable && e.TimeLimit == other.TimeLimit &&
		e.MinCount == other.MinCount && e.Kind == other.Kind && e.Set == other.Set && e.MaxAway == other.MaxAway && slices.Equal(e.Rules, other.Rules)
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
		s.planner.countAway(r.set, -r.Waiting())
		s.planner.cancel(r)
		s.planner.forgetChurn()
	}
	return err
}

func (s *state) findRequest(framework FrameworkID, id RequestID) (*request, error) {
	fw, err := s.findFramework(framework)
	if err != nil {
		return nil, err
	}
	if r := fw.requests.Get(id); r != nil {
		return r, nil
	}
	return nil, fmt.Errorf("%w %.80q of framework %q", ErrUnknownRequest, id, fw.id)
}
