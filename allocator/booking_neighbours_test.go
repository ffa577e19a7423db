package allocator_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

func TestBookingsFollowEachOtherWithNoGap(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f", "g")
	second := bookingOf("second", 1, "gpus:8", time.Hour)
	second.Role = "g"
	r.ok(r.Book(second))
	r.ok(r.Book(bookingOf("first", 1, "gpus:8", 0)))
	r.runJob("in-time", "gpus:4", job{Booking: "first", TimeLimit: time.Hour})
	r.runJob("endless", "gpus:4", job{Booking: "first"})
	r.send("next", "gpus:8", job{Framework: "g", Booking: "second"})

	r.after(55*time.Minute - 1)
	r.hasRecalledNone()
	r.after(1)
	r.hasRecalled("endless/0", allocator.Booked)
	r.finishRecalled()
	r.send("endless", "gpus:4", job{Booking: "first"})
	r.send("brief", "gpus:4", job{Booking: "first", TimeLimit: 5 * time.Minute})
	r.restored()
	r.starts("brief/0")
	r.after(5 * time.Minute)
	r.finish("brief/0", "in-time/0")
	r.starts("next/0")
}

func TestALongNoticeDoesNotReachFarIntoTheBookingBefore(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	r.ok(r.Book(bookingOf("first", 1, "gpus:8", time.Hour)))
	second := bookingOf("second", 1, "gpus:8", 2*time.Hour)
	second.Notice = 20 * time.Minute
	r.refusesBooking(second, allocator.HeldForBooking, 2*time.Hour+15*time.Minute)

	// The first keeps half its time, whatever notice it gave.
	first := bookingOf("first", 1, "gpus:8", time.Hour)
	first.Notice, second.Notice = time.Hour, time.Hour
	r.ok(r.Book(first))
	r.refusesBooking(second, allocator.HeldForBooking, 2*time.Hour+30*time.Minute)
}

func TestBookingsThatFollowEachOtherShareALimit(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f")
	r.quota("f", "", "gpus:8")
	r.ok(r.Book(bookingOf("first", 1, "gpus:8", 0)))
	r.ok(r.Book(bookingOf("second", 1, "gpus:8", time.Hour)))
	r.runJob("one", "gpus:8", job{Booking: "first"})
	r.after(55 * time.Minute)
	require.Equal(t, 1, r.finishRecalled())
	r.send("one", "gpus:8", job{Booking: "first"})
	r.starts("")
	r.after(5 * time.Minute)
	r.runJob("two", "gpus:8", job{Booking: "second"})
}

// protect returns the error of an update that protects a running task.
func (r *rig) protect(id allocator.AllocationID) error {
	r.t.Helper()
	task, err := r.Allocation(id)
	r.ok(err)
	task.Protected = true
	return r.UpdateAllocation(task)
}

func (r *rig) isRefusedForBooking(err error) {
	r.t.Helper()
	var refused *allocator.BookingError
	require.ErrorAs(r.t, err, &refused)
	assert.Equal(r.t, "b", refused.Reason.Name)
	for _, b := range r.Bookings() {
		assert.False(r.t, b.Short)
	}
}

func TestNoTaskIsProtectedInTheWayOfABooking(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f")
	r.runJob("x", "gpus:8", job{})
	r.runJob("y", "gpus:8", job{})
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", time.Hour)))
	r.ok(r.protect("x/0")) // the booking can move
	assert.Contains(t, r.Bookings()[0].Room, allocator.AgentID("a1"))
	r.isRefusedForBooking(r.protect("y/0"))
	r.finish("y/0")

	launch := allocator.Launch{ID: "z", Resources: res("gpus:1"), Protected: true}
	claim := func() error {
		return r.Claim(allocator.Claim{Framework: "f", Tasks: []allocator.Task{{Agent: "a1", Launch: launch}}})
	}
	r.isRefusedForBooking(claim())
	r.send("z", "gpus:1", job{})
	r.ok(r.Apply(allocator.Allocate{}))
	offer := r.Offers(allocator.Selector{})[0].ID
	r.isRefusedForBooking(r.Accept(offer, allocator.NoFilter, launch))
	launch.TimeLimit = time.Hour
	r.ok(r.Accept(offer, allocator.NoFilter, launch))

	longer, err := r.Allocation("z")
	r.ok(err)
	longer.TimeLimit++
	r.isRefusedForBooking(r.UpdateAllocation(longer))
}

