package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

// secondHour is a window that drains from 1:00 to 2:00, and ends what is left at 1:10.
var secondHour = allocator.Window{Start: time.Hour, Duration: time.Hour, Drains: true, Grace: 10 * time.Minute}

var (
	recalledForDrain = toldRecall("A1x", allocator.AgentDrained)
	endedForDrain    = toldEnded("A1x", allocator.AgentDrained)
)

// drainRig also notes the drains that are complete.
type drainRig struct {
	*rig
	drained []allocator.AgentID
}

// newDrainRig has the agent A1x, with a task of that name and the window secondHour.
func newDrainRig(t *testing.T) *drainRig {
	r, config := &drainRig{}, allocator.Advised()
	config.OnDrained = func(id allocator.AgentID) { r.drained = append(r.drained, id) }
	r.rig = hall(t, config, "cpus:2", "A1x")
	r.occupy("cpus:1", "A1x")
	r.ok(r.SetMaintenance("A1x", secondHour))
	return r
}

// goTo moves the clock of a restored copy, so that each step also tests snapshots.
func (r *drainRig) goTo(at time.Duration) {
	r.t.Helper()
	snapshot, err := r.Snapshot()
	require.NoError(r.t, err)
	r.Allocator, err = allocator.Restore(snapshot, r.Config())
	require.NoError(r.t, err)
	r.ok(r.Advance(at - r.Now()))
}

func (r *drainRig) wasDrained(want ...allocator.AgentID) {
	r.t.Helper()
	assert.Equal(r.t, want, r.drained)
	r.drained = nil
}

func TestAWindowDrainsItsAgentAndGivesItBack(t *testing.T) {
	r := newDrainRig(t)
	r.goTo(time.Hour - 1)
	assert.True(t, r.status("A1x").Active)
	r.goTo(time.Hour)
	r.wasTold(recalledForDrain)
	r.wasDrained()
	r.goTo(70 * time.Minute)
	r.wasTold(endedForDrain)
	r.wasDrained("A1x")
	r.goTo(2*time.Hour - 1)
	assert.True(t, r.status("A1x").Draining)
	r.goTo(2 * time.Hour)
	assert.Nil(t, r.status("A1x").Maintenance)
	r.askWith("job", 1, false, "cpus:2")
	assert.Equal(t, "A1x", r.launchAll())
	r.wasDrained()
}

func TestAWindowThatIsJumpedOverDrainsNothing(t *testing.T) {
	r := newDrainRig(t)
	r.goTo(3 * time.Hour)
	r.ok(r.SetMaintenance("A1x", secondHour))
	r.wasTold()
	r.wasDrained()
	assert.Nil(t, r.status("A1x").Maintenance)
	assert.True(t, r.status("A1x").Active)
}

func TestATaskHasAllItsGraceInAWindowThatIsEnteredLate(t *testing.T) {
	r := newDrainRig(t)
	r.goTo(90 * time.Minute)
	r.goTo(100*time.Minute - 1)
	r.wasTold(recalledForDrain)
	r.goTo(100 * time.Minute)
	r.wasTold(endedForDrain)
}

func TestAWindowThatIsChangedWhileItDrains(t *testing.T) {
	for name, c := range map[string]struct {
		change  func(*allocator.Window)
		endedAt time.Duration // zero if the task stays
	}{
		"longer":         {func(w *allocator.Window) { w.Duration *= 2 }, 70 * time.Minute},
		"more grace":     {func(w *allocator.Window) { w.Grace *= 2 }, 85 * time.Minute},
		"over":           {func(w *allocator.Window) { w.Duration = time.Minute }, 0},
		"put off":        {func(w *allocator.Window) { w.Start *= 9 }, 0},
		"no more drains": {func(w *allocator.Window) { w.Drains, w.Grace = false, 0 }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r, window := newDrainRig(t), secondHour
			r.goTo(time.Hour)
			r.goTo(65 * time.Minute)
			c.change(&window)
			r.ok(r.SetMaintenance("A1x", window))
			assert.Equal(t, c.endedAt == 0, r.status("A1x").Active)
			if c.endedAt == 0 {
				r.goTo(90 * time.Minute)
				r.wasTold(recalledForDrain)
				assert.Zero(t, r.Allocations(allocator.Selector{})[0].Recalled)
				return
			}
			r.goTo(c.endedAt - 1)
			r.wasTold(recalledForDrain)
			r.goTo(c.endedAt)
			r.wasTold(endedForDrain)
		})
	}
}

