package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

// trainingOnThree has a gang that fills three agents, and that has ten minutes to replace a task.
func trainingOnThree(t *testing.T) *rig {
	t.Helper()
	r := queueOn(t, allocator.Batch(), 3, "gpus:8", "f", "g")
	r.runJob("train", "gpus:8", job{Count: 3, Gang: true, ReplaceWithin: 10 * time.Minute, TimeLimit: 5 * time.Hour})
	return r
}

func TestALostTaskIsReplacedAheadOfAllThatWaits(t *testing.T) {
	for name, lose := range map[string]func(*rig){
		"agent removed": func(r *rig) { r.ok(r.RemoveAgent("a1")) },
		"drained": func(r *rig) {
			r.ok(r.Drain("a1", 0))
			r.hasRecalled("train/1", allocator.AgentDrained)
			r.finishRecalled()
		},
		"crashed": func(r *rig) {
			r.ok(r.DeactivateAgent("a1"))
			r.ok(r.Apply(allocator.Release{Allocations: []allocator.AllocationID{"train/1"}, Lost: true}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := trainingOnThree(t)
			r.send("hungry", "gpus:8", job{Framework: "g", TimeLimit: time.Minute})
			r.send("urgent", "gpus:8", job{Priority: 9})
			r.after(time.Minute / 2)
			lose(r)
			r.starts("")
			r.restored()
			r.agent("spare", "gpus:8")
			r.starts("train/1")
			r.hasTasksOf("train", "@a0 @spare @a2")
			assert.Equal(t, "train", r.task("train/1").Group)
			assert.Equal(t, 5*time.Hour-time.Minute/2, r.task("train/1").TimeLimit)
			require.Len(t, r.standing("f").Waiting, 1)
		})
	}
}

func TestAGangEndsIfNoReplacementIsLaunchedInTime(t *testing.T) {
	r := trainingOnThree(t)
	r.ok(r.RemoveAgent("a1"))
	r.after(10*time.Minute - time.Second)
	r.restored()
	r.hasRecalledNone()
	r.agent("late", "gpus:8")
	require.Len(t, r.cycle(), 1)
	r.after(time.Second)
	r.hasRecalled("train/0 train/2", allocator.NotReplaced)
	assert.Empty(t, r.Offers(allocator.Selector{}))
	assert.Empty(t, r.standing("f").Waiting)
}

func TestEachLossHasItsOwnTime(t *testing.T) {
	r := trainingOnThree(t)
	r.ok(r.RemoveAgent("a1"))
	r.after(9 * time.Minute)
	r.ok(r.RemoveAgent("a2"))
	r.agent("spare", "gpus:8")
	r.starts("train/1")
	r.after(9 * time.Minute)
	r.hasRecalledNone()
	r.after(time.Minute)
	r.hasRecalled("train/0 train/1", allocator.NotReplaced)
}

func TestNoReplacementOutlivesItsGangOrFollowsAFinishedTask(t *testing.T) {
	r := trainingOnThree(t)
	r.finish("train/0")
	assert.Empty(t, r.standing("f").Waiting)
	r.ok(r.DeactivateAgent("a0"))
	r.ok(r.RemoveAgent("a1"))
	assert.Len(t, r.standing("f").Waiting, 1)
	r.finish("train/2")
	assert.Empty(t, r.standing("f").Waiting)
	r.starts("")
}

func TestCancellingAReplacementEndsTheGang(t *testing.T) {
	r := trainingOnThree(t)
	r.ok(r.RemoveAgent("a1"))
	r.ok(r.CancelRequest("f", "train"))
	r.hasRecalled("train/0 train/2", allocator.NotReplaced)
}

func TestAReplacementIsOfTheLostPartAndKeepsToTheRules(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 0, "", "f")
	r.agentInRack("cpu", "r0", "cpus:2")
	r.agentInRack("gpu", "r0", "gpus:2")
	actor := part("actor", 4, "gpus:1")
	actor.MinCount = 1
	r.send("ray", "", job{Rules: []domain.Rule{inOneRack}, ReplaceWithin: time.Hour, Parts: parts{actor, part("head", 1, "cpus:2")}})
	r.launchJobs()
	actor.Count = 1
	r.send("ray", "", job{Rules: []domain.Rule{inOneRack}, ReplaceWithin: time.Hour, Parts: parts{actor}})

	r.ok(r.RemoveAgent("cpu"))
	r.restored()
	r.agentInRack("far", "r1", "cpus:2")
	r.starts("")
	r.agentInRack("near", "r0", "cpus:2")
	r.launchJobs()
	r.hasTasksOf("ray", "head@near actor@gpu actor@gpu")

	// A spare task is not replaced, so no time runs for it.
	r.ok(r.Apply(allocator.Release{Allocations: []allocator.AllocationID{r.taskOfPart("actor").ID}, Lost: true}))
	r.after(2 * time.Hour)
	r.hasRecalledNone()
}

func TestAnEvictionTakesAReplaceableGangWhole(t *testing.T) {
	r := trainingOnThree(t)
	r.after(time.Hour)
	r.send("urgent", "gpus:8", job{Priority: 9})
	r.after(2 * time.Minute)
	assert.Equal(t, 3, r.finishRecalled())
	r.starts("urgent/0")
}

func TestAnElasticGangThatStillGrowsEndsCleanlyWithoutAReplacement(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "gpus:8", "f")
	r.send("train", "gpus:8", job{Count: 4, Gang: true, MinCount: 2, ReplaceWithin: time.Minute})
	r.starts("train/0 train/1")
	before := mustSnapshot(t, r.Allocator)
	r.restored()
	assert.Equal(t, before, mustSnapshot(t, r.Allocator))

	r.ok(r.RemoveAgent("a1"))
	r.after(time.Minute)
	r.hasRecalled("train/0", allocator.NotReplaced)
	assert.Empty(t, r.standing("f").Waiting)
}

func TestAGangGrowsByAPartWithoutRulesBesideOneWithSome(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:3", "f")
	head, actor := part("head", 1, "cpus:1"), part("actor", 1, "cpus:1")
	head.Rules, actor.MinCount = []domain.Rule{{Kind: domain.AtMost, Count: 1}}, 1
	r.send("ray", "", job{ReplaceWithin: time.Hour, Parts: parts{head, actor}})
	r.starts("ray/0 ray/1")
	r.send("ray", "", job{ReplaceWithin: time.Hour, Parts: parts{actor}})
	r.starts("ray/2")
	assert.Equal(t, "ray", r.task("ray/2").Set)
}

func TestAReplacementMayShrinkItsOwnGangButNotEndIt(t *testing.T) {
	for minCount, want := range map[int]string{1: "head@a0 actor@a0", 2: "actor@a0 actor@a0"} {
		r := queueOn(t, allocator.Batch(), 1, "cpus:2;gpus:2", "f")
		r.agent("a1", "cpus:1")
		head, actor := part("head", 1, "cpus:1"), part("actor", 2, "cpus:1;gpus:1")
		actor.MinCount = minCount
		r.send("ray", "", job{ReplaceWithin: 2 * time.Hour, SaveEvery: time.Minute, Parts: parts{actor, head}})
		r.launchJobs()
		r.after(24 * time.Hour)
		r.ok(r.RemoveAgent(r.taskOfPart("head").Agent))
		r.after(time.Hour)
		r.finishRecalled()
		r.launchJobs()
		r.hasTasksOf("ray", want)
	}
}
