package allocator_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

// teams has one agent, and the roles ml/ann, ml/bob, ml/cy and web. A job is of the role that its id starts with.
func teams(t *testing.T, config allocator.Config, total string, scopes ...string) *rig {
	t.Helper()
	config.PriorityScopes = scopes
	r := newRig(t, config)
	r.agents(1, total)
	for _, role := range []string{"ml/ann", "ml/bob", "ml/cy", "web"} {
		id := allocator.FrameworkID(strings.TrimPrefix(role, "ml/"))
		r.ok(r.AddFramework(allocator.Framework{
			ID: id, Roles: []string{role}, OnRequest: true, Capabilities: allocator.Revocable,
		}))
	}
	return r
}

func ofItsUser(id allocator.RequestID, j job) job {
	user, _, _ := strings.Cut(string(id), "-")
	j.Framework = allocator.FrameworkID(user)
	return j
}

// wants requests a job for the framework that its id starts with, and has is runJob in the same way.
func (r *rig) wants(id allocator.RequestID, shape string, j job) {
	r.t.Helper()
	r.send(id, shape, ofItsUser(id, j))
}

func (r *rig) has(id allocator.RequestID, shape string, j job) {
	r.t.Helper()
	r.runJob(id, shape, ofItsUser(id, j))
}

// evicts lets all tasks age, and checks whom preemption then names.
func (r *rig) evicts(tasks string, cause allocator.Cause) {
	r.t.Helper()
	r.starts("")
	r.after(20 * time.Minute)
	r.hasRecalled(tasks, cause)
}

func TestInAScopeAHigherPriorityIsServedFirstWhateverTheShares(t *testing.T) {
	for scope, want := range map[string]string{
		"ml": "ann-high/0", "": "ann-high/0", "ml/ann": "bob-low/0", "web": "bob-low/0",
	} {
		t.Run(scope, func(t *testing.T) {
			r := teams(t, allocator.Config{}, "gpus:4", scope)
			r.has("ann-old", "gpus:3", job{})
			r.wants("bob-low", "gpus:1", job{Priority: 1})
			r.wants("ann-high", "gpus:1", job{Priority: 2})
			r.starts(want)
		})
	}
}

func TestInAScopeEqualPrioritiesGoByFairOrderAndLowerOnesFollow(t *testing.T) {
	r := teams(t, allocator.Config{}, "gpus:6", "ml", "ml/ann")
	r.has("ann-old", "gpus:2", job{})
	r.wants("ann-a", "gpus:1", job{Priority: 2, Count: 4})
	r.wants("bob-huge", "gpus:7", job{Priority: 9})
	r.wants("bob-low", "gpus:1", job{Priority: 1})
	r.wants("cy-a", "gpus:1", job{Priority: 2, Count: 4})
	r.starts("ann-a/0 cy-a/0 cy-a/1 cy-a/2")
}

func TestPrioritiesOfDifferentScopesAreNotCompared(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:4", "ml", "web")
	r.has("ann-old", "gpus:2", job{Priority: 9})
	r.has("web-old", "gpus:1", job{})
	r.wants("bob-high", "gpus:1", job{Priority: 9})
	r.wants("web-low", "gpus:1", job{Priority: -9})
	r.starts("web-low/0")
	r.evicts("", 0)
}

func TestAUsersCapBindsAHighPriorityAndHoldsNobodyUp(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:4", "ml")
	r.quota("ml/ann", "", "gpus:1")
	r.wants("ann-high", "gpus:1", job{Priority: 9, Count: 3})
	r.wants("bob-low", "gpus:1", job{Count: 3})
	r.starts("ann-high/0 bob-low/0 bob-low/1 bob-low/2")
	r.evicts("", 0)
}

