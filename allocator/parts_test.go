package allocator_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/domain"
)

type parts = []allocator.Part

func part(name string, count int, shape string) allocator.Part {
	return allocator.Part{Name: name, Count: count, Shape: qty(shape)}
}

// hasTasksOf checks where the tasks of a job run, each written as "part@agent".
func (r *rig) hasTasksOf(id, want string) {
	r.t.Helper()
	var places []string
	for _, al := range r.Allocations(allocator.Selector{}) {
		if strings.HasPrefix(string(al.ID), id+"/") {
			places = append(places, fmt.Sprint(al.Part, "@", al.Agent))
		}
	}
	assert.ElementsMatch(r.t, strings.Fields(want), places)
}

// taskOfPart returns the first.
func (r *rig) taskOfPart(name string) allocator.Allocation {
	r.t.Helper()
	all := r.Allocations(allocator.Selector{})
	i := slices.IndexFunc(all, func(al allocator.Allocation) bool { return al.Part == name })
	require.GreaterOrEqual(r.t, i, 0, name)
	return all[i]
}

func (r *rig) agentInRack(id allocator.AgentID, rack, total string) {
	r.t.Helper()
	attributes, err := domain.ParseAttributes("rack:" + rack)
	require.NoError(r.t, err)
	r.ok(r.AddAgent(allocator.Agent{ID: id, Hostname: string(id), Resources: res(total), Attributes: attributes}))
}

func TestPartsStartTogetherOrNotAtAll(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 2, "cpus:8;gpus:4", "f")
	r.send("train", "", job{Parts: parts{part("launcher", 1, "cpus:2"), part("worker", 2, "cpus:8;gpus:4")}})
	r.starts("")
	why, err := r.Explain(allocator.Question{Framework: "f", Request: "train"})
	require.NoError(t, err)
	assert.True(t, why.Has(allocator.Impossible))
	assert.Contains(t, why.String(), `2 of cpus:8;gpus:4 for "worker" and 1 of cpus:2 for "launcher" at once`)

	needed, err := r.AgentsNeeded(allocator.Agent{Resources: res("cpus:4")})
	require.NoError(t, err)
	assert.Equal(t, []int{1}, needed)

	r.restored()
	r.agent("small", "cpus:4")
	r.launchJobs()
	r.hasTasksOf("train", "launcher@small worker@a0 worker@a1")
}

func TestAPartLeavesTheOnlyAgentThatAnotherCanUse(t *testing.T) {
	r := queueOn(t, allocator.Advised(), 0, "", "f")
	r.agent("a0", "cpus:4;mem:64")
	r.agent("a1", "cpus:5;mem:8")
	r.send("job", "", job{Parts: parts{part("compute", 1, "cpus:4"), part("cache", 1, "cpus:1;mem:64")}})
	r.launchJobs()
	r.hasTasksOf("job", "cache@a0 compute@a1")
}

func TestTheRulesOfAGangAndOfItsPartsBindTheirOwnTasks(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 0, "", "f")
	r.agentInRack("a0", "r0", "cpus:16")
	r.agentInRack("b0", "r1", "cpus:4")
	r.agentInRack("b1", "r1", "cpus:6")
	worker := part("worker", 2, "cpus:4")
	worker.Rules = []domain.Rule{{Kind: domain.AtMost, Count: 1}}
	r.send("job", "", job{Rules: []domain.Rule{inOneRack}, Parts: parts{part("head", 1, "cpus:2"), worker}})
	r.launchJobs()
	r.hasTasksOf("job", "head@b1 worker@b0 worker@b1")
}

func TestRoomIsHeldForAllPartsAndShortJobsBackfillIt(t *testing.T) {
	r := queueOn(t, allocator.Advised(), 1, "cpus:4;gpus:4", "f")
	r.agent("cpu", "cpus:2")
	r.runJob("old", "cpus:4;gpus:4", job{TimeLimit: time.Hour})
	r.send("train", "", job{Parts: parts{part("launcher", 1, "cpus:2"), part("worker", 1, "cpus:4;gpus:4")}})
	r.send("long", "cpus:2", job{TimeLimit: 2 * time.Hour})
	r.send("short", "cpus:2", job{TimeLimit: 30 * time.Minute})
	r.starts("short/0")
	r.is("cpus:2", r.status("cpu").HeldRoom)

	r.after(30 * time.Minute)
	r.finish("short/0")
	r.restored()
	r.starts("")
	r.after(30 * time.Minute)
	r.finish("old/0")
	r.starts("train/0 train/1")
}

