package promises

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/quota"
	"github.com/allot/allot/resources"
)

// These tests are of what a host can see of borrowing, and of what it may do with borrowed work.

// twoTeams has 8 gpus, of which each team is guaranteed 4.
func twoTeams(t *testing.T) *batchHost {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:8")
	h.quota("ann", "gpus:4", "")
	h.quota("bob", "gpus:4", "")
	return h
}

func (h *batchHost) role(name string) allocator.RoleStatus {
	status, err := h.a.Role(name)
	h.must(err)
	return status
}

func (h *batchHost) allocationsOf(j *batchJob) (allocations []allocator.Allocation) {
	for _, k := range h.tasksOf(j) {
		al, err := h.a.Allocation(k.id)
		h.must(err)
		allocations = append(allocations, al)
	}
	return allocations
}

func (h *batchHost) borrowedBy(j *batchJob) string {
	var sum resources.Resources
	for _, al := range h.allocationsOf(j) {
		sum = sum.Add(al.Borrowed)
	}
	return sum.String()
}

func TestBorrowedShowsInTheLeastValuableTasks(t *testing.T) {
	h := twoTeams(t)
	low := h.start(batchJob{name: "low", role: "ann", shape: "gpus:3"})
	assert.Empty(t, h.role("ann").Borrowed.String())

	high := h.start(batchJob{name: "high", role: "ann", shape: "gpus:3", priority: 1, runs: time.Hour})
	assert.Equal(t, "gpus:2", h.role("ann").Borrowed.String())
	assert.Equal(t, []string{"gpus:2", ""}, []string{h.borrowedBy(low), h.borrowedBy(high)})
	assert.Empty(t, h.role("bob").Borrowed.String())
	assert.Equal(t, "gpus:2", h.a.Agents()[0].Lent.String())
	assert.Equal(t, h.a.Headroom().Required, h.a.Headroom().Available, "what is lent is still there for its owner")

	h.run(2 * time.Hour)
	assert.Empty(t, h.role("ann").Borrowed.String())
	assert.Empty(t, h.borrowedBy(low))
}

func TestATaskThatGoesForWhatAGuaranteeBringsShowsItAsBorrowed(t *testing.T) {
	var borrowed []string
	h := newBatchHost(t, func(c *allocator.Config) {
		onRecall := c.OnRecall
		c.OnRecall = func(al allocator.Allocation, cause allocator.Cause) {
			borrowed = append(borrowed, al.Borrowed.String())
			onRecall(al, cause)
		}
	})
	h.addAgents(1, "gpus:4;cpus:16")
	h.quota("ann", "gpus:2", "")
	h.start(batchJob{name: "etl", role: "bob", shape: "cpus:4", count: 4})
	h.await(h.submit(batchJob{name: "train", role: "ann", shape: "gpus:1;cpus:4"}), time.Minute)
	assert.Equal(t, []string{"cpus:4"}, borrowed)
}

func TestAReportKeepsATaskRecallable(t *testing.T) {
	reports := map[string]func(allocator.Allocation) allocator.Allocation{
		"by Recallable": func(al allocator.Allocation) allocator.Allocation { al.Borrowed = resources.Resources{}; return al },
		"by Borrowed":   func(al allocator.Allocation) allocator.Allocation { al.Recallable = false; return al },
	}
	for name, report := range reports {
		t.Run(name, func(t *testing.T) {
			h := twoTeams(t)
			borrower := h.start(batchJob{name: "borrower", role: "ann", shape: "gpus:6"})
			running := report(h.allocationsOf(borrower)[0])
			h.must(h.a.Release(running.ID))
			h.must(h.a.Apply(allocator.ReregisterAgent{Agent: h.a.Agents()[0].Agent, Running: []allocator.Allocation{running}}))
			h.await(h.submit(batchJob{name: "owner", role: "bob", shape: "gpus:4"}), 30*time.Second)
			h.wantEvicted(borrower, 1)
		})
	}
}