func TestAPlainOfferInAScopeStandsAtPriorityZero(t *testing.T) {
	for priority, want := range map[int]allocator.FrameworkID{1: "ann", -1: "plain"} {
		r := teams(t, allocator.Config{}, "cpus:4", "ml")
		r.has("ann-old", "cpus:2", job{})
		r.framework("plain", "ml/plain")
		r.wants("ann-new", "cpus:2", job{Priority: priority})
		offers := r.cycle()
		require.Len(t, offers, 1)
		assert.Equal(t, want, offers[0].Framework)
	}
}

func TestRoomIsHeldForAHigherPriorityOfARoleWithMoreAndBackfilled(t *testing.T) {
	r := teams(t, allocator.Config{}, "gpus:4", "ml")
	r.has("ann-old", "gpus:3", job{TimeLimit: time.Hour})
	r.wants("ann-big", "gpus:4", job{Priority: 1})
	r.wants("bob-long", "gpus:1", job{})
	r.starts("")
	r.ok(r.CancelRequest("bob", "bob-long"))
	r.wants("bob-short", "gpus:1", job{TimeLimit: time.Minute})
	r.starts("bob-short/0")
	r.finish("ann-old/0", "bob-short/0")
	r.starts("ann-big/0")
}

func TestAHoldGivesWayToAHigherPriorityOfItsScope(t *testing.T) {
	r := teams(t, allocator.Config{}, "gpus:4", "ml")
	r.has("ann-old", "gpus:3", job{})
	r.wants("bob-big", "gpus:4", job{})
	r.wants("ann-same", "gpus:1", job{})
	r.starts("")
	r.wants("cy-impossible", "gpus:5", job{Priority: 1})
	require.Len(t, r.heldAgents(), 1)
	r.wants("ann-high", "gpus:1", job{Priority: 1})
	r.starts("ann-high/0")
}

func TestAHigherPriorityEvictsTheLowestOfItsScope(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:6", "ml")
	r.has("web-low", "gpus:1", job{Priority: -5})
	r.has("ann-mid", "gpus:2", job{Priority: 1})
	r.has("bob-low", "gpus:1", job{})
	r.has("cy-mid", "gpus:1", job{Priority: 1, Count: 2})
	r.wants("ann-high", "gpus:1", job{Priority: 2})
	r.evicts("bob-low/0", allocator.Outranked)
	r.restored()
	r.finishRecalled()
	r.wants("bob-low", "gpus:1", job{})
	r.starts("ann-high/0")
	r.evicts("", 0) // although bob has nothing, and is below its due
}

func TestARoleBelowItsDueTakesTheLowestPriorityAndNotFromWhoHasMost(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:6", "")
	r.has("ann-mid", "gpus:1", job{Priority: 1, Count: 5})
	r.has("web-low", "gpus:1", job{})
	r.wants("cy-high", "gpus:1", job{Priority: 2})
	r.evicts("web-low/0", allocator.Outranked)
}

func TestEqualPrioritiesOfAScopeStillShareFairly(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:2", "ml")
	r.has("ann-a", "gpus:1", job{Priority: 3, Count: 2})
	r.wants("bob-a", "gpus:1", job{Priority: 3, Count: 2})
	r.evicts("ann-a/0", allocator.Reclaimed)
}

func TestOneVictimGoesToTheHighestPriorityThatWantsIt(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:3", "ml")
	r.has("ann-top", "gpus:2", job{Priority: 9})
	r.has("cy-low", "gpus:1", job{})
	r.wants("bob-huge", "gpus:3", job{Priority: 5})
	r.wants("bob-mid", "gpus:1", job{Priority: 1})
	r.wants("ann-high", "gpus:1", job{Priority: 2})
	r.evicts("cy-low/0", allocator.Outranked)
	r.finishRecalled()
	r.starts("ann-high/0")
}

func TestAHigherPriorityFreesItsTeamsLimit(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:8", "ml")
	r.quota("ml", "", "gpus:4")
	r.has("ann-mid", "gpus:1", job{Priority: 1, Count: 3})
	r.has("bob-low", "gpus:1", job{})
	r.wants("ann-high", "gpus:1", job{Priority: 2})
	r.evicts("bob-low/0", allocator.Outranked)
}

