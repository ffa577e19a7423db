package mesos_test

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/internal/dump/dumptest"
	"github.com/allot/allot/internal/input"
	"github.com/allot/allot/mesos"
	"github.com/allot/allot/resources"
)

// A made-up cluster, in the fields that Mesos's src/master/readonly_handler.cpp and src/common/http.cpp write.
var stateJSON = string(input.Must(os.ReadFile("testdata/state.json")))

func read(t testing.TB, text string) (mesos.State, []string) {
	state, warnings, err := mesos.ReadState(strings.NewReader(text))
	require.NoError(t, err, text)
	return state, warnings
}

// load requires that an allocator takes every event.
func load(t testing.TB, state mesos.State) *allocator.Allocator {
	alloc, err := allocator.New(allocator.Config{Domain: state.Domain})
	require.NoError(t, err)
	for _, event := range state.Events() {
		if err := alloc.Apply(event); !errors.Is(err, allocator.ErrOverflow) && !errors.Is(err, allocator.ErrUnknownAgent) {
			require.NoError(t, err)
		}
	}
	require.NoError(t, alloc.CheckInvariants())
	return alloc
}

// stateWith has one agent "a" of four cpus, and one framework "f".
func stateWith(agentFields, tasks string) string {
	return `{"frameworks":[{"id":"f","role":"r","tasks":[` + tasks + `]}],"slaves":[{"id":"a","resources":{"cpus":4}` + agentFields + `}]}`
}

func task(id, role string, cpus int) string {
	return fmt.Sprintf(`{"id":%q,"slave_id":"a","role":%q,"resources":{"cpus":%d}}`, id, role, cpus)
}

func TestState(t *testing.T) {
	state, warnings := read(t, stateJSON)
	alloc := load(t, state)
	var got []string
	for _, a := range alloc.Agents() {
		assert.True(t, a.Overcommitted.IsEmpty(), a.ID)
		got = append(got, fmt.Sprint(a.Hostname, " ", a.Resources, " ", a.Attributes, " ", a.Domain, " ", a.Active))
	}
	for _, f := range alloc.Frameworks() {
		got = append(got, fmt.Sprint(f.ID, f.Roles, f.Capabilities, f.Active))
	}
	for _, a := range alloc.Allocations(allocator.Selector{}) {
		got = append(got, fmt.Sprint(a.ID, " ", a.Role, " ", a.Resources))
	}
	assert.Equal(t, []string{
		"one.example cpus:6;cpus(web):2;disk:1000;mem:14336;mem(web):2048;ports:[31000-32000] level:2.0;rack:r1 region:eu;zone:eu-1 true",
		"two.example cpus:16;cpus{REV}:4;gpus:2;mem:65536  region:eu;zone:eu-2 true",
		"three.example cpus:4;mem:4096   false",
		"m-0000[web web/cache]  true",
		"m-0001[ml] revocable|gpu false",
		"m-0000/cache.1 web/cache cpus:2;mem:1024",
		"m-0000/front.1 web cpus:1;cpus(web):2;mem:1024;mem(web):2048;ports:[31000-31000]",
		"m-0000/m-S0/default web cpus:0.1;mem:32",
		"m-0001/fit ml cpus:4;gpus:1;mem:8064",
		"m-0001/probe ml cpus{REV}:1;mem:128",
	}, got)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "reservations, which count as static")
}

func TestTasksThatFitInAnyWayFitInAnyOrder(t *testing.T) {
	const reserved = `,"reserved_resources":{"r":{"cpus":1},"r/x":{"cpus":2}}`
	tasks := []string{task("1", "r/x", 2), task("2", "r", 1), task("3", "other", 1)}
	for first := range tasks {
		state, _ := read(t, stateWith(reserved, tasks[first]+","+tasks[(first+1)%3]+","+tasks[(first+2)%3]))
		agent := input.Must(load(t, state).Agent("a"))
		assert.Equal(t, agent.Resources.String(), agent.Allocated.String())
	}
}

