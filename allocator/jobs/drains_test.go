package jobs_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

func TestWindowsDrainAJobsReplicasAsTheyBecomeReady(t *testing.T) {
	for name, kind := range map[string]func(*jobs.Job){"array": array(2), "gang": gang(2)} {
		t.Run(name, func(t *testing.T) {
			var drained []allocator.AgentID
			settings := allocator.Batch()
			settings.OnDrained = func(id allocator.AgentID) { drained = append(drained, id) }
			r := newRigWith(t, settings, jobs.Config{}, 1, 1)
			allReportReady := func() {
				for _, task := range r.status("web").Tasks {
					r.ok(r.alloc.ReportReady(task.ID))
				}
			}
			r.submit(job("web", 1, kind, func(j *jobs.Job) { j.MaxAway, j.AwaitsReady = 1, true }))
			r.ok(r.RunFor(time.Minute))
			allReportReady()
			r.addAgent("a3", 2)
			for _, agent := range []allocator.AgentID{"a1", "a2"} {
				r.ok(r.alloc.SetMaintenance(agent, allocator.Window{Start: time.Hour, Drains: true}))
			}
			for emptied := 1; emptied <= 2; emptied++ {
				r.ok(r.RunFor(2 * time.Hour))
				assert.Len(t, drained, emptied)
				set, err := r.alloc.Set("default", "web")
				r.ok(err)
				assert.Equal(t, allocator.SetStatus{Size: 2, Running: 2, Ready: 1}, set)
				allReportReady()
			}
		})
	}
}
