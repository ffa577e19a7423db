package allocator_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

func webReplicas(count int, rules ...domain.Rule) allocator.Request {
	return allocator.Request{ID: "web", Framework: "f", Shape: qty("cpus:1"), Count: count, MaxAway: 1, Rules: rules}
}

func slowReplicas(count int) allocator.Request {
	request := webReplicas(count)
	request.AwaitsReady = true
	return request
}

func (r *rig) web() allocator.SetStatus {
	r.t.Helper()
	status, err := r.Set("f", "web")
	r.ok(err)
	return status
}

func (r *rig) idsWhere(passes func(allocator.Allocation) bool) (ids []allocator.AllocationID) {
	for _, al := range r.Allocations(allocator.Selector{}) {
		if passes(al) {
			ids = append(ids, al.ID)
		}
	}
	return ids
}

func (r *rig) recalledNow() []allocator.AllocationID {
	return r.idsWhere(func(al allocator.Allocation) bool { return al.Recalled != 0 })
}

func (r *rig) allReportReady() {
	r.t.Helper()
	r.ok(r.ReportReady(r.idsWhere(func(al allocator.Allocation) bool { return al.AwaitsReady })...))
}

// stayingOn returns the agent of each task that is not recalled, in order.
func (r *rig) stayingOn() string {
	var agents []string
	for _, al := range r.Allocations(allocator.Selector{}) {
		if al.Recalled == 0 {
			agents = append(agents, string(al.Agent))
		}
	}
	slices.Sort(agents)
	return strings.Join(agents, " ")
}

func (r *rig) goOnFromSnapshot() {
	r.t.Helper()
	var err error
	r.Allocator, err = allocator.Restore(mustSnapshot(r.t, r.Allocator), r.Config())
	r.ok(err)
}

func TestThreeDrainsAtOnceLeaveFiveOfSixReady(t *testing.T) {
	r := hall(t, allocator.Advised(), "cpus:1", "A1a A1b A1c A1d A1e A1f")
	r.ok(r.Request(slowReplicas(6)))
	r.launchAll()
	r.allReportReady()
	r.agent("new", "cpus:3")
	for _, agent := range []allocator.AgentID{"A1a", "A1b", "A1c"} {
		r.ok(r.Drain(agent, 0))
	}
	for range 3 {
		require.Len(t, r.recalledNow(), 1)
		r.ok(r.Release(r.recalledNow()...))
		r.ok(r.Request(slowReplicas(1)))
		require.Equal(t, "new", r.launchAll())
		r.goOnFromSnapshot()
		assert.Equal(t, allocator.SetStatus{Size: 6, Running: 6, Ready: 5}, r.web())
		r.allReportReady()
	}
	assert.Equal(t, "A1d A1e A1f new new new", r.stayingOn())
	assert.Equal(t, 6, r.web().Ready)
}

func TestAReplicaThatNeverBecomesReadyStaysAway(t *testing.T) {
	r := hall(t, allocator.Advised(), "cpus:1", "A1x A1y A1z")
	r.ok(r.Request(slowReplicas(3)))
	r.launchAll()
	r.ok(r.ReportReady("f-1", "f-1", "gone"))
	r.ok(r.Drain("A1x", 0))
	r.wasTold()
	r.ok(r.Drain("A1y", 0))
	r.wasTold(toldRecall("f-2", allocator.AgentDrained))
	r.ok(r.Release("f-2", "f-3"))
	assert.Equal(t, allocator.SetStatus{Size: 3, Running: 1, Ready: 1}, r.web())
	r.ok(r.Scale("f", "web", 1))
	r.wasTold(toldRecall("f-1", allocator.AgentDrained))
}

