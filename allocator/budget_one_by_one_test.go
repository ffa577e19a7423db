package allocator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

// replaceInTurns waits for recalls that many times. Each must be of that many tasks, which the host then has start
// again.
func (r *rig) replaceInTurns(turns, tasks int, requestAgain func()) {
	r.t.Helper()
	for range turns {
		r.wait(2 * time.Minute)
		r.restored()
		require.Equal(r.t, tasks, r.finishRecalled())
		requestAgain()
	}
}

func TestAGangOfPartsGetsItsRoomOneReplicaAfterAnother(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:6", "f")
	r.runService("cpus:2", job{Count: 3})
	r.addAgents(3, "cpus:2")
	r.ok(r.Request(job{ID: "new", Framework: "f", Priority: 9, Parts: []allocator.Part{
		{Name: "head", Shape: qty("cpus:3"), Count: 1}, {Name: "worker", Shape: qty("cpus:2.5"), Count: 1},
	}}))
	r.replaceInTurns(3, 1, func() {
		r.send("db", "cpus:2", job{MaxAway: 1})
		require.NotEmpty(t, r.launchJobs())
	})
	require.True(t, r.isRunning("new/1"))
}

func TestNoReplicaGoesInVainForARequestThatMustBeAwayFromAll(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:8", "f")
	r.runService("cpus:1", job{Count: 3})
	r.addAgents(3, "cpus:1")
	r.send("new", "cpus:2", job{Priority: 9, Rules: []domain.Rule{{Kind: domain.AwayFrom, Set: "db"}}})
	r.wait(time.Hour)
	r.hasRecalledNone()
}

func TestReplicasOfSeveralPartsGoOneAfterAnother(t *testing.T) {
	for refuge, turns := range map[string]int{"cpus:4": 2, "cpus:3": 0} {
		r := queueOn(t, allocator.Batch(), 1, "cpus:6", "f")
		r.ok(r.Request(job{ID: "db", Framework: "f", MaxAway: 1, Parts: []allocator.Part{
			{Name: "leader", Shape: qty("cpus:4"), Count: 1}, {Name: "follower", Shape: qty("cpus:2"), Count: 1},
		}}))
		r.starts("db/0 db/1")
		r.after(time.Hour)
		r.addAgents(2, refuge)
		r.send("new", "cpus:6", job{Priority: 9})
		r.replaceInTurns(turns, 1, func() {
			r.send("again", "cpus:3", job{Set: "db", MaxAway: 1})
			require.NotEmpty(t, r.launchJobs())
		})
		r.wait(time.Hour)
		r.hasRecalledNone()
		require.Equal(t, turns > 0, r.isRunning("new/0"), refuge)
	}
}

// addAgents adds like agents, from b0 on.
func (r *rig) addAgents(count int, total string) {
	r.t.Helper()
	for i := range count {
		r.agent(allocator.AgentID(fmt.Sprint("b", i)), total)
	}
}

// serviceInGroups fills one agent with replicas of which two may be away. "new" outranks them, and needs all of it.
func serviceInGroups(t *testing.T, groups ...string) *rig {
	t.Helper()
	r := queueOn(t, allocator.Batch(), 1, "cpus:4", "f")
	r.send("db", "cpus:1", job{Count: 4, MaxAway: 2})
	offer := r.cycle()[0]
	var launches []allocator.Operation
	for i, placed := range offer.Placements {
		launch := placed.Launch(allocator.AllocationID(fmt.Sprint("db/", i)))
		launch.Group = groups[i]
		launches = append(launches, launch)
	}
	r.ok(r.Accept(offer.ID, allocator.NoFilter, launches...))
	r.after(time.Hour)
	r.addAgents(2, "cpus:2")
	r.send("new", "cpus:4", job{Priority: 9})
	return r
}

func TestGroupsGoOneAfterAnother(t *testing.T) {
	r := serviceInGroups(t, "x", "x", "y", "y")
	r.replaceInTurns(2, 2, func() {
		r.send("db", "cpus:1", job{Count: 2, MaxAway: 2})
		require.NotEmpty(t, r.launchJobs())
	})
	require.True(t, r.isRunning("new/0"))
}

func TestNoReplicaGoesBesideAGroupThatIsLargerThanItsBudget(t *testing.T) {
	r := serviceInGroups(t, "x", "x", "x", "")
	r.wait(2 * time.Hour)
	r.hasRecalledNone()
}

func TestNoReplicaGoesBesideOneWhoseBudgetIsUsedUp(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:4", "f")
	r.runJob("web", "cpus:2", job{MaxAway: 1})
	r.runService("cpus:2", job{})
	r.ok(r.Scale("f", "web", 2))
	r.addAgents(2, "cpus:2")
	r.send("new", "cpus:4", job{Priority: 9})
	r.wait(2 * time.Hour)
	r.hasRecalledNone()
}

func TestWhatAReclaimBeginsGoesOnOneReplicaAfterAnother(t *testing.T) {
	configs := map[string]allocator.Config{"with preemption": allocator.Batch(), "without": allocator.Advised()}
	for name, config := range configs {
		t.Run(name, func(t *testing.T) {
			r := queueOn(t, config, 1, "cpus:6", "f", "g")
			r.runService("cpus:2", job{Count: 3})
			r.addAgents(12, "cpus:2")
			r.runJob("filler", "cpus:2", job{Count: 12, Priority: 1})
			r.after(time.Hour)
			r.finish("filler/0", "filler/1", "filler/2")
			r.send("new", "cpus:6", job{Framework: "g", Count: 3})
			dry, err := r.Reclaim(allocator.Reclaim{Role: "g", DryRun: true})
			r.ok(err)
			require.Len(t, dry.Victims, 1)
			r.hasRecalledNone()

			_, err = r.Reclaim(allocator.Reclaim{Role: "g"})
			r.ok(err)
			r.replaceInTurns(2, 1, func() {
				r.wait(30 * time.Minute) // the host is slow to ask again
				r.hasRecalledNone()
				r.restored()
				r.send("db", "cpus:2", job{MaxAway: 1})
				require.Len(t, r.launchJobs(), 1)
			})
			r.replaceInTurns(1, 1, func() { r.starts("new/0") })
		})
	}
}
