package allocator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

// saving is a job that saves every half hour, and takes a minute to start again.
var saving = job{Revocable: true, SaveEvery: 30 * time.Minute, RestartCost: time.Minute}

// wait moves the clock in steps of the looks for victims, until a task is recalled or the time is up. It returns how long that took.
func (r *rig) wait(atMost time.Duration) (waited time.Duration) {
	r.t.Helper()
	for recalls := r.Stats().Recalls; waited < atMost && r.Stats().Recalls == recalls; waited += 15 * time.Second {
		r.after(15 * time.Second)
		r.starts("")
	}
	return waited
}

// restored goes on with a copy that has been through a snapshot.
func (r *rig) restored() {
	r.t.Helper()
	var err error
	r.Allocator, err = allocator.Restore(mustSnapshot(r.t, r.Allocator), r.Config())
	r.ok(err)
}

func TestAnInterruptedJobKeepsItsAgeAndAFinishedOneDoesNot(t *testing.T) {
	for name, c := range map[string]struct {
		end   func(*rig)
		first string
	}{
		"lost":     {func(r *rig) { r.ok(r.RemoveAgent("a0")) }, "old/0"},
		"finished": {func(r *rig) { r.finish("old/0"); r.ok(r.RemoveAgent("a0")) }, "young/0"},
		"drained":  {func(r *rig) { r.ok(r.Apply(allocator.Drain{Agent: "a0"})); r.finishRecalled() }, "old/0"},
		"lost, eight days ago": {func(r *rig) {
			r.ok(r.RemoveAgent("a0"))
			r.after(8 * 24 * time.Hour)
		}, "young/0"},
	} {
		t.Run(name, func(t *testing.T) {
			r := queueOn(t, allocator.Advised(), 1, "gpus:8", "f")
			r.runJob("old", "gpus:8", job{})
			r.after(time.Minute)
			r.send("young", "gpus:8", job{})
			c.end(r)
			r.restored()
			r.send("old", "gpus:8", job{})
			r.agent("new", "gpus:8")
			r.starts(c.first)
		})
	}
}

func TestOnlySoManyInterruptedJobsAreRemembered(t *testing.T) {
	const remembered = 1 << 16
	a, err := allocator.New(allocator.Config{})
	require.NoError(t, err)
	require.NoError(t, a.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}, OnRequest: true}))
	request := func(i int) {
		require.NoError(t, a.Request(allocator.Request{ID: allocator.RequestID(fmt.Sprint(i)), Framework: "f", Shape: qty("cpus:1")}))
	}
	for i := range remembered + 1 {
		require.NoError(t, a.AddAgent(allocator.Agent{ID: "a", Resources: res("cpus:1")}))
		request(i)
		a.Allocate()
		o := a.Offers(allocator.Selector{})[0]
		require.NoError(t, a.Accept(o.ID, allocator.NoFilter, o.Placements[0].Launch("task")))
		require.NoError(t, a.RemoveAgent("a"))
	}
	request(0)
	request(1)
	status, err := a.Framework("f")
	require.NoError(t, err)
	assert.EqualValues(t, "1", status.Waiting[0].ID, "the first is forgotten, and so comes last")
}

func TestTheVictimIsTheTaskThatLosesLeast(t *testing.T) {
	for name, c := range map[string]struct {
		old    job
		report bool
		victim string
	}{
		"the younger, if neither saves":   {job{}, false, "young/0"},
		"one that has just saved":         {job{SaveEvery: time.Hour}, false, "old/0"},
		"one that has reported a save":    {job{}, true, "old/0"},
		"not one that is dear to restart": {job{SaveEvery: time.Hour, RestartCost: time.Hour}, false, "young/0"},
	} {
		for _, isAsked := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", asked: ", isAsked), func(t *testing.T) {
				r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f", "g")
				r.runJob("old", "gpus:4", c.old)
				r.after(90 * time.Minute)
				r.runJob("young", "gpus:4", job{})
				r.after(30 * time.Minute)
				if c.report {
					r.ok(r.ReportSave("old/0", "gone"))
				}
				r.quota("g", "gpus:4", "")
				r.send("owner", "gpus:4", job{Framework: "g"})
				if isAsked {
					_, err := r.Reclaim(allocator.Reclaim{Role: "g"})
					r.ok(err)
				} else {
					r.wait(2 * time.Minute)
				}
				r.hasRecalled(c.victim, allocator.Reclaimed)
			})
		}
	}
}

