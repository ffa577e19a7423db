package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

var unevictable = job{Protected: true}

// waitsBeyondGuarantee checks the main reason of the only request that waits, and returns its sentence.
func (r *rig) waitsBeyondGuarantee() string {
	r.t.Helper()
	waiting := r.Waiting()
	require.Len(r.t, waiting, 1)
	assert.Equal(r.t, allocator.BeyondGuarantee, waiting[0].Reason.Obstacle)
	return waiting[0].Reason.Text
}

func TestAProtectedRequestStartsOnlyWithinItsGuarantee(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:8;cpus:8")
	r.quota("web", "gpus:2", "")
	r.wants("web-a", "gpus:1;cpus:1", job{Protected: true, Count: 3})
	r.starts("web-a/0 web-a/1")
	assert.True(t, r.task("web-a/0").Protected)
	r.restored()
	r.starts("")
	assert.True(t, r.standing("web").Waiting[0].Protected)
	r.waitsBeyondGuarantee()
	want := allocator.Reason{Obstacle: allocator.BeyondGuarantee, Role: "web", Request: "web-a"}
	want.Amount = qty("gpus:1;cpus:1")
	r.says(r.explain(allocator.Question{Framework: "web", Request: "web-a"}),
		want, "that of web (gpus:2)", "protected tasks of cpus:2;gpus:2")
	r.has("web-b", "gpus:1;cpus:1", job{})

	r.changeTask("web-a/0", func(al *allocator.Allocation) { al.Protected = false })
	r.starts("web-a/2")
}

func TestProtectedTasksOnOfferCountUntilTheOfferEnds(t *testing.T) {
	r := teams(t, allocator.Config{}, "gpus:8")
	r.quota("ml", "gpus:2", "")
	r.wants("ann-a", "gpus:2", unevictable)
	offers := r.cycle()
	r.wants("bob-a", "gpus:2", unevictable)
	r.restored()
	r.starts("")
	r.ok(r.CancelRequest("ann", "ann-a"))
	r.decline(allocator.NoFilter, offers...)
	r.starts("bob-a/0")
}

func TestAProtectedRequestCannotBeRevocable(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:8")
	r.refusesEvent(allocator.ErrInvalid, "cannot be Protected",
		job{ID: "a", Framework: "web", Shape: qty("gpus:1"), Protected: true, Revocable: true})
}

func TestALaunchForAProtectedRequestCannotTakeWhatIsRevocable(t *testing.T) {
	r := teams(t, allocator.Config{}, "cpus:1")
	r.ok(r.SetRevocable("a0", res("cpus{REV}:1")))
	r.quota("web", "cpus:1", "")
	r.wants("web-firm", "cpus:1", unevictable)
	r.wants("web-spot", "cpus:1", job{Revocable: true})
	offers := r.cycle()
	require.Len(t, offers[0].Placements, 2)
	launch := launchOf("t", "cpus{REV}:1")
	launch.Request = "web-firm"
	r.refuses(allocator.ErrInvalid, "cannot be protected", func() error {
		return r.Accept(offers[0].ID, allocator.NoFilter, launch)
	})
}

func TestAProtectedTaskIsNeverAVictim(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:2", "")
	r.quota("web", "gpus:2", "")
	r.has("web-low", "gpus:2", unevictable)
	r.quota("web", "", "")
	r.quota("ml", "gpus:2", "")
	r.wants("web-high", "gpus:1", job{Priority: 9})
	r.wants("ann-high", "gpus:1", job{Priority: 9})
	r.evicts("", 0)
}

func TestOneThatExceedsTheWholeGuaranteeHasNoEffect(t *testing.T) {
	for guarantee, words := range map[string]string{
		"": "web has none", "gpus:1": "even if nothing runs", "cpus:8": "even if nothing runs",
	} {
		r := teams(t, allocator.Batch(), "gpus:4;cpus:8")
		r.quota("web", guarantee, "")
		r.has("ann-a", "gpus:3", job{Revocable: true})
		r.wants("web-a", "gpus:2", unevictable)
		r.evicts("", 0)
		r.after(100 * time.Hour)
		r.has("ann-b", "gpus:1", job{Revocable: true})
		assert.Contains(t, r.waitsBeyondGuarantee(), words)
		assert.True(t, r.Dues()["web"].IsEmpty())
	}
}