func TestOnlyWhatIsGuaranteedCanBeProtected(t *testing.T) {
	h := twoTeams(t)
	tasks := h.allocationsOf(h.start(batchJob{name: "job", role: "ann", shape: "gpus:3", count: 2}))
	tasks[0].Protected, tasks[1].Protected = true, true
	require.NoError(t, h.a.UpdateAllocation(tasks[0]))
	require.ErrorIs(t, h.a.UpdateAllocation(tasks[1]), allocator.ErrInvalid)

	h.await(h.submit(batchJob{name: "owner", role: "bob", shape: "gpus:4"}), 30*time.Second)
	_, err := h.a.Allocation(tasks[0].ID)
	assert.NoError(t, err, "the protected task runs on")
}

func TestBorrowedResourcesCannotBeLaunchedProtectedOrReserved(t *testing.T) {
	h := twoTeams(t)
	h.submit(batchJob{name: "job", role: "ann", shape: "gpus:6", losesOffers: 1})
	h.a.Allocate()
	offer := h.a.Offers(allocator.Selector{})[0]
	protected := offer.Placements[0].Launch("task")
	protected.Protected = true
	assert.ErrorIs(t, h.a.Accept(offer.ID, allocator.NoFilter, protected), allocator.ErrInvalid)
	reserve := func(amount string) error {
		return h.a.Accept(offer.ID, allocator.NoFilter, allocator.Reserve{Resources: resources.MustParse("gpus(reservations: [(DYNAMIC,ann)]):" + amount)})
	}
	assert.ErrorIs(t, reserve("5"), allocator.ErrInvalid)
	assert.NoError(t, reserve("4"))
}

func TestExplainGivesABlockedBorrowerNoStart(t *testing.T) {
	h := twoTeams(t)
	h.start(batchJob{name: "first", role: "ann", shape: "gpus:8"})
	blocked := h.submit(batchJob{name: "blocked", role: "ann", shape: "gpus:2"})
	h.run(time.Minute)
	assert.False(t, h.explain(blocked).HasStart)
}

func TestExplainCountsLoansInWhatALimitedRoleUses(t *testing.T) {
	for name, total := range map[string]string{"a guarantee": "gpus:8", "a reservation": "gpus(bob):8"} {
		t.Run(name, func(t *testing.T) {
			h := newBatchHost(t)
			h.addAgents(1, total)
			h.quota("bob", "gpus:8", "")
			h.quota("ann", "", "gpus:2")
			job := h.submit(batchJob{name: "job", role: "ann", shape: "gpus:1", count: 3})
			h.run(time.Minute)
			h.wantRunning(job, 2)
			assert.Regexp(t, `limit.*which (consumes|has on loan) gpus:2`, h.explain(job).String())
		})
	}
}

func TestEvictionsForUnansweredOffersBackOff(t *testing.T) {
	for name, requestsAgain := range map[string]bool{"a silent host": false, "a host that goes on requesting": true} {
		t.Run(name, func(t *testing.T) {
			h := twoTeams(t)
			borrower := h.submit(batchJob{name: "borrower", role: "ann", shape: "gpus:4", count: 100})
			h.run(time.Minute)
			h.submit(batchJob{name: "owner", role: "bob", shape: "gpus:4", losesOffers: 1e6})
			var evicted []int
			for range 2 {
				for range 6 * 60 {
					h.run(time.Minute)
					if requestsAgain {
						h.must(h.a.Request(allocator.Request{ID: "other", Framework: "bob", Shape: resources.MustParseQuantities("tpus:1")}))
					}
				}
				evicted = append(evicted, borrower.evicted)
			}
			assert.Equal(t, []int{7, 8}, evicted, "after 6 and 12 hours, with pauses of 5, 10, 20 minutes and so on")
		})
	}
}

