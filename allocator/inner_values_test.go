package allocator

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator/internal/books"
	"github.com/allot/allot/allocator/internal/obstacle"
)

// The books have their own copies of some public constants, which are converted by number.
func TestTheBooksNumberTheirConstantsAsTheAPIDoes(t *testing.T) {
	innerCauses := map[Cause]books.Cause{
		TimedOut: books.TimedOut, AgentRemoved: books.AgentRemoved, AgentDeactivated: books.AgentDeactivated,
		AgentChanged: books.AgentChanged, AgentShrank: books.AgentShrank, AgentDrained: books.AgentDrained,
		MaintenanceChanged: books.MaintenanceChanged, FrameworkRemoved: books.FrameworkRemoved,
		FrameworkDeactivated: books.FrameworkDeactivated, RoleLeft: books.RoleLeft, QuotaChanged: books.QuotaChanged,
		Claimed: books.Claimed, LoanRecalled: books.LoanRecalled, Reclaimed: books.Reclaimed, GroupEnded: books.GroupEnded,
		NotReported: books.NotReported, HostRequest: books.HostRequest, GangWithdrawn: books.GangWithdrawn,
		OutOfTime: books.OutOfTime, DeviceFailed: books.DeviceFailed, Outranked: books.Outranked,
		Displaced: books.Displaced, Moved: books.Moved, NotReplaced: books.NotReplaced, Booked: books.Booked,
	}
	assertSameNumbers(t, innerCauses, len(causes)-1)
	assertSameNumbers(t, map[Capabilities]books.Capabilities{
		Revocable: books.Revocable, SharedVolumes: books.SharedVolumes, GPU: books.GPU, RegionAware: books.RegionAware,
	}, len(capabilityNames))
	assertSameNumbers(t, map[AgentOrder]books.AgentOrder{
		RandomOrder: books.RandomOrder, IDOrder: books.IDOrder, FullestFirst: books.FullestFirst,
		EmptiestFirst: books.EmptiestFirst, LeastStranding: books.LeastStranding,
	}, len(agentOrders))
	assertSameNumbers(t, map[Fairness]books.Fairness{
		DominantShare: books.DominantShare, WeightedRandom: books.WeightedRandom, SaturationAware: books.SaturationAware,
	}, len(fairnesses))
}

func assertSameNumbers[Public, Inner ~uint8 | ~uint32](t *testing.T, inner map[Public]Inner, count int) {
	t.Helper()
	assert.Len(t, inner, count, "a constant is missing from this test")
	for public, own := range inner {
		assert.Equal(t, public, Public(own))
	}
}

func TestEachInnerObstacleHasAPublicOneOfItsOwn(t *testing.T) {
	isTaken := map[Obstacle]bool{}
	for kind := range obstacle.Kinds {
		assert.False(t, isTaken[obstacleOf[kind]], "obstacle %d is shown as %q", kind, obstacleOf[kind])
		isTaken[obstacleOf[kind]] = true
	}
}