func TestTheReplacementOfAGangsTaskIsAwayUntilItIsReady(t *testing.T) {
	r := hall(t, allocator.Batch(), "cpus:1", "A1x A1y A1z")
	r.ok(r.Request(allocator.Request{
		ID: "web", Framework: "f", MaxAway: 1, AwaitsReady: true, ReplaceWithin: time.Hour,
		Parts: []allocator.Part{{Name: "head", Shape: qty("cpus:1")}, {Name: "worker", Shape: qty("cpus:1"), Count: 2}},
	}))
	r.launchAll()
	r.allReportReady()
	r.agent("new", "cpus:2")
	r.ok(r.Drain("A1x", 0))
	r.ok(r.Drain("A1y", 0))
	r.goOnFromSnapshot()
	r.launchAll()
	assert.Equal(t, "A1y A1z new", r.stayingOn())
	r.allReportReady()
	assert.Equal(t, "A1z new", r.stayingOn())
	r.refusesEvent(allocator.ErrInvalid, "its gangs need", allocator.Scale{Framework: "f", Set: "web", Size: 1})
	r.ok(r.Scale("f", "web", 0))
	assert.Empty(t, r.launchAll()+r.stayingOn())
}

func TestScalingDownKeepsTheSpreadEven(t *testing.T) {
	r := hall(t, allocator.Advised(), "cpus:4", "A1x A1y A2x")
	overRacks := domain.Rule{Kind: domain.Evenly, Over: domain.Attribute("rack")}
	r.ok(r.Request(webReplicas(8, overRacks, domain.Rule{Kind: domain.Evenly})))
	require.Equal(t, "A1x A1x A1y A1y A2x A2x A2x A2x", r.launchAll())
	r.goOnFromSnapshot()
	r.ok(r.Scale("f", "web", 4))
	assert.Equal(t, "A1x A1y A2x A2x", r.stayingOn())
	assert.Equal(t, allocator.SetStatus{Size: 4, Running: 4, Ready: 4}, r.web())
	assert.Equal(t, 4, strings.Count(strings.Join(r.told, " "), "host request"))
}

func TestScalingDownTakesFirstWhatWouldGoAnyway(t *testing.T) {
	r := hall(t, allocator.Advised(), "cpus:1", "A1w A1x A1y A1z")
	r.ok(r.Request(slowReplicas(4)))
	r.launchAll()
	r.ok(r.ReportReady("f-1", "f-2", "f-4"))
	r.ok(r.Drain("A1z", 0))
	r.ok(r.Scale("f", "web", 3))
	assert.Equal(t, "A1w A1x A1y", r.stayingOn())
	r.ok(r.Scale("f", "web", 2))
	assert.Equal(t, "A1w A1x", r.stayingOn())
}

func TestASetKeepsItsSizeWhenADrainIsCalledOff(t *testing.T) {
	for size, want := range map[int]string{0: "", 2: "A1x A1y", 3: "A1x A1y A1z"} {
		r := hall(t, allocator.Advised(), "cpus:1", "A1x A1y A1z")
		r.ok(r.Request(webReplicas(3)))
		r.launchAll()
		r.ok(r.Drain("A1z", 0))
		r.ok(r.Scale("f", "web", size))
		r.ok(r.ActivateAgent("A1z"))
		assert.Equal(t, want, r.stayingOn())
		assert.Equal(t, size, r.web().Size)
	}
}

func TestScalingDownWithdrawsWhatIsRequestedFirst(t *testing.T) {
	r := hall(t, allocator.Advised(), "cpus:1", "A1x A1y A1z")
	r.ok(r.Request(webReplicas(9)))
	r.take(r.cycle()[0])
	r.ok(r.Scale("f", "web", 5))
	r.wasTold()
	assert.Equal(t, allocator.SetStatus{Size: 5, Running: 1, Ready: 1, Requested: 4}, r.web())
	r.ok(r.Scale("f", "web", 2))
	assert.Empty(t, r.Offers(allocator.Selector{}))
	assert.Len(t, strings.Fields(r.launchAll()), 1)
	assert.Equal(t, allocator.SetStatus{Size: 2, Running: 2, Ready: 2}, r.web())
}