func TestProtectingOneOfAGangCountsForAll(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f")
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", time.Hour)))
	r.runJob("gang", "gpus:8", job{Count: 2, Gang: true})
	r.isRefusedForBooking(r.protect("gang/0"))
	r.isRefusedForBooking(r.protect("gang/1"))
}

func TestNoTaskIsProtectedWithTheLimitThatABookingNeeds(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 3, "gpus:8", "f")
	r.quota("f", "", "gpus:12")
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", time.Hour)))
	r.runJob("x", "gpus:4", job{Count: 2})
	r.ok(r.protect("x/0"))
	r.isRefusedForBooking(r.protect("x/1"))
}

func TestABookingRescindsTheOfferOfAProtectedTaskInItsWay(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	r.quota("f", "gpus:8", "")
	r.send("x", "gpus:4", job{Protected: true})
	r.ok(r.Apply(allocator.Allocate{}))
	r.ok(r.Book(bookingOf("beside", 1, "gpus:4", time.Hour)))
	require.Len(t, r.Offers(allocator.Selector{}), 1)
	r.ok(r.Book(bookingOf("over", 1, "gpus:4", time.Hour)))
	assert.Empty(t, r.Offers(allocator.Selector{}))
}

func TestAProtectedTaskFitsBesideBookingsThatFollowEachOther(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	r.quota("f", "gpus:8", "")
	r.ok(r.Book(bookingOf("monday", 1, "gpus:4", time.Hour)))
	r.ok(r.Book(bookingOf("tuesday", 1, "gpus:4", 25*time.Hour)))
	r.runJob("x", "gpus:4", job{Protected: true})
}

func TestAProtectedTaskInABookingLeavesRoomForTheNext(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	r.quota("f", "gpus:8", "")
	r.ok(r.Book(bookingOf("now", 1, "gpus:8", 0)))
	r.ok(r.Book(bookingOf("next", 1, "gpus:6", 5*time.Hour)))
	r.send("endless", "gpus:4", job{Booking: "now", Protected: true})
	r.starts("")
	assert.Equal(t, "next", r.Waiting()[0].Reason.Name)
	r.runJob("in-time", "gpus:4", job{Booking: "now", Protected: true, TimeLimit: 5 * time.Hour})
	r.runJob("beside", "gpus:2", job{Booking: "now", Protected: true})
}

func TestNobodyIsEvictedForAProtectedTaskThatABookingKeepsOut(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f", "g")
	r.runJob("other", "gpus:8", job{Framework: "g"})
	r.quota("f", "gpus:8", "")
	r.ok(r.Book(bookingOf("b", 1, "gpus:6", 10*time.Hour)))
	r.send("large", "gpus:4", job{Protected: true})
	for range 60 {
		r.after(time.Minute)
		r.starts("")
	}
	r.hasRecalledNone()
	r.send("small", "gpus:2", job{Protected: true})
	for range 10 {
		r.after(time.Minute)
		r.starts("")
	}
	assert.Equal(t, 1, r.finishRecalled())
}

