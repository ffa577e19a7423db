package jobs_test

import (
	"flag"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

var writeSnapshot = flag.Bool("snapshot.write", false, "write testdata/queue.v1 anew, which is only for an unreleased version")

// Jobs are stored by the names of their fields, so a renamed one would keep users' snapshots from opening.
func TestAStoredVersion1SnapshotOpens(t *testing.T) {
	const path = "testdata/queue.v1"
	config := jobs.Config{Grace: time.Minute}
	r := newRig(t, config, 2)
	r.submit(job("done", 1))
	r.want(time.Second, "start done[0]")
	r.endAll("done")
	r.submit(job("leaving", 1), job("sweep", 1, array(3), by("ann")), job("next", 1, after("sweep")))
	r.ok(r.RunFor(time.Second))
	r.submit(jobs.Job{Request: allocator.Request{ID: "parts", Parts: []allocator.Part{{Name: "head", Shape: gpus(4)}}}})
	r.ok(r.Cancel("leaving"))
	ids := []jobs.ID{"done", "leaving", "sweep", "next", "parts"}
	var want []jobs.Status
	for _, id := range ids {
		want = append(want, r.status(id))
	}
	if *writeSnapshot {
		r.ok(os.WriteFile(path, r.snapshot(), 0o600))
	}

	stored, err := os.ReadFile(path)
	r.ok(err)
	r.restore(stored, config)
	r.ok(r.Resume(jobs.Report{Running: append(want[1].Tasks, want[2].Tasks...)}))
	for i, id := range ids {
		assert.Equal(t, want[i], r.status(id))
	}
}
