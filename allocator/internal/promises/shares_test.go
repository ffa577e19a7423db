package promises

import (
	"testing"
	"time"

	"github.com/allot/allot/allocator"
)

// These tests are of who takes from whom, where guarantees, the role tree and fair share meet.

// aged is long enough for running tasks to be past MinRunTime.
const aged = 15 * time.Minute

func TestFairShareTakesNoRoleBelowItsGuarantee(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(3, "gpus:4")
	h.quota("ann", "gpus:10", "")
	h.quota("bob", "gpus:2", "")
	large := h.start(batchJob{name: "large", role: "ann", shape: "gpus:4", count: 2, priority: 1})
	small := h.start(batchJob{name: "small", role: "ann", shape: "gpus:1", count: 3})
	h.start(batchJob{name: "first", role: "bob", shape: "gpus:1"})
	h.run(aged)
	h.submit(batchJob{name: "beyond its due", role: "bob", shape: "gpus:4"})
	h.run(2 * time.Hour)
	h.wantEvicted(large, 0)
	h.wantEvicted(small, 0)
}

func TestATeamGetsItsDepartmentsGuaranteeWhileItsSiblingIsIdle(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:16")
	h.quota("eng", "gpus:12", "")
	h.quota("ops", "gpus:4", "")
	h.quota("eng/ann", "gpus:6", "")
	h.quota("eng/bob", "gpus:6", "")
	ops := h.start(batchJob{name: "ops", role: "ops", shape: "gpus:1", count: 16})
	h.run(aged)
	ann := h.submit(batchJob{name: "ann", role: "eng/ann", shape: "gpus:1", count: 16})
	h.run(time.Hour)
	h.wantRunning(ann, 12)
	h.wantEvicted(ops, 12)
}

func TestSiblingsRecallTheirDepartmentsGuaranteeTogether(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:4")
	h.quota("eng", "gpus:2", "")
	h.quota("ops", "gpus:2", "")
	h.start(batchJob{name: "ops", role: "ops", shape: "gpus:1", count: 4})
	ann := h.submit(batchJob{name: "ann", role: "eng/ann", shape: "gpus:1", count: 2})
	bob := h.submit(batchJob{name: "bob", role: "eng/bob", shape: "gpus:1", count: 2})
	h.run(time.Hour)
	for _, j := range []*batchJob{ann, bob} {
		h.wantRunning(j, 1)
		h.wantEvicted(j, 0)
	}
}

func TestDepartmentsShareByTheirWeights(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:8")
	h.must(h.a.SetWeight("eng", 3))
	h.start(batchJob{name: "cat", role: "ops/cat", shape: "gpus:1", count: 8})
	h.run(aged)
	ann := h.submit(batchJob{name: "ann", role: "eng/ann", shape: "gpus:1", count: 8})
	h.run(time.Hour)
	h.wantRunning(ann, 6)
}

func TestALittleMoreDueIsNoGroundForAWholeTask(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:12")
	h.start(batchJob{name: "ann", role: "ann", shape: "gpus:1", count: 12})
	h.run(aged)
	bob := h.submit(batchJob{name: "bob", role: "bob", shape: "gpus:1", count: 12})
	cat := h.submit(batchJob{name: "cat", role: "cat", shape: "gpus:1", count: 12})
	h.run(time.Hour)
	for _, j := range []*batchJob{bob, cat} {
		h.wantRunning(j, 4)
		h.wantEvicted(j, 0)
	}
}

func TestIdleRoomThatNobodyCanUseShieldsNobody(t *testing.T) {
	cases := map[string]struct {
		agents []string
		job    batchJob
	}{
		"another model":   {[]string{gpuDevices("H100", 4), gpuDevices("T4", 4)}, batchJob{shape: "gpus:1", models: []string{"H100"}}},
		"parts of agents": {[]string{"gpus:8", "gpus:8", "gpus:8", "gpus:8"}, batchJob{shape: "gpus:5"}},
		"parts of gpus":   {[]string{gpuDevices("T4", 4)}, batchJob{shape: "gpus:0.6"}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			h := newBatchHost(t)
			for _, total := range c.agents {
				h.addAgents(1, total)
			}
			first, second := c.job, c.job
			first.name, first.role, first.count = "ann", "ann", 4
			second.name, second.role, second.count = "bob", "bob", 4
			ann := h.start(first)
			h.run(aged)
			bob := h.submit(second)
			h.run(time.Hour)
			h.wantRunning(bob, 2)
			h.wantEvicted(ann, 2)
		})
	}
}

