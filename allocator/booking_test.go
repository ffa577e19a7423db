package allocator_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

// bookingOf is for role f, and lasts an hour.
func bookingOf(id allocator.BookingID, count int, shape string, start time.Duration) allocator.Booking {
	return allocator.Booking{ID: id, Role: "f", Count: count, Shape: qty(shape), Start: start, Duration: time.Hour}
}

// refusesBooking takes an earliest start of zero for none.
func (r *rig) refusesBooking(b allocator.Booking, obstacle allocator.Obstacle, earliest time.Duration) {
	r.t.Helper()
	before := r.Bookings()
	var refused *allocator.BookingError
	require.ErrorAs(r.t, r.Book(b), &refused)
	require.ErrorIs(r.t, refused, allocator.ErrUnavailable)
	assert.Equal(r.t, obstacle, refused.Reason.Obstacle, refused.Error())
	assert.Equal(r.t, earliest, refused.Earliest)
	assert.Equal(r.t, earliest > 0, refused.HasEarliest)
	assert.Equal(r.t, before, r.Bookings())
}

func TestABookingStartsOnTimeAndLosesLeastWork(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 3, "gpus:8", "f", "g")
	r.ok(r.Book(bookingOf("demo", 2, "gpus:8", 10*time.Hour)))
	r.runJob("old", "gpus:8", job{Framework: "g"})
	r.after(8 * time.Hour)
	r.runJob("young", "gpus:8", job{Framework: "g"})
	r.runJob("in-time", "gpus:8", job{Framework: "g", TimeLimit: 2 * time.Hour})
	r.send("run", "gpus:8", job{Count: 2, Gang: true, Booking: "demo"})
	r.starts("")
	assert.Equal(t, `its booking "demo" starts at 10h0m0s`, r.Waiting()[0].Reason.Text)
	assert.Equal(t, 10*time.Hour, r.Waiting()[0].Start)

	r.after(2*time.Hour - 5*time.Minute - 1)
	r.hasRecalledNone()
	r.restored()
	r.after(1)
	r.hasRecalled("young/0", allocator.Booked)
	r.finishRecalled()
	r.send("young", "gpus:8", job{Framework: "g", Revocable: true})
	r.send("brief", "gpus:8", job{Framework: "g", TimeLimit: 5 * time.Minute})
	r.starts("brief/0")
	r.restored()
	r.after(5 * time.Minute)
	r.finish("brief/0", "in-time/0")
	r.starts("run/0 run/1")
	r.is("gpus:16", r.role("f").Consumed)

	// Nothing takes its tasks while it lasts, and they run on when it ends.
	r.after(59 * time.Minute)
	r.hasRecalledNone()
	r.after(time.Minute)
	assert.Empty(t, r.Bookings())
	assert.True(t, r.isRunning("run/0"))
}

func TestABookingIsRefusedWithTheReasonAndTheEarliestStart(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f", "g")
	r.refusesBooking(bookingOf("b", 3, "gpus:8", time.Hour), allocator.Impossible, 0)
	r.ok(r.Book(bookingOf("first", 1, "gpus:8", time.Hour)))
	r.refusesBooking(bookingOf("b", 2, "gpus:8", time.Hour), allocator.HeldForBooking, 2*time.Hour)
	r.window("a1", 2*time.Hour, 3*time.Hour)
	r.refusesBooking(bookingOf("b", 2, "gpus:8", time.Hour), allocator.HeldForBooking, 5*time.Hour)
	r.refusesBooking(bookingOf("first", 2, "gpus:8", 90*time.Minute), allocator.HeldForBooking, 5*time.Hour)

	r.quota("f", "", "gpus:12")
	r.refusesBooking(bookingOf("b", 1, "gpus:8", time.Hour), allocator.AtLimit, 2*time.Hour)
	r.quota("f", "", "")
	r.quota("g", "gpus:8", "")
	r.refusesBooking(bookingOf("b", 1, "gpus:1", time.Hour), allocator.HeldForGuarantee, 2*time.Hour)
	own := bookingOf("b", 1, "gpus:8", time.Hour)
	own.Role = "g"
	r.ok(r.Book(own))
}

func TestABookingAtShortNoticeEvictsNobody(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f", "g")
	r.runJob("other", "gpus:8", job{Framework: "g"})
	r.refusesBooking(bookingOf("b", 2, "gpus:8", 0), allocator.HeldForBooking, 5*time.Minute)
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", 0)))
	r.runJob("now", "gpus:8", job{Booking: "b"})
	r.hasRecalledNone()
}

func TestOnlyWhatCanGoInTimeUsesBookedRoom(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	r.quota("f", "gpus:8", "")
	r.ok(r.Book(bookingOf("b", 1, "gpus:6", 2*time.Hour)))
	r.send("endless", "gpus:4", job{Protected: true})
	r.starts("")
	assert.Equal(t, allocator.HeldForBooking, r.Waiting()[0].Reason.Obstacle)
	r.runJob("beside", "gpus:2", job{Protected: true})
	r.runJob("brief", "gpus:2", job{Protected: true, TimeLimit: 2 * time.Hour})
	r.runJob("evictable", "gpus:4", job{})
}

