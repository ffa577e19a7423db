package jobs_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
)

// Each is held, so that its request would not be made until later.
func TestABadJobIsRefusedAtOnce(t *testing.T) {
	r := newRig(t, jobs.Config{}, 1)
	r.ok(r.alloc.AddFramework(allocator.Framework{ID: "plain"}))
	for want, edit := range map[string]func(*jobs.Job){
		"id: it is empty":    func(j *jobs.Job) { j.ID = "" },
		"longer than":        func(j *jobs.Job) { j.ID = jobs.ID(strings.Repeat("x", 1020)) },
		"empty shape":        func(j *jobs.Job) { j.Shape = gpus(0) },
		"count of -1":        array(-1),
		"is no gang":         atLeast(1),
		"role":               in("a b/../"),
		"Tries":              tries(-1),
		"not UTF-8":          func(j *jobs.Job) { j.Command = []string{"\xff"} },
		"for an array":       func(j *jobs.Job) { j.Gang, j.AtOnce = true, 1 },
		"NotBefore":          func(j *jobs.Job) { j.NotBefore = -1 },
		"takes plain offers": func(j *jobs.Job) { j.Framework = "plain" },
	} {
		err := r.Submit(job("j", 1, edit, func(j *jobs.Job) { j.Held = true }))
		require.ErrorIs(t, err, allocator.ErrInvalid, want)
		require.ErrorContains(t, err, want)
	}
	assert.Len(t, r.alloc.Frameworks(), 1)
	r.submit(job("j", 1))
	require.ErrorIs(t, r.Submit(job("j", 1)), allocator.ErrExists)
	require.ErrorIs(t, r.Change("j", array(-1)), allocator.ErrInvalid)
	require.ErrorIs(t, r.RunFor(-1), allocator.ErrInvalid)
	r.want(0, "start j[0]")
}

func TestABadConfigIsRefused(t *testing.T) {
	_, err := jobs.New(allocator.Batch(), jobs.Config{Grace: -time.Second})
	require.ErrorIs(t, err, allocator.ErrInvalid)
	require.ErrorContains(t, err, "Start and Stop must be set")
	require.ErrorContains(t, err, "Config.Grace: -1s is negative")
}

func TestAJobSharesNoMemoryWithTheHost(t *testing.T) {
	r := newRig(t, jobs.Config{})
	given := job("j", 1, func(j *jobs.Job) { j.Models, j.Command = []string{"A100"}, []string{"true"} })
	r.submit(given)
	given.Models[0], r.status("j").Job.Command[0] = "T4", "false"
	require.Error(t, r.Change("j", func(j *jobs.Job) { j.Command[0], j.Tries = "false", -1 }))
	assert.Equal(t, []string{"A100", "true"}, append(r.status("j").Job.Models, r.status("j").Job.Command...))
}

func TestABadLaunchFailsOnlyItsOwnJob(t *testing.T) {
	r := newRig(t, jobs.Config{EditLaunch: func(job jobs.Job, launch *allocator.Launch) {
		launch.ID = allocator.AllocationID(strings.TrimPrefix(string(job.ID), "bad"))
	}}, 4)
	r.submit(job("a", 1), job("bad", 1), job("b", 1))
	r.want(time.Minute, "start a[0]", "bad failed", "start b[0]")
	assert.Contains(t, r.status("bad").Reason, "it is empty")
	assert.EqualValues(t, "b", r.task("b", 0))
}