func TestAGuaranteeStandsAgainstAHigherPriority(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:4", "")
	r.quota("web", "gpus:2", "")
	r.has("web-a", "gpus:1", job{Revocable: true})
	r.has("ann-high", "gpus:1", job{Priority: 5, Count: 3, Revocable: true})
	r.wants("bob-high", "gpus:2", job{Priority: 4, Revocable: true})
	r.evicts("", 0)
	r.wants("web-b", "gpus:1", job{})
	r.starts("")
	r.hasRecalled("ann-high/0", allocator.LoanRecalled)
	r.finishRecalled()
	r.starts("web-b/0")
}

func TestATeamsGuaranteeShieldsNoUserFromAnother(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:2", "ml")
	r.quota("ml", "gpus:2", "")
	r.has("bob-low", "gpus:2", job{})
	r.wants("ann-high", "gpus:2", job{Priority: 1})
	r.evicts("bob-low/0", allocator.Outranked)
}

func TestAScopeYieldsItsLowestPriorityToAnOutsider(t *testing.T) {
	for _, guarantee := range []string{"", "gpus:1"} {
		for _, isRevocable := range []bool{false, true} {
			t.Run(fmt.Sprint(guarantee, isRevocable), func(t *testing.T) {
				r := teams(t, allocator.Batch(), "gpus:6", "ml")
				r.has("bob-low", "gpus:1", job{})
				r.has("ann-high", "gpus:1", job{Priority: 1, Count: 5, Revocable: isRevocable})
				r.after(time.Hour)
				r.quota("web", guarantee, "")
				r.wants("web-a", "gpus:1", job{Priority: -1})
				r.evicts("bob-low/0", allocator.Reclaimed)
			})
		}
	}
}

func TestAScopesDueGoesToItsHighestPriority(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:8", "ml")
	r.has("ann-old", "gpus:3", job{Priority: 1})
	r.has("web-a", "gpus:1", job{Count: 5})
	r.wants("bob-low", "gpus:1", job{Count: 4})
	r.wants("ann-high", "gpus:1", job{Priority: 1})
	r.evicts("web-a/0", allocator.Reclaimed)
	r.finishRecalled()
	r.starts("ann-high/0")
}

func TestReclaimKeepsToScopes(t *testing.T) {
	r := teams(t, allocator.Config{}, "gpus:6", "ml")
	r.has("bob-low", "gpus:1", job{})
	r.has("ann-high", "gpus:1", job{Priority: 2, Count: 5})
	r.wants("cy-mid", "gpus:1", job{Priority: 1})
	plan, err := r.Reclaim(allocator.Reclaim{Role: "ml/cy"})
	require.NoError(t, err)
	assert.Equal(t, allocator.NoVictims, plan.Reason.Obstacle)
	r.wants("web-a", "gpus:1", job{})
	r.reclaims(allocator.Reclaim{Role: "web"}, "bob-low/0")
}

func TestAHigherPriorityIsNoGuestOfALowerInItsScope(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:4", "ml")
	r.has("cy-old", "gpus:3", job{Priority: 9})
	r.wants("bob-big", "gpus:4", job{Priority: 1, TimeLimit: time.Second})
	r.after(time.Hour)
	saver := job{Revocable: true, SaveEvery: time.Minute}
	r.has("ann-guest", "gpus:1", saver)
	r.finish("ann-guest/0")
	saver.Priority = 2
	r.has("ann-high", "gpus:1", saver)
	r.finish("cy-old/0")
	r.evicts("", 0)
}

