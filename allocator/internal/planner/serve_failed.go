package planner

import (
	"slices"

	"github.com/allot/allot/allocator/internal/index"
	"github.com/allot/allot/allocator/internal/job"
	"github.com/allot/allot/allocator/internal/queue"
	"github.com/allot/allot/allocator/internal/timeline"
)

// failedTries is what a round has tried in vain, until something may have got easier.
type failedTries struct {
	plans *timeline.Timeline
	// kinds has a few failures for each of the seats. Those answer for like requests too.
	kinds index.Beside[Failures]
	seats []index.Number
	// noRoomIn is the era in which each request last had no room even at best. Each call of forget begins another.
	noRoomIn index.Beside[uint64]
	era      uint64
}

func (f *failedTries) init(p *Planner) {
	f.plans, f.era = p.Plans, 1
	f.kinds.Follow(&p.books.Roles.Standings)
	f.noRoomIn.Follow(&p.requests.Numbers)
}

func (f *failedTries) add(r *job.Request, how outcome) {
	if how.state == queue.NoRoom {
		*f.noRoomIn.At(r.Number) = f.era
	}
	if f.plans.Has(r) {
		return // it has other room than its like
	}
	failures := f.kinds.At(r.Seat.Number)
	if failures.most == 0 {
		*failures = FailuresToFit(f.plans)
	}
	if len(failures.requests) == 0 {
		f.seats = append(f.seats, r.Seat.Number)
	}
	failures.add(r, how)
}

// foundNoRoom reports whether the request itself has had none, even at best.
func (f *failedTries) foundNoRoom(r *job.Request) bool { return f.noRoomIn.Get(r.Number) == f.era }

// stateOfLike is Failures.Of within the request's seat.
func (f *failedTries) stateOfLike(r *job.Request) (_ queue.State, isKnown bool) {
	return f.kinds.At(r.Seat.Number).Of(r)
}

// beforeChangeOf keeps a request from answering for others once it needs something else.
func (f *failedTries) beforeChangeOf(r *job.Request) {
	if slices.Contains(f.kinds.At(r.Seat.Number).requests, r) {
		f.forget()
	}
}

func (f *failedTries) forget() {
	f.era++
	for _, seat := range f.seats {
		f.kinds.At(seat).Forget()
	}
	f.seats = f.seats[:0]
}

func (f *failedTries) forgetThoseOfQuota() {
	f.seats = slices.DeleteFunc(f.seats, func(seat index.Number) bool {
		failures := f.kinds.At(seat)
		failures.forgetThoseOfQuota()
		return len(failures.requests) == 0
	})
}