func TestABookedTaskLeavesOtherBookingsWhatItHasNotBooked(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:16;gpus:8", "f")
	r.ok(r.Book(bookingOf("gpus", 1, "gpus:8", 0)))
	r.ok(r.Book(bookingOf("cpus", 1, "cpus:12", 30*time.Minute)))
	r.send("greedy", "cpus:8;gpus:4", job{Booking: "gpus"})
	r.starts("")
	r.runJob("modest", "cpus:4;gpus:4", job{Booking: "gpus"})
	r.refusesBooking(bookingOf("more", 1, "cpus:1", 30*time.Minute), allocator.HeldForBooking, time.Hour)
}

func TestABookingBreaksABudgetOnlyIfNoOthersWouldDo(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 4, "gpus:8", "f", "g")
	r.runJob("old", "gpus:8", job{Framework: "g"})
	r.after(10 * time.Hour)
	r.runJob("web", "gpus:8", job{Framework: "g", Count: 3, Set: "web", MaxAway: 1})
	r.ok(r.Book(bookingOf("one", 1, "gpus:8", 11*time.Hour)))
	r.after(55 * time.Minute)
	assert.Equal(t, 1, r.finishRecalled())
	assert.True(t, r.isRunning("old/0"), "a replica within its budget loses less")

	r.ok(r.Book(bookingOf("one", 2, "gpus:8", 11*time.Hour)))
	r.hasRecalled("old/0", allocator.Booked)
}

func TestABookingSpendsABudgetOnceAcrossAgents(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 4, "gpus:8", "f", "g")
	r.runJob("old", "gpus:8", job{Framework: "g"})
	r.after(10 * time.Hour)
	r.runJob("web", "gpus:8", job{Framework: "g", Count: 3, Set: "web", MaxAway: 1})
	r.ok(r.Book(bookingOf("b", 2, "gpus:8", 11*time.Hour)))
	r.after(55 * time.Minute)
	assert.Equal(t, 2, r.finishRecalled())
	assert.False(t, r.isRunning("old/0"))
}

func TestABookingTakesAllTheAgentsOfAGangThatItEvicts(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 0, "", "f", "g")
	for id, rack := range map[allocator.AgentID]string{"a0": "even", "a1": "odd", "a2": "even", "a3": "odd"} {
		r.agentInRack(id, rack, "gpus:8")
	}
	gang := job{Framework: "g", Count: 2, Gang: true, Rules: []domain.Rule{inOneRack}}
	r.runJob("one", "gpus:8", gang)
	r.runJob("other", "gpus:8", gang)
	r.ok(r.Book(bookingOf("b", 2, "gpus:8", time.Hour)))
	r.after(55 * time.Minute)
	assert.Equal(t, 2, r.finishRecalled())
}

func TestATaskThatWouldCrossABookingTriesOtherAgentsFirst(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f")
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", 3*time.Hour)))
	agentOf := func(id allocator.RequestID, limit time.Duration) allocator.AgentID {
		r.runJob(id, "gpus:8", job{TimeLimit: limit})
		task, err := r.Allocation(allocator.AllocationID(id + "/0"))
		r.ok(err)
		return task.Agent
	}
	assert.EqualValues(t, "a0", agentOf("brief", 3*time.Hour))
	r.finish("brief/0")
	assert.EqualValues(t, "a1", agentOf("long", 5*time.Hour))
	assert.EqualValues(t, "a0", agentOf("last", 0))
}

func TestRoomThatIsKeptForABookingCountsAsItsRolesUse(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f", "g")
	r.quota("f", "gpus:8", "")
	r.quota("g", "gpus:8", "")
	b := bookingOf("b", 1, "gpus:8", 3*time.Hour)
	b.Notice = time.Hour
	r.ok(r.Book(b))
	r.runJob("own", "gpus:8", job{Revocable: true})
	r.after(2 * time.Hour)
	r.send("owed", "gpus:8", job{Framework: "g"})
	r.starts("")
	require.Equal(t, 1, r.finishRecalled())
	r.starts("owed/0")
}