func TestTheHostAndAWindowDoNotUndoEachOther(t *testing.T) {
	for _, event := range []allocator.Event{
		allocator.Drain{Agent: "A1x"}, allocator.Drain{Agent: "A1x", Grace: 10 * time.Minute},
		allocator.DeactivateAgent{Agent: "A1x"},
	} {
		r := newDrainRig(t)
		r.goTo(time.Hour)
		r.ok(r.ActivateAgent("A1x"))
		assert.False(t, r.status("A1x").Active)
		r.ok(r.Apply(event))
		r.goTo(70 * time.Minute)
		r.wasTold(recalledForDrain, endedForDrain)
		r.goTo(2 * time.Hour)
		assert.False(t, r.status("A1x").Active)
		r.ok(r.ActivateAgent("A1x"))
		assert.True(t, r.status("A1x").Active)
	}
}

func TestAHostIsToldWhenItsOwnDrainIsComplete(t *testing.T) {
	r := newDrainRig(t)
	agent, tasks := r.status("A1x").Agent, r.Allocations(allocator.Selector{})
	r.ok(r.Drain("A1x", 0))
	tasks[0].Resources = res("cpus:2")
	r.ok(r.Apply(allocator.ReregisterAgent{Agent: agent, Running: tasks}))
	r.wasDrained()
	r.ok(r.Release("A1x"))
	r.wasDrained("A1x")
	r.ok(r.Drain("A1x", 0))
	r.wasDrained("A1x")

	r.ok(r.Apply(allocator.ReregisterAgent{Agent: agent, Running: tasks}))
	r.ok(r.Apply(allocator.ReregisterAgent{Agent: agent}))
	r.wasDrained("A1x")
	r.ok(r.Apply(allocator.ReregisterAgent{Agent: agent, Running: tasks}))
	r.goTo(time.Hour)
	r.ok(r.RemoveAgent("A1x"))
	r.ok(r.Advance(5 * time.Hour))
	r.wasDrained()
}

func TestAGroupStaysRecalledWhileAnyOfItsAgentsDrains(t *testing.T) {
	r := hall(t, allocator.Advised(), "cpus:1", "A1x A1y")
	x, y := taskOn("A1x", "x", "cpus:1"), taskOn("A1y", "y", "cpus:1")
	x.Group, y.Group = "gang", "gang"
	r.ok(r.Claim(claimOf("f", x, y)))
	r.ok(r.SetMaintenance("A1x", allocator.Window{Duration: time.Hour, Drains: true}))
	r.wasTold(toldRecall("x", allocator.AgentDrained), toldRecall("y", allocator.GroupEnded))
	r.ok(r.SetMaintenance("A1y", allocator.Window{Start: time.Hour, Duration: time.Hour, Drains: true}))
	for _, want := range []allocator.Cause{allocator.AgentDrained, 0} {
		r.ok(r.Advance(time.Hour))
		r.wasTold()
		tasks := r.Allocations(allocator.Selector{})
		assert.Equal(t, []allocator.Cause{want, want}, []allocator.Cause{tasks[0].Recalled, tasks[1].Recalled})
	}
}

func TestABadWindowIsRefused(t *testing.T) {
	r := newDrainRig(t)
	for mention, window := range map[string]allocator.Window{
		"Drains is not set": {Grace: time.Minute},
		"-1s":               {Drains: true, Grace: -time.Second},
	} {
		r.refusesEvent(allocator.ErrInvalid, mention, allocator.SetMaintenance{Agent: "A1x", Window: window})
	}
}
