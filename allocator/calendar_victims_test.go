package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

func TestNoRoomIsHeldForAVictimThatAgesInAWindow(t *testing.T) {
	for closing, open := range map[allocator.AgentID]allocator.AgentID{"a0": "a1", "a1": "a0"} {
		r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f", "g")
		r.runJob("young", "gpus:8", job{Framework: "g", Count: 2})
		r.window(closing, 9*time.Minute, time.Hour)
		r.send("owed", "gpus:8", job{})
		r.wait(2 * time.Minute)
		assert.Equal(t, []allocator.AgentID{open}, r.heldAgents())
	}
}

func TestALoanDoesNotTakeTheLimitThatABookingKeeps(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:4", "eng/ann", "eng/bob")
	r.agent("reserved", "gpus(owner):4")
	r.quota("eng", "", "gpus:4")
	b := bookingOf("b", 1, "gpus:4", time.Hour)
	b.Role = "eng/bob"
	r.ok(r.Book(b))
	loan := job{Framework: "eng/ann", Revocable: true}
	r.runJob("early", "gpus:4", loan)
	r.after(55 * time.Minute)
	require.Equal(t, 1, r.finishRecalled())
	r.send("early", "gpus:4", loan)
	r.starts("")
	r.after(5 * time.Minute)
	r.runJob("run", "gpus:4", job{Framework: "eng/bob", Booking: "b"})
}

func TestABookingRecallsALoanThatHasItsLimit(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:4", "f", "g")
	r.agent("reserved", "gpus(owner):4")
	r.quota("f", "", "gpus:4")
	r.ok(r.Book(bookingOf("b", 1, "gpus:4", time.Hour)))
	r.runJob("brief", "gpus:4", job{Framework: "g", TimeLimit: time.Hour})
	r.runJob("loan", "gpus:4", job{Revocable: true})
	r.after(55 * time.Minute)
	r.hasRecalled("loan/0", allocator.Booked)
}

func TestABookingTakesItsRoomBackOnceItsRequestMayBeProtected(t *testing.T) {
	for name, openGuarantee := range map[string]func(*rig){
		"a task ends": func(r *rig) { r.finish("elsewhere/0") },
		"quota grows": func(r *rig) { r.quota("f", "gpus:16", "") },
	} {
		t.Run(name, func(t *testing.T) {
			r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f", "g")
			r.quota("f", "gpus:8", "")
			r.runJob("elsewhere", "gpus:8", job{Protected: true})
			r.ok(r.Book(bookingOf("b", 1, "gpus:8", 0)))
			r.send("run", "gpus:8", job{Booking: "b", Protected: true})
			r.after(10 * time.Minute)
			r.runJob("borrower", "gpus:8", job{Framework: "g", Revocable: true})
			openGuarantee(r)
			r.hasRecalled("borrower/0", allocator.Booked)
			r.finishRecalled()
			r.starts("run/0")
		})
	}
}

func TestABookingDoesNotCountOnTheDeviceOfTheOneBesideIt(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus[T4#0]:1;gpus[T4#1]:1", "f", "g")
	r.ok(r.Book(bookingOf("half", 1, "gpus:0.5", 90*time.Minute)))
	r.ok(r.Book(bookingOf("whole", 1, "gpus:1", time.Hour)))
	r.runJob("first", "gpus:1", job{Framework: "g"})
	r.runJob("second", "gpus:1", job{Framework: "g"})
	r.finish("first/0")
	r.after(55 * time.Minute)
	r.finishRecalled()
	r.after(5 * time.Minute)
	r.runJob("run", "gpus:1", job{Booking: "whole"})
}

// The cycle hands the room out first, and the look then evicts only for what still waits.
func TestNobodyIsEvictedInVainAsAWindowEnds(t *testing.T) {
	for _, back := range []allocator.AgentID{"a", "b"} {
		r := queueOn(t, allocator.Batch(), 1, "gpus:7", "f", "g")
		r.agent(back, "gpus:4;fpgas:4")
		r.ok(r.SetMaintenance(back, allocator.Window{Duration: time.Hour, Drains: true}))
		r.runJob("old", "gpus:3", job{Framework: "g"})
		r.runJob("low", "gpus:1", job{Count: 2})
		r.runJob("high", "gpus:1", job{Count: 2, Priority: 2})
		r.send("gang", "gpus:1", job{Count: 4, Gang: true, Priority: 2})
		r.send("other", "gpus:2;fpgas:1", job{Framework: "g"})
		r.starts("")
		r.after(time.Hour)
		r.hasRecalledNone()
		r.starts("other/0")
		r.after(time.Second)
		require.Equal(t, 2, r.finishRecalled())
		r.starts("gang/0 gang/1 gang/2 gang/3")
	}
}
