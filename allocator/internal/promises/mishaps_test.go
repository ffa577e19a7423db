package promises

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/resources"
)

// These tests are of what may come between an eviction and the start that it is for.

func TestEvictionsForUnansweredOffersStartAfreshAfterALaunch(t *testing.T) {
	h := twoTeams(t)
	h.submit(batchJob{name: "borrower", role: "ann", shape: "gpus:4", count: 100})
	h.run(time.Minute)
	h.await(h.submit(batchJob{name: "first", role: "bob", shape: "gpus:4", losesOffers: 4, runs: time.Minute}), 2*time.Hour)
	h.run(time.Hour)
	h.await(h.submit(batchJob{name: "second", role: "bob", shape: "gpus:4", losesOffers: 1}), 7*time.Minute)
}

func TestATaskThatOutlastedADrainIsAVictimLikeAnyOther(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(2, "gpus:1")
	h.start(batchJob{name: "low", role: "ann", shape: "gpus:1", startsOn: "a01", stops: 100 * time.Hour})
	middle := h.start(batchJob{name: "middle", role: "ann", shape: "gpus:1", priority: 1})
	h.must(h.a.Apply(allocator.Drain{Agent: "a01"}))
	h.run(2 * time.Hour)
	h.must(h.a.ActivateAgent("a01"))
	h.submit(batchJob{name: "high", role: "ann", shape: "gpus:1", priority: 2})
	h.run(aged)
	h.wantEvicted(middle, 0)
}

func TestARestoreDoesNotPutOffWhenAVictimHangs(t *testing.T) {
	h := twoTeams(t)
	h.start(batchJob{name: "stuck", role: "ann", shape: "gpus:4", stops: 100 * time.Hour, limit: 10 * time.Hour})
	h.run(time.Hour)
	h.must(h.a.Apply(allocator.Drain{Agent: "a01"}))
	h.run(30 * time.Minute)
	before, err := h.a.Snapshot()
	h.must(err)
	restored, err := allocator.Restore(before, allocator.Config{})
	h.must(err)
	after, err := restored.Snapshot()
	h.must(err)
	assert.Equal(t, before, after)
}

func TestALeavingTaskStandsForWhatItsRoleBorrows(t *testing.T) {
	h := twoTeams(t)
	h.start(batchJob{name: "slow", role: "ann", shape: "gpus:4", count: 2, stops: time.Hour})
	h.submit(batchJob{name: "owner", role: "bob", shape: "gpus:4"})
	h.run(time.Minute)
	assert.Equal(t, "gpus:4", h.a.Agents()[0].Lent.String())
}

func TestNobodyIsEvictedFromBesideARequestThatNeedsIt(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:1")
	cache := h.start(batchJob{name: "cache", role: "ann", shape: "gpus:1", set: "cache"})
	h.run(aged)
	h.submit(batchJob{name: "web", role: "ann", shape: "gpus:1", priority: 1, rules: []domain.Rule{{Kind: domain.With, Set: "cache"}}})
	h.run(aged)
	h.wantEvicted(cache, 0)
}

func TestNoTaskStartsBesideRoomThatWasClearedToBeAwayFromIt(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:1;cpus:1")
	h.start(batchJob{name: "low", role: "ann", shape: "gpus:1", stops: 10 * time.Minute})
	h.run(aged)
	shy := h.submit(batchJob{name: "shy", role: "ann", shape: "gpus:1", priority: 1, rules: []domain.Rule{{Kind: domain.AwayFrom, Set: "noisy"}}})
	h.run(2 * time.Minute)
	h.submit(batchJob{name: "noisy", role: "ann", shape: "cpus:1", priority: 1, set: "noisy"})
	h.await(shy, aged)
}

func TestBorrowedResourcesCannotGoToATaskThatIsNotRecallable(t *testing.T) {
	h := twoTeams(t)
	h.submit(batchJob{name: "firm", role: "ann", shape: "gpus:1", firm: true, losesOffers: 1})
	h.submit(batchJob{name: "borrows", role: "ann", shape: "gpus:7", losesOffers: 1})
	h.a.Allocate()
	offer := h.a.Offers(allocator.Selector{})[0]
	greedy := allocator.Launch{ID: "task", Request: "firm", Resources: resources.MustParse("gpus:5")}
	assert.ErrorIs(t, h.a.Accept(offer.ID, allocator.NoFilter, greedy), allocator.ErrInvalid)
}

func TestAnEvictionLeavesAHoldOfItsOwnPriorityWhatItHasGathered(t *testing.T) {
	h := newBatchHost(t, func(c *allocator.Config) { c.QueueOrder, c.HoldTimeout = allocator.OldestFirst, 10*time.Hour })
	h.addAgents(1, "gpus:4")
	h.start(batchJob{name: "peer", role: "ann", shape: "gpus:1", count: 2, priority: 1, runs: time.Hour})
	h.start(batchJob{name: "low", role: "ann", shape: "gpus:1"})
	h.run(aged)
	large := h.submit(batchJob{name: "large", role: "ann", shape: "gpus:4", priority: 1})
	h.submit(batchJob{name: "small", role: "ann", shape: "gpus:1"})
	h.submit(batchJob{name: "medium", role: "ann", shape: "gpus:2", priority: 1})
	h.await(large, time.Hour)
}

func TestAGangWhoseFirstOfferIsLostDoesNotStartBelowItsMinimum(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:3")
	gang := h.submit(batchJob{name: "gang", role: "ann", shape: "gpus:1", count: 4, minCount: 3, losesOffers: 1})
	h.run(h.tick)
	h.addAgents(1, "gpus:1")
	h.run(h.tick)
	h.wantRunning(gang, 0)
	h.await(gang, time.Minute)
}
