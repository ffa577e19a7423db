package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
)

func TestOnlyARequestThatNamedABookingMayNameItOnceItIsGone(t *testing.T) {
	r := newRig(t, allocator.Config{})
	r.agent("a", "cpus:1")
	r.requester("f", "r")
	r.ok(r.Book(allocator.Booking{ID: "b", Role: "r", Shape: qty("cpus:1"), Start: time.Hour, Duration: time.Hour}))
	request := allocator.Request{ID: "j", Framework: "f", Role: "r", Shape: qty("cpus:1"), Booking: "b"}
	r.ok(r.Request(request))
	status, err := r.Booking("b")
	r.ok(err)
	assert.Equal(t, r.Bookings()[0], status)

	r.ok(r.CancelBooking("b"))
	_, err = r.Booking("b")
	assert.ErrorIs(t, err, allocator.ErrUnknownBooking)
	r.ok(r.Request(request))
	request.Booking = "typo"
	r.refusesEvent(allocator.ErrUnknownBooking, "typo", request)
}
