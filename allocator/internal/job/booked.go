package job

import (
	"iter"
	"maps"
	"slices"

	"github.com/allot/allot/allocator/internal/books"
)

// booked has the requests that name a booking, by its id.
type booked struct {
	requests map[string]map[*Request]bool
	// changed are the ids whose requests have changed since they were last taken.
	changed []string
}

func (b *booked) add(r *Request) {
	if r.Booking == "" {
		return
	}
	if b.requests[r.Booking] == nil {
		b.requests[r.Booking] = map[*Request]bool{}
	}
	b.requests[r.Booking][r] = true
}

func (b *booked) remove(r *Request) {
	if r.Booking == "" {
		return
	}
	if delete(b.requests[r.Booking], r); len(b.requests[r.Booking]) == 0 {
		delete(b.requests, r.Booking)
	}
}

// IsBooked reports whether it names a booking that is not over. It then starts in that alone, and does not borrow.
func (r *Request) IsBooked() bool { return r.Booking != "" && r.all.HasBooking(r) }

// EachOfBooking yields the requests that name one, in no fixed order.
func (all *Requests) EachOfBooking(id string) iter.Seq[*Request] {
	return maps.Keys(all.booked.requests[id])
}

// OfBooking returns the same by priority, and then by age.
func (all *Requests) OfBooking(id string) []*Request {
	return slices.SortedFunc(all.EachOfBooking(id), func(a, b *Request) int {
		if a.IsAheadOf(b) {
			return -1
		}
		return +1
	})
}

// NoteChange must follow any change to what waits of a request.
func (all *Requests) NoteChange(r *Request) {
	if r.Booking != "" && !slices.Contains(all.booked.changed, r.Booking) {
		all.booked.changed = append(all.booked.changed, r.Booking)
	}
}

// TakeChangedBookings returns the ids that such requests name, and forgets them.
func (all *Requests) TakeChangedBookings() (ids []string) {
	ids, all.booked.changed = all.booked.changed, nil
	return ids
}

// Resumes reports whether a new request is for a job that has had one before.
func (all *Requests) Resumes(st *books.Seat, id string) bool {
	isRemembered := all.histories.remembered.Get(Name{st.Framework.ID, st.Role.Name, id}) != nil
	return isRemembered || all.Get(st.Framework, id) != nil || st.Framework.Group(id) != nil
}
