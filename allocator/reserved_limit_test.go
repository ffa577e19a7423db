package allocator_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

func TestAGangThatKeepsToItsLimitOnlyInItsReservationsStarts(t *testing.T) {
	task := qty("gpus:4")
	for name, gang := range map[string]job{
		"plain":    {Shape: task, Count: 2, Gang: true},
		"apart":    {Shape: task, Count: 2, Gang: true, Rules: []domain.Rule{{Kind: domain.AtMost, Count: 1}}},
		"spread":   {Shape: task, Count: 2, Gang: true, Rules: []domain.Rule{{Kind: domain.Evenly}}},
		"in parts": {Parts: []allocator.Part{{Name: "head", Shape: task}, {Name: "worker", Shape: task}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := queueOn(t, allocator.Config{AgentOrder: allocator.IDOrder}, 2, "gpus:4", "f", "g")
			r.agent("x", "gpus(f):2;gpus:2")
			r.agent("y", "gpus(f):2;gpus:2")
			r.runJob("filler", "gpus:1", job{Framework: "g", Count: 12})
			r.quota("f", "", "gpus:8")
			gang.ID, gang.Framework = "gang", "f"
			r.ok(r.Request(gang))
			r.starts("")
			assert.False(t, r.why("gang").Has(allocator.Impossible))
			for _, al := range r.Allocations(allocator.Selector{}) {
				r.finish(al.ID)
			}
			r.starts("gang/0 gang/1")
		})
	}
}

func TestProtectingWhatAnAcceptUnreservesLeavesTheBooksRight(t *testing.T) {
	r := queueOn(t, allocator.Config{LendIdle: true}, 1, "cpus:1;mem:1", "f", "g")
	r.runJob("other", "cpus:1", job{})
	reserved := res("cpus(reservations: [(DYNAMIC,f)]):1")
	r.agent("x", reserved.String()+";mem:2")
	r.send("task", "cpus:1;mem:2", job{Revocable: true})
	offers := r.cycle()
	require.Len(t, offers, 1)
	launch := allocator.Launch{ID: "task", Resources: res("cpus:1;mem:2"), Protected: true}
	r.ok(r.Accept(offers[0].ID, allocator.NoFilter, allocator.Unreserve{Resources: reserved}, launch))
	require.NoError(t, r.CheckInvariants())
}
