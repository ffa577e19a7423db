package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// writeSteadyUsage writes a table in which one agent uses 4 of 20 cpus.
func writeSteadyUsage(t *testing.T, samples int) string {
	text := []byte("time,agent,allocated_cpus,used_cpus\n")
	for i := range samples {
		text = fmt.Appendf(text, "%d,a,20,4\n", 1_700_000_000+300*i)
	}
	path := filepath.Join(t.TempDir(), "usage.csv")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

func runEstimate(args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = run(subcommands, append([]string{"estimate"}, args...), &out, &errs)
	return code, out.String(), errs.String()
}

func TestEstimateJSON(t *testing.T) {
	code, stdout, stderr := runEstimate("-json", writeSteadyUsage(t, 900))
	require.Equal(t, exitOK, code, stderr)
	want := map[string]float64{
		"none": 0, "fixed": 8, "slack": 14, "max": 15.4, "percentile": 14.6,
		"n-sigma": 15, "time-of-day": 15.4, "careful": 15.4, "default": 15.3,
	}
	lines := strings.Split(strings.TrimSpace(stdout), "\n")
	require.Len(t, lines, len(want))
	for _, line := range lines {
		var got struct {
			Estimator             string
			Reclaimed, Violations float64
		}
		require.NoError(t, json.Unmarshal([]byte(line), &got))
		assert.InDelta(t, want[got.Estimator], 16*got.Reclaimed, 0.2, got.Estimator)
		assert.Zero(t, got.Violations)
	}
}

func TestEstimateOne(t *testing.T) {
	path := writeSteadyUsage(t, 900)
	_, stdout, _ := runEstimate(path, "-estimator", "fixed")
	assert.Equal(t, "estimator    reclaimed  violations  rule\nfixed            50.0%       0.00%  lends 8 cpus of every agent\n", stdout)
	_, stdout, _ = runEstimate("-estimator=fixed", "-json", path)
	assert.JSONEq(t, `{"estimator":"fixed","reclaimed":0.5,"violations":0,"samples":24}`, stdout)
}

func TestEstimateMistakes(t *testing.T) {
	short := writeSteadyUsage(t, 10)
	for _, c := range []struct {
		args    []string
		code    int
		message string
	}{
		{nil, exitUsage, "want one usage table"},
		{[]string{"-estimator", "best", short}, exitUsage, `unknown estimator "best"; there are none, fixed`},
		{[]string{"-budget", "1", short}, exitUsage, "-budget is 1"},
		{[]string{short + ".gone"}, exitFailure, "usage.csv.gone"},
		{[]string{short}, exitFailure, "an agent needs 877"},
	} {
		code, stdout, stderr := runEstimate(c.args...)
		assert.Equal(t, c.code, code)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, c.message)
	}
}