func TestEvictableTasksDoNotBarAProtectedRequest(t *testing.T) {
	for _, isRevocable := range []bool{false, true} {
		r := teams(t, allocator.Batch(), "gpus:8")
		r.quota("web", "gpus:2", "")
		r.has("web-many", "gpus:1", job{Count: 5, Revocable: isRevocable})
		r.has("web-a", "gpus:2", unevictable)
		r.evicts("", 0)
	}
}

func TestAProtectedRequestEvictsItsOwnLowerPrioritiesButOnlyForWhatMayStart(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:4")
	r.quota("web", "gpus:2", "")
	r.has("web-low", "gpus:1", job{Count: 4})
	r.wants("web-a", "gpus:1", job{Protected: true, Priority: 1, Count: 3})
	r.wants("web-b", "gpus:1", job{Protected: true, Priority: 1})
	r.evicts("web-low/0 web-low/1", allocator.Outranked)
	r.restored()
	r.evicts("web-low/0 web-low/1", allocator.Outranked)
	r.finishRecalled()
	r.starts("web-a/0 web-a/1")
	r.evicts("", 0)
}

func TestAProtectedRequestRecallsLoansOnlyForWhatMayStart(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:4")
	r.quota("web", "gpus:2", "")
	r.has("ann-a", "gpus:1", job{Count: 4, Revocable: true})
	r.wants("web-a", "gpus:1", job{Protected: true, Count: 4})
	r.evicts("ann-a/0 ann-a/1", allocator.LoanRecalled)
	r.finishRecalled()
	r.starts("web-a/0 web-a/1")
	plan, err := r.Reclaim(allocator.Reclaim{Role: "web"})
	require.NoError(t, err)
	assert.Equal(t, allocator.BeyondGuarantee, plan.Reason.Obstacle)
}

func TestProtectedTasksShareAParentsGuaranteeBesideTheirSiblings(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:16")
	r.quota("ml", "gpus:4", "")
	r.quota("ml/cy", "gpus:1", "")
	r.has("ann-a", "gpus:2", unevictable)
	r.wants("bob-a", "gpus:1", job{Protected: true, Count: 2})
	r.starts("bob-a/0")
	r.has("cy-a", "gpus:1", unevictable)
	r.finish("ann-a/0")
	r.starts("bob-a/1")
}

func TestAProtectedRequestGetsOnlyTheModelsThatAreGuaranteed(t *testing.T) {
	start := func(t *testing.T) *rig {
		r := teams(t, allocator.Batch(), "gpus[T4#0]:1;gpus[T4#1]:1")
		r.agent("a1", "gpus[A100#0]:1;gpus[A100#1]:1")
		r.agent("a2", "gpus[V100#0]:1")
		r.quota("web", "gpus:1;gpus[A100]:1", "")
		return r
	}
	t.Run("from free room, beside its own", func(t *testing.T) {
		r := start(t)
		r.has("web-own", "gpus:1", job{Models: []string{"A100"}})
		r.has("web-a", "gpus:1", unevictable)
		assert.EqualValues(t, "a1", r.task("web-a/0").Agent)
	})
	t.Run("by eviction", func(t *testing.T) {
		r := start(t)
		r.has("web-mid", "gpus:2", job{Models: []string{"A100"}, Priority: 1})
		r.has("web-low", "gpus:1", job{Count: 2, Models: []string{"T4"}})
		r.wants("web-a", "gpus:1", job{Protected: true, Priority: 2})
		r.evicts("web-mid/0", allocator.Outranked)
	})
	t.Run("none that it lists", func(t *testing.T) {
		r := start(t)
		r.wants("web-a", "gpus:1", job{Protected: true, Models: []string{"T4", "V100"}})
		r.starts("")
		r.waitsBeyondGuarantee()
	})
}