func TestReplicasMakeWayForABookingOneByOneWhileThereIsTime(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f", "g")
	replica := job{Framework: "g", Set: "web", MaxAway: 1}
	for _, id := range []allocator.RequestID{"w1", "w2", "w3", "w4"} {
		r.runJob(id, "gpus:2", replica)
	}
	b := bookingOf("b", 1, "gpus:8", time.Hour)
	b.Notice = time.Hour
	r.ok(r.Book(b))
	require.Equal(t, 1, r.finishRecalled())
	r.agentInRack("spare", "r", "gpus:2")
	r.restored()
	r.runJob("w5", "gpus:2", replica)
	require.Equal(t, 1, r.finishRecalled())
	r.after(55*time.Minute - 1)
	r.hasRecalledNone()
	r.after(1)
	assert.Equal(t, 2, r.finishRecalled())
}

func TestAWindowThatDrainsLeavesLaterBookingsAlone(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	r.ok(r.SetMaintenance("a0", allocator.Window{Start: time.Hour, Duration: time.Hour, Drains: true}))
	r.ok(r.Book(bookingOf("before", 1, "gpus:8", 2*time.Hour)))
	r.after(90 * time.Minute)
	r.ok(r.Book(bookingOf("during", 1, "gpus:8", 9*time.Hour)))
	assert.False(t, r.Bookings()[0].Short)
	r.ok(r.DeactivateAgent("a0"))
	assert.True(t, r.Bookings()[0].Short)
	r.ok(r.ActivateAgent("a0"))
	r.after(30 * time.Minute)
	r.runJob("run", "gpus:8", job{Booking: "before"})
}

func TestTheRestOfAnEvictedGangMakesRoomForABookingToo(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:4", "f", "g")
	r.runJob("gang", "gpus:1", job{Framework: "g", Count: 3, Gang: true})
	r.runJob("single", "gpus:1", job{Framework: "g"})
	r.ok(r.Book(bookingOf("b", 3, "gpus:1", time.Hour)))
	r.after(55 * time.Minute)
	assert.Equal(t, 3, r.finishRecalled())
	assert.True(t, r.isRunning("single/0"))
}

func TestABookingThatIsChangedStaysWithItsTasks(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	b := bookingOf("b", 2, "gpus:4", 0)
	r.ok(r.Book(b))
	r.runJob("run", "gpus:4", job{Booking: "b", Count: 2})
	r.agentInRack("a", "r", "gpus:8")
	r.after(time.Minute)
	b.Duration *= 2
	r.ok(r.Book(b))
	assert.Contains(t, r.Bookings()[0].Room, allocator.AgentID("a0"))
	r.ok(r.RemoveAgent("a"))

	// The task that it no longer has room for is like any other.
	b.Count = 1
	r.ok(r.Book(b))
	r.ok(r.Book(bookingOf("beside", 1, "gpus:4", time.Hour)))
	r.after(54 * time.Minute)
	assert.Equal(t, 1, r.finishRecalled())
}

