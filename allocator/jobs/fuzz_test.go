package jobs_test

import (
	"encoding/binary"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/internal/sealed"
)

// storedQueue returns the jobs of the stored snapshot, and a function that makes a snapshot with others in their place.
func storedQueue(t testing.TB) (saved []byte, with func([]byte) []byte) {
	format := sealed.Format{Kind: "job-queue", Version: 1}
	stored, err := os.ReadFile("testdata/queue.v1")
	require.NoError(t, err)
	body, err := format.Open(stored)
	require.NoError(t, err)
	jobsAt := 8 + binary.BigEndian.Uint64(body)
	return body[jobsAt:], func(saved []byte) []byte { return format.Seal(slices.Concat(body[:jobsAt], saved)) }
}

// FuzzRestore gets past the checksum, and damages the jobs. Package allocator has targets for its own part.
func FuzzRestore(f *testing.F) {
	saved, with := storedQueue(f)
	f.Add(saved, true)
	f.Add(saved, false)
	f.Add([]byte("null"), true)
	f.Add([]byte("{}"), true)
	f.Fuzz(func(t *testing.T, saved []byte, tasksRunOn bool) { restoreAndEmpty(t, with(saved), tasksRunOn) })
}

// A fuzzer seldom leaves JSON sound, so this gives each number and flag other values in turn.
func TestRestoreOfNearlyRightSnapshots(t *testing.T) {
	saved, with := storedQueue(t)
	others := []string{"-1", "0", "1", "2", "9223372036854775807"}
	restored := 0
	for _, at := range regexp.MustCompile(`":(\d+|true|false)`).FindAllSubmatchIndex(saved, -1) {
		before, after := saved[:at[2]], saved[at[3]:]
		values := others
		if saved[at[2]] > '9' {
			values = []string{"true", "false"}
		}
		for i, value := range values {
			t.Run(string(before[max(len(before)-20, 0):])+value, func(t *testing.T) {
				if restoreAndEmpty(t, with(slices.Concat(before, []byte(value), after)), i%2 == 0) {
					restored++
				}
			})
		}
	}
	require.Greater(t, restored, 300)
}

// restoreAndEmpty wants a typed error, or else a queue that runs, and is empty once its jobs are cancelled.
func restoreAndEmpty(t *testing.T, snapshot []byte, tasksRunOn bool) (isRestored bool) {
	r := &rig{t: t}
	config := r.listening(jobs.Config{Grace: time.Minute, MaxRunning: 1})
	var err error
	if r.Queue, err = jobs.Restore(snapshot, allocator.Batch(), config); err != nil {
		require.ErrorIs(t, err, allocator.ErrDamaged)
		return false
	}
	r.alloc = r.Allocator()
	var report jobs.Report
	if tasksRunOn {
		report.Running = []jobs.Task{{
			Allocation: r.alloc.Allocations(allocator.Selector{})[1], Job: "sweep", Serial: 3, Try: 1,
		}}
	}
	r.ok(r.Resume(report))
	r.ok(r.RunFor(time.Hour))
	_, err = jobs.Restore(r.snapshot(), allocator.Batch(), config)
	r.ok(err)

	listing, err := r.List()
	r.ok(err)
	require.NotEmpty(t, listing.String())
	for _, listed := range listing.Jobs {
		_ = r.Cancel(listed.Job.ID) // its outcome may be decided
		for _, task := range r.status(listed.Job.ID).Tasks {
			r.ok(r.Ended(task.ID, nil))
		}
	}
	r.ok(r.RunFor(time.Hour))
	listing, err = r.List()
	r.ok(err)
	require.Empty(t, listing.Jobs)
	r.wantEmpty()
	r.ok(r.alloc.CheckInvariants())
	return true
}