func TestVictimsAreNamedForAllPartsOrForNone(t *testing.T) {
	for _, priority := range []int{0, 9} {
		r := queueOn(t, allocator.Batch(), 1, "cpus:4;gpus:4", "f")
		r.runJob("gpu", "cpus:4;gpus:4", job{})
		r.agent("cpu", "cpus:4")
		r.runJob("cpu", "cpus:2", job{Count: 2, Priority: priority})
		r.after(time.Hour)
		r.send("train", "", job{Priority: 5, Parts: parts{part("launcher", 1, "cpus:2"), part("worker", 1, "cpus:4;gpus:4")}})
		r.starts("")
		r.after(2 * time.Minute)
		if priority > 5 {
			r.hasRecalledNone()
			continue
		}
		r.restored()
		assert.Equal(t, 2, r.finishRecalled())
		r.launchJobs()
		r.hasTasksOf("train", "launcher@cpu worker@a0")
	}
}

func TestAnElasticGangOfPartsGrowsAndShrinksOnlyByItsSpareTasks(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:3", "f")
	actor := part("actor", 4, "cpus:1")
	actor.MinCount = 2
	r.send("ray", "", job{Parts: parts{part("head", 1, "cpus:1"), actor}})
	r.launchJobs()
	r.hasTasksOf("ray", "head@a0 actor@a0 actor@a0")
	actor.Count = 2
	assert.Equal(t, parts{actor}, r.standing("f").Waiting[0].Parts)

	r.restored()
	r.agent("a1", "cpus:1")
	r.launchJobs()
	r.after(time.Hour)
	r.send("urgent", "cpus:1", job{Priority: 1})
	r.after(2 * time.Minute)
	require.Equal(t, 1, r.finishRecalled())
	r.starts("urgent/0")
	assert.Equal(t, 1, r.taskOfPart("head").MinCount)

	r.ok(r.RemoveAgent(r.taskOfPart("head").Agent))
	r.hasTasksOf("ray", "")
}

func TestAGangOfPartsIsMovedWhole(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "cpus:8", "f", "g")
	small := job{Revocable: true, Parts: parts{part("head", 1, "cpus:1"), part("worker", 1, "cpus:2")}}
	r.send("small", "", small)
	r.launchJobs()
	r.agent("a1", "cpus:3")
	r.after(time.Hour)
	r.send("large", "cpus:8", job{Framework: "g"})
	for range 60 {
		r.after(time.Minute)
		r.cycle()
	}
	r.hasRecalled("small/0 small/1", allocator.Moved)
	r.restored()
	r.finishRecalled()
	r.send("small", "", small)
	r.launchJobs()
	r.hasTasksOf("small", "head@a1 worker@a1")
	r.hasTasksOf("large", "@a0")
}

func TestALaunchFillsThePlacementOfThePartThatItNames(t *testing.T) {
	r := queueOn(t, allocator.Advised(), 1, "cpus:2", "f")
	r.send("job", "", job{Parts: parts{part("head", 1, "cpus:1"), part("worker", 1, "cpus:1")}})
	offer := r.cycle()[0]
	first, second := launchOf("job/0", "cpus:1"), launchOf("job/1", "cpus:1")
	second.Part = "actor"
	r.refuses(allocator.ErrUnknownRequest, `"actor"`, func() error { return r.Accept(offer.ID, allocator.NoFilter, first, second) })
	second.Part = "head"
	r.ok(r.Accept(offer.ID, allocator.NoFilter, first, second))
	assert.Equal(t, "worker", r.task("job/0").Part)
	assert.Equal(t, "head", r.task("job/1").Part)
}

