package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const limitedTrace = `{"op":"configure","version":1}
{"op":"add_agent","agent":"a1","resources":"cpus:4"}
{"op":"add_framework","framework":"web","roles":["eng"]}
{"op":"set_quota","role":"eng","limits":"cpus:3"}
{"op":"allocate","offers":[{"label":"o1","framework":"web","role":"eng","agent":"a1","resources":"cpus:3"}]}
{"op":"accept","offers":["o1"],"operations":[{"type":"launch","id":"t1","resources":"cpus:3"}]}
`

// runOnTraces runs a command line in a folder with good.jsonl, and typo.jsonl whose limit is on "cpu".
func runOnTraces(t *testing.T, args string) (code int, stdout, stderr string) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("good.jsonl", []byte(limitedTrace), 0o600))
	require.NoError(t, os.WriteFile("typo.jsonl", []byte(strings.Replace(limitedTrace, "cpus:3", "cpu:3", 1)), 0o600))
	var out, errs strings.Builder
	code = run(subcommands, strings.Fields(args), &out, &errs)
	return code, out.String(), errs.String()
}

func TestReplayPasses(t *testing.T) {
	code, stdout, stderr := runOnTraces(t, "replay -check -restore-every 1 good.jsonl good.jsonl")
	assert.Equal(t, exitOK, code)
	assert.Equal(t, "2 passed, 0 failed\n", stdout)
	assert.Empty(t, stderr)
}

func TestReplayReportsEachFailureAndGoesOn(t *testing.T) {
	code, stdout, stderr := runOnTraces(t, "replay typo.jsonl missing.jsonl good.jsonl")
	assert.Equal(t, exitFailure, code)
	assert.Contains(t, stdout, `FAIL typo.jsonl:5: allocate: mismatch in offers, leaving out what agrees:
  wanted a1 to web as eng: cpus:3 (o1)
  got    a1 to web as eng: cpus:4
FAIL open missing.jsonl`)
	assert.True(t, strings.HasSuffix(stdout, "\n1 passed, 2 failed\n"), stdout)
	assert.Contains(t, stderr, `typo.jsonl:4: resource name "cpu": did you mean "cpus"?`)
}

func TestReplayTimesWhatPasses(t *testing.T) {
	profile := filepath.Join(t.TempDir(), "cpu.prof")
	code, stdout, _ := runOnTraces(t, "replay -time -cpuprofile "+profile+" good.jsonl typo.jsonl")
	assert.Equal(t, exitFailure, code)
	first, rest, _ := strings.Cut(stdout, "\n")
	var line map[string]any
	require.NoError(t, json.Unmarshal([]byte(first), &line))
	assert.IsType(t, 0.0, line["cycle_seconds"])
	assert.IsType(t, 0.0, line["event_seconds"])
	assert.Subset(t, line, map[string]any{"trace": "good.jsonl", "cycles": 1.0, "offers": 1.0})
	assert.NotContains(t, rest, "cycle_seconds")
	assert.FileExists(t, profile)
}

func TestReplayUsage(t *testing.T) {
	for _, args := range []string{"replay", "replay -restore-every -1 good.jsonl"} {
		code, stdout, _ := runOnTraces(t, args)
		assert.Equal(t, exitUsage, code, args)
		assert.Empty(t, stdout)
	}
}