func TestFairShareWaitsForASaverOnlyIfThatCostsLessThanAnotherVictim(t *testing.T) {
	for name, c := range map[string]struct {
		otherRuns time.Duration
		victim    string
		minutes   float64
	}{
		// The saver would lose five minutes, and more as the wait goes on. So it goes just after its next save.
		"the other has run for long": {10 * time.Hour, "saver/0", 27},
		"the other has run little":   {10 * time.Minute, "other/0", 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f", "g")
			r.runJob("saver", "gpus:4", saving)
			r.after(20*time.Hour + 4*time.Minute - c.otherRuns)
			r.runJob("other", "gpus:4", job{Revocable: true})
			r.after(c.otherRuns)
			r.send("due", "gpus:4", job{Framework: "g"})
			waited := r.wait(time.Hour)
			r.hasRecalled(c.victim, allocator.Reclaimed)
			assert.InDelta(t, c.minutes, waited.Minutes(), 1)
		})
	}
}

func TestANewJobDisplacesALongOneJustAfterItHasSaved(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	r.runJob("long", "gpus:8", saving)
	r.after(2*time.Hour + 20*time.Minute)
	r.send("new", "gpus:8", saving)
	waited := r.wait(time.Hour)
	r.hasRecalled("long/0", allocator.Displaced)
	assert.InDelta(t, 11, waited.Minutes(), 1, "the next save is ten minutes on")

	r.finishRecalled()
	r.send("long", "gpus:8", saving)
	r.starts("new/0")
	r.send("newer", "gpus:8", saving)
	r.wait(20 * time.Minute)
	r.hasRecalledNone()
	r.finish("new/0")
	r.starts("newer/0")
}

func TestWhoIsNeverDisplaced(t *testing.T) {
	oldestFirst := allocator.Batch()
	oldestFirst.QueueOrder = allocator.OldestFirst
	higher := saving
	higher.Priority = 1
	for name, c := range map[string]struct {
		config  allocator.Config
		running job
	}{
		"work that says nothing of saving": {allocator.Batch(), job{Revocable: true}},
		"a higher priority":                {allocator.Batch(), higher},
		"anybody, under OldestFirst":       {oldestFirst, saving},
	} {
		t.Run(name, func(t *testing.T) {
			r := queueOn(t, c.config, 1, "gpus:8", "f")
			r.runJob("long", "gpus:8", c.running)
			r.after(10 * time.Hour)
			r.send("new", "gpus:8", saving)
			r.wait(3 * time.Hour)
			r.hasRecalledNone()
		})
	}
}

// inPieces has two agents of 8 GPUs, each with 2 free, a task of 4 and one of 2. Both of those have run for 20 minutes.
func inPieces(t *testing.T, small job) *rig {
	t.Helper()
	r := queueOn(t, allocator.Batch(), 0, "", "f", "g")
	for _, name := range []allocator.RequestID{"x", "y"} {
		r.agent(allocator.AgentID(name), "gpus:8")
		r.runJob(name+"-large", "gpus:4", job{})
		r.runJob(name+"-small", "gpus:2", small)
		r.runJob(name+"-brief", "gpus:2", job{})
	}
	r.finish("x-brief/0", "y-brief/0")
	r.after(20 * time.Minute)
	return r
}

func TestATaskMovesOnceTheWaitHasCostAsMuchAndItsRoomIsKept(t *testing.T) {
	r := inPieces(t, job{Revocable: true})
	r.send("four", "gpus:4", job{})
	waited := r.wait(time.Hour)
	r.hasRecalled("x-small/0", allocator.Moved)
	assert.InDelta(t, 19, waited.Minutes(), 2, "4 x (wait + 1) reaches 2 x (20 + wait) at 18 minutes")
	assert.Len(t, r.standing("f").Waiting, 1, "the task that is moved has not been requested yet")

	r.send("other", "gpus:2", job{Priority: -1})
	r.wait(20 * time.Minute) // it is slow to stop
	r.restored()
	r.finishRecalled()
	r.starts("four/0")
	r.send("x-small", "gpus:2", job{Revocable: true})
	r.starts("x-small/0")
	assert.EqualValues(t, "y", r.task("x-small/0").Agent)
}

func TestAMovedTaskHasItsRoomUnderANewID(t *testing.T) {
	r := inPieces(t, job{Revocable: true})
	r.send("four", "gpus:4", job{})
	r.wait(time.Hour)
	r.send("too-early", "gpus:2", job{Revocable: true})
	require.Equal(t, 1, r.finishRecalled())
	r.restored()
	r.send("second-try", "gpus:2", job{Revocable: true})
	r.starts("four/0 second-try/0")
}