func TestHalvesOfADeviceShareTheOneThatIsFreeForTheirBooking(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus[T4#0]:1;gpus[T4#1]:1", "f", "g")
	r.runJob("other", "gpus:1", job{Framework: "g"})
	r.ok(r.Book(bookingOf("b", 2, "gpus:0.5", time.Hour)))
	r.after(time.Hour)
	r.runJob("one", "gpus:0.5", job{Booking: "b"})
	r.runJob("two", "gpus:0.5", job{Booking: "b"})
	r.hasRecalledNone()
}

func TestABookingLiftsNoOtherRule(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:8;gpus:8", "f", "g")
	r.quota("g", "cpus:6", "")
	r.window("a0", 2*time.Hour, time.Hour)
	r.ok(r.Book(bookingOf("b", 1, "gpus:8", 0)))
	r.send("crosses", "gpus:1", job{Booking: "b", TimeLimit: 3 * time.Hour})
	r.send("outlasts", "gpus:1", job{Booking: "b", Protected: true})
	r.send("unbooked", "cpus:4;gpus:1", job{Booking: "b"})
	r.starts("")
	reasons := map[allocator.RequestID]allocator.Obstacle{}
	for _, waiting := range r.Waiting() {
		reasons[waiting.Reason.Request] = waiting.Reason.Obstacle
	}
	assert.Equal(t, allocator.Maintenance, reasons["crosses"])
	assert.Equal(t, allocator.BeyondGuarantee, reasons["outlasts"])
	r.after(time.Second)
	r.runJob("whole-time", "cpus:2;gpus:1", job{Booking: "b", Protected: true, TimeLimit: time.Hour})
}

func TestPackingFindsTheFullestAgentAmongThoseThatStayUp(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 700, "gpus:8", "f")
	r.runJob("all", "gpus:5", job{Count: 700})
	agents := r.Allocations(allocator.Selector{})
	slices.SortFunc(agents, func(a, b allocator.Allocation) int { return cmp.Compare(a.Agent, b.Agent) })
	for _, al := range agents[:650] {
		r.window(al.Agent, time.Hour, time.Hour)
	}
	for _, al := range agents[650:699] {
		r.finish(al.ID)
	}
	r.runJob("small", "gpus:3", job{TimeLimit: 2 * time.Hour})
	task, err := r.Allocation("small/0")
	r.ok(err)
	assert.Equal(t, agents[699].Agent, task.Agent)
}

