package jobs

import (
	"reflect"
	"time"

	"github.com/allot/allot/allocator"
)

// ID names a job, among all of a queue's that have not finished. It is also the id of the job's request.
type ID = allocator.RequestID

// Job is some work to run.
type Job struct {
	// Request has the job's ID, and says what it needs. Its Role is the team whose share it uses.
	//
	// Its Framework may be left empty, and is then named after the role. With neither, both are "default".
	// A framework is added, or given the role, as needed. From then on its offers go to the queue,
	// which withdraws any request that is not a job's. Cancel a framework's jobs before you remove it.
	allocator.Request
	// User is whom the caps of [Config] count it for. They do not apply if it is empty.
	User string
	// Command is what the host needs to start it. The queue only keeps it, in snapshots too.
	Command []string

	// Tries, if above zero, is the most times that it is started. An eviction from the last makes it fail.
	Tries int
	// AtOnce, if above zero, is the most tasks of an array that run at one time.
	AtOnce int
	// After are jobs that must succeed before it starts. If one does not, it is [Skipped].
	After []ID
	// AfterEnd are jobs that must finish before it starts, in any way.
	AfterEnd []ID
	// NotBefore is the earliest that it starts, on the allocator's clock.
	NotBefore time.Duration
	// Held keeps its tasks from starting. See [Queue.Hold].
	Held bool
}

// Task is one run of one task of a job.
type Task struct {
	// Allocation is as it was at the start. Its ID is new for each run, and its Agent and Resources say where to run.
	allocator.Allocation
	Job ID
	// Serial is its job's number in the order of arrival, which tells that from an earlier job with the same id.
	Serial uint64
	// Index numbers the tasks of an array, or of one part of a gang, from 0. A task that takes another's
	// place gets its index.
	Index int
	// Try counts the starts of its job, from 1. In an array it counts those of its index.
	Try int
}

// Stop asks the host to end tasks.
type Stop struct {
	Job   Job
	Tasks []Task
	// Whole is true if no task of the job is to run on. Otherwise a gang shrinks, or an array loses a task.
	Whole bool
	// Cause is [allocator.HostRequest] if the host has asked for it. Reason says more, in a few words.
	Cause  allocator.Cause
	Reason string
	// Deadline is when the tasks must be gone, on the allocator's clock. They are then taken to have ended,
	// and others get their room. It is the present if they have lost that already, as when an agent is removed.
	Deadline time.Duration
}

// clone returns a job that shares no slice with j.
func (j *Job) clone() *Job {
	copied := *j
	copied.detach()
	return &copied
}

// detach gives a job slices of its own.
func (j *Job) detach() { cloneSlices(reflect.ValueOf(j).Elem()) }

// cloneSlices goes by reflection, so that it cannot miss a field that Request gains.
func cloneSlices(value reflect.Value) {
	switch {
	case !value.CanSet(): // what a type keeps to itself is immutable
	case value.Kind() == reflect.Struct:
		for i := range value.NumField() {
			cloneSlices(value.Field(i))
		}
	case value.Kind() == reflect.Slice && !value.IsNil():
		value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		for i := range value.Len() {
			cloneSlices(value.Index(i))
		}
	}
}
