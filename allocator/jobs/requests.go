package jobs

import (
	"errors"
	"slices"

	"github.com/allot/allot/allocator"
)

// A job's request is never adjusted step by step. Whenever the allocator has
// been asked for something other than what the job wants, it is told anew.

func (q *Queue) watchRequest(e *entry) {
	if e.awaitsReplacement() {
		// The allocator asks for that. Whatever else the gang lacks is asked for anew when it has come.
		e.asked, e.askedOf, e.isStale = e.lacking(), e.Framework, true
		return
	}
	if e.asked == 0 {
		e.isStale = false
	}
	if !e.isToRestate && (e.isStale || e.asked != e.wanted(q.now)) {
		e.isToRestate = true
		q.later(func() { q.restate(e) })
	}
}

// restate is the step that makes, replaces or withdraws a job's request.
func (q *Queue) restate(e *entry) {
	var request allocator.Request
	var asked, wanted int
	var askedOf allocator.FrameworkID
	var isStale bool
	q.withLock(func() {
		if e.isToRestate = false; e.awaitsReplacement() {
			return
		}
		asked, askedOf, isStale, wanted = e.asked, e.askedOf, e.isStale, e.wanted(q.now)
		request = e.requestFor(wanted)
		e.asked, e.askedOf, e.isStale = wanted, e.Framework, false
	})
	if asked == wanted && !isStale {
		return
	}
	if asked > 0 && (wanted == 0 || askedOf != request.Framework) {
		_ = q.alloc.CancelRequest(askedOf, request.ID) // it may have gone, as with the last task of an elastic gang
	}
	if wanted > 0 {
		err := q.request(request)
		if errors.Is(err, allocator.ErrUnknownBooking) { // it has ended since the job was submitted
			request.Booking = ""
			err = q.request(request)
		}
		if err != nil {
			q.withLock(func() { q.refused(e, err) })
		}
	}
	if asked > 0 && (wanted < asked || isStale) {
		q.rescindOffers(askedOf, request.ID)
	}
}

func (q *Queue) request(request allocator.Request) error {
	if seat := (seat{request.Framework, request.Role}); !q.seats[seat] {
		if err := q.subscribe(request.Framework, request.Role); err != nil {
			return err
		}
		q.seats[seat] = true
		return q.alloc.Request(request)
	}
	err := q.alloc.Request(request)
	if errors.Is(err, allocator.ErrUnknownFramework) || errors.Is(err, allocator.ErrNotSubscribed) {
		delete(q.seats, seat{request.Framework, request.Role}) // the host has taken it away
		return q.request(request)
	}
	return err
}

// refused is for a job whose request the allocator would not take.
func (q *Queue) refused(e *entry, err error) {
	e.asked = 0
	// A gang cannot grow once it has been recalled whole, which the queue is then about to hear.
	isGrowing := e.isRunning() && !e.isArray()
	if !isGrowing && !errors.Is(err, allocator.ErrHalted) {
		q.conclude(e, Failed, allocator.HostRequest, err.Error())
		q.settle(e)
	}
}

// rescindOffers withdraws those that were made for a request as it was, and are still on their way to the queue.
func (q *Queue) rescindOffers(framework allocator.FrameworkID, id ID) {
	isForJob := func(placed allocator.Placement) bool { return placed.Request == id }
	q.rescind(slices.DeleteFunc(q.alloc.Offers(allocator.Selector{Framework: framework}), func(o allocator.Offer) bool {
		return !slices.ContainsFunc(o.Placements, isForJob)
	}))
}

// rescind has the tasks in offers wait again, in their old places.
func (q *Queue) rescind(offers []allocator.Offer) {
	if len(offers) == 0 {
		return
	}
	ids := make([]allocator.OfferID, len(offers))
	for i, offer := range offers {
		ids[i] = offer.ID
	}
	_ = q.alloc.Rescind(ids...) // it fails only if the allocator has halted
}