func TestAnyWholeDeviceWillDoBesideBookingsThatFollowEachOther(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus[T4#0]:1;gpus[T4#1]:1", "f")
	r.ok(r.Book(bookingOf("gone", 1, "gpus:1", 2*time.Hour)))
	r.ok(r.Book(bookingOf("later", 1, "gpus:1", 2*time.Hour)))
	r.ok(r.CancelBooking("gone"))
	r.ok(r.Book(bookingOf("sooner", 1, "gpus:1", time.Hour)))
	both := bookingOf("beside-both", 1, "gpus:1", time.Hour)
	both.Duration = 2 * time.Hour
	r.ok(r.Book(both))
}

func TestAHalfThatBookingsHaveInTurnIsKeptOnce(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus[T4#0]:1", "f")
	long := bookingOf("long", 1, "gpus:0.5", 0)
	long.Duration = 3 * time.Hour
	r.ok(r.Book(long))
	r.ok(r.Book(bookingOf("first", 1, "gpus:0.5", time.Hour)))
	r.ok(r.Book(bookingOf("second", 1, "gpus:0.5", 2*time.Hour)))
	r.runJob("run", "gpus:0.5", job{Booking: "long"})
}

func TestABookingOfAPartOfADeviceTakesOneThatIsFree(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus[T4#0]:1;gpus[T4#1]:1", "f", "g")
	r.runJob("other", "gpus:0.5", job{Framework: "g"})
	r.ok(r.Book(bookingOf("b", 1, "gpus:0.7", time.Hour)))
	r.after(time.Hour)
	r.runJob("run", "gpus:0.7", job{Booking: "b"})
	r.hasRecalledNone()
}

func TestAProtectedPartOfADeviceLeavesABookingItsWholeOnes(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus[T4#0]:1;gpus[T4#1]:1;gpus[T4#2]:1", "f")
	r.quota("f", "gpus:3", "")
	r.runJob("evictable", "gpus:0.7", job{})
	r.ok(r.Book(bookingOf("b", 2, "gpus:1", time.Hour)))
	r.send("two", "gpus:0.7", job{Protected: true, Count: 2, Gang: true})
	r.starts("")
	r.ok(r.CancelRequest("f", "two"))
	r.runJob("one", "gpus:0.7", job{Protected: true})
}

func TestNoOfferTakesWhatALiveBookingNeedsBesideAPartOfADevice(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus[#0]:1;gpus[#1]:1;gpus[#2]:1", "f")
	r.runJob("brief", "gpus:1", job{})
	r.runJob("old", "gpus:1", job{})
	r.finish("brief/0")
	r.ok(r.Book(bookingOf("part", 1, "gpus:0.25", 90*time.Minute)))
	r.ok(r.Book(bookingOf("whole", 1, "gpus:1", time.Hour)))
	r.after(55 * time.Minute)
	r.hasRecalledNone()
	r.send("late", "gpus:1", job{})
	r.starts("")
	assert.Zero(t, r.Stats().Rescinds)
}

func TestATaskThatOutlastsItsBookingCountsOnceAgainstALimit(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:2", "f")
	r.quota("f", "gpus:2", "gpus:4")
	now, next := bookingOf("now", 1, "gpus:2", 0), bookingOf("next", 1, "gpus:2", time.Hour)
	next.Notice = 20 * time.Minute // so the two overlap
	r.ok(r.Book(now))
	r.ok(r.Book(next))
	r.runJob("long", "gpus:2", job{Booking: "now", Protected: true, TimeLimit: 90 * time.Minute})
}

func TestATaskThatEndsBetweenTwoStartsNeedsNoRoomOfTheLaterBooking(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:4", "f")
	later := bookingOf("later", 1, "gpus:3", 15*time.Minute)
	later.Notice = 15 * time.Minute
	r.ok(r.Book(later))
	r.ok(r.Book(bookingOf("sooner", 1, "gpus:1", 3*time.Minute)))
	r.runJob("between", "gpus:2", job{TimeLimit: 10 * time.Minute})
	r.hasRecalledNone()
}

func TestAnOfferStandsIfItsLongTasksFitBesideABooking(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:4", "f")
	r.ok(r.Book(bookingOf("b", 1, "gpus:3", 4*time.Minute)))
	r.send("long", "gpus:1", job{Priority: 1})
	r.send("short", "gpus:2", job{TimeLimit: time.Minute})
	r.starts("long/0 short/0")
}

func TestPartsOfADeviceStayPinnedWhenTheyAddUpToAWholeOne(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus[#0]:1;gpus[#1]:1", "f")
	r.ok(r.Book(bookingOf("live", 1, "gpus:0.5", time.Minute)))
	r.ok(r.Book(bookingOf("ahead", 1, "gpus:0.5", 30*time.Minute)))
	r.ok(r.Book(bookingOf("whole", 1, "gpus:1", time.Minute)))
	r.send("half", "gpus:0.5", job{})
	r.starts("")
	assert.Zero(t, r.Stats().Rescinds)
}

func TestRoomIsClearedForTwoBookingsOnceTheEarlierOnesNoticeBegins(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:4", "f")
	later := bookingOf("later", 1, "gpus:2", time.Hour)
	later.Notice = 30 * time.Minute
	r.ok(r.Book(later))
	r.ok(r.Book(bookingOf("sooner", 1, "gpus:2", 59*time.Minute)))
	r.runJob("x", "gpus:1", job{})
	r.after(30 * time.Minute)
	r.hasRecalledNone()
	r.after(24 * time.Minute)
	r.hasRecalled("x/0", allocator.Booked)
}

func TestABookedTaskThatIsRecalledForALimitDoesNotStartAgain(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	r.quota("f", "", "gpus:3")
	beside := bookingOf("beside", 1, "gpus:1", time.Hour)
	beside.Notice = 20 * time.Minute // so it overlaps both others
	r.ok(r.Book(bookingOf("now", 1, "gpus:1", 0)))
	r.ok(r.Book(beside))
	r.ok(r.Book(bookingOf("next", 1, "gpus:2", time.Hour)))
	r.runJob("x", "gpus:1", job{Booking: "now"})
	r.after(55 * time.Minute)
	assert.Equal(t, 1, r.finishRecalled())
	r.send("x", "gpus:1", job{Booking: "now"})
	r.starts("")
}
