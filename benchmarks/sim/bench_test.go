package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/allot/allot/benchmarks/sim"
)

func BenchmarkBuiltIn(b *testing.B) {
	for b.Loop() {
		_, err := sim.Run(b.Context(), sim.BuiltIn(), sim.Options{})
		require.NoError(b, err)
	}
}