func TestWarnings(t *testing.T) {
	for want, text := range map[string]string{
		"which overcommit it":              stateWith(``, task("1", "r", 5)),
		"an agent that is not listed":      stateWith(``, `{"id":"1","slave_id":"b","resources":{"cpus":1}}`),
		"tasks that the dump hides":        stateWith(`,"used_resources":{"cpus":1}`, ``),
		"reservations that the dump hides": stateWith(`,"unreserved_resources":{"cpus":1}`, ``),
		"not allowed":                      stateWith(`,"attributes":{"a=b":"c"}`, ``),
		"since a failover":                 `{"slaves":[],"frameworks":[],"recovered_slaves":[{"id":"a"}]}`,
	} {
		state, warnings := read(t, text)
		require.Len(t, warnings, 1, want)
		assert.Contains(t, warnings[0], want)
		load(t, state)
	}
}

func TestBadStates(t *testing.T) {
	for _, c := range [][2]string{
		{`{"type":"GET_STATE","get_state":{}}`, "GET_STATE"},
		{`{"kind":"List","items":[]}`, "not from a master's /state"},
		{`{"slaves":[],"frameworks":[{"id":"f"}]}`, "/state-summary"},
		{`{"pid":"m@1","leader":"m@2","slaves":[],"frameworks":[]}`, `the leading master is "m@2"`},
		{`{"slaves":[{"id":"a"}],"frameworks":[]}`, `no "resources"`},
		{`{"flags":{"weights":"web=3,batch"},"slaves":[],"frameworks":[]}`, `weights has "batch"`},
		{stateJSON[:len(stateJSON)/2], "cut short"},
		{stateWith(``, task("1", "r", 1)+","+task("1", "r", 1)), `task "f/1" is given twice`},
		{stateWith(``, task("1", "r", -1)), "negative"},
		{stateWith(``, task("1", "a b", 1)), "white space"},
		{stateWith(``, task("", "r", 1)), "has no id"},
	} {
		_, _, err := mesos.ReadState(strings.NewReader(c[0]))
		assert.ErrorIs(t, err, resources.ErrInvalid, c[1])
		assert.ErrorContains(t, err, c[1])
	}
}

func FuzzReadState(f *testing.F) {
	f.Add([]byte(stateJSON))
	f.Add([]byte(`{"flags":{"weights":"web=3,a/b=0.5"},"slaves":[],"frameworks":[]}`))
	f.Add([]byte(stateWith(`,"reserved_resources":{"r":{"cpus":1}},"attributes":{"a":"[1-2]"}`, task("1", "r/x", 2))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if state, _, err := mesos.ReadState(bytes.NewReader(data)); err != nil {
			require.ErrorIs(t, err, resources.ErrInvalid)
		} else {
			load(t, state).Allocate()
		}
	})
}

// largeState has tasks of 200 shapes, each with a port of its own and 2 KB of statuses.
func largeState(agents, tasks int) iter.Seq[string] {
	statuses := strings.Repeat(`{"state":"TASK_RUNNING","timestamp":1767225700.25,"container_status":{"container_id":{"value":"`+strings.Repeat("0", 400)+`"}}},`, 4) + "{}"
	return func(yield func(string) bool) {
		list := func(opening string, n int, item func(i int) string) bool {
			for i := range n {
				if !yield(opening + item(i)) {
					return false
				}
				opening = ","
			}
			return true
		}
		_ = list(`{"slaves":[`, agents, func(i int) string {
			return fmt.Sprintf(`{"id":"S%d","hostname":"host%[1]d","resources":{"cpus":64,"mem":262144,"ports":"[31000-32000]"}}`, i)
		}) && list(`],"frameworks":[{"id":"f","role":"r","tasks":[`, tasks, func(i int) string {
			return fmt.Sprintf(`{"id":"task%d","slave_id":"S%d","state":"TASK_RUNNING","resources":{"cpus":1,"mem":%d,"ports":"[%d-%[4]d]"},"statuses":[%s]}`,
				i, i%agents, 1000+i%200, 31000+i/agents, statuses)
		}) && yield(`]}]}`)
	}
}

func TestMemoryFollowsWhatIsKept(t *testing.T) {
	const tasks = 3000
	file := dumptest.NewStream(t, largeState(100, tasks))
	state, _, err := mesos.ReadState(file)
	require.NoError(t, err)
	assert.Equal(t, tasks, load(t, state).Stats().Allocations)
	assert.Less(t, file.Held, file.Size/4)
}

func BenchmarkLargestCluster(b *testing.B) {
	for b.Loop() {
		file := dumptest.NewStream(b, largeState(5000, 150_000))
		_, _, err := mesos.ReadState(file)
		require.NoError(b, err)
		defer file.Report(b)
	}
}