func TestTasksThatJoinAGangGetWhatIsLeftOfItsTime(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:2")
	gang := h.submit(batchJob{name: "gang", role: "ann", shape: "gpus:1", count: 4, minCount: 2, limit: 3 * time.Hour})
	h.run(time.Hour)
	h.addAgents(1, "gpus:2")
	h.run(time.Minute)
	tasks := h.allocationsOf(gang)
	require.Len(t, tasks, 4)
	for _, al := range tasks {
		assert.Equal(t, tasks[0].Start+3*time.Hour, al.Start+al.TimeLimit, al.ID)
	}
}

func TestPastUseIsAShareOfTheClusterAsItWas(t *testing.T) {
	pastShare := func(joinsAfter time.Duration) float64 {
		h := newBatchHost(t)
		h.addAgents(1, "gpus:8")
		h.start(batchJob{name: "job", role: "ann", shape: "gpus:8"})
		h.must(h.a.Advance(joinsAfter))
		h.addAgents(3, "gpus:8")
		h.must(h.a.Advance(24*time.Hour - joinsAfter))
		return h.role("ann").PastShare
	}
	assert.InEpsilon(t, 4, pastShare(24*time.Hour-time.Second)/pastShare(0), 0.02)
}

func TestARolesOwnPastUseSurvivesAChangeOfTheCluster(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:8")
	h.start(batchJob{name: "own", role: "eng", shape: "gpus:1", count: 8})
	h.must(h.a.Advance(24 * time.Hour))
	h.addAgents(1, "gpus:92")
	h.submit(batchJob{name: "more", role: "eng", shape: "gpus:1", count: 100})
	h.submit(batchJob{name: "child", role: "eng/ann", shape: "gpus:1", count: 100})
	past := h.role("eng").PastShare
	assert.InDelta(t, 50+100*past/2, h.a.Dues()["eng/ann"].Get("gpus").Float64(), 0.1)
}

func TestABorrowersHoldDoesNotKeepAnOwnerFromItsReservation(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus(bob):4")
	h.start(batchJob{name: "long", role: "bob", shape: "gpus:1", count: 2, runs: 2 * time.Hour})
	h.submit(batchJob{name: "borrower", role: "ann", shape: "gpus:4"})
	h.start(batchJob{name: "passes", role: "bob", shape: "gpus:1", runs: time.Hour})
	require.False(t, h.a.Agents()[0].HeldRoom.IsEmpty())
	h.start(batchJob{name: "passes too", role: "bob", shape: "gpus:1"})
}

func TestABorrowedReservationLeavesTheQuotaThatAHoldKeeps(t *testing.T) {
	h := newBatchHost(t, func(c *allocator.Config) { c.QueueOrder = allocator.OldestFirst })
	h.addAgents(1, "gpus:4")
	h.addAgents(1, "gpus(bob):1")
	h.quota("ann", "", "gpus:4")
	h.start(batchJob{name: "first", role: "ann", shape: "gpus:1", count: 2, runs: 3 * time.Minute})
	large := h.submit(batchJob{name: "large", role: "ann", shape: "gpus:4"})
	small := h.submit(batchJob{name: "small", role: "ann", shape: "gpus:1"})
	h.run(time.Minute)
	h.wantRunning(small, 0)
	h.await(large, 3*time.Minute)
}

func TestAGuaranteeThatIsLentToAPlainOfferIsNotLentAgain(t *testing.T) {
	h := newBatchHost(t, func(c *allocator.Config) { c.OnOffers, c.OfferTimeout = nil, 0 })
	h.addAgents(1, "gpus:4;cpus:1")
	h.must(h.a.SetQuota(quota.Quota{Role: "owner", Guarantees: resources.MustParseQuantities("gpus:4"), Lends: resources.MustParseLimits("gpus:2")}))
	h.must(h.a.AddFramework(allocator.Framework{ID: "plain", Roles: []string{"plain"}, Capabilities: allocator.Revocable}))
	h.a.Allocate()
	require.Equal(t, "gpus:2", h.a.Agents()[0].Lent.String())
	h.submit(batchJob{name: "job", role: "ann", shape: "gpus:1"})
	assert.Zero(t, h.a.Allocate())
}
