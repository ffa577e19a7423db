package allocator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
)

// overdrawnRig has three borrowers, which must all end before a firm task of their size has quota.
func overdrawnRig(t *testing.T) *rig {
	r := queueOn(t, allocator.Batch(), 1, "cpus:2;gpus:8")
	r.ok(r.AddFramework(allocator.Framework{ID: "f", Roles: []string{"eng/ann"}, OnRequest: true, Capabilities: allocator.Revocable}))
	for _, id := range []allocator.RequestID{"first", "second", "third"} {
		r.runJob(id, "gpus:2", job{Revocable: true})
	}
	r.runJob("bystander", "cpus:1", job{}) // for which a higher priority is always worth a look
	r.agent("failing", "gpus:2")
	r.quota("ops", "gpus:4", "")
	r.quota("eng", "gpus:6", "")
	r.quota("eng/bob", "gpus:3", "")
	r.ok(r.RemoveAgent("failing"))
	r.after(time.Hour)
	return r
}

func (r *rig) evictForFirmTask() {
	r.send("firm", "gpus:2", job{Priority: 1})
	r.wait(time.Minute)
	require.EqualValues(r.t, 3, r.Stats().Recalls, "it needs more quota back than it keeps")
}

func TestQuotaThatVictimsFreeForAFirmRequestIsNotLentAgain(t *testing.T) {
	r := overdrawnRig(t)
	r.evictForFirmTask()
	r.finish("first/0")
	r.send("first", "gpus:2", job{Revocable: true})
	r.starts("")
	r.restored()
	r.finishRecalled()
	assert.ElementsMatch(t, []allocator.AllocationID{"firm/0", "first/0"}, r.launchJobs())
}

func TestNoPlanBorrowsTheQuotaThatVictimsFreeForAFirmRequest(t *testing.T) {
	send := func(r *rig) { r.send("wide", "gpus:4", job{Revocable: true, Priority: 1}) }
	for name, makePlans := range map[string]func(*rig){
		"in the same look": func(r *rig) {
			r.send("firm", "gpus:2", job{Priority: 1})
			send(r)
			r.evictForFirmTask()
		},
		"in a later look": func(r *rig) {
			r.evictForFirmTask()
			send(r)
			r.wait(2 * time.Minute)
		},
		"a hold": func(r *rig) {
			r.evictForFirmTask()
			send(r)
			r.runJob("overtakes", "cpus:1", job{Revocable: true})
			require.Equal(r.t, 1, r.Stats().Holds)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := overdrawnRig(t)
			makePlans(r)
			r.finish("first/0", "second/0")
			r.starts("")
			r.finish("third/0")
			assert.ElementsMatch(t, []allocator.AllocationID{"firm/0", "wide/0"}, r.launchJobs())
		})
	}
}
