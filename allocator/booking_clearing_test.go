package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

func TestBookingsWhoseNoticesBeginTogetherShareTheirVictims(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:3", "f", "g")
	r.ok(r.Book(bookingOf("one", 1, "gpus:1", time.Hour)))
	r.ok(r.Book(bookingOf("two", 1, "gpus:1", time.Hour)))
	r.runJob("small", "gpus:1", job{Framework: "g"})
	r.runJob("large", "gpus:2", job{Framework: "g"})
	r.after(55 * time.Minute)
	r.hasRecalled("large/0", allocator.Booked)
}

// hungBesideBooking has a booking of all four GPUs that starts now. Two are those of a task that has hung.
func hungBesideBooking(t *testing.T) *rig {
	t.Helper()
	r := queueOn(t, allocator.Batch(), 1, "gpus:4", "f", "g")
	r.runJob("hung", "gpus:2", job{Framework: "g"})
	r.ok(r.Book(bookingOf("first", 1, "gpus:4", time.Hour)))
	r.after(55 * time.Minute)
	r.ok(r.CancelBooking("first"))
	r.after(2 * time.Hour)
	r.runJob("other", "gpus:2", job{Framework: "g"})
	r.ok(r.Book(bookingOf("b", 1, "gpus:4", 3*time.Hour)))
	r.after(5 * time.Minute)
	return r
}

func TestABookingIsClearedAsFarAsAHungTaskAllows(t *testing.T) {
	r := hungBesideBooking(t)
	r.hasRecalled("hung/0 other/0", allocator.Booked)
	r.finish("other/0")
	r.runJob("run", "gpus:2", job{Booking: "b"})
}

func TestABorrowerGoesOnlyForABookedRequestThatFitsBesideAHungTask(t *testing.T) {
	r := hungBesideBooking(t)
	r.finish("other/0")
	r.after(5 * time.Minute)
	r.runJob("loan", "gpus:2", job{Framework: "g", Revocable: true})
	r.send("large", "gpus:4", job{Booking: "b"})
	r.hasRecalled("hung/0", allocator.Booked)
	r.send("small", "gpus:2", job{Booking: "b"})
	r.hasRecalled("hung/0 loan/0", allocator.Booked)
	r.finish("loan/0")
	r.starts("small/0")
}

func TestABookingGetsWhatALoweredLimitLeaves(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f")
	r.runJob("own", "gpus:4", job{})
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", time.Hour)))
	r.quota("f", "", "gpus:4")
	r.after(55 * time.Minute)
	require.Equal(t, 1, r.finishRecalled())
	r.after(5 * time.Minute)
	r.runJob("run", "gpus:4", job{Booking: "b"})
}

func TestReservationsCountAgainstTheLimitOfABooking(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:4", "f")
	r.agent("own", "gpus(f):3")
	r.quota("f", "", "gpus:6")
	r.refusesBooking(bookingOf("b", 1, "gpus:4", time.Hour), allocator.AtLimit, 0)
	r.ok(r.Book(bookingOf("b", 2, "gpus:3", time.Hour)))
	assert.Contains(t, r.Bookings()[0].Room, allocator.AgentID("own"))
	r.after(time.Hour)
	r.runJob("run", "gpus:3", job{Booking: "b", Count: 2})
}

func TestNoOfferInABookingIsTakenBackForAnother(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:4", "f", "g")
	r.ok(r.Book(bookingOf("b", 1, "gpus:4", 0)))
	r.quota("g", "gpus:4", "")
	r.send("owner", "gpus:4", job{Framework: "g"})
	r.starts("")
	r.after(2*time.Minute - time.Second)
	r.send("run", "gpus:4", job{Booking: "b"})
	offers := r.cycle()
	require.Len(t, offers, 1)
	r.after(time.Second)
	assert.Len(t, r.take(offers[0]), 1)
}
