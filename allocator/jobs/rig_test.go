package jobs_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/resources"
)

// rig is a queue in virtual time, whose host only writes down what it is told.
type rig struct {
	*jobs.Queue
	t     *testing.T
	alloc *allocator.Allocator
	told  []string
	stops []jobs.Stop
}

// newRig has agents a1, a2 and so on, each with that many gpus.
func newRig(t *testing.T, config jobs.Config, gpus ...int) *rig {
	t.Helper()
	return newRigWith(t, allocator.Batch(), config, gpus...)
}

func newRigWith(t *testing.T, settings allocator.Config, config jobs.Config, gpus ...int) *rig {
	t.Helper()
	r := &rig{t: t}
	var err error
	r.Queue, err = jobs.New(settings, r.listening(config))
	require.NoError(t, err)
	r.alloc = r.Allocator()
	for i, count := range gpus {
		r.addAgent(fmt.Sprint("a", i+1), count)
	}
	t.Cleanup(func() { require.NoError(t, r.alloc.CheckInvariants()) })
	return r
}

func (r *rig) listening(config jobs.Config) jobs.Config {
	config.Start = func(job jobs.Job, tasks []jobs.Task) { r.note("start %s%s", job.ID, indexes(tasks)) }
	config.Stop = func(stop jobs.Stop) {
		r.stops = append(r.stops, stop)
		how := "shrink"
		if stop.Whole {
			how = "stop"
		}
		r.note("%s %s%s: %s", how, stop.Job.ID, indexes(stop.Tasks), stop.Reason)
	}
	config.Done = func(status jobs.Status) { r.note("%s %v", status.Job.ID, status.State) }
	return config
}

func indexes(tasks []jobs.Task) string {
	var all []string
	for _, task := range tasks {
		all = append(all, fmt.Sprint(task.Part, task.Index))
	}
	return "[" + strings.Join(all, " ") + "]"
}

func (r *rig) note(format string, args ...any) { r.told = append(r.told, fmt.Sprintf(format, args...)) }

func (r *rig) ok(err error) {
	r.t.Helper()
	require.NoError(r.t, err)
}

func (r *rig) addAgent(id string, gpus int) {
	r.t.Helper()
	r.ok(r.alloc.AddAgent(agent(id, gpus)))
}

func (r *rig) submit(all ...jobs.Job) {
	r.t.Helper()
	for _, job := range all {
		r.ok(r.Submit(job))
	}
}

// want lets time pass, and compares all that the host has been told since it was last called.
func (r *rig) want(d time.Duration, told ...string) {
	r.t.Helper()
	r.ok(r.RunFor(d))
	require.Equal(r.t, told, r.told)
	r.told = nil
}

func (r *rig) status(id jobs.ID) jobs.Status {
	r.t.Helper()
	status, err := r.Status(id)
	r.ok(err)
	return status
}

func (r *rig) wantState(id jobs.ID, state jobs.State, reason string) {
	r.t.Helper()
	status := r.status(id)
	require.Equal(r.t, state.String()+": "+reason, status.State.String()+": "+status.Reason)
}

// task returns the id of a job's nth task that has not ended.
func (r *rig) task(id jobs.ID, nth int) allocator.AllocationID {
	r.t.Helper()
	return r.status(id).Tasks[nth].ID
}

// endAll has all tasks of a job exit cleanly.
func (r *rig) endAll(id jobs.ID) {
	r.t.Helper()
	for _, task := range r.status(id).Tasks {
		r.ok(r.Ended(task.ID, nil))
	}
}

// wantEmpty checks that the queue has left nothing in the allocator.
func (r *rig) wantEmpty() {
	r.t.Helper()
	require.Empty(r.t, r.alloc.Allocations(allocator.Selector{}))
	require.Empty(r.t, r.alloc.Offers(allocator.Selector{}))
	for _, framework := range r.alloc.Frameworks() {
		require.Empty(r.t, framework.Waiting)
	}
}

func agent(id string, gpus int) allocator.Agent {
	return allocator.Agent{ID: allocator.AgentID(id), Resources: resources.MustParse(fmt.Sprint("gpus:", gpus))}
}

func gpus(count int) resources.Quantities {
	return resources.MustParseQuantities(fmt.Sprint("gpus:", count))
}

// job returns one of a single task, with any edits.
func job(id jobs.ID, size int, edits ...func(*jobs.Job)) jobs.Job {
	made := jobs.Job{Request: allocator.Request{ID: id, Shape: gpus(size)}}
	for _, edit := range edits {
		edit(&made)
	}
	return made
}

func gang(count int) func(*jobs.Job)        { return func(j *jobs.Job) { j.Count, j.Gang = count, true } }
func array(count int) func(*jobs.Job)       { return func(j *jobs.Job) { j.Count = count } }
func atLeast(count int) func(*jobs.Job)     { return func(j *jobs.Job) { j.MinCount = count } }
func priority(p int) func(*jobs.Job)        { return func(j *jobs.Job) { j.Priority = p } }
func tries(n int) func(*jobs.Job)           { return func(j *jobs.Job) { j.Tries = n } }
func by(user string) func(*jobs.Job)        { return func(j *jobs.Job) { j.User = user } }
func in(role string) func(*jobs.Job)        { return func(j *jobs.Job) { j.Role = role } }
func after(ids ...jobs.ID) func(*jobs.Job)  { return func(j *jobs.Job) { j.After = ids } }
func limit(d time.Duration) func(*jobs.Job) { return func(j *jobs.Job) { j.TimeLimit = d } }
