package allocator_test

import (
	"testing"
	"time"

	"github.com/allot/allot/allocator"
)

func TestAProtectedTaskLeavesABookingItsRoomEvenBesideItsOwnPlan(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f", "g")
	r.quota("f", "gpus:8", "")
	r.runJob("loan", "gpus:8", job{Framework: "g", Revocable: true})
	r.send("endless", "gpus:4", job{Protected: true})
	r.starts("")
	r.hasRecalled("loan/0", allocator.LoanRecalled)
	r.ok(r.Book(bookingOf("b", 1, "gpus:6", 2*time.Hour)))
	r.finishRecalled()
	r.starts("")
}

func TestAPlanStartsInTheCycleInWhichItsNeighbourTakesAnotherDevice(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus[#0]:1;gpus[#1]:1;gpus[#2]:1", "f")
	r.runJob("high", "gpus:0.5", job{Count: 2, Priority: 9})
	r.runJob("lowest", "gpus:1", job{Priority: -1})
	r.runJob("low", "gpus:1", job{})
	r.send("whole", "gpus:1", job{Priority: 2})
	r.send("half", "gpus:0.5", job{Priority: 1})
	r.evicts("low/0 lowest/0", allocator.Outranked)

	// Half of the device of "low" is kept for "half", which prefers the one that "high" has opened.
	r.finish("low/0", "high/1")
	r.starts("half/0 whole/0")
}

func TestAHoldForAGuaranteeFreesQuotaForOthersInTheSameCycle(t *testing.T) {
	r := queueOn(t, allocator.Advised(), 3, "cpus:8;gpus:4", "f", "first", "owner", "other")
	r.place("t0", "a0", "gpus:2", 0)
	r.place("t1", "a1", "gpus:2", 0)
	r.place("t2", "a2", "gpus:2", 0)
	r.send("large", "gpus:4", job{Framework: "first"})
	r.runJob("passes", "cpus:1", job{})
	r.quota("owner", "gpus:4", "")

	// Of the six free GPUs, two are held and four are left for the guarantee, until that has a hold with two of them.
	r.send("owned", "gpus:4", job{Framework: "owner"})
	r.send("small", "gpus:2", job{Framework: "other"})
	r.send("last", "cpus:1", job{})
	r.starts("last/0 small/0")
}
