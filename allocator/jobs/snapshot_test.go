package jobs_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/jobs"
	"github.com/allot/allot/domain"
	"github.com/allot/allot/internal/sealed"
	"github.com/allot/allot/resources"
)

func (r *rig) snapshot() []byte {
	r.t.Helper()
	snapshot, err := r.Snapshot()
	r.ok(err)
	return snapshot
}

func (r *rig) restore(snapshot []byte, config jobs.Config) {
	r.t.Helper()
	var err error
	r.Queue, err = jobs.Restore(snapshot, allocator.Batch(), r.listening(config))
	r.ok(err)
	r.alloc, r.told = r.Allocator(), nil
}

func TestARestoredQueueKeepsItsOrderAndItsTimes(t *testing.T) {
	config := jobs.Config{Grace: time.Minute}
	r := newRig(t, config, 1)
	r.submit(job("leaving", 1))
	r.want(time.Second, "start leaving[0]")
	r.submit(job("b", 1), job("a", 1), job("follower", 1, after("a"), priority(1)))
	r.submit(job("later", 1, func(j *jobs.Job) { j.NotBefore = time.Hour }))
	r.ok(r.Cancel("leaving"))
	snapshot, running := r.snapshot(), r.status("leaving").Tasks
	assert.Equal(t, snapshot, r.snapshot())

	r.restore(snapshot, config)
	require.ErrorIs(t, r.RunFor(0), jobs.ErrNotReady)
	require.ErrorIs(t, r.Resume(jobs.Report{Running: running, Failed: running}), allocator.ErrInvalid)
	require.ErrorIs(t, r.Resume(jobs.Report{Running: []jobs.Task{{Job: "leaving"}}}), allocator.ErrInvalid)
	r.ok(r.Resume(jobs.Report{Running: running}))
	require.ErrorIs(t, r.Resume(jobs.Report{}), allocator.ErrInvalid)
	r.want(time.Minute-1, "stop leaving[0]: cancelled")
	r.want(1, "leaving cancelled", "start b[0]")
	for _, turn := range [][2]string{{"b", "a"}, {"a", "follower"}} {
		r.endAll(jobs.ID(turn[0]))
		r.want(0, turn[0]+" succeeded", "start "+turn[1]+"[0]")
	}
	r.endAll("follower")
	r.want(time.Hour, "follower succeeded", "start later[0]")
}

func TestTasksThatTheSnapshotHasNoPlaceForAreStopped(t *testing.T) {
	r := newRig(t, jobs.Config{}, 1)
	r.submit(job("known", 2))
	snapshot := r.snapshot()
	r.addAgent("a2", 2)
	r.submit(job("unknown", 1))
	r.ok(r.RunFor(0))
	running := slices.Concat(r.status("known").Tasks, r.status("unknown").Tasks)

	r.restore(snapshot, jobs.Config{})
	r.ok(r.Resume(jobs.Report{Running: running}))
	r.want(0, "stop unknown[0]: not in the snapshot", "stop known[0]: not reported")
	r.addAgent("a2", 2)
	r.want(0, "start known[0]")
	assert.NotContains(t, []allocator.AllocationID{running[0].ID, running[1].ID}, r.task("known", 0))
}

func TestTheEndOfAnEarlierJobWithTheSameIDIsNotTakenForItsOwn(t *testing.T) {
	r := newRig(t, jobs.Config{}, 1)
	r.submit(job("nightly", 1))
	r.want(0, "start nightly[0]")
	succeeded := r.status("nightly").Tasks
	r.endAll("nightly")
	r.submit(job("nightly", 1))
	r.restore(r.snapshot(), jobs.Config{})
	r.ok(r.Resume(jobs.Report{Succeeded: succeeded}))
	r.want(0, "start nightly[0]")
}

func TestBadSnapshotsAreRefused(t *testing.T) {
	r := newRig(t, jobs.Config{}, 1)
	r.submit(job("a", 1), job("b", 1, after("a")))
	good := r.snapshot()
	ofAllocator, err := r.alloc.Snapshot()
	r.ok(err)
	format := sealed.Format{Kind: "job-queue", Version: 1}
	body, err := format.Open(good)
	r.ok(err)
	edited := func(old, with string) []byte { return format.Seal(bytes.Replace(body, []byte(old), []byte(with), 1)) }

	for want, snapshot := range map[string][]byte{
		"cut short":               good[:len(good)-1],
		"of another kind":         ofAllocator,
		"allocator is cut short":  format.Seal(body[:20]),
		"unknown field":           edited(`"LastJob"`, `"LostJob"`),
		"is there twice":          edited(`"ID":"b"`, `"ID":"a"`),
		"counts are off":          edited(`"Next":0`, `"Next":2`),
		"is not there":            edited(`"ID":"a"`, `"ID":"c"`),
		"it does not follow":      edited(`"Awaits":["a"]`, `"Awaits":["b"]`),
		"outcome is out of range": edited(`"IsFinished":false`, `"IsFinished":true`),
		"is not the queue's":      edited(`"Framework":"default"`, `"Framework":"other"`),
		"Tries":                   edited(`"Tries":0`, `"Tries":-1`),
	} {
		_, err := jobs.Restore(snapshot, allocator.Batch(), r.listening(jobs.Config{}))
		require.ErrorIs(t, err, allocator.ErrDamaged, want)
		require.ErrorContains(t, err, want)
	}
	format.Version++
	_, err = jobs.Restore(format.Seal(body), allocator.Batch(), r.listening(jobs.Config{}))
	require.ErrorIs(t, err, allocator.ErrVersion)
}

// A snapshot has jobs and tasks as JSON. This fails if either gains a field that JSON loses.
func TestEveryFieldOfAJobAndATaskIsStored(t *testing.T) {
	inRack := domain.Test{On: domain.Attribute("rack"), Test: domain.Equals, Value: "r1"}
	constraints, err := domain.NewConstraints([]domain.Test{inRack})
	require.NoError(t, err)
	devices, err := resources.Devices("gpus", "A100", 2)
	require.NoError(t, err)
	ports := resources.MustParse("ports(web):[80-81]")
	opaque := map[reflect.Type]reflect.Value{
		reflect.TypeFor[resources.Quantities](): reflect.ValueOf(resources.MustParseQuantities("gpus:0.5;mem:1G")),
		reflect.TypeFor[resources.Resources]():  reflect.ValueOf(devices.Add(ports)),
		reflect.TypeFor[domain.Constraints]():   reflect.ValueOf(constraints),
	}
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		require.True(t, v.CanSet(), "%v is in a type that needs an example", v.Type())
		switch {
		case opaque[v.Type()].IsValid():
			v.Set(opaque[v.Type()])
		case v.Kind() == reflect.Struct:
			for i := range v.NumField() {
				fill(v.Field(i))
			}
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		case v.Kind() == reflect.String:
			v.SetString("x")
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		default:
			v.Set(reflect.ValueOf(1).Convert(v.Type()))
		}
	}
	var full, restored struct {
		Job  jobs.Job
		Task jobs.Task
	}
	fill(reflect.ValueOf(&full).Elem())
	data, err := json.Marshal(full)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &restored))
	assert.Equal(t, full, restored)
}