func TestAProtectedGangGrowsAsFarAsItsGuarantee(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:8")
	r.quota("web", "gpus:3", "")
	r.wants("web-a", "gpus:1", job{Protected: true, Gang: true, MinCount: 2, Count: 5})
	r.starts("web-a/0 web-a/1 web-a/2")
	r.starts("")
	r.waitsBeyondGuarantee()
}

func TestAProtectedGangOfPartsIsReplacedBeforeOthersTakeItsGuarantee(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:8;cpus:8")
	r.quota("web", "gpus:2", "")
	r.ok(r.Request(job{ID: "gang", Framework: "web", Protected: true, ReplaceWithin: time.Hour, Parts: []allocator.Part{
		{Name: "workers", Shape: qty("gpus:1"), Count: 2}, {Name: "launcher", Shape: qty("cpus:1")},
	}}))
	require.Len(t, r.launchJobs(), 3)
	r.wants("web-b", "gpus:1", job{Protected: true, Priority: 9})
	r.restored()
	require.Equal(t, "workers", r.task("gang/0").Part)
	r.ok(r.Apply(allocator.Release{Allocations: []allocator.AllocationID{"gang/0"}, Lost: true}))
	r.starts("gang/0")
	assert.True(t, r.task("gang/0").Protected)
}

func TestSmallProtectedRequestsCannotStarveALargeOne(t *testing.T) {
	r := teams(t, allocator.Config{}, "gpus:8")
	r.quota("web", "gpus:2", "")
	r.has("web-first", "gpus:1", unevictable)
	r.wants("web-large", "gpus:2", unevictable)
	r.has("web-plain", "gpus:1", job{})
	assert.Empty(t, r.heldAgents())
	r.wants("web-small", "gpus:1", unevictable)
	r.starts("")
	r.restored()
	r.finish("web-first/0")
	r.starts("web-large/0")
}

func TestAProtectedRequestBehindATaskThatNeverEndsLetsSmallOnesBy(t *testing.T) {
	r := teams(t, allocator.Config{}, "gpus:8")
	r.quota("web", "gpus:2", "")
	r.has("web-service", "gpus:1", unevictable)
	r.wants("web-large", "gpus:2", unevictable)
	r.wants("web-small", "gpus:1", unevictable)
	r.starts("")
	r.after(time.Hour)
	r.starts("web-small/0")
}

func TestLoweringAGuaranteeEndsThePlanOfAProtectedRequest(t *testing.T) {
	r := teams(t, allocator.Batch(), "gpus:4")
	r.quota("web", "gpus:3", "")
	r.has("web-old", "gpus:1", unevictable)
	r.has("ann-a", "gpus:3", job{Revocable: true})
	r.wants("web-a", "gpus:2", unevictable)
	r.evicts("ann-a/0", allocator.LoanRecalled)
	r.quota("web", "gpus:2", "")
	r.finishRecalled()
	r.has("ann-a", "gpus:3", job{Revocable: true})
	r.evicts("", 0)
}

func TestAUserAtACapKeepsNoneOfWhatTheTeamMayProtect(t *testing.T) {
	r := teams(t, allocator.Config{}, "gpus:8")
	r.quota("ml", "gpus:4", "")
	r.quota("ml/ann", "", "gpus:1")
	r.wants("ann-a", "gpus:1", job{Protected: true, Count: 3})
	r.wants("bob-a", "gpus:1", job{Protected: true, Count: 4})
	r.starts("ann-a/0 bob-a/0 bob-a/1 bob-a/2")
}

func TestATaskOfACancelledRequestIsStillProtectedAfterARestore(t *testing.T) {
	r := hall(t, allocator.Advised(), "cpus:1", "A1x")
	r.quota("own", "cpus:1", "")
	r.ok(r.Request(allocator.Request{ID: "job", Framework: "f", Shape: qty("cpus:1"), Protected: true}))
	offer := r.cycle()[0]
	r.ok(r.CancelRequest("f", "job"))
	r.goOnFromSnapshot()
	r.take(offer)
	assert.True(t, r.Allocations(allocator.Selector{})[0].Protected)
}
