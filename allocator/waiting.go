package allocator

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/deadline"
	"github.com/allot/allot/allocator/internal/job"
)

// WaitingRequest is a request with tasks that wait, as [Allocator.Waiting] lists it.
type WaitingRequest struct {
	Framework FrameworkID
	Role      string
	Request   RequestID
	// Tasks is how many wait. Since is when their wait began, on the allocator's clock.
	Tasks int
	Since time.Duration
	// Reason is the main one why it waits. It lists no agents. Its Obstacle is zero if the request waits only for a cycle.
	Reason Reason
	// Place, Start and HasStart are as in an [Explanation] of the request.
	Place    int
	Start    time.Duration
	HasStart bool
}

// Waiting lists the requests with tasks that wait, and changes nothing. Those of one framework in one role are
// together, by place. These lines are in fair order, and those of frameworks that are deactivated or suppressed
// come last.
//
// Other calls may come in between, so that none waits for long. Each entry then rests on moments during the call.
// An allocator that has halted lists none.
func (a *Allocator) Waiting() []WaitingRequest {
	seats, d := a.beginDiagnosis()
	lines := describeAll(a, seats, func(st *books.Seat) ([]inLine, bool) { return d.lineOf(st), true })
	left := slices.Concat(lines...)
	listing := slices.Grow([]WaitingRequest(nil), len(left))
	// One request may take as long as a stretch should, so this looks at the time more often than describeAll does.
	stretch := func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		for began := time.Now(); len(left) > 0 && time.Since(began) <= longestStretch; left = left[1:] {
			if left[0].request.Waiting() > 0 && a.halt.err() == nil {
				listing = append(listing, d.describe(left[0]))
			}
		}
	}
	for stretch(); len(left) > 0; stretch() {
		runtime.Gosched()
	}
	return listing
}

// beginDiagnosis takes the lock. It returns no seats once the allocator has halted, as its order cannot be trusted.
func (a *Allocator) beginDiagnosis() ([]*books.Seat, *diagnosis) {
	s := a.read()
	defer a.mu.Unlock()
	if a.halt.err() != nil {
		return nil, nil
	}
	return s.seatsWithRequests(), newDiagnosis(s)
}

// inLine is a request with its place.
type inLine struct {
	request *job.Request
	place   int
}

// seatsWithRequests returns those that are in line, and then by name those that are not listening.
func (s *state) seatsWithRequests() []*books.Seat {
	var deaf []*books.Seat
	for fw := range s.Books.Frameworks.Values() {
		for st := range fw.Seats() {
			if st.Subscription().OnRequest && !st.WouldListen() {
				deaf = append(deaf, st)
			}
		}
	}
	slices.SortFunc(deaf, func(a, b *books.Seat) int {
		return cmp.Or(cmp.Compare(a.Role.Name, b.Role.Name), cmp.Compare(a.Framework.ID, b.Framework.ID))
	})
	return append(s.Planner.Lines.Seats(), deaf...)
}

// lineOf returns a seat's requests in its own order, whether or not it listens.
func (s *state) lineOf(st *books.Seat) (line []inLine) {
	requests := slices.Collect(s.Planner.Lines.Waiting(st))
	if !st.WouldListen() {
		requests = slices.SortedFunc(s.Requests.OfSeat(st), func(a, b *job.Request) int {
			if a.IsAheadOf(b) {
				return -1
			}
			return +1
		})
	}
	for i, r := range requests {
		line = append(line, inLine{r, i + 1})
	}
	return line
}

func (d *diagnosis) describe(w inLine) WaitingRequest {
	r := w.request
	described := WaitingRequest{
		Framework: FrameworkID(r.Seat.Framework.ID), Role: r.Role().Name, Request: RequestID(r.ID),
		Tasks: r.Waiting(), Since: r.Queued,
	}
	if reason, isUnheard := d.whyUnheard(r); isUnheard {
		described.Reason = reason
		return described
	}
	kind := d.forecast.KindOf(r)
	described.Place = w.place
	if start := d.forecast.StartOf(r, kind); start != deadline.Never {
		described.Start, described.HasStart = start, true
	}
	described.Reason = d.mainReason(&described, r, kind)
	return described
}