func TestASiblingsCPUsCostNoGPUsToTasksThatNeedACPU(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:8;cpus:64")
	h.start(batchJob{name: "etl", role: "eng/etl", shape: "cpus:1", count: 56})
	ops := h.start(batchJob{name: "ops", role: "ops", shape: "gpus:1;cpus:1", count: 8})
	h.run(aged)
	ml := h.submit(batchJob{name: "ml", role: "eng/ml", shape: "gpus:1;cpus:1", count: 8})
	h.run(time.Hour)
	if got := h.running(ml); got < 3 || got > 4 || ops.evicted != got {
		t.Errorf("ml runs %d tasks for %d evictions, want 3 or 4 for as many", got, ops.evicted)
	}
}

func TestAnAgentWithoutGPUsVoidsNoGuaranteeOfThem(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:8;cpus:32")
	h.addAgents(1, "cpus:32")
	h.quota("ann", "gpus:4", "")
	h.quota("bob", "gpus:4", "")
	hungry := h.start(batchJob{name: "hungry", role: "bob", shape: "gpus:1;cpus:8", count: 4})
	modest := h.submit(batchJob{name: "modest", role: "ann", shape: "gpus:1;cpus:1"})
	h.run(time.Hour)
	h.wantRunning(modest, 1)
	h.wantEvicted(hungry, 1)
}

func TestALowerPriorityGoesThoughOnlyTheHigherIsRecallable(t *testing.T) {
	h := twoTeams(t)
	h.start(batchJob{name: "low", role: "ann", shape: "gpus:4", firm: true})
	high := h.start(batchJob{name: "high", role: "ann", shape: "gpus:4", priority: 9})
	h.run(aged)
	h.await(h.submit(batchJob{name: "owner", role: "bob", shape: "gpus:4"}), 2*time.Minute)
	h.wantEvicted(high, 0)
}

func TestPriorityFreesALimitThatABorrowedReservationUses(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus(bob):1")
	h.quota("ann", "", "gpus:1")
	low := h.start(batchJob{name: "low", role: "ann", shape: "gpus:1"})
	h.addAgents(1, "gpus:1;cpus:1")
	h.run(aged)
	h.await(h.submit(batchJob{name: "high", role: "ann", shape: "gpus:1;cpus:1", priority: 1}), 2*time.Minute)
	h.wantEvicted(low, 1)
}

func TestPrioritiesGoOnPreemptingWhileNothingElseHappens(t *testing.T) {
	h := newBatchHost(t)
	for range 8 {
		h.addAgents(1, "gpus:1")
		h.start(batchJob{name: "low" + h.a.Now().String(), role: "ann", shape: "gpus:1"})
		h.run(time.Minute)
	}
	h.await(h.submit(batchJob{name: "high", role: "ann", shape: "gpus:1", count: 8, priority: 1}), aged)
}

func TestAGangThatHasJustGrownShrinksOnceItsTasksHaveAged(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:2;cpus:2")
	gang := h.submit(batchJob{name: "gang", role: "ann", shape: "gpus:1", count: 4, minCount: 2})
	h.run(time.Hour)
	h.addAgents(1, "gpus:2;mem:2")
	h.run(time.Minute)
	high := h.submit(batchJob{name: "high", role: "ann", shape: "gpus:2;mem:1", priority: 1})
	h.run(5 * time.Minute)
	h.wantEvicted(gang, 0)
	h.await(high, aged)
	h.wantEvicted(gang, 2)
}

func TestNoRecallFreesRoomOnAnInactiveAgent(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, "gpus:4")
	h.quota("owner", "gpus:4", "")
	borrower := h.start(batchJob{name: "borrower", role: "ann", shape: "gpus:4"})
	h.must(h.a.DeactivateAgent("a01"))
	h.must(h.a.AddFramework(allocator.Framework{ID: "plain", Roles: []string{"owner"}}))
	h.run(time.Minute)
	h.wantEvicted(borrower, 0)
	h.must(h.a.ActivateAgent("a01"))
	h.a.Allocate()
	h.wantEvicted(borrower, 1)
}