func TestAnElasticGangGivesUpOnlyItsSpareTasks(t *testing.T) {
	r := hall(t, allocator.Batch(), "cpus:4", "A1x")
	gang := webReplicas(4)
	gang.Gang, gang.MinCount = true, 2
	r.ok(r.Request(gang))
	require.Equal(t, "A1x A1x A1x A1x", r.launchAll())
	r.refusesEvent(allocator.ErrInvalid, "below the 2", allocator.Scale{Framework: "f", Set: "web", Size: 1})
	r.ok(r.Scale("f", "web", 2))
	assert.Equal(t, "A1x A1x", r.stayingOn())
}

func TestASizeOutlivesTheTasksButNotTheFramework(t *testing.T) {
	r := hall(t, allocator.Advised(), "cpus:1", "A1x A1y")
	r.ok(r.Scale("f", "web", 2))
	r.goOnFromSnapshot()
	r.ok(r.Request(webReplicas(2)))
	r.launchAll()
	r.ok(r.Release("f-2"))
	r.ok(r.Drain("A1x", 0))
	r.wasTold()
	r.ok(r.Release("f-1"))
	assert.Equal(t, allocator.SetStatus{Size: 2}, r.web())
	r.ok(r.RemoveFramework("f"))
	r.requester("f", "own")
	assert.Zero(t, r.web())

	r.refusesEvent(allocator.ErrInvalid, "-1", allocator.Scale{Framework: "f", Set: "web", Size: -1})
	r.refusesEvent(allocator.ErrInvalid, "set", allocator.Scale{Framework: "f", Size: 1})
	r.refusesEvent(allocator.ErrUnknownFramework, "nobody", allocator.Scale{Framework: "nobody", Set: "web"})
}

func TestAnAgentSaysWhatItsDrainWaitsFor(t *testing.T) {
	r := hall(t, allocator.Advised(), "cpus:3", "A1x")
	r.ok(r.Request(slowReplicas(2)))
	r.launchAll()
	r.allReportReady()
	kept := taskOn("A1x", "kept", "cpus:1")
	kept.Protected = true
	r.ok(r.Claim(claimOf("f", kept)))
	r.agent("new", "cpus:0.5")
	assert.Empty(t, r.status("A1x").DrainWaitsFor)
	r.ok(r.Drain("A1x", 0))
	const budget = `set "web" has a MaxAway of 1, and 1 away: `
	assert.Equal(t, map[allocator.AllocationID]string{
		"f-1": "it is recalled, and has not been released", "f-2": budget + "1 not requested", "kept": "it is protected",
	}, r.status("A1x").DrainWaitsFor)

	r.ok(r.Request(slowReplicas(1)))
	assert.Empty(t, r.launchAll())
	assert.Equal(t, budget+"1 waiting ("+r.Waiting()[0].Reason.Text+")", r.Agents()[0].DrainWaitsFor["f-2"])
	assert.Contains(t, r.status("A1x").DrainWaitsFor["f-2"], "even if those were empty")
	r.agent("large", "cpus:1")
	offer := r.cycle()[0]
	assert.Equal(t, budget+"1 on offer", r.status("A1x").DrainWaitsFor["f-2"])
	r.take(offer)
	assert.Equal(t, budget+"1 not ready", r.status("A1x").DrainWaitsFor["f-2"])
}

func TestATaskBeyondASetsSizeStaysRecalledWhenADrainIsCalledOff(t *testing.T) {
	replica := runs("t", "f", "r", "cpus:1")
	replica.Set = "web"
	r := newRig(t, allocator.Config{})
	r.framework("f", "r")
	r.agent("a", "cpus:1", replica)
	r.ok(r.Apply(allocator.Scale{Framework: "f", Set: "web"}))
	r.ok(r.Apply(allocator.Drain{Agent: "a"}))
	r.ok(r.ActivateAgent("a"))
	got, err := r.Allocation("t")
	r.ok(err)
	assert.Equal(t, allocator.HostRequest, got.Recalled)
}
