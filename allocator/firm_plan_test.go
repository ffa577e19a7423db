package allocator_test

import (
	"testing"
	"time"

	"github.com/allot/allot/allocator"
)

// Beside an idle guarantee of 4, firm tasks can have 6 of the 10 cpus. So both tasks go for one that needs 6.
func TestAFirmTaskDoesNotStartOnQuotaThatVictimsAreLeavingFor(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 0, "", "f", "idle")
	r.agent("large", "cpus:6")
	r.runJob("borrower", "cpus:4", job{Revocable: true})
	r.runJob("filler", "cpus:2", job{})
	r.agent("small", "cpus:4")
	r.runJob("firm", "cpus:2", job{})
	r.finish("filler/0")
	r.quota("idle", "cpus:4", "")

	r.send("urgent", "cpus:6", job{Priority: 1})
	r.starts("")
	r.after(time.Hour)
	r.hasRecalled("borrower/0 firm/0", allocator.Outranked)
	r.finish("firm/0")
	r.send("firm", "cpus:2", job{})
	r.starts("")
	r.finish("borrower/0")
	r.starts("urgent/0")
}
