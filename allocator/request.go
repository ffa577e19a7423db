package allocator

import (
	"cmp"
	"fmt"
	"slices"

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
	Shape resources.Quantities
	// Count is the number of tasks, at most a million. Zero means one.
	Count int
	// Constraints narrow the agents, on top of the framework's own.
	Constraints domain.Constraints
	// Gang has all tasks offered in one cycle, or none.
	Gang bool
	// Revocable lets the tasks use revocable resources, if the framework has that capability.
	Revocable bool
}

// Placement is the part of an offer that is meant for one task of a request.
type Placement struct {
	Request   RequestID
	Resources resources.Resources
}

// Request asks for offers that fit some tasks, oldest request first. A task is done
// with once an accept launches something in its placement. If its offer ends any
// other way, it waits again. A request with an id in use replaces the earlier one.
//
// If a request does not fit while its framework is below its fair share or its
// role's guarantee, room is held for it as tasks end: see [Config.HoldTimeout].
func (a *Allocator) Request(request Request) error { return commit(a, request) }

func (e Request) apply(s *state) error {
	st, err := s.findSeat(e.Framework, e.Role)
	if err != nil {
		return err
	}
	if err := e.validate(st); err != nil {
		return err
	}
	if old := st.framework.requests[e.ID]; old != nil {
		s.cancel(old)
	}
	st.role.unproven = false
	s.demand.lastSerial++
	e.Count = max(e.Count, 1)
	s.addWaiting(newRequest(e, st, s.demand.lastSerial), e.Count)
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
	case e.Shape.IsEmpty():
		problem = fmt.Errorf("%q has an empty shape", e.ID)
	case e.Count < 0 || e.Count > maxRequestCount:
		problem = fmt.Errorf("%q has a count of %d, which is not from 0 to %d", e.ID, e.Count, maxRequestCount)
	default:
		problem = checkQuantities(e.Shape)
	}
	if problem != nil {
		return invalid("request", problem)
	}
	return nil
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
	fw, err := s.findFramework(e.Framework)
	if err != nil {
		return err
	}
	r := fw.requests[e.Request]
	if r == nil {
		return fmt.Errorf("%w %.80q of framework %q", ErrUnknownRequest, e.Request, fw.id)
	}
	s.cancel(r)
	return nil
}

// request lives until none of its tasks is waiting or on offer.
type request struct {
	Request
	seat             *seat
	serial           uint64 // orders requests by age
	waiting, offered int
	cancelled        bool
	line             *line // while tasks are waiting
}

func newRequest(spec Request, st *seat, serial uint64) *request {
	spec.Role = st.role.name
	r, fw := &request{Request: spec, seat: st, serial: serial}, st.framework
	if fw.requests == nil {
		fw.requests = map[RequestID]*request{}
	}
	fw.requests[r.ID] = r
	return r
}

func (s *state) cancel(r *request) {
	r.cancelled = true
	if r.waiting > 0 {
		s.addWaiting(r, -r.waiting)
	}
	r.forget()
}

func (r *request) forget() {
	fw := r.seat.framework
	delete(fw.requests, r.ID)
	if len(fw.requests) == 0 {
		fw.requests = nil
	}
}

func (s *state) cancelRequests(st *seat) {
	for _, r := range st.framework.requests {
		if r.seat == st {
			s.cancel(r)
		}
	}
}

// placement is a task on offer.
type placement struct {
	request   *request
	resources resources.Resources
	launched  bool
}

// place takes the first task of a line.
func (s *state) place(l *line, r resources.Resources) placement {
	first := l.requests[0]
	first.offered++
	s.endHold(l.hold())
	s.addWaiting(first, -1)
	return placement{request: first, resources: r}
}

// settlePlacement is for a placement whose offer has ended.
func (s *state) settlePlacement(p placement) {
	r := p.request
	r.offered--
	switch {
	case r.cancelled:
	case !p.launched:
		s.addWaiting(r, +1)
	case r.waiting+r.offered == 0:
		r.forget()
	}
}

// markLaunched gives each launch one placement of the offers: the first that contains it, or else the first.
func markLaunched(offers []*offer, launches []draftLaunch) {
	var open []*placement
	for _, o := range offers {
		for i := range o.placements {
			open = append(open, &o.placements[i])
		}
	}
	for _, l := range launches[:min(len(launches), len(open))] {
		i := max(slices.IndexFunc(open, func(p *placement) bool { return p.resources.Contains(l.Resources) }), 0)
		open[i].launched = true
		open = removeAt(open, i)
	}
}

// removeAt is slices.Delete, in constant time for the first element.
func removeAt[T any](list []*T, i int) []*T {
	if i > 0 {
		return slices.Delete(list, i, i+1)
	}
	list[0] = nil
	return list[1:]
}

func bySerial(r *request, serial uint64) int { return cmp.Compare(r.serial, serial) }
