package allocator_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
)

func TestATaskOnAFailedDeviceStaysRecalledWhenAnotherCausePasses(t *testing.T) {
	const gpu = "gpus[T4#0]:1"
	task := runs("t", "f", "r", gpu)
	task.TimeLimit = time.Hour
	extended := task
	extended.TimeLimit = 3 * time.Hour
	fail := allocator.SetDeviceFailed{Agent: "a", Name: "gpus", Device: "0", Failed: true}
	drain, activate := allocator.Drain{Agent: "a"}, allocator.ActivateAgent{Agent: "a"}
	for name, events := range map[string][]allocator.Event{
		"fails, then drains": {fail, drain, activate},
		"drains, then fails": {drain, fail, activate},
		"overruns":           {allocator.Advance{By: 2 * time.Hour}, fail, allocator.UpdateAllocation{Allocation: extended}},
	} {
		r := newRig(t, allocator.Config{})
		r.agent("a", gpu, task)
		for _, event := range events {
			r.ok(r.Apply(event))
		}
		got, err := r.Allocation("t")
		r.ok(err)
		assert.Equal(t, allocator.DeviceFailed, got.Recalled, name)
	}
}

func TestOnlyTheLatestRemovedAgentsHaveTheirFailedDevicesRemembered(t *testing.T) {
	const gpu, remembered = "gpus[T4#0]:1", 1000
	r := newRig(t, allocator.Config{})
	comeAndGo := func(id allocator.AgentID) {
		r.ok(r.AddAgent(allocator.Agent{ID: id, Resources: res("cpus:1"), Failed: res(gpu)}))
		r.ok(r.RemoveAgent(id))
	}
	comeAndGo("z-first")
	comeAndGo("y-second")
	for i := range remembered - 2 {
		comeAndGo(allocator.AgentID(fmt.Sprint(i)))
	}
	r.restored()
	comeAndGo("last")

	r.agent("z-first", gpu)
	r.agent("y-second", gpu)
	r.is("", r.status("z-first").Failed)
	r.is(gpu, r.status("y-second").Failed)
}