func TestEstimatesGoByPriorityInAScope(t *testing.T) {
	r := teams(t, allocator.Config{}, "gpus:1", "ml")
	r.has("ann-old", "gpus:1", job{TimeLimit: time.Hour})
	r.wants("bob-mid", "gpus:1", job{Priority: 2, TimeLimit: time.Hour})
	r.wants("ann-high", "gpus:1", job{Priority: 3, TimeLimit: time.Hour})
	r.wants("ann-low", "gpus:1", job{Priority: 1, TimeLimit: time.Hour})
	r.wants("cy-last", "gpus:1", job{TimeLimit: time.Hour})
	starts := map[allocator.RequestID]float64{}
	for _, w := range r.Waiting() {
		starts[w.Request] = w.Start.Hours()
	}
	assert.Equal(t, map[allocator.RequestID]float64{"ann-high": 1, "bob-mid": 2, "ann-low": 3, "cy-last": 4}, starts)
}

func TestALookAtALargeClusterFindsTheLowestPriorityOfAScope(t *testing.T) {
	config := allocator.Batch()
	config.PriorityScopes = []string{""}
	r := queueOn(t, config, 1100, "gpus:1", "ann", "bob", "cy")
	r.has("ann-mid", "gpus:1", job{Priority: 1, Count: 700})
	r.has("bob-low", "gpus:1", job{})
	r.has("ann-more", "gpus:1", job{Priority: 1, Count: 399})
	r.wants("cy-high", "gpus:1", job{Priority: 2})
	r.evicts("bob-low/0", allocator.Outranked)
}

func TestTheListingNamesNoLowerPriorityAsAhead(t *testing.T) {
	r := teams(t, allocator.Config{}, "gpus:1", "ml")
	r.has("ann-old", "gpus:1", job{})
	r.wants("bob-low", "gpus:1", job{})
	r.wants("ann-high", "gpus:1", job{Priority: 1})
	r.wants("ann-low", "gpus:1", job{})
	reasons := map[allocator.RequestID]allocator.Reason{}
	for _, w := range r.Waiting() {
		reasons[w.Request] = w.Reason
	}
	assert.Equal(t, allocator.InUse, reasons["ann-high"].Obstacle)
	assert.Contains(t, reasons["ann-low"].Text, "ann-high")
}

func TestAVictimThatOneRequestSparesIsNoFreeRoomForTheNext(t *testing.T) {
	config := allocator.Batch()
	config.PriorityScopes = []string{""}
	r := queueOn(t, config, 1, "gpus:1", "f", "g")
	r.runJob("small", "gpus:1", job{Framework: "g"})
	r.agent("a1", "gpus:2")
	r.runJob("large", "gpus:2", job{Framework: "g", Priority: 1})
	r.send("pair", "gpus:1", job{Count: 2, Gang: true, Priority: 3})
	r.send("single", "gpus:1", job{Priority: 2})
	r.evicts("large/0 small/0", allocator.Outranked)
	r.finishRecalled()
	r.starts("pair/0 pair/1 single/0")
}

func TestARoleThatHasGoneRoundOutranksOnlyItsOwnTasks(t *testing.T) {
	for shape, victims := range map[string]string{"cpus:1": "", "mem:1": "bystander/0"} {
		config := allocator.Config{PreemptForPriority: true, PriorityScopes: []string{""}}
		r := queueOn(t, config, 1, "cpus:1;mem:1", "f", "g")
		r.runJob("bystander", "mem:1", job{})
		r.runJob("f", "cpus:1", job{})
		// The roles outbid each other, until f has lost and taken four times.
		for bid := 1; bid <= 9; bid++ {
			bidder := []string{"f", "g"}[bid%2]
			r.send(allocator.RequestID(bidder), "cpus:1", job{Framework: allocator.FrameworkID(bidder), Priority: bid})
			r.wait(time.Hour)
			require.Equal(t, 1, r.finishRecalled())
			r.starts(bidder + "/0")
		}
		r.send("f", shape, job{Priority: 10})
		r.wait(time.Hour)
		r.hasRecalled(victims, allocator.Outranked)
	}
}