func TestIdleBookedRoomIsLentAndComesBack(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f", "g")
	r.ok(r.Book(bookingOf("b", 2, "gpus:8", 0)))
	r.send("firm", "gpus:4", job{Framework: "g"})
	r.send("loan", "gpus:4", job{Framework: "g", Count: 4, Revocable: true})
	r.starts("")
	r.after(5 * time.Minute)
	r.ok(r.CancelRequest("g", "firm"))
	r.starts("loan/0 loan/1 loan/2 loan/3")
	r.restored()
	r.send("run", "gpus:4", job{Booking: "b"})
	require.Equal(t, 1, r.finishRecalled())
	r.send("loan", "gpus:4", job{Framework: "g", Revocable: true})
	r.starts("run/0")
}

func TestABookingKeepsItsRolesLimitFree(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f")
	r.quota("f", "", "gpus:8")
	r.runJob("own", "gpus:8", job{})
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", time.Hour)))
	r.after(55 * time.Minute)
	require.Equal(t, 1, r.finishRecalled())
	r.send("own", "gpus:8", job{})
	r.starts("")
	r.after(5 * time.Minute)
	r.runJob("run", "gpus:8", job{Booking: "b"})
}

func TestABookingMovesWhenAnAgentFailsAndTheHostHearsIfItCannot(t *testing.T) {
	config, told := allocator.Batch(), []bool(nil)
	config.OnBooking = func(b allocator.BookingStatus) { told = append(told, b.Short) }
	r := queueOn(t, config, 0, "", "f")
	for id, rack := range map[allocator.AgentID]string{"a0": "r0", "a1": "r0", "b0": "r1", "b1": "r1"} {
		r.agentInRack(id, rack, "gpus:8")
	}
	b := bookingOf("b", 2, "gpus:8", time.Hour)
	b.Rules = []domain.Rule{inOneRack}
	r.ok(r.Book(b))
	r.ok(r.RemoveAgent("a0"))
	assert.Contains(t, r.Bookings()[0].Room, allocator.AgentID("b0"))
	assert.Empty(t, told)

	r.ok(r.RemoveAgent("b1"))
	r.restored()
	assert.Len(t, r.Bookings()[0].Room, 1)
	r.agentInRack("a2", "r0", "gpus:8")
	assert.Contains(t, r.Bookings()[0].Room, allocator.AgentID("a1"))
	assert.Equal(t, []bool{true, false}, told)
}

func TestTheRequestsOfACancelledBookingWaitAsAnyOthers(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f", "g")
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", time.Hour)))
	r.refusesEvent(allocator.ErrUnknownBooking, `"typo"`, job{ID: "j", Framework: "f", Shape: qty("gpus:1"), Booking: "typo"})
	r.refusesEvent(allocator.ErrUnknownBooking, `role "g"`, job{ID: "j", Framework: "g", Shape: qty("gpus:1"), Booking: "b"})
	r.send("j", "gpus:1", job{Booking: "b"})
	r.starts("")
	r.ok(r.CancelBooking("b"))
	r.starts("j/0")
	r.refusesEvent(allocator.ErrUnknownBooking, `"b"`, allocator.CancelBooking{Booking: "b"})
}

func TestBadBookingsAreRefusedByName(t *testing.T) {
	for mention, spoil := range map[string]func(*allocator.Booking){
		"empty shape":     func(b *allocator.Booking) { b.Shape = qty("") },
		"needs a Durati":  func(b *allocator.Booking) { b.Duration = 0 },
		"negative Start":  func(b *allocator.Booking) { b.Notice = -1 },
		"it is 1h0m0s al": func(b *allocator.Booking) { b.Start = time.Minute },
		"names a set":     func(b *allocator.Booking) { b.Rules = []domain.Rule{{Kind: domain.With, Set: "db"}} },
		"role":            func(b *allocator.Booking) { b.Role = "" },
	} {
		r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
		r.after(time.Hour)
		b := bookingOf("b", 1, "gpus:8", 2*time.Hour)
		spoil(&b)
		r.refusesEvent(allocator.ErrInvalid, mention, b)
	}
}

func TestAVictimHasTheNoticeToLeaveInBeforeAnotherGoes(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f", "g")
	r.runJob("other", "gpus:4", job{Framework: "g", Count: 2})
	b := bookingOf("b", 1, "gpus:4", 3*time.Hour)
	b.Notice = 3 * time.Hour
	r.ok(r.Book(b))
	recalled := func() int {
		return len(slices.DeleteFunc(r.Allocations(allocator.Selector{}), func(al allocator.Allocation) bool { return al.Recalled == 0 }))
	}
	r.after(175*time.Minute - 1)
	assert.Equal(t, 1, recalled())
	r.after(1)
	assert.Equal(t, 2, recalled())
}

func TestABookingWithRulesFindsRoomBeyondTheFirstAgents(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 100, "gpus:1", "f")
	r.agent("z0", "gpus:2")
	r.agent("z1", "gpus:2")
	b := bookingOf("b", 3, "gpus:2", time.Hour)
	b.Rules = []domain.Rule{{Kind: domain.AtMost, Count: 1}}
	r.refusesBooking(b, allocator.Impossible, 0)
	b.Count = 2
	r.ok(r.Book(b))
	assert.Len(t, r.Bookings()[0].Room, 2)
}

func TestABookingMovesToTheOnlyAgentThatIsLeft(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f")
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", time.Hour)))
	r.ok(r.RemoveAgent("a0"))
	assert.Contains(t, r.Bookings()[0].Room, allocator.AgentID("a1"))
}