func TestTheRoomOfAMovedTaskThatIsNotRequestedAgainLapses(t *testing.T) {
	r := inPieces(t, job{Revocable: true})
	r.send("four", "gpus:4", job{})
	r.wait(time.Hour)
	require.Equal(t, 1, r.finishRecalled())
	r.send("other", "gpus:2", job{})
	r.starts("four/0")
	r.after(5 * time.Minute)
	r.starts("other/0")
}

func TestATaskMovesAtOnceForAGuaranteeAndOnlyIfItHasAgreed(t *testing.T) {
	for isRevocable, moved := range map[bool]string{true: "x-small/0", false: ""} {
		r := inPieces(t, job{Revocable: isRevocable})
		r.quota("f", "gpus:12", "")
		r.quota("g", "gpus:4", "")
		r.send("four", "gpus:4", job{Framework: "g"})
		r.wait(90 * time.Second)
		r.hasRecalled(moved, allocator.Moved)
	}
}

func TestAGuestUsesHeldRoomAndGivesItBack(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	r.runJob("first", "gpus:4", job{TimeLimit: 20 * time.Minute})
	r.send("whole", "gpus:8", job{Priority: 0, TimeLimit: time.Second})
	r.after(2 * time.Minute)
	r.send("firm", "gpus:4", job{})
	r.starts("")
	r.send("guest", "gpus:4", saving)
	r.starts("guest/0")

	r.after(3 * time.Minute)
	r.restored()
	r.finish("first/0")
	r.wait(time.Minute)
	r.hasRecalled("guest/0", allocator.Displaced)
	r.finishRecalled()
	r.send("guest", "gpus:4", saving)
	r.starts("whole/0")
}

func TestALookGoesThroughALargeClusterInPagesAndThenRests(t *testing.T) {
	const agents = 1500
	a, err := allocator.New(allocator.Batch())
	require.NoError(t, err)
	require.NoError(t, a.AddFramework(allocator.Framework{ID: "f", Roles: []string{"r"}, OnRequest: true}))
	for i := range agents {
		// The youngest tasks, which a look tries first, are on agents that are too small.
		task := runs(allocator.AllocationID(fmt.Sprint(i)), "f", "r", "gpus:1")
		if i == agents-2 {
			task.Resources, task.Start = res("gpus:2"), -time.Hour
		}
		require.NoError(t, a.AddAgent(allocator.Agent{ID: allocator.AgentID(fmt.Sprintf("a%04d", i)), Resources: task.Resources}, task))
	}
	require.NoError(t, a.Advance(time.Hour))
	require.NoError(t, a.Request(allocator.Request{ID: "urgent", Framework: "f", Shape: qty("gpus:2"), Priority: 1}))
	require.NoError(t, a.Advance(time.Minute))
	require.Zero(t, a.Stats().Recalls, "the first look sees only a part")

	looks := 1
	for ; a.Stats().Recalls == 0 && looks < 20; looks++ {
		a, err = allocator.Restore(mustSnapshot(t, a), allocator.Config{})
		require.NoError(t, err)
		require.NoError(t, a.Advance(time.Second))
	}
	assert.Equal(t, 6, looks, "a page has 256 of these agents")
	victim, err := a.Allocation(allocator.AllocationID(fmt.Sprint(agents - 2)))
	require.NoError(t, err)
	assert.Equal(t, allocator.Outranked, victim.Recalled)

	for range 60 {
		require.NoError(t, a.Advance(time.Second))
		a.Allocate()
	}
	due, _ := a.NextDue()
	assert.Greater(t, due-a.Now(), time.Minute)
}

func TestNegativeTermsOfSavingAreRefused(t *testing.T) {
	r := queueOn(t, allocator.Batch(), 1, "gpus:8", "f")
	request := allocator.Request{ID: "j", Framework: "f", Shape: qty("gpus:1"), SaveEvery: -time.Second}
	r.refusesEvent(allocator.ErrInvalid, "negative SaveEvery", request)
	task := runs("t", "f", "f", "gpus:1")
	task.RestartCost = -time.Second
	r.refuses(allocator.ErrInvalid, "negative RestartCost", func() error {
		return r.AddAgent(allocator.Agent{ID: "b", Resources: task.Resources}, task)
	})
}
