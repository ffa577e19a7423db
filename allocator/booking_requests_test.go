package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
)

func TestARequestThatOutlastsItsBookingMayBorrow(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"it ends":         func(r *rig) { r.after(2 * time.Hour) },
		"it is cancelled": func(r *rig) { r.ok(r.CancelBooking("small")) },
	} {
		t.Run(name, func(t *testing.T) {
			r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f", "g")
			r.ok(r.Apply(allocator.SetQuota{Quotas: []quota.Quota{quotaFor("g", "gpus:6", "")}}))
			r.ok(r.Book(bookingOf("small", 1, "gpus:2", time.Hour)))
			r.send("large", "gpus:4", job{Booking: "small", Revocable: true})
			r.starts("")
			r.restored()
			end(r)
			r.starts("large/0")
			assert.True(t, r.task("large/0").Recallable)
		})
	}
}

func TestExplainHasTheOpeningsOfABookingOnTheirAgentsAlone(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f")
	r.ok(r.Book(bookingOf("now", 1, "gpus:8", 0)))
	r.send("first", "gpus:9", job{Priority: 1})
	r.send("run", "gpus:8", job{Booking: "now"})
	for _, ag := range r.Agents() {
		why, err := r.Explain(allocator.Question{Framework: "f", Agent: ag.ID})
		require.NoError(t, err)
		if _, isBooked := r.Bookings()[0].Room[ag.ID]; isBooked {
			want := allocator.Opening{Role: "f", Agent: ag.ID, Resources: res("gpus:8"), Request: "run"}
			assert.Equal(t, []allocator.Opening{want}, why.Openings)
			assert.False(t, why.Has(allocator.HeldForBooking), why)
		} else {
			assert.Empty(t, why.Openings)
		}
	}
}

func TestABookingRecallsNobodyForARequestThatIsAtItsOwnLimit(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "g")
	r.requester("f", "f/ann")
	r.quota("f/ann", "", "gpus:8")
	r.runJob("own", "gpus:8", job{})
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", 0)))
	r.after(5 * time.Minute)
	r.runJob("loan", "gpus:4", job{Framework: "g", Count: 2, Revocable: true})
	r.send("run", "gpus:4", job{Booking: "b", Count: 2})
	r.starts("")
	r.hasRecalledNone()

	r.quota("f/ann", "", "gpus:12")
	require.Equal(t, 1, r.finishRecalled())
	r.starts("run/0")
	r.restored()
	r.finish("own/0")
	require.Equal(t, 1, r.finishRecalled())
	r.starts("run/1")
}
