package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/allot/allot/benchmarks/sim"
)

const simData = "../../benchmarks/sim/testdata/"

var simTables = []string{"-nodes", simData + "nodes.csv", "-pods", simData + "pods.csv"}

func runSim(args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = run(subcommands, append([]string{"sim"}, args...), &out, &errs)
	return code, out.String(), errs.String()
}

func simJSON[T any](t *testing.T, args ...string) (value T) {
	t.Helper()
	code, stdout, stderr := runSim(append(args, "-json")...)
	require.Equal(t, exitOK, code, stderr)
	require.NoError(t, json.Unmarshal([]byte(stdout), &value))
	return value
}

func TestSimBuiltIn(t *testing.T) {
	if testing.Short() {
		t.Skip("it simulates a day")
	}
	page := filepath.Join(t.TempDir(), "report.html")
	code, stdout, stderr := runSim("-report", page)
	assert.Equal(t, exitOK, code)
	assert.Empty(t, stderr)
	assert.Contains(t, stdout, "time in the allocator")
	written, err := os.ReadFile(page)
	require.NoError(t, err)
	assert.Contains(t, string(written), "<h1>A day in a shared cluster</h1>")

	_, stdout, _ = runSim("-example")
	assert.Equal(t, sim.BuiltInFile(), stdout)
}

func TestSimJSON(t *testing.T) {
	top := simJSON[map[string]any](t, simTables...)
	assert.Subset(t, top, map[string]any{"tasks": 7.0, "placed": 6.0, "finished": 6.0})
	assert.NotContains(t, top, "timing")
	assert.NotContains(t, top, "timeline")

	full := simJSON[sim.Result](t, append(simTables, "-at-once", "-timing", "-timeline", "-seed", "9", "-mode", "claims")...)
	assert.Equal(t, []int{6, 9, 0}, []int{full.Running, int(full.Seed), int(full.Offers)})
	assert.Positive(t, full.Timing.Wall)
	assert.NotEmpty(t, full.Timeline.Waiting)

	_, first, _ := runSim("-scenario", simData+"version1.yaml", "-json")
	_, again, _ := runSim("-scenario", simData+"version1.yaml", "-json")
	assert.Equal(t, first, again)
}

func TestSimCompare(t *testing.T) {
	names := func(args ...string) (names []string) {
		for _, r := range simJSON[struct{ Runs []sim.Result }](t, append(args, "-compare", "-scenario", simData+"drf.yaml")...).Runs {
			names = append(names, r.Variant)
		}
		return names
	}
	assert.Equal(t, []string{"default", "id order", "fullest order", "emptiest order", "advised", "batch"}, names())
	assert.Equal(t, []string{"as given", "advised"}, names("-settings", "advised"))
	assert.Equal(t, []string{"advised", "mode=claims"}, names("-settings", "advised", "-settings", "mode=claims"))
}

func TestSimTablesReplacePartsOfAScenario(t *testing.T) {
	r := simJSON[sim.Result](t, "-scenario", simData+"drf.yaml", "-nodes", simData+"nodes.csv")
	assert.Equal(t, []int{3, 20}, []int{r.Agents, r.Placed})
}

func TestSimOfAJobLog(t *testing.T) {
	path := writeFile(t, "schedule.csv", "old")
	code, stdout, stderr := runSim("-swf", simData+"jobs.swf", "-as-published", "-roles", "user",
		"-settings", "agent_order=id", "-placements", path)
	require.Equal(t, exitOK, code)
	assert.Regexp(t, `(?s)mean bounded slowdown +20\.79.*user-8`, stdout)
	assert.Contains(t, stderr, "jobs.swf: skipped 5 of 8 rows")
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Regexp(t, `^task,agent,devices,start,end\n(1/\d,cpu-\d,,100.01,700.01\n){4}3/0,cpu-\d,,700.02,704.02\n(2/\d,cpu-\d,,700.02,1000.02\n){2}$`, string(written))

	r := simJSON[sim.Result](t, "-swf", simData+"jobs.swf", "-as-published", "-no-wait")
	assert.Equal(t, []int{4, 3}, []int{r.Placed, r.Dropped})
}

func TestSimThatFailsKeepsEarlierPlacements(t *testing.T) {
	path := writeFile(t, "schedule.csv", "old")
	code, _, stderr := runSim("-scenario", writeFile(t, "empty.yaml", "version: 1"), "-placements", path)
	assert.Equal(t, exitFailure, code)
	assert.Contains(t, stderr, "no agents")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "old", string(kept))
	files, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, files, 1)
}

func TestSimMistakes(t *testing.T) {
	input := filepath.Join(t.TempDir(), "mine.yaml")
	require.NoError(t, os.WriteFile(input, []byte(sim.BuiltInFile()), 0o600))
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"mine.yaml"}, exitUsage, "files follow -scenario"},
		{[]string{"-pods", "p.csv"}, exitUsage, "-pods needs a cluster"},
		{[]string{"-scenario", ""}, exitUsage, "-scenario is empty"},
		{[]string{"-mode", "bids"}, exitUsage, `-mode is "bids"`},
		{[]string{"-timing"}, exitUsage, "need -json"},
		{[]string{"-settings", "colour=red"}, exitUsage, "colour"},
		{[]string{"-settings", "default", "-settings", "advised"}, exitUsage, "need -compare"},
		{[]string{"-scenario", input, "-report", input}, exitUsage, "would replace the input"},
		{[]string{"-report", filepath.Join(input+".d", "r.html")}, exitFailure, "-report: "},
		{[]string{"-swf", input, "-placements", input}, exitUsage, "-placements would replace the input"},
		{[]string{"-report", input + ".out", "-placements", input + ".out"}, exitUsage, "the same file"},
		{[]string{"-placements", input + ".out", "-compare"}, exitUsage, "of one run"},
		{[]string{"-placements", "-"}, exitUsage, "needs a file"},
		{[]string{"-swf", input, "-pods", "p.csv"}, exitUsage, "its own machine"},
		{[]string{"-roles", "user"}, exitUsage, "-roles needs -swf"},
		{[]string{"-swf", input, "-roles", "team"}, exitUsage, `-roles is "team"`},
		{[]string{"-decimal", "comma"}, exitUsage, "are for -nodes and -pods"},
		{[]string{"-swf", input}, exitFailure, "mine.yaml:1: bad row"},
		{[]string{"-scenario", "missing.yaml"}, exitFailure, "missing.yaml"},
		{[]string{"-nodes", simData + "pods.csv", "-pods", simData + "nodes.csv"}, exitFailure, "pods.csv"},
	} {
		code, stdout, stderr := runSim(c.args...)
		assert.Equal(t, c.code, code, c.args)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, c.want)
	}
}

func TestSimProgressWaitsAndErasesItself(t *testing.T) {
	var out strings.Builder
	var now time.Time
	line := newProgressLine(&out, func() time.Time { return now })
	progress := sim.Progress{Variant: "advised", Now: time.Hour, Done: 0.5, Placed: 1, Tasks: 2}
	line.show(progress)
	line.erase()
	assert.Empty(t, out.String())

	now = now.Add(progressDelay)
	line.show(progress)
	line.show(progress)
	line.erase()
	assert.Equal(t, eraseLine+" 50%  at 1h0m0s, 1 of 2 tasks placed  advised"+eraseLine, out.String())
}
