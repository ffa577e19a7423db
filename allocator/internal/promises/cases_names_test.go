package promises

import (
	"fmt"
	"testing"
	"time"

	"github.com/allot/allot/allocator"
)

// kueue 9406 and 9466: using many cheap GPUs does not cost a team, or a department, the dear ones that it is guaranteed.
func TestSharingModelGuaranteeDespiteOtherModel(t *testing.T) {
	for name, role := range map[string]string{"team": "a", "department": "a/team"} {
		t.Run(name, func(t *testing.T) {
			h := newBatchHost(t)
			h.addAgents(2, gpuDevices("H100", 4))
			h.addAgents(3, gpuDevices("T4", 8))
			h.quota("a", "gpus:4;gpus[H100]:4", "")
			h.quota("b", "gpus:4;gpus[H100]:4", "")
			h.start(batchJob{name: "dear", role: role, shape: "gpus:1", count: 3, models: []string{"H100"}})
			b := h.start(batchJob{name: "b", role: "b", shape: "gpus:1", count: 5, models: []string{"H100"}})
			h.start(batchJob{name: "cheap", role: role, shape: "gpus:1", count: 20, models: []string{"T4"}})
			h.run(15 * time.Minute)
			h.await(h.submit(batchJob{name: "fourth", role: role, shape: "gpus:1", models: []string{"H100"}}), time.Hour)
			h.wantEvicted(b, 1)
		})
	}
}

// kueue 4028: a team that is guaranteed only GPUs gets them back, with the cpus that its job needs.
func TestSharingGPUGuaranteeBringsCPUs(t *testing.T) {
	for name, shape := range map[string]string{"from a borrower": "cpus:8;gpus:2", "from a job without GPUs": "cpus:8"} {
		t.Run(name, func(t *testing.T) {
			h := newBatchHost(t)
			h.addAgents(1, "cpus:8;gpus:2")
			h.quota("owner", "gpus:2", "")
			h.start(batchJob{name: "guest", role: "guest", shape: shape})
			h.run(15 * time.Minute)
			h.await(h.submit(batchJob{name: "owner", role: "owner", shape: "cpus:4;gpus:2"}), time.Hour)
		})
	}
}

// volcano 1004: a team gets its half of the GPUs, although its sibling has all the cpus, which nobody else wants.
func TestSharingSiblingsCPUsCostNoGPUs(t *testing.T) {
	// SaturationAware is meant for this.
	for _, fairness := range []allocator.Fairness{allocator.Batch().Fairness, allocator.SaturationAware} {
		t.Run(fmt.Sprint(fairness), func(t *testing.T) {
			h := newBatchHost(t, func(c *allocator.Config) { c.Fairness = fairness })
			h.addAgents(2, "cpus:8;gpus:4")
			h.start(batchJob{name: "etl", role: "eng/etl", shape: "cpus:1", count: 16})
			lab := h.submit(batchJob{name: "lab", role: "lab", shape: "gpus:1", count: 1000, runs: 20 * time.Minute})
			ml := h.submit(batchJob{name: "ml", role: "eng/ml", shape: "gpus:1", count: 1000, runs: 20 * time.Minute})
			h.run(24*time.Hour + 10*time.Minute)
			if ml.done < lab.done*3/4 {
				t.Errorf("ml has finished %d tasks and lost %d; lab has finished %d", ml.done, ml.evicted, lab.done)
			}
		})
	}
}

// volcano 4863: priority works among fractions of GPUs, and takes its victims from one device.
func TestSharingPreemptsFractions(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, gpuDevices("T4", 2))
	low := h.start(batchJob{name: "low", role: "ml", shape: "gpus:0.25", count: 8, priority: 1})
	h.run(15 * time.Minute)
	h.await(h.submit(batchJob{name: "high", role: "ml", shape: "gpus:0.7", priority: 9}), 2*time.Minute)
	h.wantEvicted(low, 3)
}

// KAI 2153: halves of GPUs that are submitted at once go two to a device.
func TestSharingHalvesFillDevices(t *testing.T) {
	h := newBatchHost(t)
	h.addAgents(1, gpuDevices("A100", 6))
	halves := h.submit(batchJob{name: "halves", role: "ml", shape: "gpus:0.5", count: 13})
	h.run(time.Minute)
	h.wantRunning(halves, 12)
	if a := h.a.Agents()[0]; !a.Free.IsEmpty() || !a.Overcommitted.IsEmpty() {
		t.Errorf("free %v, overcommitted %v", a.Free, a.Overcommitted)
	}
}

// Priority works on GPUs that have a model, as it does on others.
func TestSharingPriorityOnGPUsWithAModel(t *testing.T) {
	for _, model := range []string{"", "H100"} {
		h := newBatchHost(t)
		h.addAgents(1, gpuDevices(model, 12))
		h.quota("lab", "gpus:12", "")
		h.start(batchJob{name: "sweep", role: "lab", shape: "gpus:1", count: 12, priority: 1})
		h.run(20 * time.Minute)
		h.await(h.submit(batchJob{name: "urgent", role: "lab", shape: "gpus:3", priority: 9}), 5*time.Minute)
	}
}

// A hold ends in a start on devices as it does on a pool. No task runs over 32 minutes.
func TestSharingHoldOnDevices(t *testing.T) {
	const runs = 32 * time.Minute
	for name, total := range map[string]string{"pool": "gpus:8", "devices": gpuDevices("", 8)} {
		t.Run(name, func(t *testing.T) {
			h := newBatchHost(t)
			h.addAgents(1, total)
			for i := range 8 {
				h.start(batchJob{name: fmt.Sprint("first", i), role: "ads", shape: "gpus:1", runs: runs})
				h.run(runs/8 - h.tick)
			}
			h.submit(batchJob{name: "stream", role: "ads", shape: "gpus:1", count: 5000, runs: runs})
			h.await(h.submit(batchJob{name: "large", role: "bio", shape: "gpus:6"}), 4*runs)
		})
	}
}