func TestBadPartsAreRefusedByName(t *testing.T) {
	good := part("a", 1, "cpus:1")
	awayFromA := allocator.Part{Name: "b", Shape: good.Shape, Rules: []domain.Rule{{Kind: domain.AwayFrom, Set: "a"}}}
	for mention, j := range map[string]job{
		"must be empty":                       {Parts: parts{good}, Count: 2},
		"no name for its part 2":              {Parts: parts{good, part("", 1, "cpus:1")}},
		`two parts named "a"`:                 {Parts: parts{good, good}},
		`part "b" that has an empty shape`:    {Parts: parts{good, part("b", 1, "")}},
		"17 parts":                            {Parts: slices.Repeat(parts{good}, 17)},
		"a count of 1000001":                  {Parts: parts{good, part("b", 1_000_000, "cpus:1")}},
		"a part is no set":                    {Parts: parts{good, awayFromA}},
		`part "b" with a MinCount of 3`:       {Parts: parts{{Name: "b", Shape: good.Shape, Count: 2, MinCount: 3}}},
		"has a ReplaceWithin, but is no gang": {Shape: good.Shape, ReplaceWithin: time.Hour},
		"a negative ReplaceWithin":            {Parts: parts{good}, ReplaceWithin: -1},
	} {
		r := queueOn(t, allocator.Batch(), 1, "cpus:8", "f")
		j.ID, j.Framework = "job", "f"
		r.refusesEvent(allocator.ErrInvalid, mention, j)
	}
}

func TestAGuaranteeByModelCoversPartsWithAndWithoutAModel(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 0, "", "f", "g")
	r.agent("t4", "gpus[T4#0]:1;gpus[T4#1]:1")
	r.runJob("other", "gpus:1", job{Framework: "g", Count: 2})
	r.agent("a100", "gpus[A100#0]:1;gpus[A100#1]:1")
	r.quota("f", "gpus:4;gpus[A100]:2;gpus[T4]:2", "")
	r.after(time.Hour)
	head := part("head", 1, "gpus:1")
	head.Models = []string{"T4"}
	r.send("job", "", job{Parts: parts{head, part("worker", 2, "gpus:1")}})
	r.after(2 * time.Minute)
	require.Equal(t, 1, r.finishRecalled())
	r.launchJobs()
	r.hasTasksOf("job", "head@t4 worker@a100 worker@a100")
}

func TestAGangIsPossibleOnLaterAgentsWhenALimitRulesOutTheFirst(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 3, "gpus[A100#0]:1", "f")
	r.agent("z", "gpus[T4#0]:1")
	r.quota("f", "", "gpus[A100]:1")
	r.send("job", "gpus:1", job{Count: 2, Gang: true})
	assert.NotEqual(t, allocator.Impossible, r.Waiting()[0].Reason.Obstacle)
}

func TestAGangIsPossibleOnAHostWithoutAName(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:2", "f")
	r.send("job", "gpus:1", job{Count: 2, Gang: true, Rules: []domain.Rule{{Kind: domain.Together}}})
	assert.NotEqual(t, allocator.Impossible, r.Waiting()[0].Reason.Obstacle)
}

func TestExplainHasAnOpeningForEachPart(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:2", "f")
	r.agent("cpu", "cpus:1")
	r.send("job", "", job{Parts: parts{part("head", 1, "cpus:1"), part("worker", 1, "gpus:2")}})
	why, err := r.Explain(allocator.Question{Framework: "f"})
	require.NoError(t, err)
	assert.Len(t, why.Openings, 2)
	assert.Empty(t, why.Reasons)
}

func TestAPreferenceToBeTogetherBuysNoEviction(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 0, "", "f")
	r.agentInRack("a0", "r0", "gpus:4")
	r.agentInRack("a1", "r0", "gpus:4")
	r.runJob("low", "gpus:4", job{Count: 2})
	r.agentInRack("b0", "r1", "gpus:4")
	r.after(time.Hour)
	prefers := domain.Rule{Kind: domain.PreferTogether, Over: inOneRack.Over}
	r.send("high", "gpus:4", job{Count: 2, Gang: true, Priority: 1, Rules: []domain.Rule{prefers}})
	r.after(2 * time.Minute)
	assert.Equal(t, 1, r.finishRecalled())
	r.starts("high/0 high/1")
}
