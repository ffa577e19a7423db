package allocator_test

import (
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
