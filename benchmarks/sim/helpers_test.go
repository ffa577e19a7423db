package sim_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/benchmarks/sim"
)

var modes = []sim.Mode{sim.ByOffers, sim.ByRequests, sim.ByClaims}

// gap is the default Config.CycleGap in seconds: the least that any task waits.
const gap = 0.01

func parse(t *testing.T, body string) sim.Scenario {
	t.Helper()
	scenario, err := sim.ReadScenario(strings.NewReader("version: 1\n"+body), "test.yaml")
	require.NoError(t, err)
	return scenario
}

func load[T any](t testing.TB, path string, read func(io.Reader, string) (T, error)) T {
	t.Helper()
	value, err := read(strings.NewReader(text(t, path)), path)
	require.NoError(t, err)
	return value
}

func text(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func play(t *testing.T, scenario sim.Scenario) *sim.Result {
	t.Helper()
	result, err := sim.Run(t.Context(), scenario, sim.Options{CheckInvariants: true})
	require.NoError(t, err)
	result.Timing = sim.Timing{}
	return result
}

func inEveryMode(t *testing.T, body string, check func(*testing.T, *sim.Result)) {
	t.Helper()
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) { check(t, play(t, parse(t, body).With(sim.Variant{Mode: mode}))) })
	}
}
